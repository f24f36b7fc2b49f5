//! A long recording as one action after another. This is the form that `timeline --json` prints.

use serde::{Deserialize, Serialize};

use crate::Recording;

/// Under this an answer is more often wrong than right.
pub const UNSURE_BELOW: f32 = 0.5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub start: u32,
    pub end: u32,
    pub start_secs: f64,
    pub end_secs: f64,
    /// `None` where the model is unsure.
    pub label: Option<String>,
    pub best_guess: String,
    /// The chance that the guess is what mostly happens between `start` and `end`.
    pub confidence: f32,
}

impl Action {
    pub fn new(recording: &Recording, [start, end]: [u32; 2], best_guess: String, confidence: f32) -> Self {
        let label = (confidence >= UNSURE_BELOW).then(|| best_guess.clone());
        let [start_secs, end_secs] = [start, end].map(|frame| recording.time_of_frame(frame));
        Self { start, end, start_secs, end_secs, label, best_guess, confidence }
    }

    pub fn name(&self) -> &str {
        self.label.as_deref().unwrap_or("unsure")
    }
}

impl Recording {
    /// In seconds, for any frame up to `length`. One that was not observed goes on at `fps` from the last that was.
    pub fn time_of_frame(&self, frame: u32) -> f64 {
        let ordinal = self.observed_before(frame + 1).min(self.observed_count()).saturating_sub(1);
        match self.times.as_ref().and_then(|times| times.get(ordinal)) {
            Some(time) => time + (f64::from(frame) - f64::from(self.frame_at(ordinal))) / self.fps,
            None => f64::from(frame) / self.fps,
        }
    }
}
