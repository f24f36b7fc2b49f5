//! The numbers that describe a node, and each pair of a hyperedge's members.

use serde::{Deserialize, Serialize};

use crate::clip::{Actor, Clip, Sighting};
use crate::geometry::{minus, norm};
use crate::predicates::Ruler;
use crate::relations::Relations;
use crate::{Encoder, Rect};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// The paper's b and m (section 3.2): where the entity is in the picture, and how it moved.
    Absolute,
    /// A node tells only of its own path, and a hyperedge of how its members lie and move among each other.
    /// Nothing depends on the place in the picture, and a hyperedge that is removed takes its facts with it.
    Relative,
}

// The values, in the ruler's units, at which a relative feature starts to level off.
const NEAR: f32 = 1.0;
const FAR: f32 = 4.0;
const SLOW: f32 = 1.0;
const FAST: f32 = 5.0;
/// Puts 3D positions in about the same units as the picture.
const HAND_METRES: f32 = 0.1;

impl Features {
    /// Of a node, and of a pair.
    pub(crate) fn widths(self, with_positions: bool) -> [usize; 2] {
        match (self, with_positions) {
            (Self::Absolute, _) => [9, 0],
            (Self::Relative, false) => [24, 10],
            (Self::Relative, true) => [24 + 7, 10 + 9],
        }
    }
}

/// An entity over the segment, in brief. Little rests on the segment's ends: where people cut a clip varies.
#[derive(Clone, Copy)]
struct Course {
    /// The median of each side.
    usual: Rect,
    /// A quarter and three quarters of the way through.
    early: Sighting,
    late: Sighting,
    first: Rect,
    last: Rect,
    /// How much its width swings to and fro, its height, and both together, as those of a rolling thing do.
    wobble: [f32; 3],
}

impl Course {
    fn new(seen: Vec<Sighting>) -> Option<Self> {
        let (early, late) = (*seen.get(seen.len() / 4)?, seen[seen.len() * 3 / 4]);
        let median = |side: usize| {
            let mut values: Vec<_> = seen.iter().map(|it| <[f32; 4]>::from(it.rect)[side]).collect();
            *values.select_nth_unstable_by(seen.len() / 2, f32::total_cmp).1
        };
        let (first, last) = (seen[0].rect, seen[seen.len() - 1].rect);
        Some(Self { usual: std::array::from_fn(median).into(), early, late, first, last, wobble: wobble(&seen) })
    }
}

fn wobble(seen: &[Sighting]) -> [f32; 3] {
    let growth = |pair: &[Sighting]| -> [f32; 2] {
        let [before, after] = [pair[0].rect.size(), pair[1].rect.size()];
        level_off(
            std::array::from_fn(|axis| (after[axis] - before[axis]) / (after[axis] + before[axis]).max(1e-6)),
            0.1,
        )
    };
    let count = seen.len() as f32;
    let trend = seen.windows(2).map(growth).fold([0.0; 2], |sum, it| [sum[0] + it[0] / count, sum[1] + it[1] / count]);
    let mut sums = [0.0; 3];
    for [wider, taller] in seen.windows(2).map(|pair| minus(growth(pair), trend)) {
        let together = wider.abs().min(taller.abs()).copysign(wider * taller);
        sums = [sums[0] + wider.abs(), sums[1] + taller.abs(), sums[2] + together];
    }
    level_off(sums, 0.2 * count).map(|it| 2.0 * it)
}

/// An entity's centre at one step and along its course, in the ruler's units: in the picture, or in space.
#[derive(Clone, Copy)]
struct Body<const N: usize> {
    place: [f32; N],
    velocity: [f32; N],
    early: [f32; N],
    late: [f32; N],
}

impl<const N: usize> Body<N> {
    /// Appends 2N + 3 values.
    fn relate(&self, other: &Self, row: &mut Vec<f32>) {
        let (offset, drift) = (minus(other.place, self.place), minus(other.velocity, self.velocity));
        let distance = norm(offset);
        let parting = offset.iter().zip(drift).map(|(along, speed)| along * speed).sum::<f32>() / (distance + 0.1);
        let parted = norm(minus(other.late, self.late)) - norm(minus(other.early, self.early));
        row.extend(level_off(offset, NEAR).into_iter().chain(level_off(offset, FAR)));
        row.extend(level_off([parting, parted], FAR / 2.0));
        row.push(distance.ln_1p() - 1.0);
    }
}

#[derive(Clone, Copy)]
struct Entity {
    sighting: Sighting,
    course: Course,
    in_picture: Body<2>,
    in_space: Option<Body<3>>,
}

/// Describes one clip, a step at a time.
pub(crate) struct Describer<'a> {
    features: Features,
    with_positions: bool,
    clip: &'a Clip,
    ruler: &'a Ruler<'a>,
    duration_secs: f32,
    /// By role.
    courses: Vec<Option<Course>>,
    entities: Vec<Option<Entity>>,
    /// A row for each pair of roles, since several hyperedges share one.
    pairs: Vec<f32>,
}

impl<'a> Describer<'a> {
    pub fn new(clip: &'a Clip, ruler: &'a Ruler, encoder: &Encoder) -> Self {
        let inside = encoder.settings.sampling.inside();
        let course = |actor: &Actor| Course::new(actor.sightings[inside.clone()].iter().flatten().copied().collect());
        Self {
            features: encoder.settings.features,
            with_positions: encoder.seen.positions,
            clip,
            ruler,
            duration_secs: clip.steps[inside.end - 1].map_or(0.0, |step| step.time_secs),
            courses: clip.cast.iter().map(|actor| course(actor.as_ref()?)).collect(),
            entities: Vec::new(),
            pairs: Vec::new(),
        }
    }

