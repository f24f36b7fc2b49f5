//! Which recordings are for testing. `train` and `eval` must agree on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hypergrasp_tracks::Split;
use serde::{Deserialize, Serialize};

use crate::files::{TracksFile, names_of, recording_name};

#[derive(clap::Args)]
pub struct HoldoutFlags {
    /// Test on the recordings of this group, in place of those whose `split` is `test`; may be repeated
    #[arg(long, value_name = "GROUP")]
    test_group: Vec<String>,
    /// A CSV of a recording's name and train, val or test; it overrides the files' own `split`
    #[arg(long, value_name = "FILE")]
    split: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdout {
    pub test_groups: BTreeSet<String>,
    /// By name: those that a study has dealt to this fold.
    test_recordings: BTreeSet<String>,
    /// Whether this is one of a study's folds. Those test every recording in turn, so a `test` mark reserves none.
    is_fold: bool,
    /// By a recording's name.
    splits: BTreeMap<String, Split>,
}

pub struct Placement {
    /// `None` for a recording that is marked for testing but lies outside the test group.
    pub split: Option<Split>,
    group: Option<String>,
    /// The name by which the split file lists it.
    listed_as: Option<String>,
}

impl Holdout {
    /// These choices, but for those that the flags make.
    pub fn under(self, flags: &HoldoutFlags) -> Result<Self> {
        let splits = flags.split.as_deref().map(hypergrasp_import::splits::read).transpose()?;
        let test_groups =
            if flags.test_group.is_empty() { self.test_groups } else { flags.test_group.iter().cloned().collect() };
        Ok(Self { test_groups, splits: splits.unwrap_or(self.splits), ..self })
    }

    pub fn testing(self, test_groups: BTreeSet<String>, test_recordings: BTreeSet<String>) -> Self {
        Self { test_groups, test_recordings, is_fold: true, ..self }
    }

    pub fn chooses_test_set(&self) -> bool {
        !self.test_groups.is_empty() || self.splits.values().any(|&split| split == Split::Test)
    }

    pub fn place(&self, TracksFile { path, recording, .. }: &TracksFile, data: &Path) -> Placement {
        let listed_as = names_of(path, data).find(|name| self.splits.contains_key(name));
        let marked = listed_as.as_ref().map(|name| self.splits[name]).or(recording.split).unwrap_or(Split::Train);
        let is_chosen = recording.group.as_ref().is_some_and(|group| self.test_groups.contains(group))
            || self.test_recordings.contains(&recording_name(path, data));
        let split = match marked {
            _ if is_chosen => Some(Split::Test),
            Split::Test if self.is_fold => Some(Split::Train),
            Split::Test if !self.test_groups.is_empty() => None,
            marked => Some(marked),
        };
        Placement { split, group: recording.group.clone(), listed_as }
    }

    /// Refuses a group or a name that no recording has.
    pub fn check<'a>(&self, placements: impl Iterator<Item = &'a Placement> + Clone) -> Result<()> {
        let groups: BTreeSet<_> = placements.clone().flat_map(|placement| &placement.group).collect();
        if let Some(wanted) = self.test_groups.iter().find(|wanted| !groups.contains(wanted)) {
            bail!(
                "no recording is in the group {wanted:?}; the groups are {:?}",
                Vec::from_iter(groups.iter().take(30))
            );
        }
        let listed: BTreeSet<_> = placements.flat_map(|placement| &placement.listed_as).collect();
        match self.splits.keys().find(|name| !listed.contains(name)) {
            Some(name) => bail!("the split file lists {name:?}, but no tracks file has that name"),
            None => Ok(()),
        }
    }

    pub fn describe_test_set(&self) -> String {
        match &Vec::from_iter(&self.test_groups)[..] {
            [] if self.splits.is_empty() => "the recordings whose own `split` is `test`".into(),
            [] => "the test recordings of the split file".into(),
            [group] => format!("the group {group:?}"),
            groups => format!("the groups {groups:?}"),
        }
    }
}
