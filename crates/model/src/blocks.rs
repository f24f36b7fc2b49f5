//! The ordinary layers. They take a list of matrices where the paper writes a concatenation `[a; b]`.

use burn::tensor::Tensor;

use crate::Error;
use crate::ops::{self, Activation, Indices, Weight};
use crate::weights::{Source, Start};

#[derive(Clone)]
pub(crate) struct Linear {
    weight: Weight,
    bias: Option<Tensor<2>>,
}

impl Linear {
    pub fn new(source: &mut Source, name: &str, inputs: usize, outputs: usize) -> Result<Self, Error> {
        let bias = source.get(format!("{name}.bias"), [1, outputs], Start::Uniform { fan_in: inputs })?;
        Ok(Self { bias: Some(bias), ..Self::without_bias(source, name, inputs, outputs)? })
    }

    pub fn without_bias(source: &mut Source, name: &str, inputs: usize, outputs: usize) -> Result<Self, Error> {
        let weight = source.get(format!("{name}.weight"), [inputs, outputs], Start::Uniform { fan_in: inputs })?;
        Ok(Self { weight: weight.into(), bias: None })
    }

    pub fn forward(&self, input: &Tensor<2>) -> Tensor<2> {
        self.then(Activation::None, &[input])
    }

    pub fn then(&self, activation: Activation, parts: &[&Tensor<2>]) -> Tensor<2> {
        self.plus(parts, &[], activation)
    }

    /// With these added before the activation.
    pub fn plus(&self, parts: &[&Tensor<2>], addends: &[&Tensor<2>], activation: Activation) -> Tensor<2> {
        ops::affine(parts, &self.weight, &[self.bias.as_ref().as_slice(), addends].concat(), activation)
    }
}

/// Two square linear maps with nothing between them.
#[derive(Clone)]
pub(crate) enum Chain {
    Apart(Tensor<2>, Tensor<2>),
    Folded(Weight),
}

impl Chain {
    pub fn forward(&self, input: &Tensor<2>) -> Tensor<2> {
        match self {
            // Whichever order is less work.
            Self::Apart(first, second) if input.dims()[0] > first.dims()[0] => product(input, &product(first, second)),
            Self::Apart(first, second) => product(&product(input, first), second),
            Self::Folded(both) => ops::affine(&[input], both, &[], Activation::None),
        }
    }

    pub fn fold(&mut self) {
        if let Self::Apart(first, second) = self {
            *self = Self::Folded(product(first, second).into());
        }
    }
}

fn product(left: &Tensor<2>, right: &Tensor<2>) -> Tensor<2> {
    ops::affine(&[left], &right.clone().into(), &[], Activation::None)
}

/// Each φ of the paper: two layers with a ReLU between them.
#[derive(Clone)]
pub(crate) struct Mlp {
    pub hidden: Linear,
    pub output: Linear,
}

impl Mlp {
    pub fn new(source: &mut Source, name: &str, [inputs, hidden, outputs]: [usize; 3]) -> Result<Self, Error> {
        Ok(Self {
            hidden: Linear::new(source, &format!("{name}.hidden"), inputs, hidden)?,
            output: Linear::new(source, &format!("{name}.output"), hidden, outputs)?,
        })
    }

    pub fn forward(&self, parts: &[&Tensor<2>]) -> Tensor<2> {
        self.with_dropout(parts, 0.0, None)
    }

    pub fn with_dropout(&self, parts: &[&Tensor<2>], rate: f32, noise: Option<&mut fastrand::Rng>) -> Tensor<2> {
        let hidden = self.hidden.then(Activation::Relu, parts);
        self.output.forward(&match noise {
            Some(noise) if rate > 0.0 => ops::dropout(hidden, rate, noise),
            _ => hidden,
        })
    }
}

/// LN(state + update)
#[derive(Clone)]
pub(crate) struct ResidualNorm {
    gain: Tensor<2>,
    shift: Tensor<2>,
}

impl ResidualNorm {
    pub fn new(source: &mut Source, name: &str, width: usize) -> Result<Self, Error> {
        Ok(Self {
            gain: source.get(format!("{name}.gain"), [1, width], Start::Constant(1.0))?,
            shift: source.get(format!("{name}.shift"), [1, width], Start::Constant(0.0))?,
        })
    }

    pub fn forward(&self, state: &Tensor<2>, update: &Tensor<2>) -> Tensor<2> {
        ops::residual_norm(state, update, &self.gain, &self.shift)
    }
}

#[derive(Clone)]
pub(crate) struct Embedding(Tensor<2>);

impl Embedding {
    /// The paper gives no size.
    pub const WIDTH: usize = 16;

    pub fn new(source: &mut Source, name: &str, count: usize) -> Result<Self, Error> {
        source.get(name.into(), [count, Self::WIDTH], Start::Normal { deviation: 1.0 }).map(Self)
    }

    pub fn forward(&self, indices: &Indices) -> Tensor<2> {
        ops::rows(&self.0, indices)
    }
}
