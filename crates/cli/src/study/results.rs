//! A finished study's runs, pooled over folds and compared.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use hypergrasp_train::analysis::Analysis;
use hypergrasp_train::comparison::{Estimate, compare};
use hypergrasp_train::metrics::{Answer, Scores};
use hypergrasp_train::variants::{LINEAR, PAIRWISE, STATIC, UNIFORM_POOLING, Variant};

use super::Design;
use super::job::{Outcome, TestClip};

/// A bootstrap of fewer gives intervals that are far too narrow.
const LEAST_RECORDINGS_FOR_A_VERDICT: usize = 10;

pub struct Results<'a> {
    pub design: &'a Design,
    /// The full model first.
    pub variants: Vec<VariantResults>,
}

pub struct VariantResults {
    pub variant: &'static Variant,
    /// By seed, then by fold.
    pub outcomes: Vec<Vec<Outcome>>,
    /// By seed, of the folds' answers together.
    pub scores: Vec<Scores>,
    /// Its accuracy, macro-F1 and HO-F1, less the full model's.
    pub differences: [Option<Estimate>; 3],
}

impl VariantResults {
    /// `seed` is an index.
    pub fn clips(&self, seed: usize) -> impl Iterator<Item = &TestClip> {
        self.outcomes[seed].iter().flat_map(|outcome| &outcome.clips)
    }

    pub fn answers(&self) -> Vec<Vec<&Answer>> {
        (0..self.outcomes.len()).map(|seed| self.clips(seed).map(|clip| &clip.answer).collect()).collect()
    }

    /// By seed.
    pub fn analyses(&self) -> Vec<Analysis> {
        self.outcomes.iter().map(|folds| Analysis::sum(folds.iter().flat_map(|outcome| &outcome.analysis))).collect()
    }
}

impl<'a> Results<'a> {
    /// `outcomes` are in the order of the design's jobs.
    pub fn new(design: &'a Design, outcomes: Vec<Outcome>) -> Result<Self> {
        let (mut outcomes, families) = (outcomes.into_iter(), &design.plan.schema.families);
        let mut variants = Vec::<VariantResults>::new();
        for &variant in &design.variants {
            let by_seed = design.seeds.iter().map(|_| outcomes.by_ref().take(design.folds.holdouts.len()).collect());
            let mut results =
                VariantResults { variant, outcomes: by_seed.collect(), scores: Vec::new(), differences: [None; 3] };
            results.scores = results.answers().into_iter().map(|answers| Scores::new(answers, families)).collect();
            if let Some(full) = variants.first() {
                let place = |clip: &TestClip| (clip.recording.clone(), clip.segment);
                let is_paired =
                    (0..design.seeds.len()).all(|seed| results.clips(seed).map(place).eq(full.clips(0).map(place)));
                ensure!(is_paired, "the runs of `{}` were tested on other clips than the full model's", variant.name);
                let mut numbers = BTreeMap::new();
                let number = |clip| {
                    let next = numbers.len();
                    *numbers.entry(clip).or_insert(next)
                };
                let recordings: Vec<_> = full.clips(0).map(|clip| &clip.recording).map(number).collect();
                results.differences = compare([&results.answers(), &full.answers()], &recordings, families);
            }
            variants.push(results);
        }
        Ok(Self { design, variants })
    }

    pub fn full(&self) -> &VariantResults {
        &self.variants[0]
    }

    /// What the data says of a variant against the full model, by macro-F1.
    pub fn verdict(&self, results: &VariantResults) -> &'static str {
        let most = |field: fn(&Outcome) -> usize| self.full().outcomes.iter().flatten().map(field).max().unwrap_or(0);
        let (busiest, largest) = (most(|it| it.busiest_step), most(|it| it.largest_hyperedge));
        let is_among = |variants: &[&Variant]| variants.contains(&results.variant);
        let only_weighs = is_among(&[&STATIC, &UNIFORM_POOLING]);
        let predictions =
            |it: &VariantResults| it.answers().concat().iter().map(|it| it.predicted.clone()).collect::<Vec<_>>();
        let recordings = BTreeSet::from_iter(results.clips(0).map(|clip| &clip.recording)).len();
        match results.differences[1] {
            None => "",
            _ if busiest == 0 && (only_weighs || is_among(&[&PAIRWISE])) => {
                "cannot be told apart: no hyperedge ever forms"
            }
            _ if largest == 2 && is_among(&[&PAIRWISE]) => "cannot be told apart: only pairs ever form",
            _ if busiest == 1 && only_weighs && !self.design.plan.settings.architecture.gated => {
                "cannot be told apart: no step has two hyperedges to choose between"
            }
            _ if predictions(results) == predictions(self.full()) => "cannot be told apart: every answer is the same",
            _ if recordings < LEAST_RECORDINGS_FOR_A_VERDICT => "cannot be told apart: too few test recordings",
            Some(it) if it.may_be_zero() => "cannot be told apart: the interval holds zero",
            Some(it) if it.value > 0.0 => "better than the full model",
            Some(_) => "worse than the full model",
        }
    }

    pub fn has_linear_head(&self) -> bool {
        self.design.variants.contains(&&LINEAR)
    }
}
