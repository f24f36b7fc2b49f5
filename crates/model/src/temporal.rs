//! From steps to a clip. `steps` is z, `[clips × steps, width]`.

use burn::tensor::Tensor;

use crate::Error;
use crate::blocks::{Linear, ResidualNorm};
use crate::links::Links;
use crate::ops::Activation;
use crate::weights::{Source, Start};

/// ρ = softmax over the steps that show anything of u_ρᵀ tanh(W_ρ z) (section 3.4)
#[derive(Clone)]
pub(crate) struct TemporalAttention {
    key: Linear,
    probe: Linear,
}

impl TemporalAttention {
    pub fn new(source: &mut Source, width: usize) -> Result<Self, Error> {
        Ok(Self {
            key: Linear::without_bias(source, "time.key", width, width)?,
            probe: Linear::without_bias(source, "time.probe", width, 1)?,
        })
    }

    pub fn forward(&self, steps: &Tensor<2>, steps_to_clips: &Links) -> Tensor<2> {
        let scores = self.probe.forward(&self.key.then(Activation::Tanh, &[steps]));
        steps_to_clips.softmax(&steps_to_clips.of_sources(&scores))
    }
}

/// Together these let a step see seven steps either way.
const DILATIONS: [usize; 3] = [1, 2, 4];

/// Not in the paper, whose attention gives the same result for the steps in any order.
#[derive(Clone)]
pub(crate) struct Order {
    position: Tensor<2>,
    convolutions: Vec<(Linear, ResidualNorm)>,
}

impl Order {
    pub fn new(source: &mut Source, steps: usize, width: usize) -> Result<Self, Error> {
        let position = source.get("order.position".into(), [steps, width], Start::Normal { deviation: 0.1 })?;
        let convolutions = (0..DILATIONS.len()).map(|index| {
            let taps = Linear::new(source, &format!("order.{index}.taps"), 3 * width, width)?;
            Ok((taps, ResidualNorm::new(source, &format!("order.{index}.norm"), width)?))
        });
        Ok(Self { position, convolutions: convolutions.collect::<Result<_, Error>>()? })
    }

    pub fn forward(&self, steps: Tensor<2>) -> Tensor<2> {
        let ([rows, width], [length, _]) = (steps.dims(), self.position.dims());
        let by_clip = |steps: Tensor<2>| steps.reshape([rows / length, length, width]);
        let mut steps = (by_clip(steps) + self.position.clone().unsqueeze()).reshape([rows, width]);
        for ((taps, norm), dilation) in self.convolutions.iter().zip(DILATIONS) {
            let margin = Tensor::zeros([rows / length, dilation, width], &steps.device());
            let padded = Tensor::cat(vec![margin.clone(), by_clip(steps.clone()), margin], 1);
            let [earlier, later] =
                [0, 2 * dilation].map(|at| padded.clone().narrow(1, at, length).reshape([rows, width]));
            steps = norm.forward(&steps, &taps.then(Activation::Relu, &[&earlier, &steps, &later]));
        }
        steps
    }
}
