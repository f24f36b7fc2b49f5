use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hypergrasp_figures::export::csv;
use hypergrasp_model::{Design, Model, softmax};
use hypergrasp_tracks::Split;
use hypergrasp_tracks::contacts::Agreement;
use hypergrasp_train::analysis::{Analysis, ORDERS, SHARES};
use hypergrasp_train::calibration::calibration_error;
use hypergrasp_train::data::{Example, examples};
use hypergrasp_train::metrics::{Answer, Scores, logits};
use serde_json::{Map, Value, json};

use crate::analysis::{self, analyse, read_contacts};
use crate::device::DeviceChoice;
use crate::files::{digest_each, json_files, read_checkpoint, recording_name, write_result};
use crate::fusion::FusionFlags;
use crate::holdout::{Holdout, HoldoutFlags};
use crate::terminal::{note, percent};
use crate::train::partition::examples_by_file;

/// Scores a checkpoint on the test recordings, or on all where none is marked
#[derive(clap::Args)]
pub struct Eval {
    checkpoint: PathBuf,
    /// A folder of tracks files
    data: PathBuf,
    #[command(flatten)]
    holdout: HoldoutFlags,
    /// Also measure robustness, the explanations' faithfulness and the timeline
    #[arg(long, conflicts_with = "with")]
    analyse: bool,
    #[command(flatten)]
    fusion: FusionFlags,
    /// Write each clip's probabilities, in the form that --with reads
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// A CSV of contact intervals to hold the hyperedges' scores against [default: DATA/contacts.csv]
    #[arg(long, value_name = "FILE", requires = "analyse")]
    contacts: Option<PathBuf>,
    #[arg(long)]
    json: bool,
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
}

impl Eval {
    pub fn run(self) -> Result<String> {
        let model = Model::new(read_checkpoint(&self.checkpoint)?, &self.device.open()?.device)?;
        let (holdout, all_paths) = (Holdout::default().under(&self.holdout)?, json_files(&self.data)?);
        let (card, encoder) = (&model.card, &model.card.encoder);
        ensure!(!self.analyse || card.design == Design::Hypergraph, "--analyse is for the hypergraph network");
        let fusion = self.fusion.open(&model)?;
        // Appearance is attached later, so that it is asked only of the files that are scored.
        let reads_at_once = encoder.seen.appearance_width == 0;
        let files = digest_each(&all_paths, false, |file| {
            let placement = holdout.place(&file, &self.data);
            let is_ready = reads_at_once && placement.split == Some(Split::Test);
            is_ready.then(|| encoder.check_fit(&file.recording)).transpose()?;
            Ok((placement, is_ready.then(|| examples(encoder, card.target, &file.recording)), file.path))
        });
        let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;
        holdout.check(files.iter().map(|(placement, ..)| placement))?;
        if files.iter().any(|(placement, ..)| placement.split == Some(Split::Test)) {
            files.retain(|(placement, ..)| placement.split == Some(Split::Test));
            note(format_args!(
                "Scoring {}. Give the --test-group or --split that training had.",
                holdout.describe_test_set()
            ));
        } else {
            note("No recording is marked for testing, so all are scored, also any that the model was trained on.");
        }
        let (ready, paths): (Vec<_>, Vec<_>) = files.into_iter().map(|(_, examples, path)| (examples, path)).unzip();
        let by_file =
            ready.into_iter().collect::<Option<Vec<_>>>().map_or_else(|| examples_by_file(card, &paths), Ok)?;
        let counts = Vec::from_iter(by_file.iter().map(Vec::len));
        let examples: Vec<_> = by_file.into_iter().flatten().collect();
        ensure!(!examples.is_empty(), "the recordings to score have no segment with `{}`", card.target.name());
        let (mut all_logits, mut rows, mut first) = (logits(&model, &examples)?, Vec::new(), 0);
        for (path, count) in paths.iter().zip(counts).filter(|(_, count)| *count > 0) {
            let (segments, logits) = (
                Vec::from_iter(examples[first..][..count].iter().map(|it| it.segment.clone())),
                &mut all_logits[first..][..count],
            );
            fusion.iter().try_for_each(|fusion| fusion.apply([path, &self.data], &segments, logits))?;
            for (segment, logits) in segments.iter().zip(logits).filter(|_| self.scores.is_some()) {
                let place = [recording_name(path, &self.data), segment.start.to_string(), segment.end.to_string()];
                rows.push(place.into_iter().chain(softmax(logits).into_iter().map(|it| (it as f32).to_string())));
            }
            first += count;
        }
        let header =
            Vec::from_iter(["recording", "start", "end"].into_iter().chain(card.classes.iter().map(String::as_str)));
        self.scores.as_ref().map(|path| write_result(path, &csv(&header, rows))).transpose()?;
        let scores = score(&model, &examples, &all_logits);

        let (mut json, mut text) = (serde_json::to_value(&scores)?, table(&scores));
        if self.analyse {
            let contacts = read_contacts(self.contacts.as_deref(), &self.data, &all_paths)?;
            let found = [analyse(&model, &self.data, &paths, examples.len(), &contacts)?];
            json["analysis"] = summary(&found[0]);
            let templates = analysis::templates(&found);
            let tables = [
                analysis::robustness(&found),
                analysis::faithfulness(&found),
                templates,
                analysis::timeline(&found),
                analysis::agreement(&found),
            ];
            text.extend(
                tables.iter().filter(|table| !table.rows.is_empty()).map(|table| format!("\n{}", table.text())),
            );
        }
        Ok(if self.json { serde_json::to_string_pretty(&json)? } else { text })
    }
}

