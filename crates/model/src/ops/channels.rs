//! For matrices with a long row for each channel.

use burn::tensor::Tensor;

use super::kernel::Record;
use super::long_rows::add_dots;
use super::product::{View, append_product};
use super::simd::{add_scaled, append, long_sum, vectorised};
use super::{Activation, Gather, Kernel, Matrix, is_cpu};

const EPSILON: f32 = 1e-5;

/// left × right, plus a column of biases.
pub fn product(left: &Tensor<2>, right: &Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
    match is_cpu(&left.device()) {
        true => Product { by_row: false }.run(&[&[left, right], bias.as_slice()].concat()),
        false => bias.into_iter().fold(left.clone().matmul(right.clone()), |sum, bias| sum + bias.clone()),
    }
}

/// Takes each row as a matrix with as many rows as the square one, and multiplies that by it.
pub fn mix(square: &Tensor<2>, input: &Tensor<2>) -> Tensor<2> {
    if is_cpu(&input.device()) { Product { by_row: true }.run(&[square, input]) } else { plain_mix(square, input) }
}

pub(super) fn plain_mix(square: &Tensor<2>, input: &Tensor<2>) -> Tensor<2> {
    let ([side, _], [rows, columns]) = (square.dims(), input.dims());
    square.clone().unsqueeze::<3>().matmul(input.clone().reshape([rows, side, columns / side])).reshape([rows, columns])
}

#[derive(Debug)]
struct Product {
    by_row: bool,
}

impl Product {
    /// The matrices that a right side, or a gradient, stands for, each with the length of its rows.
    fn blocks<'a>(&self, whole: &'a Matrix, left: &Matrix) -> impl Iterator<Item = (&'a [f32], usize)> + use<'a> {
        let (size, columns) = if self.by_row {
            (whole.columns, whole.columns / left.rows)
        } else {
            (whole.values().len(), whole.columns)
        };
        whole.values().chunks_exact(size).map(move |block| (block, columns))
    }
}

impl Kernel for Product {
    const NEEDS_OUTPUT: bool = false;

    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let (left, right) = (&inputs[0], &inputs[1]);
        let rows = if self.by_row { right.rows } else { left.rows };
        let (mut output, factor) = (Vec::with_capacity(rows * right.columns), View::new(left.values(), left.columns));
        self.blocks(right, left)
            .for_each(|(block, columns)| append_product(&mut output, factor, View::new(block, columns)));
        vectorised!(for (row, bias) in
            output.chunks_exact_mut(right.columns).zip(inputs.get(2).map_or(&[][..], Matrix::values))
        {
            row.iter_mut().for_each(|value| *value += bias);
        });
        (Matrix::new(output, rows, right.columns), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, wanted: &[bool]) -> Vec<Option<Matrix>> {
        let (left, right) = (&inputs[0], &inputs[1]);
        let (mut of_left, mut of_right) = (left.zeroed(), Vec::with_capacity(right.values().len()));
        let factor = View::new(left.values(), left.columns).transposed();
        for ((slopes, columns), (block, _)) in self.blocks(&gradient, left).zip(self.blocks(right, left)) {
            wanted[0].then(|| add_dots(&mut of_left, slopes, block, columns));
            wanted[1].then(|| append_product(&mut of_right, factor, View::new(slopes, columns)));
        }
        let of_bias = inputs.get(2).map(|bias| {
            bias.like(gradient.each_row().map(|row| vectorised!(long_sum(row, row, |it, _| it))).collect())
        });
        vec![wanted[0].then(|| left.like(of_left)), wanted[1].then(|| right.like(of_right)), of_bias]
    }
}

/// Each row's mean and variance, as columns.
pub fn statistics(input: &Tensor<2>) -> [Tensor<2>; 2] {
    if is_cpu(&input.device()) && !input.device().is_autodiff() {
        let input = Matrix::of(input);
        let (means, variances) = input.each_row().map(|row| vectorised!(moments(row))).unzip();
        return [means, variances].map(|it| Matrix::new(it, input.rows, 1).into_tensor());
    }
    let mean = input.clone().mean_dim(1);
    [mean.clone(), (input.clone() - mean).square().mean_dim(1)]
}

#[inline(always)]
fn moments(row: &[f32]) -> (f32, f32) {
    let mean = long_sum(row, row, |it, _| it) / row.len() as f32;
    (mean, long_sum(row, row, |it, _| (it - mean) * (it - mean)) / row.len() as f32)
}

/// activation(BatchNorm(input) + addend). The inputs are that, a column of gains, one of shifts, and any addend.
#[derive(Debug)]
pub struct BatchNorm {
    /// Means and variances in place of the batch's own. There is then no gradient.
    pub stored: Option<[Tensor<2>; 2]>,
    pub then: Activation,
}

impl BatchNorm {
    pub fn of(self, inputs: &[&Tensor<2>]) -> Tensor<2> {
        if is_cpu(&inputs[0].device()) { self.run(inputs) } else { self.plain(inputs) }
    }

