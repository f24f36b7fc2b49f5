//! From training examples to the network's inputs and targets.

use hypergrasp_model::{Card, Design};
use hypergrasp_tracks::{Clip, Hypergraphs};

use crate::Settings;
use crate::augment::{self, Augment};
use crate::data::{Example, class_counts};
use crate::posing::PoseSettings;

const MOST_TEMPLATES_ON_TRIAL: usize = 3;

/// Some clips, as training shows them.
#[derive(Default)]
pub struct Shown {
    pub clips: Vec<Clip>,
    /// Only for the hypergraph network.
    pub graphs: Vec<Hypergraphs>,
    pub classes: Vec<usize>,
}

pub(crate) struct Lessons {
    card: Card,
    augment: Augment,
    pose: Option<PoseSettings>,
    /// By training clip: how often an epoch shows it. Their mean is 1.
    frequencies: Vec<f64>,
    /// By class, the class of its mirror image, where the schema allows one.
    mirror_classes: Vec<Option<usize>>,
    /// For discovery. If there are any, a clip shows only a few of these templates, drawn at random.
    pub on_trial: Vec<usize>,
}

impl Lessons {
    pub fn new(settings: &Settings, card: &Card, training: &[Example]) -> Self {
        let counts = class_counts(training);
        let emphasis = |class: &str| (counts[class] as f64).powf(-settings.class_balance);
        let total: f64 = counts.iter().map(|(class, &count)| count as f64 * emphasis(class)).sum();
        let mirror = &card.encoder.schema.mirror;
        // Only the skeleton network's input knows how to mirror keypoints.
        let can_mirror = mirror.keeps_labels && card.encoder.body.is_some() == card.encoder.posing.is_some();
        let mirror_class = |class: &String| {
            card.classes.iter().position(|it| it == mirror.label_of_image(class)).filter(|_| can_mirror)
        };
        Self {
            card: card.clone(),
            augment: settings.augment,
            pose: settings.pose,
            frequencies: training.iter().map(|it| emphasis(&it.label) * training.len() as f64 / total).collect(),
            on_trial: Vec::new(),
            mirror_classes: card.classes.iter().map(mirror_class).collect(),
        }
    }

    /// As many clips as there are, shuffled, as indices, each with a seed for its augmentation.
    ///
    /// Evenly spaced draws give each clip its frequency, rounded up or down: without balancing, exactly once.
    pub fn draw_epoch(&self, rng: &mut fastrand::Rng) -> Vec<(usize, u64)> {
        let (mut drawn, mut owed) = (Vec::new(), rng.f64());
        for (example, frequency) in self.frequencies.iter().enumerate() {
            owed += frequency;
            drawn.extend((0..owed as usize).map(|_| (example, rng.u64(..))));
            owed = owed.fract();
        }
        // Rounding errors could add or lose the very last draw.
        drawn.resize(self.frequencies.len(), (0, 0));
        rng.shuffle(&mut drawn);
        drawn
    }

    pub fn prepare(&self, training: &[Example], items: &[(usize, u64)]) -> Shown {
        let Card { encoder, classes, .. } = &self.card;
        let mut all = Shown::default();
        for (example, seed) in items.iter().map(|&(index, seed)| (&training[index], seed)) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut clip = example.clip.clone();
            let mut class = classes.binary_search(&example.label).expect("the classes come from the labels");
            if let Some(image) = self.mirror_classes[class].filter(|_| rng.f64() < self.augment.mirror) {
                augment::mirror(&mut clip, &encoder.schema);
                class = image;
            }
            match (&mut clip.poses, self.pose, &encoder.body) {
                (Some(poses), Some(settings), Some(body)) => settings.disturb(poses, body, &mut rng),
                _ => self.augment.disturb(&mut clip, encoder, &mut rng),
            }
            if self.card.design == Design::Hypergraph {
                let mut shown = encoder.hypergraphs(&clip);
                if !self.on_trial.is_empty() {
                    let count = rng.usize(1..=MOST_TEMPLATES_ON_TRIAL);
                    shown = shown.with_only(&rng.choose_multiple(self.on_trial.iter().copied(), count));
                }
                all.graphs.push(shown);
            }
            all.clips.push(clip);
            all.classes.push(class);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::{Encoder, Preset, Schema, Target};

    use super::*;
    use crate::data::examples;

    /// The target of a clip labelled "left", when every clip that may be mirrored is.
    fn target_under(schema: &str) -> Vec<usize> {
        let mut settings = Settings::new(Preset::Paper);
        settings.augment.mirror = 1.0;
        let encoder = Encoder::new(Schema::new(Preset::Paper, schema).unwrap(), settings.input);
        let recording = hypergrasp_simulate::scene(hypergrasp_simulate::Action::Wipe, 1);
        let example = Example { label: "left".into(), ..examples(&encoder, Target::Label, &recording).remove(0) };
        let card = Card::new(Preset::Paper, settings.architecture, encoder, vec!["left".into(), "right".into()]);
        Lessons::new(&settings, &card, std::slice::from_ref(&example)).prepare(&[example], &[(0, 1)]).classes
    }

    #[test]
    fn a_mirrored_clip_gets_the_swapped_label() {
        assert_eq!(target_under("mirror = { keeps_labels = true, swaps = [['right', 'left']] }"), [1]);
        assert_eq!(target_under(""), [0]);
    }
}