/// Also tells of the clips that the model had no chance with.
pub fn score(model: &Model, examples: &[Example], logits: &[Vec<f32>]) -> Scores {
    let unknown: BTreeSet<_> =
        examples.iter().map(|it| &it.label).filter(|it| !model.card.classes.contains(it)).collect();
    if !unknown.is_empty() {
        note(format_args!("The model does not know the labels {unknown:?}; their clips count as wrong."));
    }
    let empty =
        examples.iter().filter(|it| !it.clip.shows_anything(model.card.encoder.settings.sampling.inside())).count();
    if empty > 0 {
        note(format_args!("Nothing is in view in {empty} clips; they count, with the class that the bias favours."));
    }
    let answers =
        Vec::from_iter(logits.iter().zip(examples).map(|(logits, it)| Answer::new(&model.card, &softmax(logits), it)));
    Scores::new(&answers, &model.card.encoder.schema.families)
}

pub fn headline(scores: &Scores) -> String {
    format!("accuracy {}, macro-F1 {:.1}, on {} clips", percent(scores.accuracy), 100.0 * scores.macro_f1, scores.clips)
}

fn table(scores: &Scores) -> String {
    let mut text = format!("{}\ncalibration error {:.3}\n", headline(scores), scores.calibration_error);
    text.extend(scores.higher_order_f1.map(|f1| format!("HO-F1 {:.1}\n", 100.0 * f1)));
    text.extend(scores.family_f1.iter().map(|(family, f1)| format!("F1 of {family} {:.1}\n", 100.0 * f1)));
    text.extend(scores.parts.iter().map(|(part, scores)| format!("{}: {}\n", part.name(), headline(scores))));
    text += "\n  clips  precision  recall     F1  class\n";
    for class in &scores.classes {
        let [precision, recall, f1] = [class.precision, class.recall, class.f1].map(|share| 100.0 * share);
        text += &format!("{:7} {precision:10.1} {recall:7.1} {f1:6.1}  {}\n", class.clips, class.name);
    }
    text
}

fn summary(analysis: &Analysis) -> Value {
    let Analysis { faithfulness, timeline, agreement, .. } = analysis;
    let [deletion, insertion] = faithfulness.curves();
    let curves = |(index, name): (usize, &&str)| {
        let lead = faithfulness.lead_over_random(index);
        (
            (*name).into(),
            json!({"deletion": deletion[index], "insertion": insertion[index], "fall_beyond_random": lead}),
        )
    };
    let robustness = analysis
        .robustness()
        .into_iter()
        .map(|(it, [accuracy, f1])| (it, json!({"accuracy": accuracy, "macro_f1": f1})));
    json!({
        "robustness": std::collections::BTreeMap::from_iter(robustness),
        "faithfulness": {"clips": faithfulness.clips, "shares": SHARES, "orders": Map::from_iter(ORDERS.iter().enumerate().map(curves))},
        "templates": faithfulness.templates(),
        "timeline": {"f1_at_10_25_50": timeline.f1(), "unsure": timeline.unsure_share(), "calibration_error": calibration_error(&timeline.reliability())},
        "agreement": Map::from_iter(agreement.iter().map(|(score, all)| (score.name().into(), json!(Agreement::mean(all))))),
    })
}
