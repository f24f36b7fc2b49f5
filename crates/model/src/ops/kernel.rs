//! Runs our own CPU kernels on Burn's tensors, and enters them in its automatic differentiation.

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::{Tensor, TensorData};

/// A tensor on the CPU, with its rows one after another. Clones share the values.
#[derive(Debug, Clone)]
pub struct Matrix {
    tensor: FlexTensor,
    pub rows: usize,
    pub columns: usize,
}

impl Matrix {
    pub fn new(values: Vec<f32>, rows: usize, columns: usize) -> Self {
        Self { tensor: FlexTensor::from_data(TensorData::new(values, [rows, columns])), rows, columns }
    }

    pub fn of(tensor: &Tensor<2>) -> Self {
        #[cfg(feature = "autodiff")]
        let tensor = &tensor.clone().without_autodiff();
        Self::wrap(tensor.clone().try_into_primitive::<Flex>().expect("kernels are called only on the CPU"))
    }

    fn wrap(tensor: FlexTensor) -> Self {
        let [rows, columns] = tensor.layout().shape().dims();
        Self { tensor: if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }, rows, columns }
    }

    /// A matrix of this shape.
    pub fn like(&self, values: Vec<f32>) -> Self {
        Self::new(values, self.rows, self.columns)
    }

    /// It shares their values.
    pub fn some_rows(&self, start: usize, rows: usize) -> Self {
        Self { tensor: self.tensor.narrow(0, start, rows), rows, columns: self.columns }
    }

    pub fn zeroed(&self) -> Vec<f32> {
        vec![0.0; self.rows * self.columns]
    }

    pub fn values(&self) -> &[f32] {
        if self.rows == 0 { &[] } else { self.tensor.as_slice().expect("contiguous f32") }
    }

    /// Copies the values first if anything else shares them.
    pub fn values_mut(&mut self) -> &mut [f32] {
        // Burn would copy all that these rows are a part of.
        if !self.tensor.is_unique() {
            *self = self.like(self.values().into());
        }
        let (start, end) = self.tensor.layout().contiguous_offsets().expect("contiguous");
        &mut self.tensor.storage_mut()[start..end]
    }

    pub fn into_tensor(self) -> Tensor<2> {
        Tensor::from_primitive::<Flex>(self.tensor)
    }

    pub fn each_row(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values().chunks_exact(self.columns)
    }
}

/// What the forward pass leaves for the backward pass.
#[derive(Debug)]
pub(super) struct Record {
    pub inputs: Vec<Matrix>,
    pub output: Matrix,
    pub saved: Vec<f32>,
}

pub(super) trait Kernel: std::fmt::Debug + Send + Sync + Sized + 'static {
    /// Whether [`Self::backward`] reads more than their shapes. If not, their memory is used again while it is in the caches.
    const NEEDS_INPUTS: bool = true;
    const NEEDS_OUTPUT: bool = true;

    /// The output, and any values worth saving for [`Self::backward`].
    fn forward(&self, inputs: &[Matrix]) -> (Matrix, Vec<f32>);

    /// A gradient for each input. It may be `None` where it is not `wanted`.
    #[cfg_attr(not(feature = "autodiff"), expect(dead_code))]
    fn backward(&self, record: &Record, gradient: Matrix, wanted: &[bool]) -> Vec<Option<Matrix>>;

    fn run(self, inputs: &[&Tensor<2>]) -> Tensor<2> {
        #[cfg(feature = "autodiff")]
        if inputs[0].device().is_autodiff() {
            return tracked::run(self, inputs);
        }
        let inputs: Vec<_> = inputs.iter().map(|input| Matrix::of(input)).collect();
        self.forward(&inputs).0.into_tensor()
    }
}

/// A kernel that only copies or adds up the values of one input. Its gradient is added in place to any that the input has already.
pub(super) trait Gather: std::fmt::Debug + Send + Sync + Sized + 'static {
    fn forward(&self, input: &Matrix) -> Matrix;

    #[cfg_attr(not(feature = "autodiff"), expect(dead_code))]
    fn scatter(&self, gradient: &Matrix, sum: &mut [f32]);

    fn run(self, input: &Tensor<2>) -> Tensor<2> {
        #[cfg(feature = "autodiff")]
        if input.device().is_autodiff() {
            return tracked::gather(self, input);
        }
        self.forward(&Matrix::of(input)).into_tensor()
    }
}

