//! Simulated stick figures in 3D, with the joints and some of the actions of Northwestern-UCLA.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use hypergrasp_tracks::layout::{GivenLayout, Keypoint};
use hypergrasp_tracks::{Recording, Segment, Track};

use crate::between;

pub const SCHEMA: &str = "description = \"Simulated stick figures, not real people.\"\nmirror.keeps_labels = true\n";
pub const LABELS: [&str; 5] = ["sit down", "stand up", "walk around", "pick up with one hand", "throw"];

/// Angles in radians from hanging straight down, and forwards; left and then right.
#[derive(Default)]
struct Posture {
    lean: f32,
    upper_arms: [f32; 2],
    forearms: [f32; 2],
    thighs: [f32; 2],
    shins: [f32; 2],
    /// In metres, forwards.
    advance: f32,
}

fn posture(label: usize, time: f32) -> Posture {
    let eased = |time: f32| (1.0 - (PI * time.clamp(0.0, 1.0)).cos()) / 2.0;
    let (arc, swing) = (1.0 - (2.0 * eased(time) - 1.0).powi(2), (2.0 * TAU * time).sin());
    match label {
        0 | 1 => {
            let low = eased(1.3 * if label == 0 { time } else { 1.0 - time } - 0.1);
            let (thighs, forearms) = ([1.45 * low; 2], [0.2 + 0.9 * low; 2]);
            Posture {
                lean: 0.6 * (PI * low).sin(),
                upper_arms: [0.15 * low; 2],
                forearms,
                thighs,
                shins: [-0.15 * low; 2],
                advance: -0.35 * low,
            }
        }
        2 => {
            let [thighs, upper_arms] = [0.4, -0.25].map(|reach| [reach * swing, -reach * swing]);
            Posture {
                thighs,
                upper_arms,
                shins: thighs.map(|it| it - 0.25),
                forearms: upper_arms.map(|it| it + 0.3),
                advance: 1.8 * time,
                lean: 0.05,
            }
        }
        3 => Posture {
            lean: 1.45 * arc,
            upper_arms: [-0.9 * arc, 0.2 * arc],
            forearms: [0.0, 0.25 * arc],
            thighs: [0.9 * arc; 2],
            shins: [-0.45 * arc; 2],
            advance: -0.15 * arc,
        },
        _ => {
            let (raised, flung) = (eased(2.5 * time), eased(3.0 * time - 1.5));
            let (upper_arms, forearms) = ([0.1, 2.2 * raised - 1.7 * flung], [0.2, 3.9 * raised - 3.3 * flung]);
            Posture { lean: 0.25 * flung - 0.1 * raised, upper_arms, forearms, ..Posture::default() }
        }
    }
}

/// To the figure's right, up and forwards, in metres, with its lowest point on the floor.
fn joints(Posture { lean, upper_arms, forearms, thighs, shins, advance }: Posture) -> Vec<[f32; 3]> {
    let limb = |[x, y, z]: [f32; 3], bones: &[(f32, f32)]| {
        let next = |at: &mut [f32; 3], &(length, angle): &(f32, f32)| {
            *at = [at[0], at[1] - length * angle.cos(), at[2] + length * angle.sin()];
            Some(*at)
        };
        Vec::from_iter([[x, y, z]].into_iter().chain(bones.iter().scan([x, y, z], next)))
    };
    let mut all = limb([0.0, 0.0, advance], &[0.07, 0.37, 0.17].map(|length| (length, PI - lean)));
    let [_, height, ahead] = all[2];
    for (side, x) in [-0.17, 0.17].into_iter().enumerate() {
        all.extend(limb(
            [x, height - 0.1 * lean.cos(), ahead - 0.1 * lean.sin()],
            &[(0.27, upper_arms[side]), (0.24, forearms[side]), (0.08, forearms[side])],
        ));
    }
    for (side, x) in [-0.08, 0.08].into_iter().enumerate() {
        all.extend(limb([x, -0.07, advance], &[(0.47, thighs[side]), (0.36, shins[side]), (0.09, 1.0)]));
    }
    let floor = all[12..].iter().map(|it| it[1]).fold(0.0, f32::min);
    all.into_iter().map(|[x, y, z]| [x, y - floor, z]).collect()
}

pub fn scene(label: usize, seed: u64) -> Recording {
    let mut rng = Rng::with_seed(seed.wrapping_mul(8).wrapping_add(label as u64)).fork();
    let (length, size, (sin, cos)) =
        (rng.u32(30..50), between(&mut rng, 0.9, 1.1), between(&mut rng, 0.6, 1.2).copysign(rng.f32() - 0.5).sin_cos());
    let pose = |frame: u32| {
        let seen = |[x, y, z]: [f32; 3]| {
            let [x, y, z] = [x * cos + z * sin, y - 0.9, 3.0 + x * sin - z * cos]
                .map(|it| (1e3 * (size * it + between(&mut rng, -0.006, 0.006))).round() / 1e3);
            Keypoint(x, y, Some(z))
        };
        joints(posture(label, frame as f32 / (length - 1) as f32)).into_iter().map(seen).collect()
    };
    let (frames, keypoints) = ((0..length).collect(), Some((0..length).map(pose).collect()));
    Recording {
        fps: 20.0,
        length,
        group: Some(crate::GROUP.into()),
        layout: Some(GivenLayout::Named("nwucla20".into())),
        tracks: vec![Track { id: "figure".into(), category: "person".into(), frames, keypoints, ..Track::default() }],
        segments: vec![Segment { end: length, label: Some(LABELS[label].into()), ..Segment::default() }],
        ..Recording::default()
    }
}
