//! A segment of a skeleton recording, as the skeleton network reads it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::geometry::{minus, norm};
use crate::layout::Body;
pub use crate::normalising::Up;
use crate::normalising::{centre_on_trunk, normalising};
use crate::{Recording, Segment, Track};

pub const MOST_PEOPLE: usize = 2;

pub(crate) type Place = [f32; 3];
pub type Turn = [[f32; 3]; 3];
pub(crate) const NO_TURN: Turn = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// The four inputs of the paper's ensemble.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PoseInput {
    Joint,
    Bone,
    JointMotion,
    BoneMotion,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Posing {
    pub input: PoseInput,
    /// Not in the paper: it takes out the body's size and place, and in 3D the camera's direction.
    pub normalised: bool,
    pub people: usize,
    /// In the training clips. `None` for a layout without a trunk, where y is taken for it.
    pub up: Option<Up>,
}

#[derive(Debug, Clone)]
pub struct Poses {
    /// Those who move most come first. Each is a track's id, and its joints frame after frame.
    pub people: Arc<[(String, Vec<Option<Place>>)]>,
    /// The part of the frames that is sampled, as shares of them. Training changes this and what follows.
    pub window: [f32; 2],
    pub turn: Turn,
    pub is_mirrored: bool,
}

pub(crate) fn mean(places: impl Iterator<Item = Place>) -> Place {
    let (sum, count) = places.fold(([0.0; 3], 0.0_f32), |(sum, count), it| (minus(sum, it.map(|it| -it)), count + 1.0));
    sum.map(|it| it / count.max(1.0))
}

pub(crate) fn turned(turn: &Turn, place: Place) -> Place {
    turn.map(|row| row[0] * place[0] + row[1] * place[1] + row[2] * place[2])
}

/// `turn`, and then a rotation about that axis.
pub fn rotated(mut turn: Turn, axis: usize, angle: f32) -> Turn {
    let ([first, second], (sin, cos)) = ([(axis + 1) % 3, (axis + 2) % 3], angle.sin_cos());
    let [a, b] = [turn[first], turn[second]];
    turn[first] = std::array::from_fn(|column| cos * a[column] - sin * b[column]);
    turn[second] = std::array::from_fn(|column| sin * a[column] + cos * b[column]);
    turn
}

/// How far its joints stray from their own means, in all.
fn movement(places: &[Option<Place>], joints: usize) -> f32 {
    let strays = |joint: usize| {
        let path = || places.iter().skip(joint).step_by(joints).flatten().copied();
        let centre = mean(path());
        path().map(|place| norm(minus(place, centre))).sum::<f32>()
    };
    (0..joints).map(strays).sum()
}

impl Poses {
    /// The recording must [have the body's joints](Body::find_in).
    pub(crate) fn new(body: &Body, posing: Posing, recording: &Recording, segment: &Segment) -> Self {
        let joints = body.find_in(recording).unwrap_or_default();
        let entries = |track: &Track| {
            let [start, end] = [segment.start, segment.end].map(|frame| track.frames.partition_point(|&it| it < frame));
            Vec::from_iter(
                (start..end).filter(|&entry| joints.iter().any(|&joint| track.joint(entry, joint).is_some())),
            )
        };
        let at = |track: &Track, entry: Option<usize>| {
            Vec::from_iter(joints.iter().map(|&joint| track.joint(entry?, joint)))
        };
        let seen =
            recording.tracks.iter().map(|track| (track, entries(track))).filter(|(_, entries)| !entries.is_empty());
        let rated = |(track, entries): (_, Vec<_>)| {
            (
                movement(&Vec::from_iter(entries.iter().flat_map(|&entry| at(track, Some(entry)))), joints.len()),
                track,
                entries,
            )
        };
        let mut seen = Vec::from_iter(seen.map(rated));
        seen.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.id.cmp(&b.1.id)));
        seen.truncate(posing.people);

        // Frames without the first person are left out.
        let frames = Vec::from_iter(
            seen.iter().take(1).flat_map(|(_, track, entries)| entries.iter().map(|&entry| track.frames[entry])),
        );
        let follow = |track: &Track| Vec::from_iter(frames.iter().flat_map(|&frame| at(track, track.index_of(frame))));
        let mut people = Vec::from_iter(seen.iter().map(|(_, track, _)| (track.id.clone(), follow(track))));
        if let Some((_, first)) = people.first() {
            let spine = body.layout.index_of("spine middle").and_then(|joint| first[joint]);
            let origin = spine.unwrap_or_else(|| mean(first[..joints.len()].iter().flatten().copied()));
            people.iter_mut().flat_map(|it| it.1.iter_mut().flatten()).for_each(|place| *place = minus(*place, origin));
        }
        let window = if posing.normalised { [0.0, 1.0] } else { [0.025, 0.975] };
        Self { people: people.into(), window, turn: NO_TURN, is_mirrored: false }
    }

    /// By person, step and joint. Whatever was not seen is zero.
    pub fn sampled(&self, body: &Body, posing: Posing, steps: usize) -> Vec<Place> {
        let (layout, joints) = (&body.layout, body.layout.joints.len());
        let first = self.people.first().filter(|_| posing.normalised);
        let normal = first.map_or(NO_TURN, |(_, places)| normalising(body, posing.up, places));
        let sources = if self.is_mirrored { layout.mirror_images() } else { (0..joints).collect() };
        let mut values = Vec::with_capacity(posing.people * steps * joints);
        for (_, places) in self.people.iter().take(posing.people) {
            let (frames, [start, end]) = (places.len() / joints, self.window);
            let mut sampled = Vec::new();
            for step in 0..steps {
                let time =
                    ((start + (end - start) * (step as f32 + 0.5) / steps as f32) * frames as f32 - 0.5).max(0.0);
                let [earlier, later] = [0, 1].map(|ahead| &places[(time as usize + ahead).min(frames - 1) * joints..]);
                sampled.extend(sources.iter().map(|&joint| {
                    let [from, to] = [earlier[joint].or(later[joint])?, later[joint].or(earlier[joint])?]
                        .map(|it| turned(&normal, it));
                    let [x, y, z] = std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * time.fract());
                    Some(turned(&self.turn, [if self.is_mirrored { -x } else { x }, y, z]))
                }));
            }
            if matches!(posing.input, PoseInput::Bone | PoseInput::BoneMotion) {
                let parents = Vec::from_iter(
                    (0..joints).map(|joint| Some(layout.bones.iter().find(|bone| bone[0] == joint)?[1])),
                );
                let bone = |index: usize| {
                    Some(minus(sampled[index]?, sampled[index / joints * joints + parents[index % joints]?]?))
                };
                sampled = (0..sampled.len()).map(bone).collect();
            } else if posing.normalised {
                centre_on_trunk(layout, &mut sampled);
            }
            if matches!(posing.input, PoseInput::JointMotion | PoseInput::BoneMotion) {
                sampled = (0..sampled.len())
                    .map(|index| Some(minus((*sampled.get(index + joints)?)?, sampled[index]?)))
                    .collect();
            }
            values.extend(sampled.into_iter().map(Option::unwrap_or_default));
        }
        values.resize(posing.people * steps * joints, [0.0; 3]);
        values
    }
}
