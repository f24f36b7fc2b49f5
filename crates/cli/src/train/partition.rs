//! Reads the data, and parts it into training, validation and test recordings.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_model::Card;
use hypergrasp_tracks::{Encoder, Split, Target};
use hypergrasp_train::data::{Example, carve_validation, examples, keep_few};
use hypergrasp_train::{Settings, card_for};

use super::plan::Plan;
use crate::files::{TracksFile, digest_each, json_files};
use crate::holdout::Placement;

pub struct Partition {
    pub card: Card,
    pub warnings: Vec<String>,
    pub training_files: Vec<PathBuf>,
    pub validation_files: Vec<PathBuf>,
    pub test_files: Vec<PathBuf>,
    /// Training, validation and test.
    pub clip_counts: [usize; 3],
    pub checksum: u64,
}

struct Source {
    path: PathBuf,
    placement: Placement,
    clips: usize,
    /// Only for the recordings that may be trained on.
    examples: Vec<Example>,
    appearance_width: usize,
    warnings: Vec<String>,
    checksum: u64,
}

impl Partition {
    /// Also returns the training and validation clips.
    pub fn read(data: &Path, plan: &Plan) -> Result<(Self, [Vec<Example>; 2])> {
        let mut encoder = plan.settings.encoder(plan.schema.clone(), plan.body.clone());
        encoder.check()?;
        encoder.seen.appearance_width = plan.inherited.as_ref().map_or(0, |it| it.seen.appearance_width);
        let sources = digest_each(&json_files(data)?, plan.uses_appearance(), |file| {
            Source::new(plan.holdout.place(&file, data), file, &encoder, plan.settings.target)
        });
        let mut sources = sources.into_iter().collect::<Result<Vec<_>>>()?;
        plan.holdout.check(sources.iter().map(|source| &source.placement))?;
        set_copies_aside(&mut sources);
        check_appearance(&sources)?;
        let named = |source: &Source| {
            Vec::from_iter(source.warnings.iter().map(|it| format!("{}: {it}", source.path.display())))
        };
        let mut warnings: Vec<_> = sources.iter().flat_map(named).collect();
        if !sources.iter().any(|source| source.is(Split::Val)) {
            let mut pool: Vec<_> = sources.iter_mut().filter(|source| source.is(Split::Train)).collect();
            let recordings: Vec<_> = pool.iter().map(|source| source.examples.as_slice()).collect();
            let chosen = carve_validation(&recordings, plan.settings.validation_share, plan.settings.seed);
            for (source, _) in pool.iter_mut().zip(chosen).filter(|(_, chosen)| *chosen) {
                source.placement.split = Some(Split::Val);
            }
        }

        let checksums: Vec<_> = sources.iter().flat_map(|source| source.checksum.to_le_bytes()).collect();
        let splits = [Split::Train, Split::Val, Split::Test];
        let of = |split| sources.iter().filter(move |source| source.is(split));
        let mut clip_counts = splits.map(|split| of(split).map(|source| source.clips).sum());
        let [training_files, validation_files, test_files] =
            splits.map(|split| of(split).map(|source| source.path.clone()).collect::<Vec<_>>());
        let mut training: Vec<_> =
            sources.into_iter().filter(|it| it.is(Split::Train)).flat_map(|it| it.examples).collect();

        let mut card = card_for(&plan.settings, encoder, plan.inherited.as_ref(), &training, training_files.len())?;
        warnings.splice(..0, label_warnings(&card));
        // Read again, since the encoder now knows what training had; `eval` would see them just so.
        let mut validation = read_examples(&card, &validation_files)?;
        if let Settings { shots: Some(shots), shot_classes, seed, .. } = &plan.settings {
            if let Some(name) = shot_classes.iter().find(|name| !card.classes.contains(name)) {
                bail!("shot_classes: no training clip has the label {name:?}");
            }
            keep_few(&mut training, *shots, shot_classes, *seed);
            // More clips of those classes would help to choose and calibrate the checkpoint.
            keep_few(&mut validation, 0, shot_classes, *seed);
            ensure!(!training.is_empty(), "shots: no training clip is left");
            (card.training_data.clips, clip_counts[0], clip_counts[1]) =
                (training.len(), training.len(), validation.len());
        }
        let checksum = xxhash_rust::xxh3::xxh3_64(&checksums);
        Ok((
            Self { card, warnings, training_files, validation_files, test_files, clip_counts, checksum },
            [training, validation],
        ))
    }

