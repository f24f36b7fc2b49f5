//! A timeline against the labelled segments: segmental F1 (Lea et al., 2017), and its confidences.

use std::collections::BTreeMap;

use hypergrasp_model::Model;
use hypergrasp_tracks::timeline::Action;
use hypergrasp_tracks::{Recording, Target};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::calibration::{Bin, fit_temperature, reliability};

/// The intersections over union from which an action counts as found.
pub const OVERLAPS: [f64; 3] = [0.1, 0.25, 0.5];

/// Frames from and to, and their label.
type Stretch = ([u32; 2], String);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Segmentation {
    /// By overlap.
    found: [usize; 3],
    /// An unsure action claims nothing.
    claimed: usize,
    true_actions: usize,
    /// For each action that lies mostly in labelled frames, unsure ones too: its confidence, and whether it is right.
    guesses: Vec<(f32, bool)>,
}

impl Segmentation {
    pub(super) fn new(recording: &Recording, target: Target, timeline: &[Action]) -> Self {
        let truth = true_timeline(recording, target);
        let claims: Vec<_> = timeline.iter().filter_map(|it| Some(([it.start, it.end], it.label.clone()?))).collect();
        let guess = |it: &Action| Some((it.confidence, *main_label(&truth, [it.start, it.end])? == it.best_guess));
        Self {
            found: OVERLAPS.map(|least| matches(&claims, &truth, least)),
            claimed: claims.len(),
            true_actions: truth.len(),
            guesses: timeline.iter().filter_map(guess).collect(),
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.found = std::array::from_fn(|index| self.found[index] + other.found[index]);
        self.claimed += other.claimed;
        self.true_actions += other.true_actions;
        self.guesses.extend(&other.guesses);
    }

    /// At each of [`OVERLAPS`].
    pub fn f1(&self) -> [f64; 3] {
        self.found.map(|found| 2.0 * found as f64 / (self.claimed + self.true_actions).max(1) as f64)
    }

    pub fn reliability(&self) -> Vec<Bin> {
        reliability(self.guesses.iter().map(|&(confidence, is_right)| (confidence.into(), is_right)))
    }

    pub fn unsure_share(&self) -> f64 {
        let unsure = self.guesses.iter().filter(|guess| guess.0 < hypergrasp_tracks::timeline::UNSURE_BELOW).count();
        unsure as f64 / self.guesses.len().max(1) as f64
    }
}

/// The logits of each piece of a validation recording's timeline, with its true class.
pub fn timeline_cases(model: &Model, recording: &Recording) -> Result<Vec<(Vec<f32>, usize)>, Error> {
    let truth = true_timeline(recording, model.card.target);
    let class_of = |frames| model.card.classes.binary_search(main_label(&truth, frames)?).ok();
    let pieces = pollster::block_on(model.pieces(recording, |_| ()))?;
    Ok(pieces.into_iter().filter_map(|piece| Some((piece.logits, class_of(piece.frames)?))).collect())
}

pub fn fit_timeline_temperature(cases: &[(Vec<f32>, usize)]) -> f32 {
    fit_temperature(&Vec::from_iter(cases.iter().map(|(logits, class)| (&logits[..], *class))))
}

/// Two segments that overlap part halfway between their middles, and neighbours with one label are one action.
fn true_timeline(recording: &Recording, target: Target) -> Vec<Stretch> {
    let mut segments: Vec<_> =
        recording.segments.iter().filter_map(|it| Some(([it.start, it.end], target.of(it)?))).collect();
    segments.sort_by_key(|([start, end], _)| start + end);
    let mut timeline: Vec<Stretch> = Vec::new();
    let mut previous_middle = 0;
    for ([mut start, end], label) in segments {
        let middle = start.midpoint(end);
        match timeline.last_mut() {
            Some(([_, last_end], last)) if *last == label && start <= *last_end => *last_end = end.max(*last_end),
            Some(([last_start, last_end], _)) if start < *last_end => {
                start = middle.midpoint(previous_middle).max(start).clamp(*last_start, *last_end);
                *last_end = start;
                timeline.push(([start, end.max(start)], label));
            }
            _ => timeline.push(([start, end], label)),
        }
        previous_middle = middle;
    }
    timeline.retain(|([start, end], _)| start < end);
    timeline
}

/// The stretches that share frames with these: each one's index, and how many it shares.
fn overlapping(truth: &[Stretch], [start, end]: [u32; 2]) -> impl Iterator<Item = (usize, u32)> {
    let first = truth.partition_point(|(frames, _)| frames[1] <= start);
    let near = truth.iter().enumerate().skip(first).take_while(move |(_, (frames, _))| frames[0] < end);
    near.map(move |(index, (frames, _))| (index, frames[1].min(end) - frames[0].max(start)))
}

/// `None` where most of the frames have no label.
fn main_label(truth: &[Stretch], frames: [u32; 2]) -> Option<&String> {
    let mut counts = BTreeMap::<_, u32>::new();
    overlapping(truth, frames).for_each(|(index, shared)| *counts.entry(&truth[index].1).or_default() += shared);
    let is_labelled = 2 * counts.values().sum::<u32>() >= frames[1] - frames[0];
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(label, _)| label).filter(|_| is_labelled)
}

