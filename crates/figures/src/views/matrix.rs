//! One step's incidence matrix, with each hyperedge's predicates (section 3.3).

use super::{Quantity, Views, data};
use crate::roles::role_colour;
use crate::svg::{ACCENT, BOLD, FAINT, Figure, INK, MIDDLE, shortened};

const TOP: f32 = 28.0;
const ROW: f32 = 24.0;
const CELL: f32 = 24.0;

impl Views<'_> {
    pub fn matrix(&self) -> Figure {
        let title = self.at_this_step("The incidence matrix");
        let Some(step) = self.step().filter(|step| !step.hyperedges.is_empty()) else {
            return self.nothing(&title, "No hyperedge forms at this step: each template lacks a member.");
        };
        let left = if self.is_narrow() { 0.0 } else { (0.34 * self.width).min(290.0) };
        let bars = left + CELL * step.in_view.len() as f32 + 8.0;
        let bar = ((self.width - bars) / 3.0).min(150.0);
        let mut figure = Figure::new(&title, [self.width, TOP + ROW * step.hyperedges.len() as f32]);
        let columns = || step.in_view.iter().enumerate().map(|(column, role)| (left + CELL * column as f32, role));
        columns().for_each(|(x, role)| figure.badge([x + CELL / 2.0, 12.0], self.explanation, role));
        let predicates = [Quantity::Contact, Quantity::Proximity, Quantity::Coupling].into_iter().enumerate();
        predicates.clone().for_each(|(column, it)| {
            figure.text([bars + bar * (column as f32 + 0.5), 16.0], &[MIDDLE, BOLD], it.name())
        });

        for (row, edge) in step.hyperedges.iter().enumerate() {
            let (y, data) = (TOP + ROW * row as f32, data(self.focus.step, edge.members));
            figure
                .add(format_args!(r#"<g class="row" opacity="{}">"#, if edge.weights.is_some() { 1.0 } else { 0.45 }));
            if self.hyperedge().is_some_and(|(place, _)| place == row) {
                figure.rect([0.0, y], [bars + 3.0 * bar, ROW], ACCENT, 0.14, r#"rx="4""#);
            }
            if left > 0.0 {
                figure.text([6.0, y + 16.0], &[], &shortened(&self.name(edge.members), left));
            }
            for (x, role) in columns() {
                let (is_member, place) = (edge.members.contains(role), [x + CELL / 2.0, y + 16.0]);
                if is_member {
                    figure.rect([x + 2.0, y + 2.0], [CELL - 4.0, ROW - 4.0], role_colour(role), 1.0, r#"rx="4""#);
                    figure.text(place, &[MIDDLE, BOLD, r##"fill="#10151d""##], "1");
                } else {
                    figure.text(place, &[MIDDLE, FAINT], "0");
                }
            }
            figure.target([0.0, y], [bars, ROW], &data);
            for (column, quantity) in predicates.clone() {
                let (x, value) = (bars + bar * column as f32 + 3.0, edge.predicates[column]);
                figure.rect([x, y + 3.0], [bar - 6.0, ROW - 6.0], INK, 0.06, r#"rx="3""#);
                figure.rect([x, y + 3.0], [(bar - 6.0) * value, ROW - 6.0], ACCENT, 0.45, r#"rx="3""#);
                figure.text([x + bar / 2.0 - 3.0, y + 16.0], &[MIDDLE], &format!("{value:.2}"));
                figure.target([x, y], [bar, ROW], &format!("{data} {}", quantity.data()));
            }
            if edge.is_removed {
                figure.line([0.0, y + ROW / 2.0], [bars + 3.0 * bar, y + ROW / 2.0], INK, [1.0, 1.0], "");
            }
            figure.add(format_args!("</g>"));
        }
        let key = "A row is a hyperedge, and a 1 marks each member. Its predicates are means over its pairs of members. A faint row is not among the top K.";
        figure.height = figure.paragraph([0.0, figure.height + 20.0], self.width, &[FAINT], key) - 8.0;
        figure
    }
}
