//! Which recordings each run of a study is tested on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hypergrasp_tracks::{Split, Target};

use crate::files::{digest_each, json_files, recording_name};
use crate::holdout::Holdout;

/// With more groups than this, a fold takes several.
const MOST_SINGLE_GROUPS: usize = 10;
const FOLDS_OF_SEVERAL: usize = 5;

/// A recording with labels.
pub struct Entry {
    pub path: PathBuf,
    pub name: String,
    pub segments: usize,
    pub checksum: u64,
    group: Option<String>,
    is_marked_for_testing: bool,
}

pub struct Folds {
    pub holdouts: Vec<Holdout>,
    /// For people to read.
    pub description: String,
}

pub fn survey(data: &Path, target: Target) -> Result<Vec<Entry>> {
    let entries = digest_each(&json_files(data)?, false, |file| {
        let is_labelled = file.recording.segments.iter().any(|segment| target.of(segment).is_some());
        Ok(is_labelled.then(|| Entry {
            name: recording_name(&file.path, data),
            segments: file.recording.segments.len(),
            checksum: file.checksum,
            group: file.recording.group,
            is_marked_for_testing: file.recording.split == Some(Split::Test),
            path: file.path,
        }))
    });
    let entries: Vec<_> = entries.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    ensure!(entries.len() >= 2, "a study needs two or more recordings whose segments have `{}`", target.name());
    Ok(entries)
}

impl Folds {
    /// `given` is what `--test-group` and `--split` ask for, and `wanted` is `--folds`.
    pub fn new(entries: &[Entry], given: Holdout, wanted: Option<usize>) -> Result<Self> {
        let has_groups = entries.iter().flat_map(|entry| &entry.group).collect::<BTreeSet<_>>().len() > 1;
        let is_marked = entries.iter().any(|entry| entry.is_marked_for_testing);
        if given.chooses_test_set() || wanted.is_none() && !has_groups && is_marked {
            ensure!(wanted.is_none(), "--folds chooses the test sets, so it does not go with a test set of your own");
            return Ok(Self {
                description: format!("one test set, {}", given.describe_test_set()),
                holdouts: vec![given],
            });
        }
        // A recording without a group is a group of its own.
        let key = |entry: &Entry| {
            entry.group.clone().filter(|_| has_groups).map_or((false, entry.name.clone()), |it| (true, it))
        };
        let keys = Vec::from_iter(entries.iter().map(key).collect::<BTreeSet<_>>());
        let most = if has_groups { MOST_SINGLE_GROUPS } else { FOLDS_OF_SEVERAL };
        let count = wanted.unwrap_or(if keys.len() <= most { keys.len() } else { FOLDS_OF_SEVERAL });
        let unit = if has_groups { "groups" } else { "recordings" };
        ensure!((2..=keys.len()).contains(&count), "--folds: expected 2 to {}, the number of {unit}", keys.len());

        let holdout = |fold| {
            let dealt = |is_group| {
                keys.iter().skip(fold).step_by(count).filter(|it| it.0 == is_group).map(|it| it.1.clone()).collect()
            };
            given.clone().testing(dealt(true), dealt(false))
        };
        let description = match count == keys.len() && has_groups {
            true => format!(
                "{count} folds, one for each group ({})",
                Vec::from_iter(keys.iter().map(|it| it.1.as_str())).join(", ")
            ),
            false => format!("{count} folds, dealt in turn from {} {unit} in the order of their names", keys.len()),
        };
        Ok(Self { holdouts: (0..count).map(holdout).collect(), description })
    }
}
