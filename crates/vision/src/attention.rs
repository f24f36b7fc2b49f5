//! softmax(q kᵀ / √d) v, a few queries at a time: all the scores of a frame against its memories would be half a gigabyte.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use hypergrasp_model::ops::{self, Matrix};
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_tensor::prelude::*;

/// Within the smallest buffer that WebGPU promises.
const GPU_SCORES_AT_ONCE: usize = 1 << 24;
const CPU_QUERIES_AT_ONCE: usize = 96;

/// Each matrix has the rows of one window after another, and the columns of one head after another.
pub(crate) fn attention(
    query: &Tensor<2>,
    key: &Tensor<2>,
    value: &Tensor<2>,
    [windows, heads]: [usize; 2],
) -> Tensor<2> {
    let attend = if ops::is_cpu(&query.device()) { fused } else { plain };
    attend([query, key, value], [windows, heads], ((query.dims()[1] / heads) as f32).sqrt().recip())
}

fn plain(inputs: [&Tensor<2>; 3], [windows, heads]: [usize; 2], scale: f32) -> Tensor<2> {
    let [query, key, value] = inputs.map(|it| {
        let [rows, width] = it.dims();
        it.clone().reshape([windows, rows / windows, heads, width / heads]).swap_dims(1, 2)
    });
    let at_once = (GPU_SCORES_AT_ONCE / (inputs[1].dims()[0] * heads)).max(1);
    let attend = |query: Tensor<4>| softmax(query.matmul(key.clone().transpose()) * scale, 3).matmul(value.clone());
    let parts = query.split(at_once, 2).into_iter().map(attend).collect();
    Tensor::cat(parts, 2).swap_dims(1, 2).reshape([inputs[0].dims()[0], inputs[2].dims()[1]])
}

fn fused(inputs: [&Tensor<2>; 3], [windows, heads]: [usize; 2], scale: f32) -> Tensor<2> {
    let matrices = inputs.map(Matrix::of);
    let [queries, keys, values] = matrices.each_ref().map(|it| {
        NdTensorView::from_data([windows, it.rows / windows, heads, it.columns / heads], it.values())
            .permuted([0, 2, 1, 3])
    });
    let ([_, _, query_count, _], [_, _, key_count, width]) = (queries.shape(), values.shape());
    let mut by_head = vec![0.0; windows * heads * query_count * width];
    by_head.par_chunks_mut(query_count * width).enumerate().for_each(|(index, output)| {
        let [query, key, value] = [&queries, &keys, &values].map(|it| it.slice((index / heads, index % heads)));
        let packer = GemmExecutor::<f32>::new();
        let [key, value] = [key.transposed(), value].map(|it| packer.prepack_b(it));
        let attend = |scores: &mut Vec<f32>, (block, output): (usize, &mut [f32])| {
            let (first, rows, executor) =
                (block * CPU_QUERIES_AT_ONCE, output.len() / width, GemmExecutor::<f32>::new());
            let multiply = |product: &mut [f32], left: NdTensorView<f32, 2>, right, alpha| {
                let options = GemmOptions { alpha, ..GemmOptions::default() };
                executor
                    .gemm(product, GemmInputA::Unpacked(left), GemmInputB::Packed(right), options)
                    .expect("the shapes fit");
            };
            scores.resize(rows * key_count, 0.0);
            multiply(scores, query.slice(first..first + rows), &key, scale);
            for row in scores.chunks_exact_mut(key_count) {
                rten_vecmath::Softmax::new_mut(row).dispatch();
            }
            multiply(output, NdTensorView::from_data([rows, key_count], &scores[..]), &value, 1.0);
        };
        output.par_chunks_mut(CPU_QUERIES_AT_ONCE * width).enumerate().for_each_init(Vec::new, attend);
    });
    let output = NdTensorView::from_data([windows, heads, query_count, width], &by_head[..]).permuted([0, 2, 1, 3]);
    Matrix::new(output.to_vec(), windows * query_count, heads * width).into_tensor()
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Device, Distribution};

    use super::*;

    #[test]
    fn the_kernel_agrees_with_the_plain_form() {
        let random = |shape| Tensor::<2>::random(shape, Distribution::Normal(0.0, 1.0), &Device::flex());
        let (query, key, value) = (random([2 * 100, 3 * 8]), random([2 * 7, 3 * 8]), random([2 * 7, 3 * 5]));
        let [fused, plain] =
            [fused, plain].map(|attend| ops::host_values(&attend([&query, &key, &value], [2, 3], 0.4)));
        assert!(fused.len() == 200 * 15 && fused.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}