    pub fn go_to(&mut self, step: usize, relations: &Relations) {
        let (roles, [_, pair_width]) = (self.clip.cast.len(), self.features.widths(self.with_positions));
        self.entities = (0..roles).map(|role| self.entity(role, step)).collect();
        self.pairs.clear();
        for (low, high) in (0..roles).flat_map(|high| (0..high).map(move |low| (low, high))) {
            let end = self.pairs.len() + pair_width;
            if let (Some(a), Some(b), Features::Relative) = (&self.entities[low], &self.entities[high], self.features) {
                let predicates = relations.between(low, high).expect("in view");
                self.pairs.extend([predicates.contact, predicates.proximity, predicates.coupling]);
                a.in_picture.relate(&b.in_picture, &mut self.pairs);
                if let (Some(a), Some(b)) = (&a.in_space, &b.in_space) {
                    a.relate(b, &mut self.pairs);
                }
            }
            self.pairs.resize(end, 0.0);
        }
    }

    fn entity(&self, role: usize, step: usize) -> Option<Entity> {
        let actor = self.clip.cast[role].as_ref()?;
        let sighting = actor.sightings[step]?;
        let course = self.courses[role].or_else(|| Course::new(vec![sighting]))?;
        let [place, early, late] =
            [sighting, course.early, course.late].map(|it| it.rect.centre().map(|it| it / self.ruler.unit_pixels));
        let in_picture = Body { place, velocity: self.ruler.motion(actor, step).unwrap_or_default(), early, late };

        let in_hands = |sighting: Sighting| Some(sighting.position?.map(|metres| metres / HAND_METRES));
        let in_space = || {
            let place = in_hands(sighting)?;
            let velocity = self.ruler.baseline(step).and_then(|(earlier, elapsed_secs)| {
                Some(minus(place, in_hands(actor.sightings[earlier]?)?).map(|it| it / elapsed_secs))
            });
            let (early, late) = (in_hands(course.early)?, in_hands(course.late)?);
            Some(Body { place, velocity: velocity.unwrap_or_default(), early, late })
        };
        Some(Entity { sighting, course, in_picture, in_space: self.with_positions.then(in_space).flatten() })
    }

    /// The role must be in view.
    pub fn describe_node(&self, role: usize, row: &mut Vec<f32>) {
        let entity = self.entities[role].as_ref().expect("in view");
        let end = row.len() + self.features.widths(self.with_positions)[0];
        match self.features {
            Features::Absolute => {
                let (Sighting { rect, area, .. }, [width, height]) = (entity.sighting, self.clip.size);
                let points = [[rect.left, rect.top], [rect.right, rect.bottom], rect.centre()];
                row.extend(points.into_iter().flat_map(|[x, y]| [x / width, y / height]));
                row.push(area / (width * height));
                row.extend(entity.in_picture.velocity);
            }
            Features::Relative => self.describe_path(entity, row),
        }
        row.resize(end, 0.0);
    }

    fn describe_path(&self, Entity { sighting, course, in_picture, in_space }: &Entity, row: &mut Vec<f32>) {
        let (rect, &Course { usual, early, late, first, last, wobble }) = (sighting.rect, course);
        let log_size = |rect: Rect| rect.size().map(|side| (side / self.ruler.unit_pixels + 0.1).ln());
        let offset =
            |from: Rect, to: Rect, scale| level_off(minus(to.centre(), from.centre()), scale * self.ruler.unit_pixels);
        row.extend(log_size(rect));
        // A change of shape is all that a box shows of tilting, or of a door that swings.
        row.extend(level_off(minus(log_size(rect), log_size(usual)), 0.3));
        row.extend(level_off(minus(log_size(late.rect), log_size(early.rect)), 0.3));
        row.extend(wobble);
        row.extend([NEAR, FAR].into_iter().flat_map(|scale| offset(usual, rect, scale)));
        row.extend(offset(early.rect, late.rect, FAR / 2.0));
        row.extend(offset(first, last, FAR));
        row.extend([SLOW, FAST].into_iter().flat_map(|scale| level_off(in_picture.velocity, scale)));
        row.push(norm(in_picture.velocity).ln_1p());
        row.push(norm(minus(in_picture.late, in_picture.early)).ln_1p());
        // Held within the lengths of single actions, so that a long clip is not unlike everything seen in training.
        row.push(self.duration_secs.clamp(0.2, 10.0).ln());
        if let Some(Body { velocity, early, late, .. }) = *in_space {
            row.extend(level_off(velocity, FAST / 2.0).into_iter().chain(level_off(minus(late, early), NEAR)));
            // Tells a thing at rest from one whose place is unknown.
            row.push(1.0);
        }
    }

    /// All zero unless both are in view.
    pub fn describe_pair(&self, (low, high): (usize, usize), row: &mut Vec<f32>) {
        let [_, width] = self.features.widths(self.with_positions);
        row.extend(&self.pairs[(high * (high - 1) / 2 + low) * width..][..width]);
    }
}

/// Into -1..1, like tanh but cheaper: this runs for every node in every epoch.
fn level_off<const N: usize>(values: [f32; N], scale: f32) -> [f32; N] {
    values.map(|value| value / (value * value + scale * scale).sqrt())
}
