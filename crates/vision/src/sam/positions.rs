//! The fixed ways in which SAM 2 tells a token where, and when, it is.

use std::f32::consts::TAU;

use burn::tensor::{Device, Tensor};
use hypergrasp_model::ops;

use crate::grid::places;

/// The `index`th of `count` frequencies, from one down to a ten-thousandth.
fn frequency(index: usize, count: usize) -> f32 {
    1e4_f32.powf(-(index as f32) / count as f32)
}

/// `[side², width]`: a sine and a cosine at each frequency, of y and then of x.
pub(super) fn of_places(side: usize, width: usize, device: &Device) -> Tensor<2> {
    let waves = |along: usize| {
        let angle = TAU * (along + 1) as f32 / side as f32;
        (0..width / 4).flat_map(move |index| <[f32; 2]>::from((angle * frequency(index, width / 4)).sin_cos()))
    };
    ops::matrix(places(side).flatten().flat_map(waves).collect(), [side * side, width], device)
}

/// A row for each time: sines, and then cosines, with each frequency twice.
pub(super) fn of_times(times: &[f32], width: usize, device: &Device) -> Tensor<2> {
    let angles = |time: f32| (0..width / 2).map(move |index| time * frequency(index / 2, width / 4));
    let values = times.iter().flat_map(|&time| angles(time).map(f32::sin).chain(angles(time).map(f32::cos)));
    ops::matrix(values.collect(), [times.len(), width], device)
}

/// Rotary embedding (Su et al., 2021): pairs of channels are turned by angles that grow with x, and others with y.
pub(super) struct Rotary {
    cos: Tensor<2>,
    sin: Tensor<2>,
}

impl Rotary {
    pub fn new(side: usize, width: usize, device: &Device) -> Self {
        let angles = |along: usize| (0..width / 4).map(move |index| along as f32 * frequency(index, width / 4));
        let all = Vec::from_iter(places(side).flat_map(|[y, x]| angles(x).chain(angles(y))));
        let [cos, sin] = [f32::cos, f32::sin].map(|wave| all.iter().copied().map(wave).collect());
        let [cos, sin] = [cos, sin].map(|values| ops::matrix(values, [side * side, width / 2], device));
        Self { cos, sin }
    }

    /// Reorders the columns of a query's or a key's weights, from pairs side by side to every first and then every second.
    /// That leaves their products as they are, and lets [`Self::turn`] work on two halves.
    pub fn unpaired(weights: Tensor<2>) -> Tensor<2> {
        let [rows, width] = weights.dims();
        weights.reshape([rows, width / 2, 2]).swap_dims(1, 2).reshape([rows, width])
    }

    pub fn turn(&self, map: Tensor<2>) -> Tensor<2> {
        let (half, [cos, sin]) = (map.dims()[1] / 2, [&self.cos, &self.sin].map(|it| || it.clone()));
        let [first, second] = [0, half].map(|start| map.clone().narrow(1, start, half));
        Tensor::cat(vec![first.clone() * cos() - second.clone() * sin(), second * cos() + first * sin()], 1)
    }
}
