//! Epochs, validation, and the state from which a run resumes.

use burn::tensor::{Device, Tensor};
use fastrand::Rng;
use hypergrasp_model::storage::Format;
use hypergrasp_model::{AnyNetwork, Card, Checkpoint, Model, Weights, ops};
use serde::{Deserialize, Serialize};

use crate::data::Example;
use crate::lessons::Lessons;
use crate::metrics::logits;
use crate::transfer::carry_over;
use crate::{Epoch, Error, Learner, Loss, Settings};

const STATE: Format = Format { name: "hypergrasp-training-state", version: 1 };
const MOMENT_NAMES: [&str; 2] = ["mean", "square"];
/// Reading the loss stalls a GPU, so there it is checked less often than at every step.
const GPU_STEPS_BETWEEN_CHECKS: usize = 100;

const CLIPS_FOR_STATISTICS: usize = 128;

/// An epoch that has begun.
struct Lap {
    rng: Rng,
    order: Vec<(usize, u64)>,
    steps_done: usize,
    summed_loss: Tensor<2>,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    history: Vec<Epoch>,
    shards: usize,
}

pub struct Trainer {
    settings: Settings,
    card: Card,
    device: Device,
    learner: Learner,
    training: Vec<Example>,
    validation: Vec<Example>,
    pub(crate) lessons: Lessons,
    loss: Loss,
    history: Vec<Epoch>,
    lap: Option<Lap>,
}

impl Trainer {
    /// `card` must list every label of `training`. With `start`, its weights replace fresh ones.
    pub fn new(
        settings: Settings,
        card: Card,
        [training, validation]: [Vec<Example>; 2],
        start: Option<&Checkpoint>,
        device: &Device,
    ) -> Result<Self, Error> {
        let mut weights = AnyNetwork::fresh_weights(&card, settings.seed.into())?;
        if let Some(start) = start {
            carry_over(start, &card, &mut weights);
        }
        Ok(Self {
            lessons: Lessons::new(&settings, &card, &training),
            loss: Loss::new(&settings, &card, &training),
            learner: Learner::new(weights, &settings, device),
            device: device.clone(),
            history: Vec::new(),
            lap: None,
            settings,
            card,
            training,
            validation,
        })
    }

    pub fn history(&self) -> &[Epoch] {
        &self.history
    }

    pub fn steps_per_epoch(&self) -> usize {
        self.training.len().div_ceil(self.settings.batch_size)
    }

    pub fn epochs(&self) -> usize {
        self.settings.epochs_for(self.training.len())
    }

    pub fn best_epoch(&self) -> Option<&Epoch> {
        self.settings.keep_by.best(&self.history)
    }

    pub fn steps_taken(&self) -> usize {
        self.learner.steps_taken
    }

    /// Learns from one batch. If that ends an epoch, it returns the network as it then is, calibrated.
    ///
    /// After an error the trainer is of no further use.
    pub fn step(&mut self) -> Result<Option<Checkpoint>, Error> {
        let (number, batch_size) = (self.history.len() + 1, self.settings.batch_size);
        let mut lap = self.lap.take().unwrap_or_else(|| {
            // All chance follows from the seed and the epoch, so a resumed run needs no generator's state.
            let mut rng = Rng::with_seed(u64::from(self.settings.seed) << 32 | number as u64).fork();
            self.device.seed(rng.u64(..));
            Lap {
                order: self.lessons.draw_epoch(&mut rng),
                rng,
                steps_done: 0,
                summed_loss: Tensor::zeros([1, 1], &self.device),
            }
        });
        let items = lap.order.chunks(batch_size).nth(lap.steps_done).expect("the epoch has not ended");
        let rate = self.settings.learning_rate_at(self.learner.steps_taken, lap.order.len());
        // Hyperedges cost nothing until the network beats chance. Or on a hard task every gate would close for good.
        let learned = self.history.last().map_or(0.0, |epoch| 1.0 - epoch.loss / (self.card.classes.len() as f64).ln());
        self.loss.sparsity = (self.settings.sparsity * learned.max(0.0).powi(2)) as f32;
        let loss_of = |items: &[_], job: &mut _| self.loss.of(&self.lessons.prepare(&self.training, items), job);
        let mean = self.learner.step(items, loss_of, [rate, self.settings.weight_decay as f32], &mut lap.rng)?;
        lap.summed_loss = lap.summed_loss + mean * items.len() as f32;
        lap.steps_done += 1;

        let is_last = lap.steps_done == self.steps_per_epoch();
        if is_last || ops::is_cpu(&self.device) || lap.steps_done.is_multiple_of(GPU_STEPS_BETWEEN_CHECKS) {
            let loss = f64::from(pollster::block_on(ops::read(lap.summed_loss.clone()))?[0]) / lap.order.len() as f64;
            if !loss.is_finite() {
                return Err(Error::NotFinite { epoch: number });
            }
            if is_last {
                return self.end_epoch(number, loss).map(Some);
            }
        }
        self.lap = Some(lap);
        Ok(None)
    }

