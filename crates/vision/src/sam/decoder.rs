//! The prompt encoder and the mask decoder: from a picture's features and some points to four candidate masks.

use std::f32::consts::TAU;

use burn::tensor::Tensor;
use burn::tensor::activation::sigmoid;
use hypergrasp_model::ops;
use hypergrasp_tracks::geometry::Point;

use crate::Error;
use crate::attention::attention;
use crate::grid::places;
use crate::layers::{LayerNorm, Linear, Mlp, Upscale, gelu};
use crate::weights::Weights;

const HEADS: usize = 8;
pub(super) const CANDIDATES: usize = 4;

/// In the order of their embeddings.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Outside,
    Inside,
    TopLeft,
    BottomRight,
}

pub(super) struct Decoder {
    /// Random directions, along which a place is told by a sine and a cosine.
    directions: Tensor<2>,
    marks: Tensor<2>,
    no_point: Tensor<2>,
    no_mask: Tensor<2>,
    map_positions: Tensor<2>,
    /// For the entity's presence, for the candidates' quality, and for each candidate.
    output_tokens: Tensor<2>,
    layers: Vec<TwoWayLayer>,
    last_look: Attention,
    upscale: [Upscale; 2],
    upscale_norm: LayerNorm,
    mask_heads: Vec<Mlp>,
    quality: Mlp,
    presence: Mlp,
}

pub(super) struct Candidates {
    /// `[candidates, places]`, at a quarter of the picture's side.
    pub logits: Tensor<2>,
    pub tokens: Tensor<2>,
    /// One row: each one's expected intersection over union, and then the logit that the entity is in view.
    pub ratings: Tensor<2>,
}

/// With the norm that follows it.
struct Attention {
    qkv: [Linear; 3],
    output: Linear,
    norm: LayerNorm,
}

struct TwoWayLayer {
    among_tokens: Attention,
    from_map: Attention,
    mlp: Mlp,
    mlp_norm: LayerNorm,
    to_map: Attention,
}

impl Attention {
    fn new(weights: &Weights, name: &str, norm: &str) -> Result<Self, Error> {
        let linear = |part| Linear::new(weights.at(name).at(part));
        let qkv = [linear("q_proj")?, linear("k_proj")?, linear("v_proj")?];
        Ok(Self { qkv, output: linear("o_proj")?, norm: LayerNorm::new(weights.at(norm))? })
    }

    fn mix(&self, inputs: [&Tensor<2>; 3]) -> Tensor<2> {
        let [query, key, value] = [0, 1, 2].map(|part| self.qkv[part].forward(inputs[part]));
        self.output.forward(&attention(&query, &key, &value, [1, HEADS]))
    }

    /// Each side is states with their positions, which go into queries and keys but not values.
    fn update(&self, [targets, sources]: [(&Tensor<2>, &Tensor<2>); 2]) -> Tensor<2> {
        let [query, key] = [targets, sources].map(|(states, positions)| states.clone() + positions.clone());
        self.norm.forward(&(targets.0.clone() + self.mix([&query, &key, sources.0])))
    }
}

/// Points are shares of the picture's width and height.
fn encode_places(points: &[Point], directions: &Tensor<2>) -> Tensor<2> {
    let centred = points.iter().flatten().map(|share| 2.0 * share - 1.0).collect();
    let angles = ops::matrix(centred, [points.len(), 2], &directions.device()).matmul(directions.clone()) * TAU;
    Tensor::cat(vec![angles.clone().sin(), angles.cos()], 1)
}

