//! What an epoch is judged by, and which one is kept.

use hypergrasp_model::Card;
use serde::{Deserialize, Serialize};

use crate::calibration::{fit_temperature, tempered};
use crate::data::Example;
use crate::metrics::{Answer, Families, Scores, mean};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    pub loss: f64,
    pub validation_accuracy: Option<f64>,
    pub validation_macro_f1: Option<f64>,
    /// The mean cross-entropy, after calibration.
    pub validation_loss: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeepBy {
    /// The paper's.
    MacroF1,
    /// On a few dozen clips the best epoch is only a lucky one, and the learning rate ends at zero.
    Last,
}

impl KeepBy {
    /// The latest of equals, and so the last without validation.
    pub fn best(self, history: &[Epoch]) -> Option<&Epoch> {
        let score = |epoch: &Epoch| match self {
            Self::MacroF1 => epoch.validation_macro_f1.unwrap_or(0.0),
            Self::Last => 0.0,
        };
        history.iter().max_by(|a, b| score(a).total_cmp(&score(b)))
    }
}

impl Epoch {
    /// From the uncalibrated logits of the validation clips. Also returns the temperature that suits them.
    pub(crate) fn new(number: usize, loss: f64, card: &Card, clips: &[Example], logits: &[Vec<f32>]) -> (Self, f32) {
        let cases = logits.iter().zip(clips);
        let known =
            cases.clone().filter_map(|(logits, it)| Some((&logits[..], card.classes.binary_search(&it.label).ok()?)));
        let known: Vec<_> = known.collect();
        let temperature = fit_temperature(&known);
        let answers: Vec<_> = cases.map(|(logits, it)| Answer::new(card, &tempered(logits, temperature), it)).collect();
        let scores = Some(Scores::new(&answers, &Families::new())).filter(|scores| scores.clips > 0);
        let (validation_accuracy, validation_macro_f1) = scores.map(|it| (it.accuracy, it.macro_f1)).unzip();
        let surprise = |&(logits, class): &(&[f32], usize)| -tempered(logits, temperature)[class].max(1e-30).ln();
        let validation_loss = mean(known.iter().map(surprise));
        (Self { number, loss, validation_accuracy, validation_macro_f1, validation_loss }, temperature)
    }
}
