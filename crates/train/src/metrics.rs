//! Accuracy and F1, as scikit-learn defines them.

use std::collections::BTreeSet;

use hypergrasp_model::{Inference, Model};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::data::Example;

const CLIPS_AT_ONCE: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub clips: usize,
    pub accuracy: f64,
    /// The mean over the classes that occur among the labels or the predictions.
    pub macro_f1: f64,
    pub classes: Vec<ClassScore>,
    /// Counts by true class, then by predicted class, in the order of `classes`.
    pub confusion: Vec<Vec<usize>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClassScore {
    pub name: String,
    pub clips: usize,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

impl Scores {
    /// From pairs of a true and a predicted class.
    pub fn new(outcomes: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let pairs = outcomes.iter().map(|(truth, predicted)| [truth.as_ref(), predicted.as_ref()]);
        let names: Vec<_> = pairs.clone().flatten().collect::<BTreeSet<_>>().into_iter().collect();
        let mut confusion = vec![vec![0; names.len()]; names.len()];
        for [truth, predicted] in pairs.map(|pair| pair.map(|name| names.partition_point(|&other| other < name))) {
            confusion[truth][predicted] += 1;
        }
        let ratio = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let score = |(class, name): (usize, &&str)| {
            let (right, clips) = (confusion[class][class], confusion[class].iter().sum());
            let called = confusion.iter().map(|row| row[class]).sum();
            let (precision, recall, f1) = (ratio(right, called), ratio(right, clips), ratio(2 * right, clips + called));
            ClassScore { name: (*name).into(), clips, precision, recall, f1 }
        };
        let classes: Vec<_> = names.iter().enumerate().map(score).collect();
        Self {
            clips: outcomes.len(),
            accuracy: ratio((0..names.len()).map(|class| confusion[class][class]).sum(), outcomes.len()),
            macro_f1: classes.iter().map(|class| class.f1).sum::<f64>() / names.len().max(1) as f64,
            classes,
            confusion,
        }
    }
}

/// Each example's label, with the model's answer. As in the paper, a clip with nothing in view counts too.
pub fn outcomes<'a>(model: &'a Model, examples: &'a [Example]) -> Result<Vec<(&'a str, &'a str)>, Error> {
    let classify = |examples: &[Example]| {
        let graphs: Vec<_> = examples.iter().map(|example| model.card.encoder.hypergraphs(&example.clip)).collect();
        Ok(pollster::block_on(model.infer(&graphs))?.iter().map(Inference::best_class).collect())
    };
    let batches: Result<Vec<Vec<_>>, Error> = match hypergrasp_model::ops::is_cpu(model.device()) {
        true => examples.par_chunks(CLIPS_AT_ONCE).map(classify).collect(),
        // GPU work stays on one thread.
        false => examples.chunks(16 * CLIPS_AT_ONCE).map(classify).collect(),
    };
    let answers = batches?.into_iter().flatten().map(|class| model.card.classes[class].as_str());
    Ok(examples.iter().map(|example| example.label.as_str()).zip(answers).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_scikit_learn() {
        // "d" is only predicted and "e" never is.
        let outcomes: Vec<_> = "a a a b b c c c c e".split(' ').zip("a b a b d c c a c c".split(' ')).collect();
        let scores = Scores::new(&outcomes);
        assert_eq!(scores.accuracy, 0.6);
        assert!((scores.macro_f1 - 0.383_333_333).abs() < 1e-8);
        assert_eq!(scores.confusion[2], [1, 0, 3, 0, 0]);
    }
}
