//! Chooses which track fills each role (section 3.2). No rule sees the label.

use std::ops::Range;

use crate::clip::{Actor, Clip, MaskGaps, Sighting};
use crate::predicates::{Predicates, Ruler};
use crate::sampling::Step;
use crate::schema::{Role, Rule, canonical};
use crate::silhouette::Silhouette;
use crate::{Edits, Encoder, Recording, Segment, Track};

/// A track seen in fewer distinct frames of the steps is transient (section 4.2).
const PERSISTENT_STEPS: usize = 3;
/// For the `most-handled` rule, in units of length: a path much longer than this adds nothing more.
const LONG_PATH: f32 = 3.0;

struct Candidate<'a> {
    track: &'a Track,
    actor: Actor,
    /// By step: the place in the track's lists, and its mask.
    entries: Vec<Option<(usize, Option<Silhouette>)>>,
    /// One bit for each role that its category can fill.
    open_roles: u32,
    is_persistent: bool,
}

/// How a role came to its track.
#[derive(Clone)]
pub(crate) enum Choice<'a> {
    Given,
    /// Its score, and the next best track with its own.
    Won(f32, Option<(&'a Track, f32)>),
}

pub(crate) fn cast<'a>(
    encoder: &Encoder,
    recording: &'a Recording,
    segment: &Segment,
    edits: &Edits,
) -> (Clip, Vec<Choice<'a>>) {
    let Encoder { schema, settings, .. } = encoder;
    let steps = settings.sampling.sample(recording, segment);
    let shown = recording.tracks.iter().filter(|track| !edits.hidden.contains(&track.id));
    let candidates: Vec<_> =
        shown.filter_map(|track| Candidate::new(encoder, track, &steps, recording.fps, edits)).collect();

    let mut chosen = given_roles(&schema.roles, &candidates, segment);
    for (role, id) in edits.roles.iter().filter_map(|(role, id)| Some((schema.role_index(role)?, id))) {
        chosen.iter_mut().for_each(|other| *other = other.filter(|it| it.track.id != *id));
        chosen[role] = candidates.iter().find(|it| it.track.id == *id);
    }
    let mut choices = vec![Choice::Given; chosen.len()];
    let hand_roles: u32 = schema.roles_where(|rule| rule == Rule::Hand).map(|role| 1 << role).sum();
    let hands: Vec<_> = (candidates.iter())
        .filter(|candidate| match chosen.iter().position(|it| candidate.is(*it)) {
            Some(role) => hand_roles >> role & 1 == 1,
            None => candidate.open_roles & hand_roles != 0 && candidate.is_persistent,
        })
        .collect();
    let ruler = Ruler::new(settings.scales, recording.size(), &steps, hands.iter().map(|hand| &hand.actor));
    let judge = Judge { ruler, hands, inside: settings.sampling.inside() };

    let mut order: Vec<_> = (0..schema.roles.len()).collect();
    order.sort_by_key(|&role| schema.roles[role].rule);
    // A "left hand" goes before a plain "hand", which then takes the side that is free.
    let sided = order.iter().filter(|&&role| hand_roles >> role & 1 == 1).map(|&role| (role, true));
    for (role, must_be_sided) in sided.chain(order.iter().map(|&role| (role, false))) {
        if chosen[role].is_some() {
            continue;
        }
        let object = schema.roles_where(Rule::picks_the_object).find_map(|role| chosen[role]);
        let mut rivals: Vec<_> = (candidates.iter())
            .filter(|it| {
                it.is_persistent && it.open_roles >> role & 1 == 1 && !chosen.iter().any(|&other| it.is(other))
            })
            .filter(|it| !must_be_sided || it.open_roles == 1 << role)
            .map(|it| (judge.score(schema.roles[role].rule, it, object), it))
            .collect();
        // Ties go by id, so that the order of the tracks in a file does not matter.
        rivals.sort_by(|(a, first), (b, second)| b.total_cmp(a).then_with(|| first.track.id.cmp(&second.track.id)));
        if let Some(&(score, best)) = rivals.first() {
            (chosen[role], choices[role]) =
                (Some(best), Choice::Won(score, rivals.get(1).map(|it| (it.1.track, it.0))));
        }
    }

    let clip = Clip {
        size: recording.size(),
        cast: chosen.iter().map(|candidate| candidate.map(|it| it.actor.clone())).collect(),
        mask_gaps: MaskGaps::new(steps.len(), chosen.len(), |step, a, b| chosen[a]?.mask_gap(chosen[b]?, step)),
        appearance: recording.appearance.clone(),
        poses: None,
        steps,
    };
    (clip, choices)
}

