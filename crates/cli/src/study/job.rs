//! One variant, seed and fold: its training, and what the report needs of it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hypergrasp_model::device::Found;
use hypergrasp_model::{Card, Model};
use hypergrasp_train::analysis::Analysis;
use hypergrasp_train::data::Example;
use hypergrasp_train::discovery::Choice;
use hypergrasp_train::metrics::{Answer, answers};
use hypergrasp_train::probe::{ProbeClips, probe};
use hypergrasp_train::variants::{HYPERGRAPH, LINEAR, Variant};
use serde::{Deserialize, Serialize};

use super::Design;
use crate::analysis::analyse;
use crate::files::{look_up, recording_name, write_atomically};
use crate::train::folder::{RunFolder, STATE_FILE};
use crate::train::partition::{Partition, examples_by_file};
use crate::train::plan::Plan;
use crate::train::run::{Beginning, Run};

const RESULT_FILE: &str = "result.json";

pub struct Job<'a> {
    pub design: &'a Design,
    pub variant: &'static Variant,
    pub seed: u32,
    /// From 0.
    pub fold: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// Of all that decides it, so that a study never mixes in a run of another.
    fingerprint: String,
    pub clips: Vec<TestClip>,
    pub analysis: Option<Analysis>,
    /// Among the test clips: the most hyperedges at one step, and the most members of one.
    pub busiest_step: usize,
    pub largest_hyperedge: usize,
    pub discovered: Vec<Choice>,
    pub epochs: usize,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct TestClip {
    pub recording: String,
    /// Its place among the recording's segments.
    pub segment: usize,
    pub frames: [u32; 2],
    pub answer: Answer,
}

