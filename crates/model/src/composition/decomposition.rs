//! From one graph's edges over time to the feature of one verb or preposition.

use burn::tensor::Tensor;

use crate::Error;
use crate::blocks::{Linear, Mlp};
use crate::ops::{self, Activation, Axis, Taps};
use crate::weights::{Source, Start};

const DILATIONS: [isize; 4] = [1, 2, 3, 4];

#[derive(Clone)]
pub(super) struct Decomposition {
    steps: usize,
    /// W₁ and W₂ of each layer
    layers: Vec<[Linear; 2]>,
    /// φ_verb
    over_time: Mlp,
    /// A
    adjacency: Tensor<2>,
    /// W
    spatial: Linear,
}

impl Decomposition {
    pub fn new(source: &mut Source, name: &str, [edges, steps, width]: [usize; 3]) -> Result<Self, Error> {
        let layer = |index| {
            let mut linear = |part, inputs| Linear::new(source, &format!("{name}.layer{index}.{part}"), inputs, width);
            Ok([linear("taps", 3 * width)?, linear("output", width)?])
        };
        Ok(Self {
            layers: (0..DILATIONS.len()).map(layer).collect::<Result<_, Error>>()?,
            over_time: Mlp::new(source, &format!("{name}.time"), [steps * width, width, width])?,
            adjacency: source.get(format!("{name}.adjacency"), [edges; 2], Start::Constant((edges as f32).recip()))?,
            spatial: Linear::without_bias(source, &format!("{name}.spatial"), width, width)?,
            steps,
        })
    }

    /// Q, `[edges × clips, width]`, from `[edges × clips × steps, width]`.
    pub fn in_time(&self, edges: &Tensor<2>) -> Tensor<2> {
        let ([rows, width], mut hidden) = (edges.dims(), edges.clone());
        for ([taps, output], dilation) in self.layers.iter().zip(DILATIONS) {
            // H_l = H_{l−1} + W₂ ∗ ReLU(W₁ ∗ H_{l−1} + b₁) + b₂
            let axis = Axis { length: self.steps, inner: width };
            let [earlier, later] =
                [-dilation, dilation].map(|offset| Taps { axis, offsets: vec![offset], stride: 1 }.of(&hidden));
            hidden = output.plus(
                &[&taps.then(Activation::Relu, &[&earlier, &hidden, &later])],
                &[&hidden],
                Activation::None,
            );
        }
        self.over_time.forward(&[&hidden.reshape([rows / self.steps, self.steps * width])])
    }

    /// The mean over the edges of Z = ReLU(A Q W) + Q.
    pub fn in_space(&self, summaries: &Tensor<2>) -> Tensor<2> {
        let ([edges, _], [rows, width]) = (self.adjacency.dims(), summaries.dims());
        let mixed = ops::product(&self.adjacency, &summaries.clone().reshape([edges, rows / edges * width]), None)
            .reshape([rows, width]);
        let all = self.spatial.then(Activation::Relu, &[&mixed]) + summaries.clone();
        ops::mean_over(&all.reshape([1, rows * width]), Axis { length: edges, inner: rows / edges * width })
            .reshape([rows / edges, width])
    }
}
