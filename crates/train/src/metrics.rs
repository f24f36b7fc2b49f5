//! Accuracy and F1 as scikit-learn defines them, and the paper's scores of families of classes (section 4.3).

use std::collections::{BTreeMap, BTreeSet};

use hypergrasp_model::{Card, Model, best_class, softmax};
use hypergrasp_tracks::Target;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::calibration::{calibration_error, reliability};
use crate::data::Example;

/// Names of families, and their classes.
pub type Families = BTreeMap<String, Vec<String>>;

/// What a model said of one labelled clip.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub truth: String,
    pub predicted: String,
    pub confidence: f64,
    /// For each part that the labels decide, by the summed probabilities of the classes that share a value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<Target, Answer>,
}

impl Answer {
    pub fn plain(truth: &str, predicted: &str, confidence: f64) -> Self {
        Self { truth: truth.into(), predicted: predicted.into(), confidence, parts: BTreeMap::new() }
    }

    /// `names` has one for each probability, and may repeat.
    fn among(names: &[String], probabilities: &[f64], truth: &str) -> Self {
        let mut sums = BTreeMap::<_, f64>::new();
        names.iter().zip(probabilities).for_each(|(name, probability)| *sums.entry(name).or_default() += probability);
        let (names, sums): (Vec<_>, Vec<_>) = sums.into_iter().unzip();
        let best = best_class(&sums);
        Self::plain(truth, names[best], sums[best])
    }

    pub fn new(card: &Card, probabilities: &[f64], example: &Example) -> Self {
        let part = |(&part, values): (&Target, &Vec<String>)| {
            Some((part, Self::among(values, probabilities, &part.of(&example.segment)?)))
        };
        let parts = card.parts.iter().filter_map(part).collect();
        Self { parts, ..Self::among(&card.classes, probabilities, &example.label) }
    }

    pub fn is_right(&self) -> bool {
        self.truth == self.predicted
    }
}

pub fn logits(model: &Model, examples: &[Example]) -> Result<Vec<Vec<f32>>, Error> {
    Ok(pollster::block_on(model.classify(&Vec::from_iter(examples.iter().map(|example| &example.clip))))?)
}

/// As in the paper, a clip with nothing in view counts too.
pub fn answers(model: &Model, examples: &[Example]) -> Result<Vec<Answer>, Error> {
    let logits = logits(model, examples)?;
    Ok(logits.iter().zip(examples).map(|(logits, it)| Answer::new(&model.card, &softmax(logits), it)).collect())
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub clips: usize,
    pub accuracy: f64,
    /// Each mean F1 is over the classes that occur among the labels or the predictions.
    pub macro_f1: f64,
    /// HO-F1: over the classes of all the families, each once.
    pub higher_order_f1: Option<f64>,
    pub family_f1: BTreeMap<String, f64>,
    pub calibration_error: f64,
    pub classes: Vec<ClassScore>,
    /// Counts by true class, then by predicted class, in the order of `classes`.
    pub confusion: Vec<Vec<usize>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<Target, Scores>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClassScore {
    pub name: String,
    pub clips: usize,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

#[derive(Clone, Default)]
pub(crate) struct ClassCounts {
    pub right: usize,
    pub clips: usize,
    pub called: usize,
}

impl ClassCounts {
    /// The class must occur.
    pub fn f1(&self) -> f64 {
        2.0 * self.right as f64 / (self.clips + self.called) as f64
    }
}

impl Scores {
    pub fn new<'a>(answers: impl IntoIterator<Item = &'a Answer>, families: &Families) -> Self {
        Self::of(&Vec::from_iter(answers), families)
    }

    fn of(answers: &[&Answer], families: &Families) -> Self {
        let pairs = answers.iter().map(|answer| [answer.truth.as_str(), answer.predicted.as_str()]);
        let names: Vec<_> = pairs.clone().flatten().collect::<BTreeSet<_>>().into_iter().collect();
        let mut confusion = vec![vec![0; names.len()]; names.len()];
        for [truth, predicted] in pairs.map(|pair| pair.map(|name| names.partition_point(|&other| other < name))) {
            confusion[truth][predicted] += 1;
        }
        let ratio = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let score = |(class, name): (usize, &&str)| {
            let (right, clips) = (confusion[class][class], confusion[class].iter().sum());
            let called = confusion.iter().map(|row| row[class]).sum();
            let (precision, recall, f1) =
                (ratio(right, called), ratio(right, clips), ClassCounts { right, clips, called }.f1());
            ClassScore { name: (*name).into(), clips, precision, recall, f1 }
        };
        let classes: Vec<_> = names.iter().enumerate().map(score).collect();
        let mean_f1 =
            |counts: &dyn Fn(&String) -> bool| mean(classes.iter().filter(|it| counts(&it.name)).map(|it| it.f1));
        let family =
            |(name, members): (&String, &Vec<String>)| Some((name.clone(), mean_f1(&|it| members.contains(it))?));
        let part = |part: Target| {
            let answers: Vec<_> = answers.iter().filter_map(|answer| answer.parts.get(&part)).collect();
            (!answers.is_empty()).then(|| (part, Self::of(&answers, &Families::new())))
        };
        Self {
            clips: answers.len(),
            accuracy: ratio((0..names.len()).map(|class| confusion[class][class]).sum(), answers.len()),
            macro_f1: mean_f1(&|_| true).unwrap_or(0.0),
            higher_order_f1: mean_f1(&|name| families.values().any(|members| members.contains(name))),
            family_f1: families.iter().filter_map(family).collect(),
            calibration_error: calibration_error(&reliability(answers.iter().map(|it| (it.confidence, it.is_right())))),
            parts: Target::PARTS.into_iter().filter_map(part).collect(),
            classes,
            confusion,
        }
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_scikit_learn() {
        // "d" is only predicted and "e" never is.
        let pairs = "a a a b b c c c c e".split(' ').zip("a b a b d c c a c c".split(' '));
        let confidences = [0.95, 0.95, 0.95, 0.95, 0.5, 0.5, 0.5, 0.5, 0.5, 1.0];
        let answers: Vec<_> =
            pairs.zip(confidences).map(|((truth, called), it)| Answer::plain(truth, called, it)).collect();
        let family = |name: &str, classes: &str| (name.into(), classes.split(' ').map(String::from).collect());
        let scores =
            Scores::new(&answers, &[family("first", "a b"), family("second", "b e"), family("absent", "z")].into());
        assert_eq!((scores.accuracy, &scores.confusion[2][..]), (0.6, &[1, 0, 3, 0, 0][..]));
        assert_eq!(scores.family_f1.len(), 2);
        // `f1_score` with average="macro", and `labels` for the last three.
        let ours =
            [scores.macro_f1, scores.higher_order_f1.unwrap(), scores.family_f1["first"], scores.family_f1["second"]];
        assert!(
            ours.iter().zip([0.383_333_333, 0.388_888_889, 0.583_333_333, 0.25]).all(|(a, b)| (a - b).abs() < 1e-8)
        );
        // By hand: one bin is 3 of 5 right at a mean of 0.96, and the other 3 of 5 at 0.5.
        assert!((scores.calibration_error - 0.23).abs() < 1e-12);
    }

    #[test]
    fn a_part_goes_by_the_summed_probability_of_its_classes() {
        let answer = Answer::among(&["pull", "push", "push"].map(String::from), &[0.375, 0.375, 0.25], "push");
        assert_eq!(answer, Answer::plain("push", "push", 0.625));
    }
}
