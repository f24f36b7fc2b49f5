//! One AdamW update (Loshchilov and Hutter, 2019), with PyTorch's constants.

use burn::tensor::Tensor;

use super::simd::{add_scaled, vectorised};
use super::{Matrix, is_cpu};

const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// Values whose gradients are summed at once, while they are in the nearest cache.
const BLOCK: usize = 1024;

/// Running means of a parameter's gradient, and of its square.
pub type Moments = [Tensor<2>; 2];

#[derive(Debug, Clone, Copy)]
pub struct AdamWStep {
    shrink: f32,
    rate: f32,
    square_correction: f32,
}

impl AdamWStep {
    /// `number` counts steps from 1.
    pub fn new(number: usize, learning_rate: f32, weight_decay: f32) -> Self {
        let correction = |decay: f32| (1.0 - f64::from(decay).powf(number as f64)).recip() as f32;
        Self {
            shrink: 1.0 - learning_rate * weight_decay,
            rate: learning_rate * correction(MEAN_DECAY),
            square_correction: correction(SQUARE_DECAY),
        }
    }

    /// The gradient is the sum of `shares`, of which there must be at least one.
    pub fn apply(self, weight: Tensor<2>, moments: Moments, shares: &[Tensor<2>]) -> (Tensor<2>, Moments) {
        if is_cpu(&weight.device()) { self.fused(weight, moments, shares) } else { self.plain(weight, moments, shares) }
    }

    pub(super) fn plain(
        self,
        weight: Tensor<2>,
        [mean, square]: Moments,
        shares: &[Tensor<2>],
    ) -> (Tensor<2>, Moments) {
        let gradient = shares.iter().cloned().reduce(|sum, share| sum + share).expect("at least one");
        let mean = mean * MEAN_DECAY + gradient.clone() * (1.0 - MEAN_DECAY);
        let square = square * SQUARE_DECAY + gradient.clone() * gradient * (1.0 - SQUARE_DECAY);
        let direction = mean.clone() / ((square.clone() * self.square_correction).sqrt() + EPSILON);
        (weight * self.shrink - direction * self.rate, [mean, square])
    }

    fn fused(self, weight: Tensor<2>, [mean, square]: Moments, shares: &[Tensor<2>]) -> (Tensor<2>, Moments) {
        let [mut weight, mut mean, mut square] = [weight, mean, square].map(|tensor| Matrix::of(&tensor));
        let shares: Vec<_> = shares.iter().map(Matrix::of).collect();
        let [weights, means, squares] =
            [&mut weight, &mut mean, &mut square].map(|it| it.values_mut().chunks_mut(BLOCK));
        // An unused parameter's moments decay until they are subnormal, and arithmetic on those is very slow.
        let flushed = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
        vectorised!(for (block, ((weights, means), squares)) in weights.zip(means).zip(squares).enumerate() {
            let mut gradients = [0.0; BLOCK];
            for share in &shares {
                add_scaled(&mut gradients, 1.0, &share.values()[block * BLOCK..]);
            }
            for (((weight, mean), square), gradient) in weights.iter_mut().zip(means).zip(squares).zip(&gradients) {
                *mean = flushed(*mean * MEAN_DECAY + gradient * (1.0 - MEAN_DECAY));
                *square = flushed(*square * SQUARE_DECAY + gradient * gradient * (1.0 - SQUARE_DECAY));
                *weight =
                    *weight * self.shrink - *mean / ((*square * self.square_correction).sqrt() + EPSILON) * self.rate;
            }
        });
        (weight.into_tensor(), [mean.into_tensor(), square.into_tensor()])
    }
}
