//! Temperature scaling (Guo et al., 2017), and the error that it is to remove.

use hypergrasp_model::softmax;
use serde::{Deserialize, Serialize};

use crate::loss::smoothed_target;

const BINS: usize = 15;
const TEMPERATURES: [f32; 2] = [0.25, 8.0];

/// The temperature under which these logits make their true classes likeliest; 1 without any.
///
/// As in Platt's method, the targets allow for one more error than was seen. Or a few clips that are all right would
/// make every answer certain.
pub fn fit_temperature(cases: &[(&[f32], usize)]) -> f32 {
    let slope_at = |temperature: f32| {
        let slope = |&(logits, class): &(&[f32], usize)| {
            let targets = smoothed_target(class, logits.len(), 1.0 / (cases.len() + 2) as f32);
            let misses =
                tempered(logits, temperature).into_iter().zip(targets).map(|(it, target)| it - f64::from(target));
            misses.zip(logits).map(|(miss, &logit)| miss * f64::from(logit)).sum::<f64>()
        };
        cases.iter().map(slope).sum::<f64>()
    };
    // The loss is convex in 1 / temperature, and this is its slope there.
    let [mut low, mut high] = if cases.is_empty() { [1.0; 2] } else { TEMPERATURES };
    for _ in 0..12 {
        let middle = (low * high).sqrt();
        *(if slope_at(middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    (low * high).sqrt()
}

pub fn tempered(logits: &[f32], temperature: f32) -> Vec<f64> {
    softmax(&Vec::from_iter(logits.iter().map(|logit| logit / temperature)))
}

/// The answers whose confidence lies in one fifteenth of the range.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bin {
    pub answers: usize,
    pub confidence: f64,
    pub accuracy: f64,
}

/// The bins that are not empty, from each answer's confidence and whether it was right.
pub fn reliability(answers: impl IntoIterator<Item = (f64, bool)>) -> Vec<Bin> {
    let mut sums = [(0, 0.0, 0.0); BINS];
    for (claimed, is_right) in answers {
        let (count, confidence, right) = &mut sums[((claimed * BINS as f64) as usize).min(BINS - 1)];
        *count += 1;
        *confidence += claimed;
        *right += f64::from(is_right);
    }
    let bin = |(answers, confidence, right): (usize, f64, f64)| Bin {
        answers,
        confidence: confidence / answers as f64,
        accuracy: right / answers as f64,
    };
    sums.into_iter().filter(|sum| sum.0 > 0).map(bin).collect()
}

/// The expected calibration error.
pub fn calibration_error(bins: &[Bin]) -> f64 {
    let answers = bins.iter().map(|bin| bin.answers).sum::<usize>().max(1);
    bins.iter().map(|bin| bin.answers as f64 * (bin.confidence - bin.accuracy).abs()).sum::<f64>() / answers as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_temperature_that_made_the_labels() {
        let mut rng = fastrand::Rng::with_seed(1);
        let logits: Vec<[f32; 2]> = (0..20_000).map(|_| [0.0, 16.0 * rng.f32() - 8.0]).collect();
        let mut draw = |logit: f32| usize::from(rng.f32() < 1.0 / (1.0 + (-logit / 2.5).exp()));
        let cases: Vec<_> = logits.iter().map(|logits| (&logits[..], draw(logits[1]))).collect();
        assert!((fit_temperature(&cases) - 2.5).abs() < 0.1);
    }

    #[test]
    fn three_right_answers_do_not_make_it_certain() {
        let temperature = fit_temperature(&[(&[0.0, 5.0][..], 1); 3]);
        assert!((tempered(&[0.0, 5.0], temperature)[1] - 0.9).abs() < 1e-3);
        assert_eq!(fit_temperature(&[]), 1.0);
    }
}