impl Choice<'_> {
    pub fn sentence(&self, rule: Rule) -> String {
        let Self::Won(score, next) = self else { return "It was given this role.".into() };
        let merit = match rule {
            Rule::Hand | Rule::Persistent => "is seen most steadily",
            Rule::Object => "is seen most steadily and interacts most with a hand",
            Rule::MostHandled => "moves most, and most with the moving hand",
            Rule::Tool => "interacts most with a hand and the object",
            Rule::Partner => "interacts most with the object",
            Rule::Surface => "lies best under the object",
        };
        match next {
            Some((track, other)) => format!("It {merit}: {score:.2}, against {other:.2} for {}.", track.id),
            None => "It is the only track left whose category fits.".into(),
        }
    }
}

/// The roles that the file gives out itself: the segment's first, then the tracks'.
fn given_roles<'a, 't>(
    roles: &[Role],
    candidates: &'a [Candidate<'t>],
    segment: &Segment,
) -> Vec<Option<&'a Candidate<'t>>> {
    let by_segment = |candidate: &Candidate| segment.roles.iter().find(|(_, id)| **id == candidate.track.id);
    let mut given: Vec<_> = (candidates.iter())
        .filter_map(|it| Some((canonical(by_segment(it).map(|(role, _)| role).or(it.track.role.as_ref())?), it)))
        .filter(|(role, it)| by_segment(it).is_some() || !segment.roles.keys().any(|other| canonical(other) == *role))
        .collect();
    given.sort_by_key(|(_, it)| (std::cmp::Reverse(it.entries.iter().flatten().count()), &it.track.id));
    let mut take = |name: &str| {
        let index = given.iter().position(|(role, _)| *role == canonical(name))?;
        Some(given.remove(index).1)
    };
    roles.iter().map(|role| role.given_names().find_map(&mut take)).collect()
}

impl Role {
    pub(crate) fn given_names(&self) -> impl Iterator<Item = &str> {
        self.stands_for.iter().chain([&self.name]).map(String::as_str)
    }
}

impl<'a> Candidate<'a> {
    /// `None` for a track that no step of the segment shows.
    fn new(encoder: &Encoder, track: &'a Track, steps: &[Option<Step>], fps: f64, edits: &Edits) -> Option<Self> {
        let inside = &steps[encoder.settings.sampling.inside()];
        if track.frames.first()? > &inside.last()?.as_ref()?.frame || track.frames.last()? < &inside[0]?.frame {
            return None;
        }
        let reach = (encoder.settings.sampling.smoothing_secs * fps) as f32;
        let (mut entries, mut sightings) = (vec![None; steps.len()], vec![None; steps.len()]);
        for (step, frame) in steps.iter().enumerate().filter_map(|(step, it)| Some((step, it.as_ref()?.frame))) {
            let Some((index, rect)) = track.steadied(frame, reach) else { continue };
            let mask = (encoder.seen.masks && track.frames[index] == frame).then(|| track.silhouette(index)).flatten();
            let offset = edits.offset(&track.id, frame);
            let (rect, mask) = (rect.moved(offset), mask.map(|mask| mask.moved(offset)));
            // A mask gives its own tight box and area.
            sightings[step] = Some(Sighting {
                rect: mask.as_ref().map_or(rect, Silhouette::rect),
                area: mask.as_ref().map_or(rect.area(), Silhouette::area),
                position: track.positions.as_ref().map(|positions| positions[index]),
                appearance_row: track.appearance_rows.as_ref().map_or(0, |rows| rows[index]),
                entry: index as u32,
            });
            entries[step] = Some((index, mask));
        }
        let mut frames: Vec<_> = inside.iter().zip(&sightings[encoder.settings.sampling.inside()]).collect();
        frames.dedup_by_key(|(step, _)| **step);
        let (seen, frames) = (frames.iter().filter(|(_, sighting)| sighting.is_some()).count(), frames.len());
        let category = canonical(&track.category);
        (seen > 0).then(|| Self {
            track,
            entries,
            open_roles: encoder.schema.roles_open_to(&category),
            actor: Actor { track_id: track.id.clone(), category, sightings, keypoints: track.keypoints.clone() },
            is_persistent: seen >= PERSISTENT_STEPS.min(frames),
        })
    }

