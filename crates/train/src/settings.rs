//! Everything that decides a run's result, apart from its data. `--config` is a TOML file of the same shape.

use hypergrasp_model::{Architecture, Kind, skeleton};
use hypergrasp_tracks::layout::Body;
use hypergrasp_tracks::poses::{MOST_PEOPLE, Posing};
use hypergrasp_tracks::{Encoder, InputSettings, Preset, Schema, Target};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::augment::Augment;
use crate::composing::Composing;
use crate::optimiser::Optimiser;
use crate::posing::PoseSettings;
use crate::{Error, KeepBy};

/// By [`Kind`].
const CLIPS_TO_SHOW: [usize; 3] = [160_000, 80_000, 160_000];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub model: Kind,
    pub preset: Preset,
    pub seed: u32,
    pub target: Target,
    /// `None` leaves it to the amount of data.
    pub epochs: Option<usize>,
    pub batch_size: usize,
    pub optimiser: Optimiser,
    pub learning_rate: f64,
    /// The rate falls to a tenth after each of these epochs. Without any it follows a cosine.
    pub decay_epochs: Vec<usize>,
    pub weight_decay: f64,
    pub warmup_epochs: usize,
    pub label_smoothing: f64,
    /// Clips are drawn by their class's count to the minus this: 0 is plain, and 1 shows all classes equally often.
    pub class_balance: f64,
    /// Of the training clips, when the data has no validation split.
    pub validation_share: f64,
    pub keep_by: KeepBy,
    /// Whether to fit the checkpoint's temperatures to the validation clips.
    pub calibrate: bool,
    /// What a hyperedge's weight costs in the loss, for each member. Only a gated network can lower that.
    pub sparsity: f64,
    /// Whether to learn the templates, in place of the schema's.
    pub discover: bool,
    /// For few-shot protocols: only so many training clips are kept of each of `shot_classes`, or else of every class.
    pub shots: Option<usize>,
    pub shot_classes: Vec<String>,
    pub architecture: Architecture,
    pub input: InputSettings,
    pub augment: Augment,
    // Each is only for its own network.
    pub composition: Option<Composing>,
    pub skeleton: Option<skeleton::Shape>,
    pub pose: Option<PoseSettings>,
}

impl Settings {
    pub fn new(preset: Preset) -> Self {
        // Section 4.2.
        let paper = Self {
            model: Kind::Hypergraph,
            optimiser: Optimiser::AdamW,
            decay_epochs: Vec::new(),
            shots: None,
            shot_classes: Vec::new(),
            composition: None,
            skeleton: None,
            pose: None,
            preset,
            seed: 13,
            target: Target::Label,
            epochs: Some(60),
            batch_size: 16,
            learning_rate: 3e-4,
            weight_decay: 1e-4,
            warmup_epochs: 5,
            label_smoothing: 0.0,
            class_balance: 0.0,
            validation_share: 0.15,
            keep_by: KeepBy::MacroF1,
            calibrate: false,
            sparsity: 0.0,
            discover: false,
            architecture: Architecture::new(preset),
            input: InputSettings::new(preset),
            augment: Augment::default(),
        };
        match preset {
            Preset::Paper => paper,
            Preset::Default => Self {
                epochs: None,
                learning_rate: 2e-3,
                weight_decay: 0.05,
                label_smoothing: 0.05,
                class_balance: 0.5,
                keep_by: KeepBy::Last,
                calibrate: true,
                sparsity: 0.05,
                augment: Augment::ROBUST,
                ..paper
            },
        }
    }

    pub fn of(model: Kind, preset: Preset) -> Self {
        let mut settings = Self { model, ..Self::new(preset) };
        let recipe = match (model, preset) {
            (Kind::Hypergraph, _) => return settings,
            (Kind::Composition, Preset::Default) => include_str!("../recipes/composition-default.toml"),
            (Kind::Composition, Preset::Paper) => include_str!("../recipes/composition-paper.toml"),
            (Kind::Skeleton, Preset::Default) => include_str!("../recipes/skeleton-default.toml"),
            (Kind::Skeleton, Preset::Paper) => include_str!("../recipes/skeleton-paper.toml"),
        };
        settings.skeleton = (model == Kind::Skeleton).then_some(skeleton::Shape::TEN_BLOCKS);
        settings.overridden(recipe).expect("our own recipe")
    }

    /// An encoder for reading training data, which has these keypoints if any.
    pub fn encoder(&self, schema: Schema, body: Option<Body>) -> Encoder {
        let posing =
            self.pose.map(|it| Posing { input: it.input, normalised: it.normalised, people: MOST_PEOPLE, up: None });
        let body = body.filter(|it| posing.is_some() || self.model == Kind::Composition && it.is_3d);
        Encoder { body, posing, ..Encoder::new(schema, self.input) }
    }

