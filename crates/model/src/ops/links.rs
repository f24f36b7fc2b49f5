//! The kernels behind packed [`Links`](crate::links::Links), where their plain forms are.

use std::sync::Arc;

use burn::tensor::Tensor;
use rten_simd::SimdUnaryOp;

use super::kernel::Record;
use super::simd::{add_scaled, dot, row, row_mut, vectorised};
use super::{Indices, Kernel, Matrix};

/// Each link's source and target, sorted by target.
#[derive(Debug)]
pub(crate) struct LinkLists {
    pub sources: Indices,
    targets: Vec<u32>,
    target_count: usize,
    /// The targets with more than one link.
    pub choosers: Indices,
    /// Their links: each one's index, its source, and its target's place among `choosers`.
    choices: Vec<(usize, u32, u32)>,
}

impl LinkLists {
    /// `links` are pairs of target and source.
    pub fn new(target_count: usize, links: &[(usize, usize)]) -> Self {
        let (mut choosers, mut choices, mut next) = (Vec::new(), Vec::new(), 0);
        for rivals in links.chunk_by(|a, b| a.0 == b.0) {
            if rivals.len() > 1 {
                choices.extend(
                    (next..).zip(rivals).map(|(link, &(_, source))| (link, source as u32, choosers.len() as u32)),
                );
                choosers.push(rivals[0].0 as u32);
            }
            next += rivals.len();
        }
        Self {
            choosers: choosers.into(),
            choices,
            sources: links.iter().map(|&(_, source)| source as u32).collect(),
            targets: links.iter().map(|&(target, _)| target as u32).collect(),
            target_count,
        }
    }

    pub fn score(self: &Arc<Self>, source_keys: &Tensor<2>, target_keys: &Tensor<2>, probe: &Tensor<2>) -> Tensor<2> {
        Score(self.clone()).run(&[source_keys, target_keys, probe])
    }

    pub fn softmax(self: &Arc<Self>, scores: &Tensor<2>) -> Tensor<2> {
        Softmax(self.clone()).run(&[scores])
    }

    pub fn sum(self: &Arc<Self>, weights: &Tensor<2>, values: &Tensor<2>) -> Tensor<2> {
        Sum(self.clone()).run(&[weights, values])
    }

    fn ends(&self) -> impl Iterator<Item = (u32, u32)> {
        self.sources.iter().copied().zip(self.targets.iter().copied())
    }

    /// The links of each target that has any.
    fn by_target(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let counts = self.targets.chunk_by(|a, b| a == b).map(<[u32]>::len);
        counts.scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end))
    }
}

/// Saves tanh(source key + target key) for each choice. Other links score zero.
#[derive(Debug)]
struct Score(Arc<LinkLists>);

impl Kernel for Score {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let [source_keys, target_keys, probe] = [0, 1, 2].map(|index| inputs[index].values());
        let (links, width) = (self.0.sources.len(), probe.len());
        let (mut pairs, mut scores) = (Vec::with_capacity(links * width), vec![0.0; links]);
        vectorised!(for &(_, source, target) in &self.0.choices {
            let keys = row(source_keys, source, width).iter().zip(row(target_keys, target, width));
            pairs.extend(keys.map(|(source, target)| source + target));
        });
        rten_vecmath::Tanh {}.map_mut(&mut pairs);
        vectorised!(for (&(link, _, _), pair) in self.0.choices.iter().zip(pairs.chunks_exact(width)) {
            scores[link] = dot(pair, probe);
        });
        (Matrix::new(scores, links, 1), pairs)
    }

    fn backward(&self, Record { inputs, saved, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        let (probe, width) = (inputs[2].values(), inputs[2].rows);
        let [mut of_sources, mut of_targets, mut of_probe] = [0, 1, 2].map(|index| inputs[index].zeroed());
        let slopes = gradient.values();
        vectorised!(for (&(link, source, target), pair) in self.0.choices.iter().zip(saved.chunks_exact(width)) {
            let slope = slopes[link];
            let (of_source, of_target) =
                (row_mut(&mut of_sources, source, width), row_mut(&mut of_targets, target, width));
            for (((of_source, of_target), tanh), probe) in of_source.iter_mut().zip(of_target).zip(pair).zip(probe) {
                let of_pair = slope * probe * (1.0 - tanh * tanh);
                *of_source += of_pair;
                *of_target += of_pair;
            }
            add_scaled(&mut of_probe, slope, pair);
        });
        inputs.iter().zip([of_sources, of_targets, of_probe]).map(|(input, values)| Some(input.like(values))).collect()
    }
}

#[derive(Debug)]
struct Softmax(Arc<LinkLists>);

impl Kernel for Softmax {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let mut weights = inputs[0].values().to_vec();
        for links in self.0.by_target() {
            let highest = weights[links.clone()].iter().copied().fold(f32::MIN, f32::max);
            weights[links].iter_mut().for_each(|score| *score -= highest);
        }
        rten_vecmath::Exp {}.map_mut(&mut weights);
        for links in self.0.by_target() {
            let total: f32 = weights[links.clone()].iter().sum();
            weights[links].iter_mut().for_each(|weight| *weight /= total);
        }
        (inputs[0].like(weights), Vec::new())
    }

    fn backward(&self, Record { output, .. }: &Record, gradient: Matrix, _: &[bool]) -> Vec<Option<Matrix>> {
        let (weights, slopes, mut of_scores) = (output.values(), gradient.values(), output.zeroed());
        for links in self.0.by_target() {
            let mean: f32 = links.clone().map(|link| weights[link] * slopes[link]).sum();
            links.for_each(|link| of_scores[link] = weights[link] * (slopes[link] - mean));
        }
        vec![Some(output.like(of_scores))]
    }
}

#[derive(Debug)]
struct Sum(Arc<LinkLists>);

impl Kernel for Sum {
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>) {
        let (weights, values, width) = (inputs[0].values(), inputs[1].values(), inputs[1].columns);
        let mut sums = vec![0.0; self.0.target_count * width];
        vectorised!(for ((source, target), &weight) in self.0.ends().zip(weights) {
            add_scaled(row_mut(&mut sums, target, width), weight, row(values, source, width));
        });
        (Matrix::new(sums, self.0.target_count, width), Vec::new())
    }

    fn backward(&self, Record { inputs, .. }: &Record, gradient: Matrix, wanted: &[bool]) -> Vec<Option<Matrix>> {
        let (weights, values, slopes, width) =
            (inputs[0].values(), inputs[1].values(), gradient.values(), gradient.columns);
        let (mut of_weights, mut of_values) = (inputs[0].zeroed(), inputs[1].zeroed());
        vectorised!(for (link, (source, target)) in self.0.ends().enumerate() {
            if wanted[0] {
                of_weights[link] = dot(row(slopes, target, width), row(values, source, width));
            }
            add_scaled(row_mut(&mut of_values, source, width), weights[link], row(slopes, target, width));
        });
        vec![wanted[0].then(|| inputs[0].like(of_weights)), Some(inputs[1].like(of_values))]
    }
}
