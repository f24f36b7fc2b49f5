//! Which recordings are for testing. `train` and `eval` must agree on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hypergrasp_tracks::Split;
use serde::{Deserialize, Serialize};

use crate::files::TracksFile;

#[derive(clap::Args)]
pub struct HoldoutFlags {
    /// Test on the recordings of this group, in place of those whose `split` is `test`
    #[arg(long, value_name = "GROUP")]
    test_group: Option<String>,
    /// A CSV of a recording's name and train, val or test; it overrides the files' own `split`
    #[arg(long, value_name = "FILE")]
    split: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdout {
    pub test_group: Option<String>,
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
        Ok(Self { test_group: flags.test_group.clone().or(self.test_group), splits: splits.unwrap_or(self.splits) })
    }

    pub fn place(&self, TracksFile { path, recording, .. }: &TracksFile, data: &Path) -> Placement {
        let names = [path.strip_prefix(data).ok(), path.file_name().map(Path::new)];
        let names = names.into_iter().flatten().map(|name| name.to_string_lossy().replace('\\', "/"));
        let names =
            names.flat_map(|it| [".tracks.json", ".json", ""].map(|end| it.strip_suffix(end).map(String::from)));
        let listed_as = names.flatten().find(|name| self.splits.contains_key(name));
        let marked = listed_as.as_ref().map(|name| self.splits[name]).or(recording.split).unwrap_or(Split::Train);
        let split = match self.test_group {
            Some(_) if recording.group == self.test_group => Some(Split::Test),
            Some(_) if marked == Split::Test => None,
            _ => Some(marked),
        };
        Placement { split, group: recording.group.clone(), listed_as }
    }

    /// Refuses a group or a name that no recording has.
    pub fn check<'a>(&self, placements: impl Iterator<Item = &'a Placement> + Clone) -> Result<()> {
        let groups: BTreeSet<_> = placements.clone().flat_map(|placement| &placement.group).collect();
        if let Some(wanted) = self.test_group.as_ref().filter(|wanted| !groups.contains(wanted)) {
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
        match &self.test_group {
            Some(group) => format!("the group {group:?}"),
            None if self.splits.is_empty() => "the recordings whose own `split` is `test`".into(),
            None => "the test recordings of the split file".into(),
        }
    }
}
