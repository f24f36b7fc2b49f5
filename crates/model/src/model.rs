//! A checkpoint on a device, ready to predict.

use burn::tensor::Device;
use hypergrasp_tracks::hypergraph::Hyperedge;
use hypergrasp_tracks::prediction::{Casting, RankedHyperedge};
use hypergrasp_tracks::{Clip, Hypergraphs, Prediction, Recording, Segment};

use crate::{Batch, Card, Checkpoint, Dimensions, Error, Layout, Network, Output, ops};

/// Bounds the memory of a prediction, however many segments a recording has.
const CLIPS_AT_ONCE: usize = 16;

pub struct Model {
    pub card: Card,
    dimensions: Dimensions,
    network: Network,
    device: Device,
}

/// The network's output for one clip, on the host.
#[derive(Debug, Clone)]
pub struct Inference {
    pub logits: Vec<f32>,
    /// The kept hyperedges of the segment's own steps, the most important first (section 3.5).
    pub ranking: Vec<WeighedHyperedge>,
}

#[derive(Debug, Clone, Copy)]
pub struct WeighedHyperedge {
    pub hyperedge: Hyperedge,
    /// α
    pub relevance: f32,
    /// ω = ρη, equation 3
    pub importance: f32,
}

impl Inference {
    pub async fn read(output: Output, clips: &[Hypergraphs], dimensions: &Dimensions) -> Result<Vec<Self>, Error> {
        let &Dimensions { steps, templates, classes, .. } = dimensions;
        let logits = ops::read(output.logits).await?;
        let relevance = ops::read(output.relevance).await?;
        let within_step = ops::read(output.within_step).await?;
        let over_time = ops::read(output.over_time).await?;
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(Error::NotFinite);
        }
        let inference = |(index, (clip, logits)): (usize, (&Hypergraphs, &[f32]))| {
            let weigh = |&hyperedge: &Hyperedge| {
                let step = index * steps + hyperedge.step;
                let row = output.slots.binary_search(&(step * templates + hyperedge.template)).ok()?;
                let importance = over_time[step] * within_step[row];
                let counts = within_step[row] > 0.0 && dimensions.inside.contains(&hyperedge.step);
                counts.then_some(WeighedHyperedge { hyperedge, relevance: relevance[row], importance })
            };
            let mut ranking: Vec<_> = clip.candidates.iter().filter_map(weigh).collect();
            ranking.sort_by(|a, b| b.importance.total_cmp(&a.importance));
            Self { logits: logits.to_vec(), ranking }
        };
        Ok(clips.iter().zip(logits.chunks_exact(classes)).enumerate().map(inference).collect())
    }

    pub fn probabilities(&self) -> Vec<f32> {
        let highest = self.logits[self.best_class()];
        let total: f32 = self.logits.iter().map(|logit| (logit - highest).exp()).sum();
        self.logits.iter().map(|logit| (logit - highest).exp() / total).collect()
    }

    pub fn best_class(&self) -> usize {
        (0..self.logits.len()).max_by(|&a, &b| self.logits[a].total_cmp(&self.logits[b])).expect("there is a class")
    }
}

impl Model {
    pub fn new(Checkpoint { card, weights }: Checkpoint, device: &Device) -> Result<Self, Error> {
        let weights = weights.into_iter().map(|(name, tensor)| (name, tensor.to_device(device))).collect();
        let dimensions = card.dimensions();
        let network = Network::new(card.architecture, &dimensions, &weights)?.for_prediction();
        Ok(Self { card, dimensions, network, device: device.clone() })
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub async fn infer(&self, clips: &[Hypergraphs]) -> Result<Vec<Inference>, Error> {
        let Self { network, dimensions, device, .. } = self;
        let output = match cfg!(feature = "threads") && ops::is_cpu(device) {
            true => network.forward_on_threads(clips, dimensions)?,
            false => network.forward(&Batch::new(clips, dimensions, Layout::best_for(device), device)?, None),
        };
        Inference::read(output, clips, &self.dimensions).await
    }

    pub async fn predict(&self, recording: &Recording, segments: &[Segment]) -> Result<Vec<Prediction>, Error> {
        let encoder = &self.card.encoder;
        encoder.check_appearance(recording)?;
        let mut predictions = Vec::new();
        for segments in segments.chunks(CLIPS_AT_ONCE) {
            let clips: Vec<_> = segments.iter().map(|segment| encoder.clip(recording, segment)).collect();
            let graphs: Vec<_> = clips.iter().map(|(clip, _)| encoder.hypergraphs(clip)).collect();
            for (index, inference) in self.infer(&graphs).await?.iter().enumerate() {
                let (clip, left_out) = &clips[index];
                let in_view = graphs[index].shows_anything(self.dimensions.inside.clone());
                predictions.push(Prediction {
                    label: in_view.then(|| self.card.classes[inference.best_class()].clone()),
                    notes: [notes(left_out, in_view, inference), encoder.notes(clip)].concat(),
                    ..self.describe(&segments[index], clip, inference)
                });
            }
        }
        Ok(predictions)
    }

    /// Puts names and frames to the network's numbers.
    fn describe(&self, segment: &Segment, clip: &Clip, inference: &Inference) -> Prediction {
        let (roles, inside) = (&self.card.encoder.schema.roles, &self.dimensions.inside);
        let casting = |role: usize| {
            let actor = clip.cast[role].as_ref()?;
            Some(Casting { role: roles[role].name.clone(), track: actor.track_id.clone() })
        };
        let frames: Vec<_> = clip.steps[inside.clone()].iter().flatten().map(|step| step.frame).collect();
        let name = |&WeighedHyperedge { hyperedge, relevance, importance }: &WeighedHyperedge| {
            let (roles, tracks) = hyperedge.members.iter().filter_map(casting).map(|it| (it.role, it.track)).unzip();
            let step = hyperedge.step - inside.start;
            RankedHyperedge { step, frame: frames[step], roles, tracks, relevance, importance }
        };
        Prediction {
            start: segment.start,
            end: segment.end,
            label: None,
            probabilities: self.card.classes.iter().cloned().zip(inference.probabilities()).collect(),
            cast: (0..roles.len()).filter_map(casting).collect(),
            hyperedges: inference.ranking.iter().map(name).collect(),
            frames,
            notes: Vec::new(),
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
