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
    /// Those of the steps before and after the segment. They have effects, but no importance.
    pub context: Vec<RankedHyperedge>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Casting {
    pub role: String,
    pub track: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RankedHyperedge {
    /// An index into [`Prediction::frames`]. Context steps count on from it, or back.
    pub step: isize,
    pub frame: u32,
    pub roles: Vec<String>,
    pub tracks: Vec<String>,
    /// α
    pub relevance: f32,
    /// ω = ρη. It ignores the class, and is no causal attribution.
    pub importance: f32,
    /// Not in the paper: by how much the label's probability falls when this hyperedge alone is removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<f32>,
}

/// The two ways to rate a hyperedge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Score {
    Effect,
    Importance,
}

impl Score {
    pub const ALL: [Self; 2] = [Self::Effect, Self::Importance];

    pub fn name(self) -> &'static str {
        ["effect", "importance"][self as usize]
    }

    /// An effect that was not measured counts as none.
    pub fn of(self, edge: &RankedHyperedge) -> f32 {
        if self == Self::Effect { edge.effect.unwrap_or(0.0) } else { edge.importance }
    }
}

impl Prediction {
    /// The classes, most probable first.
    pub fn ranked_classes(&self) -> Vec<(&str, f32)> {
        let mut classes: Vec<_> = self.probabilities.iter().map(|(class, &it)| (class.as_str(), it)).collect();
        classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        classes
    }

    /// Context too, the highest first.
    pub fn ranked_hyperedges(&self, score: Score) -> Vec<&RankedHyperedge> {
        let mut edges = Vec::from_iter(self.hyperedges.iter().chain(&self.context));
        edges.sort_by(|a, b| score.of(b).total_cmp(&score.of(a)));
        edges
    }

    /// The strongest hyperedge of the step whose effects add up to most. A lone high effect is often undone by others.
    pub fn strongest(&self) -> Option<&RankedHyperedge> {
        let (edges, mut sums) = (self.ranked_hyperedges(Score::Effect), BTreeMap::<_, f32>::new());
        edges.iter().for_each(|edge| *sums.entry(edge.step).or_default() += Score::Effect.of(edge));
        let (&step, _) = sums.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        edges.into_iter().find(|edge| edge.step == step)
    }

    /// The sum over each step's hyperedges.
    pub fn by_step(&self, score: Score) -> Vec<f32> {
        let mut sums = vec![0.0; self.frames.len()];
        self.hyperedges.iter().for_each(|edge| sums[edge.step as usize] += score.of(edge));
        sums
    }
}
