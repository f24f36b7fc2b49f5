//! `train`: from a folder of tracks files to a checkpoint and a report.

pub mod folder;
pub mod partition;
pub mod plan;
mod report;
pub mod run;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use hypergrasp_model::Design;
use hypergrasp_train::Epoch;

use crate::device::DeviceChoice;
use crate::files::read_checkpoint;
use crate::holdout::HoldoutFlags;
use crate::terminal::{note, progress, warn};
use folder::RunFolder;
use plan::{Plan, Recipe};
use run::{Beginning, Run};

/// Trains a network on a folder of tracks files
#[derive(clap::Parser)]
#[command(name = "train", version)]
pub struct Train {
    /// A folder of tracks files
    data: PathBuf,
    /// The folder for the checkpoint, the report and the pictures
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    #[command(flatten)]
    recipe: Recipe,
    /// Start from this checkpoint's network and weights
    #[arg(long, value_name = "CHECKPOINT")]
    init: Option<PathBuf>,
    /// First learn which sets of roles matter, and use those as the templates
    #[arg(long, conflicts_with = "init")]
    discover: bool,
    /// [default: 13]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    #[command(flatten)]
    holdout: HoldoutFlags,
    /// Go on from the last finished epoch of RUN
    #[arg(long)]
    resume: bool,
    /// Replace the run in RUN
    #[arg(long, conflicts_with = "resume")]
    overwrite: bool,
}

impl Train {
    pub fn run(self) -> Result<String> {
        crate::allocator::keep_freed_memory();
        let started = Instant::now();
        let saved = if self.resume { RunFolder::saved_record(&self.out)? } else { None };
        RunFolder::check_free(&self.out, saved.is_some() || self.overwrite)?;
        if self.resume && saved.is_none() {
            note(format_args!(
                "{} holds no run to resume, so a new one starts with these options.",
                self.out.display()
            ));
        }
        let found = self.device.open()?;
        let start = self.init.as_deref().map(read_checkpoint).transpose()?;
        let mut plan = Plan::new(&self.recipe, &self.data, saved.as_ref().map(|record| &record.plan), start.as_ref())?;
        plan.settings.seed = self.seed.unwrap_or(plan.settings.seed);
        plan.settings.discover |= self.discover;
        plan.holdout = plan.holdout.under(&self.holdout)?;

        let beginning = saved.as_ref().map_or(Beginning::New { may_write_over: self.overwrite }, Beginning::Resume);
        run::stop_gently()?;
        let mut run = Run::begin([&self.data, &self.out], plan, beginning, start.as_ref(), &found)?;
        warn(&run.partition.warnings);
        note(format_args!("Training on {}: {}.", found.name, run.partition.describe()));
        if let Design::Composition(phrases) = &run.partition.card.design {
            let words = |slot: usize| BTreeSet::from_iter(phrases.words.iter().map(|it| &it[slot])).len();
            let slots = Vec::from_iter(
                phrases.kinds.iter().enumerate().map(|(slot, kind)| format!("{} {}", words(slot), kind.name())),
            );
            note(format_args!(
                "Words in each slot: {}. report.json lists each label's, and the schema's `parts` corrects them.",
                slots.join(", ")
            ));
        }
        if saved.is_some() {
            note(format_args!("Resuming after epoch {}.", run.trainer.history().len()));
        }
        fit_with_progress(&mut run)?;
        run.calibrate_timeline()?;
        report::write(&run, started)
    }
}

fn fit_with_progress(run: &mut Run) -> Result<()> {
    let (epochs, steps_per_epoch) = (run.trainer.epochs(), run.trainer.steps_per_epoch());
    let steps_before = run.trainer.history().len() * steps_per_epoch;
    let bar = progress("training", (epochs * steps_per_epoch).saturating_sub(steps_before));
    let tell = |epoch: &Epoch| {
        let score = epoch.validation_macro_f1.map(|f1| format!(", validation macro-F1 {:.1}", 100.0 * f1));
        let line = format!("epoch {}/{epochs}: loss {:.3}{}", epoch.number, epoch.loss, score.unwrap_or_default());
        if bar.is_hidden() {
            note(format_args!("{line}, {:#} left", indicatif::HumanDuration(bar.eta())));
        }
        bar.set_message(line);
    };
    run.fit(|steps_taken| bar.set_position((steps_taken - steps_before) as u64), tell)
}
