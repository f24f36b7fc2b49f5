//! Takes out of a skeleton what comes of the person's size and of where the camera stood.

use std::f32::consts::{FRAC_PI_2, PI};

use serde::{Deserialize, Serialize};

use crate::geometry::{minus, norm};
use crate::layout::{Body, Layout};
use crate::poses::{NO_TURN, Place, Turn, mean, rotated, turned};

/// With lengths in these, a person is about two units tall.
const BONES_IN_A_UNIT: f32 = 4.0;
/// In radians. A body further from the vertical is lying or bending, and that must not be put down to the camera.
const MOST_TILT: f32 = 0.6;

type Pose = [Option<Place>];

/// The left and the right joint of each part that the layout has.
fn pairs(layout: &Layout, parts: &[&str]) -> Vec<[usize; 2]> {
    let pair = |part| Some([layout.index_of(&format!("left {part}"))?, layout.index_of(&format!("right {part}"))?]);
    parts.iter().filter_map(pair).collect()
}

fn middle(pose: &Pose, [left, right]: [usize; 2]) -> Option<Place> {
    Some(mean([pose[left]?, pose[right]?].into_iter()))
}

/// From the middle of that part to that of the shoulders, in each pose that shows both.
fn lines_up_from(part: &str, layout: &Layout, places: &Pose) -> Vec<Place> {
    let [shoulders, lower] = pairs(layout, &["shoulder", part])[..] else { return Vec::new() };
    let poses = places.chunks_exact(layout.joints.len());
    poses.filter_map(|pose| Some(minus(middle(pose, shoulders)?, middle(pose, lower)?))).collect()
}

/// The axis that points up. Sensors and libraries differ in this, and files do not say.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Up {
    /// From 0 for x.
    axis: usize,
    is_negative: bool,
}

impl Up {
    /// Where these people's trunks mostly point.
    pub(crate) fn of<'a>(layout: &Layout, people: impl Iterator<Item = &'a Pose>) -> Option<Self> {
        let trunks = people.map(|places| mean(lines_up_from("hip", layout, places).into_iter()));
        let all = mean(trunks.filter(|&it| norm(it) > 0.0).map(|trunk| trunk.map(|it| it / norm(trunk))));
        let axis = (0..3).max_by(|&a, &b| all[a].abs().total_cmp(&all[b].abs()))?;
        (norm(all) > 0.0).then_some(Self { axis, is_negative: all[axis] < 0.0 })
    }

    /// Makes it y.
    fn turn(self) -> Turn {
        let quarter = if self.is_negative { -FRAC_PI_2 } else { FRAC_PI_2 };
        match self.axis {
            0 => rotated(NO_TURN, 2, quarter),
            1 => {
                if self.is_negative {
                    rotated(NO_TURN, 2, PI)
                } else {
                    NO_TURN
                }
            }
            _ => rotated(NO_TURN, 0, -quarter),
        }
    }
}

impl std::fmt::Display for Up {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", if self.is_negative { '−' } else { '+' }, ['x', 'y', 'z'][self.axis.min(2)])
    }
}

/// `turn`, and then what undoes the camera's tilt. That shows in the line up from the ankles while the body is at its tallest.
fn levelled(turn: Turn, layout: &Layout, places: &Pose) -> Turn {
    let lines = lines_up_from("ankle", layout, places).into_iter().map(|line| turned(&turn, line));
    let mut upright = Vec::from_iter(lines.filter(|&line| line[1] > MOST_TILT.cos() * norm(line)));
    upright.sort_by(|&a, &b| norm(b).total_cmp(&norm(a)));
    upright.truncate(upright.len().div_ceil(4));
    let [x, y, z] = mean(upright.into_iter());
    rotated(rotated(turn, 0, -z.atan2(y)), 2, x.atan2(y.hypot(z)))
}

