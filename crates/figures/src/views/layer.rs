//! One reasoning layer at one step: messages from nodes to hyperedges, and on (section 3.4).

use hypergrasp_tracks::explanation::Message;
use hypergrasp_tracks::geometry::Point;

use super::{Quantity, Views, data};
use crate::roles::{BADGE, role_colour};
use crate::svg::{ACCENT, BOLD, END, FAINT, Figure, INK, LINES, MIDDLE, number};

const TOP: f32 = 30.0;
const ROW: f32 = 38.0;

impl Views<'_> {
    pub fn layers(&self) -> usize {
        match &self.explanation.anatomy {
            Some(hypergrasp_tracks::anatomy::Anatomy::Skeleton { families, .. }) => families[0].weights.len(),
            _ => self.step().map_or(0, |step| step.passes.len().div_ceil(2)),
        }
    }

    pub fn layer(&self) -> Figure {
        let layer = self.focus.layer.min(self.layers().saturating_sub(1));
        let title = self.at_this_step(&format!("Layer {} of {}", layer + 1, self.layers()));
        let step = self.step().filter(|step| step.passes.first().is_some_and(|pass| !pass.messages.is_empty()));
        let Some(step) = step else { return self.nothing(&title, "No message passes at this step.") };
        let (inward, outward) = (&step.passes[2 * layer], step.passes.get(2 * layer + 1));
        let kept: Vec<_> =
            (0..step.hyperedges.len()).filter(|&place| step.hyperedges[place].weights.is_some()).collect();
        let (height, in_focus) =
            (ROW * kept.len().max(step.in_view.len()) as f32, self.hyperedge().map(|(place, _)| place));
        let spread = |index: usize, count: usize| TOP + height * (index as f32 + 0.5) / count as f32 - 6.0;
        let node_y = |role| spread(step.in_view.iter().take_while(|&other| other < role).count(), step.in_view.len());
        let edge_y = |place| spread(kept.partition_point(|&other| other < place), kept.len());
        let strip = if self.is_narrow() { 40.0 } else { 84.0 };
        let [left, middle, right] = [strip / 2.0, self.width / 2.0, self.width - strip / 2.0];
        let reach = kept.iter().map(|&place| step.hyperedges[place].members.len()).max().unwrap_or(0) as f32 * BADGE
            / 2.0
            + 4.0;

        let mut figure = Figure::new(&title, [self.width, TOP + height]);
        figure.text([0.0, 12.0], &[BOLD], "Nodes h");
        figure.text([middle, 12.0], &[MIDDLE, BOLD], "Hyperedges g");
        figure.text([self.width, 12.0], &[END, BOLD], if outward.is_some() { "New nodes h" } else { "The step z" });
        for &Message { hyperedge, role, weight, .. } in &inward.messages {
            let ends = [[left + BADGE / 2.0, node_y(role)], [middle - reach, edge_y(hyperedge)]];
            flow(
                &mut figure,
                ends,
                role_colour(role),
                weight,
                (Some(hyperedge) == in_focus).then_some(("β", Quantity::Message)),
            );
        }
        for &Message { hyperedge, role, weight, .. } in outward.iter().flat_map(|pass| &pass.messages) {
            let ends = [[middle + reach, edge_y(hyperedge)], [right - BADGE / 2.0, node_y(role)]];
            flow(
                &mut figure,
                ends,
                role_colour(role),
                weight,
                (Some(hyperedge) == in_focus).then_some(("γ", Quantity::Reply)),
            );
        }
        for &place in &kept {
            let (edge, y) = (&step.hyperedges[place], edge_y(place));
            if let (None, Some(weights)) = (outward, edge.weights) {
                let label = (Some(place) == in_focus).then_some(("η", Quantity::WithinStep));
                flow(
                    &mut figure,
                    [[middle + reach, y], [right - 8.0, spread(0, 1)]],
                    ACCENT,
                    weights.within_step,
                    label,
                );
            }
            let outline =
                if Some(place) == in_focus { format!(r#"stroke="{ACCENT}" stroke-width="2""#) } else { String::new() };
            figure.rect([middle - reach, y - 12.0], [2.0 * reach, 24.0], INK, 0.08, &format!(r#"rx="12" {outline}"#));
            figure.badges([middle - edge.members.len() as f32 * BADGE / 2.0, y], self.explanation, edge.members);
            state(&mut figure, [middle, y + 14.0], 2.0 * reach - 12.0, &inward.receivers[place]);
            figure.target([middle - reach, y - 14.0], [2.0 * reach, ROW], &data(self.focus.step, edge.members));
        }
        for role in step.in_view.iter() {
            for (x, values) in
                [(left, &inward.senders[role])].into_iter().chain(outward.map(|pass| (right, &pass.receivers[role])))
            {
                figure.badge([x, node_y(role)], self.explanation, role);
                state(&mut figure, [x, node_y(role) + 13.0], strip, values);
            }
        }
        let onward = match outward {
            Some(_) => "Then each node mixes its hyperedges by γ.",
            None => {
                figure.dot([right, spread(0, 1)], 9.0, ACCENT, "");
                "This is the last layer, so the hyperedges then go straight into the step's vector, by η."
            }
        };
        let key = format!(
            "Each hyperedge mixes its members' states by β. {onward} The strips show each state's first values: violet above zero, orange below."
        );
        figure.height = figure.paragraph([0.0, figure.height + 16.0], self.width, &[FAINT], &key) - 8.0;
        figure
    }
}

/// A message. The one in focus has a label, and the page sets its dashes moving.
fn flow(
    figure: &mut Figure,
    [[x1, y1], [x2, y2]]: [Point; 2],
    colour: &str,
    weight: f32,
    label: Option<(&str, Quantity)>,
) {
    let bend = (x1 + x2) / 2.0;
    let (path, width) =
        (format!("M{x1:.1} {y1:.1}C{bend:.1} {y1:.1} {bend:.1} {y2:.1} {x2:.1} {y2:.1}"), 0.8 + 7.0 * weight);
    let opacity = if label.is_some() { 0.6 } else { 0.2 };
    figure.add(format_args!(
        r#"<g fill="none" stroke="{colour}"><path d="{path}" stroke-width="{width:.1}" opacity="{opacity}"/>"#
    ));
    let dots = if label.is_some() { (width + 3.5, 1.0) } else { (width + 1.0, 0.35) };
    figure.add(format_args!(
        r#"<path class="flow" d="{path}" stroke-width="{:.1}" opacity="{}" stroke-linecap="round" pathLength="100" stroke-dasharray="0.1 33.2"/></g>"#,
        dots.0, dots.1
    ));
    if let Some((symbol, quantity)) = label {
        // By the node's end, where the hyperedge's messages have parted.
        let (x, y, anchor) = if quantity == Quantity::Reply { (x2 - 6.0, y2, END) } else { (x1 + 6.0, y1, "") };
        figure.text([x, y - 8.0], &[BOLD, anchor], &format!("{symbol} {}", number(weight)));
        figure.target([if anchor == END { x - 46.0 } else { x }, y - 24.0], [46.0, 24.0], &quantity.data());
    }
}

fn state(figure: &mut Figure, [centre, top]: Point, width: f32, values: &[f32]) {
    let cell = width / values.len() as f32;
    for (index, &value) in values.iter().enumerate() {
        let colour = if value > 0.0 { ACCENT } else { LINES[1] };
        figure.rect(
            [centre - width / 2.0 + cell * index as f32, top],
            [cell - 0.5, 6.0],
            colour,
            0.1 + 0.9 * value.abs().tanh(),
            "",
        );
    }
}
