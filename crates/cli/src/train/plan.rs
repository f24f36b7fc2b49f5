//! What the flags and their files ask for. A run stores it, so `--resume` needs no flag repeated.

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_import::read_text;
use hypergrasp_model::Checkpoint;
use hypergrasp_tracks::{Preset, Schema, Seen};
use hypergrasp_train::Settings;
use serde::{Deserialize, Serialize};

use super::Train;
use crate::files::read_schema;
use crate::holdout::Holdout;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub settings: Settings,
    pub holdout: Holdout,
    pub schema: Schema,
    /// What the weights of `--init` have seen.
    pub inherited: Option<Seen>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub plan: Plan,
    pub data_checksum: u64,
}

impl Plan {
    pub fn new(flags: &Train, saved: Option<&Self>, start: Option<&Checkpoint>) -> Result<Self> {
        let start = start.map(|start| &start.card);
        let preset = (flags.preset.map(Preset::from))
            .or(saved.map(|plan| plan.settings.preset))
            .or(start.map(|card| card.preset))
            .unwrap_or(Preset::Default);
        let mut settings =
            saved.map_or_else(|| Settings::new(preset), |plan| Settings { preset, ..plan.settings.clone() });
        let network = start.map(|card| (card.architecture, card.encoder.settings));
        if let (Some(network), None) = (network, saved) {
            (settings.architecture, settings.input) = network;
        }
        if let Some(path) = &flags.config {
            settings = settings.overridden(&read_text(path)?).with_context(|| path.display().to_string())?;
        }
        settings.epochs = flags.epochs.unwrap_or(settings.epochs);
        settings.seed = flags.seed.unwrap_or(settings.seed);
        settings.check()?;

        let mut schema = match saved {
            Some(plan) if flags.schema.is_none() => plan.schema.clone(),
            _ => read_schema(preset, flags.schema.as_deref(), &flags.data)?,
        };
        if let Some(card) = start {
            let fits = network == Some((settings.architecture, settings.input));
            ensure!(fits, "--init takes `architecture` and `input` from its checkpoint; remove them from --config");
            let Schema { roles, templates, .. } = &card.encoder.schema;
            let fits = (roles, templates) == (&schema.roles, &schema.templates);
            ensure!(fits, "--init needs the roles and templates of its checkpoint; give its schema with --schema");
            // The earlier data keeps its credit.
            let credit = format!(" Fine-tuned from a model of: {}", card.training_data.description);
            if !schema.description.ends_with(&credit) {
                schema.description += &credit;
            }
        }
        Ok(Self {
            settings,
            holdout: saved.map(|plan| plan.holdout.clone()).unwrap_or_default().under(&flags.holdout)?,
            schema,
            inherited: start.map(|card| card.encoder.seen.clone()).or_else(|| saved?.inherited.clone()),
        })
    }

    pub fn uses_appearance(&self) -> bool {
        self.inherited.as_ref().map_or(self.settings.input.appearance, |seen| seen.appearance_width > 0)
    }
}

impl Record {
    pub fn check_same_as(&self, saved: &Self) -> Result<()> {
        let (now, then) = (&self.plan, &saved.plan);
        let differences = [
            (now.settings.epochs != then.settings.epochs, "another number of epochs, which sets its schedule"),
            (now.settings != then.settings, "other settings"),
            (now.holdout != then.holdout, "another test set"),
            (now != then, "another schema or start"),
            (self.data_checksum != saved.data_checksum, "other data"),
        ];
        match differences.into_iter().find(|(differs, _)| *differs) {
            Some((_, what)) => bail!("cannot resume: the run began with {what} (see its run.json); start a new one"),
            None => Ok(()),
        }
    }
}
