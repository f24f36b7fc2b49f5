//! The skeleton network's input, and the random changes to it in training.

use fastrand::Rng;
use hypergrasp_tracks::layout::Body;
use hypergrasp_tracks::poses::{PoseInput, Poses, rotated};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PoseSettings {
    pub input: PoseInput,
    pub normalised: bool,
    /// The largest turn about each axis, in radians.
    pub rotation: f64,
    /// The largest natural logarithm of a factor on each axis.
    pub stretch: f64,
    /// A clip is cut to a random part: no smaller share of it than this, and no fewer frames than this.
    pub least_share: f64,
    pub least_frames: usize,
}

impl PoseSettings {
    pub(crate) fn disturb(&self, poses: &mut Poses, body: &Body, rng: &mut Rng) {
        let frames = poses.people.first().map_or(1, |it| it.1.len() / body.layout.joints.len());
        let least = self.least_share as f32;
        let share = (least + (1.0 - least) * rng.f32()).max(self.least_frames as f32 / frames as f32).min(1.0);
        let start = (1.0 - share) * rng.f32();
        poses.window = [start, start + share];
        let mut up_to = |most: f64| most as f32 * (2.0 * rng.f32() - 1.0);
        poses.turn = poses.turn.map(|row| row.map(|it| it * up_to(self.stretch).exp()));
        // A picture can turn only in its own plane.
        for axis in if body.is_3d { 0..3 } else { 2..3 } {
            poses.turn = rotated(poses.turn, axis, up_to(self.rotation));
        }
    }
}