    fn end_epoch(&mut self, number: usize, loss: f64) -> Result<Checkpoint, Error> {
        let clips =
            Rng::with_seed(0).choose_multiple(self.training.iter().map(|example| &example.clip), CLIPS_FOR_STATISTICS);
        let weights = AnyNetwork::settled(&self.card, self.learner.weights.clone(), &clips, &self.device)?;
        let mut checkpoint = Checkpoint { card: self.card.clone(), weights: on_cpu(weights) };
        let logits = self.validate(&checkpoint).map_err(|error| match error {
            Error::Model(hypergrasp_model::Error::NotFinite) => Error::NotFinite { epoch: number },
            other => other,
        })?;
        let (epoch, temperature) = Epoch::new(number, loss, &self.card, &self.validation, &logits);
        if self.settings.calibrate {
            checkpoint.card.calibration.temperature = temperature;
        }
        self.history.push(epoch);
        Ok(checkpoint)
    }

    fn validate(&self, checkpoint: &Checkpoint) -> Result<Vec<Vec<f32>>, Error> {
        let model = Model::new(checkpoint.clone(), &self.device)?;
        // No loss has seen the last update yet, so even a run without validation tries the weights.
        logits(&model, &self.training[..1])?;
        if !checkpoint.weights.values().all(|it| ops::host_values(it).iter().all(|value| value.is_finite())) {
            return Err(hypergrasp_model::Error::NotFinite.into());
        }
        logits(&model, &self.validation)
    }

    /// Between epochs: all that [`Self::restore`] needs to go on to the same result.
    pub fn state(&self) -> Vec<u8> {
        let mut tensors = self.learner.weights.clone();
        for (name, moments) in &self.learner.moments {
            tensors.extend(MOMENT_NAMES.iter().zip(moments).map(|(kind, it)| (format!("{kind}/{name}"), it.clone())));
        }
        STATE.write(Progress { history: self.history.clone(), shards: self.learner.shards }, &on_cpu(tensors))
    }

    pub fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let (Progress { history, shards }, mut tensors) = STATE.read(state)?;
        let mut replace = |name: &str, tensor: &mut Tensor<2>| {
            let stored = tensors.remove(name).filter(|stored| stored.dims() == tensor.dims());
            *tensor = stored.ok_or(Error::Data("it is the state of another network".into()))?.to_device(&self.device);
            Ok::<_, Error>(())
        };
        for ((name, weight), moments) in self.learner.weights.iter_mut().zip(self.learner.moments.values_mut()) {
            replace(name, weight)?;
            MOMENT_NAMES.iter().zip(moments).try_for_each(|(kind, it)| replace(&format!("{kind}/{name}"), it))?;
        }
        if ops::is_cpu(&self.device) {
            self.learner.shards = shards.max(1);
        }
        self.learner.steps_taken = history.len() * self.steps_per_epoch();
        self.history = history;
        Ok(())
    }
}

fn on_cpu(tensors: Weights) -> Weights {
    tensors.into_iter().map(|(name, tensor)| (name, tensor.to_device(&Device::flex()))).collect()
}