/// Scales by the mean bone, and turns `up` to y. In 3D it also levels, and turns about y until the shoulders and the hips start out along x.
pub(crate) fn normalising(Body { layout, is_3d }: &Body, up: Option<Up>, places: &Pose) -> Turn {
    let frames = || places.chunks_exact(layout.joints.len());
    let between = |pose: &Pose, [from, to]: [usize; 2]| Some(minus(pose[to]?, pose[from]?));
    let bones = frames().flat_map(|pose| layout.bones.iter().filter_map(move |&bone| between(pose, bone)));
    let unit =
        Some(BONES_IN_A_UNIT * mean(bones.map(|it| [norm(it); 3]))[0]).filter(|&unit| unit > 1e-9).unwrap_or(1.0);
    let mut turn = up.map_or(NO_TURN, Up::turn);
    if *is_3d {
        let (pairs, early) = (pairs(layout, &["shoulder", "hip"]), frames().take(frames().len().div_ceil(3)));
        let across = mean(early.flat_map(|pose| pairs.iter().filter_map(move |&pair| between(pose, pair))));
        turn = levelled(turn, layout, places);
        let [x, _, z] = turned(&turn, across);
        turn = rotated(turn, 1, z.atan2(x));
    }
    turn.map(|row| row.map(|it| it / unit))
}

/// Measures each joint from its own pose's trunk, or else a walk would drown the gestures. One joint keeps the way travelled.
pub(crate) fn centre_on_trunk(layout: &Layout, places: &mut Pose) {
    let (joints, traveller) = (layout.joints.len(), layout.index_of("spine middle").unwrap_or(0));
    // A joint that comes and goes would shake the whole body.
    let is_steady = |&joint: &usize| {
        places.chunks_exact(joints).all(|pose| pose[joint].is_some() || pose.iter().all(Option::is_none))
    };
    let trunk = pairs(layout, &["shoulder", "hip"]).concat();
    let steady = [trunk, (0..joints).collect()].map(|it| Vec::from_iter(it.into_iter().filter(is_steady)));
    let around = steady.into_iter().find(|it| !it.is_empty()).unwrap_or_else(|| (0..joints).collect());
    for pose in places.chunks_exact_mut(joints).filter(|pose| pose.iter().any(Option::is_some)) {
        let centre = mean(around.iter().filter_map(|&joint| pose[joint]));
        let way = pose[traveller].unwrap_or(centre);
        pose.iter_mut().flatten().for_each(|place| *place = minus(*place, centre));
        pose[traveller] = Some(way);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::GivenLayout;

    fn body() -> Body {
        Body { layout: GivenLayout::Named("coco17".into()).resolve().unwrap(), is_3d: true }
    }

    /// After the nose, COCO's joints go left and right by turns, from the eyes down to the ankles.
    fn standing(camera: &Turn) -> Vec<Option<Place>> {
        let place = |joint: usize| {
            [[0.2, -0.2][joint % 2], -(joint.div_ceil(2) as f32) / 5.0, if joint == 9 { 0.4 } else { 0.0 }]
        };
        (0..17).map(|joint| Some(turned(camera, place(joint)))).collect()
    }

    fn normalised(camera: &Turn) -> Vec<f32> {
        let up = Up::of(&body().layout, [&standing(camera)[..]].into_iter());
        let turn = normalising(&body(), up, &standing(camera));
        standing(camera).into_iter().flatten().flat_map(|place| turned(&turn, place)).collect()
    }

    #[test]
    fn a_camera_that_is_turned_and_tilted_changes_nothing_whatever_its_axes_and_units() {
        let tilted = rotated(rotated(rotated(NO_TURN, 1, 2.0), 0, 0.4), 2, -0.2);
        for (axis, quarters) in [(0, 0.0), (0, 1.0), (0, 2.0), (0, 3.0), (2, 1.0), (2, 3.0)] {
            let camera = rotated(tilted, axis, quarters * FRAC_PI_2).map(|row| row.map(|it| 100.0 * it));
            assert!(normalised(&camera).into_iter().zip(normalised(&NO_TURN)).all(|(a, b)| (a - b).abs() < 1e-4));
        }
    }

    #[test]
    fn someone_who_lies_down_is_not_stood_up() {
        assert_eq!(levelled(NO_TURN, &body().layout, &standing(&rotated(NO_TURN, 0, 1.4))), NO_TURN);
    }

    #[test]
    fn only_one_joint_shows_a_step_aside_though_a_hip_goes_out_of_sight() {
        let here = standing(&NO_TURN);
        let mut both =
            Vec::from_iter(here.iter().copied().chain(here.iter().map(|it| Some(minus((*it)?, [3.0, 0.0, 0.0])))));
        both[17 + 11] = None;
        centre_on_trunk(&body().layout, &mut both);
        let moved =
            (0..17).filter(|&joint| both[17 + joint].is_some_and(|it| norm(minus(it, both[joint].unwrap())) > 1e-5));
        assert_eq!(Vec::from_iter(moved), [0]);
    }
}
