//! The operations that the network is made of.
//!
//! Each has a plain Burn form, which is its definition and runs on GPUs, and a fused [`Kernel`] for the CPU.
//! The tests hold every kernel to its plain form, gradients included.

mod adamw;
mod affine;
mod along;
mod channels;
mod kernel;
mod links;
mod long_rows;
mod lookup;
mod norm;
mod pointwise;
mod prepacked;
mod product;
mod simd;
#[cfg(all(test, feature = "autodiff"))]
mod tests;

use burn::tensor::{Device, Distribution, Tensor, TensorData};

pub use adamw::{AdamWStep, Moments};
pub use affine::{Weight, affine};
pub(crate) use along::{Axis, Taps, mean_over, spread};
pub(crate) use channels::{BatchNorm, mix, product, split, stacked, statistics};
pub use kernel::Matrix;
use kernel::{Gather, Kernel};
pub(crate) use links::LinkLists;
pub use lookup::{Indices, rows};
pub(crate) use norm::residual_norm;
pub use pointwise::Activation;
pub(crate) use pointwise::{gated, larger};
pub use product::with_threads;

pub fn is_cpu(device: &Device) -> bool {
    device.clone().without_autodiff() == Device::flex()
}

/// `values` go row by row.
pub fn matrix(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// The values of a tensor that is on the CPU, row by row.
pub fn host_values(tensor: &Tensor<2>) -> Vec<f32> {
    Matrix::of(tensor).values().to_vec()
}

/// The values of a tensor on any device, row by row. A browser cannot block on its GPU, hence `async`.
pub async fn read(tensor: Tensor<2>) -> Result<Vec<f32>, crate::Error> {
    if is_cpu(&tensor.device()) {
        return Ok(host_values(&tensor));
    }
    let data =
        tensor.into_data_async().await.map_err(|error| crate::Error::Device(format!("the GPU failed: {error}")))?;
    Ok(data.iter().collect())
}

pub(crate) fn dropout(input: Tensor<2>, rate: f32, noise: &mut fastrand::Rng) -> Tensor<2> {
    let (shape, device, gain) = (input.dims(), input.device(), 1.0 / (1.0 - rate));
    if !is_cpu(&device) {
        return input * (Tensor::random(shape, Distribution::Bernoulli(f64::from(1.0 - rate)), &device) * gain);
    }
    // Burn's generator is global, so threads would draw from it in an order that no seed fixes.
    let mut bits = vec![0; 2 * shape[0] * shape[1]];
    noise.fill(&mut bits);
    let threshold = (rate * 65_536.0) as u16;
    let mask = bits.as_chunks().0.iter().map(|&bits| if u16::from_le_bytes(bits) < threshold { 0.0 } else { gain });
    input * matrix(mask.collect(), shape, &device)
}
