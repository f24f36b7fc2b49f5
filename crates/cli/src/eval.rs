use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use hypergrasp_model::Model;
use hypergrasp_tracks::{Recording, Split};
use hypergrasp_train::data::{Example, examples};
use hypergrasp_train::metrics::{Scores, outcomes};

use crate::device::DeviceChoice;
use crate::files::{digest_each, json_files, read_checkpoint};
use crate::terminal::{note, percent};

/// Scores a checkpoint on the test recordings, or on all where none is marked
#[derive(clap::Args)]
pub struct Eval {
    checkpoint: PathBuf,
    /// A folder of tracks files
    data: PathBuf,
    /// Score the recordings of this group, in place of those whose `split` is `test`
    #[arg(long, value_name = "GROUP")]
    test_group: Option<String>,
    #[arg(long)]
    json: bool,
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
}

impl Eval {
    pub fn run(self) -> Result<String> {
        let model = Model::new(read_checkpoint(&self.checkpoint)?, &self.device.open()?.device)?;
        let files = digest_each(&json_files(&self.data)?, model.card.encoder.seen.appearance_width > 0, |file| {
            let is_test = is_test(&file.recording, self.test_group.as_deref());
            let may_count = is_test || self.test_group.is_none();
            let examples = if may_count { examples_for(&model, &file.recording)? } else { Vec::new() };
            Ok((is_test, file.recording.group, examples))
        });
        let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;
        check_group(self.test_group.as_deref(), files.iter().map(|file| &file.1))?;
        if files.iter().any(|file| file.0) {
            files.retain(|file| file.0);
        } else {
            note("No recording is marked for testing, so all are scored, also any that the model was trained on.");
        }
        let examples: Vec<_> = files.into_iter().flat_map(|file| file.2).collect();
        ensure!(!examples.is_empty(), "the recordings to score have no segment with a label");
        let scores = score(&model, &examples)?;
        Ok(if self.json { serde_json::to_string_pretty(&scores)? } else { table(&scores) })
    }
}

pub fn is_test(recording: &Recording, test_group: Option<&str>) -> bool {
    test_group.map_or(recording.split == Some(Split::Test), |group| recording.group.as_deref() == Some(group))
}

pub fn check_group<'a>(wanted: Option<&str>, groups: impl Iterator<Item = &'a Option<String>>) -> Result<()> {
    let groups: BTreeSet<_> = groups.flatten().map(String::as_str).collect();
    match wanted {
        Some(wanted) if !groups.contains(wanted) => {
            bail!(
                "no recording is in the group {wanted:?}; the groups are {:?}",
                Vec::from_iter(groups.iter().take(30))
            )
        }
        _ => Ok(()),
    }
}

pub fn examples_for(model: &Model, recording: &Recording) -> Result<Vec<Example>> {
    model.card.encoder.check_appearance(recording)?;
    Ok(examples(&model.card.encoder, recording))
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
