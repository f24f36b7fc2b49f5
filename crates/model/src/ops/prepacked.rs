//! Products for prediction, by RTen. A clip has few rows, so it pays to rearrange each weight once and keep it.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

/// RTen's own eight rows need more registers than V8 has on x86-64.
const WASM_ROWS_AT_ONCE: usize = 6;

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
        let at_once = if cfg!(target_family = "wasm") { WASM_ROWS_AT_ONCE } else { (input.len() / depth).max(1) };
        for (sum, rows) in sum.chunks_mut(at_once * columns).zip(input.chunks(at_once * depth)) {
            let rows = GemmInputA::Unpacked(NdTensorView::from_data([rows.len() / depth, depth], rows));
            executor.gemm(sum, rows, weight, GemmOptions { beta, ..GemmOptions::default() }).expect("the shapes fit");
        }
    }
}
