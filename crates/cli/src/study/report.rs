//! report.html, and the same figures as CSV.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use hypergrasp_figures::export::csv;
use hypergrasp_figures::{Line, Plot, confusion_matrix, differences, escape, plots};
use hypergrasp_model::Kind;
use hypergrasp_train::analysis::{Analysis, ORDERS, SHARES, TOP_FIFTH};
use hypergrasp_train::calibration::{Bin, reliability};
use hypergrasp_train::comparison::Estimate;
use hypergrasp_train::metrics::Scores;

use super::html;
use super::results::{Results, VariantResults};
use crate::analysis;
use crate::files::write_result;
use crate::table::{Table, fraction, mean_and_spread, points};
use crate::terminal::warn;

const COMPARED: [&str; 3] = ["accuracy", "macro_f1", "higher_order_f1"];
const QUESTIONS: [&str; 3] = [
    "Do hyperedges help on this data?",
    "Does composition help on this data?",
    "Which parts of the skeleton network help on this data?",
];
/// A larger confusion matrix cannot be read; predictions.csv has the same counts.
const MOST_CLASSES_DRAWN: usize = 60;

/// Returns a summary for the terminal.
pub fn write(results: &Results) -> Result<String> {
    let out = &results.design.out;
    for (name, text) in results.csv_files().into_iter().chain([("report.html", results.page()?)]) {
        write_result(&out.join(name), &text)?;
    }
    let tables = [results.overview(), results.comparison()].into_iter().filter(|table| !table.rows.is_empty());
    let tables: Vec<_> = tables.map(|table| table.text()).collect();
    warn(&Vec::from_iter(results.warnings().into_iter().cloned()));
    Ok(format!("{}\nWrote {}, and CSV files beside it.", tables.join("\n"), out.join("report.html").display()))
}

/// Each figure of a set of answers: its name in CSV, its title, and its value.
fn figures(scores: &Scores) -> Vec<(String, String, f64)> {
    let mut all = vec![
        (COMPARED[0].into(), "Accuracy".into(), scores.accuracy),
        (COMPARED[1].into(), "Macro-F1".into(), scores.macro_f1),
    ];
    all.extend(scores.higher_order_f1.map(|f1| (COMPARED[2].into(), "HO-F1".into(), f1)));
    all.extend(
        scores.parts.iter().map(|(part, it)| {
            (format!("accuracy:{}", part.name()), format!("Accuracy of {}", part.name()), it.accuracy)
        }),
    );
    all.extend(
        scores.family_f1.iter().map(|(family, &f1)| (format!("family_f1:{family}"), format!("F1 of {family}"), f1)),
    );
    all.push(("calibration_error".into(), "Calibration error".into(), scores.calibration_error));
    all
}

impl VariantResults {
    fn by_seed(&self, figure: &str) -> Vec<f64> {
        self.scores.iter().flat_map(figures).filter(|(name, ..)| name == figure).map(|(.., value)| value).collect()
    }
}

