//! A trained model as one file.

use hypergrasp_tracks::{Encoder, Preset};
use serde::{Deserialize, Serialize};

use crate::storage::Format;
use crate::{Architecture, Dimensions, Error, Network, Weights};

const FORMAT: Format = Format { name: "hypergrasp-checkpoint", version: 1 };

/// Everything in a checkpoint but the weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub preset: Preset,
    pub architecture: Architecture,
    pub encoder: Encoder,
    /// Sorted.
    pub classes: Vec<String>,
    pub training_data: TrainingData,
}

/// No names of files or folders: checkpoints get published.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingData {
    pub description: String,
    pub recordings: usize,
    pub clips: usize,
}

impl Card {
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
        card.encoder.schema.check()?;
        card.encoder.settings.check()?;
        Network::new(card.architecture, &card.dimensions(), &weights)?;
        Ok(Self { card, weights })
    }

    pub fn parameter_count(&self) -> usize {
        self.weights.values().map(|tensor| tensor.shape().num_elements()).sum()
    }
}
