use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hypergrasp_model::Model;
use hypergrasp_tracks::Split;
use hypergrasp_train::data::{Example, examples};
use hypergrasp_train::metrics::{Scores, outcomes};

use crate::device::DeviceChoice;
use crate::files::{digest_each, json_files, read_checkpoint};
use crate::holdout::{Holdout, HoldoutFlags, Placement};
use crate::terminal::{note, percent};

/// Scores a checkpoint on the test recordings, or on all where none is marked
#[derive(clap::Args)]
pub struct Eval {
    checkpoint: PathBuf,
    /// A folder of tracks files
    data: PathBuf,
    #[command(flatten)]
    holdout: HoldoutFlags,
    #[arg(long)]
    json: bool,
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
}

impl Eval {
    pub fn run(self) -> Result<String> {
        let model = Model::new(read_checkpoint(&self.checkpoint)?, &self.device.open()?.device)?;
        let holdout = Holdout::default().under(&self.holdout)?;
        let encoder = &model.card.encoder;
        let files = digest_each(&json_files(&self.data)?, encoder.seen.appearance_width > 0, |file| {
            encoder.check_appearance(&file.recording)?;
            Ok((holdout.place(&file, &self.data), examples(encoder, &file.recording)))
        });
        let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;
        holdout.check(files.iter().map(|(placement, _)| placement))?;
        let is_test = |(placement, _): &(Placement, _)| placement.split == Some(Split::Test);
        if files.iter().any(is_test) {
            files.retain(is_test);
            note(format_args!(
                "Scoring {}. Give the --test-group or --split that training had.",
                holdout.describe_test_set()
            ));
        } else {
            note("No recording is marked for testing, so all are scored, also any that the model was trained on.");
        }
        let examples: Vec<_> = files.into_iter().flat_map(|(_, examples)| examples).collect();
        ensure!(!examples.is_empty(), "the recordings to score have no segment with a label");
        let scores = score(&model, &examples)?;
        Ok(if self.json { serde_json::to_string_pretty(&scores)? } else { table(&scores) })
    }
}

/// Also tells of the clips that the model had no chance with.
pub fn score(model: &Model, examples: &[Example]) -> Result<Scores> {
    let unknown: BTreeSet<_> =
        examples.iter().map(|it| &it.label).filter(|it| !model.card.classes.contains(it)).collect();
    if !unknown.is_empty() {
        note(format_args!("The model does not know the labels {unknown:?}; their clips count as wrong."));
    }
    let empty = examples.iter().filter(|it| it.clip.cast.iter().all(Option::is_none)).count();
    if empty > 0 {
        note(format_args!("Nothing is in view in {empty} clips; they count, with the class that the bias favours."));
    }
    Ok(Scores::new(&outcomes(model, examples)?))
}

pub fn headline(scores: &Scores) -> String {
    format!("accuracy {}, macro-F1 {:.1}, on {} clips", percent(scores.accuracy), 100.0 * scores.macro_f1, scores.clips)
}

fn table(scores: &Scores) -> String {
    let mut text = format!("{}\n\n  clips  precision  recall     F1  class\n", headline(scores));
    for class in &scores.classes {
        let [precision, recall, f1] = [class.precision, class.recall, class.f1].map(|share| 100.0 * share);
        text += &format!("{:7} {precision:10.1} {recall:7.1} {f1:6.1}  {}\n", class.clips, class.name);
    }
    text
}
