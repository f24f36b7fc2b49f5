//! Lets a frame's features read an entity's memories. Most of tracking's time is spent here.

use burn::tensor::Tensor;
use hypergrasp_model::ops::Activation;

use super::positions::{self, Rotary};
use crate::Error;
use crate::attention::attention;
use crate::layers::{LayerNorm, Linear};
use crate::weights::Weights;

const WIDTH: usize = 256;
const MEMORY_WIDTH: usize = 64;
/// The most frames ago that a memory of the picture, and a pointer, can be from.
pub(super) const OLDEST_MAP: usize = 6;
pub(super) const OLDEST_POINTER: usize = 15;

/// What is remembered of one entity, each item with its age in frames.
pub(super) struct Recall<'a> {
    /// The age is `None` for a prompted frame.
    pub maps: Vec<(Option<usize>, &'a Tensor<2>)>,
    /// Each is one row that stands for the entity.
    pub pointers: Vec<(usize, &'a Tensor<2>)>,
}

pub(super) struct MemoryAttention {
    layers: Vec<Layer>,
    norm: LayerNorm,
    rotary: Rotary,
    frame_positions: Tensor<2>,
    memory_positions: Tensor<2>,
    /// A row for each age, and the last for a prompted frame.
    map_ages: Tensor<2>,
    pointer_ages: Linear,
}

struct Layer {
    norms: [LayerNorm; 3],
    within: Attention,
    across: Attention,
    mlp: [Linear; 2],
}

struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
}

impl Attention {
    fn new(weights: Weights) -> Result<Self, Error> {
        let for_turning = |it: Weights| {
            let [weight, bias] = [it.matrix("weight")?.transpose(), it.matrix("bias")?].map(Rotary::unpaired);
            Ok::<_, Error>(Linear::from_parts(weight, bias))
        };
        Ok(Self {
            query: for_turning(weights.at("q_proj"))?,
            key: for_turning(weights.at("k_proj"))?,
            value: Linear::new(weights.at("v_proj"))?,
            output: Linear::new(weights.at("o_proj"))?,
        })
    }

    /// The weights sum to one, so the values' projection can come after the mixing. Memories are then a quarter as wide.
    fn onto(&self, residual: &Tensor<2>, query: &Tensor<2>, keys: &Tensor<2>, sources: &Tensor<2>) -> Tensor<2> {
        self.output.onto(residual, &self.value.forward(&attention(query, keys, sources, [1, 1])))
    }
}

impl MemoryAttention {
    pub fn new(root: &Weights, side: usize) -> Result<Self, Error> {
        let layer = |it: Weights| {
            let norm = |number| LayerNorm::new(it.at(format!("layer_norm{number}")));
            Ok(Layer {
                norms: [norm(1)?, norm(2)?, norm(3)?],
                within: Attention::new(it.at("self_attn"))?,
                across: Attention::new(it.at("cross_attn_image"))?,
                mlp: [Linear::new(it.at("linear1"))?, Linear::new(it.at("linear2"))?],
            })
        };
        Ok(Self {
            layers: root.each("memory_attention.layers", "linear1.weight", layer)?,
            norm: LayerNorm::new(root.at("memory_attention.layer_norm"))?,
            rotary: Rotary::new(side, WIDTH, root.device),
            frame_positions: positions::of_places(side, WIDTH, root.device) * 0.1,
            memory_positions: positions::of_places(side, MEMORY_WIDTH, root.device),
            map_ages: root.matrix("memory_temporal_positional_encoding")?,
            pointer_ages: Linear::new(root.at("temporal_positional_encoding_projection_layer"))?,
        })
    }

    pub fn forward(&self, frame: &Tensor<2>, Recall { maps, pointers }: Recall) -> Tensor<2> {
        let placed = |&(age, map): &(Option<usize>, &Tensor<2>)| {
            let age = self.map_ages.clone().narrow(0, age.map_or(OLDEST_MAP, |age| age - 1), 1);
            map.clone() + self.memory_positions.clone() + age
        };
        let placed_maps = Vec::from_iter(maps.iter().map(placed));

        // A pointer is cut into tokens as wide as a memory's.
        let parts = WIDTH / MEMORY_WIDTH;
        let times = Vec::from_iter(pointers.iter().flat_map(|it| vec![it.0 as f32 / OLDEST_POINTER as f32; parts]));
        let pointers =
            Tensor::cat(pointers.iter().map(|it| it.1.clone()).collect(), 0).reshape([times.len(), MEMORY_WIDTH]);
        let placed_pointers = self.pointer_ages.onto(&pointers, &positions::of_times(&times, WIDTH, &frame.device()));
        let memories = Tensor::cat(maps.iter().map(|it| it.1.clone()).chain([pointers]).collect(), 0);

        let turned = |linear: &Linear, map: &Tensor<2>| self.rotary.turn(linear.forward(map));
        let mut map = frame.clone() + self.frame_positions.clone();
        for Layer { norms, within, across, mlp } in &self.layers {
            let normed = norms[0].forward(&map);
            map = within.onto(&map, &turned(&within.query, &normed), &turned(&within.key, &normed), &normed);

            let keys =
                placed_maps.iter().map(|it| turned(&across.key, it)).chain([across.key.forward(&placed_pointers)]);
            let query = turned(&across.query, &norms[1].forward(&map));
            map = across.onto(&map, &query, &Tensor::cat(keys.collect(), 0), &memories);

            map = mlp[1].onto(&map, &mlp[0].then(&norms[2].forward(&map), None, Activation::Relu));
        }
        self.norm.forward(&map)
    }
}
