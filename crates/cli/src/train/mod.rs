//! `train`: from a folder of tracks files to a checkpoint and a report.

mod folder;
mod partition;
mod plan;
mod report;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use hypergrasp_tracks::Preset;
use hypergrasp_train::{Error, Event, Trainer};

use crate::device::DeviceChoice;
use crate::files::read_checkpoint;
use crate::holdout::HoldoutFlags;
use crate::terminal::{Interrupted, note, progress};
pub use folder::MODEL_FILE;
use folder::{RunFolder, STATE_FILE};
use partition::Partition;
use plan::{Plan, Record};

/// Trains a network on a folder of tracks files
#[derive(clap::Parser)]
#[command(name = "train", version)]
pub struct Train {
    /// A folder of tracks files
    data: PathBuf,
    /// The folder for the checkpoint, the report and the pictures
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    #[arg(long, value_name = "NAME", value_parser = ["hypergraph"])]
    model: Option<String>,
    /// [default: default]
    #[arg(long)]
    preset: Option<PresetChoice>,
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Roles and templates, in place of DATA/schema.toml
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Settings that differ from the preset's, as TOML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Start from this checkpoint's network and weights
    #[arg(long, value_name = "CHECKPOINT")]
    init: Option<PathBuf>,
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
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

static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);

impl Train {
    pub fn run(self) -> Result<String> {
        let started = Instant::now();
        let saved = if self.resume { RunFolder::saved_record(&self.out)? } else { None };
        let may_write = saved.is_some() || self.overwrite;
        RunFolder::check_free(&self.out, may_write)?;
        if self.resume && saved.is_none() {
            note(format_args!(
                "{} holds no run to resume, so a new one starts with these options.",
                self.out.display()
            ));
        }
        let found = self.device.open()?;
        let start = self.init.as_deref().map(read_checkpoint).transpose()?;
        let plan = Plan::new(&self, saved.as_ref().map(|record| &record.plan), start.as_ref())?;
        let (partition, examples) = Partition::read(&self.data, &plan)?;
        let record = Record { plan, data_checksum: partition.checksum };
        if let Some(saved) = &saved {
            record.check_same_as(saved)?;
        }
        note(format_args!("Training on {}: {}.", found.name, partition.describe()));

        let folder = RunFolder::claim(&self.out, may_write)?;
        let (settings, card) = (record.plan.settings.clone(), partition.card.clone());
        let mut trainer = Trainer::new(settings, card, examples, start.as_ref(), &found.device);
        if saved.is_some() {
            let path = self.out.join(STATE_FILE);
            let mut restore = || anyhow::Ok(trainer.restore(&std::fs::read(&path)?)?);
            restore().with_context(|| format!("cannot resume from {}", path.display()))?;
            note(format_args!("Resuming after epoch {}.", trainer.history().len()));
        } else {
            folder.begin(&record, &trainer.state())?;
        }
        self.fit(&mut trainer, record.plan.settings.epochs, &folder)?;
        report::write(&folder, &record.plan, &partition, &trainer, &found, started)
    }

    fn fit(&self, trainer: &mut Trainer, epochs: usize, folder: &RunFolder) -> Result<()> {
        ctrlc::set_handler(|| STOP_REQUESTED.store(true, Ordering::Relaxed))?;
        let steps_before = trainer.history().len() * trainer.steps_per_epoch();
        let bar = progress("training", (epochs * trainer.steps_per_epoch()).saturating_sub(steps_before));
        while trainer.history().len() < epochs {
            let result = trainer.run_epoch(|Event::Stepped { steps_taken }| {
                bar.set_position((steps_taken - steps_before) as u64);
                if STOP_REQUESTED.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            let checkpoint = result.map_err(|error| self.explain_stop(error, trainer))?;
            let epoch = trainer.history().last().expect("one has just run");
            // The model goes first. Killed between the two, a resumed run repeats the epoch and writes the same model.
            if trainer.best_epoch() == Some(epoch) {
                folder.write(MODEL_FILE, &checkpoint.to_bytes())?;
            }
            folder.write(STATE_FILE, &trainer.state())?;

            let score = epoch.validation_macro_f1.map(|f1| format!(", validation macro-F1 {:.1}", 100.0 * f1));
            let line = format!("epoch {}/{epochs}: loss {:.3}{}", epoch.number, epoch.loss, score.unwrap_or_default());
            if bar.is_hidden() {
                note(format_args!("{line}, {:#} left", indicatif::HumanDuration(bar.eta())));
            }
            bar.set_message(line);
        }
        Ok(())
    }

    fn explain_stop(&self, error: Error, trainer: &Trainer) -> anyhow::Error {
        let context = match (&error, trainer.best_epoch()) {
            (Error::Stopped, _) => format!("add --resume to go on after epoch {}", trainer.history().len()),
            (_, Some(best)) => format!("kept epoch {} in {}", best.number, self.out.join(MODEL_FILE).display()),
            (_, None) => "no epoch finished, so there is no checkpoint".into(),
        };
        let message = format!("{error}; {context}");
        if matches!(error, Error::Stopped) { Interrupted(message).into() } else { anyhow::Error::msg(message) }
    }
}
