//! Matrix products, by the `gemm` crate.

/// A matrix over borrowed values.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, shape: [values.len() / columns, columns], strides: [columns as isize, 1] }
    }

    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }
}

/// sum += left × right
pub(super) fn add_product(sum: &mut [f32], left: View, right: View) {
    let ([rows, depth], [right_depth, columns]) = (left.shape, right.shape);
    assert!(depth == right_depth && sum.len() == rows * columns, "the shapes do not fit");
    if sum.is_empty() || depth == 0 {
        return;
    }
    // SAFETY: each view's shape and strides stay within its slice, by construction, and `sum` was checked above.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            depth,
            sum.as_mut_ptr(),
            1,
            columns as isize,
            true,
            left.values.as_ptr(),
            left.strides[1],
            left.strides[0],
            right.values.as_ptr(),
            right.strides[1],
            right.strides[0],
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
