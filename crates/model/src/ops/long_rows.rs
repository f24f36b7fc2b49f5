//! Products of few and long rows, on which a library spends longer rearranging the values than multiplying them.

use pulp::{Arch, Simd, WithSimd};

use super::simd::{add_scaled, dot};

/// Columns taken at once, so that they stay in the caches while every pair of rows meets.
const STRETCH: usize = 1024;
/// Rows of the left matrix that are in registers at once.
const TALL: usize = 4;

/// sum += left × rightᵀ, where both have rows of this length.
pub(super) fn add_dots(sum: &mut [f32], left: &[f32], right: &[f32], length: usize) {
    Arch::new().dispatch(Dots { sum, left, right, length });
}

struct Dots<'a> {
    sum: &'a mut [f32],
    left: &'a [f32],
    right: &'a [f32],
    length: usize,
}

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if S::REGISTER_COUNT >= 32 { self.in_tiles::<S, 4>(simd) } else { self.in_tiles::<S, 2>(simd) }
    }
}

impl Dots<'_> {
    #[inline(always)]
    fn in_tiles<S: Simd, const WIDE: usize>(self, simd: S) {
        let Self { sum, left, right, length } = self;
        let [lefts, rights] = [left, right].map(|it| Vec::from_iter(it.chunks_exact(length).map(S::as_simd_f32s)));
        let (rows, columns, vectors) = (lefts.len(), rights.len(), length / S::F32_LANES);
        for start in (0..vectors).step_by(STRETCH / S::F32_LANES) {
            let count = (STRETCH / S::F32_LANES).min(vectors - start);
            for top in (0..rows).step_by(TALL) {
                for side in (0..columns).step_by(WIDE) {
                    // A tile past the edge repeats the last row, and those sums are dropped.
                    let (mut tall, mut wide) = ([&[][..]; TALL], [&[][..]; WIDE]);
                    for (index, row) in tall.iter_mut().enumerate() {
                        *row = &lefts[(top + index).min(rows - 1)].0[start..][..count];
                    }
                    for (index, row) in wide.iter_mut().enumerate() {
                        *row = &rights[(side + index).min(columns - 1)].0[start..][..count];
                    }
                    for (row, dots) in (top..rows).zip(tile(simd, tall, wide, count)) {
                        add_scaled(&mut sum[row * columns..][side..columns], 1.0, &dots);
                    }
                }
            }
        }
        if length % S::F32_LANES > 0 {
            for (index, sum) in sum.iter_mut().enumerate() {
                *sum += dot(lefts[index / columns].1, rights[index % columns].1);
            }
        }
    }
}

/// The dot product of each left row with each right one. Plain loops, since a closure could miss the instruction set.
#[inline(always)]
fn tile<S: Simd, const WIDE: usize>(
    simd: S,
    lefts: [&[S::f32s]; TALL],
    rights: [&[S::f32s]; WIDE],
    count: usize,
) -> [[f32; WIDE]; TALL] {
    let (mut sums, mut dots) = ([[simd.splat_f32s(0.0); WIDE]; TALL], [[0.0; WIDE]; TALL]);
    for index in 0..count {
        for row in 0..TALL {
            for column in 0..WIDE {
                sums[row][column] = simd.mul_add_e_f32s(lefts[row][index], rights[column][index], sums[row][column]);
            }
        }
    }
    for row in 0..TALL {
        for column in 0..WIDE {
            dots[row][column] = simd.reduce_sum_f32s(sums[row][column]);
        }
    }
    dots
}