    fn is(&self, other: Option<&Candidate>) -> bool {
        other.is_some_and(|other| std::ptr::eq(self.track, other.track))
    }

    fn silhouette(&self, step: usize) -> Option<&Silhouette> {
        self.entries[step].as_ref()?.1.as_ref()
    }

    fn mask_gap(&self, other: &Candidate, step: usize) -> Option<f32> {
        Some(self.silhouette(step)?.distance(other.silhouette(step)?))
    }
}

struct Judge<'a> {
    ruler: Ruler<'a>,
    hands: Vec<&'a Candidate<'a>>,
    inside: Range<usize>,
}

impl Judge<'_> {
    fn score(&self, rule: Rule, candidate: &Candidate, object: Option<&Candidate>) -> f32 {
        let seen = || self.inside.clone().filter_map(|step| Some((step, candidate.entries[step].as_ref()?.0)));
        let mean =
            |value: &dyn Fn(usize) -> f32| seen().map(|(step, _)| value(step)).sum::<f32>() / seen().count() as f32;
        let with = |other: Option<&Candidate>, step| self.predicates(candidate, other, step).interaction();

        let confidence = seen().map(|(_, index)| candidate.track.score(index)).sum::<f32>() / seen().count() as f32; // p
        let persistence = seen().count() as f32 / self.inside.len() as f32; // u
        let with_hands = |step| self.hands.iter().map(|&hand| with(Some(hand), step)).fold(0.0, f32::max); // J
        match (rule, object) {
            (Rule::Object, _) => (confidence + mean(&with_hands) + persistence) / 3.0, // Equation 1.
            (Rule::Tool, _) => mean(&|step| (with_hands(step) + with(object, step)) / 2.0),
            (Rule::Surface, Some(object)) => mean(&|step| self.support(candidate, object, step)),
            (Rule::Partner, Some(_)) => persistence * mean(&|step| with(object, step)),
            (Rule::MostHandled, _) => {
                let path = |it: &Candidate| it.actor.path_length(self.inside.clone()) / self.ruler.unit_pixels;
                let moving_hand = self.hands.iter().copied().max_by(|a, b| path(a).total_cmp(&path(b)));
                // The end counts apart, because a reach touches its object only then.
                let both_seen = |step: &usize| moving_hand.is_some_and(|hand| hand.entries[*step].is_some());
                let at_the_end =
                    seen().map(|(step, _)| step).rfind(both_seen).map_or(0.0, |end| with(moving_hand, end));
                (path(candidate) / LONG_PATH).tanh() + mean(&|step| with(moving_hand, step)) + at_the_end
            }
            (Rule::Hand | Rule::Persistent | Rule::Surface | Rule::Partner, _) => confidence + persistence,
        }
    }

    /// All zero where either is missing.
    fn predicates(&self, a: &Candidate, b: Option<&Candidate>, step: usize) -> Predicates {
        b.and_then(|b| self.ruler.between(&a.actor, &b.actor, step, a.mask_gap(b, step))).unwrap_or_default()
    }

    /// The paper names proximity, vertical position and overlap, and gives no formula; this is their mean.
    fn support(&self, surface: &Candidate, object: &Candidate, step: usize) -> f32 {
        let (Some(under), Some(over)) = (surface.actor.sightings[step], object.actor.sightings[step]) else {
            return 0.0;
        };
        let is_below = under.rect.centre()[1] >= over.rect.centre()[1];
        let overlap = under.rect.shared_area(&over.rect) / over.rect.area().max(f32::EPSILON);
        (self.predicates(surface, Some(object), step).proximity + f32::from(is_below) + overlap) / 3.0
    }
}
