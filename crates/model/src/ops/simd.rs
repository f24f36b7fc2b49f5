//! Loops over rows, shaped so that the compiler vectorises them.

/// Compiles its block for each instruction set that `pulp` knows, and runs the best that this processor has.
/// The helpers below are always inlined, or they would be compiled for the baseline only.
macro_rules! vectorised {
    ($($body:tt)*) => {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || { $($body)* },
        )
    };
}
pub(super) use vectorised;

const LANES: usize = 16;

/// Σ term(a, b). Floats may not be reordered, so the lanes are spelled out; the sum is the same on every processor.
#[inline(always)]
pub(super) fn sum_over(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}

#[inline(always)]
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_over(a, b, |a, b| a * b)
}

/// sum += scale × values
#[inline(always)]
pub(super) fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

#[inline(always)]
pub(super) fn row(values: &[f32], index: u32, width: usize) -> &[f32] {
    &values[index as usize * width..][..width]
}

#[inline(always)]
pub(super) fn row_mut(values: &mut [f32], index: u32, width: usize) -> &mut [f32] {
    &mut values[index as usize * width..][..width]
}