    /// These settings under a TOML text, which needs to say only what differs.
    pub fn overridden(&self, text: &str) -> Result<Self, Error> {
        let invalid = |error: toml::de::Error| Error::Settings(error.to_string().trim_end().into());
        let mut table = Table::try_from(self).expect("plain data");
        merge(&mut table, text.parse().map_err(invalid)?);
        for (name, model) in
            [("composition", Kind::Composition), ("skeleton", Kind::Skeleton), ("pose", Kind::Skeleton)]
        {
            if table.contains_key(name) && model != self.model {
                return Err(Error::Settings(format!("{name}: this is only for --model {}", model.name())));
            }
        }
        let settings: Self = table.try_into().map_err(invalid)?;
        if settings.model != self.model {
            return Err(Error::Settings("model: choose it with --model, since it sets the other defaults".into()));
        }
        if settings.preset != self.preset {
            return Err(Error::Settings("preset: choose it with --preset, since it sets the other defaults".into()));
        }
        Ok(settings)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("plain data")
    }

    pub fn check(&self) -> Result<(), Error> {
        self.architecture.check()?;
        self.input.check()?;
        if self.discover && self.model != Kind::Hypergraph {
            return Err(Error::Settings("only the hypergraph network has templates to discover".into()));
        }
        let counts = [("epochs", self.epochs.unwrap_or(1), 1.0, 1e6), ("batch_size", self.batch_size, 1.0, 65_536.0)];
        let numbers = [
            ("learning_rate", self.learning_rate, 0.0, f64::from(f32::MAX)),
            ("weight_decay", self.weight_decay, 0.0, 100.0),
            ("label_smoothing", self.label_smoothing, 0.0, 1.0),
            ("sparsity", self.sparsity, 0.0, 100.0),
            ("class_balance", self.class_balance, 0.0, 1.0),
            ("composition.weight", self.composition.as_ref().map_or(0.0, |it| it.weight), 0.0, 100.0),
            ("composition.samples", self.composition.as_ref().map_or(0.0, |it| it.samples as f64), 0.0, 65_536.0),
            ("pose.rotation", self.pose.map_or(0.0, |it| it.rotation), 0.0, 4.0),
            ("pose.stretch", self.pose.map_or(0.0, |it| it.stretch), 0.0, 1.0),
            ("pose.least_share", self.pose.map_or(1.0, |it| it.least_share), 0.05, 1.0),
            ("validation_share", self.validation_share, 0.0, 0.5),
        ];
        let counts = counts.map(|(name, value, least, most)| (name, value as f64, least, most));
        let chances = self.augment.by_name().map(|(name, value)| (name, value, 0.0, 1.0));
        match counts.into_iter().chain(numbers).chain(chances).find(|it| !(it.2..=it.3).contains(&it.1)) {
            Some((name, value, least, most)) => {
                Err(Error::Settings(format!("{name}: expected {least} to {most}, found {value}")))
            }
            None => Ok(()),
        }
    }

    /// Unless they are set, a run takes about as long on a small data set as on a middling one.
    pub fn epochs_for(&self, training_clips: usize) -> usize {
        self.epochs.unwrap_or(CLIPS_TO_SHOW[self.model as usize].div_ceil(training_clips).clamp(20, 300))
    }

    /// A linear warm-up, then half a cosine down to zero. `step` counts from 0.
    pub fn learning_rate_at(&self, step: usize, training_clips: usize) -> f32 {
        let (epochs, steps_per_epoch) = (self.epochs_for(training_clips), training_clips.div_ceil(self.batch_size));
        // A short run would otherwise end before its warm-up does.
        let warmup = (self.warmup_epochs.min(epochs) * steps_per_epoch).min(epochs * steps_per_epoch / 2);
        let factor = match step.checked_sub(warmup) {
            None => (step + 1) as f64 / warmup as f64,
            Some(_) if !self.decay_epochs.is_empty() => {
                0.1_f64.powi(self.decay_epochs.iter().filter(|&&epoch| epoch <= step / steps_per_epoch).count() as i32)
            }
            Some(since) => {
                let progress = since as f64 / (epochs * steps_per_epoch - warmup) as f64;
                (1.0 + (std::f64::consts::PI * progress).cos()) / 2.0
            }
        };
        (self.learning_rate * factor) as f32
    }
}

fn merge(base: &mut Table, overrides: Table) {
    for (key, value) in overrides {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(overrides)) => merge(base, overrides),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_warms_up_for_five_epochs_and_then_follows_a_cosine() {
        let rate = |step| Settings::new(Preset::Paper).learning_rate_at(step, 160);
        for (step, expected) in [(0, 6e-6), (24, 1.5e-4), (49, 3e-4), (50, 3e-4), (325, 1.5e-4), (599, 0.0)] {
            assert!((rate(step) - expected).abs() < 1e-8, "step {step}: {}", rate(step));
        }
    }

    #[test]
    fn a_config_changes_only_what_it_names() {
        let mut expected = Settings::new(Preset::Default);
        (expected.learning_rate, expected.architecture.width) = (1.0, 8);
        assert_eq!(
            Settings::new(Preset::Default).overridden("learning_rate = 1\narchitecture.width = 8").unwrap(),
            expected
        );
        assert!(expected.overridden("architecture.wdith = 8").unwrap_err().to_string().contains("wdith"));
    }
}
