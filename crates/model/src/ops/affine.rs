//! activation([parts side by side] × weight + bias), without copying the parts together.

use burn::tensor::Tensor;
use burn::tensor::activation::{relu, sigmoid};
use rten_simd::SimdUnaryOp;

use super::kernel::Record;
use super::product::{View, add_product};
use super::simd::{add_scaled, vectorised};
use super::{Kernel, Matrix, is_cpu};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Activation {
    None,
    Relu,
    Tanh,
    Sigmoid,
}

pub(crate) fn affine(
    parts: &[&Tensor<2>],
    weight: &Tensor<2>,
    bias: Option<&Tensor<2>>,
    then: Activation,
) -> Tensor<2> {
    if !is_cpu(&weight.device()) {
        return plain(parts, weight, bias, then);
    }
    let inputs: Vec<_> = parts.iter().copied().chain([weight]).chain(bias).collect();
    Affine { parts: parts.len(), then }.run(&inputs)
}

pub(super) fn plain(parts: &[&Tensor<2>], weight: &Tensor<2>, bias: Option<&Tensor<2>>, then: Activation) -> Tensor<2> {
    let product = Tensor::cat(parts.iter().copied().cloned().collect(), 1).matmul(weight.clone());
    let sum = bias.into_iter().fold(product, |sum, bias| sum + bias.clone());
    match then {
        Activation::None => sum,
        Activation::Relu => relu(sum),
        Activation::Tanh => sum.tanh(),
        Activation::Sigmoid => sigmoid(sum),
    }
}

/// Its inputs are the parts, the weight, and the bias if there is one.
#[derive(Debug)]
struct Affine {
    parts: usize,
    then: Activation,
}

/// Each part, with the range of the weight's values that it meets.
fn blocks(parts: &[Matrix], outputs: usize) -> impl Iterator<Item = (&Matrix, std::ops::Range<usize>)> {
    parts.iter().scan(0, move |end, part| {
        let start = std::mem::replace(end, *end + part.columns * outputs);
        Some((part, start..*end))
    })
}

impl Kernel for Affine {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let (parts, weight, bias) = (&inputs[..self.parts], &inputs[self.parts], inputs.get(self.parts + 1));
        let (rows, outputs) = (parts[0].rows, weight.columns);
        let mut sum = bias.map_or_else(|| vec![0.0; rows * outputs], |bias| bias.values().repeat(rows));
        for (part, block) in blocks(parts, outputs) {
            add_product(&mut sum, View::new(part.values(), part.columns), View::new(&weight.values()[block], outputs));
        }
        match self.then {
            Activation::None => {}
            // Not `max`, which would hide a NaN from the check on the loss.
            Activation::Relu => vectorised!(sum.iter_mut().for_each(|it| *it = if *it < 0.0 { 0.0 } else { *it })),
            Activation::Tanh => rten_vecmath::Tanh {}.map_mut(&mut sum),
            Activation::Sigmoid => rten_vecmath::Sigmoid {}.map_mut(&mut sum),
        }
        (Matrix::new(sum, rows, outputs), Vec::new())
    }

    fn backward(
        &self,
        Record { inputs, output, .. }: &Record,
        gradient: Matrix,
        wanted: &[bool],
    ) -> Vec<Option<Matrix>> {
        let (parts, weight, bias) = (&inputs[..self.parts], &inputs[self.parts], inputs.get(self.parts + 1));
        let outputs = weight.columns;
        let pairs = gradient.values().iter().zip(output.values());
        let gradient = match self.then {
            Activation::None => gradient.clone(),
            Activation::Relu => output.like(pairs.map(|(&slope, &y)| if y > 0.0 { slope } else { 0.0 }).collect()),
            Activation::Tanh => output.like(pairs.map(|(slope, y)| slope * (1.0 - y * y)).collect()),
            Activation::Sigmoid => output.like(pairs.map(|(slope, y)| slope * y * (1.0 - y)).collect()),
        };
        let slopes = View::new(gradient.values(), outputs);

        let (mut gradients, mut of_weight) = (Vec::new(), weight.zeroed());
        for ((part, block), &wanted) in blocks(parts, outputs).zip(wanted) {
            add_product(&mut of_weight[block.clone()], View::new(part.values(), part.columns).transposed(), slopes);
            gradients.push(wanted.then(|| {
                let mut of_part = part.zeroed();
                add_product(&mut of_part, slopes, View::new(&weight.values()[block], outputs).transposed());
                part.like(of_part)
            }));
        }
        gradients.push(Some(weight.like(of_weight)));
        gradients.extend(bias.map(|bias| {
            let mut of_bias = bias.zeroed();
            vectorised!(for row in gradient.each_row() {
                add_scaled(&mut of_bias, 1.0, row);
            });
            Some(bias.like(of_bias))
        }));
        gradients
    }
}
