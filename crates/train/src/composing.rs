//! The composition branch: samples of rare classes, put together from the features of other clips in the batch.

use std::collections::BTreeMap;

use fastrand::Rng;
use hypergrasp_model::composition::Phrases;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Composing {
    /// λ
    pub weight: f64,
    /// In each batch.
    pub samples: usize,
    /// Only classes with fewer training clips are composed.
    pub rare_below: usize,
    /// Labels to learn that no clip has.
    pub unseen: Vec<String>,
}

pub(crate) struct Composer {
    phrases: Phrases,
    rare: Vec<usize>,
    /// By slot: whether the classes' words differ there. Where they do not, its feature goes with the first verb's.
    tells: Vec<bool>,
    samples_a_clip: f64,
    pub weight: f32,
}

impl Composer {
    pub fn new(
        settings: &Composing,
        batch_size: usize,
        phrases: &Phrases,
        classes: &[String],
        counts: &BTreeMap<&str, usize>,
    ) -> Self {
        let is_rare = |&class: &usize| counts.get(classes[class].as_str()).copied().unwrap_or(0) < settings.rare_below;
        // The words of such a class would teach its twin's label as well as its own.
        let has_no_twin = |&class: &usize| phrases.words.iter().filter(|it| **it == phrases.words[class]).count() == 1;
        let differ = |slot: usize| phrases.words.iter().any(|it| it[slot] != phrases.words[0][slot]);
        let tells = Vec::from_iter((0..phrases.kinds.len()).map(differ));
        // With labels of one word, a composed sample would only be a copy of a real one.
        let can_compose = settings.weight > 0.0 && tells.iter().filter(|&&it| it).count() > 1;
        Self {
            rare: (0..classes.len()).filter(is_rare).filter(has_no_twin).filter(|_| can_compose).collect(),
            tells,
            phrases: phrases.clone(),
            samples_a_clip: settings.samples as f64 / batch_size as f64,
            weight: settings.weight as f32,
        }
    }

    /// From the classes of a batch's clips: each new sample's class, and by slot the clip that lends its feature.
    pub fn compose(&self, clips: &[usize], rng: &mut Rng) -> Vec<(usize, Vec<u32>)> {
        let words = &self.phrases.words;
        let lenders = |class: usize, slot: usize| {
            (0..clips.len() as u32).filter(move |&clip| words[clips[clip as usize]][slot] == words[class][slot])
        };
        let possible = Vec::from_iter(
            self.rare.iter().filter(|&&class| (0..self.tells.len()).all(|slot| lenders(class, slot).next().is_some())),
        );
        let sample = |_| {
            let class = **rng.choice(&possible)?;
            let chosen = Vec::from_iter(
                (0..self.tells.len()).filter_map(|slot| rng.choice(Vec::from_iter(lenders(class, slot)))),
            );
            Some((
                class,
                chosen.iter().zip(&self.tells).map(|(&clip, &tells)| if tells { clip } else { chosen[0] }).collect(),
            ))
        };
        (0..(self.samples_a_clip * clips.len() as f64).ceil() as usize).filter_map(sample).collect()
    }
}
