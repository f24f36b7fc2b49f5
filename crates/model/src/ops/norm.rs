//! LayerNorm(state + update).

use burn::tensor::Tensor;

use super::kernel::Record;
use super::simd::{dot, sum_over, vectorised};
use super::{Kernel, Matrix, is_cpu};

const EPSILON: f32 = 1e-5;

pub(crate) fn residual_norm(state: &Tensor<2>, update: &Tensor<2>, gain: &Tensor<2>, shift: &Tensor<2>) -> Tensor<2> {
    match is_cpu(&gain.device()) {
        true => ResidualNorm.run(&[state, update, gain, shift]),
        false => plain(state, update, gain, shift),
    }
}

pub(super) fn plain(state: &Tensor<2>, update: &Tensor<2>, gain: &Tensor<2>, shift: &Tensor<2>) -> Tensor<2> {
    let sum = state.clone() + update.clone();
    let centred = sum.clone() - sum.mean_dim(1);
    let deviation = ((centred.clone() * centred.clone()).mean_dim(1) + EPSILON).sqrt();
    centred / deviation * gain.clone() + shift.clone()
}

/// Saves, for each row, its standardised values and then 1 / its deviation.
#[derive(Debug)]
struct ResidualNorm;

impl Kernel for ResidualNorm {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let [state, update, gain, shift] = inputs else { unreachable!() };
        let (width, gain, shift) = (state.columns, gain.values(), shift.values());
        let (mut output, mut saved) =
            (Vec::with_capacity(state.rows * width), Vec::with_capacity(state.rows * (width + 1)));
        let mut standard = vec![0.0; width];
        vectorised!(for (state, update) in state.each_row().zip(update.each_row()) {
            let mean = sum_over(state, update, |a, b| a + b) / width as f32;
            for ((standard, state), update) in standard.iter_mut().zip(state).zip(update) {
                *standard = state + update - mean;
            }
            let scale = (dot(&standard, &standard) / width as f32 + EPSILON).sqrt().recip();
            standard.iter_mut().for_each(|value| *value *= scale);
            output.extend(standard.iter().zip(gain).zip(shift).map(|((value, gain), shift)| value * gain + shift));
            saved.extend_from_slice(&standard);
            saved.push(scale);
        });
        (state.like(output), saved)
    }

    fn backward(&self, Record { inputs, saved, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        let (gain, width) = (&inputs[2], gradient.columns);
        let (mut of_sum, mut of_gain, mut of_shift) = (gradient.zeroed(), gain.zeroed(), gain.zeroed());
        let (rows, gains) = (gradient.each_row().zip(saved.chunks_exact(width + 1)), gain.values());
        vectorised!(for ((slopes, saved), of_sum) in rows.zip(of_sum.chunks_exact_mut(width)) {
            let (standard, scale) = (&saved[..width], saved[width]);
            let (of_gain, of_shift, gains) = (&mut of_gain[..width], &mut of_shift[..width], &gains[..width]);
            for column in 0..width {
                of_gain[column] += slopes[column] * standard[column];
                of_shift[column] += slopes[column];
                of_sum[column] = slopes[column] * gains[column];
            }
            let (mean, along) = (dot(slopes, gains) / width as f32, dot(of_sum, standard) / width as f32);
            for (of_sum, standard) in of_sum.iter_mut().zip(standard) {
                *of_sum = scale * (*of_sum - mean - standard * along);
            }
        });
        let of_sum = gradient.like(of_sum);
        [of_sum.clone(), of_sum, gain.like(of_gain), gain.like(of_shift)].map(Some).to_vec()
    }
}
