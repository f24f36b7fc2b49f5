//! How well a score of hyperedges agrees with intervals in which something is known to happen (section 4.7).

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Prediction;
use crate::prediction::{RankedHyperedge, Score};
use crate::schema::canonical;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Interval {
    pub frames: Range<u32>,
    /// The roles or tracks that take part; empty when that is not known.
    pub members: Vec<String>,
}

impl Interval {
    fn holds(&self, edge: &RankedHyperedge) -> bool {
        let joins =
            |name: &String| edge.tracks.contains(name) || edge.roles.iter().any(|it| canonical(it) == canonical(name));
        self.frames.contains(&edge.frame) && self.members.iter().all(joins)
    }
}

/// The items compared are hyperedges where the intervals name members, and otherwise whole steps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    /// The chance that an item inside the intervals ranks above one outside: the area under the ROC curve.
    pub rank: f64,
    /// The share of the score that lies inside. A negative effect counts as none.
    pub overlap: f64,
    /// The share of the items that lie inside, and so the overlap of a flat score.
    pub chance: f64,
}

impl Agreement {
    /// `None` unless the clip has items both inside and outside.
    pub fn new(prediction: &Prediction, score: Score, intervals: &[Interval]) -> Option<Self> {
        let items: Vec<_> = if intervals.iter().all(|interval| interval.members.is_empty()) {
            let is_inside = |frame| intervals.iter().any(|interval| interval.frames.contains(frame));
            prediction.by_step(score).into_iter().zip(prediction.frames.iter().map(is_inside)).collect()
        } else {
            let item = |edge| (score.of(edge), intervals.iter().any(|interval| interval.holds(edge)));
            prediction.hyperedges.iter().map(item).collect()
        };
        Self::of_items(&items)
    }

    fn of_items(items: &[(f32, bool)]) -> Option<Self> {
        let side = |inside| items.iter().filter(move |item| item.1 == inside).map(|item| item.0);
        let [inside, outside] = [true, false].map(|it| side(it).count() as f64);
        let wins = |a: f32| side(false).map(|b| f64::from(a > b) + 0.5 * f64::from(a == b)).sum::<f64>();
        let [held, missed] = [true, false].map(|it| side(it).map(|score| f64::from(score.max(0.0))).sum::<f64>());
        (inside * outside > 0.0).then(|| Self {
            rank: side(true).map(wins).sum::<f64>() / (inside * outside),
            overlap: held / (held + missed).max(f64::MIN_POSITIVE),
            chance: inside / (inside + outside),
        })
    }

    /// Each clip counts the same.
    pub fn mean(all: &[Self]) -> Option<Self> {
        let mean = |field: fn(&Self) -> f64| all.iter().map(field).sum::<f64>() / all.len() as f64;
        (!all.is_empty()).then(|| Self {
            rank: mean(|it| it.rank),
            overlap: mean(|it| it.overlap),
            chance: mean(|it| it.chance),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_hand_count() {
        // Of six pairs the inside wins four and ties one, which is scikit-learn's `roc_auc_score` of 0.75.
        let items = [(0.5, true), (0.125, true), (0.25, false), (0.125, false), (-0.5, false)];
        assert_eq!(Agreement::of_items(&items), Some(Agreement { rank: 0.75, overlap: 0.625, chance: 0.4 }));
        assert_eq!(Agreement::of_items(&items[..2]), None);
    }
}
