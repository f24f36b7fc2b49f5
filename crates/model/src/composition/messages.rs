//! Message passing within each frame, as in dNRI's encoder, on which the paper builds.
//!
//! Rows go node by node, or edge by edge, each with all of its clips' steps. Where the paper joins two nodes and then
//! applies a layer, each node goes through its share of that layer first: there are fewer nodes than edges.

use burn::tensor::Tensor;
use hypergrasp_tracks::instances::Graph;

use super::Batch;
use crate::Error;
use crate::blocks::{Linear, Mlp};
use crate::ops::{self, Activation};
use crate::weights::Source;

#[derive(Clone)]
pub(super) struct Messages {
    graph: Graph,
    /// φ_emb, φ_e1, φ_v and φ_e2
    embed: Mlp,
    first: EdgeMlp,
    node: Mlp,
    second: EdgeMlp,
}

#[derive(Clone)]
struct EdgeMlp {
    sender: Linear,
    receiver: Linear,
    /// Of what the edge itself brings, if anything.
    own: Option<Linear>,
    output: Linear,
}

/// These blocks of rows, of a matrix that has `count` of them.
fn blocks(input: &Tensor<2>, count: usize, wanted: impl Iterator<Item = usize>) -> Tensor<2> {
    let ([rows, width], wanted) = (input.dims(), ops::Indices::from_iter(wanted.map(|it| it as u32)));
    ops::rows(&input.clone().reshape([count, rows / count * width]), &wanted)
        .reshape([wanted.len() * rows / count, width])
}

impl EdgeMlp {
    fn new(source: &mut Source, name: &str, own: usize, width: usize) -> Result<Self, Error> {
        Ok(Self {
            sender: Linear::new(source, &format!("{name}.sender"), width, width)?,
            receiver: Linear::without_bias(source, &format!("{name}.receiver"), width, width)?,
            own: (own > 0).then(|| Linear::without_bias(source, &format!("{name}.own"), own, width)).transpose()?,
            output: Linear::new(source, &format!("{name}.output"), width, width)?,
        })
    }

    fn ends(&self, nodes: &Tensor<2>) -> [Tensor<2>; 2] {
        [self.sender.forward(nodes), self.receiver.forward(nodes)]
    }

    fn hidden(&self, ends: &[Tensor<2>; 2], nodes: usize, edges: &[[usize; 2]], own: Option<&Tensor<2>>) -> Tensor<2> {
        let [from, to] = [0, 1].map(|end| blocks(&ends[end], nodes, edges.iter().map(|edge| edge[end])));
        match self.own.as_ref().zip(own) {
            Some((linear, own)) => linear.plus(&[own], &[&from, &to], Activation::Relu),
            None => Activation::Relu.of(&(from + to)),
        }
    }
}

impl Messages {
    pub fn new(source: &mut Source, graph: Graph, width: usize) -> Result<Self, Error> {
        Ok(Self {
            embed: Mlp::new(source, "embed", [graph.node_width, width, width])?,
            first: EdgeMlp::new(source, "first", graph.pair_width, width)?,
            node: Mlp::new(source, "node", [width; 3])?,
            second: EdgeMlp::new(source, "second", width, width)?,
            graph,
        })
    }

    /// f² of the verb graph's edges, and of the preposition graph's if it has any.
    pub fn forward(&self, batch: &Batch) -> [Option<Tensor<2>>; 2] {
        let (nodes, edges) = (self.graph.roles.len(), self.graph.edges());
        // f¹_ij = φ_e1([h¹_i, h¹_j]), but for its last layer
        let first = self.first.hidden(
            &self.first.ends(&self.embed.forward(&[&batch.nodes])),
            nodes,
            &edges,
            batch.pairs.as_ref(),
        );
        // h²_j = φ_v(mean over i of f¹_ij)
        let shares =
            (0..nodes).flat_map(|node| edges.iter().map(move |edge| f32::from(edge[1] == node) / (nodes - 1) as f32));
        let (shares, [rows, width]) =
            (ops::matrix(shares.collect(), [nodes, edges.len()], &first.device()), first.dims());
        let received = ops::product(&shares, &first.clone().reshape([edges.len(), rows / edges.len() * width]), None);
        let ends = self
            .second
            .ends(&self.node.forward(&[&self.first.output.forward(&received.reshape([rows / (nodes - 1), width]))]));
        // f²_ij = φ_e2([h²_i, h²_j, f¹_ij])
        self.graph.halves().map(|half| {
            let places = half.iter().filter_map(|edge| edges.iter().position(|it| it == edge));
            let own = (!half.is_empty()).then(|| self.first.output.forward(&blocks(&first, edges.len(), places)))?;
            Some(self.second.output.forward(&self.second.hidden(&ends, nodes, &half, Some(&own))))
        })
    }
}
