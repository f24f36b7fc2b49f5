//! One number: its formula, and the same with this clip's values filled in.

use hypergrasp_tracks::explanation::{Hyperedge, Message, Pair, Step, Weights};
use hypergrasp_tracks::predicates::{Predicates, Units};

use super::Views;
use crate::svg::{ACCENT, BOLD, FAINT, Figure, number};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quantity {
    Contact,
    Proximity,
    Coupling,
    Relevance,
    Message,
    Reply,
    WithinStep,
    Importance,
    Effect,
    Probability,
}

impl Quantity {
    pub const ALL: [Self; 10] = [
        Self::Contact,
        Self::Proximity,
        Self::Coupling,
        Self::Relevance,
        Self::Message,
        Self::Reply,
        Self::WithinStep,
        Self::Importance,
        Self::Effect,
        Self::Probability,
    ];

    pub fn name(self) -> &'static str {
        [
            "contact",
            "proximity",
            "coupling",
            "relevance",
            "message",
            "reply",
            "within-step",
            "importance",
            "effect",
            "probability",
        ][self as usize]
    }

    pub(super) fn data(self) -> String {
        format!(r#"data-quantity="{}""#, self.name())
    }
}

struct Working {
    formula: String,
    meaning: String,
    /// What each line is about, and its arithmetic. The last is the result.
    lines: Vec<(String, String)>,
}

fn sum(terms: impl Iterator<Item = String>) -> String {
    Vec::from_iter(terms).join(" + ")
}

fn exp(value: f32) -> String {
    format!("exp({})", number(value))
}

