//! Hypergraph convolution over the joints: feature interaction (HFI), channel refinement (DCR) and aggregation.
//!
//! Two heads are summed, one for each learned hypergraph. The equations' numbers are our reading of the paper.

use burn::tensor::Tensor;

use super::Shape;
use super::layers::{Norm, Normed, Pass, Pointwise};
use crate::Error;
use crate::ops::{self, Activation};
use crate::weights::{Source, Start};

#[derive(Clone)]
pub(super) struct Spatial {
    shape: Shape,
    pub heads: [Head; 2],
    /// α and β
    pub blends: [Tensor<2>; 2],
    norm: Norm,
    /// Where the width changes.
    skip: Option<Normed>,
}

#[derive(Clone)]
pub(super) struct Head {
    /// P
    pub learned: Tensor<2>,
    /// φa to φd, each to a quarter of the width.
    phi: [Pointwise; 4],
    /// φe, φf and φg
    refine: [Pointwise; 3],
}

impl Spatial {
    /// `starts` gives each head's P before training.
    pub fn new(
        source: &mut Source,
        name: &str,
        [inputs, outputs, joints]: [usize; 3],
        shape: Shape,
        starts: &dyn Fn(usize) -> Vec<f32>,
    ) -> Result<Self, Error> {
        let (quarter, reduced) = (outputs / 4, if inputs == 3 { 8 } else { inputs.div_ceil(8) });
        let mut head = |index: usize| {
            let learned = source.get_or(format!("{name}.head{index}.learned"), [joints; 2], &|| starts(index))?;
            let mut phi = |letter: char, sizes| Pointwise::new(source, &format!("{name}.head{index}.{letter}"), sizes);
            let [wide, narrow] = [[inputs, quarter], [inputs, reduced]];
            let refine = [phi('e', narrow)?, phi('f', narrow)?, phi('g', [reduced, quarter])?];
            Ok::<_, Error>(Head {
                learned,
                phi: [phi('a', wide)?, phi('b', wide)?, phi('c', wide)?, phi('d', wide)?],
                refine,
            })
        };
        let heads = [head(0)?, head(1)?];
        let mut blend = |part| source.get(format!("{name}.{part}"), [1, 1], Start::Constant(0.0));
        Ok(Self {
            blends: [blend("alpha")?, blend("beta")?],
            // So a block starts as its skip alone.
            norm: Norm::new(source, &format!("{name}.spatial"), outputs, 1e-6)?,
            skip: (inputs != outputs)
                .then(|| Normed::new(source, &format!("{name}.skip"), [inputs, outputs]))
                .transpose()?,
            shape,
            heads,
        })
    }

    /// `fixed` is S, the static hypergraph's operator. `ops::mix` is the paper's product over the joints.
    pub fn forward(&self, input: &Tensor<2>, fixed: &Tensor<2>, pass: Pass) -> Tensor<2> {
        let ([first, second], [alpha, beta]) = (&self.heads, self.blends.clone());
        // A term that treats the heads alike needs only the sum of their maps.
        let alike = |index: usize| first.phi[index].plus(&second.phi[index]);
        let [a1, a2, b, c1, c2] =
            Pointwise::together([&first.phi[0], &second.phi[0], &alike(1), &first.phi[2], &second.phi[2]], input);

        // 6: Y1 = P φa(X)
        let learned = ops::mix(&first.learned, &a1) + ops::mix(&second.learned, &a2);
        let [blended, interacted] = if self.shape.interaction {
            // 7: Y2 = ½ (Y1 + α S φb(X))
            let blended = (ops::mix(&(fixed.clone() * alpha), &b) + learned.clone()) * 0.5;
            // 8: R[v, u] = tanh(mean of P's column u − mean of S's row v)
            let relation = |head: &Head| (head.learned.clone().mean_dim(0) - fixed.clone().mean_dim(1)).tanh();
            // 9: Y4 = ½ (R φc(X) + β Y2)
            let related = ops::mix(&(relation(first) * 0.5), &c1) + ops::mix(&(relation(second) * 0.5), &c2);
            let scaled = ops::product(&(beta * 0.5), &blended.clone().reshape([1, -1]), None).reshape(blended.dims());
            [blended, related + scaled]
        } else {
            [ops::mix(fixed, &b), c1 + c2]
        };
        let refined = if self.shape.refinement {
            // A mean may come before a convolution of size one, and then leaves it less to do.
            let (by_step, by_joint) =
                (ops::mean_over(input, pass.over_joints()), ops::mean_over(input, pass.over_time()));
            let [first, second] =
                self.heads.each_ref().map(|Head { phi, refine: [of_steps, of_joints, widen], .. }| {
                    // 10: D = tanh(mean over joints of φe(X) − mean over time of φf(X))
                    let difference = ops::spread(&of_steps.forward(&by_step), pass.over_joints())
                        - ops::spread(&of_joints.forward(&by_joint), pass.over_time());
                    // 11 to 14: Y3 = S φg(D) ⊙ sum over joints of φd(X)
                    let total = ops::spread(&(phi[3].forward(&by_step) * pass.joints as f32), pass.over_joints());
                    ops::mix(fixed, &widen.forward(&Activation::Tanh.of(&difference))) * total
                });
            first + second
        } else {
            ops::mix(fixed, &alike(3).forward(input))
        };
        // 15
        let all = ops::stacked(&[&learned, &blended, &refined, &interacted]);
        let skip = self.skip.as_ref().map_or(input.clone(), |skip| skip.then(input, None, Activation::None, pass));
        self.norm.then(&all, Some(&skip), Activation::Relu, pass)
    }
}
