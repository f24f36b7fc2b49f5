//! What training makes small, summed over some clips.

use burn::tensor::Tensor;
use burn::tensor::activation::log_softmax;
use hypergrasp_model::skeleton::{self, Statistics};
use hypergrasp_model::{Batch, Card, Design, Dimensions, Layout, Network, composition, ops};

use crate::composing::Composer;
use crate::data::{Example, class_counts};
use crate::{Error, Job, Settings, Shown};

pub struct Loss {
    card: Card,
    dimensions: Dimensions,
    smoothing: f32,
    composer: Option<Composer>,
    /// By template: its members, over the steps of a clip.
    sizes: Vec<f32>,
    /// What a step pays for each member of a hyperedge at full weight. So of two that would serve, the smaller is used.
    pub sparsity: f32,
}

impl Loss {
    pub fn new(settings: &Settings, card: &Card, training: &[Example]) -> Self {
        let dimensions = card.dimensions();
        let sizes = card.encoder.templates().iter().map(|it| it.size() as f32 / dimensions.steps as f32).collect();
        let composer = match (&card.design, &settings.composition) {
            (Design::Composition(phrases), Some(it)) => {
                Some(Composer::new(it, settings.batch_size, phrases, &card.classes, &class_counts(training)))
            }
            _ => None,
        };
        Self {
            card: card.clone(),
            dimensions,
            smoothing: settings.label_smoothing as f32,
            composer,
            sizes,
            sparsity: 0.0,
        }
    }

    fn misfit(&self, logits: Tensor<2>, classes: &[usize]) -> Tensor<1> {
        cross_entropy(
            logits,
            classes.iter().flat_map(|&class| smoothed_target(class, self.card.classes.len(), self.smoothing)).collect(),
        )
    }

    pub fn of(&self, shown: &Shown, Job { weights, device, stream, noise }: &mut Job) -> Result<Tensor<1>, Error> {
        let (clips, classes) = (Vec::from_iter(&shown.clips), &shown.classes);
        match &self.card.design {
            Design::Hypergraph => {
                let network = Network::new(self.card.architecture, &self.dimensions, weights)?;
                let output = network.forward(
                    &Batch::new(&shown.graphs, &self.dimensions, Layout::best_for(device), device)?,
                    Some(noise),
                );
                let misfit = self.misfit(output.logits, classes);
                if self.sparsity == 0.0 || output.slots.is_empty() {
                    return Ok(misfit);
                }
                let costs =
                    output.slots.iter().map(|slot| self.sparsity * self.sizes[slot % self.sizes.len()]).collect();
                Ok(misfit + (output.within_step * ops::matrix(costs, [output.slots.len(), 1], device)).sum())
            }
            // L = L_d + λ L_c
            Design::Composition(phrases) => {
                let network = composition::Network::new(&self.card, phrases, weights)?;
                let features =
                    network.decompose(&composition::Batch::new(&self.card.encoder, &clips, device)?, Some(noise));
                let (misfit, composer) = (
                    self.misfit(network.classify(features.clone()), classes),
                    self.composer.as_ref().expect("it has one"),
                );
                let (composed, lenders): (Vec<_>, Vec<_>) = composer.compose(classes, noise).into_iter().unzip();
                if composed.is_empty() {
                    return Ok(misfit);
                }
                let lent = features
                    .iter()
                    .enumerate()
                    .map(|(slot, it)| ops::rows(it, &lenders.iter().map(|it| it[slot]).collect()));
                let weight = composer.weight * clips.len() as f32 / composed.len() as f32;
                Ok(misfit + self.misfit(network.classify(lent.collect()), &composed) * weight)
            }
            // Each stream answers for itself.
            Design::Skeleton(shape) => {
                let network = skeleton::Network::one_stream(&self.card, *shape, weights, *stream)?;
                Ok(self.misfit(network.forward(&network.input(&clips, device), Statistics::OfBatch).remove(0), classes))
            }
        }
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