#[cfg(feature = "autodiff")]
mod tracked {
    use std::sync::Arc;

    use burn::backend::autodiff::checkpoint::base::Checkpointer;
    use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
    use burn::backend::autodiff::grads::Gradients;
    use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
    use burn::backend::tensor::FloatTensor;
    use burn::backend::{Autodiff, Flex};
    use burn::tensor::Tensor;

    use super::{Gather, Kernel, Matrix, Record};

    #[derive(Debug)]
    struct Step<K>(K);

    impl<K: Kernel, const INPUTS: usize> Backward<Flex, INPUTS> for Step<K> {
        type State = Arc<Record>;

        fn backward(self, ops: Ops<Self::State, INPUTS>, gradients: &mut Gradients, _: &mut Checkpointer) {
            let gradient = Matrix::wrap(gradients.consume::<Flex>(&ops.node));
            let wanted = ops.parents.each_ref().map(Option::is_some);
            for (parent, gradient) in ops.parents.iter().zip(self.0.backward(&ops.state, gradient, &wanted)) {
                if let Some(parent) = parent {
                    gradients.register::<Flex>(parent.id, gradient.expect("it was wanted").tensor);
                }
            }
        }
    }

    #[derive(Debug)]
    struct Scatter<G>(G);

    impl<G: Gather> Backward<Flex, 1> for Scatter<G> {
        /// The input, by which Burn finds its gradient.
        type State = FloatTensor<Autodiff<Flex>>;

        fn backward(
            self,
            Ops { node, state: input, .. }: Ops<Self::State, 1>,
            gradients: &mut Gradients,
            _: &mut Checkpointer,
        ) {
            let shape = Matrix::wrap(input.primitive().clone());
            let mut sum = gradients.remove(&input).map_or_else(|| shape.like(shape.zeroed()), Matrix::wrap);
            self.0.scatter(&Matrix::wrap(gradients.consume::<Flex>(&node)), sum.values_mut());
            gradients.register::<Flex>(input.id(), sum.tensor);
        }
    }

    pub fn gather(kernel: impl Gather, input: &Tensor<2>) -> Tensor<2> {
        let input = input.clone().try_into_primitive::<Autodiff<Flex>>().expect("it is tracked on the CPU");
        let tensor = kernel.forward(&Matrix::wrap(input.primitive().clone())).tensor;
        let tensor = match Scatter(kernel).prepare::<NoCheckpointing>([input.node()]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(input, tensor),
            OpsKind::UnTracked(step) => step.finish(tensor),
        };
        Tensor::from_primitive::<Autodiff<Flex>>(tensor)
    }

    /// Burn needs the number of inputs as a constant.
    pub fn run(kernel: impl Kernel, inputs: &[&Tensor<2>]) -> Tensor<2> {
        match *inputs {
            [a] => run_with(kernel, [a]),
            [a, b] => run_with(kernel, [a, b]),
            [a, b, c] => run_with(kernel, [a, b, c]),
            [a, b, c, d] => run_with(kernel, [a, b, c, d]),
            [a, b, c, d, e] => run_with(kernel, [a, b, c, d, e]),
            _ => unreachable!("no kernel has {} inputs", inputs.len()),
        }
    }

    fn run_with<K: Kernel, const INPUTS: usize>(kernel: K, inputs: [&Tensor<2>; INPUTS]) -> Tensor<2> {
        let inputs = inputs.map(|it| it.clone().try_into_primitive::<Autodiff<Flex>>().expect("all on one device"));
        let nodes = inputs.each_ref().map(|input| input.node());
        let inputs = inputs.map(|input| Matrix::wrap(input.into_primitive())).to_vec();
        let (output, saved) = kernel.forward(&inputs);
        let tensor = output.tensor.clone();
        let kept = |it: Matrix, is_needed| {
            if is_needed { it } else { Matrix { tensor: Matrix::new(Vec::new(), 0, 0).tensor, ..it } }
        };
        let inputs = inputs.into_iter().map(|it| kept(it, K::NEEDS_INPUTS)).collect();
        let output = kept(output, K::NEEDS_OUTPUT);
        let tensor = match Step(kernel).prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(Arc::new(Record { inputs, output, saved }), tensor),
            OpsKind::UnTracked(step) => step.finish(tensor),
        };
        Tensor::from_primitive::<Autodiff<Flex>>(tensor)
    }
}
