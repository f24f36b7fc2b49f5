//! Prediction on several cores. Each takes some of the steps, so the threads meet only once.

use burn::tensor::{Device, Tensor};
use hypergrasp_tracks::Hypergraphs;
use rayon::prelude::*;

use crate::network::Steps;
use crate::{Batch, Dimensions, Error, Layout, Network, Output, ops};

/// In steps × width²: four steps of the paper's network. Less does not repay waking a thread.
const WORK_FOR_A_THREAD: usize = 4 * 256 * 256;

impl Network {
    pub(crate) fn forward_on_threads(&self, clips: &[Hypergraphs], dimensions: &Dimensions) -> Result<Output, Error> {
        let worth = clips.len() * dimensions.steps * self.architecture.width.pow(2) / WORK_FOR_A_THREAD;
        // A caller within the pool has already shared its work out.
        let threads = if rayon::current_thread_index().is_some() { 1 } else { rayon::current_num_threads() };
        // Even one part runs in the pool, since RTen's products would each go there and back otherwise.
        rayon::scope(|_| self.forward_in_parts(clips, dimensions, worth.clamp(1, threads)))
    }

    /// [`Self::forward`] on the CPU, without dropout or gradients.
    pub fn forward_in_parts(
        &self,
        clips: &[Hypergraphs],
        dimensions: &Dimensions,
        parts: usize,
    ) -> Result<Output, Error> {
        let (device, steps) = (Device::flex(), clips.len() * dimensions.steps);
        let describe = |index| {
            let part = steps * index / parts..steps * (index + 1) / parts;
            let batch = Batch::part(clips, part, dimensions, Layout::Packed, &device)?;
            Ok((self.describe_steps(&batch, None), batch.attended))
        };
        if parts == 1 {
            return describe(0).map(|(steps, attended)| self.conclude(steps, attended));
        }
        let parts: Vec<_> = (0..parts).into_par_iter().map(describe).collect::<Result<_, Error>>()?;
        let join = |field: fn(&Steps) -> &Tensor<2>| {
            let values = parts.iter().map(|(steps, _)| ops::host_values(field(steps))).collect::<Vec<_>>().concat();
            let (count, [_, columns]) = (values.len(), field(&parts[0].0).dims());
            ops::matrix(values, [count / columns, columns], &device)
        };
        let steps = Steps {
            vectors: join(|steps| &steps.vectors),
            relevance: join(|steps| &steps.relevance),
            within_step: join(|steps| &steps.within_step),
            passes: Vec::new(),
            slots: parts.iter().flat_map(|(steps, _)| steps.slots.iter().copied()).collect(),
        };
        Ok(self.conclude(steps, parts[0].1.clone()))
    }
}
