//! The ordinary layers, for a matrix with a row for each channel.

use std::sync::Mutex;

use burn::tensor::Tensor;

use crate::ops::{self, Activation, Axis, BatchNorm};
use crate::weights::{Source, Start};
use crate::{Error, Weights};

/// Where batch norms get their means and variances.
#[derive(Clone, Copy)]
pub enum Statistics<'a> {
    Stored,
    OfBatch,
    /// The batch's, which are also written here to be stored.
    Recorded(&'a Mutex<Weights>),
}

/// A row holds joint after joint, each as step after step, each with a value for every sample.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub joints: usize,
    pub steps: usize,
    pub samples: usize,
    pub statistics: Statistics<'a>,
}

impl Pass<'_> {
    pub fn over_joints(self) -> Axis {
        Axis { length: self.joints, inner: self.steps * self.samples }
    }

    pub fn over_time(self) -> Axis {
        Axis { length: self.steps, inner: self.samples }
    }

    pub fn over_both(self) -> Axis {
        Axis { length: self.joints * self.steps, inner: self.samples }
    }

    pub fn strided(self, stride: usize) -> Self {
        Self { steps: self.steps.div_ceil(stride), ..self }
    }
}

/// φ, a convolution of size one.
#[derive(Clone)]
pub(super) struct Pointwise {
    weight: Tensor<2>,
    bias: Option<Tensor<2>>,
}

impl Pointwise {
    pub fn new(source: &mut Source, name: &str, sizes: [usize; 2]) -> Result<Self, Error> {
        let bias = source.get(format!("{name}.bias"), [sizes[1], 1], Start::Constant(0.0))?;
        Ok(Self { bias: Some(bias), ..Self::before_norm(source, name, sizes, 1)? })
    }

    /// A batch norm would take a bias out again. With several `taps` it reads that many matrices, one under another.
    pub fn before_norm(
        source: &mut Source,
        name: &str,
        [inputs, outputs]: [usize; 2],
        taps: usize,
    ) -> Result<Self, Error> {
        let kaiming = Start::Normal { deviation: (2.0 / (outputs * taps) as f32).sqrt() };
        Ok(Self { weight: source.get(format!("{name}.weight"), [outputs, taps * inputs], kaiming)?, bias: None })
    }

    pub fn forward(&self, input: &Tensor<2>) -> Tensor<2> {
        ops::product(&self.weight, input, self.bias.as_ref())
    }

    /// The output of each, for the cost of reading the input once. They must be of one size, and all have a bias or none.
    pub fn together<const COUNT: usize>(all: [&Self; COUNT], input: &Tensor<2>) -> [Tensor<2>; COUNT] {
        let biases: Option<Vec<_>> = all.iter().map(|it| it.bias.as_ref()).collect();
        let joined = Self { weight: ops::stacked(&all.map(|it| &it.weight)), bias: biases.map(|it| ops::stacked(&it)) };
        ops::split(&joined.forward(input))
    }

    /// The one that gives the sum of both.
    pub fn plus(&self, other: &Self) -> Self {
        Self {
            weight: self.weight.clone() + other.weight.clone(),
            bias: self.bias.clone().zip(other.bias.clone()).map(|(a, b)| a + b),
        }
    }
}

#[derive(Clone)]
pub(super) struct Norm {
    name: String,
    gain: Tensor<2>,
    shift: Tensor<2>,
    stored: [Tensor<2>; 2],
}

impl Norm {
    pub fn new(source: &mut Source, name: &str, channels: usize, gain: f32) -> Result<Self, Error> {
        let mut column = |part, value| source.get(format!("{name}.{part}"), [channels, 1], Start::Constant(value));
        Ok(Self {
            name: name.into(),
            gain: column("gain", gain)?,
            shift: column("shift", 0.0)?,
            stored: [column("mean", 0.0)?, column("variance", 1.0)?],
        })
    }

    pub fn then(&self, input: &Tensor<2>, addend: Option<&Tensor<2>>, then: Activation, pass: Pass) -> Tensor<2> {
        let stored = match pass.statistics {
            Statistics::Stored => Some(self.stored.clone()),
            Statistics::OfBatch => None,
            Statistics::Recorded(record) => {
                let found = ops::statistics(input);
                let names = ["mean", "variance"].map(|part| format!("{}.{part}", self.name));
                record.lock().expect("no holder panics").extend(names.into_iter().zip(found.clone()));
                Some(found)
            }
        };
        BatchNorm { stored, then }.of(&[&[input, &self.gain, &self.shift], addend.as_slice()].concat())
    }
}

/// A convolution of size one, and its batch norm.
#[derive(Clone)]
pub(super) struct Normed(pub Pointwise, pub Norm);

impl Normed {
    pub fn new(source: &mut Source, name: &str, sizes: [usize; 2]) -> Result<Self, Error> {
        Ok(Self(Pointwise::before_norm(source, name, sizes, 1)?, Norm::new(source, name, sizes[1], 1.0)?))
    }

    pub fn then(&self, input: &Tensor<2>, addend: Option<&Tensor<2>>, then: Activation, pass: Pass) -> Tensor<2> {
        self.1.then(&self.0.forward(input), addend, then, pass)
    }
}
