//! One clip, with a student's edits, and every number on the way to its label.

use hypergrasp_tracks::edits::Removal;
use hypergrasp_tracks::explanation::{self, Explanation, Message, Pair, Pass, Weights};
use hypergrasp_tracks::{Clip, Edits, Hypergraphs, Recording, Roles, Segment};

use crate::{AnyNetwork, Batch, Error, Inference, Layout, Model, composition, ops, softmax};

/// Of each node's and hyperedge's state.
const VALUES_SHOWN: usize = 12;

/// A clip that has its label. [`Self::explain`] does the rest, which takes several times as long.
pub struct Examination {
    /// With the edits' K and scales.
    model: Model,
    edits: Edits,
    segment: Segment,
    clip: Clip,
    left_out: Vec<String>,
    reasons: Vec<String>,
    /// Before and after the edits' removals.
    formed: Hypergraphs,
    graphs: Hypergraphs,
    inference: Inference,
}

impl Model {
    pub async fn examine(&self, recording: &Recording, segment: &Segment, edits: &Edits) -> Result<Examination, Error> {
        let mut model = self.clone();
        model.card.encoder.settings.scales = edits.scaled(model.card.encoder.settings.scales);
        if let (AnyNetwork::Hypergraph(network), Some(keep)) = (&mut model.network, edits.keep) {
            network.architecture.keep = keep;
        }
        let encoder = &model.card.encoder;
        encoder.settings.check()?;
        encoder.check_fit(recording)?;

        let (clip, left_out, reasons) = encoder.edited_clip(recording, segment, edits);
        let formed = model.hypergraphs(&clip);
        let removes = |Removal { roles, step }: &Removal, edge: &hypergrasp_tracks::hypergraph::Hyperedge| {
            step.is_none_or(|step| step == edge.step as isize - model.dimensions.inside.start as isize)
                && edge.members.iter().map(|role| &encoder.schema.roles[role].name).eq(roles)
        };
        let is_removed = |index: &usize| edits.removed.iter().any(|it| removes(it, &formed.candidates[*index]));
        let graphs = formed.without((0..formed.candidates.len()).filter(is_removed));
        let inference = model.infer_any(&[&clip], std::slice::from_ref(&graphs)).await?.remove(0);
        let (edits, segment) = (edits.clone(), segment.clone());
        Ok(Examination { model, edits, segment, clip, left_out, reasons, formed, graphs, inference })
    }
}

impl Examination {
    pub async fn explain(self) -> Result<Explanation, Error> {
        let (model, inference) = (&self.model, &self.inference);
        let anatomy = match &model.network {
            AnyNetwork::Hypergraph(_) => None,
            AnyNetwork::Composition(network) => {
                let batch = composition::Batch::new(&model.card.encoder, &[&self.clip], &model.device)?;
                Some(network.anatomy(&batch, model.card.calibration.temperature).await?)
            }
            AnyNetwork::Skeleton(network) => Some(network.anatomy().await?),
        };
        let (effects, without_top_fifth) = if anatomy.is_none() { self.removals().await? } else { Default::default() };
        let (steps, card) = (self.steps(&effects).await?, &model.card);
        let temperature = card.calibration.temperature;
        Ok(Explanation {
            roles: card.encoder.schema.roles.iter().map(|role| role.name.clone()).collect(),
            logits: inference.logits.iter().map(|logit| logit * temperature).collect(),
            scales: card.encoder.settings.scales,
            is_gated: card.architecture.gated,
            prediction: model.describe(&self.segment, (&self.clip, &self.left_out), inference, &effects),
            edits: self.edits,
            reasons: self.reasons,
            steps,
            temperature,
            without_top_fifth,
            anatomy,
        })
    }

    /// Each hyperedge's effect, and the label's probability without the fifth that have the greatest.
    async fn removals(&self) -> Result<(Vec<f32>, f32), Error> {
        let Self { model, graphs, inference, .. } = self;
        let effects = model.effects(graphs, inference, inference.best_class()).await?;
        let mut by_effect = Vec::from_iter(0..effects.len());
        by_effect.sort_by(|&a, &b| effects[b].total_cmp(&effects[a]));
        let top_fifth = by_effect[..effects.len().div_ceil(5)].iter().map(|&rank| inference.ranking[rank].candidate);
        let without = model.infer(&[graphs.without(top_fifth)]).await?;
        Ok((effects, softmax(&without[0].logits)[inference.best_class()] as f32))
    }

