//! Not in the paper: what a hyperedge does for a class, measured by taking it away.

use burn::tensor::Tensor;
use hypergrasp_tracks::Hypergraphs;

use crate::inference::softmax;
use crate::{Batch, Dimensions, Error, Inference, Layout, Model, ops};

/// Bounds the memory.
const REMOVALS_AT_ONCE: usize = 64;

impl Model {
    /// For each hyperedge of the ranking: the probability of `class`, less what it is without that hyperedge.
    ///
    /// A removal changes only its own step, so the others are described once and shared.
    pub async fn effects(&self, graphs: &Hypergraphs, inference: &Inference, class: usize) -> Result<Vec<f32>, Error> {
        let (network, Self { dimensions, device, .. }) = (self.hypergraph_network()?, self);
        let layout = Layout::best_for(device);
        let whole = Batch::new(std::slice::from_ref(graphs), dimensions, layout, device)?;
        let unchanged = network.describe_steps(&whole, None).vectors;
        let before = softmax(&inference.logits)[class];

        let mut effects = Vec::new();
        for removed in inference.ranking.chunks(REMOVALS_AT_ONCE) {
            let copies = graphs.steps_without(&Vec::from_iter(removed.iter().map(|it| it.candidate)));
            let copies =
                Batch::new(&[copies], &Dimensions { steps: removed.len(), ..dimensions.clone() }, layout, device)?;
            let all = Tensor::cat(vec![unchanged.clone(), network.describe_steps(&copies, None).vectors], 0);
            let rows = removed.iter().enumerate().flat_map(|(copy, removed)| {
                let row = move |step| if step == removed.hyperedge.step { dimensions.steps + copy } else { step };
                (0..dimensions.steps).map(move |step| row(step) as u32)
            });
            let attended = whole.attended.clone().repeat_dim(0, removed.len());
            let (logits, _) = network.classify(ops::rows(&all, &rows.collect()), attended);
            let logits = ops::read(logits / self.card.calibration.temperature).await?;
            effects.extend(logits.chunks_exact(dimensions.classes).map(|it| (before - softmax(it)[class]) as f32));
        }
        Ok(effects)
    }
}
