//! The whole way from tracks to a label, with this clip's own values at each stage.

use hypergrasp_tracks::Recording;
use hypergrasp_tracks::explanation::Step;

use super::{Stage, Views};
use crate::roles::{BADGE, role_colour};
use crate::svg::{ACCENT, BOLD, END, FAINT, Figure, INK, shortened};

const PICTURE: f32 = 124.0;
const PADDING: f32 = 10.0;

impl Views<'_> {
    pub fn pipeline(&self, recording: &Recording) -> Figure {
        let title = self.at_this_step("From tracks to a label");
        let Some(step) = self.step() else { return self.nothing(&title, "This segment has no observed frame.") };
        let across = if self.is_narrow() { 2.0 } else { 3.0 };
        let width = ((self.width + 12.0) / across - 12.0).floor();
        let inner = Self { width: width - 2.0 * PADDING, ..*self };
        let (steps, kept) =
            (self.explanation.steps.len(), step.hyperedges.iter().filter(|it| it.weights.is_some()).count());
        let stage =
            Stage { recording, frame: step.frame, edits: &self.explanation.edits, followed: None, has_ground: true };
        let stages = [
            (
                "Tracks",
                format!("Boxes or masks, at {steps} steps."),
                "",
                stage.draw(None, inner.width.min(PICTURE * stage.aspect())),
            ),
            ("Nodes", format!("{} tracks have a role here.", step.in_view.len()), "", inner.nodes(step)),
            ("Hyperedges", format!("{kept} sets of roles act together."), "matrix", inner.incidence(step)),
            ("Messages", "Each hyperedge mixes its members.".into(), "layer", inner.messages(step)),
            ("Time", "Attention weighs the steps.".into(), "weights", inner.attention()),
            ("Label", "One vector gives each class a score.".into(), "number", inner.probabilities(6)),
        ];
        let caption = if inner.width < 290.0 { 36.0 } else { 19.0 };
        let card = |(index, (name, words, view, picture)): (usize, &(&str, String, &str, Figure))| {
            let size = [width, 44.0 + caption + PICTURE];
            let mut card = Figure::new(name, size);
            card.rect([0.0; 2], size, INK, 0.045, r#"rx="8""#);
            card.text([PADDING, 20.0], &[BOLD, r#"font-size="13""#], &format!("{}  {name}", index + 1));
            card.text([width - PADDING, 20.0], &[END, FAINT], if index + 1 < stages.len() { "→" } else { "" });
            card.paragraph([PADDING, 38.0], inner.width, &[FAINT], words);
            card.place([PADDING, 34.0 + caption], picture);
            if !view.is_empty() {
                card.target([0.0; 2], size, &format!(r#"data-view="{view}""#));
            }
            card
        };
        Figure::row(&title, &Vec::from_iter(stages.iter().enumerate().map(card)), self.width)
    }

    fn nodes(&self, step: &Step) -> Figure {
        let mut figure = Figure::new("", [self.width, PICTURE]);
        for (row, role) in step.in_view.iter().enumerate() {
            let y = (row as f32 + 0.5) * (PICTURE / step.in_view.len() as f32).min(24.0);
            let track = self.explanation.track_of(role).unwrap_or_default();
            let name =
                if self.width < 200.0 { track.into() } else { format!("{}: {track}", self.explanation.roles[role]) };
            figure.badge([BADGE / 2.0, y], self.explanation, role);
            figure.text([BADGE + 6.0, y + 4.0], &[], &shortened(&name, self.width - BADGE));
        }
        figure
    }

    fn incidence(&self, step: &Step) -> Figure {
        let mut figure = Figure::new("", [self.width, PICTURE]);
        let (column, row) =
            ((self.width / step.hyperedges.len() as f32).min(26.0), (PICTURE / step.in_view.len() as f32).min(24.0));
        for (index, edge) in step.hyperedges.iter().enumerate() {
            for (place, role) in step.in_view.iter().enumerate() {
                let (colour, opacity) =
                    if edge.members.contains(role) { (role_colour(role), 1.0) } else { (INK, 0.07) };
                let opacity = opacity * if edge.weights.is_some() { 1.0 } else { 0.25 };
                figure.rect(
                    [column * index as f32, row * place as f32],
                    [column - 2.0, row - 2.0],
                    colour,
                    opacity,
                    r#"rx="3""#,
                );
            }
        }
        figure
    }

    fn messages(&self, step: &Step) -> Figure {
        let mut figure = Figure::new("", [self.width, PICTURE]);
        let node = |role| {
            [
                BADGE / 2.0,
                PICTURE * (step.in_view.iter().take_while(|&it| it < role).count() as f32 + 0.5)
                    / step.in_view.len() as f32,
            ]
        };
        for message in step.passes.first().into_iter().flat_map(|pass| &pass.messages) {
            let edge = [self.width - 8.0, PICTURE * (message.hyperedge as f32 + 0.5) / step.hyperedges.len() as f32];
            figure.line(node(message.role), edge, role_colour(message.role), [0.4 + 3.5 * message.weight, 0.6], "");
            figure.dot(edge, 4.0, ACCENT, "");
        }
        step.in_view.iter().for_each(|role| figure.badge(node(role), self.explanation, role));
        figure
    }

    fn attention(&self) -> Figure {
        let (mut figure, steps) = (Figure::new("", [self.width, PICTURE]), &self.explanation.steps);
        let (column, highest) =
            (self.width / steps.len() as f32, steps.iter().map(|it| it.over_time).fold(f32::MIN_POSITIVE, f32::max));
        for (index, step) in steps.iter().enumerate() {
            let height = (PICTURE * step.over_time / highest).max(1.0);
            let (colour, opacity) = if index == self.focus.step { (ACCENT, 1.0) } else { (INK, 0.35) };
            figure.rect(
                [column * index as f32, PICTURE - height],
                [column - 2.0, height],
                colour,
                opacity,
                r#"rx="2""#,
            );
        }
        figure
    }
}
