//! Parameters by name. A network asks for each one once, so its constructor also defines its checkpoint.

use std::collections::BTreeMap;

use burn::tensor::{Device, Tensor};

use crate::{Error, ops};

/// Every parameter is a matrix: a linear map is `[inputs, outputs]`, and a bias one row.
pub type Weights = BTreeMap<String, Tensor<2>>;

/// A parameter's values before training. The distributions are PyTorch's defaults.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    Uniform { fan_in: usize },
    Normal { deviation: f32 },
    Constant(f32),
}

pub(crate) enum Source<'a> {
    /// Drawn on the host, so that a seed gives the same network on every device.
    Fresh(&'a mut Weights, fastrand::Rng),
    Given(&'a Weights),
}

impl Source<'_> {
    /// For a parameter that starts at given values.
    pub fn get_or(
        &mut self,
        name: String,
        shape: [usize; 2],
        values: &dyn Fn() -> Vec<f32>,
    ) -> Result<Tensor<2>, Error> {
        if let Self::Fresh(weights, _) = self {
            weights.insert(name.clone(), ops::matrix(values(), shape, &Device::flex()));
        }
        self.get(name, shape, Start::Constant(0.0))
    }

    pub fn get(&mut self, name: String, shape: [usize; 2], start: Start) -> Result<Tensor<2>, Error> {
        match self {
            Self::Fresh(weights, rng) => {
                let values = (0..shape[0] * shape[1]).map(|_| start.draw(rng)).collect();
                Ok(weights.entry(name).or_insert(ops::matrix(values, shape, &Device::flex())).clone())
            }
            Self::Given(weights) => weights.get(&name).filter(|it| it.dims() == shape).cloned().ok_or_else(|| {
                Error::Checkpoint(format!("the weights do not fit the configuration: expected {name} of {shape:?}"))
            }),
        }
    }
}

impl Start {
    fn draw(self, rng: &mut fastrand::Rng) -> f32 {
        match self {
            Self::Uniform { fan_in } => (2.0 * rng.f32() - 1.0) / (fan_in as f32).sqrt(),
            Self::Normal { deviation } => {
                deviation
                    * (-2.0 * (1.0 - rng.f32()).max(f32::EPSILON).ln()).sqrt()
                    * (std::f32::consts::TAU * rng.f32()).cos()
            }
            Self::Constant(value) => value,
        }
    }
}
