//! Turns a frame and an entity's mask in it into a memory.

use burn::tensor::Tensor;
use burn::tensor::activation::sigmoid;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;
use hypergrasp_model::ops;

use crate::Error;
use crate::grid::{bilinear, resizing, side_of};
use crate::layers::{Convolution, LayerNorm, Linear, gelu};
use crate::weights::Weights;

pub(super) struct MemoryEncoder {
    /// From the side of a mask's logits to the picture's.
    enlarge: Tensor<2>,
    shrink: Vec<(Convolution, LayerNorm)>,
    of_mask: Linear,
    of_frame: Linear,
    fuser: Vec<ConvNextBlock>,
    output: Linear,
    hidden: Tensor<2>,
}

struct ConvNextBlock {
    kernel: Tensor<4>,
    bias: Tensor<1>,
    norm: LayerNorm,
    mlp: [Linear; 2],
    scale: Tensor<2>,
}

impl MemoryEncoder {
    pub fn new(root: &Weights, resolution: usize) -> Result<Self, Error> {
        let weights = root.at("memory_encoder");
        let halving = |it: Weights| Ok((Convolution::new(it.at("conv"), 2)?, LayerNorm::fine(it.at("layer_norm"))?));
        let block = |it: Weights| {
            Ok(ConvNextBlock {
                kernel: it.tensor("depthwise_conv.weight")?,
                bias: it.tensor("depthwise_conv.bias")?,
                norm: LayerNorm::fine(it.at("layer_norm"))?,
                mlp: [Linear::new(it.at("pointwise_conv1"))?, Linear::new(it.at("pointwise_conv2"))?],
                scale: it.matrix("scale")?,
            })
        };
        Ok(Self {
            enlarge: ops::matrix(
                resizing([resolution / 4, resolution], bilinear),
                [resolution, resolution / 4],
                root.device,
            ),
            shrink: weights.each("mask_downsampler.layers", "conv.weight", halving)?,
            of_mask: Linear::new(weights.at("mask_downsampler.final_conv"))?,
            of_frame: Linear::new(weights.at("feature_projection"))?,
            fuser: weights.each("memory_fuser.layers", "scale", block)?,
            output: Linear::new(weights.at("projection"))?,
            hidden: root.matrix("occlusion_spatial_embedding_parameter")?,
        })
    }

    /// `logits` is `None` when the entity is out of view. A mask that the user has prompted is taken as certain.
    pub fn forward(&self, frame: &Tensor<2>, logits: Option<&[f32]>, is_prompted: bool) -> Tensor<2> {
        let ([resolution, side], device) = (self.enlarge.dims(), frame.device());
        let belief = logits.map_or(Tensor::zeros([resolution; 2], &device), |logits| {
            let logits = ops::matrix(logits.into(), [side; 2], &device);
            let large = self.enlarge.clone().matmul(logits).matmul(self.enlarge.clone().transpose());
            if is_prompted { large.greater_elem(0.0).float() } else { sigmoid(large) }
        });
        let mask = (belief * 20.0 - 10.0).reshape([resolution * resolution, 1]);
        let mask = self.shrink.iter().fold(mask, |map, (halve, norm)| gelu(norm.forward(&halve.forward(&map))));
        let both = self.of_frame.onto(&self.of_mask.forward(&mask), frame);
        let memory = self.output.forward(&self.fuser.iter().fold(both, |map, block| block.forward(map)));
        if logits.is_some() { memory } else { memory + self.hidden.clone() }
    }
}

impl ConvNextBlock {
    fn forward(&self, map: Tensor<2>) -> Tensor<2> {
        let (side, [channels, _, size, _]) = (side_of(&map), self.kernel.dims());
        let planes = map.clone().transpose().reshape([1, channels, side, side]);
        let each_alone = ConvOptions::new([1; 2], [size / 2; 2], [1; 2], channels);
        let blurred = conv2d(planes, self.kernel.clone(), Some(self.bias.clone()), each_alone);
        let normed = self.norm.forward(&blurred.reshape([channels, side * side]).transpose());
        map + self.mlp[1].forward(&gelu(self.mlp[0].forward(&normed))) * self.scale.clone()
    }
}