    async fn steps(&self, effects: &[f32]) -> Result<Vec<explanation::Step>, Error> {
        let Self { model, clip, formed, graphs, inference, .. } = self;
        let (encoder, inside, passes) =
            (&model.card.encoder, model.dimensions.inside.clone(), self.read_passes().await?);
        let (ruler, roles, templates) = (encoder.ruler(clip), model.dimensions.roles, model.dimensions.templates);
        let mut weights = vec![None; formed.candidates.len()];
        for (it, &effect) in inference.ranking.iter().zip(effects) {
            let (relevance, within_step, importance) = (it.relevance, it.within_step, it.importance);
            weights[it.candidate] = Some(Weights { relevance, within_step, importance, effect });
        }
        let step = |step: usize| {
            let in_view: Roles = (0..roles).filter(|&role| clip.sighting(role, step).is_some()).collect();
            let pair = |(a, b): (usize, usize)| {
                let gaps =
                    ruler.gaps(clip.cast[a].as_ref()?, clip.cast[b].as_ref()?, step, clip.mask_gaps.get(step, a, b))?;
                Some(Pair { roles: Roles::from_iter([a, b]), gaps, predicates: ruler.predicates(gaps) })
            };
            let here = formed.candidates.iter().enumerate().filter(|(_, it)| it.step == step && !it.members.is_empty());
            let (edge_rows, hyperedges): (Vec<_>, Vec<_>) = here
                .map(|(index, it)| {
                    let (members, predicates, is_removed) =
                        (it.members, it.predicates, graphs.candidates[index].members.is_empty());
                    (
                        step * templates + it.template,
                        explanation::Hyperedge { members, predicates, is_removed, weights: weights[index] },
                    )
                })
                .unzip();
            let node_rows = Vec::from_iter((0..roles).map(|role| step * roles + role));
            let pass = |(index, [scores, shares, senders, receivers]): (usize, &[Vec<f32>; 4])| {
                let to_edges = index % 2 == 0;
                let message = |(hyperedge, role): (usize, usize)| {
                    let (edge, node) = (edge_rows[hyperedge], node_rows[role]);
                    let link = if to_edges { edge * roles + role } else { node * templates + edge % templates };
                    Message { hyperedge, role, score: scores[link], weight: shares[link] }
                };
                let kept = hyperedges.iter().enumerate().filter(|(_, it)| it.weights.is_some());
                let width = model.card.architecture.width;
                let shown = |values: &[f32], rows: &[usize]| {
                    rows.iter().map(|row| values[row * width..][..width.min(VALUES_SHOWN)].into()).collect()
                };
                let (from, to) = if to_edges { (&node_rows, &edge_rows) } else { (&edge_rows, &node_rows) };
                Pass {
                    messages: kept
                        .flat_map(|(place, it)| it.members.iter().map(move |role| (place, role)))
                        .map(message)
                        .collect(),
                    senders: shown(senders, from),
                    receivers: shown(receivers, to),
                }
            };
            Some(explanation::Step {
                number: step as isize - inside.start as isize,
                is_context: !inside.contains(&step),
                frame: clip.steps[step]?.frame,
                over_time: inference.over_time[step],
                pairs: in_view.pairs().filter_map(pair).collect(),
                passes: passes.iter().enumerate().map(pass).collect(),
                in_view,
                hyperedges,
            })
        };
        Ok((0..clip.steps.len()).filter_map(step).collect())
    }

    /// Runs the steps again in the dense layout, where a row's place tells whose it is.
    async fn read_passes(&self) -> Result<Vec<[Vec<f32>; 4]>, Error> {
        let Model { network: AnyNetwork::Hypergraph(network), dimensions, device, .. } = &self.model else {
            return Ok(Vec::new());
        };
        let batch = Batch::new(std::slice::from_ref(&self.graphs), dimensions, Layout::Dense, device)?;
        let mut passes = Vec::new();
        for [scores, weights, senders, receivers] in network.describe_steps(&batch, None).passes {
            passes.push([
                ops::read(scores).await?,
                ops::read(weights).await?,
                ops::read(senders).await?,
                ops::read(receivers).await?,
            ]);
        }
        Ok(passes)
    }
}
