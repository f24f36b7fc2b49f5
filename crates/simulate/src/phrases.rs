//! Simulated boxes whose labels are a verb and a preposition: how a hand moves one thing, and where to beside another.

use fastrand::Rng;
use hypergrasp_tracks::{Recording, Rect, Segment, Track};

use crate::between;

pub const SCHEMA: &str = "description = \"Simulated boxes, not real video.\"\nmirror.keeps_labels = true\n";
pub const LABELS: [&str; 9] = [
    "pushing towards",
    "pushing away from",
    "pushing past",
    "pulling towards",
    "pulling away from",
    "pulling past",
    "carrying towards",
    "carrying away from",
    "carrying past",
];

pub fn scene(label: usize, seed: u64) -> Recording {
    let mut rng = Rng::with_seed(seed.wrapping_mul(16).wrapping_add(label as u64)).fork();
    let (length, way, size) = (rng.u32(24..48), if rng.bool() { 1.0 } else { -1.0 }, between(&mut rng, 45.0, 70.0));
    let (reach, depth) = (between(&mut rng, 80.0, 130.0), between(&mut rng, 250.0, 330.0));
    let other = [reach + 110.0, -reach - 110.0, between(&mut rng, -20.0, 20.0)][label % 3];
    let other = [other, depth - between(&mut rng, 60.0, 110.0)];
    let side = if rng.bool() { "right hand" } else { "left hand" };
    let mut tracks = [side, "box", "bowl"].map(|name| Track {
        id: name.into(),
        category: name.into(),
        frames: (0..length).collect(),
        ..Track::default()
    });
    for time in (0..length).map(|frame| frame as f32 / (length - 1) as f32 * std::f32::consts::PI) {
        let moved = [-reach * time.cos(), depth - if label / 3 == 2 { 60.0 * time.sin() } else { 0.0 }];
        let [x, y] = [[-1.0, 0.0], [1.0, 0.0], [0.0, -1.0]][label / 3].map(|it| it * (size + 40.0) / 2.0);
        for (track, ([x, y], side)) in
            tracks.iter_mut().zip([([moved[0] + x, moved[1] + y], 48.0), (moved, size), (other, 60.0)])
        {
            let centre = [320.0 + way * x, y].map(|it| (it + between(&mut rng, -1.5, 1.5)).round());
            track.boxes.push(Rect::around(centre, [side.round(); 2]));
        }
    }
    let (group, segments) = (
        Some(crate::GROUP.into()),
        vec![Segment { end: length, label: Some(LABELS[label].into()), ..Segment::default() }],
    );
    Recording {
        width: 640,
        height: 420,
        fps: 20.0,
        length,
        group,
        tracks: tracks.into(),
        segments,
        ..Recording::default()
    }
}
