//! Each role has one colour and one monogram, in every figure.

use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::{Explanation, Roles};

use crate::svg::{Figure, MIDDLE};

/// After Okabe and Ito, whose colours stay apart under the common kinds of colour blindness. All bear dark letters.
const PALETTE: [&str; 7] = ["#56b4e9", "#e69f00", "#2bb98c", "#dd8fbb", "#e9dd55", "#f07f4a", "#a9b6ff"];
pub(crate) const BADGE: f32 = 20.0;

pub fn role_colour(role: usize) -> &'static str {
    PALETTE[role % PALETTE.len()]
}

/// "LH" for the left hand.
pub fn monogram(role: &str) -> String {
    role.split(' ').filter_map(|word| word.chars().next()).take(2).flat_map(char::to_uppercase).collect()
}

impl Figure {
    pub(crate) fn badge(&mut self, [x, y]: Point, explanation: &Explanation, role: usize) {
        self.dot([x, y], BADGE / 2.0 - 0.5, role_colour(role), "");
        let style = r##"font-size="9" font-weight="700" fill="#10151d" stroke="none""##;
        self.text([x, y + 3.2], &[MIDDLE, style], &monogram(&explanation.roles[role]));
    }

    /// In a row from `left`.
    pub(crate) fn badges(&mut self, [left, y]: Point, explanation: &Explanation, members: Roles) {
        for (index, role) in members.iter().enumerate() {
            self.badge([left + BADGE * (index as f32 + 0.5), y], explanation, role);
        }
    }
}
