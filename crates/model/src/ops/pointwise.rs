//! Operations on each value alone.

use burn::tensor::Tensor;
use burn::tensor::activation::{relu, sigmoid};
use rten_simd::SimdUnaryOp;

use super::kernel::Record;
use super::simd::vectorised;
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

/// A matrix like the first, from the values at each place of them all.
#[inline(always)]
fn each<const N: usize>(inputs: [&Matrix; N], value: impl Fn([f32; N]) -> f32) -> Matrix {
    let mut output = inputs[0].zeroed();
    vectorised!({
        let values = inputs.map(|it| &it.values()[..output.len()]);
        for (index, output) in output.iter_mut().enumerate() {
            *output = value(std::array::from_fn(|input| values[input][index]));
        }
    });
    inputs[0].like(output)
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
    pub(super) fn slopes(self, gradient: Matrix, output: &Matrix) -> Matrix {
        match self {
            Self::None => gradient,
            Self::Relu => each([&gradient, output], |[slope, y]| if y > 0.0 { slope } else { 0.0 }),
            Self::Tanh => each([&gradient, output], |[slope, y]| slope * (1.0 - y * y)),
            Self::Sigmoid => each([&gradient, output], |[slope, y]| slope * y * (1.0 - y)),
        }
    }
}

impl Kernel for Activation {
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
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        (each([&inputs[0], &inputs[1]], |[value, gate]| 2.0 * rectified(value) * gate), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        let of_input = each(
            [&gradient, &inputs[0], &inputs[1]],
            |[slope, value, gate]| if value > 0.0 { 2.0 * slope * gate } else { 0.0 },
        );
        vec![Some(of_input), Some(each([&gradient, &inputs[0]], |[slope, value]| 2.0 * slope * rectified(value)))]
    }
}

/// The larger of the two at each place.
pub fn larger(first: &Tensor<2>, second: &Tensor<2>) -> Tensor<2> {
    if is_cpu(&first.device()) { Larger.run(&[first, second]) } else { first.clone().max_pair(second.clone()) }
}

#[derive(Debug)]
struct Larger;

impl Kernel for Larger {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        (each([&inputs[0], &inputs[1]], |[a, b]| if a < b { b } else { a }), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        let share = |is_second: bool| {
            each([&gradient, &inputs[0], &inputs[1]], |[slope, a, b]| if (a < b) == is_second { slope } else { 0.0 })
        };
        vec![Some(share(false)), Some(share(true))]
    }
}
