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

    pub fn zeroed(&self) -> Vec<f32> {
        vec![0.0; self.rows * self.columns]
    }

    pub fn values(&self) -> &[f32] {
        if self.rows == 0 { &[] } else { self.tensor.as_slice().expect("contiguous f32") }
    }

    /// Copies the values first if anything else shares them.
    pub fn values_mut(&mut self) -> &mut [f32] {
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

#[cfg(feature = "autodiff")]
mod tracked {
    use std::sync::Arc;

    use burn::backend::autodiff::checkpoint::base::Checkpointer;
    use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
    use burn::backend::autodiff::grads::Gradients;
    use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
    use burn::backend::{Autodiff, Flex};
    use burn::tensor::Tensor;

    use super::{Kernel, Matrix, Record};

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

    fn run_with<const INPUTS: usize>(kernel: impl Kernel, inputs: [&Tensor<2>; INPUTS]) -> Tensor<2> {
        let inputs = inputs.map(|it| it.clone().try_into_primitive::<Autodiff<Flex>>().expect("all on one device"));
        let nodes = inputs.each_ref().map(|input| input.node());
        let inputs = inputs.map(|input| Matrix::wrap(input.into_primitive())).to_vec();
        let (output, saved) = kernel.forward(&inputs);
        let tensor = output.tensor.clone();
        let tensor = match Step(kernel).prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(Arc::new(Record { inputs, output, saved }), tensor),
            OpsKind::UnTracked(step) => step.finish(tensor),
        };
        Tensor::from_primitive::<Autodiff<Flex>>(tensor)
    }
}
