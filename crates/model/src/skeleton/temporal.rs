//! Convolution over time at several scales, and the gate that the authors' code has after it.

use burn::tensor::Tensor;

use super::layers::{Norm, Normed, Pass, Pointwise};
use crate::Error;
use crate::ops::{self, Activation, Taps};
use crate::weights::Source;

const TAPS: usize = 5;

#[derive(Clone)]
pub(super) struct Temporal {
    /// Before the two dilated convolutions, and before the pooling.
    narrow: [Normed; 3],
    dilated: [Pointwise; 2],
    direct: Pointwise,
    norm: Norm,
    /// L, of each place, and L′, of the whole sample.
    gates: [[Normed; 2]; 2],
}

impl Temporal {
    pub fn new(source: &mut Source, name: &str, width: usize) -> Result<Self, Error> {
        let ([narrowing, widening], quarter) = ([[width, width / 4], [width / 4, width]], width / 4);
        let mut normed = |part: &str, sizes| Normed::new(source, &format!("{name}.{part}"), sizes);
        let narrow = [normed("narrow0", narrowing)?, normed("narrow1", narrowing)?, normed("narrow2", narrowing)?];
        let gates = [
            [normed("local0", narrowing)?, normed("local1", widening)?],
            [normed("whole0", narrowing)?, normed("whole1", widening)?],
        ];
        let mut plain =
            |part: &str, sizes, taps| Pointwise::before_norm(source, &format!("{name}.{part}"), sizes, taps);
        let (dilated, direct) = (
            [plain("dilated0", [quarter; 2], TAPS)?, plain("dilated1", [quarter; 2], TAPS)?],
            plain("direct", narrowing, 1)?,
        );
        Ok(Self { narrow, dilated, direct, gates, norm: Norm::new(source, &format!("{name}.temporal"), width, 1.0)? })
    }

    /// With the block's ReLU.
    pub fn forward(&self, input: &Tensor<2>, stride: usize, pass: Pass) -> Tensor<2> {
        let [first, second, third] = &self.narrow;
        let [narrow @ .., direct] = Pointwise::together([&first.0, &second.0, &third.0, &self.direct], input);
        let narrow = [0, 1, 2].map(|index| self.narrow[index].1.then(&narrow[index], None, Activation::Relu, pass));
        let [near, far] = [0, 1].map(|index| {
            let offsets = (-2..=2).map(|tap| tap * (index as isize + 1)).collect();
            self.dilated[index].forward(&Taps { axis: pass.over_time(), offsets, stride }.of(&narrow[index]))
        });
        // After a ReLU, zeros past the ends change no maximum.
        let [before, here, after] = [-1, 0, 1].map(|offset| ahead(&narrow[2], offset, stride, pass));
        let pooled = ops::larger(&ops::larger(&before, &here), &after);
        let direct = ahead(&direct, 0, stride, pass);
        let pass = pass.strided(stride);
        let all = self.norm.then(&ops::stacked(&[&near, &far, &pooled, &direct]), None, Activation::None, pass);

        // Z′ = 2 Z ⊙ σ(L(Z) + L′(mean of Z))
        let [local, whole] = &self.gates;
        let summary = whole[0].then(&ops::mean_over(&all, pass.over_both()), None, Activation::Relu, pass);
        let summary = ops::spread(&whole[1].then(&summary, None, Activation::None, pass), pass.over_both());
        ops::gated(
            &all,
            &local[1].then(
                &local[0].then(&all, None, Activation::Relu, pass),
                Some(&summary),
                Activation::Sigmoid,
                pass,
            ),
        )
    }
}

/// Every `stride`th step, read from `offset` steps later.
pub(super) fn ahead(input: &Tensor<2>, offset: isize, stride: usize, pass: Pass) -> Tensor<2> {
    if (offset, stride) == (0, 1) {
        input.clone()
    } else {
        Taps { axis: pass.over_time(), offsets: vec![offset], stride }.of(input)
    }
}
