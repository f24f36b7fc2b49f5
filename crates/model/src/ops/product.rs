//! Products for training, by the `gemm` crate. Batches go to threads whole, so a product gets only threads that are left over.

use std::cell::Cell;

/// In multiplications. A smaller product is done before another thread has woken.
#[cfg(feature = "threads")]
const WORTH_SHARING: usize = 4_000_000;

thread_local! {
    static THREADS: Cell<usize> = const { Cell::new(1) };
}

/// Lets each large product of `work` use this many threads. That does not change its result.
pub fn with_threads<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    let before = THREADS.replace(threads);
    let result = work();
    THREADS.set(before);
    result
}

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
pub(super) fn add_product(sum: &mut Vec<f32>, left: View, right: View) {
    if sum.is_empty() {
        return append_product(sum, left, right);
    }
    assert_eq!(sum.len(), left.shape[0] * right.shape[1]);
    // SAFETY: `sum` has the product's size, and is initialised.
    unsafe { multiply(sum.as_mut_ptr(), true, left, right) }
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
        multiply(output.as_mut_ptr().add(start), false, left, right);
        output.set_len(start + size);
    }
}

/// # Safety
///
/// `destination` must have room for the product, row by row, and be initialised if it `accumulates`.
unsafe fn multiply(destination: *mut f32, accumulates: bool, left: View, right: View) {
    let ([rows, depth], [right_depth, columns]) = (left.shape, right.shape);
    assert_eq!(depth, right_depth);
    if rows * depth == 0 {
        return;
    }
    let parallelism = match THREADS.get() {
        #[cfg(feature = "threads")]
        threads @ 2.. if rows * depth * columns >= WORTH_SHARING => gemm::Parallelism::Rayon(threads),
        _ => gemm::Parallelism::None,
    };
    // SAFETY: a view's shape and strides stay within its slice by construction.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            depth,
            destination,
            1,
            columns as isize,
            accumulates,
            left.values.as_ptr(),
            left.strides[1] as isize,
            left.strides[0] as isize,
            right.values.as_ptr(),
            right.strides[1] as isize,
            right.strides[0] as isize,
            1.0,
            1.0,
            false,
            false,
            false,
            parallelism,
        );
    }
}
