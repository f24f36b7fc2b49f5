//! Operations on each value alone.

use burn::tensor::Tensor;
use burn::tensor::activation::{relu, sigmoid};
use rten_simd::SimdUnaryOp;

use super::kernel::Record;
use super::simd::{append, vectorised};
use super::{Kernel, Matrix, is_cpu};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Activation {
    None,
    Relu,
    Tanh,
    Sigmoid,
}

/// Not `max`, which would hide a NaN from the check on the loss.
#[inline(always)]
fn rectified(value: f32) -> f32 {
    if value < 0.0 { 0.0 } else { value }
}

/// A matrix of their shape, from their values at each place.
#[inline(always)]
fn each([first, second]: [&Matrix; 2], value: impl Fn(f32, f32) -> f32) -> Matrix {
    let mut output = Vec::new();
    vectorised!(append(&mut output, first.values().iter().zip(second.values()).map(|(&a, &b)| value(a, b))));
    first.like(output)
}

/// Splits a gradient between two inputs, by their values at each place. The first's share takes its memory.
#[inline(always)]
fn shared(mut gradient: Matrix, inputs: &[Matrix], shares: impl Fn(f32, f32, f32) -> [f32; 2]) -> Vec<Option<Matrix>> {
    let (slopes, mut of_second) = (gradient.values_mut(), Vec::new());
    let places = slopes.iter_mut().zip(inputs[0].values()).zip(inputs[1].values());
    vectorised!(append(
        &mut of_second,
        places.map(|((slope, &a), &b)| {
            let [first, second] = shares(*slope, a, b);
            *slope = first;
            second
        })
    ));
    vec![Some(gradient), Some(inputs[1].like(of_second))]
}

impl Activation {
    pub fn of(self, input: &Tensor<2>) -> Tensor<2> {
        if is_cpu(&input.device()) { self.run(&[input]) } else { self.plain(input.clone()) }
    }

    pub(super) fn plain(self, input: Tensor<2>) -> Tensor<2> {
        match self {
            Self::None => input,
            Self::Relu => relu(input),
            Self::Tanh => input.tanh(),
            Self::Sigmoid => sigmoid(input),
        }
    }

    pub(super) fn apply(self, values: &mut [f32]) {
        match self {
            Self::None => {}
            Self::Relu => vectorised!(values.iter_mut().for_each(|it| *it = rectified(*it))),
            Self::Tanh => rten_vecmath::Tanh {}.map_mut(values),
            Self::Sigmoid => rten_vecmath::Sigmoid {}.map_mut(values),
        }
    }

    /// The gradient before it, from that after it and its output.
    pub(super) fn slopes(self, mut gradient: Matrix, output: &Matrix) -> Matrix {
        if self != Self::None {
            self.step_back(gradient.values_mut(), output.values());
        }
        gradient
    }

    pub(super) fn step_back(self, slopes: &mut [f32], output: &[f32]) {
        let places = slopes.iter_mut().zip(output);
        vectorised!(match self {
            Self::None => {}
            Self::Relu => places.for_each(|(slope, &y)| *slope = if y > 0.0 { *slope } else { 0.0 }),
            Self::Tanh => places.for_each(|(slope, y)| *slope *= 1.0 - y * y),
            Self::Sigmoid => places.for_each(|(slope, y)| *slope *= y * (1.0 - y)),
        });
    }
}

impl Kernel for Activation {
    const NEEDS_INPUTS: bool = false;

    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let mut values = inputs[0].values().to_vec();
        self.apply(&mut values);
        (inputs[0].like(values), Vec::new())
    }

    fn backward(&self, Record { output, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        vec![Some(self.slopes(gradient, output))]
    }
}

/// ReLU(2 · input ⊙ gate), for a gate that is not negative.
pub fn gated(input: &Tensor<2>, gate: &Tensor<2>) -> Tensor<2> {
    if is_cpu(&input.device()) { Gated.run(&[input, gate]) } else { plain_gated(input, gate) }
}

pub(super) fn plain_gated(input: &Tensor<2>, gate: &Tensor<2>) -> Tensor<2> {
    relu(input.clone()) * gate.clone() * 2.0
}

#[derive(Debug)]
struct Gated;

impl Kernel for Gated {
    const NEEDS_OUTPUT: bool = false;

    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        (each([&inputs[0], &inputs[1]], |value, gate| 2.0 * rectified(value) * gate), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        shared(gradient, inputs, |slope, value, gate| {
            [if value > 0.0 { 2.0 * slope * gate } else { 0.0 }, 2.0 * slope * rectified(value)]
        })
    }
}

/// The larger of the two at each place.
pub fn larger(first: &Tensor<2>, second: &Tensor<2>) -> Tensor<2> {
    if is_cpu(&first.device()) { Larger.run(&[first, second]) } else { first.clone().max_pair(second.clone()) }
}

#[derive(Debug)]
struct Larger;

impl Kernel for Larger {
    const NEEDS_OUTPUT: bool = false;

    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        (each([&inputs[0], &inputs[1]], |a, b| if a < b { b } else { a }), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        shared(gradient, inputs, |slope, a, b| if a < b { [0.0, slope] } else { [slope, 0.0] })
    }
}
