//! Products with a weight that was rearranged once, for the browser.
//!
//! There `gemm` spends a tenth of a prediction rearranging weights, and RTen can keep them rearranged.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

/// RTen's own eight rows need more registers than V8 has on x86-64.
const ROWS_AT_ONCE: usize = 6;

/// A weight's blocks, from its first use on.
pub(super) type Cache = std::sync::Arc<std::sync::OnceLock<Vec<Prepacked>>>;

pub(super) struct Prepacked(PackedBMatrix<f32>);

impl std::fmt::Debug for Prepacked {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Prepacked")
    }
}

impl Prepacked {
    pub fn new(weight: &[f32], columns: usize) -> Self {
        let executor = GemmExecutor::<f32>::new();
        Self(executor.prepack_b(NdTensorView::from_data([weight.len() / columns, columns], weight)))
    }

    /// sum += input × weight, where an empty `sum` stands for zeros.
    pub fn add_product(&self, sum: &mut Vec<f32>, input: &[f32]) {
        let (executor, weight) = (GemmExecutor::<f32>::new(), GemmInputB::Packed(&self.0));
        let (depth, columns) = (weight.rows(), weight.cols());
        let beta = f32::from(!sum.is_empty());
        sum.resize(input.len() / depth * columns, 0.0);
        for (sum, rows) in sum.chunks_mut(ROWS_AT_ONCE * columns).zip(input.chunks(ROWS_AT_ONCE * depth)) {
            let rows = GemmInputA::Unpacked(NdTensorView::from_data([rows.len() / depth, depth], rows));
            executor.gemm(sum, rows, weight, GemmOptions { beta, ..GemmOptions::default() }).expect("the shapes fit");
        }
    }
}
