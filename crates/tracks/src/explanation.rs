//! A prediction with every number on the way to it, for the figures. Roles are indices into `roles`.

use serde::{Deserialize, Serialize};

use crate::anatomy::{Anatomy, Slot};
use crate::predicates::{Gaps, Predicates, Scales};
use crate::prediction::Score;
use crate::{Edits, Prediction, Roles};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub prediction: Prediction,
    pub edits: Edits,
    pub roles: Vec<String>,
    /// For each of the prediction's cast, why it got its role.
    pub reasons: Vec<String>,
    /// Those that have a frame.
    pub steps: Vec<Step>,
    /// Before calibration, in the order of the prediction's probabilities.
    pub logits: Vec<f32>,
    pub temperature: f32,
    pub scales: Scales,
    pub is_gated: bool,
    /// The label's probability without the fifth of the hyperedges that have the greatest effect.
    pub without_top_fifth: f32,
    /// For the other two networks, whose steps have no hyperedges.
    pub anatomy: Option<Anatomy>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// From 0 at the segment's first step, as in a [`Prediction`].
    pub number: isize,
    /// Whether it lies before or after the segment.
    pub is_context: bool,
    pub frame: u32,
    /// ρ
    pub over_time: f32,
    pub in_view: Roles,
    pub pairs: Vec<Pair>,
    /// The candidates, kept or not.
    pub hyperedges: Vec<Hyperedge>,
    /// In the order in which they ran: to the hyperedges, to the nodes, and so on.
    pub passes: Vec<Pass>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub roles: Roles,
    pub gaps: Gaps,
    pub predicates: Predicates,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Hyperedge {
    pub members: Roles,
    /// r: contact, proximity and coupling.
    pub predicates: [f32; 3],
    pub is_removed: bool,
    /// `None` if it was removed, or is not among the top K.
    pub weights: Option<Weights>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    /// α
    pub relevance: f32,
    /// η
    pub within_step: f32,
    /// ω
    pub importance: f32,
    pub effect: f32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub messages: Vec<Message>,
    /// The first few values of each sender and of each updated receiver: by role, or by place in the step's hyperedges.
    pub senders: Vec<Vec<f32>>,
    pub receivers: Vec<Vec<f32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// A place in the step's hyperedges.
    pub hyperedge: usize,
    pub role: usize,
    /// Before the softmax.
    pub score: f32,
    /// β or γ.
    pub weight: f32,
}

impl Hyperedge {
    /// Zero for one that is not kept.
    pub fn score(&self, score: Score) -> f32 {
        self.weights.map_or(0.0, |it| if score == Score::Effect { it.effect } else { it.importance })
    }
}

impl Explanation {
    pub fn role_names(&self, members: Roles) -> Vec<String> {
        members.iter().map(|role| self.roles[role].clone()).collect()
    }

    pub fn track_of(&self, role: usize) -> Option<&str> {
        self.prediction.cast.iter().find(|it| it.role == self.roles[role]).map(|it| it.track.as_str())
    }

    pub fn role_of(&self, track: &str) -> Option<usize> {
        (0..self.roles.len()).find(|&role| self.track_of(role) == Some(track))
    }

    /// The sets of roles that form a hyperedge at any step, the smallest first.
    pub fn kinds(&self) -> Vec<Roles> {
        let mut kinds: Vec<_> = self.steps.iter().flat_map(|step| &step.hyperedges).map(|it| it.members).collect();
        kinds.sort_by_key(|members| (members.len(), *members));
        kinds.dedup();
        kinds
    }

    /// [`Prediction::strongest`], with its place in `steps`.
    pub fn strongest(&self) -> Option<(usize, &Hyperedge)> {
        let top = self.prediction.strongest()?;
        let index = self.steps.iter().position(|step| step.number == top.step)?;
        Some((
            index,
            self.steps[index]
                .hyperedges
                .iter()
                .find(|it| it.weights.is_some() && self.role_names(it.members) == top.roles)?,
        ))
    }

    /// What the label rested on, in plain words.
    pub fn sentence(&self) -> String {
        let Some(label) = &self.prediction.label else { return "Nothing is in view.".into() };
        let rested = |slot: &Slot| {
            let [first, second] = slot
                .strongest_edge()?
                .map(|role| self.track_of(role).map_or(format!("the missing {}", self.roles[role]), String::from));
            Some(format!(
                "“{}” rested most on {first} and {second}.",
                Some(&slot.words[0].0).filter(|word| !word.is_empty())?
            ))
        };
        match &self.anatomy {
            Some(Anatomy::Composition(slots)) => return Vec::from_iter(slots.iter().filter_map(rested)).join(" "),
            Some(Anatomy::Skeleton { .. }) => return "It read the joints alone. Its hyperedges weigh the same in every clip, so they show what it learned, and not why it says this.".into(),
            None => {}
        }
        let Some((step, edge)) = self.strongest() else {
            return "No hyperedge is left, so it rested on how each entity moved by itself.".into();
        };
        let mut names: Vec<_> =
            edge.members.iter().filter_map(|role| Some(self.track_of(role)?.replace('_', " "))).collect();
        let last = names.pop().unwrap_or_default();
        let (members, frame) = (format!("{} and {last}", names.join(", ")), self.steps[step].frame);
        let side =
            if frame < self.prediction.start { " (just before the segment)" } else { " (just after the segment)" };
        let moment = format!("frame {frame}{}", if self.steps[step].is_context { side } else { "" });
        let [before, after] =
            [self.prediction.probabilities[label], self.without_top_fifth].map(|it| (100.0 * it).round());
        let fall = match before - after >= 2.0 {
            true => format!("falls from {before}% to {after}%"),
            false => format!("is still at {after}%"),
        };
        format!(
            "It rested most on {moment}, and there on {members}. Without its strongest fifth of hyperedges, {label} {fall}."
        )
    }
}
