//! Roles are rows, and each hyperedge is a line through its members, after PAOH (Valdivia et al., 2021).

use hypergrasp_tracks::explanation::Hyperedge;

use super::{Views, data};
use crate::roles::{BADGE, role_colour};
use crate::svg::{ACCENT, FAINT, Figure, INK, MIDDLE, shortened};

const ROW: f32 = 23.0;
/// For each step's summed score.
const TOP: f32 = 26.0;
/// Lines that stand closer run together.
const LEAST_SPACING: f32 = 4.4;

impl Views<'_> {
    pub fn timeline(&self) -> Figure {
        let Self { explanation, focus, width } = *self;
        let roles: Vec<_> = (0..explanation.roles.len()).filter(|&role| explanation.track_of(role).is_some()).collect();
        let (left, bottom) = (if self.is_narrow() { BADGE + 4.0 } else { 120.0 }, TOP + ROW * roles.len() as f32);
        let column = (width - left) / explanation.steps.len().max(1) as f32;
        let y = |role: usize| TOP + ROW * (roles.partition_point(|&other| other < role) as f32 + 0.5);
        let mut figure =
            Figure::new(&format!("Hyperedges over time, weighted by {}", focus.score.name()), [width, bottom + 20.0]);
        for &role in &roles {
            figure.badge([BADGE / 2.0, y(role)], explanation, role);
            if !self.is_narrow() {
                figure.text(
                    [BADGE + 5.0, y(role) + 4.0],
                    &[],
                    &shortened(&explanation.roles[role], left - BADGE - 5.0),
                );
            }
        }

        let (strength, in_focus) = (self.strength(), self.hyperedge().map(|(_, edge)| edge.members));
        let sums: Vec<f32> = explanation.steps.iter().map(|step| step.hyperedges.iter().map(&strength).sum()).collect();
        let highest = sums.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let (room, label_every) = ((((column - 5.0) / LEAST_SPACING) as usize).max(1), (34.0 / column).ceil() as usize);
        for (index, step) in explanation.steps.iter().enumerate() {
            let (x, is_here) = (left + column * index as f32, index == focus.step);
            let shade = if is_here { (ACCENT, 0.16) } else { (INK, 0.035 * (index % 2) as f32) };
            if index > 0 && step.is_context != explanation.steps[index - 1].is_context {
                figure.line([x, 0.0], [x, bottom], INK, [1.0, 0.7], r#"stroke-dasharray="3 3""#);
            }
            figure.rect([x, 0.0], [column, bottom], shade.0, shade.1, r#"rx="3""#);
            let bar = (TOP - 6.0) * sums[index] / highest;
            figure.rect(
                [x + 2.0, TOP - 3.0 - bar],
                [column - 4.0, bar],
                if is_here { ACCENT } else { INK },
                if is_here { 1.0 } else { 0.4 },
                "",
            );
            step.in_view
                .iter()
                .for_each(|role| figure.line([x, y(role)], [x + column, y(role)], role_colour(role), [1.0, 0.55], ""));
            if index % label_every.max(1) == 0 {
                figure.text(
                    [x + column / 2.0, bottom + 15.0],
                    &[MIDDLE, FAINT, r#"font-size="11""#],
                    &step.frame.to_string(),
                );
            }
            figure.target([x, 0.0], [column, bottom + 20.0], &format!(r#"data-step="{index}""#));

            let mut edges: Vec<_> = step.hyperedges.iter().filter(|edge| edge.weights.is_some()).collect();
            let rank =
                |edge: &Hyperedge| if is_here && Some(edge.members) == in_focus { f32::MAX } else { strength(edge) };
            edges.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
            edges.truncate(room);
            edges.sort_by_key(|edge| (edge.members.len(), edge.members));
            let spacing = ((column - 5.0) / edges.len() as f32).min(9.0);
            for (place, edge) in edges.iter().enumerate() {
                let x = x + column / 2.0 + spacing * (place as f32 - (edges.len() - 1) as f32 / 2.0);
                let [top, end] =
                    [edge.members.iter().next(), edge.members.iter().last()].map(|role| y(role.unwrap_or(0)));
                let (weight, is_chosen) = (strength(edge), is_here && Some(edge.members) == in_focus);
                figure.add(format_args!(
                    r#"<g class="line" opacity="{:.2}" {}>"#,
                    if is_chosen { 1.0 } else { 0.22 + 0.78 * weight },
                    data(index, edge.members)
                ));
                figure.line(
                    [x, top],
                    [x, end],
                    if is_chosen { ACCENT } else { INK },
                    [if is_chosen { 3.0 } else { 1.0 + 1.2 * weight }, 1.0],
                    "",
                );
                edge.members
                    .iter()
                    .for_each(|role| figure.dot([x, y(role)], 2.2 + 1.2 * weight, role_colour(role), ""));
                figure.add(format_args!("</g>"));
            }
        }
        if !self.is_narrow() {
            figure.text([0.0, TOP - 6.0], &[FAINT], focus.score.name());
            figure.text([0.0, bottom + 15.0], &[FAINT], "frame");
        }
        if explanation.steps.iter().any(|step| step.is_context) {
            let key = "Beyond the dashes is what the model sees before and after the segment.";
            figure.height = figure.paragraph([0.0, bottom + 34.0], width, &[FAINT], key) - 10.0;
        }
        figure
    }
}
