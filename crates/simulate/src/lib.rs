//! Seeded, simulated scenes with all five roles and masks: built-in data that needs no download.
//!
//! They are flat cartoons seen from the side. They show how the model works, and say nothing of its accuracy.

mod camera;
mod choreography;
pub mod phrases;
pub mod planted;
mod props;
mod shape;
pub mod skeletons;
pub mod workload;

use hypergrasp_tracks::{Recording, Segment};

/// The `group` of every simulated recording.
pub const GROUP: &str = "simulated";

pub const SCHEMA: &str = r#"description = "Simulated scenes: flat cartoons, not real video."

[mirror]
keeps_labels = true
"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Cut,
    Pour,
    Stir,
    Place,
    Take,
    HandOver,
    Open,
    Close,
    Wipe,
}

impl Action {
    pub const ALL: [Self; 9] = [
        Self::Cut,
        Self::Pour,
        Self::Stir,
        Self::Place,
        Self::Take,
        Self::HandOver,
        Self::Open,
        Self::Close,
        Self::Wipe,
    ];

    pub fn label(self) -> &'static str {
        ["cut", "pour", "stir", "place", "take", "hand over", "open", "close", "wipe"][self as usize]
    }
}

/// One recording of one action. The same seed gives the same scene.
pub fn scene(action: Action, seed: u64) -> Recording {
    filmed_at(action, seed, [[640, 480], [640, 360], [800, 450]][(seed % 3) as usize])
}

/// The same, with a picture of this width and height.
pub fn filmed_at(action: Action, seed: u64, picture: [u32; 2]) -> Recording {
    let mut rng =
        fastrand::Rng::with_seed(seed.wrapping_mul(Action::ALL.len() as u64).wrapping_add(action as u64)).fork();
    let performers = choreography::stage(action, &mut rng);
    let mut recording = camera::film(&performers, picture, &mut rng);
    recording.segments =
        vec![Segment { end: recording.length, label: Some(action.label().into()), ..Segment::default() }];
    recording
}

fn between(rng: &mut fastrand::Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::{Encoder, InputSettings, Preset, Schema};

    use super::*;

    #[test]
    fn every_scene_is_a_valid_file_that_fills_the_five_roles_with_masks() {
        let encoder = Encoder::new(Schema::new(Preset::Paper, SCHEMA).unwrap(), InputSettings::new(Preset::Paper));
        for (action, seed) in Action::ALL.into_iter().flat_map(|action| (0..20).map(move |seed| (action, seed))) {
            let recording = Recording::parse(&scene(action, seed).to_json()).unwrap();
            let (clip, _) = encoder.clip(&recording, &recording.segments[0]);
            assert!(clip.cast.iter().all(Option::is_some) && !clip.mask_gaps.is_empty(), "{action:?} {seed}");
        }
    }

    #[test]
    fn the_seed_decides_the_scene() {
        assert_eq!(scene(Action::Pour, 1).to_json(), scene(Action::Pour, 1).to_json());
        assert_ne!(scene(Action::Pour, 1).to_json(), scene(Action::Pour, 2).to_json());
    }
}
