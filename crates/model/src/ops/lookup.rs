//! Rows of a table, by index.

use std::sync::Arc;

use burn::tensor::Tensor;

use super::simd::{add_scaled, row, row_mut, vectorised};
use super::{Gather, Matrix, is_cpu, matrix};

pub type Indices = Arc<[u32]>;

pub fn rows(table: &Tensor<2>, indices: &Indices) -> Tensor<2> {
    if is_cpu(&table.device()) { Lookup(indices.clone()).run(table) } else { plain(table, indices) }
}

/// A product with one-hot rows: on a GPU the gradient of `select` adds its rows one after another.
pub(super) fn plain(table: &Tensor<2>, indices: &[u32]) -> Tensor<2> {
    let ([count, _], device) = (table.dims(), table.device());
    let wanted = matrix(indices.iter().map(|&index| index as f32).collect(), [indices.len(), 1], &device);
    let offered = matrix((0..count).map(|index| index as f32).collect(), [1, count], &device);
    (wanted - offered).equal_elem(0.0).float().matmul(table.clone())
}

#[derive(Debug)]
struct Lookup(Indices);

impl Gather for Lookup {
    fn forward(&self, table: &Matrix) -> Matrix {
        let mut output = Vec::with_capacity(self.0.len() * table.columns);
        self.0.iter().for_each(|&index| output.extend_from_slice(row(table.values(), index, table.columns)));
        Matrix::new(output, self.0.len(), table.columns)
    }

    fn scatter(&self, gradient: &Matrix, sum: &mut [f32]) {
        vectorised!(for (&index, slopes) in self.0.iter().zip(gradient.each_row()) {
            add_scaled(row_mut(sum, index, slopes.len()), 1.0, slopes);
        });
    }
}
