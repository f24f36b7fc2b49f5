//! SAM 2.1 (Ravi et al., arXiv 2408.00714), with the weights' names of Hugging Face transformers.
//!
//! A frame is encoded once. Then for each entity it reads that entity's memories, a mask is decoded, and the two
//! together become a new memory.

mod decoder;
mod hiera;
mod memory_attention;
mod memory_encoder;
mod positions;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use burn::tensor::{Device, Tensor};
use hypergrasp_model::{best_class, ops};
use hypergrasp_tracks::Mask;
use hypergrasp_tracks::prompts::{Prompt, USUAL_RESOLUTION};
use image::RgbImage;

use crate::Error;
use crate::layers::{Linear, Mlp};
use crate::picture::{mask_of, resized, standardised};
use crate::weights::{Weights, open};
use decoder::{CANDIDATES, Decoder, Mark};
use hiera::Hiera;
use memory_attention::{MemoryAttention, OLDEST_MAP, OLDEST_POINTER, Recall};
use memory_encoder::MemoryEncoder;

/// Not in SAM 2, which keeps them all: the first and the latest, so that corrections do not slow a long video down.
const MOST_ANCHORS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The side of the square that frames are stretched to.
    pub resolution: usize,
    /// How many of the latest frames an entity remembers, beside the prompted ones.
    pub memories: usize,
}

impl Settings {
    pub const PUBLISHED: Self = Self { resolution: 1024, memories: OLDEST_MAP };
    pub const USUAL: Self = Self { resolution: USUAL_RESOLUTION, memories: OLDEST_MAP };

    pub fn check(self) -> Result<(), Error> {
        let is_sound = (128..=2048).contains(&self.resolution)
            && self.resolution.is_multiple_of(32)
            && self.memories <= OLDEST_MAP;
        let expected = format!("expected a resolution of 128 to 2048 in steps of 32, and up to {OLDEST_MAP} memories");
        if is_sound { Ok(()) } else { Err(Error::Input(expected)) }
    }
}

pub struct Sam {
    pub settings: Settings,
    device: Device,
    encoder: Hiera,
    of_details: [Linear; 2],
    no_memory: Tensor<2>,
    memory_attention: MemoryAttention,
    decoder: Decoder,
    memory_encoder: MemoryEncoder,
    pointer: Mlp,
    no_pointer: Tensor<2>,
}

/// A frame as the image encoder leaves it, for all entities to share.
pub struct Frame {
    map: Tensor<2>,
    details: [Tensor<2>; 2],
    /// Of the picture that prompts and masks are for.
    size: [u32; 2],
}

/// One entity's past. It does not grow with the video.
#[derive(Default)]
pub struct Bank {
    frames_seen: usize,
    /// From frames where a prompt began the entity afresh.
    anchors: Vec<Memory>,
    latest: VecDeque<Memory>,
}

struct Memory {
    time: usize,
    map: Tensor<2>,
    pointer: Tensor<2>,
}

/// An entity that is in view.
struct Sighting {
    logits: Vec<f32>,
    token: Tensor<2>,
}

impl Sam {
    /// From a model's `config.json` and `model.safetensors`.
    pub fn new([config, safetensors]: [&[u8]; 2], settings: Settings, device: &Device) -> Result<Self, Error> {
        settings.check()?;
        let shape = serde_json::from_slice::<serde_json::Value>(config)
            .and_then(|config| serde_json::from_value(config["vision_config"]["backbone_config"].clone()))
            .map_err(|error| {
                Error::Weights(format!("config.json is not that of SAM 2.1 for transformers ({error})"))
            })?;
        let file = open(safetensors)?;
        let (weights, side) = (Weights::new(&file, device), settings.resolution / 16);
        Ok(Self {
            settings,
            device: device.clone(),
            encoder: Hiera::new(weights.at("vision_encoder"), &shape, settings.resolution)?,
            of_details: [
                Linear::new(weights.at("mask_decoder.conv_s0"))?,
                Linear::new(weights.at("mask_decoder.conv_s1"))?,
            ],
            no_memory: weights.matrix("no_memory_embedding")?,
            memory_attention: MemoryAttention::new(&weights, side)?,
            decoder: Decoder::new(&weights, side)?,
            memory_encoder: MemoryEncoder::new(&weights, settings.resolution)?,
            pointer: Mlp::new(weights.at("object_pointer_proj"))?,
            no_pointer: weights.matrix("no_object_pointer")?,
        })
    }

    /// The picture may have been scaled from `size`.
    pub fn encode(&self, picture: &RgbImage, size: [u32; 2]) -> Frame {
        let pixels = standardised(&resized(picture, self.settings.resolution), &self.device);
        let [quarter, eighth, map] = self.encoder.forward(&pixels);
        Frame { map, details: [self.of_details[0].forward(&quarter), self.of_details[1].forward(&eighth)], size }
    }

