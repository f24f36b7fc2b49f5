//! Contact, proximity and motion coupling between two entities (section 3.3).

use serde::{Deserialize, Serialize};

use crate::clip::Actor;
use crate::geometry::{Point, minus, norm};
use crate::sampling::Step;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Predicates {
    /// q
    pub contact: f32,
    /// π
    pub proximity: f32,
    /// κ
    pub coupling: f32,
}

/// What the predicates are made from, in the ruler's units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Gaps {
    /// δ
    pub outlines: f32,
    pub centres: f32,
    /// `None` unless both were seen at the step before.
    pub motions: Option<f32>,
}

impl Predicates {
    /// I, the interaction score of section 3.2.
    pub fn interaction(&self) -> f32 {
        (self.contact + self.proximity + self.coupling) / 3.0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Units {
    /// The paper's: lengths in picture diagonals, motion in picture widths and heights a step.
    Picture,
    /// Lengths in hand sizes, motion in hand sizes a second. These stay the same from one camera to another.
    Hand,
}

/// Each predicate is exp(-difference / scale).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scales {
    pub units: Units,
    /// τ_c
    pub contact: f32,
    /// τ_d
    pub proximity: f32,
    pub coupling: f32,
}

/// Stands in for the hand's size where no hand is seen.
const HANDS_IN_A_DIAGONAL: f32 = 20.0;

/// A short segment's steps are a frame apart or less, and a speed between two of those is mostly the tracker's noise.
const SHORTEST_BASELINE_SECS: f32 = 0.095;

/// Measures one clip.
pub struct Ruler<'a> {
    scales: Scales,
    picture: Point,
    steps: &'a [Option<Step>],
    /// The unit of length.
    pub unit_pixels: f32,
}

impl<'a> Ruler<'a> {
    pub fn new<'b>(
        scales: Scales,
        picture: Point,
        steps: &'a [Option<Step>],
        hands: impl Iterator<Item = &'b Actor>,
    ) -> Self {
        let unit_pixels = match scales.units {
            Units::Picture => norm(picture),
            Units::Hand => median_size(hands).unwrap_or(norm(picture) / HANDS_IN_A_DIAGONAL),
        };
        Self { scales, picture, steps, unit_pixels }
    }

    /// m; `None` where the entity was not seen at the step before (r = 0).
    pub fn motion(&self, actor: &Actor, step: usize) -> Option<Point> {
        let moved_since = |earlier| Some(minus(actor.centre(step)?, actor.centre(earlier)?));
        match self.scales.units {
            Units::Picture => {
                moved_since(step.checked_sub(1)?).map(|[x, y]| [x / self.picture[0], y / self.picture[1]])
            }
            Units::Hand => {
                let (earlier, elapsed_secs) = self.baseline(step)?;
                Some(moved_since(earlier)?.map(|pixels| pixels / self.unit_pixels / elapsed_secs))
            }
        }
    }

    /// The earlier step against which a speed is measured, and the seconds since.
    pub(crate) fn baseline(&self, step: usize) -> Option<(usize, f32)> {
        let (now, mut found) = (self.steps[step]?.time_secs, None);
        for (earlier, then) in (0..step).rev().map_while(|earlier| Some((earlier, self.steps[earlier]?.time_secs))) {
            found = (then < now).then_some((earlier, (now - then).max(1e-5)));
            if now - then >= SHORTEST_BASELINE_SECS {
                break;
            }
        }
        found
    }

    /// `None` unless both are seen. Without masks the gap between the boxes stands in for δ.
    pub fn gaps(&self, a: &Actor, b: &Actor, step: usize, mask_gap: Option<f32>) -> Option<Gaps> {
        let (rect, other) = (a.sightings[step]?.rect, b.sightings[step]?.rect);
        Some(Gaps {
            outlines: mask_gap.unwrap_or_else(|| rect.gap(&other)) / self.unit_pixels,
            centres: norm(minus(rect.centre(), other.centre())) / self.unit_pixels,
            motions: self.motion(a, step).zip(self.motion(b, step)).map(|(a, b)| norm(minus(a, b))),
        })
    }

    pub fn predicates(&self, gaps: Gaps) -> Predicates {
        Predicates {
            contact: (-gaps.outlines / self.scales.contact).exp(),
            proximity: (-gaps.centres / self.scales.proximity).exp(),
            coupling: gaps.motions.map_or(0.0, |gap| (-gap / self.scales.coupling).exp()),
        }
    }

    pub fn between(&self, a: &Actor, b: &Actor, step: usize, mask_gap: Option<f32>) -> Option<Predicates> {
        self.gaps(a, b, step, mask_gap).map(|gaps| self.predicates(gaps))
    }
}

/// The side of a square with the area of the median box.
fn median_size<'a>(actors: impl Iterator<Item = &'a Actor>) -> Option<f32> {
    let areas = actors.flat_map(|actor| actor.sightings.iter().flatten()).map(|sighting| sighting.rect.area());
    let mut areas: Vec<_> = areas.filter(|&area| area > 0.0).collect();
    areas.sort_unstable_by(f32::total_cmp);
    areas.get(areas.len() / 2).map(|area| area.sqrt())
}
