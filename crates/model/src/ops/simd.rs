//! Loops over rows, shaped so that the compiler vectorises them.

/// Compiles its block for each instruction set that `pulp` knows, and runs the best that this processor has.
/// The helpers below are always inlined, or they would be compiled for the baseline only.
macro_rules! vectorised {
    ($($body:tt)*) => {
        $crate::ops::simd::dispatch(
            #[inline(always)]
            || { $($body)* },
        )
    };
}
pub(super) use vectorised;

/// The bound matters: a closure that could be called twice is reached through a shim, which is compiled for the baseline.
#[inline(always)]
pub(super) fn dispatch<T>(body: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(body)
}

/// Σ term(a, b). Floats may not be reordered, so the lanes are spelled out; the sum is the same on every processor.
#[inline(always)]
pub(super) fn sum_over(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    in_lanes::<16>(a, b, term, |lanes| lanes.iter().sum())
}

/// For thousands of values: with more lanes, an addition need not wait for the one before.
#[inline(always)]
pub(super) fn long_sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    in_lanes::<64>(
        a,
        b,
        term,
        #[inline(always)]
        |lanes| sum_over(lanes, lanes, |it, _| it),
    )
}

#[inline(always)]
fn in_lanes<const LANES: usize>(
    a: &[f32],
    b: &[f32],
    term: impl Fn(f32, f32) -> f32,
    total: impl Fn(&[f32]) -> f32,
) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    total(&lanes) + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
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

/// Like `extend`, which is not sure to be inlined. It saves clearing the memory first.
#[inline(always)]
pub(super) fn append(output: &mut Vec<f32>, values: impl ExactSizeIterator<Item = f32>) {
    output.reserve(values.len());
    let mut length = output.len();
    for (place, value) in output.spare_capacity_mut().iter_mut().zip(values) {
        place.write(value);
        length += 1;
    }
    // SAFETY: every place up to there has been written.
    unsafe { output.set_len(length) }
}