impl Views<'_> {
    pub fn number(&self, quantity: Quantity) -> Figure {
        let place = self.step().zip(self.hyperedge());
        let (title, working) = match (quantity, place) {
            (Quantity::Probability, _) => ("The label's probability".into(), self.probability()),
            (_, None) => return self.nothing(quantity.name(), "No hyperedge forms at this step."),
            (_, Some((step, (place, edge)))) => {
                let title = self.at_this_step(&format!("The {} of {}", quantity.name(), self.name(edge.members)));
                (title, self.of_hyperedge(quantity, step, place, edge))
            }
        };
        let Some(Working { formula, meaning, lines }) = working else {
            return self.nothing(&title, "There is no such number here: the hyperedge is not kept, or this layer sends nothing back to the nodes.");
        };
        let mut figure = Figure::new(&title, [self.width, 0.0]);
        let mut y = figure.paragraph([0.0, 14.0], self.width, &[BOLD], &title) + 12.0;
        y = figure.paragraph(
            [0.0, y],
            self.width / 1.3,
            &[r#"font-size="17" font-family="Georgia, serif" font-style="italic""#],
            &formula,
        ) + 4.0;
        y = figure.paragraph([0.0, y], self.width, &[FAINT], &meaning) + 12.0;
        let left = if self.is_narrow() { 10.0 } else { 200.0 };
        for (index, (about, arithmetic)) in lines.iter().enumerate() {
            let (top, is_result) = (y, index + 1 == lines.len());
            let beside =
                figure.paragraph([10.0, y], if self.is_narrow() { self.width } else { left - 16.0 }, &[FAINT], about);
            let style = [
                r#"font-family="ui-monospace, Menlo, Consolas, monospace" class="arithmetic""#,
                if is_result { BOLD } else { "" },
            ];
            y = figure
                .paragraph(
                    [left, if self.is_narrow() { beside } else { y }],
                    (self.width - left) / 1.12,
                    &style,
                    arithmetic,
                )
                .max(beside)
                + 7.0;
            if is_result {
                figure.rect([0.0, top - 16.0], [self.width, y - top], ACCENT, 0.14, r#"rx="6""#);
            }
        }
        figure.height = y - 10.0;
        figure
    }

    fn of_hyperedge(&self, quantity: Quantity, step: &Step, place: usize, edge: &Hyperedge) -> Option<Working> {
        let layer = self.focus.layer.min(self.layers().saturating_sub(1));
        let one_line = |formula: &str, meaning: &str, line: String| Working {
            formula: formula.into(),
            meaning: meaning.into(),
            lines: vec![(quantity.name().into(), line)],
        };
        Some(match (quantity, edge.weights) {
            (Quantity::Contact | Quantity::Proximity | Quantity::Coupling, _) => {
                self.predicate(quantity as usize, step, edge)
            }
            (Quantity::Relevance, Some(Weights { relevance, .. })) => {
                let (logit, r) =
                    ((relevance / (1.0 - relevance).max(1e-7)).ln(), edge.predicates.map(number).join(", "));
                let meaning = "A small network φ rates the hyperedge from its contact, proximity and coupling, and from μ, which tells it the template. The sigmoid σ brings that between 0 and 1.";
                one_line(
                    "α = σ(φ([r; μ]))",
                    meaning,
                    format!("σ(φ([{r}; μ])) = σ({}) = {}", number(logit), number(relevance)),
                )
            }
            (Quantity::Message, Some(_)) => {
                let messages = &step.passes.get(2 * layer)?.messages;
                let meaning = "How much of each member goes into the hyperedge. The score s compares the member's state h with the hyperedge's g, and the weights sum to one.";
                self.attention_among(
                    messages,
                    place,
                    |it, other| it.hyperedge == other.hyperedge,
                    1.0,
                    ["β = exp(s) / Σ exp(s),  s = u · tanh(W h + W′ g)", meaning],
                )
            }
            (Quantity::Reply, Some(Weights { relevance, .. })) => {
                let (messages, is_gated) = (&step.passes.get(2 * layer + 1)?.messages, self.explanation.is_gated);
                let formula = format!(
                    "γ = {}exp(s) / Σ exp(s),  s = u · tanh(W h + W′ g) + α",
                    if is_gated { "α · " } else { "" }
                );
                let meaning = "How much each member takes from this hyperedge, against the others that it is in.";
                self.attention_among(
                    messages,
                    place,
                    |it, other| it.role == other.role,
                    if is_gated { relevance } else { 1.0 },
                    [&formula, meaning],
                )
            }
            (Quantity::WithinStep, Some(Weights { relevance, within_step, .. })) => {
                let (term, formula): (fn(f32) -> String, _) = if self.explanation.is_gated {
                    (number, "η = α / Σ α")
                } else {
                    (exp, "η = exp(α) / Σ exp(α)")
                };
                let all = sum(step.hyperedges.iter().filter_map(|it| it.weights).map(|it| term(it.relevance)));
                one_line(
                    formula,
                    "Its share of its step, among the hyperedges that are kept.",
                    format!("{} / ({all}) = {}", term(relevance), number(within_step)),
                )
            }
            (Quantity::Importance, Some(it)) => {
                let meaning = "The step's share of the clip, times the hyperedge's share of the step. It is the same for every class: attention, not cause.";
                one_line(
                    "ω = ρ · η",
                    meaning,
                    format!("{} × {} = {}", number(step.over_time), number(it.within_step), number(it.importance)),
                )
            }
            (Quantity::Effect, Some(Weights { effect, .. })) => {
                let prediction = &self.explanation.prediction;
                let (label, before) = prediction.probabilities.get_key_value(prediction.label.as_ref()?)?;
                let meaning = "The model is run again with this one hyperedge gone. Below zero, the hyperedge speaks against the label.";
                one_line(
                    &format!("effect = p({label}) − p({label}, without it)"),
                    meaning,
                    format!("{before:.6} − {:.6} = {}", before - effect, number(effect)),
                )
            }
            _ => return None,
        })
    }

    fn predicate(&self, which: usize, step: &Step, edge: &Hyperedge) -> Working {
        let scales = self.explanation.scales;
        let (formula, what, scale) = [
            ("q = exp(−δ / τ)", "δ is the gap between two members' outlines", scales.contact),
            ("π = exp(−d / τ)", "d is the distance between two members' centres", scales.proximity),
            ("κ = exp(−|m − m′| / τ)", "m and m′ are two members' motions", scales.coupling),
        ][which];
        let units = match (scales.units, which) {
            (Units::Hand, 2) => "hand sizes a second",
            (Units::Hand, _) => "hand sizes",
            (Units::Picture, 2) => "pictures a step",
            (Units::Picture, _) => "picture diagonals",
        };
        let pairs: Vec<_> = step.pairs.iter().filter(|pair| edge.members.includes(pair.roles)).collect();
        let value = |&Predicates { contact, proximity, coupling }: &Predicates| [contact, proximity, coupling][which];
        let line = |&&Pair { roles, gaps, ref predicates }: &&Pair| {
            let working = match [Some(gaps.outlines), Some(gaps.centres), gaps.motions][which] {
                Some(gap) => format!("exp(−{} / {}) = {}", number(gap), number(scale), number(value(predicates))),
                None => "0: one of them was not seen at the step before".into(),
            };
            (self.name(roles), working)
        };
        let mut lines: Vec<_> = pairs.iter().map(line).collect();
        let mean = pairs.iter().map(|pair| value(&pair.predicates)).sum::<f32>() / pairs.len() as f32;
        if pairs.len() > 1 {
            lines.push((
                "their mean".into(),
                format!(
                    "({}) / {} = {}",
                    sum(pairs.iter().map(|it| number(value(&it.predicates)))),
                    pairs.len(),
                    number(mean)
                ),
            ));
        }
        if (mean - edge.predicates[which]).abs() > 1e-4 {
            lines.push(("what this baseline is given".into(), number(edge.predicates[which])));
        }
        Working {
            formula: formula.into(),
            meaning: format!("{what}, in {units}; τ sets how fast the value falls."),
            lines,
        }
    }

    /// A line for each message of the hyperedge at `place`.
    fn attention_among(
        &self,
        messages: &[Message],
        place: usize,
        are_rivals: fn(&Message, &Message) -> bool,
        gate: f32,
        [formula, meaning]: [&str; 2],
    ) -> Working {
        let line = |message: &Message| {
            let rivals: Vec<_> = messages.iter().filter(|other| are_rivals(message, other)).collect();
            let gate = if gate == 1.0 { String::new() } else { format!("{} × ", number(gate)) };
            // A lone message gets all the weight, and its score does not matter.
            let share = format!("{} / ({})", exp(message.score), sum(rivals.iter().map(|it| exp(it.score))));
            (self.explanation.roles[message.role].clone(), format!("{gate}{share} = {}", number(message.weight)))
        };
        Working {
            formula: formula.into(),
            meaning: meaning.into(),
            lines: messages.iter().filter(|it| it.hyperedge == place).map(line).collect(),
        }
    }

    fn probability(&self) -> Option<Working> {
        let (explanation, prediction) = (self.explanation, &self.explanation.prediction);
        let label = prediction.label.as_ref()?;
        let logit = explanation.logits[prediction.probabilities.keys().position(|class| class == label)?];
        let (temperature, tempered) = (explanation.temperature, logit / explanation.temperature);
        let total: f32 = explanation.logits.iter().map(|logit| (logit / temperature).exp()).sum();
        Some(Working {
            formula: "p = exp(y / T) / Σ exp(y / T)".into(),
            meaning: "y is a class's score from the last layer. The temperature T was fitted on validation clips, so that a confidence is the share of such answers that were right.".into(),
            lines: vec![
                (format!("y / T for {label}"), format!("{} / {} = {}", number(logit), number(temperature), number(tempered))),
                (format!("the sum over {} classes", explanation.logits.len()), number(total)),
                (format!("p({label})"), format!("{} / {} = {}", exp(tempered), number(total), number(prediction.probabilities[label]))),
            ],
        })
    }
}
