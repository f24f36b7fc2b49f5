//! The Dual-Branch Differential Channel Hypergraph Network (Chen, She, Wu, Chen and Li, PLOS ONE 2025).
//!
//! `docs/skeleton.md` says what is the paper's, what is from its code, and what is our reconstruction.

mod layers;
mod spatial;
mod temporal;
mod topology;

use std::cell::OnceCell;

use burn::tensor::{Device, Tensor};
use hypergrasp_tracks::Clip;
use hypergrasp_tracks::anatomy::{Anatomy, Family};
use hypergrasp_tracks::layout::Body;
use hypergrasp_tracks::poses::Posing;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use layers::Statistics;

use crate::blocks::Linear;
use crate::ops::{self, Activation, Axis};
use crate::weights::Source;
use crate::{Card, Error, Weights};
use layers::{Norm, Normed, Pass};
use spatial::Spatial;
use temporal::{Temporal, ahead};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// The blocks at the first width, at twice it and at four times it. A wider stage has half the steps.
    pub stages: [usize; 3],
    pub streams: Streams,
    // The paper's ablations turn these off.
    pub interaction: bool,
    pub refinement: bool,
}

/// What each stream is given.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Streams {
    Both,
    Plain,
    Differential,
    /// The control that shows whether the differential adds more than a second network does.
    PlainTwice,
}

impl Streams {
    /// By stream, whether it is given the differential.
    pub fn kinds(self) -> &'static [bool] {
        [&[false, true][..], &[false], &[true], &[false, false]][self as usize]
    }
}

impl Shape {
    pub const TEN_BLOCKS: Self =
        Self { stages: [4, 3, 3], streams: Streams::Both, interaction: true, refinement: true };

    pub fn check(&self, width: usize) -> Result<(), Error> {
        let is_sound = width.is_multiple_of(4) && self.stages[0] > 0 && self.stages.iter().all(|&blocks| blocks <= 32);
        if is_sound {
            Ok(())
        } else {
            Err(Error::Settings(
                "expected a width in steps of 4, and stages of up to 32 blocks, with one in the first".into(),
            ))
        }
    }
}

#[derive(Clone)]
pub struct Network {
    body: Body,
    posing: Posing,
    steps: usize,
    /// S
    fixed: Tensor<2>,
    streams: Vec<Stream>,
}

#[derive(Clone)]
struct Stream {
    is_differential: bool,
    input_norm: Norm,
    blocks: Vec<Block>,
    head: Linear,
}

#[derive(Clone)]
struct Block {
    spatial: Spatial,
    temporal: Temporal,
    /// In a stage's first block, which has a stride of two.
    widen: Option<Normed>,
}

impl Network {
    /// The streams share no weight, so each can learn on a thread of its own.
    pub fn one_stream(card: &Card, shape: Shape, weights: &Weights, stream: usize) -> Result<Self, Error> {
        Self::build(card, shape, &mut Source::Given(weights), Some(stream))
    }

    pub fn is_of_stream(weight_name: &str, stream: usize) -> bool {
        weight_name.contains(&format!("stream{stream}."))
    }

    pub(crate) fn build(card: &Card, shape: Shape, source: &mut Source, only: Option<usize>) -> Result<Self, Error> {
        let (Some(body), Some(posing)) = (&card.encoder.body, card.encoder.posing) else {
            return Err(Error::Settings(
                "the skeleton network needs recordings with `keypoints` and a `layout`".into(),
            ));
        };
        shape.check(card.architecture.width)?;
        let (joints, adjacency, starts) =
            (body.layout.joints.len(), topology::adjacency(&body.layout), OnceCell::new());
        let start = |head: usize| {
            starts.get_or_init(|| [topology::cluster_operator(&adjacency), topology::nearest_operator(&adjacency)])
                [head]
                .clone()
        };
        let stream = |(index, &is_differential): (usize, &bool)| {
            let (mut blocks, mut inputs) = (Vec::new(), 3);
            for outputs in (0..3).flat_map(|stage| vec![card.architecture.width << stage; shape.stages[stage]]) {
                let (name, is_wider) =
                    (format!("stream{index}.block{}", blocks.len()), !blocks.is_empty() && outputs != inputs);
                blocks.push(Block {
                    spatial: Spatial::new(source, &name, [inputs, outputs, joints], shape, &start)?,
                    temporal: Temporal::new(source, &name, outputs)?,
                    widen: is_wider
                        .then(|| Normed::new(source, &format!("{name}.widen"), [inputs, outputs]))
                        .transpose()?,
                });
                inputs = outputs;
            }
            let input_norm = Norm::new(source, &format!("stream{index}.input"), 3 * joints * posing.people, 1.0)?;
            Ok(Stream {
                is_differential,
                input_norm,
                blocks,
                head: Linear::new(source, &format!("head.stream{index}"), inputs, card.classes.len())?,
            })
        };
        let kinds = shape.streams.kinds().iter().enumerate().filter(|it| only.is_none_or(|only| only == it.0));
        let streams: Vec<_> = kinds.map(stream).collect::<Result<_, Error>>()?;
        let fixed =
            ops::matrix(topology::operator(&adjacency), [joints; 2], &streams[0].blocks[0].spatial.blends[0].device());
        Ok(Self { body: body.clone(), posing, steps: card.encoder.settings.sampling.steps, fixed, streams })
    }

