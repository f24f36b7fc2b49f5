//! The file of `--labels`: a row for each segment, or for each whole recording.

use std::collections::BTreeMap;
use std::path::Path;

use hypergrasp_tracks::{Recording, Segment, Split};

use crate::Error;
use crate::job::{Job, Parsed};
use crate::table::Table;

pub(crate) const RECORDING: &str = "recording|video|clip|file|video id|video name|clip id";
const LABEL: &str = "label|action|class";
const IN_FRAMES: [&str; 2] = ["start|start frame", "end|end frame|stop|stop frame"];
const IN_SECS: [&str; 2] =
    ["start secs|start sec|start s|start seconds|start time", "end secs|end sec|end s|end seconds|end time"];
const FILE_ENDINGS: [&str; 9] = [".mp4", ".mov", ".webm", ".avi", ".mkv", ".xml", ".json", ".csv", ".txt"];

/// Of one recording.
#[derive(Default)]
pub struct Labels {
    /// Each with its start and end, unless it is of the whole.
    pub rows: Vec<(String, Option<[f64; 2]>)>,
    are_in_secs: bool,
    group: Option<String>,
    split: Option<Split>,
}

/// One spelling for a recording's name and its video's.
pub fn key(name: &str) -> String {
    let name = name.to_lowercase().replace('\\', "/");
    FILE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).into()
}

/// By the [`key`] of the `recording` column, or under the empty name without one.
pub fn read(path: &Path) -> Result<BTreeMap<String, Labels>, Error> {
    parse(&crate::read_text(path)?).map_err(|problem| Error::in_file(path, problem))
}

fn parse(text: &str) -> Parsed<BTreeMap<String, Labels>> {
    let (table, mut all) = (Table::new(text, &[LABEL])?, BTreeMap::<_, Labels>::new());
    let are_in_secs = IN_SECS.iter().any(|it| table.has(it));
    let [start, end] = if are_in_secs { IN_SECS } else { IN_FRAMES };
    for row in table.rows() {
        let time = |column| if are_in_secs { row.number(column) } else { row.whole(column).map(f64::from) };
        let span = row.get(start).or(row.get(end)).map(|_| Ok::<_, String>([time(start)?, time(end)?])).transpose()?;
        if span.is_some_and(|[start, end]| start < 0.0 || end <= start) {
            return Err(row.problem("expected 0 <= start < end"));
        }
        let labels = all.entry(key(if table.has(RECORDING) { row.text(RECORDING)? } else { "" })).or_default();
        if span.is_none()
            && (!labels.rows.is_empty() || !table.has(start) && table.has_any_starting(&["start", "begin"]))
        {
            return Err(row.problem("expected the columns start and end in frames, or start_secs and end_secs"));
        }
        let split = row
            .get("split")
            .map(|it| crate::splits::parse(it).ok_or(row.problem("expected train, val or test in `split`")));
        if !agree(&mut labels.split, split.transpose()?)
            || !agree(&mut labels.group, row.get("group|subject").map(String::from))
        {
            return Err(row.problem(
                "an earlier row gives this recording another split or group; a recording is in one as a whole",
            ));
        }
        labels.rows.push((row.text(LABEL)?.into(), span));
        labels.are_in_secs = are_in_secs;
    }
    Ok(all)
}

fn agree<T: PartialEq + Clone>(known: &mut Option<T>, given: Option<T>) -> bool {
    given.is_none_or(|given| *known.get_or_insert(given.clone()) == given)
}

impl Labels {
    /// They replace the recording's own segments.
    pub fn apply(&self, recording: &mut Recording, job: &Job) {
        recording.segments.clear();
        let rate = if self.are_in_secs { recording.fps } else { 1.0 };
        for (text, span) in &self.rows {
            let [start, given_end] = span.map_or([0, recording.length], |it| it.map(|it| (it * rate).round() as u32));
            let end = given_end.min(recording.length);
            job.skip(
                usize::from(start >= end),
                "labels that lie past their recording's end, or are under a frame long",
            );
            job.skip(
                usize::from(start < end && end + 1 < given_end),
                "ends of labels that run past their recording's (check their units, and --fps)",
            );
            recording.segments.extend((start < end).then(|| Segment {
                start,
                end,
                label: Some(text.clone()),
                ..Segment::default()
            }));
        }
        recording.group = self.group.clone().or(recording.group.take());
        recording.split = self.split.or(recording.split);
    }
}
