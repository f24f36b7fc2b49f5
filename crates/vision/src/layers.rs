//! The ordinary layers, with weights as PyTorch stores them.

use burn::tensor::{Tensor, activation, module};
use hypergrasp_model::ops::{self, Activation, Matrix, Weight};
use rten_simd::SimdUnaryOp;

use crate::Error;
use crate::grid::{Patches, side_of, untiled};
use crate::weights::Weights;

pub(crate) struct Linear {
    weight: Weight,
    bias: Tensor<2>,
}

impl Linear {
    /// `weight` is `[inputs, outputs]`.
    pub fn from_parts(weight: Tensor<2>, bias: Tensor<2>) -> Self {
        Self { weight: weight.into(), bias }
    }

    /// Also reads a convolution of size one.
    pub fn new(weights: Weights) -> Result<Self, Error> {
        let (values, shape) = weights.values("weight")?;
        let shape = [shape[0], values.len() / shape[0]];
        Ok(Self::from_parts(ops::matrix(values, shape, weights.device).transpose(), weights.matrix("bias")?))
    }

    pub fn forward(&self, input: &Tensor<2>) -> Tensor<2> {
        self.then(input, None, Activation::None)
    }

    pub fn onto(&self, residual: &Tensor<2>, input: &Tensor<2>) -> Tensor<2> {
        self.then(input, Some(residual), Activation::None)
    }

    pub fn then(&self, input: &Tensor<2>, residual: Option<&Tensor<2>>, activation: Activation) -> Tensor<2> {
        ops::affine(&[input], &self.weight, &Vec::from_iter([&self.bias].into_iter().chain(residual)), activation)
    }
}

/// A linear map of each patch.
pub(crate) struct Convolution {
    patches: Patches,
    linear: Linear,
}

impl Convolution {
    /// `kernel` is `[outputs, inputs, size, size]`.
    pub fn from_parts(kernel: Tensor<4>, bias: Tensor<2>, stride: usize) -> Self {
        let [outputs, inputs, size, _] = kernel.dims();
        let weight = kernel.permute([2, 3, 1, 0]).reshape([size * size * inputs, outputs]);
        Self { patches: Patches::centred(size, stride), linear: Linear::from_parts(weight, bias) }
    }

    pub fn new(weights: Weights, stride: usize) -> Result<Self, Error> {
        Ok(Self::from_parts(weights.tensor("weight")?, weights.matrix("bias")?, stride))
    }

    pub fn then(&self, map: &Tensor<2>, residual: Option<&Tensor<2>>, activation: Activation) -> Tensor<2> {
        let Patches { size, stride, .. } = self.patches;
        let patches = if size * stride == 1 { map.clone() } else { self.patches.of(map, side_of(map)) };
        let [rows, width] = patches.dims();
        self.linear.then(&patches.reshape([rows / (size * size), size * size * width]), residual, activation)
    }

    pub fn forward(&self, map: &Tensor<2>) -> Tensor<2> {
        self.then(map, None, Activation::None)
    }
}

/// A transposed convolution of size and stride two: each place becomes four.
pub(crate) struct Upscale(Linear);

impl Upscale {
    pub fn new(weights: Weights) -> Result<Self, Error> {
        let kernel = weights.tensor::<4>("weight")?;
        let [inputs, outputs, ..] = kernel.dims();
        let weight = kernel.permute([0, 2, 3, 1]).reshape([inputs, 4 * outputs]);
        Ok(Self(Linear::from_parts(weight, weights.matrix("bias")?.repeat_dim(1, 4))))
    }

    pub fn forward(&self, map: &Tensor<2>) -> Tensor<2> {
        let tiles = self.0.forward(map);
        let [rows, width] = tiles.dims();
        untiled(&tiles.reshape([4 * rows, width / 4]), 2, 2 * side_of(map))
    }
}

pub(crate) struct LayerNorm {
    gain: Tensor<1>,
    shift: Tensor<1>,
    epsilon: f64,
}

impl LayerNorm {
    /// As in SAM's transformers.
    pub fn new(weights: Weights) -> Result<Self, Error> {
        Ok(Self { gain: weights.tensor("weight")?, shift: weights.tensor("bias")?, epsilon: 1e-5 })
    }

    /// As in its image encoder and among its convolutions.
    pub fn fine(weights: Weights) -> Result<Self, Error> {
        Ok(Self { epsilon: 1e-6, ..Self::new(weights)? })
    }

    pub fn forward(&self, input: &Tensor<2>) -> Tensor<2> {
        module::layer_norm(input.clone(), self.gain.clone(), Some(self.shift.clone()), self.epsilon)
    }
}

/// Burn's own takes one value at a time on the CPU.
pub(crate) fn gelu(input: Tensor<2>) -> Tensor<2> {
    if !ops::is_cpu(&input.device()) {
        return activation::gelu(input);
    }
    let mut matrix = Matrix::of(&input);
    drop(input);
    rten_vecmath::Gelu {}.map_mut(matrix.values_mut());
    matrix.into_tensor()
}

/// Linear layers with a ReLU between each two.
pub(crate) struct Mlp {
    hidden: Vec<Linear>,
    output: Linear,
}

impl Mlp {
    pub fn new(weights: Weights) -> Result<Self, Error> {
        let mut hidden = vec![Linear::new(weights.at("proj_in"))?];
        hidden.extend(weights.each("layers", "weight", Linear::new)?);
        Ok(Self { hidden, output: Linear::new(weights.at("proj_out"))? })
    }

    pub fn forward(&self, input: &Tensor<2>) -> Tensor<2> {
        self.output
            .forward(&self.hidden.iter().fold(input.clone(), |it, layer| layer.then(&it, None, Activation::Relu)))
    }
}
