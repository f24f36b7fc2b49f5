//! One training step: forward, backward and the update.

use std::collections::BTreeMap;

use burn::tensor::{Device, Tensor};
use hypergrasp_model::ops::{self, Moments};
use hypergrasp_model::{Kind, Weights, skeleton};
use rayon::prelude::*;

use crate::optimiser::Optimiser;
use crate::{Error, Settings};

/// A thread with fewer clips spends more on its copy of the gradients than it saves.
const MIN_CLIPS_IN_A_SHARD: usize = 4;
/// Batch norms and composition work within a shard.
const MIN_CLIPS_THAT_MEET: usize = 16;

/// One thread's part of a step.
pub struct Job {
    /// Leaves of its own, and so a graph of its own.
    pub weights: Weights,
    pub device: Device,
    /// Of the skeleton network. The others have only one.
    pub stream: usize,
    pub noise: fastrand::Rng,
}

pub struct Learner {
    device: Device,
    optimiser: Optimiser,
    least_shard: usize,
    streams: usize,
    pub(crate) weights: Weights,
    pub(crate) moments: BTreeMap<String, Moments>,
    pub(crate) steps_taken: usize,
    /// The most parts that a batch is cut into, one for each thread. It fixes the order of sums, and so the result.
    pub(crate) shards: usize,
}

impl Learner {
    pub fn new(weights: Weights, settings: &Settings, device: &Device) -> Self {
        let weights: Weights = weights.into_iter().map(|(name, tensor)| (name, tensor.to_device(device))).collect();
        let moments = weights.iter().map(|(name, it)| (name.clone(), [it.zeros_like(), it.zeros_like()])).collect();
        // The skeleton network's maps fit the caches only in small shards, however few the threads.
        let threads = if settings.model == Kind::Skeleton { usize::MAX } else { rayon::current_num_threads() };
        let shards = if ops::is_cpu(device) { threads } else { 1 };
        let least_shard = if settings.model == Kind::Hypergraph { MIN_CLIPS_IN_A_SHARD } else { MIN_CLIPS_THAT_MEET };
        Self {
            device: device.clone(),
            optimiser: settings.optimiser,
            least_shard,
            streams: settings.skeleton.map_or(1, |it| it.streams.kinds().len()),
            weights,
            moments,
            steps_taken: 0,
            shards,
        }
    }

    /// Learns from a batch, and returns its loss without reading it from the device.
    ///
    /// `loss_of` gives the summed loss of some of the items.
    pub fn step<Item: Sync>(
        &mut self,
        items: &[Item],
        loss_of: impl Fn(&[Item], &mut Job) -> Result<Tensor<1>, Error> + Sync,
        [learning_rate, weight_decay]: [f32; 2],
        rng: &mut fastrand::Rng,
    ) -> Result<Tensor<2>, Error> {
        let shards = (items.len() / self.least_shard).clamp(1, self.shards);
        let shards = items.chunks(items.len().div_ceil(shards));
        let jobs = shards.flat_map(|shard| (0..self.streams).map(move |stream| (shard, stream)));
        let jobs: Vec<_> = jobs.map(|(shard, stream)| (shard, stream, rng.fork())).collect();
        let threads_a_job = rayon::current_num_threads() / jobs.len();
        let differentiate = |(shard, stream, noise): (&[Item], usize, fastrand::Rng)| {
            let own =
                self.weights.iter().filter(|it| self.streams == 1 || skeleton::Network::is_of_stream(it.0, stream));
            let weights = own.map(|(name, it)| (name.clone(), it.clone().autodiff().require_grad())).collect();
            let mut job = Job { weights, device: self.device.clone().autodiff(), stream, noise };
            let loss = loss_of(shard, &mut job)? / (items.len() * self.streams) as f32;
            let mut gradients = loss.backward();
            let gradient = |(name, leaf): (String, Tensor<2>)| Some((name, leaf.grad_remove(&mut gradients)?));
            let gradients: Weights = job.weights.into_iter().filter_map(gradient).collect();
            Ok::<_, Error>((loss.without_autodiff().reshape([1, 1]), gradients))
        };
        let results: Vec<_> = self
            .on_threads(jobs, |job| ops::with_threads(threads_a_job, || differentiate(job)))
            .into_iter()
            .collect::<Result<_, _>>()?;
        let (losses, mut gradients): (Vec<_>, Vec<_>) = results.into_iter().unzip();

        self.steps_taken += 1;
        let update = |weight, moments, shares: &[_]| {
            self.optimiser.apply(self.steps_taken, [learning_rate, weight_decay], weight, moments, shares)
        };
        // Taken out, so that nothing shares the tensors and they are updated in place.
        let parameters =
            (std::mem::take(&mut self.weights).into_iter().zip(std::mem::take(&mut self.moments).into_values()))
                .map(|((name, weight), moments)| {
                    let shares: Vec<_> = gradients.iter_mut().filter_map(|shard| shard.remove(&name)).collect();
                    (name, weight, moments, shares)
                })
                .collect();
        (self.weights, self.moments) = (self.on_threads(parameters, |(name, weight, moments, shares)| {
            let (weight, moments) =
                if shares.is_empty() { (weight, moments) } else { update(weight, moments, &shares) };
            ((name.clone(), weight), (name, moments))
        }))
        .into_iter()
        .unzip();
        Ok(losses.into_iter().reduce(|sum, loss| sum + loss).expect("a batch has an item"))
    }

    /// GPU work stays on the calling thread.
    fn on_threads<T: Send, U: Send>(&self, jobs: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
        // Even one job runs in the pool, from where its products reach the other threads soonest.
        if self.shards > 1 {
            rayon::scope(|_| jobs.into_par_iter().map(work).collect())
        } else {
            jobs.into_iter().map(work).collect()
        }
    }
}
