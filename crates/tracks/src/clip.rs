//! A segment with its steps sampled and its roles chosen: all that the network will know of it.

use std::ops::Range;
use std::sync::Arc;

use crate::Rect;
use crate::appearance::Appearance;
use crate::geometry::{Point, minus, norm};
use crate::layout::Keypoint;
use crate::poses::Poses;
use crate::sampling::Step;

/// As a share of a box's size.
const SHAKE: f32 = 0.12;

#[derive(Debug, Clone)]
pub struct Clip {
    /// The picture's width and height in pixels.
    pub size: Point,
    pub steps: Vec<Option<Step>>,
    /// By role.
    pub cast: Vec<Option<Actor>>,
    pub mask_gaps: MaskGaps,
    pub appearance: Option<Appearance>,
    /// For the skeleton network, in place of a cast.
    pub poses: Option<Poses>,
}

/// A track, at the clip's steps.
#[derive(Debug, Clone)]
pub struct Actor {
    pub track_id: String,
    /// In its canonical spelling.
    pub category: String,
    pub sightings: Vec<Option<Sighting>>,
    /// Its track's.
    pub keypoints: Option<Arc<[Vec<Keypoint>]>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    pub rect: Rect,
    /// Of the mask, or else of the box, in pixels.
    pub area: f32,
    /// The 3D centre in metres.
    pub position: Option<[f32; 3]>,
    pub appearance_row: u32,
    /// Its place in its track's lists.
    pub entry: u32,
}

impl Clip {
    pub fn sighting(&self, role: usize, step: usize) -> Option<&Sighting> {
        self.cast[role].as_ref()?.sightings[step].as_ref()
    }

    /// The same steps in the other order. `last` is the segment's last step.
    pub(crate) fn reverse(&mut self, last: usize) {
        let (duration_secs, steps) = (self.steps[last].map_or(0.0, |step| step.time_secs), self.steps.len());
        self.steps.reverse();
        self.poses.iter_mut().for_each(|poses| poses.window.reverse());
        self.steps.iter_mut().flatten().for_each(|step| step.time_secs = duration_secs - step.time_secs);
        self.cast.iter_mut().flatten().for_each(|actor| actor.sightings.reverse());
        self.mask_gaps = MaskGaps::new(steps, self.cast.len(), |step, a, b| self.mask_gaps.get(steps - 1 - step, a, b));
    }

    pub fn shows_anything(&self, steps: Range<usize>) -> bool {
        let has_people = self.poses.as_ref().is_some_and(|poses| !poses.people.is_empty());
        has_people || self.cast.iter().flatten().any(|actor| actor.sightings[steps.clone()].iter().any(Option::is_some))
    }

    pub fn has_positions(&self) -> bool {
        self.cast.iter().flatten().flat_map(|actor| actor.sightings.iter().flatten()).any(|it| it.position.is_some())
    }
}

impl Actor {
    pub fn centre(&self, step: usize) -> Option<Point> {
        self.sightings[step].map(|sighting| sighting.rect.centre())
    }

    /// In pixels, over the steps at which it is seen. A box that shakes goes nowhere, however large it is.
    pub fn path_length(&self, steps: Range<usize>) -> f32 {
        let mut boxes = self.sightings[steps].iter().flatten().map(|sighting| sighting.rect);
        let (mut anchor, mut length) = (boxes.next().map_or([0.0; 2], |rect| rect.centre()), 0.0);
        for rect in boxes {
            let moved = norm(minus(rect.centre(), anchor));
            if moved > SHAKE * rect.area().sqrt() {
                (anchor, length) = (rect.centre(), length + moved);
            }
        }
        length
    }
}

/// The distance in pixels between two roles' masks at each step, where both have one.
#[derive(Debug, Clone, Default)]
pub struct MaskGaps {
    roles: usize,
    /// By step and unordered pair; NaN for none. Empty without masks.
    pixels: Vec<f32>,
}

impl MaskGaps {
    pub fn new(steps: usize, roles: usize, mut gap: impl FnMut(usize, usize, usize) -> Option<f32>) -> Self {
        let pairs = (0..roles).flat_map(|high| (0..high).map(move |low| (low, high)));
        let places = (0..steps).flat_map(|step| pairs.clone().map(move |(low, high)| (step, low, high)));
        let pixels: Vec<_> = places.map(|(step, low, high)| gap(step, low, high).unwrap_or(f32::NAN)).collect();
        if pixels.iter().all(|gap| gap.is_nan()) { Self::default() } else { Self { roles, pixels } }
    }

    pub fn get(&self, step: usize, role: usize, other: usize) -> Option<f32> {
        let pairs_among = |roles: usize| roles * roles.saturating_sub(1) / 2;
        let index = step * pairs_among(self.roles) + pairs_among(role.max(other)) + role.min(other);
        self.pixels.get(index).copied().filter(|gap| !gap.is_nan())
    }

    pub fn is_empty(&self) -> bool {
        self.pixels.is_empty()
    }
}
