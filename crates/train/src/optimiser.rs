//! How a gradient changes a weight.

use burn::tensor::Tensor;
use hypergrasp_model::ops::{AdamWStep, Moments};
use serde::{Deserialize, Serialize};

const MOMENTUM: f32 = 0.9;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    AdamW,
    /// With momentum, and weight decay added to the gradient, as in PyTorch.
    Sgd,
    Nesterov,
}

impl Optimiser {
    /// `number` counts steps from 1, and the gradient is the sum of `shares`.
    pub(crate) fn apply(
        self,
        number: usize,
        [rate, decay]: [f32; 2],
        weight: Tensor<2>,
        moments: Moments,
        shares: &[Tensor<2>],
    ) -> (Tensor<2>, Moments) {
        if self == Self::AdamW {
            return AdamWStep::new(number, rate, decay).apply(weight, moments, shares);
        }
        let ([velocity, unused], gradient) =
            (moments, shares.iter().fold(weight.clone() * decay, |sum, it| sum + it.clone()));
        let velocity = velocity * MOMENTUM + gradient.clone();
        let direction = if self == Self::Nesterov { gradient + velocity.clone() * MOMENTUM } else { velocity.clone() };
        (weight - direction * rate, [velocity, unused])
    }
}

#[cfg(test)]
mod tests {
    use hypergrasp_model::ops::{host_values, matrix};

    use super::*;

    #[test]
    fn sgd_follows_pytorchs_rule() {
        let one = |value| matrix(vec![value], [1, 1], &burn::tensor::Device::flex());
        // By hand, at a rate of 0.1 and a decay of 0.5, for gradients of 1 and then 2.
        for (optimiser, expected) in [(Optimiser::Sgd, 0.4725), (Optimiser::Nesterov, 0.145_575)] {
            let step = |(weight, moments), gradient| optimiser.apply(1, [0.1, 0.5], weight, moments, &[one(gradient)]);
            let (weight, _) = [1.0, 2.0].into_iter().fold((one(1.0), [one(0.0), one(0.0)]), step);
            assert!((host_values(&weight)[0] - expected).abs() < 1e-6, "{optimiser:?}");
        }
    }
}