impl Results<'_> {
    fn overview(&self) -> Table {
        let columns = figures(&self.full().scores[0]);
        let row = |results: &VariantResults| {
            let cell = |(name, ..): &(String, _, _)| {
                if name == "calibration_error" {
                    fraction(results.by_seed(name))
                } else {
                    points(results.by_seed(name))
                }
            };
            [results.variant.name.into()].into_iter().chain(columns.iter().map(cell)).collect()
        };
        let method = "The folds' test answers are pooled; then the mean and standard deviation over the seeds. HO-F1 is the mean F1 \
                      of the classes in the schema's families. Calibration error has 15 equal bins.";
        let header: Vec<_> = ["Variant"].into_iter().chain(columns.iter().map(|it| it.1.as_str())).collect();
        Table::new("Scores", method, &header, self.variants.iter().map(row))
    }

    fn comparison(&self) -> Table {
        let cell = |estimate: Option<Estimate>| {
            let [low, value, high] = in_points(estimate?);
            Some(format!("{value:+.1} [{low:+.1}, {high:+.1}]"))
        };
        let row = |results: &VariantResults| {
            let cells = results.differences.map(|estimate| cell(estimate).unwrap_or("–".into()));
            [&[results.variant.name.into()], &cells[..], &[self.verdict(results).into()]].concat()
        };
        let method = "With 95% intervals from a paired bootstrap over recordings and seeds. They do not cover new people or places, \
                      and are not corrected for the number of variants: one in twenty will miss zero by chance.";
        let header = ["Variant", "Accuracy", "Macro-F1", "HO-F1", "By macro-F1"];
        Table::new("Each variant less the full model", method, &header, self.variants[1..].iter().map(row))
    }

    fn classes(&self) -> Table {
        let f1 = |results: &VariantResults, name: &str| {
            points(results.scores.iter().flat_map(|it| &it.classes).filter(|it| it.name == name).map(|it| it.f1))
        };
        let rows = self.full().scores[0].classes.iter().filter(|class| class.clips > 0).map(|class| {
            [class.name.clone(), class.clips.to_string()]
                .into_iter()
                .chain(self.variants.iter().map(|it| f1(it, &class.name)))
                .collect()
        });
        let header: Vec<_> =
            ["Class", "Clips"].into_iter().chain(self.variants.iter().map(|it| it.variant.name)).collect();
        Table::new("F1 by class", "", &header, rows)
    }

    fn discoveries(&self) -> Table {
        let runs = Vec::from_iter(
            self.variants.iter().flat_map(|it| it.outcomes.iter().flatten()).filter(|it| !it.discovered.is_empty()),
        );
        let mut counts = BTreeMap::<_, [usize; 2]>::new();
        for (rank, choice) in runs.iter().flat_map(|run| run.discovered.iter().enumerate()) {
            let [chosen, first] =
                counts.entry(Vec::from_iter(choice.templates.iter().map(|it| it.join(" + "))).join("; ")).or_default();
            (*chosen, *first) = (*chosen + 1, *first + usize::from(rank == 0));
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, counts)| std::cmp::Reverse(*counts));
        let rows = counts.into_iter().map(|(name, [chosen, first])| vec![name, chosen.to_string(), first.to_string()]);
        let method = format!("In {} runs. A set and its mirror image are chosen together.", runs.len());
        Table::new("The sets of roles that discovery chose", &method, &["Set", "Chosen", "Chosen first"], rows)
    }

    fn warnings(&self) -> BTreeSet<&String> {
        self.full().outcomes.iter().flatten().flat_map(|outcome| &outcome.warnings).collect()
    }

    fn introduction(&self) -> String {
        let (design, outcomes) = (self.design, || self.full().outcomes.iter().flatten());
        let epochs = Vec::from_iter(outcomes().map(|it| it.epochs).collect::<BTreeSet<_>>());
        let epochs = if epochs.len() == 1 {
            epochs[0].to_string()
        } else {
            format!("{} to {}", epochs[0], epochs[epochs.len() - 1])
        };
        let mut text = html::element("p", design.plan.schema.description.trim());
        text += &html::element(
            "p",
            &format!(
                "{} test clips in {}. Seeds {:?}; width {}, {epochs} epochs. No run sees its test recordings before it is scored.",
                self.full().scores[0].clips,
                design.folds.description,
                design.seeds,
                design.plan.settings.architecture.width,
            ),
        );
        if design.seeds.len() < 3 {
            text += &html::element("p", "With so few seeds the intervals miss much of the luck in training.");
        }
        let warnings = self.warnings();
        if !warnings.is_empty() {
            let items: String = warnings.iter().map(|warning| html::element("li", warning)).collect();
            text +=
                &html::folded(&format!("Warnings about the data: {}", warnings.len()), &format!("<ul>{items}</ul>"));
        }
        text
    }

    fn page(&self) -> Result<String> {
        let mut body = self.introduction();
        body += &(html::table(&self.overview()) + &html::table(&self.comparison()));
        let rows: Vec<_> =
            self.variants.iter().filter_map(|it| Some((it.variant.name, in_points(it.differences[1]?)))).collect();
        body += &html::row(
            (!rows.is_empty()).then(|| differences("Macro-F1, less the full model's", &rows).titled().inline()),
        );
        let meanings = self.variants.iter().map(|it| vec![it.variant.name.into(), it.variant.meaning.into()]);
        let method = if self.has_linear_head() {
            "All but `linear` get the same clips and entities."
        } else {
            "All get the same clips and entities."
        };
        body += &html::table(&Table::new("The variants", method, &["Variant", "Meaning"], meanings));
        body += &html::table(&self.classes());

        body += &html::heading("Confusion matrices", "Counts over all seeds.");
        for results in &self.variants {
            let Scores { classes, confusion, .. } = Scores::new(results.answers().concat(), &Default::default());
            let names: Vec<_> = classes.iter().map(|class| class.name.as_str()).collect();
            let picture = (names.len() <= MOST_CLASSES_DRAWN)
                .then(|| confusion_matrix(results.variant.name, &names, &confusion).inline());
            body += &html::folded(
                results.variant.name,
                &picture.unwrap_or(html::element("p", "Too many classes to draw; see predictions.csv.")),
            );
        }
        body += &self.worst_errors()?;

        let model = self.design.plan.settings.model;
        if model == Kind::Hypergraph {
            body += &self.analyses()?;
        }

        let settings = self.design.plan.settings.to_toml();
        let lines: Vec<_> = settings.lines().filter(|line| !line.starts_with("seed =")).map(escape).collect();
        body += &html::folded("Settings", &format!("<pre>{}</pre>", lines.join("\n")));
        Ok(html::document(QUESTIONS[model as usize], &body))
    }

    fn analyses(&self) -> Result<String> {
        let (mut body, seeds) = (String::new(), self.full().analyses());
        let all = Analysis::sum(&seeds);
        body += &(html::table(&analysis::faithfulness(&seeds))
            + &html::row((all.faithfulness.clips > 0).then(|| removal_curves(&all))));
        body += &html::table(&analysis::templates(&seeds));
        body += &html::table(&self.discoveries());
        body += &(html::table(&analysis::agreement(&seeds)) + &self.contact_plots()?);
        body += &(html::table(&analysis::robustness(&seeds)) + &html::table(&analysis::timeline(&seeds)));
        let given = reliability(self.full().answers().concat().iter().map(|it| (it.confidence, it.is_right())));
        body += &html::row([reliability_plots(&given, &all.timeline.reliability())]);

        Ok(body)
    }

    fn csv_files(&self) -> [(&'static str, String); 4] {
        let number = |value: Option<f64>| value.map(|value| format!("{value:.6}")).unwrap_or_default();
        let (mut summary, mut scores, mut classes, mut predictions) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for results in &self.variants {
            let variant = || results.variant.name.to_owned();
            for (name, ..) in figures(&results.scores[0]) {
                let (mean, spread) = mean_and_spread(&results.by_seed(&name));
                let difference =
                    COMPARED.iter().position(|it| *it == name).and_then(|index| results.differences[index]);
                let [value, low, high] =
                    [difference.map(|it| it.value), difference.map(|it| it.low), difference.map(|it| it.high)];
                let verdict = if name == COMPARED[1] { self.verdict(results) } else { "" };
                summary.push(
                    [&[variant(), name], &[mean, spread, value, low, high].map(number)[..], &[verdict.into()]].concat(),
                );
            }
            for (index, (seed, pooled)) in self.design.seeds.iter().zip(&results.scores).enumerate() {
                let row = |cells: &[String]| [&[variant(), seed.to_string()], cells].concat();
                scores.extend(figures(pooled).into_iter().map(|(name, _, value)| row(&[name, number(Some(value))])));
                for class in &pooled.classes {
                    let [precision, recall, f1] = [class.precision, class.recall, class.f1].map(Some).map(number);
                    classes.push(row(&[class.name.clone(), class.clips.to_string(), precision, recall, f1]));
                }
                for (fold, outcome) in (1..).zip(&results.outcomes[index]) {
                    predictions.extend(outcome.clips.iter().map(|clip| {
                        let ([fold, start, end], answer) =
                            ([fold, clip.frames[0], clip.frames[1]].map(|it| it.to_string()), clip.answer.clone());
                        row(&[
                            fold,
                            clip.recording.clone(),
                            start,
                            end,
                            answer.truth,
                            answer.predicted,
                            number(Some(answer.confidence)),
                        ])
                    }));
                }
            }
        }
        [
            ("summary.csv", csv(&["variant", "metric", "mean", "sd", "difference", "low", "high", "verdict"], summary)),
            ("scores.csv", csv(&["variant", "seed", "metric", "value"], scores)),
            ("classes.csv", csv(&["variant", "seed", "class", "clips", "precision", "recall", "f1"], classes)),
            (
                "predictions.csv",
                csv(
                    &["variant", "seed", "fold", "recording", "start", "end", "label", "predicted", "confidence"],
                    predictions,
                ),
            ),
        ]
    }
}

