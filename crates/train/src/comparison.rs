//! Whether one model beats another by more than chance: a paired bootstrap over recordings and seeds.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::metrics::{Answer, ClassCounts, Families, mean};

const DRAWS: usize = 2000;

/// A figure, and its 95% confidence interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub fn may_be_zero(&self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }
}

/// The first model's accuracy, macro-F1 and HO-F1 less the second's, as means over the seeds.
///
/// A model is its answers by seed and then by clip, and `recordings` numbers each clip's recording from 0.
/// Clips of one recording are alike, so recordings are drawn whole. Both models get the same recordings and seeds.
pub fn compare(models: [&[Vec<&Answer>]; 2], recordings: &[usize], families: &Families) -> [Option<Estimate>; 3] {
    let all = models.iter().copied().flatten().flatten();
    let names = Vec::from_iter(all.flat_map(|it| [&it.truth, &it.predicted]).collect::<BTreeSet<_>>());
    let is_higher_order: Vec<_> = names.iter().map(|name| families.values().any(|it| it.contains(name))).collect();
    let number = |it: &&Answer| [&it.truth, &it.predicted].map(|name| names.partition_point(|&other| other < name));
    let models =
        models.map(|seeds| Vec::from_iter(seeds.iter().map(|answers| Vec::from_iter(answers.iter().map(number)))));
    let (seeds, recording_count) = (models[0].len(), recordings.iter().max().map_or(0, |last| last + 1));

    let scores = |clips: &[[usize; 2]], copies: &[usize]| {
        let mut counts = vec![ClassCounts::default(); names.len()];
        for (&[truth, predicted], &recording) in clips.iter().zip(recordings) {
            counts[truth].clips += copies[recording];
            counts[predicted].called += copies[recording];
            counts[truth].right += copies[recording] * usize::from(truth == predicted);
        }
        let occurring = || counts.iter().zip(&is_higher_order).filter(|(it, _)| it.clips + it.called > 0);
        let (right, clips) = counts.iter().fold((0, 0), |(right, clips), it| (right + it.right, clips + it.clips));
        let higher_order = occurring().filter(|(_, counts)| **counts).map(|(it, _)| it.f1());
        [Some(right as f64 / clips as f64), mean(occurring().map(|(it, _)| it.f1())), mean(higher_order)]
    };
    let difference = |seeds: Vec<usize>, copies: Vec<usize>| -> [Option<f64>; 3] {
        let pairs =
            Vec::from_iter(seeds.into_iter().map(|seed| models.each_ref().map(|it| scores(&it[seed], &copies))));
        std::array::from_fn(|metric| mean(pairs.iter().filter_map(|[a, b]| Some(a[metric]? - b[metric]?))))
    };
    let draw = |number: usize| {
        let (mut rng, mut copies) = (fastrand::Rng::with_seed(number as u64).fork(), vec![0; recording_count]);
        (0..recording_count).for_each(|_| copies[rng.u32(..recording_count as u32) as usize] += 1);
        difference((0..seeds).map(|_| rng.u32(..seeds as u32) as usize).collect(), copies)
    };
    let draws: Vec<_> = (0..DRAWS).into_par_iter().map(draw).collect();
    let observed = difference((0..seeds).collect(), vec![1; recording_count]);
    std::array::from_fn(|metric| {
        let mut drawn: Vec<_> = draws.iter().filter_map(|draw| draw[metric]).collect();
        drawn.sort_by(f64::total_cmp);
        let tail = drawn.len() / 40;
        Some(Estimate { value: observed[metric]?, low: *drawn.get(tail)?, high: drawn[drawn.len() - 1 - tail] })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first model is always right, and the second is wrong on the first 80 of 400 clips.
    fn accuracy_lead(recording_of: fn(usize) -> usize) -> Estimate {
        let (right, wrong) = (Answer::plain("a", "a", 1.0), Answer::plain("a", "b", 1.0));
        let second = (0..400).map(|clip| if clip < 80 { &wrong } else { &right }).collect();
        compare([&[vec![&right; 400]], &[second]], &Vec::from_iter((0..400).map(recording_of)), &Families::new())[0]
            .unwrap()
    }

    #[test]
    fn the_interval_is_the_binomial_one_over_recordings() {
        // 1.96 √(0.2 × 0.8 / n), for 400 recordings and for 100.
        for (lead, half_width) in [(accuracy_lead(|clip| clip), 0.0392), (accuracy_lead(|clip| clip / 4), 0.0784)] {
            assert!(
                (lead.value - 0.2).abs() < 1e-12 && ((lead.high - lead.low) / 2.0 / half_width - 1.0).abs() < 0.1,
                "{lead:?}"
            );
        }
    }

    #[test]
    fn a_lead_under_one_seed_of_three_is_no_lead() {
        let (right, wrong) = (vec![Answer::plain("a", "a", 1.0); 50], vec![Answer::plain("a", "b", 1.0); 50]);
        let [first, second] = [[&right, &right, &right], [&right, &right, &wrong]].map(|it| it.map(Vec::from_iter));
        assert!(compare([&first, &second], &Vec::from_iter(0..50), &Families::new())[0].unwrap().may_be_zero());
    }
}
