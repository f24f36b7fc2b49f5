//! The video-level baseline of section 4.3: a linear head on one vector of features for each clip.

use burn::tensor::{Device, Tensor};
use fastrand::Rng;
use hypergrasp_model::{Card, Weights, ops};

use crate::calibration::tempered;
use crate::data::Example;
use crate::lessons::Lessons;
use crate::loss::{cross_entropy, smoothed_target};
use crate::metrics::Answer;
use crate::{Epoch, Error, Job, Learner, Settings};

pub struct ProbeClips {
    pub examples: Vec<Example>,
    /// One for each example, all of one width.
    pub features: Vec<Vec<f32>>,
}

/// Trains by the same optimiser, schedule, sampling and choice of epoch as a network, and answers the test clips.
pub fn probe(settings: &Settings, card: &Card, mut sets: [ProbeClips; 3]) -> Result<Vec<Answer>, Error> {
    standardise(&mut sets);
    let [training, validation, test] = &sets;
    let (device, width, classes) = (Device::flex(), training.features[0].len(), card.classes.len());
    let zeros =
        [("weight", width), ("bias", 1)].map(|(name, rows)| (name.into(), Tensor::zeros([rows, classes], &device)));
    let (mut learner, lessons) =
        (Learner::new(zeros.into(), settings, &device), Lessons::new(settings, card, &training.examples));
    let forward = |weights: &Weights, rows: &[&[f32]], device: &Device| {
        ops::matrix(rows.concat(), [rows.len(), width], device).matmul(weights["weight"].clone())
            + weights["bias"].clone()
    };
    let logits_of = |weights: &Weights, clips: &ProbeClips| -> Vec<Vec<f32>> {
        clips.features.iter().map(|row| ops::host_values(&forward(weights, &[row], &device))).collect()
    };
    let loss_of = |items: &[(usize, u64)], Job { weights, device, .. }: &mut Job| {
        let class = |index: usize| card.classes.partition_point(|class| *class < training.examples[index].label);
        let targets =
            items.iter().flat_map(|it| smoothed_target(class(it.0), classes, settings.label_smoothing as f32));
        let rows: Vec<_> = items.iter().map(|it| &training.features[it.0][..]).collect();
        Ok(cross_entropy(forward(weights, &rows, device), targets.collect()))
    };

    let (mut rng, mut history, mut kept) = (Rng::with_seed(settings.seed.into()).fork(), Vec::new(), None);
    for number in 1..=settings.epochs_for(training.examples.len()) {
        let mut loss = 0.0;
        for items in lessons.draw_epoch(&mut rng).chunks(settings.batch_size) {
            let rate = settings.learning_rate_at(learner.steps_taken, training.examples.len());
            loss = ops::host_values(&learner.step(items, loss_of, [rate, settings.weight_decay as f32], &mut rng)?)[0];
        }
        if !loss.is_finite() {
            return Err(Error::NotFinite { epoch: number });
        }
        let logits = logits_of(&learner.weights, validation);
        let (epoch, temperature) = Epoch::new(number, loss.into(), card, &validation.examples, &logits);
        history.push(epoch);
        if settings.keep_by.best(&history).is_some_and(|best| best.number == number) {
            kept = Some((learner.weights.clone(), if settings.calibrate { temperature } else { 1.0 }));
        }
    }
    let (weights, temperature) = kept.expect("the first epoch is the best so far");
    let answer = |(logits, example): (Vec<f32>, _)| Answer::new(card, &tempered(&logits, temperature), example);
    Ok(logits_of(&weights, test).into_iter().zip(&test.examples).map(answer).collect())
}

/// By the training clips' mean and deviation, so that one learning rate suits every encoder. The head stays linear.
fn standardise(sets: &mut [ProbeClips; 3]) {
    let count = sets[0].features.len() as f64;
    for column in 0..sets[0].features[0].len() {
        let values = || sets[0].features.iter().map(|row| f64::from(row[column]));
        let mean = values().sum::<f64>() / count;
        let deviation = (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        let gain = if deviation > 0.0 { deviation.recip() } else { 0.0 };
        sets.iter_mut()
            .flat_map(|set| &mut set.features)
            .for_each(|row| row[column] = ((f64::from(row[column]) - mean) * gain) as f32);
    }
}