fn in_points(Estimate { value, low, high }: Estimate) -> [f64; 3] {
    [low, value, high].map(|it| 100.0 * it)
}

fn removal_curves(analysis: &Analysis) -> String {
    let plot = |(curves, x_name): (hypergrasp_train::analysis::Curves, &str)| {
        let line = |(name, curve): (&'static str, [f64; SHARES.len()])| Line {
            name,
            points: SHARES.into_iter().zip(curve).map(Into::into).collect(),
        };
        Plot {
            x_name: x_name.into(),
            lines: ORDERS.into_iter().zip(curves).map(line).collect(),
            mark: Some(SHARES[TOP_FIFTH]),
            ..Plot::default()
        }
    };
    let names = ["deletion: share of hyperedges removed", "insertion: share of hyperedges present"];
    plots(
        "Probability of the predicted class",
        &Vec::from_iter(analysis.faithfulness.curves().into_iter().zip(names).map(plot)),
        None,
    )
    .titled()
    .inline()
}

fn reliability_plots(given: &[Bin], timeline: &[Bin]) -> String {
    let plot = |name, bins: &[Bin]| {
        let found = Line { name, points: bins.iter().map(|bin| [bin.confidence, bin.accuracy]).collect() };
        let ideal = Line { name: "calibrated", points: vec![[0.0; 2], [0.5; 2], [1.0; 2]] };
        Plot { x_name: "confidence".into(), lines: vec![found, ideal], ..Plot::default() }
    };
    plots("Share of answers that are right", &[plot("given segments", given), plot("timeline", timeline)], None)
        .titled()
        .inline()
}
