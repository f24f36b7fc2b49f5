//! The numbers that describe a node, apart from its appearance and its learned embeddings.

use serde::{Deserialize, Serialize};

use crate::clip::{Actor, Clip, Sighting};
use crate::geometry::{Point, minus, norm};
use crate::hypergraph::Relations;
use crate::predicates::Ruler;
use crate::schema::Rule;
use crate::{Encoder, Rect};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// The paper's b and m (section 3.2): where the entity is in the picture, and how it moved.
    Absolute,
    /// Where it is among the others and along its own path. Nothing depends on the place in the picture.
    Relative,
}

// The values, in the ruler's units, at which a relative feature starts to level off.
const NEAR: f32 = 1.0;
const FAR: f32 = 4.0;
const SLOW: f32 = 1.0;
const FAST: f32 = 5.0;

impl Features {
    pub fn width(self, roles: usize) -> usize {
        match self {
            Self::Absolute => 9,
            Self::Relative => 25 + 5 * roles,
        }
    }

    pub(crate) fn describer<'a>(self, clip: &'a Clip, ruler: &'a Ruler, encoder: &Encoder) -> Describer<'a> {
        let inside = encoder.settings.sampling.inside();
        let course =
            |actor: &Actor| Course::new(actor.sightings[inside.clone()].iter().flatten().map(|it| it.rect).collect());
        Describer {
            features: self,
            clip,
            ruler,
            courses: clip.cast.iter().map(|actor| course(actor.as_ref()?)).collect(),
            object: encoder.schema.roles_where(Rule::picks_the_object).next(),
            duration_secs: clip.steps[inside.end - 1].map_or(0.0, |step| step.time_secs),
        }
    }
}

/// An entity's boxes over the segment, in brief. Little rests on the segment's ends: where people cut a clip varies.
#[derive(Clone, Copy)]
struct Course {
    /// The median of each side.
    usual: Rect,
    /// A quarter and three quarters of the way through.
    early: Rect,
    late: Rect,
    first: Rect,
    last: Rect,
}

impl Course {
    fn new(boxes: Vec<Rect>) -> Option<Self> {
        let (early, late) = (*boxes.get(boxes.len() / 4)?, boxes[boxes.len() * 3 / 4]);
        let median = |side: usize| {
            let mut values: Vec<_> = boxes.iter().map(|&rect| <[f32; 4]>::from(rect)[side]).collect();
            *values.select_nth_unstable_by(boxes.len() / 2, f32::total_cmp).1
        };
        Some(Self {
            usual: std::array::from_fn(median).into(),
            early,
            late,
            first: boxes[0],
            last: boxes[boxes.len() - 1],
        })
    }
}

pub(crate) struct Describer<'a> {
    features: Features,
    clip: &'a Clip,
    ruler: &'a Ruler<'a>,
    /// By role.
    courses: Vec<Option<Course>>,
    object: Option<usize>,
    duration_secs: f32,
}

impl Describer<'_> {
    /// Appends [`Features::width`] values for a role that is in view.
    pub fn describe(&self, role: usize, step: usize, relations: &Relations, row: &mut Vec<f32>) {
        let actor = self.clip.cast[role].as_ref().expect("in view");
        let Sighting { rect, area, .. } = actor.sightings[step].expect("in view");
        let motion = self.ruler.motion(actor, step).unwrap_or_default();
        match self.features {
            Features::Absolute => {
                let [width, height] = self.clip.size;
                let points = [[rect.left, rect.top], [rect.right, rect.bottom], rect.centre()];
                row.extend(points.into_iter().flat_map(|[x, y]| [x / width, y / height]));
                row.push(area / (width * height));
                row.extend(motion);
            }
            Features::Relative => {
                self.describe_path(role, rect, motion, row);
                self.describe_relations(role, step, rect, relations, row);
            }
        }
    }

    fn describe_path(&self, role: usize, rect: Rect, motion: Point, row: &mut Vec<f32>) {
        let Course { usual, early, late, first, last } =
            self.courses[role].or_else(|| Course::new(vec![rect])).expect("it has a box");
        let log_size = |rect: Rect| rect.size().map(|side| (side / self.ruler.unit_pixels + 0.1).ln());
        row.extend(log_size(rect));
        // A change of shape is all that a box shows of tilting, or of a door that swings.
        row.extend(level_off(minus(log_size(rect), log_size(usual)), 0.3));
        row.extend(level_off(minus(log_size(late), log_size(early)), 0.3));
        for scale in [NEAR, FAR] {
            row.extend(self.offset(usual.centre(), rect.centre(), scale));
        }
        row.extend(self.offset(early.centre(), late.centre(), FAR / 2.0));
        row.extend(self.offset(first.centre(), last.centre(), FAR));
        for scale in [SLOW, FAST] {
            row.extend(level_off(motion, scale));
        }
        row.push(norm(motion).ln_1p());
        let travelled = norm(minus(late.centre(), early.centre())) / self.ruler.unit_pixels;
        row.push(travelled.ln_1p());
        // Held within the lengths of single actions, so that a long clip is not unlike everything seen in training.
        row.push(self.duration_secs.clamp(0.2, 10.0).ln());
    }

    fn describe_relations(&self, role: usize, step: usize, rect: Rect, relations: &Relations, row: &mut Vec<f32>) {
        let centre_of = |role| Some(self.clip.sighting(role, step)?.rect.centre());
        let object = self.object.and_then(centre_of).unwrap_or(rect.centre());
        row.extend(self.offset(object, rect.centre(), NEAR));
        row.extend(self.offset(object, rect.centre(), 2.0 * FAR));
        for other in 0..self.clip.cast.len() {
            let predicates = relations.between(role, other).unwrap_or_default();
            row.extend(self.offset(rect.centre(), centre_of(other).unwrap_or(rect.centre()), FAR));
            row.extend([predicates.contact, predicates.proximity, predicates.coupling]);
        }
    }

    fn offset(&self, from: Point, to: Point, scale: f32) -> Point {
        level_off(minus(to, from), scale * self.ruler.unit_pixels)
    }
}

/// Into -1..1, like tanh but cheaper: this runs for every node in every epoch.
fn level_off(values: Point, scale: f32) -> Point {
    values.map(|value| value / (value * value + scale * scale).sqrt())
}
