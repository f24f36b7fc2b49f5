//! What the flags and their files ask for. A run stores it, so `--resume` needs no flag repeated.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_import::{read_text, splits};
use hypergrasp_model::Checkpoint;
use hypergrasp_tracks::{Encoder, Preset, Split};
use hypergrasp_train::Settings;
use serde::{Deserialize, Serialize};

use super::Train;
use crate::files::read_schema;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub settings: Settings,
    pub test_group: Option<String>,
    /// By a recording's name.
    pub splits: BTreeMap<String, Split>,
    /// Reads the training data.
    pub encoder: Encoder,
    /// The encoder came with `--init`'s weights, and must stay as they know it.
    pub fine_tunes: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub plan: Plan,
    pub data_checksum: u32,
}

impl Plan {
    pub fn new(flags: &Train, saved: Option<&Self>, start: Option<&Checkpoint>) -> Result<Self> {
        let preset = (flags.preset.map(Preset::from))
            .or(saved.map(|plan| plan.settings.preset))
            .or(start.map(|start| start.card.preset))
            .unwrap_or(Preset::Default);
        let mut settings =
            saved.map_or_else(|| Settings::new(preset), |plan| Settings { preset, ..plan.settings.clone() });
        let inherited = start.map(|start| (start.card.architecture, start.card.encoder.settings));
        if let (Some(inherited), None) = (inherited, saved) {
            (settings.architecture, settings.input) = inherited;
        }
        if let Some(path) = &flags.config {
            settings = settings.overridden(&read_text(path)?).with_context(|| path.display().to_string())?;
        }
        settings.epochs = flags.epochs.unwrap_or(settings.epochs);
        settings.seed = flags.seed.unwrap_or(settings.seed);
        settings.check()?;
        let fits = inherited.is_none_or(|inherited| inherited == (settings.architecture, settings.input));
        ensure!(fits, "--init takes `architecture` and `input` from its checkpoint; remove them from --config");

        let schema = || read_schema(preset, flags.schema.as_deref(), &flags.data);
        let encoder = match (saved, start) {
            (Some(plan), _) if flags.schema.is_none() => plan.encoder.clone(),
            (_, Some(Checkpoint { card, .. })) => {
                let (mut encoder, of_data) = (card.encoder.clone(), schema()?);
                let earlier = &card.training_data.description;
                encoder.schema.description = format!("{} Fine-tuned from a model of: {earlier}", of_data.description);
                encoder.schema.mirror = of_data.mirror;
                encoder
            }
            _ => Encoder::new(schema()?, settings.input),
        };
        let splits = flags.split.as_deref().map(splits::read).transpose()?;
        Ok(Self {
            settings,
            test_group: flags.test_group.clone().or_else(|| saved?.test_group.clone()),
            splits: splits.or_else(|| Some(saved?.splits.clone())).unwrap_or_default(),
            encoder,
            fine_tunes: start.is_some() || saved.is_some_and(|plan| plan.fine_tunes),
        })
    }

    pub fn uses_appearance(&self) -> bool {
        if self.fine_tunes { self.encoder.seen.appearance_width > 0 } else { self.settings.input.appearance }
    }
}

impl Record {
    pub fn check_same_as(&self, saved: &Self) -> Result<()> {
        let (now, then) = (&self.plan, &saved.plan);
        let differences = [
            (now.settings.epochs != then.settings.epochs, "another number of epochs, which sets its schedule"),
            (now.settings != then.settings, "other settings"),
            (now.test_group != then.test_group || now.splits != then.splits, "another test set"),
            (now != then, "another schema or start"),
            (self.data_checksum != saved.data_checksum, "other data"),
        ];
        match differences.into_iter().find(|(differs, _)| *differs) {
            Some((_, what)) => bail!("cannot resume: the run began with {what} (see its run.json); start a new one"),
            None => Ok(()),
        }
    }
}
