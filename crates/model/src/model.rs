//! A checkpoint on a device, ready to predict.

use burn::tensor::{Device, Tensor};
use hypergrasp_tracks::prediction::{Casting, RankedHyperedge};
use hypergrasp_tracks::{Clip, Hypergraphs, Prediction, Recording, Segment};
use rayon::prelude::*;

use crate::inference::{WeighedHyperedge, softmax};
use crate::skeleton::Statistics;
use crate::{
    AnyNetwork, Batch, Card, Checkpoint, Design, Dimensions, Error, Inference, Layout, Network, composition, ops,
};

/// Bounds the memory of a prediction, however many segments a recording has.
const CLIPS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Model {
    pub card: Card,
    pub(crate) dimensions: Dimensions,
    pub(crate) network: AnyNetwork,
    pub device: Device,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effects {
    /// Takes several times as long as the prediction itself.
    Measure,
    Skip,
}

impl Model {
    pub fn new(Checkpoint { card, weights }: Checkpoint, device: &Device) -> Result<Self, Error> {
        let weights = weights.into_iter().map(|(name, tensor)| (name, tensor.to_device(device))).collect();
        let dimensions = card.dimensions();
        let network = match AnyNetwork::new(&card, &weights)? {
            AnyNetwork::Hypergraph(network) => AnyNetwork::Hypergraph(network.for_prediction().into()),
            other => other,
        };
        Ok(Self { card, dimensions, network, device: device.clone() })
    }

    fn has_threads(&self) -> bool {
        cfg!(feature = "threads") && ops::is_cpu(&self.device)
    }

    pub(crate) fn hypergraph_network(&self) -> Result<&Network, Error> {
        match &self.network {
            AnyNetwork::Hypergraph(network) => Ok(network),
            _ => Err(Error::Settings(format!(
                "this needs a hypergraph network, and not a {} one",
                self.card.design.kind().name()
            ))),
        }
    }

    /// None, for the networks that read a clip in their own way.
    pub(crate) fn hypergraphs(&self, clip: &Clip) -> Hypergraphs {
        if self.card.design == Design::Hypergraph {
            self.card.encoder.hypergraphs(clip)
        } else {
            Hypergraphs::default()
        }
    }

    /// One batch, by any of the networks. `graphs` are the clips' [`Self::hypergraphs`].
    pub(crate) async fn infer_any(&self, clips: &[&Clip], graphs: &[Hypergraphs]) -> Result<Vec<Inference>, Error> {
        let logits = match &self.network {
            AnyNetwork::Hypergraph(_) => return self.infer(graphs).await,
            AnyNetwork::Composition(network) => {
                let batch = composition::Batch::new(&self.card.encoder, clips, &self.device)?;
                self.in_pool(|| network.classify(network.decompose(&batch, None)))
            }
            AnyNetwork::Skeleton(network) => {
                let streams = network.forward(&network.input(clips, &self.device), Statistics::Stored);
                Tensor::stack::<3>(streams, 0).mean_dim(0).squeeze_dim(0)
            }
        };
        let logits = ops::read(logits / self.card.calibration.temperature).await?;
        let inference = |logits: &[f32]| Inference {
            logits: logits.into(),
            over_time: vec![0.0; self.dimensions.steps],
            ranking: Vec::new(),
        };
        let all = logits.chunks_exact(self.card.classes.len()).map(inference).collect();
        if logits.iter().all(|logit| logit.is_finite()) { Ok(all) } else { Err(Error::NotFinite) }
    }

    /// RTen's products would each go to the pool and back otherwise.
    fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if self.has_threads() { rayon::scope(|_| work()) } else { work() }
    }

    /// The calibrated logits of any number of clips.
    pub async fn classify(&self, clips: &[&Clip]) -> Result<Vec<Vec<f32>>, Error> {
        self.in_batches(clips, async |clips| {
            let graphs = Vec::from_iter(clips.iter().map(|clip| self.hypergraphs(clip)));
            Ok(self.infer_any(clips, &graphs).await?.into_iter().map(|inference| inference.logits).collect())
        })
        .await
    }

    /// The logits are calibrated.
    pub async fn infer(&self, clips: &[Hypergraphs]) -> Result<Vec<Inference>, Error> {
        let (network, Self { dimensions, device, .. }) = (self.hypergraph_network()?, self);
        let output = match self.has_threads() {
            true => network.forward_on_threads(clips, dimensions)?,
            false => network.forward(&Batch::new(clips, dimensions, Layout::best_for(device), device)?, None),
        };
        let mut inferences = Inference::read(output, clips, dimensions).await?;
        inferences.iter_mut().flat_map(|it| &mut it.logits).for_each(|it| *it /= self.card.calibration.temperature);
        Ok(inferences)
    }

    /// Does `work` on a batch of the items at a time: on all cores for the CPU, and on this thread for a GPU.
    pub async fn in_batches<Item: Sync, T: Send>(
        &self,
        items: &[Item],
        work: impl AsyncFn(&[Item]) -> Result<Vec<T>, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        if self.has_threads() && items.len() > 1 {
            let size = items.len().div_ceil(rayon::current_num_threads()).min(CLIPS_AT_ONCE);
            let batches: Result<Vec<_>, _> = items.par_chunks(size).map(|it| pollster::block_on(work(it))).collect();
            return Ok(batches?.into_iter().flatten().collect());
        }
        let mut results = Vec::new();
        for batch in items.chunks(if ops::is_cpu(&self.device) { CLIPS_AT_ONCE } else { 8 * CLIPS_AT_ONCE }) {
            results.extend(work(batch).await?);
        }
        Ok(results)
    }

    /// The calibrated logits of each item's hypergraphs.
    pub async fn logits<Item: Sync>(
        &self,
        items: &[Item],
        graphs_of: impl Fn(&Item) -> Hypergraphs + Sync,
    ) -> Result<Vec<Vec<f32>>, Error> {
        self.in_batches(items, async |items| {
            let graphs: Vec<_> = items.iter().map(&graphs_of).collect();
            Ok(self.infer(&graphs).await?.into_iter().map(|inference| inference.logits).collect())
        })
        .await
    }

    pub async fn predict(
        &self,
        recording: &Recording,
        segments: &[Segment],
        effects: Effects,
    ) -> Result<Vec<Prediction>, Error> {
        let encoder = &self.card.encoder;
        encoder.check_fit(recording)?;
        self.in_batches(segments, async |segments| {
            let clips: Vec<_> = segments.iter().map(|segment| encoder.clip(recording, segment)).collect();
            let graphs: Vec<_> = clips.iter().map(|(clip, _)| self.hypergraphs(clip)).collect();
            let mut predictions = Vec::new();
            for (index, inference) in
                self.infer_any(&Vec::from_iter(clips.iter().map(|it| &it.0)), &graphs).await?.iter().enumerate()
            {
                let (clip, left_out) = &clips[index];
                let effects = match effects {
                    Effects::Measure if !inference.ranking.is_empty() => {
                        self.effects(&graphs[index], inference, inference.best_class()).await?
                    }
                    _ => Vec::new(),
                };
                predictions.push(self.describe(&segments[index], (clip, left_out), inference, &effects));
            }
            Ok(predictions)
        })
        .await
    }

    /// Puts names and frames to the network's numbers. `effects` is empty where they were not measured.
    pub(crate) fn describe(
        &self,
        segment: &Segment,
        (clip, left_out): (&Clip, &[String]),
        inference: &Inference,
        effects: &[f32],
    ) -> Prediction {
        let (roles, inside) = (&self.card.encoder.schema.roles, &self.dimensions.inside);
        let casting = |role: usize| {
            let actor = clip.cast[role].as_ref()?;
            Some(Casting { role: roles[role].name.clone(), track: actor.track_id.clone() })
        };
        let frames: Vec<_> = clip.steps[inside.clone()].iter().flatten().map(|step| step.frame).collect();
        let name = |(rank, &WeighedHyperedge { hyperedge, relevance, importance, .. }): (usize, &WeighedHyperedge)| {
            let (roles, tracks) = hyperedge.members.iter().filter_map(casting).map(|it| (it.role, it.track)).unzip();
            let (step, frame) =
                (hyperedge.step as isize - inside.start as isize, clip.steps[hyperedge.step].map_or(0, |it| it.frame));
            RankedHyperedge { step, frame, roles, tracks, relevance, importance, effect: effects.get(rank).copied() }
        };
        let (hyperedges, context) = inference
            .ranking
            .iter()
            .enumerate()
            .map(name)
            .partition(|it| (0..inside.len() as isize).contains(&it.step));
        let in_view = clip.shows_anything(inside.clone());
        let people = clip.poses.iter().flat_map(|poses| poses.people.iter()).zip(1..);
        let people = people.map(|((id, _), number)| Casting { role: format!("person {number}"), track: id.clone() });
        let probabilities = softmax(&inference.logits).into_iter().map(|it| it as f32);
        Prediction {
            start: segment.start,
            end: segment.end,
            label: in_view.then(|| self.card.classes[inference.best_class()].clone()),
            probabilities: self.card.classes.iter().cloned().zip(probabilities).collect(),
            cast: (0..roles.len()).filter_map(casting).chain(people).collect(),
            hyperedges,
            context,
            frames,
            notes: [
                notes(left_out, in_view, self.card.design == Design::Hypergraph && inference.ranking.is_empty()),
                self.card.encoder.notes(clip),
            ]
            .concat(),
        }
    }
}

fn notes(left_out: &[String], in_view: bool, lacks_hyperedges: bool) -> Vec<String> {
    let mut notes: Vec<_> =
        left_out.iter().map(|role| format!("The {role} is left out: this model never saw one in training.")).collect();
    if !in_view {
        notes.push("Nothing is in view, so there is no label.".into());
    } else if lacks_hyperedges {
        notes.push("No hyperedge formed, so the label rests on single entities.".into());
    }
    notes
}
