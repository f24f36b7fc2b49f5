//! The whole network, from a batch of hypergraphs to logits and importance.
//!
//! Nodes, hyperedges and steps are the rows of three matrices, across all the clips of a batch.
//! [`Links`] say which rows belong together.

use burn::tensor::Tensor;

use crate::blocks::{Embedding, Linear, Mlp};
use crate::links::Links;
use crate::ops::Activation;
use crate::reasoning::Reasoning;
use crate::temporal::{Order, TemporalAttention};
use crate::weights::Source;
use crate::{Architecture, Batch, Dimensions, Error, Weights};

/// Contact, proximity and motion coupling.
pub(crate) const PREDICATES: usize = 3;
/// The paper says only "small".
const RELEVANCE_WIDTH: usize = 32;

pub struct Network {
    pub(crate) architecture: Architecture,
    /// s
    role: Embedding,
    /// Not in the paper.
    category: Option<Embedding>,
    /// μ
    template: Embedding,
    /// φ_ent
    entity: Mlp,
    /// φ_score
    relevance: Mlp,
    /// φ_edge
    edge: Mlp,
    reasoning: Reasoning,
    /// φ_z
    step: Mlp,
    /// Not in the paper.
    order: Option<Order>,
    time: TemporalAttention,
    /// W_c and b_c
    head: Linear,
}

pub struct Output {
    /// `[clips, classes]`
    pub logits: Tensor<2>,
    /// α, `[hyperedges, 1]`
    pub relevance: Tensor<2>,
    /// η, `[hyperedges, 1]`; zero in a row that holds no kept hyperedge.
    pub within_step: Tensor<2>,
    /// ρ, `[clips × steps, 1]`
    pub over_time: Tensor<2>,
    /// For each hyperedge row, `(clip × steps + step) × templates + template`.
    pub slots: Vec<usize>,
}

/// z, `[steps, width]`, with the fields of [`Output`] that tell of hyperedges.
pub(crate) struct Steps {
    pub vectors: Tensor<2>,
    pub relevance: Tensor<2>,
    pub within_step: Tensor<2>,
    pub slots: Vec<usize>,
}

impl Network {
    /// Untrained weights, on the CPU.
    pub fn fresh_weights(architecture: Architecture, dimensions: &Dimensions, seed: u64) -> Weights {
        let mut weights = Weights::new();
        Self::build(architecture, dimensions, &mut Source::Fresh(&mut weights, fastrand::Rng::with_seed(seed)))
            .expect("fresh weights have the shapes asked for");
        weights
    }

    /// Shares the tensors, so it is cheap enough to call at every training step.
    pub fn new(architecture: Architecture, dimensions: &Dimensions, weights: &Weights) -> Result<Self, Error> {
        Self::build(architecture, dimensions, &mut Source::Given(weights))
    }

    /// The same network, with the work that depends only on its weights done once.
    pub fn for_prediction(mut self) -> Self {
        self.reasoning.fold();
        self
    }

    fn build(architecture: Architecture, dimensions: &Dimensions, source: &mut Source) -> Result<Self, Error> {
        let Architecture { width, depth, order, .. } = architecture;
        let &Dimensions { roles, templates, categories, appearance, features, steps, classes, .. } = dimensions;
        let node_inputs = appearance + features + Embedding::WIDTH * if categories > 0 { 2 } else { 1 };
        let evidence = PREDICATES + Embedding::WIDTH;
        Ok(Self {
            architecture,
            role: Embedding::new(source, "role", roles)?,
            category: (categories > 0).then(|| Embedding::new(source, "category", categories)).transpose()?,
            template: Embedding::new(source, "template", templates)?,
            entity: Mlp::new(source, "entity", [node_inputs, width, width])?,
            relevance: Mlp::new(source, "relevance", [evidence, RELEVANCE_WIDTH, 1])?,
            edge: Mlp::new(source, "edge", [width + evidence, width, width])?,
            reasoning: Reasoning::new(source, width, depth)?,
            step: Mlp::new(source, "step", [2 * width, width, width])?,
            order: order.then(|| Order::new(source, steps, width)).transpose()?,
            time: TemporalAttention::new(source, width)?,
            head: Linear::new(source, "head", width, classes)?,
        })
    }

    /// `noise` turns dropout on.
    pub fn forward(&self, batch: &Batch, noise: Option<&mut fastrand::Rng>) -> Output {
        self.classify(self.describe_steps(batch, noise), &batch.steps_to_clips)
    }

    /// Each step's hypergraph becomes one vector.
    pub(crate) fn describe_steps(&self, batch: &Batch, mut noise: Option<&mut fastrand::Rng>) -> Steps {
        let Architecture { keep, dropout, .. } = self.architecture;

        // 3.2: h⁰ = φ_ent([a; b; m; s])
        let role = self.role.forward(&batch.roles);
        let category = self.category.as_ref().map(|category| category.forward(&batch.categories));
        let descriptors: Vec<_> = [&batch.features, &role].into_iter().chain(&category).collect();
        let entities = self.entity.with_dropout(&descriptors, dropout, noise.as_deref_mut());

        // 3.3: α = σ(φ_score([r; μ])), and the top K candidates of each step make its hypergraph.
        let template = self.template.forward(&batch.templates);
        let hidden = self.relevance.hidden.then(Activation::Relu, &[&batch.predicates, &template]);
        let relevance = self.relevance.output.then(Activation::Sigmoid, &[&hidden]);
        let graph = batch.keep_most_relevant(&relevance, keep);
        let [relevance, predicates, template] = [&relevance, &batch.predicates, &template].map(|it| graph.kept(it));

        // 3.3: g⁰ = φ_edge([Pool({h⁰}); r; μ])
        let nodes = graph.joined(&entities);
        let members = graph.nodes_to_edges.mean(&nodes);
        let edges = self.edge.with_dropout(&[&members, &predicates, &template], dropout, noise);

        // 3.4: L rounds of messages, node to hyperedge to node.
        let (nodes, edges) = self.reasoning.forward(nodes, edges, &relevance, &graph);

        // 3.4: z = φ_z([mean of h; Σ η g]). A step with no hyperedge has skipped reasoning, and pools h⁰.
        let mean_node = graph.joined_nodes_to_steps.mean(&nodes) + graph.lone_nodes_to_steps.mean(&entities);
        let within_step = graph.edges_to_steps.softmax(&graph.edges_to_steps.of_sources(&relevance));
        let vectors = self.step.forward(&[&mean_node, &graph.edges_to_steps.sum(&within_step, &edges)]);
        Steps { vectors, relevance, within_step, slots: graph.slots.iter().map(|it| batch.first_slot + it).collect() }
    }

    pub(crate) fn classify(&self, steps: Steps, steps_to_clips: &Links) -> Output {
        let Steps { mut vectors, relevance, within_step, slots } = steps;
        if let Some(order) = &self.order {
            vectors = order.forward(vectors);
        }
        // 3.4 and 3.5: an empty clip sums to zero, which leaves the head's bias.
        let over_time = self.time.forward(&vectors, steps_to_clips);
        let logits = self.head.forward(&steps_to_clips.sum(&over_time, &vectors));
        Output { logits, relevance, within_step, over_time, slots }
    }
}
