use std::ops::Range;

use hypergrasp_tracks::schema::MAX_TEMPLATES;
use hypergrasp_tracks::{Encoder, Preset};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The choices that shape the network.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// d, of nodes and hyperedges.
    pub width: usize,
    /// L, the reasoning layers.
    pub depth: usize,
    /// K, the most hyperedges kept at a step.
    pub keep: usize,
    pub dropout: f32,
    /// Not in the paper: a position embedding and convolutions over time, without which opening looks like closing.
    pub order: bool,
    /// Not in the paper: a hyperedge counts by its relevance alone, not by its share, and a step that has hyperedges
    /// is read through them only. So one of no relevance is as good as absent, and none stands in for one removed.
    pub gated: bool,
    // The ablations of section 4.5 turn these off.
    pub role_embedding: bool,
    pub weighted_pooling: bool,
    pub temporal_attention: bool,
}

impl Architecture {
    pub fn new(preset: Preset) -> Self {
        let paper = Self {
            width: 256,
            depth: 3,
            keep: 3,
            dropout: 0.2,
            order: false,
            gated: false,
            role_embedding: true,
            weighted_pooling: true,
            temporal_attention: true,
        };
        match preset {
            Preset::Paper => paper,
            Preset::Default => {
                Self { width: 48, depth: 1, keep: MAX_TEMPLATES, dropout: 0.1, order: true, gated: true, ..paper }
            }
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        let problem = match *self {
            Self { width, .. } if !(1..=4096).contains(&width) => "width: expected 1 to 4096",
            Self { depth, .. } if depth > 64 => "depth: expected 0 to 64",
            Self { keep: 0, .. } => "keep: expected 1 or more",
            Self { dropout, .. } if !(0.0..1.0).contains(&dropout) => "dropout: expected 0 to below 1",
            _ => return Ok(()),
        };
        Err(Error::Settings(problem.into()))
    }
}

/// The sizes that follow from the data.
#[derive(Debug, Clone, PartialEq)]
pub struct Dimensions {
    pub roles: usize,
    pub templates: usize,
    /// With the one for unknown categories; 0 when nodes are not told their category.
    pub categories: usize,
    pub appearance: usize,
    pub features: usize,
    /// The values that describe a hyperedge, r among them.
    pub relations: usize,
    pub steps: usize,
    /// The steps of the segment itself; the others are context.
    pub inside: Range<usize>,
    pub classes: usize,
}

impl Dimensions {
    pub fn new(encoder: &Encoder, classes: usize) -> Self {
        Self {
            roles: encoder.schema.roles.len(),
            templates: encoder.templates().len(),
            categories: if encoder.settings.categories { encoder.seen.categories.len() + 1 } else { 0 },
            appearance: encoder.seen.appearance_width,
            features: encoder.feature_width(),
            relations: encoder.relation_width(),
            steps: encoder.settings.sampling.total_steps(),
            inside: encoder.settings.sampling.inside(),
            classes,
        }
    }
}