    pub fn describe(&self) -> String {
        let ([training, validation, test], classes) = (self.clip_counts, self.card.classes.len());
        format!("{training} training, {validation} validation and {test} test clips of {classes} classes")
    }
}

pub fn read_examples(card: &Card, paths: &[PathBuf]) -> Result<Vec<Example>> {
    Ok(examples_by_file(card, paths)?.into_iter().flatten().collect())
}

pub fn examples_by_file(Card { encoder, target, .. }: &Card, paths: &[PathBuf]) -> Result<Vec<Vec<Example>>> {
    let files = digest_each(paths, encoder.seen.appearance_width > 0, |file| {
        encoder.check_fit(&file.recording)?;
        Ok(examples(encoder, *target, &file.recording))
    });
    files.into_iter().collect()
}

impl Source {
    fn new(
        placement: Placement,
        TracksFile { path, recording, checksum }: TracksFile,
        encoder: &Encoder,
        target: Target,
    ) -> Result<Self> {
        encoder.check_fit(&recording)?;
        let mut source = Self {
            clips: recording.segments.iter().filter(|segment| target.of(segment).is_some()).count(),
            examples: if placement.split == Some(Split::Train) {
                examples(encoder, target, &recording)
            } else {
                Vec::new()
            },
            warnings: encoder.warnings(&recording),
            appearance_width: recording.appearance.map_or(0, |appearance| appearance.width),
            path,
            placement,
            checksum,
        };
        if source.clips == 0 {
            source.set_aside("It has no segment with a label");
        } else if source.placement.split.is_none() {
            source.set_aside("It is marked for testing but is not in the test group");
        }
        Ok(source)
    }

    fn is(&self, split: Split) -> bool {
        self.placement.split == Some(split)
    }

    fn set_aside(&mut self, reason: &str) {
        self.placement.split = None;
        self.warnings.push(format!("{reason}, so it is not used."));
    }
}

/// A copy of a held-out file must not be trained on. Test files stay, as `eval` would score them all.
fn set_copies_aside(sources: &mut [Source]) {
    let mut originals = HashMap::<_, PathBuf>::new();
    for split in [Split::Test, Split::Val, Split::Train] {
        for source in sources.iter_mut().filter(|source| source.is(split)) {
            // The same text beside other features is another recording.
            let features_folder = source.path.parent().filter(|_| source.appearance_width > 0).map(Path::to_owned);
            let original = originals.entry((source.checksum, features_folder)).or_insert_with(|| source.path.clone());
            if *original != source.path && split != Split::Test {
                source.set_aside(&format!("It is a copy of {}", original.display()));
            }
        }
    }
}

fn check_appearance(sources: &[Source]) -> Result<()> {
    let first = sources.first().context("found no tracks file")?;
    if let Some(other) = sources.iter().find(|source| source.appearance_width != first.appearance_width) {
        let [first, other] = [first, other].map(|it| format!("{} has {}", it.path.display(), it.appearance_width));
        bail!(
            "the number of appearance features differs: {first} and {other}; `input.appearance = false` ignores them"
        );
    }
    Ok(())
}

fn label_warnings(Card { classes, encoder, .. }: &Card) -> Vec<String> {
    let mut warnings = Vec::new();
    if classes.iter().map(|class| class.to_lowercase()).collect::<BTreeSet<_>>().len() < classes.len() {
        warnings.push("Some labels differ only in letter case, and are trained as different classes.".into());
    }
    let members = encoder.schema.families.values().flatten();
    let strangers: BTreeSet<_> = members.filter(|name| !classes.contains(name)).collect();
    warnings.extend(
        strangers
            .iter()
            .map(|name| format!("The schema's families name {name:?}, which no training clip has as its label.")),
    );
    warnings
}
