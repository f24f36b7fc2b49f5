//! Labelled clips, and the choice of validation recordings.

use std::collections::BTreeMap;

use hypergrasp_tracks::{Clip, Encoder, Recording, Segment, Target};

#[derive(Debug, Clone)]
pub struct Example {
    pub clip: Clip,
    pub label: String,
    pub segment: Segment,
    /// Its place among its recording's segments.
    pub number: usize,
}

/// One for each segment that has the target.
pub fn examples(encoder: &Encoder, target: Target, recording: &Recording) -> Vec<Example> {
    let example = |(number, segment): (usize, &Segment)| {
        let label = target.of(segment)?;
        Some(Example { clip: encoder.clip(recording, segment).0, label, segment: segment.clone(), number })
    };
    recording.segments.iter().enumerate().filter_map(example).collect()
}

pub fn class_counts<'a>(examples: impl IntoIterator<Item = &'a Example>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    examples.into_iter().for_each(|example| *counts.entry(example.label.as_str()).or_default() += 1);
    counts
}

/// Marks recordings for validation. They go whole, since clips of one recording are too alike to be split up.
///
/// Rare classes choose first, so that each gets about its `share`; none loses more than half of its clips.
pub fn carve_validation(recordings: &[&[Example]], share: f64, seed: u32) -> Vec<bool> {
    let totals = class_counts(recordings.iter().copied().flatten());
    let mut order: Vec<_> = (0..recordings.len()).collect();
    fastrand::Rng::with_seed(seed.into()).shuffle(&mut order);
    let rarest = |index: usize| recordings[index].iter().map(|it| (totals[it.label.as_str()], it.label.as_str())).min();
    order.sort_by_cached_key(|&index| rarest(index));

    let (mut taken, mut chosen) = (BTreeMap::<&str, usize>::new(), vec![false; recordings.len()]);
    for index in order {
        let counts = class_counts(recordings[index]);
        let taken_of = |class| taken.get(class).copied().unwrap_or(0);
        let is_wanted = rarest(index).is_some_and(|(total, class)| (taken_of(class) as f64) < share * total as f64);
        if is_wanted && counts.iter().all(|(class, count)| 2 * (taken_of(class) + count) <= totals[class]) {
            counts.into_iter().for_each(|(class, count)| *taken.entry(class).or_default() += count);
            chosen[index] = true;
        }
    }
    chosen
}

/// Keeps only `shots` clips, drawn by the seed, of each of these classes; or of every class, if none is named.
pub fn keep_few(examples: &mut Vec<Example>, shots: usize, classes: &[String], seed: u32) {
    fastrand::Rng::with_seed(seed.into()).shuffle(examples);
    let mut counts = BTreeMap::<String, usize>::new();
    examples.retain(|example| {
        let count = counts.entry(example.label.clone()).or_default();
        *count += 1;
        *count <= shots || !classes.is_empty() && !classes.contains(&example.label)
    });
}
