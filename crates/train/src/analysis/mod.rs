//! What is asked of a model beyond its labels. Findings add up over recordings and folds.

mod disturbance;
mod faithfulness;
mod segmentation;

use std::collections::BTreeMap;

use hypergrasp_model::{Effects, Model};
use hypergrasp_tracks::Recording;
use hypergrasp_tracks::contacts::{Agreement, Interval};
use hypergrasp_tracks::prediction::Score;
use pollster::block_on;
use serde::{Deserialize, Serialize};

pub use disturbance::Disturbance;
pub use faithfulness::{Curves, Faithfulness, ORDERS, SHARES, TOP_FIFTH};
pub use segmentation::{OVERLAPS, Segmentation, fit_timeline_temperature, timeline_cases};

use crate::Error;
use crate::data::examples;
use crate::metrics::{Answer, Families, Scores, answers};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Analysis {
    /// Counts by true class, then by predicted class.
    robustness: BTreeMap<Disturbance, BTreeMap<String, BTreeMap<String, usize>>>,
    pub faithfulness: Faithfulness,
    pub timeline: Segmentation,
    /// One for each clip that lies partly in a contact interval.
    pub agreement: BTreeMap<Score, Vec<Agreement>>,
}

pub struct Request<'a> {
    pub contacts: &'a [Interval],
    /// Removals are slow, so they are measured on one clip in this many.
    pub stride: usize,
    /// It should differ between recordings.
    pub seed: u64,
}

impl Analysis {
    pub fn new(
        model: &Model,
        recording: &Recording,
        Request { contacts, stride, seed }: Request,
    ) -> Result<Self, Error> {
        let (card, mut rng) = (&model.card, fastrand::Rng::with_seed(seed).fork());
        let all = examples(&card.encoder, card.target, recording);
        let sampled: Vec<_> = all.into_iter().skip(rng.usize(..stride)).step_by(stride).collect();
        let mut analysis = Self {
            faithfulness: Faithfulness::new(model, &sampled, rng.u64(..))?,
            timeline: Segmentation::new(recording, card.target, &block_on(model.timeline(recording, |_| ()))?),
            ..Self::default()
        };
        for disturbance in Disturbance::ALL {
            let Some(changed) = disturbance.apply(recording, &card.encoder.schema, &mut rng) else { continue };
            for answer in answers(model, &examples(&card.encoder, card.target, &changed))? {
                let truth = disturbance.label_after(answer.truth.clone(), &card.encoder.schema);
                analysis.count(disturbance, truth, answer.predicted, 1);
            }
        }
        if !contacts.is_empty() {
            let predictions = block_on(model.predict(recording, &recording.segments_or_whole(), Effects::Measure))?;
            let agreements = |score| predictions.iter().filter_map(|it| Agreement::new(it, score, contacts)).collect();
            analysis.agreement = Score::ALL.into_iter().map(|score| (score, agreements(score))).collect();
        }
        Ok(analysis)
    }

    fn count(&mut self, disturbance: Disturbance, truth: String, predicted: String, clips: usize) {
        *self.robustness.entry(disturbance).or_default().entry(truth).or_default().entry(predicted).or_default() +=
            clips;
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        for part in parts {
            for (&disturbance, confusion) in &part.robustness {
                for (truth, row) in confusion {
                    row.iter()
                        .for_each(|(called, &clips)| total.count(disturbance, truth.clone(), called.clone(), clips));
                }
            }
            total.faithfulness.add(&part.faithfulness);
            total.timeline.add(&part.timeline);
            part.agreement.iter().for_each(|(&score, all)| total.agreement.entry(score).or_default().extend(all));
        }
        total
    }

    /// Accuracy and macro-F1 under each disturbance that the schema allows.
    pub fn robustness(&self) -> BTreeMap<Disturbance, [f64; 2]> {
        let score = |confusion: &BTreeMap<String, BTreeMap<String, usize>>| {
            let cells = confusion
                .iter()
                .flat_map(|(truth, row)| row.iter().map(move |(called, &clips)| (truth, called, clips)));
            let cells: Vec<_> =
                cells.map(|(truth, called, clips)| (Answer::plain(truth, called, 1.0), clips)).collect();
            let scores =
                Scores::new(cells.iter().flat_map(|(it, clips)| std::iter::repeat_n(it, *clips)), &Families::new());
            [scores.accuracy, scores.macro_f1]
        };
        self.robustness.iter().map(|(&disturbance, confusion)| (disturbance, score(confusion))).collect()
    }
}
