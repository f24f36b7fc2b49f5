//! Message passing within each step's hypergraph (section 3.4).

use burn::tensor::Tensor;

use crate::batch::Graph;
use crate::blocks::{Chain, Linear, ResidualNorm};
use crate::links::Links;
use crate::ops::{self, Activation, Weight};
use crate::weights::{Source, Start};
use crate::{Architecture, Error};

/// For explanations: each link's score and weight, and the states of the senders and of the updated receivers.
pub(crate) type PassRecord = [Tensor<2>; 4];

#[derive(Clone)]
pub(crate) struct Reasoning {
    layers: Vec<Layer>,
    gated: bool,
    /// u_e and u_v carry no layer index in the paper, so the layers share them.
    edge_probe: Tensor<2>,
    node_probe: Tensor<2>,
}

#[derive(Clone)]
struct Layer {
    to_edges: Pass,
    /// A gated network does not read its last nodes.
    to_nodes: Option<Pass>,
}

/// One direction of a layer: sources send, and each target attends to those that it is linked with.
///
/// The first layer of φ, `[x; message] × [A; B]`, is kept as `x A + message B`. A message is a weighted sum of
/// `source W`, so W and B act as one map, which may go before or after that sum.
#[derive(Clone)]
struct Pass {
    source_key: Linear,
    target_key: Linear,
    /// W_e or W_v, and then B.
    message: Chain,
    /// A, and the layer's bias.
    state: (Weight, Tensor<2>),
    /// The second layer of φ.
    output: Linear,
    norm: ResidualNorm,
}

impl Reasoning {
    pub fn new(source: &mut Source, Architecture { width, depth, gated, .. }: Architecture) -> Result<Self, Error> {
        let start = Start::Normal { deviation: (width as f32).sqrt().recip() };
        let mut layer = |index| {
            Ok(Layer {
                to_edges: Pass::new(source, &format!("layers.{index}.to_edges"), width)?,
                to_nodes: (!gated || index + 1 < depth)
                    .then(|| Pass::new(source, &format!("layers.{index}.to_nodes"), width))
                    .transpose()?,
            })
        };
        Ok(Self {
            layers: (0..depth).map(&mut layer).collect::<Result<_, Error>>()?,
            gated,
            edge_probe: source.get("edge_probe".into(), [width, 1], start)?,
            node_probe: source.get("node_probe".into(), [width, 1], start)?,
        })
    }

    /// `nodes` is h, `[nodes, width]`; `edges` is g, `[hyperedges, width]`; `relevance` is α, `[hyperedges, 1]`.
    pub fn forward(
        &self,
        mut nodes: Tensor<2>,
        mut edges: Tensor<2>,
        relevance: &Tensor<2>,
        Graph { nodes_to_edges, edges_to_nodes, .. }: &Graph,
    ) -> (Tensor<2>, Tensor<2>, Vec<PassRecord>) {
        let mut passes = Vec::new();
        let relevance = edges_to_nodes.of_sources(relevance);
        for Layer { to_edges, to_nodes } in &self.layers {
            // β = softmax over a hyperedge's members of u_eᵀ tanh(W_h h + W_g g)
            let scores = nodes_to_edges.score(to_edges.keys(&nodes, &edges, nodes_to_edges), &self.edge_probe);
            let beta = nodes_to_edges.softmax(&scores);
            // g ← LN(g + φ_e([g; Σ β W_e h]))
            edges = to_edges.update(&edges, &to_edges.message.forward(&nodes_to_edges.sum(&beta, &nodes)));
            passes.push([scores, beta, nodes.clone(), edges.clone()]);

            let Some(to_nodes) = to_nodes else { break };
            // γ = softmax over a node's hyperedges of u_vᵀ tanh(W_vh h + W_vg g) + λα, with λ = 1
            let scores = edges_to_nodes.score(to_nodes.keys(&edges, &nodes, edges_to_nodes), &self.node_probe)
                + relevance.clone();
            let mut gamma = edges_to_nodes.softmax(&scores);
            if self.gated {
                gamma = gamma * relevance.clone();
            }
            // h ← LN(h + φ_v([h; Σ γ W_v g])), where the sum is zero for a node in no hyperedge.
            nodes = to_nodes.update(&nodes, &edges_to_nodes.sum(&gamma, &to_nodes.message.forward(&edges)));
            passes.push([scores, gamma, edges.clone(), nodes.clone()]);
        }
        (nodes, edges, passes)
    }

    pub fn fold(&mut self) {
        let passes = self.layers.iter_mut().flat_map(|it| [&mut it.to_edges].into_iter().chain(&mut it.to_nodes));
        passes.for_each(|pass| pass.message.fold());
    }
}

impl Pass {
    fn new(source: &mut Source, name: &str, width: usize) -> Result<Self, Error> {
        let mut get =
            |part, rows, fan_in| source.get(format!("{name}.{part}"), [rows, width], Start::Uniform { fan_in });
        Ok(Self {
            message: Chain::Apart(get("message.weight", width, width)?, get("update.of_message", width, 2 * width)?),
            state: (get("update.of_state", width, 2 * width)?.into(), get("update.bias", 1, 2 * width)?),
            output: Linear::new(source, &format!("{name}.update.output"), width, width)?,
            source_key: Linear::without_bias(source, &format!("{name}.source_key"), width, width)?,
            target_key: Linear::without_bias(source, &format!("{name}.target_key"), width, width)?,
            norm: ResidualNorm::new(source, &format!("{name}.norm"), width)?,
        })
    }

    fn keys(&self, sources: &Tensor<2>, targets: &Tensor<2>, links: &Links) -> [Tensor<2>; 2] {
        [self.source_key.forward(sources), self.target_key.forward(&links.choosing(targets))]
    }

    fn update(&self, targets: &Tensor<2>, messages: &Tensor<2>) -> Tensor<2> {
        let (of_state, bias) = &self.state;
        let hidden = ops::affine(&[targets], of_state, &[messages, bias], Activation::Relu);
        self.norm.forward(targets, &self.output.forward(&hidden))
    }
}
