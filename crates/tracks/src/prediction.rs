//! What the network says about one segment. This is the form that `predict --json` prints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub start: u32,
    pub end: u32,
    /// `None` when nothing is in view; `probabilities` then shows only the network's bias.
    pub label: Option<String>,
    pub probabilities: BTreeMap<String, f32>,
    /// In the schema's order.
    pub cast: Vec<Casting>,
    /// The frame of each of the segment's steps.
    pub frames: Vec<u32>,
    /// The most important first (section 3.5).
    pub hyperedges: Vec<RankedHyperedge>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Casting {
    pub role: String,
    pub track: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RankedHyperedge {
    /// An index into [`Prediction::frames`].
    pub step: usize,
    pub frame: u32,
    pub roles: Vec<String>,
    pub tracks: Vec<String>,
    /// α
    pub relevance: f32,
    /// ω = ρη. It ignores the class, and is no causal attribution.
    pub importance: f32,
}

impl Prediction {
    /// The classes, most probable first.
    pub fn ranked_classes(&self) -> Vec<(&str, f32)> {
        let mut classes: Vec<_> = self.probabilities.iter().map(|(class, &it)| (class.as_str(), it)).collect();
        classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        classes
    }
}
