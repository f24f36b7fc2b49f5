//! A trained model as one file.

use std::collections::BTreeMap;

use hypergrasp_tracks::{Encoder, Preset, Target};
use serde::{Deserialize, Serialize};

use crate::storage::Format;
use crate::{AnyNetwork, Architecture, Design, Dimensions, Error, Weights};

const FORMAT: Format = Format { name: "hypergrasp-checkpoint", version: 1 };

/// Everything in a checkpoint but the weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub preset: Preset,
    #[serde(default)]
    pub design: Design,
    pub architecture: Architecture,
    pub encoder: Encoder,
    /// Sorted.
    pub classes: Vec<String>,
    /// What the classes name: segments' labels, or one of their parts.
    pub target: Target,
    /// For each kind of part that the label decides, each class's value of it.
    pub parts: BTreeMap<Target, Vec<String>>,
    pub calibration: Calibration,
    pub training_data: TrainingData,
}

/// Logits are divided by these, so that a confidence is the share of such answers that were right in validation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub temperature: f32,
    /// Further, for the segments of a timeline, whose ends are guessed too.
    pub timeline_temperature: f32,
}

impl Calibration {
    pub const NONE: Self = Self { temperature: 1.0, timeline_temperature: 1.0 };
}

/// No names of files or folders: checkpoints get published.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingData {
    pub description: String,
    pub recordings: usize,
    pub clips: usize,
    pub median_clip_secs: f32,
}

impl Card {
    /// For a network that has learned nothing yet.
    pub fn new(preset: Preset, architecture: Architecture, encoder: Encoder, classes: Vec<String>) -> Self {
        let training_data =
            TrainingData { description: "None.".into(), recordings: 0, clips: 0, median_clip_secs: 1.0 };
        let (target, parts, calibration) = (Target::Label, BTreeMap::new(), Calibration::NONE);
        Self {
            preset,
            design: Design::Hypergraph,
            architecture,
            encoder,
            classes,
            target,
            parts,
            calibration,
            training_data,
        }
    }

    pub fn dimensions(&self) -> Dimensions {
        Dimensions::new(&self.encoder, self.classes.len())
    }
}

#[derive(Clone)]
pub struct Checkpoint {
    pub card: Card,
    /// On the CPU.
    pub weights: Weights,
}

impl Checkpoint {
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.write(&self.card, &self.weights)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (card, weights): (Card, _) = FORMAT.read(bytes)?;
        card.architecture.check()?;
        card.encoder.check()?;
        let Calibration { temperature, timeline_temperature } = card.calibration;
        let scales = [temperature, timeline_temperature, card.training_data.median_clip_secs];
        if !scales.iter().all(|&it| it > 0.0) || card.parts.values().any(|it| it.len() != card.classes.len()) {
            return Err(Error::Checkpoint("damaged: its calibration or its parts do not fit".into()));
        }
        AnyNetwork::new(&card, &weights)?;
        Ok(Self { card, weights })
    }

    pub fn parameter_count(&self) -> usize {
        let learned = self.weights.iter().filter(|(name, _)| !name.ends_with(".mean") && !name.ends_with(".variance"));
        learned.map(|(_, tensor)| tensor.shape().num_elements()).sum()
    }
}