    pub(super) fn plain(self, inputs: &[&Tensor<2>]) -> Tensor<2> {
        let [mean, variance] = self.stored.unwrap_or_else(|| statistics(inputs[0]));
        let scaled = (inputs[0].clone() - mean) * (inputs[1].clone() / (variance + EPSILON).sqrt());
        self.then.plain(inputs[2..].iter().fold(scaled, |sum, &it| sum + it.clone()))
    }
}

/// Saves each row's mean, and 1 / its deviation.
impl Kernel for BatchNorm {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let (input, gains, shifts) = (&inputs[0], inputs[1].values(), inputs[2].values());
        let stored = self.stored.as_ref().map(|it| it.each_ref().map(Matrix::of));
        let (mut output, mut saved) = (Vec::with_capacity(input.values().len()), Vec::new());
        for (index, row) in input.each_row().enumerate() {
            vectorised!({
                let (mean, variance) = match &stored {
                    Some([means, variances]) => (means.values()[index], variances.values()[index]),
                    None => moments(row),
                };
                let scale = (variance + EPSILON).sqrt().recip();
                let (gain, shift) = (scale * gains[index], shifts[index]);
                let normed = row.iter().map(move |value| (value - mean) * gain + shift);
                match inputs.get(3).map(|addend| &addend.values()[index * input.columns..]) {
                    Some(addend) => append(&mut output, normed.zip(addend).map(|(value, addend)| value + addend)),
                    None => append(&mut output, normed),
                }
                saved.extend([mean, scale]);
            });
            self.then.apply(&mut output[index * input.columns..]);
        }
        (input.like(output), saved)
    }

    fn backward(
        &self,
        Record { inputs, output, saved }: &Record,
        mut gradient: Matrix,
        _: &[bool],
    ) -> Vec<Option<Matrix>> {
        assert!(self.stored.is_none(), "training uses the batch's own statistics");
        let (input, gains) = (&inputs[0], &inputs[1]);
        let (mut of_gain, mut of_shift, mut of_addend) = (Vec::new(), Vec::new(), Vec::new());
        of_addend.reserve(inputs.get(3).map_or(0, |it| it.values().len()));
        // A row goes through every stage while it is in the caches, and ends as the input's gradient.
        let rows = input.each_row().zip(output.each_row()).zip(gradient.values_mut().chunks_exact_mut(input.columns));
        for (((row, output), slopes), (&[mean, scale], &gain)) in
            rows.zip(saved.as_chunks().0.iter().zip(gains.values()))
        {
            self.then.step_back(slopes, output);
            inputs.get(3).inspect(|_| of_addend.extend_from_slice(slopes));
            vectorised!({
                let (total, along) = (
                    long_sum(slopes, slopes, |it, _| it),
                    scale * long_sum(slopes, row, move |slope, it| slope * (it - mean)),
                );
                let (level, tilt, gain, mean) =
                    (total / row.len() as f32, along * scale / row.len() as f32, gain * scale, mean);
                for (slope, value) in slopes.iter_mut().zip(row) {
                    *slope = gain * (*slope - level - tilt * (value - mean));
                }
                of_gain.push(along);
                of_shift.push(total);
            });
        }
        let of_addend = inputs.get(3).map(|it| it.like(of_addend));
        vec![Some(gradient), Some(gains.like(of_gain)), Some(gains.like(of_shift)), of_addend]
    }
}

/// One under another.
pub fn stacked(parts: &[&Tensor<2>]) -> Tensor<2> {
    if is_cpu(&parts[0].device()) { Stack.run(parts) } else { Tensor::cat(parts.iter().copied().cloned().collect(), 0) }
}

#[derive(Debug)]
struct Stack;

impl Kernel for Stack {
    const NEEDS_INPUTS: bool = false;
    const NEEDS_OUTPUT: bool = false;

    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let values = Vec::from_iter(inputs.iter().map(Matrix::values)).concat();
        (Matrix::new(values, inputs.iter().map(|it| it.rows).sum(), inputs[0].columns), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        let starts = inputs.iter().scan(0, |start, input| Some(std::mem::replace(start, *start + input.rows)));
        starts.zip(inputs).map(|(start, input)| Some(gradient.some_rows(start, input.rows))).collect()
    }
}

/// Undoes [`stacked`], for parts of one size.
pub fn split<const PARTS: usize>(input: &Tensor<2>) -> [Tensor<2>; PARTS] {
    let rows = input.dims()[0] / PARTS;
    std::array::from_fn(|part| match is_cpu(&input.device()) {
        true => Rows { start: part * rows, rows }.run(input),
        false => input.clone().narrow(0, part * rows, rows),
    })
}

#[derive(Debug)]
struct Rows {
    start: usize,
    rows: usize,
}

impl Gather for Rows {
    fn forward(&self, input: &Matrix) -> Matrix {
        input.some_rows(self.start, self.rows)
    }

    fn scatter(&self, gradient: &Matrix, sum: &mut [f32]) {
        vectorised!(add_scaled(&mut sum[self.start * gradient.columns..], 1.0, gradient.values()));
    }
}
