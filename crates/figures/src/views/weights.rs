//! The factors of importance apart, their product, and the measured effect beside it (section 3.5).

use hypergrasp_tracks::Roles;
use hypergrasp_tracks::explanation::{Step, Weights};

use super::{Quantity, Views, data};
use crate::roles::BADGE;
use crate::svg::{ACCENT, BOLD, END, FAINT, Figure, INK, LINES, LINK, number};

const TOP: f32 = 38.0;
const ROW: f32 = 20.0;
const LEAST_PANEL: f32 = 122.0;
const GAP: f32 = 12.0;

type Panel = (&'static str, Quantity, fn(&Step, Weights) -> f32);
const PANELS: [Panel; 5] = [
    ("Relevance α", Quantity::Relevance, |_, it| it.relevance),
    ("Within its step η", Quantity::WithinStep, |_, it| it.within_step),
    ("× Over time ρ", Quantity::Importance, |step, _| step.over_time),
    ("= Importance ω", Quantity::Importance, |_, it| it.importance),
    ("Measured effect", Quantity::Effect, |_, it| it.effect),
];

impl Views<'_> {
    /// In each panel a row is a kind of hyperedge, and a column a step.
    pub fn weights(&self) -> Figure {
        let (title, kinds) = ("Attention, beside the effect of removing each hyperedge", self.explanation.kinds());
        if kinds.is_empty() {
            return self.nothing(title, "No hyperedge forms in this clip.");
        }
        let left = BADGE * kinds[kinds.len() - 1].len() as f32 + 8.0;
        let across = (((self.width - left + GAP) / (LEAST_PANEL + GAP)) as usize).clamp(1, PANELS.len());
        let across = if across == 4 { 3 } else { across };
        let (width, height) = ((self.width - left + GAP) / across as f32 - GAP, TOP + ROW * kinds.len() as f32);
        let mut figure = Figure::new(title, [self.width, 0.0]);
        for (index, panel) in PANELS.iter().enumerate() {
            let top = (height + GAP) * (index / across) as f32;
            if index % across == 0 {
                let rows = kinds.iter().enumerate();
                rows.for_each(|(row, &members)| {
                    figure.badges([0.0, top + TOP + ROW * (row as f32 + 0.5)], self.explanation, members)
                });
            }
            figure.place(
                [left + (width + GAP) * (index % across) as f32, top],
                &self.panel(panel, &kinds, [width, height]),
            );
        }
        let key = "Rows are hyperedges, and columns steps. Each panel is shaded up to its own highest. An orange ring is a hyperedge that speaks against the label.";
        figure.height = figure.paragraph([0.0, figure.height + 20.0], self.width, &[FAINT], key) - 8.0;
        figure
    }

    fn panel(&self, &(name, quantity, value): &Panel, kinds: &[Roles], [width, height]: [f32; 2]) -> Figure {
        let (steps, mut figure) = (&self.explanation.steps, Figure::new(name, [width, height + 1.0]));
        let cells = || {
            let edges = steps
                .iter()
                .enumerate()
                .flat_map(|(index, step)| step.hyperedges.iter().map(move |edge| (index, step, edge)));
            edges.map(|(index, step, edge)| (index, edge, edge.weights.map(|it| value(step, it))))
        };
        let highest = cells().filter_map(|cell| cell.2).fold(f32::MIN_POSITIVE, |highest, it| highest.max(it.abs()));
        let (column, in_focus) = ((width - 2.0) / steps.len() as f32, self.hyperedge().map(|(_, edge)| edge.members));
        figure.text([1.0, 13.0], &[BOLD], name);
        for (index, edge, value) in cells() {
            let row = kinds.iter().position(|&members| members == edge.members).expect("each has a kind");
            let ([x, y], size) = ([1.0 + column * index as f32, TOP + ROW * row as f32], [column - 1.0, ROW - 1.0]);
            let (target, share) =
                (format!(r#"class="target" {}"#, data(index, edge.members)), value.unwrap_or(0.0) / highest);
            match value {
                Some(_) if share > 0.0 => figure.rect([x, y], size, ACCENT, 0.05 + 0.95 * share, &target),
                _ => figure.rect([x, y], size, INK, 0.03, &target),
            }
            let centre = [x + size[0] / 2.0, y + size[1] / 2.0];
            if share < -0.05 {
                let ring = format!(r#"stroke="{}" stroke-width="1.5" pointer-events="none""#, LINES[1]);
                figure.dot(centre, (1.0 - 3.0 * share).min(column / 2.0), "none", &ring);
            } else if edge.is_removed {
                figure.line([x, y + size[1]], [x + size[0], y], INK, [1.0, 0.6], r#"pointer-events="none""#);
            }
            if index == self.focus.step && Some(edge.members) == in_focus {
                figure.rect([x, y], size, "none", 1.0, r#"stroke="currentColor" stroke-width="2""#);
                figure.text([1.0, 30.0], &[], &value.map_or("–".into(), number));
                figure.text([width - 2.0, 30.0], &[END, FAINT, LINK], "how?");
                figure.target([0.0, 16.0], [width, 20.0], &quantity.data());
            }
        }
        figure
    }
}
