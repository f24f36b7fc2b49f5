//! What the flags and their files ask for. A run stores it, so `--resume` needs no flag repeated.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_import::read_text;
use hypergrasp_model::{Card, Checkpoint, Design, Kind};
use hypergrasp_tracks::layout::Body;
use hypergrasp_tracks::{Encoder, Preset, Recording, Schema, Target};
use hypergrasp_train::Settings;
use hypergrasp_train::discovery::Choice;
use serde::{Deserialize, Serialize};

use crate::files::{first_recording, read_schema};
use crate::holdout::Holdout;

#[derive(clap::Args)]
pub struct Recipe {
    /// [default: skeleton for recordings that have only keypoints, and otherwise hypergraph]
    #[arg(long, value_name = "NAME", value_parser = Kind::ALL.map(Kind::name))]
    model: Option<String>,
    /// [default: default]
    #[arg(long)]
    preset: Option<PresetChoice>,
    /// Roles and templates, in place of DATA/schema.toml
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Settings that differ from the preset's, as TOML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// [default: by the amount of data]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Learn this one of the segments' `parts`, in place of their label
    #[arg(long, value_name = "PART", value_parser = Target::PARTS.map(Target::name))]
    target: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum PresetChoice {
    /// The best that we can make
    Default,
    /// The paper, to the letter; weak without appearance features
    Paper,
}

impl From<PresetChoice> for Preset {
    fn from(choice: PresetChoice) -> Self {
        match choice {
            PresetChoice::Default => Self::Default,
            PresetChoice::Paper => Self::Paper,
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub settings: Settings,
    pub holdout: Holdout,
    pub schema: Schema,
    /// The keypoints that the data has.
    pub body: Option<Body>,
    /// That of `--init`.
    pub inherited: Option<Encoder>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub plan: Plan,
    pub data_checksum: u64,
    /// Empty unless the templates were learned.
    pub discovered: Vec<Choice>,
}

impl Plan {
    pub fn new(flags: &Recipe, data: &Path, saved: Option<&Self>, start: Option<&Checkpoint>) -> Result<Self> {
        let start = start.map(|start| &start.card);
        let preset = (flags.preset.map(Preset::from))
            .or(saved.map(|plan| plan.settings.preset))
            .or(start.map(|card| card.preset))
            .unwrap_or(Preset::Default);
        let first = first_recording(data)?;
        let model = (Kind::ALL.into_iter().find(|it| flags.model.as_deref() == Some(it.name())))
            .or(saved.map(|plan| plan.settings.model))
            .or(start.map(|card| card.design.kind()))
            .unwrap_or(if first.as_ref().is_some_and(Recording::is_skeleton) {
                Kind::Skeleton
            } else {
                Kind::Hypergraph
            });
        ensure!(
            start.is_none_or(|card| card.design.kind() == model),
            "--init needs a checkpoint of the {} network",
            model.name()
        );
        let mut settings = saved
            .map_or_else(|| Settings::of(model, preset), |plan| Settings { model, preset, ..plan.settings.clone() });
        let shape = |card: &Card| if let Design::Skeleton(shape) = card.design { Some(shape) } else { None };
        let network = start.map(|card| (card.architecture, card.encoder.settings, shape(card)));
        if let (Some(network), None) = (network, saved) {
            (settings.architecture, settings.input, settings.skeleton) = network;
            if let Some((pose, posing)) = settings.pose.as_mut().zip(start.and_then(|card| card.encoder.posing)) {
                (pose.input, pose.normalised) = (posing.input, posing.normalised);
            }
        }
        if let Some(path) = &flags.config {
            settings = settings.overridden(&read_text(path)?).with_context(|| path.display().to_string())?;
        }
        settings.epochs = flags.epochs.or(settings.epochs);
        let is_named = |part: &Target| flags.target.as_deref() == Some(part.name());
        settings.target = Target::PARTS.into_iter().find(is_named).unwrap_or(settings.target);
        settings.check()?;

        let mut schema = match saved {
            Some(plan) if flags.schema.is_none() => plan.schema.clone(),
            // The hypergraph paper's roles have room for one plain object, and a preposition needs two.
            _ if settings.model == Kind::Composition => read_schema(Preset::Default, flags.schema.as_deref(), data)?,
            _ => read_schema(preset, flags.schema.as_deref(), data)?,
        };
        // Families are of labels.
        if settings.target != Target::Label {
            schema.families.clear();
        }
        if let Some(card) = start {
            let fits = network == Some((settings.architecture, settings.input, settings.skeleton));
            ensure!(
                fits,
                "--init takes `architecture`, `input` and `skeleton` from its checkpoint; remove them from --config"
            );
            ensure!(
                settings.pose.map(|it| (it.input, it.normalised))
                    == card.encoder.posing.map(|it| (it.input, it.normalised)),
                "--init takes `pose.input` and `pose.normalised` from its checkpoint; remove them from --config"
            );
            let Schema { roles, templates, .. } = &card.encoder.schema;
            ensure!(*roles == schema.roles, "--init needs the roles of its checkpoint; give its schema with --schema");
            // Its weights are tied to its templates, which may have been discovered.
            let are_its_own = schema.templates == *templates || schema.templates == Schema::new(preset, "")?.templates;
            ensure!(are_its_own, "--init takes the templates of its checkpoint; remove `templates` from the schema");
            schema.templates.clone_from(templates);
            // The earlier data keeps its credit.
            let credit = format!(" Fine-tuned from a model of: {}", card.training_data.description);
            if !schema.description.ends_with(&credit) {
                schema.description += &credit;
            }
        }
        let inherited = start.map(|card| card.encoder.clone()).or_else(|| saved?.inherited.clone());
        let body = inherited.as_ref().map_or(first.and_then(|it| it.body()), |encoder| encoder.body.clone());
        ensure!(
            model != Kind::Skeleton || body.is_some(),
            "the skeleton network needs recordings with `keypoints` and a `layout`"
        );
        Ok(Self {
            body,
            settings,
            holdout: saved.map(|plan| plan.holdout.clone()).unwrap_or_default(),
            schema,
            inherited,
        })
    }

    pub fn uses_appearance(&self) -> bool {
        self.inherited.as_ref().map_or(self.settings.input.appearance, |it| it.seen.appearance_width > 0)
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
