//! A checkpoint on a device, ready to predict.

use burn::tensor::Device;
use hypergrasp_tracks::prediction::{Casting, RankedHyperedge};
use hypergrasp_tracks::{Clip, Hypergraphs, Prediction, Recording, Segment};
use rayon::prelude::*;

use crate::inference::{WeighedHyperedge, softmax};
use crate::{Batch, Card, Checkpoint, Dimensions, Error, Inference, Layout, Network, ops};

/// Bounds the memory of a prediction, however many segments a recording has.
const CLIPS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Model {
    pub card: Card,
    pub(crate) dimensions: Dimensions,
    pub(crate) network: Network,
    pub(crate) device: Device,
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
        let network = Network::new(card.architecture, &dimensions, &weights)?.for_prediction();
        Ok(Self { card, dimensions, network, device: device.clone() })
    }

    fn has_threads(&self) -> bool {
        cfg!(feature = "threads") && ops::is_cpu(&self.device)
    }

    /// The logits are calibrated.
    pub async fn infer(&self, clips: &[Hypergraphs]) -> Result<Vec<Inference>, Error> {
        let Self { network, dimensions, device, .. } = self;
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
        encoder.check_appearance(recording)?;
        self.in_batches(segments, async |segments| {
            let clips: Vec<_> = segments.iter().map(|segment| encoder.clip(recording, segment)).collect();
            let graphs: Vec<_> = clips.iter().map(|(clip, _)| encoder.hypergraphs(clip)).collect();
            let mut predictions = Vec::new();
            for (index, inference) in self.infer(&graphs).await?.iter().enumerate() {
                let (clip, left_out) = &clips[index];
                let effects = match effects {
                    Effects::Measure => self.effects(&graphs[index], inference, inference.best_class()).await?,
                    Effects::Skip => Vec::new(),
                };
                predictions.push(self.describe(
                    &segments[index],
                    (clip, left_out),
                    &graphs[index],
                    inference,
                    &effects,
                ));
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
        graphs: &Hypergraphs,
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
        let in_view = graphs.shows_anything(inside.clone());
        let probabilities = softmax(&inference.logits).into_iter().map(|it| it as f32);
        Prediction {
            start: segment.start,
            end: segment.end,
            label: in_view.then(|| self.card.classes[inference.best_class()].clone()),
            probabilities: self.card.classes.iter().cloned().zip(probabilities).collect(),
            cast: (0..roles.len()).filter_map(casting).collect(),
            hyperedges,
            context,
            frames,
            notes: [notes(left_out, in_view, inference), self.card.encoder.notes(clip)].concat(),
        }
    }
}

fn notes(left_out: &[String], in_view: bool, inference: &Inference) -> Vec<String> {
    let mut notes: Vec<_> =
        left_out.iter().map(|role| format!("The {role} is left out: this model never saw one in training.")).collect();
    if !in_view {
        notes.push("Nothing is in view, so there is no label.".into());
    } else if inference.ranking.is_empty() {
        notes.push("No hyperedge formed, so the label rests on single entities.".into());
    }
    notes
}