impl Job<'_> {
    pub fn name(&self) -> String {
        format!("{}-seed{}-fold{}", self.variant.name, self.seed, self.fold + 1)
    }

    pub fn folder(&self) -> PathBuf {
        self.design.out.join("runs").join(self.name())
    }

    fn plan(&self) -> Plan {
        let mut plan = self.design.plan.clone();
        plan.settings = self.variant.applied_to(&plan.settings);
        (plan.settings.seed, plan.holdout) = (self.seed, self.design.folds.holdouts[self.fold].clone());
        plan
    }

    /// The other variants differ from the full model too little for their analysis to repay its time.
    fn is_analysed(&self) -> bool {
        *self.variant == HYPERGRAPH
    }

    fn fingerprint(&self) -> String {
        let Design { entries, contacts, features_checksum, .. } = self.design;
        let data: Vec<_> = entries.iter().map(|entry| (&entry.name, entry.checksum)).collect();
        let contacts = Vec::from_iter(contacts.iter().filter(|_| self.is_analysed()));
        let all = (self.plan(), data, contacts, (*self.variant == LINEAR).then_some(features_checksum));
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(&all).expect("plain data")))
    }

    /// `None` until the run has finished.
    pub fn outcome(&self) -> Result<Option<Outcome>> {
        let path = self.folder().join(RESULT_FILE);
        if !path.exists() {
            return Ok(None);
        }
        let outcome: Outcome = serde_json::from_slice(&std::fs::read(&path)?)
            .with_context(|| format!("{} is damaged; remove its folder to run it again", path.display()))?;
        ensure!(
            outcome.fingerprint == self.fingerprint(),
            "{} holds a study with other data, settings, folds, contacts or clip features; choose another --out",
            self.design.out.display()
        );
        Ok(Some(outcome))
    }

    pub fn run(&self, found: &Found) -> Result<()> {
        let (data, folder) = (&self.design.data, self.folder());
        if *self.variant == LINEAR {
            let outcome = self.fit_linear_head()?;
            return RunFolder::claim(&folder, true)?.write(RESULT_FILE, &serde_json::to_vec(&outcome)?);
        }
        let saved = RunFolder::saved_record(&folder)?;
        let beginning = saved.as_ref().map_or(Beginning::New { may_write_over: true }, Beginning::Resume);
        let mut run = Run::begin([data, &folder], self.plan(), beginning, None, found)?;
        run.fit(|_| (), |_| ())?;
        if self.is_analysed() {
            run.calibrate_timeline()?;
        }
        let (model, Partition { test_files, clip_counts, .. }) = (run.model()?, &run.partition);
        let tests = examples_by_file(&model.card, test_files)?;
        let answers = tests.iter().map(|examples| answers(&model, examples)).collect::<Result<Vec<_>, _>>()?;
        let mut outcome = self.outcome_of(&run.partition, &tests, answers.concat())?;
        outcome.discovered.clone_from(&run.discovered);
        if self.is_analysed() {
            outcome.analysis = Some(analyse(&model, data, test_files, clip_counts[2], &self.design.contacts)?);
            [outcome.busiest_step, outcome.largest_hyperedge] = extremes(&model, tests.iter().flatten());
        }
        write_atomically(&folder.join(RESULT_FILE), &serde_json::to_vec(&outcome)?)?;
        // It is three times the model's size, and of no further use.
        Ok(std::fs::remove_file(folder.join(STATE_FILE))?)
    }

    fn fit_linear_head(&self) -> Result<Outcome> {
        let plan = self.plan();
        let (partition, _) = Partition::read(&self.design.data, &plan)?;
        let with_features = |card: &Card, paths: &[PathBuf]| {
            let examples = examples_by_file(card, paths)?;
            let rows = paths.iter().zip(&examples).flat_map(|(path, examples)| {
                let rows = look_up(&self.design.features, path, &self.design.data).expect("checked at the start");
                examples.iter().map(|example| rows[example.number].clone())
            });
            anyhow::Ok(ProbeClips { features: rows.collect(), examples: examples.concat() })
        };
        let Partition { card, training_files, validation_files, test_files, .. } = &partition;
        let [training, validation, test] =
            [training_files, validation_files, test_files].map(|it| with_features(card, it));
        let answers = probe(&plan.settings, card, [training?, validation?, test?])?;
        self.outcome_of(&partition, &examples_by_file(card, test_files)?, answers)
    }

    fn outcome_of(&self, partition: &Partition, tests: &[Vec<Example>], answers: Vec<Answer>) -> Result<Outcome> {
        ensure!(!answers.is_empty(), "its test set has no labelled segment");
        let by_file = partition.test_files.iter().zip(tests);
        let places = by_file.flat_map(|(path, examples)| examples.iter().map(move |example| (path, example)));
        let clip = |((path, example), answer): ((&PathBuf, &Example), _)| TestClip {
            recording: recording_name(path, &self.design.data),
            segment: example.number,
            frames: [example.segment.start, example.segment.end],
            answer,
        };
        // A report may be published, so it names no folder.
        let folder = self.design.data.join("").display().to_string();
        let mut warnings = Vec::from_iter(partition.warnings.iter().map(|warning| warning.replace(&folder, "")));
        let fold = self.fold + 1;
        if partition.validation_files.is_empty() {
            warnings.push(format!("Fold {fold} has too few recordings for a validation set, so it is not calibrated."));
        }
        let untaught =
            BTreeSet::from_iter(answers.iter().map(|it| &it.truth).filter(|it| !partition.card.classes.contains(it)));
        warnings.extend(
            untaught
                .iter()
                .map(|class| format!("Fold {fold} has no training clip of {class:?}, so it gets them all wrong.")),
        );
        Ok(Outcome {
            fingerprint: self.fingerprint(),
            clips: places.zip(answers).map(clip).collect(),
            analysis: None,
            discovered: Vec::new(),
            busiest_step: 0,
            largest_hyperedge: 0,
            epochs: self.design.plan.settings.epochs_for(partition.clip_counts[0]),
            warnings,
        })
    }
}

fn extremes<'a>(model: &Model, examples: impl Iterator<Item = &'a Example>) -> [usize; 2] {
    let mut most = [0, 0];
    for candidates in examples.map(|example| model.card.encoder.hypergraphs(&example.clip).candidates) {
        for step in candidates.chunk_by(|a, b| a.step == b.step) {
            most = [most[0].max(step.len()), step.iter().map(|it| it.members.len()).fold(most[1], usize::max)];
        }
    }
    most
}
