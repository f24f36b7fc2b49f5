//! Which of the three networks a checkpoint is.

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use crate::composition::{self, Phrases};
use crate::weights::Source;
use crate::{Card, Error, Network, Weights, skeleton};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Hypergraph,
    Composition,
    Skeleton,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Hypergraph, Self::Composition, Self::Skeleton];

    pub fn name(self) -> &'static str {
        ["hypergraph", "composition", "skeleton"][self as usize]
    }
}

/// With what only that network needs to know.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Design {
    #[default]
    Hypergraph,
    Composition(Phrases),
    Skeleton(skeleton::Shape),
}

impl Design {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Hypergraph => Kind::Hypergraph,
            Self::Composition(_) => Kind::Composition,
            Self::Skeleton(_) => Kind::Skeleton,
        }
    }
}

#[derive(Clone)]
pub enum AnyNetwork {
    Hypergraph(Box<Network>),
    Composition(Box<composition::Network>),
    Skeleton(Box<skeleton::Network>),
}

impl AnyNetwork {
    /// Shares the tensors.
    pub fn new(card: &Card, weights: &Weights) -> Result<Self, Error> {
        Self::build(card, &mut Source::Given(weights))
    }

    /// Untrained weights, on the CPU.
    pub fn fresh_weights(card: &Card, seed: u64) -> Result<Weights, Error> {
        let mut weights = Weights::new();
        Self::build(card, &mut Source::Fresh(&mut weights, fastrand::Rng::with_seed(seed)))?;
        Ok(weights)
    }

    fn build(card: &Card, source: &mut Source) -> Result<Self, Error> {
        Ok(match &card.design {
            Design::Hypergraph => {
                Self::Hypergraph(Network::build(card.architecture, &card.dimensions(), source)?.into())
            }
            Design::Composition(phrases) => {
                Self::Composition(composition::Network::build(card, phrases, source)?.into())
            }
            Design::Skeleton(shape) => Self::Skeleton(skeleton::Network::build(card, *shape, source, None)?.into()),
        })
    }

    /// These weights, with each batch norm's statistics measured on the clips. A running mean would lag behind them.
    pub fn settled(
        card: &Card,
        mut weights: Weights,
        clips: &[&hypergrasp_tracks::Clip],
        device: &Device,
    ) -> Result<Weights, Error> {
        if let Self::Skeleton(network) = Self::new(card, &weights)? {
            let record = std::sync::Mutex::default();
            network.forward(&network.input(clips, device), skeleton::Statistics::Recorded(&record));
            weights.extend(record.into_inner().expect("no holder panics"));
        }
        Ok(weights)
    }
}
