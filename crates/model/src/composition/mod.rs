//! The Free-Form Composition Network (Wang et al., arXiv 2307.06527).
//!
//! A label is a row of *slots*: verbs, prepositions and nouns. Each slot has a feature, and one classifier reads them
//! all, whether they come from one clip or are put together from several. `docs/composition.md` says what is our reconstruction.

mod decomposition;
mod messages;

use std::collections::BTreeMap;

use burn::tensor::{Device, Tensor};
use hypergrasp_tracks::anatomy::{Anatomy, Slot};
use hypergrasp_tracks::instances::Graph;
use hypergrasp_tracks::recording::Parts;
use hypergrasp_tracks::{Clip, Encoder, Target};
use serde::{Deserialize, Serialize};

use crate::blocks::{Embedding, Linear, Mlp};
use crate::ops::{self, Activation};
use crate::weights::Source;
use crate::{Card, Error, Weights, best_class, softmax};
use decomposition::Decomposition;
use messages::Messages;

/// Of one kind. A label's further words are left out.
const MOST_SLOTS: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Phrases {
    /// By slot.
    pub kinds: Vec<Target>,
    /// By class and slot; empty where the label has fewer.
    pub words: Vec<Vec<String>>,
}

impl Phrases {
    /// From each class's parts. There is a slot of each kind even so, since each graph tells of the action.
    pub fn new(classes: &[Parts], graph: &Graph) -> Self {
        let lists = |parts: &Parts| [parts.verbs.clone(), parts.prepositions.clone(), parts.nouns.clone()];
        let mut counts =
            [0, 1, 2].map(|kind| classes.iter().map(|it| lists(it)[kind].len()).fold(1, usize::max).min(MOST_SLOTS));
        counts[1] *= usize::from(!graph.halves()[1].is_empty());
        let slots = || (0..3).flat_map(|kind| (0..counts[kind]).map(move |place| (kind, place)));
        let words =
            |parts| slots().map(|(kind, place)| lists(parts)[kind].get(place).cloned().unwrap_or_default()).collect();
        Self {
            kinds: slots().map(|(kind, _)| Target::PARTS[kind]).collect(),
            words: classes.iter().map(words).collect(),
        }
    }
}

pub struct Batch {
    /// `[nodes × clips × steps, values]`
    pub nodes: Tensor<2>,
    /// The same by edge. The paper has none.
    pub pairs: Option<Tensor<2>>,
    /// By clip, and then by thing.
    pub categories: ops::Indices,
    /// `[clips, things × values]`
    pub appearance: Option<Tensor<2>>,
}

impl Batch {
    pub fn new(encoder: &Encoder, clips: &[&Clip], device: &Device) -> Result<Self, Error> {
        let graph = encoder.graph();
        let all = clips.iter().map(|clip| encoder.instances(&graph, clip)).collect::<Result<Vec<_>, _>>()?;
        let join = |parts: Vec<&[f32]>, width: usize| {
            let values = parts.concat();
            let rows = values.len().checked_div(width)?;
            Some(ops::matrix(values, [rows, width], device))
        };
        let nodes = (0..graph.roles.len()).flat_map(|node| all.iter().map(move |it| &it.nodes[node][..])).collect();
        let pairs = (0..graph.edges().len()).flat_map(|edge| all.iter().map(move |it| &it.pairs[edge][..])).collect();
        Ok(Self {
            nodes: join(nodes, graph.node_width).expect("a node has values"),
            pairs: join(pairs, graph.pair_width),
            categories: all.iter().flat_map(|it| &it.categories).map(|&it| it as u32).collect(),
            appearance: join(all.iter().map(|it| &it.appearance[..]).collect(), all[0].appearance.len()),
        })
    }
}

#[derive(Clone)]
pub struct Network {
    phrases: Phrases,
    graph: Graph,
    dropout: f32,
    messages: Messages,
    /// It stands in for appearance, or goes beside it.
    category: Embedding,
    /// By slot: `None` for a noun; and the MLP that brings its feature to its share of the width.
    slots: Vec<(Option<Decomposition>, Mlp)>,
    hidden: Linear,
    head: Linear,
}

impl Network {
    pub fn new(card: &Card, phrases: &Phrases, weights: &Weights) -> Result<Self, Error> {
        Self::build(card, phrases, &mut Source::Given(weights))
    }

