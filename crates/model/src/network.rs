//! The whole network, from a batch of hypergraphs to logits and importance.
//!
//! Nodes, hyperedges and steps are the rows of three matrices, across all the clips of a batch.
//! [`Links`] say which rows belong together.

use burn::tensor::Tensor;

use crate::blocks::{Embedding, Linear, Mlp};
use crate::links::Links;
use crate::ops::Activation;
use crate::reasoning::{PassRecord, Reasoning};
use crate::temporal::{Order, TemporalAttention};
use crate::weights::Source;
use crate::{Architecture, Batch, Dimensions, Error, Weights};

/// Contact, proximity and motion coupling.
pub(crate) const PREDICATES: usize = 3;
/// The paper says only "small".
const RELEVANCE_WIDTH: usize = 32;

#[derive(Clone)]
pub struct Network {
    pub(crate) architecture: Architecture,
    /// s
    role: Option<Embedding>,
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
    time: Option<TemporalAttention>,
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
    pub passes: Vec<PassRecord>,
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

    pub(crate) fn build(
        architecture: Architecture,
        dimensions: &Dimensions,
        source: &mut Source,
    ) -> Result<Self, Error> {
        let Architecture { width, order, role_embedding, temporal_attention, .. } = architecture;
        let &Dimensions { roles, templates, categories, appearance, features, relations, steps, classes, .. } =
            dimensions;
        let embeddings = usize::from(role_embedding) + usize::from(categories > 0);
        let node_inputs = appearance + features + Embedding::WIDTH * embeddings;
        Ok(Self {
            architecture,
            role: role_embedding.then(|| Embedding::new(source, "role", roles)).transpose()?,
            category: (categories > 0).then(|| Embedding::new(source, "category", categories)).transpose()?,
            template: Embedding::new(source, "template", templates)?,
            entity: Mlp::new(source, "entity", [node_inputs, width, width])?,
            relevance: Mlp::new(source, "relevance", [PREDICATES + Embedding::WIDTH, RELEVANCE_WIDTH, 1])?,
            edge: Mlp::new(source, "edge", [width + relations + Embedding::WIDTH, width, width])?,
            reasoning: Reasoning::new(source, architecture)?,
            step: Mlp::new(source, "step", [2 * width, width, width])?,
            order: order.then(|| Order::new(source, steps, width)).transpose()?,
            time: temporal_attention.then(|| TemporalAttention::new(source, width)).transpose()?,
            head: Linear::new(source, "head", width, classes)?,
        })
    }

    /// `noise` turns dropout on.
    pub fn forward(&self, batch: &Batch, noise: Option<&mut fastrand::Rng>) -> Output {
        self.conclude(self.describe_steps(batch, noise), batch.attended.clone())
    }

    /// Each step's hypergraph becomes one vector.
    pub(crate) fn describe_steps(&self, batch: &Batch, mut noise: Option<&mut fastrand::Rng>) -> Steps {
        let Architecture { keep, dropout, gated, weighted_pooling, .. } = self.architecture;

        // 3.2: h⁰ = φ_ent([a; b; m; s])
        let role = self.role.as_ref().map(|role| role.forward(&batch.roles));
        let category = self.category.as_ref().map(|category| category.forward(&batch.categories));
        let descriptors: Vec<_> = [&batch.features].into_iter().chain(&role).chain(&category).collect();
        let entities = self.entity.with_dropout(&descriptors, dropout, noise.as_deref_mut());

        // 3.3: α = σ(φ_score([r; μ])), and the top K candidates of each step make its hypergraph.
        let template = self.template.forward(&batch.templates);
        let hidden = self.relevance.hidden.then(Activation::Relu, &[&batch.predicates, &template]);
        let relevance = self.relevance.output.then(Activation::Sigmoid, &[&hidden]);
        let graph = batch.keep_most_relevant(&relevance, keep);
        let [relevance, relations, template] = [&relevance, &batch.relations, &template].map(|it| graph.kept(it));

        // 3.3: g⁰ = φ_edge([Pool({h⁰}); r; μ])
        let nodes = graph.joined(&entities);
        let members = graph.nodes_to_edges.mean(&nodes);
        let edges = self.edge.with_dropout(&[&members, &relations, &template], dropout, noise);

        // 3.4: L rounds of messages, node to hyperedge to node.
        let (nodes, edges, passes) = self.reasoning.forward(nodes, edges, &relevance, &graph);

        // 3.4: z = φ_z([mean of h; Σ η g]). A step with no hyperedge has skipped reasoning, and pools h⁰.
        let mut mean_node = graph.lone_nodes_to_steps.mean(&entities);
        if !gated {
            mean_node = mean_node + graph.joined_nodes_to_steps.mean(&nodes);
        }
        let scores = graph.edges_to_steps.of_sources(&relevance);
        let within_step = match (weighted_pooling, gated) {
            (false, _) => graph.edges_to_steps.even_weights(),
            (true, false) => graph.edges_to_steps.softmax(&scores),
            (true, true) => graph.edges_to_steps.where_linked(scores),
        };
        let vectors = self.step.forward(&[&mean_node, &graph.edges_to_steps.sum(&within_step, &edges)]);
        Steps {
            vectors,
            relevance,
            within_step,
            passes,
            slots: graph.slots.iter().map(|it| batch.first_slot + it).collect(),
        }
    }

    pub(crate) fn conclude(
        &self,
        Steps { vectors, relevance, within_step, slots, .. }: Steps,
        attended: Tensor<3>,
    ) -> Output {
        let (logits, over_time) = self.classify(vectors, attended);
        Output { logits, relevance, within_step, over_time, slots }
    }

    /// The logits and ρ, from each step's vector. See [`Batch::attended`].
    pub(crate) fn classify(&self, mut vectors: Tensor<2>, attended: Tensor<3>) -> (Tensor<2>, Tensor<2>) {
        if let Some(order) = &self.order {
            vectors = order.forward(vectors);
        }
        // 3.4 and 3.5: an empty clip sums to zero, which leaves the head's bias.
        let steps_to_clips = Links::Dense(attended);
        let over_time = match &self.time {
            Some(attention) => attention.forward(&vectors, &steps_to_clips),
            None => steps_to_clips.even_weights(),
        };
        (self.head.forward(&steps_to_clips.sum(&over_time, &vectors)), over_time)
    }
}
