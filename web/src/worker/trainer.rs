//! Trains a small network, by the code of `train`.

use hypergrasp_model::{Checkpoint, device};
use hypergrasp_simulate::{Action, planted, scene};
use hypergrasp_tracks::{Encoder, Preset, Recording, Schema, Target};
use hypergrasp_train::data::{carve_validation, examples};
use hypergrasp_train::{Error, Settings, Trainer, card_for};

use super::now_ms;
use crate::{Order, PLANTED, Reply, Scenes, Training};

/// Small enough to learn while a class watches. Two layers, so that messages also pass back to the nodes.
const SETTINGS: &str =
    "epochs = 40\nwarmup_epochs = 1\nvalidation_share = 0.25\narchitecture = { width = 16, depth = 2 }";
const SCENES_OF_AN_ACTION: u64 = 16;
const PLANTED_SCENES_OF_A_LABEL: u64 = 160;

struct Course {
    trainer: Trainer,
    shown: Training,
    kept: Option<Checkpoint>,
}

pub fn serve() {
    let mut course = None;
    super::serve(async { Ok(device::cpu()) }, async move |_: &_, order, files| {
        match carry_out(&mut course, order, files) {
            Ok((shown, file)) => (Reply::Done(shown), file),
            Err(error) => (Reply::Refused(error.to_string()), None),
        }
    });
}

fn carry_out(
    course: &mut Option<Course>,
    order: Order,
    files: Vec<Vec<u8>>,
) -> Result<(Training, Option<Vec<u8>>), Error> {
    let course = match &order {
        Order::Begin { scenes, templates } => course.insert(Course::new(*scenes, templates, &files)?),
        _ => course.as_mut().expect("it was begun first"),
    };
    if let Order::Work(milliseconds) = order {
        course.work(now_ms() + milliseconds)?;
    }
    let file = course.kept.as_ref().filter(|_| matches!(order, Order::Save)).map(Checkpoint::to_bytes);
    Ok((course.shown.clone(), file))
}

impl Course {
    fn new(scenes: Scenes, templates: &[Vec<String>], files: &[Vec<u8>]) -> Result<Self, Error> {
        // Scenes count from 1, since the page's examples are number 0.
        let (schema, recordings): (_, Vec<_>) = match scenes {
            Scenes::Actions => {
                let all = (1..=SCENES_OF_AN_ACTION).flat_map(|seed| Action::ALL.map(|action| scene(action, seed)));
                (hypergrasp_simulate::SCHEMA, all.collect())
            }
            Scenes::Planted => {
                let all = (1..=PLANTED_SCENES_OF_A_LABEL)
                    .flat_map(|seed| [0, 1].map(|label| planted::scene(PLANTED, label, seed).0));
                (planted::SCHEMA, all.collect())
            }
            Scenes::Own => {
                let all = files.iter().map(|bytes| Recording::parse(&String::from_utf8_lossy(bytes)));
                ("description = 'Clips that were opened in the page.'", all.collect::<Result<_, _>>()?)
            }
        };
        let mut settings = Settings::new(Preset::Default).overridden(SETTINGS)?;
        if scenes == Scenes::Planted {
            // These labels hang on three roles, so a clip that has lost one teaches nothing.
            settings.augment = Default::default();
        }
        let encoder = Encoder::new(
            Schema { templates: templates.into(), ..Schema::new(Preset::Default, schema)? },
            settings.input,
        );
        encoder.check()?;

        let by_recording: Vec<_> =
            recordings.iter().map(|recording| examples(&encoder, Target::Label, recording)).collect();
        let slices: Vec<_> = by_recording.iter().map(Vec::as_slice).collect();
        let is_held_out = carve_validation(&slices, settings.validation_share, settings.seed);
        let trained_on: Vec<_> =
            slices.iter().zip(&is_held_out).filter(|(_, held)| !**held).map(|(clips, _)| *clips).collect();
        let training = trained_on.concat();
        let card = card_for(&settings, encoder, None, &training, trained_on.len())?;
        let held_out = recordings.iter().zip(is_held_out).filter(|(_, held)| *held);
        let validation: Vec<_> =
            held_out.flat_map(|(recording, _)| examples(&card.encoder, Target::Label, recording)).collect();

        let (classes, epochs) = (card.classes.len(), settings.epochs_for(training.len()));
        let description =
            format!("{} clips of {classes} classes to learn from, and {} held out.", training.len(), validation.len());
        let trainer = Trainer::new(settings, card, [training, validation], None, &device::cpu().device)?;
        Ok(Self { trainer, shown: Training { description, classes, epochs, ..Training::default() }, kept: None })
    }

    fn work(&mut self, until_ms: f64) -> Result<(), Error> {
        while self.trainer.history().len() < self.shown.epochs {
            if let Some(checkpoint) = self.trainer.step()? {
                let epoch = self.trainer.history().last().expect("one has just ended");
                self.shown.history.push((epoch.loss, epoch.validation_accuracy));
                if self.trainer.best_epoch() == Some(epoch) {
                    self.kept = Some(checkpoint);
                }
            }
            self.shown.steps_taken = self.trainer.steps_taken();
            if now_ms() >= until_ms {
                break;
            }
        }
        Ok(())
    }
}
