//! The file of `--labels`: a row for each segment, or for each whole recording.

use std::collections::BTreeMap;
use std::path::Path;

use hypergrasp_tracks::{Recording, Segment, Split};

use crate::Error;
use crate::job::Job;
use crate::table::Table;

pub struct Label {
    /// Start and end, in frames or in seconds.
    span: Option<[f64; 2]>,
    is_in_secs: bool,
    text: String,
    group: Option<String>,
    split: Option<Split>,
}

/// By the name in the `recording` column, or under the empty name without one.
pub type Labels = BTreeMap<String, Vec<Label>>;

pub fn read(path: &Path) -> Result<Labels, Error> {
    let parse = |text: &str| {
        let (table, mut labels) = (Table::new(text, &["label|action|class"])?, Labels::new());
        let is_in_secs = table.has("start secs|start time");
        for row in table.rows() {
            let [start, end] = if is_in_secs {
                ["start secs|start time", "end secs|end time"]
            } else {
                ["start|start frame", "end|end frame"]
            };
            let span = if row.get(start).or(row.get(end)).is_some() {
                Some([row.number(start)?, row.number(end)?])
            } else {
                None
            };
            if span.is_some_and(|[start, end]| {
                start < 0.0 || end <= start || !is_in_secs && start.fract() + end.fract() > 0.0
            }) {
                return Err(row.problem(
                    "expected 0 <= start < end in whole frames; for seconds, name the columns start_secs and end_secs",
                ));
            }
            let split = row
                .get("split")
                .map(|it| crate::splits::parse(it).ok_or(row.problem("expected train, val or test in `split`")))
                .transpose()?;
            let label = Label {
                span,
                is_in_secs,
                text: row.text("label|action|class")?.into(),
                group: row.get("group|subject").map(String::from),
                split,
            };
            let name = if table.has(RECORDING) { row.text(RECORDING)? } else { "" };
            labels.entry(name.into()).or_default().push(label);
        }
        Ok(labels)
    };
    parse(&crate::read_text(path)?).map_err(|problem: String| Error::in_file(path, problem))
}

pub(crate) const RECORDING: &str = "recording|video|clip|file";

/// They replace the recording's own segments.
pub fn apply(labels: &[Label], recording: &mut Recording, job: &Job) {
    recording.segments.clear();
    for Label { span, is_in_secs, text, group, split } in labels {
        let [start, end] = span.map_or([0, recording.length], |it| {
            it.map(|it| (it * if *is_in_secs { recording.fps } else { 1.0 }).round() as u32)
        });
        let end = end.min(recording.length);
        job.skip(usize::from(start >= end), "labels that lie past their recording's end, or are under a frame long");
        recording.segments.extend((start < end).then(|| Segment {
            start,
            end,
            label: Some(text.clone()),
            ..Segment::default()
        }));
        (recording.group, recording.split) = (group.clone().or(recording.group.take()), split.or(recording.split));
    }
}
