//! What training makes small, summed over some clips.

use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use hypergrasp_model::{Batch, Card, Dimensions, Layout, Network, Weights, ops};
use hypergrasp_tracks::Hypergraphs;

use crate::Error;

pub struct Loss {
    architecture: hypergrasp_model::Architecture,
    dimensions: Dimensions,
    /// By template: its members, over the steps of a clip.
    sizes: Vec<f32>,
    /// What a step pays for each member of a hyperedge at full weight. So of two that would serve, the smaller is used.
    pub sparsity: f32,
}

impl Loss {
    pub fn new(card: &Card) -> Self {
        let dimensions = card.dimensions();
        let sizes = card.encoder.templates().iter().map(|it| it.size() as f32 / dimensions.steps as f32).collect();
        Self { architecture: card.architecture, dimensions, sizes, sparsity: 0.0 }
    }

    /// `targets` has a row of probabilities for each clip.
    pub fn of(
        &self,
        weights: &Weights,
        graphs: &[Hypergraphs],
        targets: Vec<f32>,
        device: &Device,
        noise: &mut fastrand::Rng,
    ) -> Result<Tensor<1>, Error> {
        let batch = Batch::new(graphs, &self.dimensions, Layout::best_for(device), device)?;
        let output = Network::new(self.architecture, &self.dimensions, weights)?.forward(&batch, Some(noise));
        let misfit = cross_entropy(output.logits, targets);
        if self.sparsity == 0.0 || output.slots.is_empty() {
            return Ok(misfit);
        }
        let costs = output.slots.iter().map(|slot| self.sparsity * self.sizes[slot % self.sizes.len()]).collect();
        Ok(misfit + (output.within_step * ops::matrix(costs, [output.slots.len(), 1], device)).sum())
    }
}

/// Section 3.5.
pub(crate) fn cross_entropy(logits: Tensor<2>, targets: Vec<f32>) -> Tensor<1> {
    let targets = ops::matrix(targets, logits.dims(), &logits.device());
    (log_softmax(logits, 1) * targets).sum().neg()
}

pub(crate) fn smoothed_target(class: usize, classes: usize, smoothing: f32) -> impl Iterator<Item = f32> {
    (0..classes).map(move |it| smoothing / classes as f32 + (1.0 - smoothing) * f32::from(it == class))
}
