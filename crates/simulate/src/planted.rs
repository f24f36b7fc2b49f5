//! Simulated scenes whose label hangs on one known interaction, to test discovery and explanations against.
//!
//! Six boxes move up or down, four times over. Each time three of them are joined and move as one. The label is the way
//! that the planted three go when they are those three. Each two of them also meet an outsider, and then go either way.

use std::f32::consts::TAU;
use std::ops::Range;

use fastrand::Rng;
use hypergrasp_tracks::{Recording, Rect, Segment, Track};

use crate::between;

pub const SCHEMA: &str = "description = \"Simulated boxes with a planted interaction, not real video.\"\n";
/// The roles of the `default` schema.
pub const ROLES: [&str; 6] = ["left hand", "right hand", "object", "second object", "surface", "head"];
pub const LABELS: [&str; 2] = ["lift", "lower"];

const PICTURE: [u32; 2] = [640, 480];
const MEETING_FRAMES: u32 = 12;
const TRAVEL_FRAMES: u32 = 4;
const BOX_PIXELS: f32 = 50.0;
const RING_PIXELS: f32 = 30.0;
const RISE_PIXELS: f32 = 100.0;

/// The scene, and the frames in which the planted three meet. `planted` holds indices into [`ROLES`].
pub fn scene(planted: [usize; 3], label: usize, seed: u64) -> (Recording, Range<u32>) {
    let mut rng = Rng::with_seed(seed.wrapping_mul(2).wrapping_add(label as u64)).fork();
    let mut outsiders: Vec<_> = (0..ROLES.len()).filter(|role| !planted.contains(role)).collect();
    rng.shuffle(&mut outsiders);
    let mut meetings = [planted; 4];
    (0..3).for_each(|seat| meetings[seat][seat] = outsiders[seat]);
    rng.shuffle(&mut meetings);

    let track =
        |role: &str| Track { id: role.into(), category: role.into(), role: Some(role.into()), ..Track::default() };
    let (mut tracks, mut planted_frames) = (ROLES.map(track), 0..0);
    for members in meetings {
        let way = if members == planted { label } else { rng.usize(..2) };
        let (place, turn) = (anywhere(&mut rng), rng.f32() * TAU);
        for (role, track) in tracks.iter_mut().enumerate() {
            let seat = members
                .iter()
                .position(|&member| member == role)
                .map(|seat| (turn + seat as f32 * TAU / 3.0).sin_cos());
            match seat {
                Some((sin, cos)) => go(track, place.moved([RING_PIXELS * cos, RING_PIXELS * sin]), way),
                None => go(track, anywhere(&mut rng), rng.usize(..2)),
            }
        }
        if members == planted {
            let end = tracks[0].frames.len() as u32;
            planted_frames = end - MEETING_FRAMES..end;
        }
    }
    let (length, [width, height], group) = (tracks[0].frames.len() as u32, PICTURE, Some(crate::GROUP.into()));
    let segments = vec![Segment { end: length, label: Some(LABELS[label].into()), ..Segment::default() }];
    (
        Recording { width, height, fps: 15.0, length, group, tracks: tracks.into(), segments, ..Recording::default() },
        planted_frames,
    )
}

fn anywhere(rng: &mut Rng) -> Rect {
    Rect::around(PICTURE.map(|side| between(rng, 110.0, side as f32 - 110.0)), [BOX_PIXELS; 2])
}

/// Travels there, and then rises or sinks through that place.
fn go(track: &mut Track, place: Rect, way: usize) {
    let [from, to] = [0.5, -0.5].map(|share| place.moved([0.0, share * RISE_PIXELS * [1.0, -1.0][way]]));
    if let Some(&last) = track.boxes.last() {
        track
            .boxes
            .extend((1..=TRAVEL_FRAMES).map(|frame| last.towards(&from, frame as f32 / (TRAVEL_FRAMES + 1) as f32)));
    }
    track.boxes.extend((0..MEETING_FRAMES).map(|frame| from.towards(&to, frame as f32 / (MEETING_FRAMES - 1) as f32)));
    track.frames = (0..track.boxes.len() as u32).collect();
}
