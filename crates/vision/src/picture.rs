//! Pictures into the networks, and masks out of them.

use burn::tensor::{Device, Tensor};
use hypergrasp_model::ops;
use hypergrasp_tracks::Mask;
use hypergrasp_tracks::silhouette::Span;
use image::RgbImage;
use image::imageops::{FilterType, resize};

use crate::grid::between;

/// ImageNet's, by channel.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
/// A smaller mask is a speck that is left when something goes out of view: 200 pixels at 1280 by 720.
const LEAST_SHARE: f64 = 200.0 / (1280.0 * 720.0);

/// Stretched to a square.
pub fn resized(picture: &RgbImage, side: usize) -> RgbImage {
    resize(picture, side as u32, side as u32, FilterType::Triangle)
}

pub(crate) fn standardised(square: &RgbImage, device: &Device) -> Tensor<2> {
    let values = square.pixels().flat_map(|it| [0, 1, 2].map(|c| (f32::from(it[c]) / 255.0 - MEAN[c]) / DEVIATION[c]));
    ops::matrix(values.collect(), [square.len() / 3, 3], device)
}

/// Where a square of logits, stretched over the picture, is above zero. `None` if that is next to nowhere.
pub(crate) fn mask_of(logits: &[f32], [width, height]: [u32; 2]) -> Option<Mask> {
    let side = logits.len().isqrt();
    let taps = |pixels: u32| {
        (0..pixels as usize).map(move |index| {
            let (lower, past) = between(index, [side, pixels as usize]);
            ([lower, lower + 1].map(|it| it.clamp(0, side as isize - 1) as usize), past)
        })
    };
    let (rows, mut spans) = (Vec::from_iter(taps(height)), Vec::<Span>::new());
    for (x, ([left, right], past)) in (0..).zip(taps(width)) {
        let column = Vec::from_iter(logits.chunks_exact(side).map(|row| row[left] + (row[right] - row[left]) * past));
        if !column.iter().any(|&logit| logit > 0.0) {
            continue;
        }
        for (y, &([above, below], past)) in (0..).zip(&rows) {
            let is_inside = column[above] + (column[below] - column[above]) * past > 0.0;
            match spans.last_mut() {
                _ if !is_inside => {}
                Some(span) if (span.x, span.bottom) == (x, y) => span.bottom += 1,
                _ => spans.push(Span { x, top: y, bottom: y + 1 }),
            }
        }
    }
    let area: f64 = spans.iter().map(|span| f64::from(span.bottom - span.top)).sum();
    (area >= LEAST_SHARE * f64::from(width) * f64::from(height)).then(|| Mask::from_spans(width, height, spans))
}
