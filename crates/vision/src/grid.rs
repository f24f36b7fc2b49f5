//! Rearranging the rows of square feature maps. Windows, pooling and convolutions are all lookups.

use burn::tensor::{Int, Tensor, TensorData};
use hypergrasp_model::ops;

/// Of one square map.
pub(crate) fn side_of(map: &Tensor<2>) -> usize {
    map.dims()[0].isqrt()
}

/// Each place of a square, row by row, as y and x.
pub(crate) fn places(side: usize) -> impl Iterator<Item = [usize; 2]> + Clone {
    (0..side).flat_map(move |y| (0..side).map(move |x| [y, x]))
}

/// `None` gives a row of zeros.
fn look_up(table: &Tensor<2>, rows: impl Iterator<Item = Option<usize>>) -> Tensor<2> {
    let ([count, width], device) = (table.dims(), table.device());
    let rows: ops::Indices = rows.map(|row| row.unwrap_or(count) as u32).collect();
    let table = match rows.contains(&(count as u32)) {
        true => Tensor::cat(vec![table.clone(), Tensor::zeros([1, width], &device)], 0),
        false => table.clone(),
    };
    if ops::is_cpu(&device) {
        return ops::rows(&table, &rows);
    }
    let rows = TensorData::new(Vec::from_iter(rows.iter().map(|&row| row as i32)), [rows.len()]);
    table.select(0, Tensor::<1, Int>::from_data(rows, &device))
}

#[derive(Clone, Copy)]
pub(crate) struct Patches {
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Patches {
    /// A convolution's, with an odd size.
    pub fn centred(size: usize, stride: usize) -> Self {
        Self { size, stride, padding: size / 2 }
    }

    /// Side by side. The last may reach over the edge.
    pub fn tiling(size: usize) -> Self {
        Self { size, stride: size, padding: 0 }
    }

    /// The rows of one patch after another, for each of the maps of this side that `maps` holds.
    pub fn of(self, maps: &Tensor<2>, side: usize) -> Tensor<2> {
        let Self { size, stride, padding } = self;
        let patch = move |start: usize, corner: [usize; 2]| {
            places(size).map(move |offset| {
                let [y, x] = [0, 1].map(|axis| (corner[axis] * stride + offset[axis]).wrapping_sub(padding));
                (y < side && x < side).then(|| start + y * side + x)
            })
        };
        let starts = (0..maps.dims()[0]).step_by(side * side);
        look_up(
            maps,
            starts.flat_map(|start| places(side.div_ceil(stride)).flat_map(move |corner| patch(start, corner))),
        )
    }

    /// The padding is zero, so where there is some the values must not be negative.
    pub fn max_pool(self, maps: &Tensor<2>, side: usize) -> Tensor<2> {
        let (patches, area) = (self.of(maps, side), self.size * self.size);
        let [rows, width] = patches.dims();
        patches.reshape([rows / area, area, width]).max_dim(1).reshape([rows / area, width])
    }
}

/// The map of this side that was cut into these tiles.
pub(crate) fn untiled(tiles: &Tensor<2>, size: usize, side: usize) -> Tensor<2> {
    let across = side.div_ceil(size);
    look_up(
        tiles,
        places(side).map(|[y, x]| Some(((y / size * across + x / size) * size + y % size) * size + x % size)),
    )
}

/// Twice as wide and as high, with each place repeated.
pub(crate) fn doubled(map: &Tensor<2>) -> Tensor<2> {
    let side = side_of(map);
    look_up(map, places(2 * side).map(|[y, x]| Some(y / 2 * side + x / 2)))
}

/// The lower of the two old places that a new one lies between, and how far past it. Pixels' centres line up.
pub(crate) fn between(index: usize, [from, to]: [usize; 2]) -> (isize, f32) {
    let place = (index as f32 + 0.5) * from as f32 / to as f32 - 0.5;
    (place.floor() as isize, place - place.floor())
}

/// `[to, from]`: resizes one axis by a kernel of the distance, with the edge repeated.
pub(crate) fn resizing([from, to]: [usize; 2], kernel: fn(f32) -> f32) -> Vec<f32> {
    let mut weights = vec![0.0; to * from];
    for (index, row) in weights.chunks_exact_mut(from).enumerate() {
        let (lower, past) = between(index, [from, to]);
        for tap in -1..=2 {
            row[(lower + tap).clamp(0, from as isize - 1) as usize] += kernel((tap as f32 - past).abs());
        }
    }
    weights
}

pub(crate) fn bilinear(distance: f32) -> f32 {
    (1.0 - distance).max(0.0)
}

/// Keys's, with PyTorch's a = −0.75.
pub(crate) fn bicubic(distance: f32) -> f32 {
    match distance <= 1.0 {
        true => (1.25 * distance - 2.25) * distance * distance + 1.0,
        false => -0.75 * (distance - 1.0) * (distance - 2.0).powi(2),
    }
}
