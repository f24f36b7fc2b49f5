//! Matrix products, by the `gemm` crate.

use rayon::prelude::*;

/// Multiply-adds below which handing a part to another thread takes longer than doing it.
const WORTH_A_THREAD: usize = 1 << 19;
/// A product with more rows belongs to a batch, and batches already go to threads whole.
const FEW_ROWS: usize = 100;
/// Parts start at multiples of this many columns.
const COLUMN_GRAIN: usize = 64;

/// A matrix over borrowed values.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, shape: [values.len() / columns, columns], strides: [columns, 1] }
    }

    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }
}

/// sum += left × right, where an empty `sum` stands for zeros.
#[cfg(not(target_family = "wasm"))]
pub(super) fn add_product(sum: &mut Vec<f32>, left: View, right: View) {
    if sum.is_empty() {
        return append_product(sum, left, right);
    }
    assert_eq!(sum.len(), left.shape[0] * right.shape[1]);
    // SAFETY: `sum` has the product's size, and is initialised.
    unsafe { multiply(Destination(sum.as_mut_ptr()), true, left, right) }
}

/// Appends the rows of left × right, without clearing the memory first.
pub(super) fn append_product(output: &mut Vec<f32>, left: View, right: View) {
    let (start, size) = (output.len(), left.shape[0] * right.shape[1]);
    if left.shape[1] == 0 {
        return output.resize(start + size, 0.0);
    }
    output.reserve(size);
    // SAFETY: the room was just reserved, and `multiply` writes all of it without reading.
    unsafe {
        multiply(Destination(output.as_mut_ptr().add(start)), false, left, right);
        output.set_len(start + size);
    }
}

struct Destination(*mut f32);

// SAFETY: threads write to different columns.
unsafe impl Sync for Destination {}

/// # Safety
///
/// `destination` must have room for the product, row by row, and be initialised if it `accumulates`.
unsafe fn multiply(destination: Destination, accumulates: bool, left: View, right: View) {
    let ([rows, depth], [right_depth, columns]) = (left.shape, right.shape);
    assert_eq!(depth, right_depth);
    if rows * depth == 0 {
        return;
    }
    let destination = &destination;
    // SAFETY: a view's shape and strides stay within its slice by construction, and the part within the columns.
    let part = |first: usize, count: usize| unsafe {
        gemm::gemm(
            rows,
            count.min(columns - first),
            depth,
            destination.0.add(first),
            1,
            columns as isize,
            accumulates,
            left.values.as_ptr(),
            left.strides[1] as isize,
            left.strides[0] as isize,
            right.values[first * right.strides[1]..].as_ptr(),
            right.strides[1] as isize,
            right.strides[0] as isize,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    };
    // From outside the pool, waking it and waiting for it would cost more than it saves.
    let may_share = cfg!(feature = "threads") && rows < FEW_ROWS && rayon::current_thread_index().is_some();
    let parts = if may_share { (rows * depth * columns / WORTH_A_THREAD).min(rayon::current_num_threads()) } else { 1 };
    match columns.div_ceil(parts.max(1)).next_multiple_of(COLUMN_GRAIN) {
        count if count < columns => (0..columns).into_par_iter().step_by(count).for_each(|first| part(first, count)),
        _ => part(0, columns),
    }
}
