//! Whether the hyperedges that a score puts first are those that the answer rests on (Petsiuk et al., 2018).

use std::collections::BTreeMap;

use hypergrasp_model::{Error, Model, softmax};
use hypergrasp_tracks::Hypergraphs;
use serde::{Deserialize, Serialize};

use crate::data::Example;

/// Of a clip's hyperedges.
pub const SHARES: [f64; 7] = [0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0];
/// An index into [`SHARES`].
pub const TOP_FIFTH: usize = 2;
pub const ORDERS: [&str; 3] = ["effect", "importance", "random"];

/// The probability of the class first predicted, by order and then by share.
pub type Curves = [[f64; SHARES.len()]; ORDERS.len()];

/// Sums over clips. Clips without hyperedges are left out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Faithfulness {
    pub clips: usize,
    /// With that share removed.
    deletion: Curves,
    /// With only that share left.
    insertion: Curves,
    /// By template: the fall in that probability without it at any step.
    templates: BTreeMap<String, f64>,
}

impl Faithfulness {
    pub(super) fn new(model: &Model, examples: &[Example], seed: u64) -> Result<Self, Error> {
        let measure = model.in_batches(examples, async |examples| {
            let mut all = Vec::new();
            for example in examples {
                let graphs = model.card.encoder.hypergraphs(&example.clip);
                all.push(Self::of_clip(model, &graphs, seed.wrapping_add(example.number as u64)).await?);
            }
            Ok(all)
        });
        let mut total = Self::default();
        pollster::block_on(measure)?.iter().for_each(|clip| total.add(clip));
        Ok(total)
    }

    async fn of_clip(model: &Model, graphs: &Hypergraphs, seed: u64) -> Result<Self, Error> {
        let inference = model.infer(std::slice::from_ref(graphs)).await?.remove(0);
        let (class, count) = (inference.best_class(), inference.ranking.len());
        if count == 0 {
            return Ok(Self::default());
        }
        let effects = model.effects(graphs, &inference, class).await?;
        let mut orders = [(); ORDERS.len()].map(|()| Vec::from_iter(0..count));
        orders[0].sort_by(|&a, &b| effects[b].total_cmp(&effects[a]));
        fastrand::Rng::with_seed(seed).fork().shuffle(&mut orders[2]);

        let probabilities = async |removals: Vec<Vec<usize>>| {
            let logits = model.logits(&removals, |removed| graphs.without(removed.iter().copied())).await?;
            Ok::<_, Error>(Vec::from_iter(logits.iter().map(|logits| softmax(logits)[class])))
        };
        let candidates = |ranks: &[usize]| Vec::from_iter(ranks.iter().map(|&rank| inference.ranking[rank].candidate));
        let (whole, bare) = (softmax(&inference.logits)[class], probabilities(vec![candidates(&orders[1])]).await?[0]);
        let mut found = Self { clips: 1, ..Self::default() };
        for (index, order) in orders.iter().enumerate() {
            let parts =
                SHARES[1..SHARES.len() - 1].iter().map(|share| order.split_at((share * count as f64).round() as usize));
            let deleted = probabilities(parts.clone().map(|(top, _)| candidates(top)).collect()).await?;
            let inserted = probabilities(parts.map(|(_, rest)| candidates(rest)).collect()).await?;
            found.deletion[index].copy_from_slice(&[&[whole], &deleted[..], &[bare]].concat());
            found.insertion[index].copy_from_slice(&[&[bare], &inserted[..], &[whole]].concat());
        }

        let mut by_template = BTreeMap::<_, Vec<_>>::new();
        graphs
            .candidates
            .iter()
            .enumerate()
            .for_each(|(index, it)| by_template.entry(it.template).or_default().push(index));
        let (encoder, templates) = (&model.card.encoder, model.card.encoder.templates());
        let names = by_template.keys().map(|&template| encoder.template_roles(templates[template]).join(" + "));
        let falls = probabilities(by_template.values().cloned().collect()).await?.into_iter().map(|it| whole - it);
        found.templates = names.zip(falls).collect();
        Ok(found)
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.clips += other.clips;
        let sums = self.deletion.iter_mut().chain(&mut self.insertion).flatten();
        sums.zip(other.deletion.iter().chain(&other.insertion).flatten()).for_each(|(sum, more)| *sum += more);
        other.templates.iter().for_each(|(name, fall)| *self.templates.entry(name.clone()).or_default() += fall);
    }

    /// The mean deletion and insertion curves.
    pub fn curves(&self) -> [Curves; 2] {
        [self.deletion, self.insertion]
            .map(|curves| curves.map(|curve| curve.map(|sum| sum / self.clips.max(1) as f64)))
    }

    /// By how much more the probability falls without the top fifth by this order than without a random fifth.
    pub fn lead_over_random(&self, order: usize) -> f64 {
        let [deletion, _] = self.curves();
        deletion[ORDERS.len() - 1][TOP_FIFTH] - deletion[order][TOP_FIFTH]
    }

    /// With the mean fall in probability without each, the greatest first.
    pub fn templates(&self) -> Vec<(&str, f64)> {
        let mut all: Vec<_> =
            self.templates.iter().map(|(name, sum)| (name.as_str(), sum / self.clips as f64)).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all
    }
}
