//! Epochs, validation, and the state from which a run resumes.

use std::ops::ControlFlow;

use burn::tensor::{Device, Tensor};
use fastrand::Rng;
use hypergrasp_model::storage::Format;
use hypergrasp_model::{Card, Checkpoint, Model, Network, Weights, ops};
use serde::{Deserialize, Serialize};

use crate::data::Example;
use crate::lessons::Lessons;
use crate::metrics::{Scores, outcomes};
use crate::{Error, Learner, Settings};

const STATE: Format = Format { name: "hypergrasp-training-state", version: 1 };
const MOMENT_NAMES: [&str; 2] = ["mean", "square"];
/// Reading the loss stalls a GPU, so there it is checked less often than at every step.
const GPU_STEPS_BETWEEN_CHECKS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    pub loss: f64,
    pub validation_accuracy: Option<f64>,
    pub validation_macro_f1: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub enum Event {
    /// A batch was learned from; this many have been since the run began.
    Stepped { steps_taken: usize },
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
    lessons: Lessons,
    history: Vec<Epoch>,
}

impl Trainer {
    /// `card` must list every label of `training`. With `start`, its weights replace fresh ones.
    pub fn new(
        settings: Settings,
        card: Card,
        [training, validation]: [Vec<Example>; 2],
        start: Option<&Checkpoint>,
        device: &Device,
    ) -> Self {
        let mut weights = Network::fresh_weights(card.architecture, &card.dimensions(), settings.seed.into());
        if let Some(start) = start {
            let keeps_head = start.card.classes == card.classes;
            weights
                .extend(start.weights.clone().into_iter().filter(|(name, _)| keeps_head || !name.starts_with("head.")));
        }
        Self {
            lessons: Lessons::new(&settings, &card, &training),
            learner: Learner::new(card.architecture, card.dimensions(), weights, device),
            device: device.clone(),
            history: Vec::new(),
            settings,
            card,
            training,
            validation,
        }
    }

    pub fn history(&self) -> &[Epoch] {
        &self.history
    }

    pub fn steps_per_epoch(&self) -> usize {
        self.training.len().div_ceil(self.settings.batch_size)
    }

    /// The epoch with the highest validation macro-F1; the latest of equals, and so the last without validation.
    pub fn best_epoch(&self) -> Option<&Epoch> {
        let score = |epoch: &Epoch| epoch.validation_macro_f1.unwrap_or(0.0);
        self.history.iter().max_by(|a, b| score(a).total_cmp(&score(b)))
    }

    /// Runs the next epoch, and returns the network as it then is. After an error the trainer is of no further use.
    pub fn run_epoch(&mut self, mut listen: impl FnMut(Event) -> ControlFlow<()>) -> Result<Checkpoint, Error> {
        let number = self.history.len() + 1;
        // All chance follows from the seed and the epoch, so a resumed run needs no generator's state.
        let mut rng = Rng::with_seed(u64::from(self.settings.seed) << 32 | number as u64).fork();
        self.device.seed(rng.u64(..));
        let order = self.lessons.draw_epoch(&self.training, &mut rng);

        let steps = self.steps_per_epoch();
        let check_every = if ops::is_cpu(&self.device) { 1 } else { GPU_STEPS_BETWEEN_CHECKS };
        let (mut total, mut loss) = (Tensor::zeros([1, 1], &self.device), 0.0);
        for (index, items) in order.chunks(self.settings.batch_size).enumerate() {
            let rates =
                [self.settings.learning_rate_at(self.learner.steps_taken, steps), self.settings.weight_decay as f32];
            total = total
                + self.learner.step(items, |items| self.lessons.prepare(items), rates, &mut rng)? * items.len() as f32;
            if (index + 1) % check_every == 0 || index + 1 == steps {
                loss = f64::from(pollster::block_on(ops::read(total.clone()))?[0]) / order.len() as f64;
                if !loss.is_finite() {
                    return Err(Error::NotFinite { epoch: number });
                }
            }
            if listen(Event::Stepped { steps_taken: self.learner.steps_taken }).is_break() {
                return Err(Error::Stopped);
            }
        }

        let checkpoint = Checkpoint { card: self.card.clone(), weights: on_cpu(self.learner.weights.clone()) };
        let scores = self.validate(&checkpoint).map_err(|error| match error {
            Error::Model(hypergrasp_model::Error::NotFinite) => Error::NotFinite { epoch: number },
            other => other,
        })?;
        let (validation_accuracy, validation_macro_f1) = scores.map(|it| (it.accuracy, it.macro_f1)).unzip();
        self.history.push(Epoch { number, loss, validation_accuracy, validation_macro_f1 });
        Ok(checkpoint)
    }

    fn validate(&self, checkpoint: &Checkpoint) -> Result<Option<Scores>, Error> {
        let model = Model::new(checkpoint.clone(), &self.device)?;
        // No loss has seen the last update yet, so even a run without validation tries the weights.
        outcomes(&model, &self.training[..1])?;
        if !checkpoint.weights.values().all(|it| ops::host_values(it).iter().all(|value| value.is_finite())) {
            return Err(hypergrasp_model::Error::NotFinite.into());
        }
        Ok(Some(Scores::new(&outcomes(&model, &self.validation)?)).filter(|scores| scores.clips > 0))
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