    pub(crate) fn build(card: &Card, phrases: &Phrases, source: &mut Source) -> Result<Self, Error> {
        let (graph, width, encoder) = (card.encoder.graph(), card.architecture.width, &card.encoder);
        let is_whole =
            phrases.words.len() == card.classes.len() && phrases.words.iter().all(|it| it.len() == phrases.kinds.len());
        let edges_of = |kind: Target| graph.halves()[usize::from(kind != Target::Verbs)].len();
        if !is_whole
            || phrases.kinds.first() != Some(&Target::Verbs)
            || phrases.kinds.iter().any(|&it| it != Target::Nouns && edges_of(it) == 0)
        {
            return Err(Error::Settings(
                "the composition network needs a hand and a thing in its training clips".into(),
            ));
        }
        let share = |kind: Target| width.div_ceil(phrases.kinds.iter().filter(|&&it| it == kind).count());
        let of_things = graph.things().count() * (Embedding::WIDTH + encoder.seen.appearance_width);
        let slot = |(index, &kind): (usize, &Target)| {
            let (name, sizes) =
                (format!("slot{index}"), [edges_of(kind), encoder.settings.sampling.total_steps(), width]);
            let decomposition =
                (kind != Target::Nouns).then(|| Decomposition::new(source, &name, sizes)).transpose()?;
            let inputs = if decomposition.is_some() { width } else { of_things };
            Ok((decomposition, Mlp::new(source, &format!("{name}.reduce"), [inputs, width, share(kind)])?))
        };
        Ok(Self {
            slots: phrases.kinds.iter().enumerate().map(slot).collect::<Result<_, Error>>()?,
            messages: Messages::new(source, graph.clone(), width)?,
            category: Embedding::new(source, "category", encoder.seen.categories.len() + 1)?,
            hidden: Linear::new(source, "hidden", phrases.kinds.iter().map(|&kind| share(kind)).sum(), width)?,
            head: Linear::new(source, "head", width, card.classes.len())?,
            phrases: phrases.clone(),
            dropout: card.architecture.dropout,
            graph,
        })
    }

    /// By slot: Q, a row for each edge and clip; or for a noun, what the things are.
    fn summaries(&self, batch: &Batch) -> Vec<Tensor<2>> {
        let (halves, things) = (self.messages.forward(batch), self.graph.things().count());
        let categories = self
            .category
            .forward(&batch.categories)
            .reshape([batch.categories.len() / things, things * Embedding::WIDTH]);
        let nouns = Tensor::cat([categories].into_iter().chain(batch.appearance.clone()).collect(), 1);
        let summary = |((decomposition, _), &kind): (&(Option<Decomposition>, _), &Target)| match decomposition {
            Some(it) => it.in_time(halves[usize::from(kind != Target::Verbs)].as_ref().expect("a slot has edges")),
            None => nouns.clone(),
        };
        self.slots.iter().zip(&self.phrases.kinds).map(summary).collect()
    }

    fn feature(&self, slot: usize, summary: &Tensor<2>, noise: Option<&mut fastrand::Rng>) -> Tensor<2> {
        let (decomposition, reduce) = &self.slots[slot];
        reduce.with_dropout(
            &[&decomposition.as_ref().map_or(summary.clone(), |it| it.in_space(summary))],
            self.dropout,
            noise,
        )
    }

    /// The decomposition branch: by slot, a row for each clip. `noise` turns dropout on.
    pub fn decompose(&self, batch: &Batch, mut noise: Option<&mut fastrand::Rng>) -> Vec<Tensor<2>> {
        self.summaries(batch)
            .iter()
            .enumerate()
            .map(|(slot, it)| self.feature(slot, it, noise.as_deref_mut()))
            .collect()
    }

    pub fn classify(&self, features: Vec<Tensor<2>>) -> Tensor<2> {
        self.head.forward(&self.hidden.then(Activation::Relu, &[&Tensor::cat(features, 1)]))
    }

    /// For a batch of one clip.
    pub async fn anatomy(&self, batch: &Batch, temperature: f32) -> Result<Anatomy, Error> {
        let summaries = self.summaries(batch);
        let features = Vec::from_iter(summaries.iter().enumerate().map(|(slot, it)| self.feature(slot, it, None)));
        let probabilities =
            async |features| Ok::<_, Error>(softmax(&ops::read(self.classify(features) / temperature).await?));
        let whole = probabilities(features.clone()).await?;
        let (label, mut slots) = (&self.phrases.words[best_class(&whole)], Vec::new());
        for (slot, &kind) in self.phrases.kinds.iter().enumerate() {
            let by_word = |probabilities: &[f64]| {
                let mut sums = BTreeMap::<String, f32>::new();
                self.phrases
                    .words
                    .iter()
                    .zip(probabilities)
                    .for_each(|(words, &it)| *sums.entry(words[slot].clone()).or_default() += it as f32);
                sums
            };
            let (sums, mut edges) = (by_word(&whole), Vec::new());
            let half = if kind == Target::Nouns {
                Vec::new()
            } else {
                self.graph.halves()[usize::from(kind != Target::Verbs)].clone()
            };
            for (removed, edge) in half.iter().enumerate() {
                let kept = ops::matrix(
                    (0..half.len()).map(|it| f32::from(it != removed)).collect(),
                    [half.len(), 1],
                    &batch.nodes.device(),
                );
                let mut without = features.clone();
                without[slot] = self.feature(slot, &(summaries[slot].clone() * kept), None);
                edges.push((
                    edge.map(|node| self.graph.roles[node]),
                    sums[&label[slot]] - by_word(&probabilities(without).await?)[&label[slot]],
                ));
            }
            let mut words = Vec::from_iter(sums);
            words.sort_by(|a, b| (b.0 == label[slot]).cmp(&(a.0 == label[slot])).then(b.1.total_cmp(&a.1)));
            slots.push(Slot { kind, words, edges });
        }
        Ok(Anatomy::Composition(slots))
    }
}
