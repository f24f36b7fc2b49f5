//! What a student has changed about a clip, to see what the model then says. The recording itself stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::geometry::Point;
use crate::predicates::Scales;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edits {
    pub moves: Vec<Move>,
    /// Track ids.
    pub hidden: BTreeSet<String>,
    /// Role to track id.
    pub roles: BTreeMap<String, String>,
    pub removed: BTreeSet<Removal>,
    pub is_reversed: bool,
    /// K
    pub keep: Option<usize>,
    /// τ_c and τ_d, as multiples of the model's own.
    pub contact_factor: Option<f32>,
    pub proximity_factor: Option<f32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub track: String,
    pub pixels: Point,
    /// A frame, and how many frames away the move has faded out. `None` moves the whole path.
    pub bend: Option<[u32; 2]>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Removal {
    /// In the schema's order.
    pub roles: Vec<String>,
    /// A step's number; `None` for every step.
    pub step: Option<isize>,
}

impl Edits {
    /// How far the track has been moved at that frame.
    pub fn offset(&self, track: &str, frame: u32) -> Point {
        self.moves.iter().filter(|it| it.track == track).fold([0.0; 2], |[x, y], Move { pixels, bend, .. }| {
            let away =
                bend.map_or(0.0, |[centre, reach]| (frame.abs_diff(centre) as f32 / reach.max(1) as f32).min(1.0));
            let share = 1.0 - away * away * (3.0 - 2.0 * away);
            [x + share * pixels[0], y + share * pixels[1]]
        })
    }

    pub fn scaled(&self, scales: Scales) -> Scales {
        let [contact, proximity] = [self.contact_factor, self.proximity_factor].map(|factor| factor.unwrap_or(1.0));
        Scales { contact: contact * scales.contact, proximity: proximity * scales.proximity, ..scales }
    }

    /// Gives the role to the track, which gives up any other.
    pub fn cast(&mut self, role: String, track: String) {
        self.roles.retain(|_, other| *other != track);
        self.roles.insert(role, track);
    }
}
