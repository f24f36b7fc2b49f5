//! Views of one explanation. All take the same [`Focus`], which is how they are linked.
//!
//! What can be clicked carries `data-step`, `data-members`, `data-quantity` or `data-view`, for the page to read.

mod clip;
mod layer;
mod matrix;
mod number;
mod phrase;
mod pipeline;
mod skeleton;
mod timeline;
mod weights;

use hypergrasp_tracks::anatomy::Anatomy;
use hypergrasp_tracks::explanation::{Hyperedge, Step};
use hypergrasp_tracks::prediction::Score;
use hypergrasp_tracks::{Explanation, Recording, Roles};

pub use clip::{DRAWN_HYPEREDGES, Stage};
pub use number::Quantity;

use crate::export::csv;
use crate::svg::{ACCENT, BOLD, END, FAINT, Figure, INK, shortened};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Focus {
    pub step: usize,
    /// Without a choice, or where that one does not form, the step's strongest is in focus.
    pub members: Option<Roles>,
    /// What hyperedges are weighted by.
    pub score: Score,
    /// From 0.
    pub layer: usize,
}

impl Focus {
    pub fn on_the_strongest(explanation: &Explanation) -> Self {
        let step = explanation.strongest().map_or(explanation.steps.len() / 2, |(step, _)| step);
        Self { step, members: None, score: Score::Effect, layer: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Views<'a> {
    pub explanation: &'a Explanation,
    pub focus: Focus,
    /// In pixels. Text keeps its size, and the layout gives way.
    pub width: f32,
}

impl<'a> Views<'a> {
    /// `None` for a segment without an observed frame.
    pub fn step(&self) -> Option<&'a Step> {
        self.explanation.steps.get(self.focus.step)
    }

    /// The one in focus, and its place in its step.
    pub fn hyperedge(&self) -> Option<(usize, &'a Hyperedge)> {
        let all = self.step()?.hyperedges.iter().enumerate();
        let rank = |it: &Hyperedge| (it.weights.is_some(), it.score(self.focus.score));
        let strongest = || all.clone().reduce(|best, next| if rank(next.1) > rank(best.1) { next } else { best });
        all.clone().find(|(_, it)| Some(it.members) == self.focus.members).or_else(strongest)
    }

    /// From 0 to 1, against the clip's highest (section 3.5).
    fn strength(&self) -> impl Fn(&Hyperedge) -> f32 + use<> {
        let score = self.focus.score;
        let all = self.explanation.steps.iter().flat_map(|step| &step.hyperedges);
        let highest = all.map(|it| it.score(score)).fold(f32::MIN_POSITIVE, f32::max);
        move |edge| (edge.score(score) / highest).max(0.0)
    }

    fn is_narrow(&self) -> bool {
        self.width < 520.0
    }

    fn name(&self, members: Roles) -> String {
        self.explanation.role_names(members).join(" + ")
    }

    fn at_this_step(&self, title: &str) -> String {
        self.step().map_or(title.into(), |step| format!("{title}, at frame {}", step.frame))
    }

    fn nothing(&self, title: &str, why: &str) -> Figure {
        let mut figure = Figure::new(title, [self.width, 0.0]);
        figure.height = figure.paragraph([0.0, 16.0], self.width, &[FAINT], why);
        figure
    }

    /// The frame of the step in focus, no higher than `height`.
    pub fn clip(&self, recording: &Recording, height: f32) -> Figure {
        let frame = self.step().map_or(self.explanation.prediction.start, |step| step.frame);
        let stage = Stage { recording, frame, edits: &self.explanation.edits, followed: None, has_ground: true };
        stage.draw(Some(self), self.width.min(height * stage.aspect()).floor())
    }

    /// The inside of a composition or a skeleton network. A skeleton is drawn as it stands in that frame.
    pub fn anatomy(&self, recording: &Recording, frame: u32) -> Option<Figure> {
        Some(match self.explanation.anatomy.as_ref()? {
            Anatomy::Composition(slots) => self.phrase(slots),
            Anatomy::Skeleton { layout, families } => {
                let first = self
                    .explanation
                    .prediction
                    .cast
                    .first()
                    .and_then(|it| recording.tracks.iter().find(|track| track.id == it.track));
                match skeleton::View::of(recording).zip(first) {
                    Some((view, person)) => {
                        view.families(layout, families, person, [frame as usize, self.focus.layer], self.width)
                    }
                    None => self.nothing("The skeleton's three hypergraphs", "Nobody is in view."),
                }
            }
        })
    }

    /// The likeliest classes.
    pub fn probabilities(&self, count: usize) -> Figure {
        let prediction = &self.explanation.prediction;
        let classes: Vec<_> =
            prediction.ranked_classes().into_iter().take(count * usize::from(prediction.label.is_some())).collect();
        let (mut figure, left) =
            (Figure::new("Probabilities", [self.width, 20.0 * classes.len() as f32]), (0.42 * self.width).min(110.0));
        let length = self.width - left - 40.0;
        for (y, (name, probability)) in (0..).map(|row| 20.0 * row as f32).zip(classes) {
            figure.text([0.0, y + 14.0], &[], &shortened(name, left - 4.0));
            figure.rect([left, y + 5.0], [length, 10.0], INK, 0.1, r#"rx="3""#);
            figure.rect([left, y + 5.0], [length * probability, 10.0], ACCENT, 1.0, r#"rx="3""#);
            figure.text([self.width, y + 14.0], &[END], &format!("{:.0}%", 100.0 * probability));
        }
        figure
    }

    /// The figure of `hypergrasp explain`: the answer, the clip, the timeline and the weights.
    pub fn summary(&self, recording: &Recording) -> Figure {
        let (explanation, side) = (self.explanation, 250.0);
        let mut words = Figure::new("", [side, 0.0]);
        let below = words.paragraph([0.0, 12.0], side, &[], &explanation.sentence());
        words.place([0.0, below], &Self { width: side, ..*self }.probabilities(5));
        let clip = Self { width: self.width - side - 12.0, ..*self }.clip(recording, 400.0);
        let anatomy = self.anatomy(recording, self.step().map_or(0, |step| step.frame));
        let inside = anatomy.map_or_else(|| vec![self.timeline(), self.weights()], |it| vec![it]);
        let parts = Vec::from_iter([clip, words].into_iter().chain(inside.iter().map(Figure::titled)));
        Figure::row(explanation.prediction.label.as_deref().unwrap_or("No label"), &parts, self.width)
    }
}

/// Several models' answers on one clip, side by side.
pub fn comparison(models: &[(&str, &Explanation)], recording: &Recording, focus: Focus, width: f32) -> Figure {
    let each = if width < 420.0 { width } else { ((width + 12.0) / models.len() as f32 - 12.0).floor() };
    let stack = |name: &str, width: f32, parts: &[Figure]| {
        let mut column = Figure::new(name, [width, 18.0]);
        column.text([0.0, 14.0], &[BOLD], name);
        parts.iter().for_each(|part| column.place([0.0, column.height + 6.0], part));
        column
    };
    let answers = models.iter().map(|&(name, explanation)| {
        let views = Views { explanation, focus, width: each - 6.0 };
        stack(name, each, &[views.probabilities(3), views.clip(recording, 200.0)])
    });
    // One under another, so that their steps line up.
    let timelines =
        models.iter().map(|&(name, explanation)| stack(name, width, &[Views { explanation, focus, width }.timeline()]));
    Figure::row("Three models on one clip", &Vec::from_iter(answers.chain(timelines)), width)
}

/// A row for each candidate hyperedge of each step.
pub fn numbers_csv(explanation: &Explanation) -> String {
    let edges = explanation.steps.iter().flat_map(|step| step.hyperedges.iter().map(move |it| (step, it)));
    let row = |(step, edge): (&Step, &Hyperedge)| {
        let tracks = Vec::from_iter(edge.members.iter().filter_map(|role| explanation.track_of(role))).join(" + ");
        let status = if edge.is_removed {
            "removed"
        } else if edge.weights.is_some() {
            "kept"
        } else {
            "not in the top K"
        };
        let weights = edge.weights.map(|it| {
            [it.relevance, it.within_step, step.over_time, it.importance, it.effect].map(|it| it.to_string())
        });
        let names = [
            step.number.to_string(),
            step.frame.to_string(),
            explanation.role_names(edge.members).join(" + "),
            tracks,
            status.into(),
        ];
        names.into_iter().chain(edge.predicates.map(|it| it.to_string())).chain(weights.unwrap_or_default())
    };
    let header =
        "step frame roles tracks status contact proximity coupling relevance within_step over_time importance effect";
    csv(&Vec::from_iter(header.split(' ')), edges.map(row))
}

fn data(step: usize, members: Roles) -> String {
    format!(r#"data-step="{step}" data-members="{}""#, members.0)
}
