//! The network's output for one clip, on the host.

use hypergrasp_tracks::Hypergraphs;
use hypergrasp_tracks::hypergraph::Hyperedge;

use crate::{Dimensions, Error, Output, ops};

#[derive(Debug, Clone)]
pub struct Inference {
    pub logits: Vec<f32>,
    /// ρ, for context steps too.
    pub over_time: Vec<f32>,
    /// The kept hyperedges, the most important first (section 3.5). Those of context steps have no importance.
    pub ranking: Vec<WeighedHyperedge>,
}

#[derive(Debug, Clone, Copy)]
pub struct WeighedHyperedge {
    pub hyperedge: Hyperedge,
    /// Its place among the clip's candidates.
    pub candidate: usize,
    /// α
    pub relevance: f32,
    /// η
    pub within_step: f32,
    /// ω = ρη, equation 3
    pub importance: f32,
}

impl Inference {
    pub async fn read(output: Output, clips: &[Hypergraphs], dimensions: &Dimensions) -> Result<Vec<Self>, Error> {
        let &Dimensions { steps, templates, classes, .. } = dimensions;
        let logits = ops::read(output.logits).await?;
        let relevance = ops::read(output.relevance).await?;
        let mut within_step = ops::read(output.within_step).await?;
        // A gated network's weights do not sum to one. η is each one's share all the same.
        let mut rest = &mut within_step[..];
        for step in output.slots.chunk_by(|a, b| a / templates == b / templates) {
            let weights = rest.split_off_mut(..step.len()).expect("a weight for each slot");
            let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        let over_time = ops::read(output.over_time).await?;
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(Error::NotFinite);
        }
        let inference = |(index, (clip, logits)): (usize, (&Hypergraphs, &[f32]))| {
            let weigh = |(candidate, &hyperedge): (usize, &Hyperedge)| {
                let step = index * steps + hyperedge.step;
                let row = output.slots.binary_search(&(step * templates + hyperedge.template)).ok()?;
                let importance = over_time[step] * within_step[row];
                let (relevance, within_step) = (relevance[row], within_step[row]);
                (within_step > 0.0).then_some(WeighedHyperedge {
                    hyperedge,
                    candidate,
                    relevance,
                    within_step,
                    importance,
                })
            };
            let mut ranking: Vec<_> = clip.candidates.iter().enumerate().filter_map(weigh).collect();
            ranking.sort_by(|a, b| b.importance.total_cmp(&a.importance));
            Self { logits: logits.to_vec(), over_time: over_time[index * steps..][..steps].to_vec(), ranking }
        };
        Ok(clips.iter().zip(logits.chunks_exact(classes)).enumerate().map(inference).collect())
    }

    pub fn best_class(&self) -> usize {
        best_class(&self.logits)
    }
}

pub fn best_class<T: PartialOrd>(scores: &[T]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

/// In double precision, since effects are differences between probabilities that may both be near 1.
pub fn softmax(logits: &[f32]) -> Vec<f64> {
    let highest = logits[best_class(logits)];
    let weights: Vec<_> = logits.iter().map(|logit| f64::from(logit - highest).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}
