//! The composition network's two graphs, and how their words make the label.

use std::f32::consts::TAU;

use hypergrasp_tracks::Target;
use hypergrasp_tracks::anatomy::Slot;

use super::Views;
use crate::svg::{ACCENT, BOLD, END, FAINT, Figure, INK, MIDDLE, number, shortened};

const GRAPH_HEIGHT: f32 = 170.0;
const WORDS_SHOWN: usize = 3;

impl Views<'_> {
    pub(super) fn phrase(&self, slots: &[Slot]) -> Figure {
        let shown = Vec::from_iter(slots.iter().filter(|slot| !slot.edges.is_empty() || slot.words.len() > 1));
        let each = if self.width < 400.0 { self.width } else { ((self.width - 12.0) / 2.0).floor() };
        let mut figure = Figure::row(
            "How the label is put together",
            &Vec::from_iter(shown.iter().map(|slot| self.slot(slot, each))),
            self.width,
        );
        let words = Vec::from_iter(slots.iter().map(|slot| slot.words[0].0.as_str()).filter(|word| !word.is_empty()))
            .join("  +  ");
        let label = self.explanation.prediction.label.as_deref().unwrap_or("no label");
        let below = figure.paragraph(
            [0.0, figure.height + 24.0],
            self.width / 1.3,
            &[BOLD, r#"font-size="15""#],
            &format!("{words}  →  {label}"),
        );
        let key = "Each graph gives one word's feature, and one classifier reads them together. In training it also reads features from \
                   different clips, put together into rare labels. An edge is as thick as the fall in the word's probability without it.";
        figure.height = figure.paragraph([0.0, below + 6.0], self.width, &[FAINT], key) - 8.0;
        figure
    }

    fn slot(&self, slot: &Slot, width: f32) -> Figure {
        let title = match slot.kind {
            Target::Verbs => "Verb: from hands to things",
            Target::Prepositions => "Preposition: between things",
            _ => "Noun: what the things are",
        };
        let top = if slot.edges.is_empty() { 24.0 } else { GRAPH_HEIGHT + 30.0 };
        let mut figure = Figure::new(title, [width, top + 20.0 * slot.words.len().min(WORDS_SHOWN) as f32]);
        figure.text([0.0, 14.0], &[BOLD], title);
        let roles = Vec::from_iter(
            (0..self.explanation.roles.len()).filter(|role| slot.edges.iter().any(|(ends, _)| ends.contains(role))),
        );
        let place = |role: usize| {
            let (sin, cos) =
                (TAU * (roles.partition_point(|&it| it < role) as f32 - 0.5) / roles.len() as f32).sin_cos();
            [width / 2.0 + 0.3 * width * sin, 22.0 + GRAPH_HEIGHT * (0.5 - 0.36 * cos)]
        };
        let highest = slot.edges.iter().map(|it| it.1).fold(f32::MIN_POSITIVE, f32::max);
        for &([from, to], effect) in &slot.edges {
            let (share, [from, to]) = ((effect / highest).max(0.0), [from, to].map(place));
            figure.line(
                from,
                to,
                if share > 0.02 { ACCENT } else { INK },
                [1.0 + 6.0 * share, 0.25 + 0.75 * share],
                r#"class="edge""#,
            );
            if share == 1.0 {
                figure.text([(from[0] + to[0]) / 2.0, (from[1] + to[1]) / 2.0 - 10.0], &[MIDDLE], &number(effect));
            }
        }
        for &role in &roles {
            let [x, y] = place(role);
            figure.badge([x, y], self.explanation, role);
            let (name, above) =
                (self.explanation.track_of(role).unwrap_or("not in view"), y < 22.0 + GRAPH_HEIGHT / 2.0);
            figure.text([x, y + if above { -14.0 } else { 23.0 }], &[MIDDLE, FAINT], &shortened(name, 0.38 * width));
        }
        for (y, (word, probability)) in (0..WORDS_SHOWN).map(|row| top + 20.0 * row as f32).zip(&slot.words) {
            figure.text([0.0, y + 14.0], &[], &shortened(if word.is_empty() { "(none)" } else { word }, 0.36 * width));
            figure.rect([0.38 * width, y + 5.0], [0.42 * width, 10.0], INK, 0.1, r#"rx="3""#);
            figure.rect([0.38 * width, y + 5.0], [0.42 * width * probability, 10.0], ACCENT, 1.0, r#"rx="3""#);
            figure.text([0.8 * width + 36.0, y + 14.0], &[END], &format!("{:.0}%", 100.0 * probability));
        }
        figure
    }
}
