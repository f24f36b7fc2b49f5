//! One network being trained in its folder. `train` runs one, and `study` many.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use hypergrasp_model::device::Found;
use hypergrasp_model::{Checkpoint, Model};
use hypergrasp_train::analysis::{fit_timeline_temperature, timeline_cases};
use hypergrasp_train::discovery::{Choice, discover};
use hypergrasp_train::{Epoch, Trainer};

use super::folder::{MODEL_FILE, RunFolder, STATE_FILE};
use super::partition::Partition;
use super::plan::{Plan, Record};
use crate::files::{TracksFile, read_checkpoint};
use crate::terminal::{Interrupted, progress};

/// The timeline's temperature is one number, which this many actions settle.
const ACTIONS_FOR_CALIBRATION: usize = 300;

static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C ends each run after its current step.
pub fn stop_gently() -> Result<()> {
    Ok(ctrlc::set_handler(|| STOP_REQUESTED.store(true, Ordering::Relaxed))?)
}

pub fn is_stopping() -> bool {
    STOP_REQUESTED.load(Ordering::Relaxed)
}

pub enum Beginning<'a> {
    /// With whether it may replace a run that is there.
    New {
        may_write_over: bool,
    },
    Resume(&'a Record),
}

pub struct Run<'a> {
    pub plan: Plan,
    pub partition: Partition,
    pub discovered: Vec<Choice>,
    pub folder: RunFolder,
    pub trainer: Trainer,
    pub found: &'a Found,
}

impl<'a> Run<'a> {
    pub fn begin(
        [data, out]: [&Path; 2],
        plan: Plan,
        beginning: Beginning,
        start: Option<&Checkpoint>,
        found: &'a Found,
    ) -> Result<Self> {
        let (mut partition, examples) = Partition::read(data, &plan)?;
        let mut record = Record { plan, data_checksum: partition.checksum, discovered: Vec::new() };
        if let Beginning::Resume(saved) = beginning {
            record.check_same_as(saved)?;
            record.discovered.clone_from(&saved.discovered);
        }
        let folder = RunFolder::claim(out, !matches!(beginning, Beginning::New { may_write_over: false }))?;
        if record.plan.settings.discover {
            ensure!(start.is_none(), "--init keeps its checkpoint's templates, so it does not go with discovery");
            if record.discovered.is_empty() {
                let bar = progress("discovering", 1000);
                let listen = |done: f32| {
                    bar.set_position((1e3 * done) as u64);
                    if is_stopping() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                };
                let choices = discover(&record.plan.settings, &partition.card, &examples, &found.device, listen)?;
                record.discovered = choices.ok_or(Interrupted("stopped while discovering templates".into()))?;
            }
            partition.card.encoder.schema.templates =
                record.discovered.iter().flat_map(|it| it.templates.clone()).collect();
        }
        let (settings, card) = (record.plan.settings.clone(), partition.card.clone());
        let mut trainer = Trainer::new(settings, card, examples, start, &found.device)?;
        if let Beginning::Resume(_) = beginning {
            let path = out.join(STATE_FILE);
            let mut restore = || anyhow::Ok(trainer.restore(&std::fs::read(&path)?)?);
            restore().with_context(|| format!("cannot resume from {}", path.display()))?;
        } else {
            folder.begin(&record, &trainer.state())?;
        }
        Ok(Self { plan: record.plan, discovered: record.discovered, partition, folder, trainer, found })
    }

    /// `on_step` hears how many steps the run has taken in all.
    pub fn fit(&mut self, on_step: impl Fn(usize), on_epoch: impl Fn(&Epoch)) -> Result<()> {
        while self.trainer.history().len() < self.trainer.epochs() {
            let done = self.trainer.history().len();
            ensure!(!is_stopping(), Interrupted(format!("stopped; add --resume to go on after epoch {done}")));
            let ended = self.trainer.step().map_err(|error| anyhow!("{error}; {}", self.what_is_kept()))?;
            on_step(self.trainer.steps_taken());
            let Some(checkpoint) = ended else { continue };
            let epoch = self.trainer.history().last().expect("one has just run");
            // The model goes first. Killed between the two, a resumed run repeats the epoch and writes the same model.
            if self.trainer.best_epoch() == Some(epoch) {
                self.folder.write(MODEL_FILE, &checkpoint.to_bytes())?;
            }
            self.folder.write(STATE_FILE, &self.trainer.state())?;
            on_epoch(epoch);
        }
        Ok(())
    }

    /// The kept epoch, as read back from its file.
    pub fn model(&self) -> Result<Model> {
        Ok(Model::new(read_checkpoint(&self.folder.path)?, &self.found.device)?)
    }

    pub fn calibrate_timeline(&self) -> Result<()> {
        let (model, mut cases, mut paths) = (self.model()?, Vec::new(), self.partition.validation_files.clone());
        // Files that are named alike hold alike actions.
        fastrand::Rng::with_seed(0).shuffle(&mut paths);
        for path in paths.iter().filter(|_| self.plan.settings.calibrate) {
            let file = TracksFile::read(path, model.card.encoder.seen.appearance_width > 0)?;
            cases.extend(timeline_cases(&model, &file.recording).with_context(|| path.display().to_string())?);
            if cases.len() >= ACTIONS_FOR_CALIBRATION {
                break;
            }
        }
        let mut checkpoint = read_checkpoint(&self.folder.path)?;
        checkpoint.card.calibration.timeline_temperature = fit_timeline_temperature(&cases);
        self.folder.write(MODEL_FILE, &checkpoint.to_bytes())
    }

    fn what_is_kept(&self) -> String {
        match self.trainer.best_epoch() {
            Some(best) => format!("kept epoch {} in {}", best.number, self.folder.path.join(MODEL_FILE).display()),
            None => "no epoch finished, so there is no checkpoint".into(),
        }
    }
}