/// Each claim goes to the true action of its label that it overlaps most, and each of those is found once at most.
fn matches(claims: &[Stretch], truth: &[Stretch], least: f64) -> usize {
    let mut is_found = vec![false; truth.len()];
    for ([start, end], label) in claims {
        let of_union = |(index, shared): (usize, u32)| {
            let [from, to] = truth[index].0;
            (index, f64::from(shared) / f64::from(to.max(*end) - from.min(*start)))
        };
        let rivals = overlapping(truth, [*start, *end]).filter(|(index, _)| truth[*index].1 == *label).map(of_union);
        if let Some((index, _)) = rivals.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 >= least) {
            is_found[index] = true;
        }
    }
    is_found.into_iter().filter(|&is_found| is_found).count()
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::Segment;

    use super::*;

    fn labelled(segments: &[(u32, u32, &str)]) -> Recording {
        let segment = |&(start, end, label): &(u32, u32, &str)| Segment {
            start,
            end,
            label: Some(label.into()),
            ..Segment::default()
        };
        Recording { fps: 10.0, length: 100, segments: segments.iter().map(segment).collect(), ..Recording::default() }
    }

    #[test]
    fn agrees_with_a_hand_count() {
        let recording = labelled(&[(0, 40, "a"), (40, 50, "b"), (50, 100, "a")]);
        // Overlaps of 0.3 and then 0.7 with one action, a right guess that is unsure, and an overlap of 0.2.
        let timeline =
            [(0, 12, "a", 0.9), (12, 40, "a", 0.9), (40, 50, "b", 0.4), (50, 60, "a", 0.9), (60, 100, "b", 0.9)]
                .map(|(start, end, guess, confidence)| Action::new(&recording, [start, end], guess.into(), confidence));
        let scores = Segmentation::new(&recording, Target::Label, &timeline);
        assert_eq!((scores.f1(), scores.unsure_share()), ([4.0 / 7.0, 2.0 / 7.0, 2.0 / 7.0], 0.2));
        assert_eq!(Vec::from_iter(scores.reliability().iter().map(|bin| bin.accuracy)), [1.0, 0.75]);
    }

    #[test]
    fn sliding_windows_become_one_action_after_another() {
        let recording = labelled(&[(0, 20, "a"), (5, 25, "a"), (10, 30, "b"), (15, 35, "b"), (50, 60, "b")]);
        let expected = [([0, 17], "a".into()), ([17, 35], "b".into()), ([50, 60], "b".into())];
        assert_eq!(true_timeline(&recording, Target::Label), expected);
    }
}
