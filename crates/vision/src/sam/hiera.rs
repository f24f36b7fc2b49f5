//! The image encoder: Hiera (Ryali et al., 2023), and a pyramid that brings its four stages to one width.

use burn::tensor::Tensor;
use hypergrasp_model::ops;
use serde::Deserialize;

use crate::Error;
use crate::attention::attention;
use crate::grid::{Patches, bicubic, doubled, resizing, side_of, untiled};
use crate::layers::{Convolution, LayerNorm, Linear, gelu};
use crate::weights::Weights;

const PATCH_STRIDE: usize = 4;

/// What tells the published sizes apart, beyond the shapes of their weights.
#[derive(Deserialize)]
pub(super) struct Shape {
    blocks_per_stage: [usize; 4],
    num_attention_heads_per_stage: [usize; 4],
    window_size_per_stage: [usize; 4],
    global_attention_blocks: Vec<usize>,
}

pub(super) struct Hiera {
    patches: Convolution,
    position: Tensor<2>,
    /// Each with its way into the pyramid.
    stages: Vec<(Vec<Block>, Linear)>,
}

struct Block {
    norms: [LayerNorm; 2],
    qkv: Linear,
    output: Linear,
    mlp: [Linear; 2],
    /// A stage's first block widens the channels, and halves the side by pooling its queries.
    widen: Option<Linear>,
    heads: usize,
    /// `None` for attention over the whole picture.
    window: Option<usize>,
}

impl Hiera {
    pub fn new(weights: Weights, shape: &Shape, resolution: usize) -> Result<Self, Error> {
        let (backbone, mut stages, mut first) = (weights.at("backbone"), Vec::new(), 0);
        for (stage, &count) in shape.blocks_per_stage.iter().enumerate() {
            let block = |number: usize| {
                let (it, pools) = (backbone.at("blocks").at(number), stage > 0 && number == first);
                let is_global = shape.global_attention_blocks.contains(&number);
                Ok(Block {
                    norms: [LayerNorm::fine(it.at("layer_norm1"))?, LayerNorm::fine(it.at("layer_norm2"))?],
                    qkv: Linear::new(it.at("attn.qkv"))?,
                    output: Linear::new(it.at("attn.proj"))?,
                    mlp: [Linear::new(it.at("mlp.proj_in"))?, Linear::new(it.at("mlp.proj_out"))?],
                    widen: pools.then(|| Linear::new(it.at("proj"))).transpose()?,
                    heads: shape.num_attention_heads_per_stage[stage],
                    window: (!is_global).then(|| shape.window_size_per_stage[stage - usize::from(pools)]),
                })
            };
            let blocks = (first..first + count).map(block).collect::<Result<_, Error>>()?;
            stages.push((blocks, Linear::new(weights.at("neck.convs").at(3 - stage))?));
            first += count;
        }
        Ok(Self {
            patches: Convolution::new(backbone.at("patch_embed.projection"), PATCH_STRIDE)?,
            position: position_embedding(&backbone, resolution / PATCH_STRIDE)?,
            stages,
        })
    }

    /// Maps at a quarter, an eighth and a sixteenth of the picture's side.
    pub fn forward(&self, pixels: &Tensor<2>) -> [Tensor<2>; 3] {
        let mut map = self.patches.forward(pixels) + self.position.clone();
        let [quarter, eighth, sixteenth, coarsest] = std::array::from_fn(|stage| {
            let (blocks, lateral) = &self.stages[stage];
            map = blocks.iter().fold(map.clone(), |map, block| block.forward(&map));
            lateral.forward(&map)
        });
        [quarter, eighth, sixteenth + doubled(&coarsest)]
    }
}

/// A small learned map stretched over the picture, plus one that repeats in every window.
fn position_embedding(weights: &Weights, side: usize) -> Result<Tensor<2>, Error> {
    let (background, window) = (weights.tensor::<4>("pos_embed")?, weights.tensor::<4>("pos_embed_window")?);
    let ([_, channels, learned_side, _], repeats) = (background.dims(), side / window.dims()[2]);
    let stretch =
        ops::matrix(resizing([learned_side, side], bicubic), [side, learned_side], weights.device).unsqueeze::<4>();
    let sum = stretch.clone().matmul(background).matmul(stretch.transpose()) + window.repeat(&[1, 1, repeats, repeats]);
    Ok(sum.permute([0, 2, 3, 1]).reshape([side * side, channels]))
}

impl Block {
    fn forward(&self, map: &Tensor<2>) -> Tensor<2> {
        let (side, normed) = (side_of(map), self.norms[0].forward(map));
        let (window, shrink) = (self.window.unwrap_or(side), if self.widen.is_some() { 2 } else { 1 });
        let qkv = self.qkv.forward(&Patches::tiling(window).of(&normed, side));
        let width = qkv.dims()[1] / 3;
        let [mut query, key, value] = [0, 1, 2].map(|part| qkv.clone().narrow(1, part * width, width));
        let mut residual = map.clone();
        if let Some(widen) = &self.widen {
            residual = Patches::tiling(2).max_pool(&widen.forward(&normed), side);
            query = Patches::tiling(2).max_pool(&query, window);
        }
        let mixed = attention(&query, &key, &value, [side.div_ceil(window).pow(2), self.heads]);
        let map = self.output.onto(&residual, &untiled(&mixed, window / shrink, side / shrink));
        self.mlp[1].onto(&map, &gelu(self.mlp[0].forward(&self.norms[1].forward(&map))))
    }
}