    /// `[3 × joints × people, steps × clips]`
    pub fn input(&self, clips: &[&Clip], device: &Device) -> Tensor<2> {
        let (joints, steps, people) = (self.body.layout.joints.len(), self.steps, self.posing.people);
        let mut values = vec![0.0; 3 * joints * people * steps * clips.len()];
        for (clip, poses) in clips.iter().enumerate().filter_map(|(index, clip)| Some((index, clip.poses.as_ref()?))) {
            for (index, place) in poses.sampled(&self.body, self.posing, steps).into_iter().enumerate() {
                let (person, step, joint) = (index / joints / steps, index / joints % steps, index % joints);
                (0..3).for_each(|axis| {
                    values[(((axis * joints + joint) * people + person) * steps + step) * clips.len() + clip] =
                        place[axis]
                });
            }
        }
        ops::matrix(values, [3 * joints * people, steps * clips.len()], device)
    }

    /// Each stream's logits, `[clips, classes]`. Each has a loss of its own, and a prediction is their mean (equation 17).
    pub fn forward(&self, input: &Tensor<2>, statistics: Statistics) -> Vec<Tensor<2>> {
        let run = |stream: &Stream| self.through(stream, input, statistics);
        // Training has shared its work out among the threads already.
        if cfg!(feature = "threads") && ops::is_cpu(&input.device()) && !input.device().is_autodiff() {
            return self.streams.par_iter().map(run).collect();
        }
        self.streams.iter().map(run).collect()
    }

    fn through(&self, stream: &Stream, input: &Tensor<2>, statistics: Statistics) -> Tensor<2> {
        let (joints, steps, people, clips) =
            (self.body.layout.joints.len(), self.steps, self.posing.people, input.dims()[1] / self.steps);
        let mut pass = Pass { joints, steps, samples: people * clips, statistics };
        let mut map = input.clone();
        if stream.is_differential {
            // 16: x − y, y − z and z − x
            let differences =
                ops::matrix(vec![1.0, -1.0, 0.0, 0.0, 1.0, -1.0, -1.0, 0.0, 1.0], [3, 3], &input.device());
            map = ops::product(&differences, &map.reshape([3, -1]), None).reshape(input.dims());
        }
        // From here on each person is a sample.
        let normed = stream.input_norm.then(&map, None, Activation::None, pass);
        map = normed
            .reshape([3 * joints, people, steps, clips])
            .swap_dims(1, 2)
            .reshape([3, joints * steps * people * clips]);
        for (index, Block { spatial, temporal, widen }) in stream.blocks.iter().enumerate() {
            let stride = if widen.is_some() { 2 } else { 1 };
            let output = temporal.forward(&spatial.forward(&map, &self.fixed, pass), stride, pass);
            map = match widen {
                Some(widen) => widen.then(&ahead(&map, 0, stride, pass), Some(&output), Activation::None, pass),
                None if index == 0 => output,
                None => output + map,
            };
            pass = pass.strided(stride);
        }
        stream
            .head
            .forward(&ops::mean_over(&map, Axis { length: joints * pass.steps * people, inner: clips }).transpose())
    }

    pub async fn anatomy(&self) -> Result<Anatomy, Error> {
        let (adjacency, joints) = (topology::adjacency(&self.body.layout), self.body.layout.joints.len());
        let neighbours = adjacency.iter().map(|row| (0..joints).filter(|&joint| row[joint] > 0.0).collect()).collect();
        let kinds = [
            ("k-means", topology::clusters(&adjacency)),
            ("k-NN", topology::nearest(&adjacency)),
            ("Static", neighbours),
        ];
        let mut families = Vec::new();
        for (index, (name, hyperedges)) in kinds.into_iter().enumerate() {
            let mut weights = Vec::new();
            for Block { spatial, .. } in &self.streams[0].blocks {
                let operator = spatial
                    .heads
                    .get(index)
                    .map_or_else(|| self.fixed.clone() * spatial.blends[0].clone(), |head| head.learned.clone());
                let operator = ops::read(operator).await?;
                let taken = |members: &Vec<usize>| {
                    members
                        .iter()
                        .flat_map(|a| members.iter().map(move |b| a * joints + b))
                        .map(|it| operator[it])
                        .sum::<f32>()
                        / members.len() as f32
                };
                weights.push(hyperedges.iter().map(taken).collect());
            }
            families.push(Family { name: name.into(), hyperedges, weights });
        }
        Ok(Anatomy::Skeleton { layout: self.body.layout.clone(), families })
    }
}
