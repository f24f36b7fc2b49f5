//! Which frames become a clip's steps (section 4.2). An *ordinal* counts observed frames from 0.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Recording, Segment};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sampling {
    /// T, the steps spread evenly over a segment.
    pub steps: usize,
    /// Not in the paper: further steps on either side, which show what led to the segment and what followed.
    pub context_steps: usize,
    /// To the nearest of them. Each further one is twice as far from the segment.
    pub context_spacing_secs: f64,
    /// Not in the paper: a step's boxes are fitted to the frames this near, which also bridges a missed detection.
    pub smoothing_secs: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    pub frame: u32,
    /// From the segment's first step.
    pub time_secs: f32,
}

impl Sampling {
    pub fn total_steps(&self) -> usize {
        self.steps + 2 * self.context_steps
    }

    /// The steps that belong to the segment itself.
    pub fn inside(&self) -> Range<usize> {
        self.context_steps..self.context_steps + self.steps
    }

    /// A step is `None` where the recording has no frame to offer.
    pub fn sample(&self, recording: &Recording, segment: &Segment) -> Vec<Option<Step>> {
        let (first, end) = (recording.observed_before(segment.start), recording.observed_before(segment.end));
        if first == end {
            return vec![None; self.total_steps()];
        }
        let last = end - 1;
        let share = |step: usize| step as f64 / (self.steps - 1).max(1) as f64;
        let inside = (0..self.steps).map(|step| Some(first + (share(step) * (last - first) as f64).round() as usize));
        let beside = |edge: usize, spacings: f64| {
            let time = recording.time_at(edge) + spacings * self.context_spacing_secs;
            let ordinal = recording.ordinal_nearest(time);
            let close = (recording.time_at(ordinal) - time).abs() <= self.context_spacing_secs;
            (close && !(first..end).contains(&ordinal)).then_some(ordinal)
        };
        let before = (0..self.context_steps).rev().map(|away| beside(first, -(away as f64).exp2()));
        let after = (0..self.context_steps).map(|away| beside(last, (away as f64).exp2()));
        let step = |ordinal| Step {
            frame: recording.frame_at(ordinal),
            time_secs: (recording.time_at(ordinal) - recording.time_at(first)) as f32,
        };
        before.chain(inside).chain(after).map(|ordinal| ordinal.map(step)).collect()
    }
}

impl Recording {
    pub fn observed_count(&self) -> usize {
        self.observed.as_ref().map_or(self.length as usize, Vec::len)
    }

    /// The ordinal of `frame`, or of the next observed frame.
    pub fn observed_before(&self, frame: u32) -> usize {
        self.observed.as_ref().map_or(frame as usize, |observed| observed.partition_point(|&other| other < frame))
    }

    pub fn frame_at(&self, ordinal: usize) -> u32 {
        self.observed.as_ref().map_or(ordinal as u32, |observed| observed[ordinal])
    }

    /// In seconds.
    pub fn time_at(&self, ordinal: usize) -> f64 {
        self.times.as_ref().map_or_else(|| f64::from(self.frame_at(ordinal)) / self.fps, |times| times[ordinal])
    }

    /// The recording must have an observed frame.
    pub fn ordinal_nearest(&self, time_secs: f64) -> usize {
        let next = match &self.times {
            Some(times) => times.partition_point(|&time| time < time_secs),
            None => self.observed_before((time_secs * self.fps).ceil() as u32),
        };
        let next = next.min(self.observed_count() - 1);
        let previous = next.saturating_sub(1);
        if time_secs - self.time_at(previous) < self.time_at(next) - time_secs { previous } else { next }
    }
}