impl Decoder {
    pub fn new(weights: &Weights, side: usize) -> Result<Self, Error> {
        let (prompts, decoder) = (weights.at("prompt_encoder"), weights.at("mask_decoder"));
        let layer = |it: Weights| {
            Ok(TwoWayLayer {
                among_tokens: Attention::new(&it, "self_attn", "layer_norm1")?,
                from_map: Attention::new(&it, "cross_attn_token_to_image", "layer_norm2")?,
                mlp: Mlp::new(it.at("mlp"))?,
                mlp_norm: LayerNorm::new(it.at("layer_norm3"))?,
                to_map: Attention::new(&it, "cross_attn_image_to_token", "layer_norm4")?,
            })
        };
        let directions = prompts.matrix("shared_embedding.positional_embedding")?;
        let centres = Vec::from_iter(places(side).map(|[y, x]| [x, y].map(|it| (it as f32 + 0.5) / side as f32)));
        let tokens = ["obj_score_token", "iou_token", "mask_tokens"].iter().map(|it| decoder.at(it).matrix("weight"));
        Ok(Self {
            map_positions: encode_places(&centres, &directions),
            directions,
            marks: prompts.matrix("point_embed.weight")?,
            no_point: prompts.matrix("not_a_point_embed.weight")?,
            no_mask: prompts.matrix("no_mask_embed.weight")?,
            output_tokens: Tensor::cat(tokens.collect::<Result<_, _>>()?, 0),
            layers: decoder.each("transformer.layers", "layer_norm1.weight", layer)?,
            last_look: Attention::new(
                &decoder.at("transformer"),
                "final_attn_token_to_image",
                "layer_norm_final_attn",
            )?,
            upscale: [Upscale::new(decoder.at("upscale_conv1"))?, Upscale::new(decoder.at("upscale_conv2"))?],
            upscale_norm: LayerNorm::fine(decoder.at("upscale_layer_norm"))?,
            mask_heads: decoder.each("output_hypernetworks_mlps", "proj_in.weight", Mlp::new)?,
            quality: Mlp::new(decoder.at("iou_prediction_head"))?,
            presence: Mlp::new(decoder.at("pred_obj_score_head"))?,
        })
    }

    /// As in training, the points end with a token that stands for none, and no point at all is one more of those.
    fn tokens(&self, points: &[(Point, Mark)]) -> Tensor<2> {
        let token = |&(point, mark): &(Point, Mark)| {
            encode_places(&[point], &self.directions) + self.marks.clone().narrow(0, mark as usize, 1)
        };
        let padding = std::iter::repeat_n(self.no_point.clone(), if points.is_empty() { 2 } else { 1 });
        Tensor::cat(
            [self.output_tokens.clone()].into_iter().chain(points.iter().map(token)).chain(padding).collect(),
            0,
        )
    }

    /// `details` are the maps at a quarter and an eighth of the picture's side.
    pub fn forward(&self, map: Tensor<2>, details: &[Tensor<2>; 2], points: &[(Point, Mark)]) -> Candidates {
        let (given, positions) = (&self.tokens(points), &self.map_positions);
        let (mut tokens, mut map) = (given.clone(), map + self.no_mask.clone());
        for (index, layer) in self.layers.iter().enumerate() {
            tokens = match index {
                0 => layer.among_tokens.norm.forward(&layer.among_tokens.mix([given; 3])),
                _ => layer.among_tokens.update([(&tokens, given); 2]),
            };
            tokens = layer.from_map.update([(&tokens, given), (&map, positions)]);
            tokens = layer.mlp_norm.forward(&(layer.mlp.forward(&tokens) + tokens));
            map = layer.to_map.update([(&map, positions), (&tokens, given)]);
        }
        let tokens = self.last_look.update([(&tokens, given), (&map, positions)]);
        let token = |index| tokens.clone().narrow(0, index, 1);

        let map = gelu(self.upscale_norm.forward(&(self.upscale[0].forward(&map) + details[1].clone())));
        let map = gelu(self.upscale[1].forward(&map) + details[0].clone());
        // Each candidate's token becomes a linear classifier of places.
        let classifiers = self.mask_heads.iter().zip(2..).map(|(head, index)| head.forward(&token(index))).collect();
        Candidates {
            logits: Tensor::cat(classifiers, 0).matmul(map.transpose()),
            ratings: Tensor::cat(vec![sigmoid(self.quality.forward(&token(1))), self.presence.forward(&token(0))], 1),
            tokens: tokens.narrow(0, 2, CANDIDATES),
        }
    }
}
