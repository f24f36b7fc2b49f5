//! Which rows of one matrix (the sources) send to which rows of another (the targets).
//!
//! A value for each link is a column, `[links, 1]`. The dense form is the definition; the packed form
//! computes the same on the CPU, for the links that exist only.

use std::sync::Arc;

use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor};

use crate::ops::{self, LinkLists};

pub(crate) enum Links {
    /// `[groups, targets, sources]`, 1 where there is a link. Rows are in group order.
    Dense(Tensor<3>),
    Packed(Arc<LinkLists>, Device),
}

/// Far enough below any score for its softmax weight to be exactly zero.
const MASKED: f32 = -1e9;

impl Links {
    /// For each link, its source's value.
    pub fn of_sources(&self, column: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Dense(mask) => {
                let [groups, targets, sources] = mask.dims();
                column.clone().reshape([groups, 1, sources]).repeat_dim(1, targets).reshape([-1, 1])
            }
            Self::Packed(lists, _) => ops::rows(column, &lists.sources),
        }
    }

    /// The rows of the targets that need a key. One with a single link gives it all the weight, whatever the score.
    pub fn choosing(&self, targets: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Packed(lists, _) if lists.choosers.len() < targets.dims()[0] => ops::rows(targets, &lists.choosers),
            _ => targets.clone(),
        }
    }

    /// For each link, probeᵀ tanh(its source's key + its target's key). The targets are those of [`Self::choosing`].
    pub fn score(&self, [source_keys, target_keys]: [Tensor<2>; 2], probe: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Dense(mask) => {
                let ([groups, targets, sources], [width, _]) = (mask.dims(), probe.dims());
                let pairs =
                    source_keys.reshape([groups, 1, sources, width]) + target_keys.reshape([groups, targets, 1, width]);
                pairs.tanh().reshape([groups * targets * sources, width]).matmul(probe.clone())
            }
            Self::Packed(lists, _) => lists.score(&source_keys, &target_keys, probe),
        }
    }

    /// Weights that sum to one over each target's links, or to zero where it has none.
    pub fn softmax(&self, scores: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Dense(mask) => {
                let masked = scores.clone().reshape(mask.dims()) + (mask.clone().neg() + 1.0) * MASKED;
                (softmax(masked, 2) * mask.clone()).reshape([-1, 1])
            }
            Self::Packed(lists, _) => lists.softmax(scores),
        }
    }

    /// For each target, the weighted sum of its sources' rows. `weights` must be zero where there is no link.
    pub fn sum(&self, weights: &Tensor<2>, values: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Dense(mask) => {
                let ([groups, targets, sources], [_, width]) = (mask.dims(), values.dims());
                let sums =
                    weights.clone().reshape(mask.dims()).matmul(values.clone().reshape([groups, sources, width]));
                sums.reshape([groups * targets, width])
            }
            Self::Packed(lists, _) => lists.sum(weights, values),
        }
    }

    /// The values, but zero in the rows that stand for no link.
    pub fn where_linked(&self, values: Tensor<2>) -> Tensor<2> {
        match self {
            Self::Dense(mask) => values * mask.clone().reshape([-1, 1]),
            Self::Packed(..) => values,
        }
    }

    /// The same weight for each of a target's links.
    pub fn even_weights(&self) -> Tensor<2> {
        let (links, device) = match self {
            Self::Dense(mask) => (mask.shape().num_elements(), mask.device()),
            Self::Packed(lists, device) => (lists.sources.len(), device.clone()),
        };
        self.softmax(&Tensor::zeros([links, 1], &device))
    }

    /// For each target, the mean of its sources' rows; zero where it has none.
    pub fn mean(&self, values: &Tensor<2>) -> Tensor<2> {
        self.sum(&self.even_weights(), values)
    }
}