    /// What a prompt alone picks out.
    pub async fn segment(&self, frame: &Frame, prompt: &Prompt) -> Result<Option<Mask>, Error> {
        let sighting = self.decode(frame, frame.map.clone() + self.no_memory.clone(), prompt).await?;
        Ok(sighting.and_then(|it| mask_of(&it.logits, frame.size)))
    }

    /// The entity's mask in its next frame. Its first prompt must [begin](Prompt::begins) it.
    pub async fn follow(&self, frame: &Frame, bank: &mut Bank, prompt: Option<&Prompt>) -> Result<Option<Mask>, Error> {
        Ok(self.advance(frame, bank, prompt).await?.and_then(|logits| mask_of(&logits, frame.size)))
    }

    async fn advance(
        &self,
        frame: &Frame,
        bank: &mut Bank,
        prompt: Option<&Prompt>,
    ) -> Result<Option<Vec<f32>>, Error> {
        let begins = prompt.is_some_and(Prompt::begins);
        let sighting = match prompt {
            Some(prompt) if prompt.is_absent => None,
            Some(prompt) if begins => self.decode(frame, frame.map.clone() + self.no_memory.clone(), prompt).await?,
            _ => {
                let informed = self.memory_attention.forward(&frame.map, bank.recall(self.settings.memories));
                self.decode(frame, informed, prompt.unwrap_or(&Prompt::default())).await?
            }
        };
        let pointer = sighting.as_ref().map_or(self.no_pointer.clone(), |it| self.pointer.forward(&it.token));
        let logits = sighting.map(|it| it.logits);
        bank.remember(self.memory_encoder.forward(&frame.map, logits.as_deref(), prompt.is_some()), pointer, begins);
        Ok(logits)
    }

    /// The first candidate is for prompts that leave no doubt. The others are a part, a whole and something between.
    async fn decode(&self, frame: &Frame, map: Tensor<2>, prompt: &Prompt) -> Result<Option<Sighting>, Error> {
        let corners = prompt
            .rect
            .iter()
            .flat_map(|it| [([it.left, it.top], Mark::TopLeft), ([it.right, it.bottom], Mark::BottomRight)]);
        let clicks = prompt
            .inside
            .iter()
            .map(|&it| (it, Mark::Inside))
            .chain(prompt.outside.iter().map(|&it| (it, Mark::Outside)));
        let half_a_pixel = 0.5 / self.settings.resolution as f32;
        let as_shares = |point: [f32; 2]| [0, 1].map(|axis| point[axis] / frame.size[axis] as f32 + half_a_pixel);
        let points = Vec::from_iter(corners.chain(clicks).map(|(point, mark)| (as_shares(point), mark)));

        let candidates = self.decoder.forward(map, &frame.details, &points);
        let ratings = ops::read(candidates.ratings).await?;
        if ratings[CANDIDATES] <= 0.0 {
            return Ok(None);
        }
        let all = ops::read(candidates.logits).await?;
        let logits = Vec::from_iter(all.chunks_exact(all.len() / CANDIDATES));
        let area_above = |level: f32| logits[0].iter().filter(|&&logit| logit > level).count() as f32;
        let (is_stable, best_other) =
            (area_above(0.05) >= 0.98 * area_above(-0.05), 1 + best_class(&ratings[1..CANDIDATES]));
        let (mask, token) =
            if points.len() <= 1 { (best_other, best_other) } else { (if is_stable { 0 } else { best_other }, 0) };
        Ok(Some(Sighting { logits: logits[mask].into(), token: candidates.tokens.narrow(0, token, 1) }))
    }
}

impl Bank {
    pub fn has_begun(&self) -> bool {
        !self.anchors.is_empty()
    }

    fn remember(&mut self, map: Tensor<2>, pointer: Tensor<2>, is_anchor: bool) {
        let memory = Memory { time: self.frames_seen, map, pointer };
        if is_anchor {
            self.anchors.push(memory)
        } else {
            self.latest.push_back(memory)
        }
        if self.anchors.len() > MOST_ANCHORS {
            self.anchors.remove(1);
        }
        self.frames_seen += 1;
        self.latest.retain(|memory| self.frames_seen - memory.time <= OLDEST_POINTER);
    }

    fn recall(&self, oldest_map: usize) -> Recall<'_> {
        let age = |memory: &Memory| self.frames_seen - memory.time;
        let latest_maps = self.latest.iter().filter(|it| age(it) <= oldest_map).map(|it| (Some(age(it)), &it.map));
        Recall {
            maps: self.anchors.iter().map(|it| (None, &it.map)).chain(latest_maps).collect(),
            pointers: self.anchors.iter().chain(&self.latest).map(|it| (age(it), &it.pointer)).collect(),
        }
    }
}
