//! Work along one axis of a matrix whose values are `[outer, length, inner]`.

use burn::tensor::Tensor;

use super::kernel::Record;
use super::simd::{add_scaled, vectorised};
use super::{Gather, Kernel, Matrix, is_cpu};

#[derive(Debug, Clone, Copy)]
pub struct Axis {
    pub length: usize,
    /// The values from one place on it to the next.
    pub inner: usize,
}

impl Axis {
    fn view(self, input: &Tensor<2>) -> Tensor<3> {
        let [rows, columns] = input.dims();
        input.clone().reshape([rows * columns / (self.length * self.inner), self.length, self.inner])
    }
}

/// The axis must lie within a row.
pub fn mean_over(input: &Tensor<2>, axis: Axis) -> Tensor<2> {
    if is_cpu(&input.device()) { Mean(axis).run(input) } else { plain_mean(input, axis) }
}

pub(super) fn plain_mean(input: &Tensor<2>, axis: Axis) -> Tensor<2> {
    axis.view(input).mean_dim(1).reshape([input.dims()[0], input.dims()[1] / axis.length])
}

/// Gives a matrix that lacks this axis the same values all along it.
pub fn spread(input: &Tensor<2>, axis: Axis) -> Tensor<2> {
    if is_cpu(&input.device()) { Spread(axis).run(&[input]) } else { plain_spread(input, axis) }
}

pub(super) fn plain_spread(input: &Tensor<2>, axis: Axis) -> Tensor<2> {
    let [rows, columns] = input.dims();
    let (lone, ones) = (Axis { length: 1, ..axis }.view(input), Tensor::ones([1, axis.length, 1], &input.device()));
    (lone * ones).reshape([rows, columns * axis.length])
}

fn summed(input: &Matrix, Axis { length, inner }: Axis, scale: f32) -> Matrix {
    let mut sums = vec![0.0; input.values().len() / length];
    vectorised!(for (sum, block) in sums.chunks_exact_mut(inner).zip(input.values().chunks_exact(length * inner)) {
        match inner {
            1 => sum[0] = scale * block.iter().sum::<f32>(),
            _ => block.chunks_exact(inner).for_each(|run| add_scaled(sum, scale, run)),
        }
    });
    Matrix::new(sums, input.rows, input.columns / length)
}

fn repeated(input: &Matrix, Axis { length, inner }: Axis) -> Matrix {
    let mut output = Vec::with_capacity(input.values().len() * length);
    for run in input.values().chunks_exact(inner) {
        let (start, end) = (output.len(), output.len() + length * inner);
        output.extend_from_slice(run);
        while output.len() < end {
            output.extend_from_within(start..start + (output.len() - start).min(end - output.len()));
        }
    }
    Matrix::new(output, input.rows, input.columns * length)
}

#[derive(Debug)]
struct Mean(Axis);

impl Gather for Mean {
    fn forward(&self, input: &Matrix) -> Matrix {
        summed(input, self.0, (self.0.length as f32).recip())
    }

    fn scatter(&self, gradient: &Matrix, sum: &mut [f32]) {
        let Axis { length, inner } = self.0;
        vectorised!(for (block, slopes) in
            sum.chunks_exact_mut(length * inner).zip(gradient.values().chunks_exact(inner))
        {
            for run in block.chunks_exact_mut(inner) {
                add_scaled(run, (length as f32).recip(), slopes);
            }
        });
    }
}

#[derive(Debug)]
struct Spread(Axis);

impl Kernel for Spread {
    const NEEDS_INPUTS: bool = false;
    const NEEDS_OUTPUT: bool = false;

    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        (repeated(&inputs[0], self.0), Vec::new())
    }

    fn backward(&self, _: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        vec![Some(summed(&gradient, self.0, 1.0))]
    }
}

/// Copies of a matrix one under another, each read from some places ahead along an axis. Past its ends are zeros.
#[derive(Debug, Clone)]
pub struct Taps {
    pub axis: Axis,
    pub offsets: Vec<isize>,
    /// Only every so many places are kept. If that is not all, the axis must lie within a row.
    pub stride: usize,
}

impl Taps {
    pub fn of(self, input: &Tensor<2>) -> Tensor<2> {
        if is_cpu(&input.device()) { self.run(input) } else { self.plain(input) }
    }

    fn kept(&self) -> usize {
        self.axis.length.div_ceil(self.stride)
    }

    pub(super) fn plain(&self, input: &Tensor<2>) -> Tensor<2> {
        let (view, [rows, columns], Axis { length, inner }) = (self.axis.view(input), input.dims(), self.axis);
        let (outer, reach) =
            (view.dims()[0], self.offsets.iter().map(|it| it.unsigned_abs()).max().unwrap_or(0) + self.stride);
        let margin = Tensor::zeros([outer, reach, inner], &input.device());
        let padded = Tensor::cat(vec![margin.clone(), view, margin], 1);
        let tap = |&offset: &isize| {
            let shifted = padded.clone().narrow(1, reach.strict_add_signed(offset), self.kept() * self.stride);
            shifted
                .reshape([outer * self.kept(), self.stride, inner])
                .narrow(1, 0, 1)
                .reshape([rows, columns * self.kept() / length])
        };
        Tensor::cat(self.offsets.iter().map(tap).collect(), 0)
    }

    /// Calls `copy` with where a run starts in the output and in the input, and its length.
    #[inline(always)]
    fn each_run(&self, values: usize, mut copy: impl FnMut(usize, usize, usize)) {
        let (Axis { length, inner }, stride, kept) = (self.axis, self.stride, self.kept());
        let outer = values / (length * inner);
        for (tap, &offset) in self.offsets.iter().enumerate() {
            let [first, end] =
                [0, length as isize].map(|edge| ((edge - offset).max(0) as usize).div_ceil(stride).min(kept));
            let together = if stride == 1 { (end - first).max(1) } else { 1 };
            for block in 0..outer {
                for place in (first..end).step_by(together) {
                    let source = block * length + (place * stride).strict_add_signed(offset);
                    copy(((tap * outer + block) * kept + place) * inner, source * inner, together * inner);
                }
            }
        }
    }
}

impl Gather for Taps {
    fn forward(&self, input: &Matrix) -> Matrix {
        let (values, rows) = (input.values(), input.rows * self.offsets.len());
        let columns = input.columns * self.kept() / self.axis.length;
        let mut output = vec![0.0; rows * columns];
        vectorised!(self.each_run(
            values.len(),
            #[inline(always)]
            |to, from, count| add_scaled(&mut output[to..to + count], 1.0, &values[from..])
        ));
        Matrix::new(output, rows, columns)
    }

    fn scatter(&self, gradient: &Matrix, sum: &mut [f32]) {
        let slopes = gradient.values();
        vectorised!(self.each_run(
            sum.len(),
            #[inline(always)]
            |to, from, count| add_scaled(&mut sum[from..from + count], 1.0, &slopes[to..])
        ));
    }
}
