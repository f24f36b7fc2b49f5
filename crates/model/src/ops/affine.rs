//! activation([parts side by side] × weight + addends), without copying the parts together.
//!
//! An addend has the output's shape, or is one row: a bias.

use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;

use super::kernel::Record;
use super::prepacked::Prepacked;
use super::product::{View, add_product, append_product};
use super::simd::{add_scaled, vectorised};
use super::{Activation, Kernel, Matrix, is_cpu};

/// `[inputs, outputs]`. It must always meet parts of the same widths.
#[derive(Debug, Clone)]
pub struct Weight {
    tensor: Tensor<2>,
    /// A block for each part, from the first prediction on. `None` in training, where a weight is used once.
    prepacked: Option<Arc<OnceLock<Vec<Prepacked>>>>,
}

impl From<Tensor<2>> for Weight {
    fn from(tensor: Tensor<2>) -> Self {
        Self { prepacked: (!tensor.device().is_autodiff()).then(Arc::default), tensor }
    }
}

pub fn affine(parts: &[&Tensor<2>], weight: &Weight, addends: &[&Tensor<2>], then: Activation) -> Tensor<2> {
    let Weight { tensor, prepacked } = weight;
    match is_cpu(&tensor.device()) {
        true => {
            Affine { parts: parts.len(), then, prepacked: prepacked.clone() }.run(&[parts, &[tensor], addends].concat())
        }
        false => plain(parts, tensor, addends, then),
    }
}

pub(super) fn plain(parts: &[&Tensor<2>], weight: &Tensor<2>, addends: &[&Tensor<2>], then: Activation) -> Tensor<2> {
    let product = Tensor::cat(parts.iter().copied().cloned().collect(), 1).matmul(weight.clone());
    then.plain(addends.iter().fold(product, |sum, &addend| sum + addend.clone()))
}

/// Its inputs are the parts, the weight and the addends.
#[derive(Debug)]
struct Affine {
    parts: usize,
    then: Activation,
    prepacked: Option<Arc<OnceLock<Vec<Prepacked>>>>,
}

/// Each part, with the rows of the weight that it meets.
fn blocks<'a>(parts: &'a [Matrix], weight: &'a Matrix) -> impl Iterator<Item = (&'a Matrix, &'a [f32])> {
    parts.iter().scan(weight.values(), |rest, part| Some((part, rest.split_off(..part.columns * weight.columns)?)))
}

impl Kernel for Affine {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let (parts, weight, addends) = (&inputs[..self.parts], &inputs[self.parts], &inputs[self.parts + 1..]);
        let pack = || blocks(parts, weight).map(|(_, block)| Prepacked::new(block, weight.columns)).collect();
        let (prepacked, mut sum) = (self.prepacked.as_ref().map(|cache| cache.get_or_init(pack)), Vec::new());
        for (index, (part, block)) in blocks(parts, weight).enumerate() {
            match prepacked {
                Some(prepacked) => prepacked[index].add_product(&mut sum, part.values()),
                None => add_product(&mut sum, View::new(part.values(), part.columns), View::new(block, weight.columns)),
            }
        }
        vectorised!(for (index, sum) in sum.chunks_exact_mut(weight.columns).enumerate() {
            for addend in addends {
                add_scaled(sum, 1.0, &addend.values()[if addend.rows == 1 { 0 } else { index * addend.columns }..]);
            }
        });
        self.then.apply(&mut sum);
        (Matrix::new(sum, parts[0].rows, weight.columns), Vec::new())
    }

    fn backward(
        &self,
        Record { inputs, output, .. }: &Record,
        gradient: Matrix,
        wanted: &[bool],
    ) -> Vec<Option<Matrix>> {
        let (parts, weight, addends) = (&inputs[..self.parts], &inputs[self.parts], &inputs[self.parts + 1..]);
        let gradient = self.then.slopes(gradient, output);
        let slopes = View::new(gradient.values(), weight.columns);

        let (mut gradients, mut of_weight) = (Vec::new(), Vec::with_capacity(weight.values().len()));
        for ((part, block), &wanted) in blocks(parts, weight).zip(wanted) {
            append_product(&mut of_weight, View::new(part.values(), part.columns).transposed(), slopes);
            gradients.push(wanted.then(|| {
                let mut of_part = Vec::new();
                append_product(&mut of_part, slopes, View::new(block, weight.columns).transposed());
                part.like(of_part)
            }));
        }
        gradients.push(Some(weight.like(of_weight)));
        let of_bias = |bias: &Matrix| {
            let mut sum = bias.zeroed();
            vectorised!(for row in gradient.each_row() {
                add_scaled(&mut sum, 1.0, row);
            });
            bias.like(sum)
        };
        gradients.extend(addends.iter().map(|it| Some(if it.rows == 1 { of_bias(it) } else { gradient.clone() })));
        gradients
    }
}
