//! Reads the data, and parts it into training, validation and test recordings.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_model::{Card, TrainingData};
use hypergrasp_tracks::{Encoder, Split};
use hypergrasp_train::data::{Example, carve_validation, class_counts, examples};

use super::plan::Plan;
use crate::eval::{check_group, is_test};
use crate::files::{TracksFile, digest_each, json_files};
use crate::terminal::note;

pub struct Partition {
    pub card: Card,
    pub validation_files: Vec<PathBuf>,
    pub test_files: Vec<PathBuf>,
    /// Training, validation and test.
    pub clip_counts: [usize; 3],
    /// Of the training and validation files.
    pub checksum: u32,
}

struct Source {
    path: PathBuf,
    group: Option<String>,
    split: Split,
    /// The name by which the split file lists it.
    listed_as: Option<String>,
    clips: usize,
    /// Only for the recordings that may be trained on.
    examples: Vec<Example>,
    appearance_width: usize,
    warnings: Vec<String>,
    checksum: u32,
}

impl Partition {
    /// Also returns the training and validation clips.
    pub fn read(data: &Path, plan: &Plan) -> Result<(Self, [Vec<Example>; 2])> {
        let sources = digest_each(&json_files(data)?, plan.uses_appearance(), |file| Source::new(file, data, plan));
        let mut sources = sources.into_iter().collect::<Result<Vec<_>>>()?;
        check(&sources, plan)?;
        sources.retain(|source| source.clips > 0);
        if !sources.iter().any(|source| source.split == Split::Val) {
            let mut pool: Vec<_> = sources.iter_mut().filter(|source| source.split == Split::Train).collect();
            let recordings: Vec<_> = pool.iter().map(|source| source.examples.as_slice()).collect();
            let chosen = carve_validation(&recordings, plan.settings.validation_share, plan.settings.seed);
            pool.iter_mut().zip(chosen).filter(|(_, chosen)| *chosen).for_each(|(source, _)| source.split = Split::Val);
        }

        let mut checksum = crc32fast::Hasher::new();
        for source in sources.iter().filter(|source| source.split != Split::Test) {
            checksum.update(&source.checksum.to_le_bytes());
        }
        let splits = [Split::Train, Split::Val, Split::Test];
        let of = |split| sources.iter().filter(move |source| source.split == split);
        let clip_counts = splits.map(|split| of(split).map(|source| source.clips).sum());
        let [training_files, validation_files, test_files] =
            splits.map(|split| of(split).map(|source| source.path.clone()).collect::<Vec<_>>());
        let training: Vec<_> = sources
            .into_iter()
            .flat_map(|it| if it.split == Split::Train { it.examples } else { Vec::new() })
            .collect();

        let card = card(plan, &training, training_files.len())?;
        // Read again, since the encoder now knows what training had; `eval` would see them just so.
        let validation = read_examples(&card.encoder, &validation_files)?;
        let partition = Self { card, validation_files, test_files, clip_counts, checksum: checksum.finalize() };
        Ok((partition, [training, validation]))
    }

    pub fn describe(&self) -> String {
        let ([training, validation, test], classes) = (self.clip_counts, self.card.classes.len());
        format!("{training} training, {validation} validation and {test} test clips of {classes} classes")
    }
}

pub fn read_examples(encoder: &Encoder, paths: &[PathBuf]) -> Result<Vec<Example>> {
    let files = digest_each(paths, encoder.seen.appearance_width > 0, |file| Ok(examples(encoder, &file.recording)));
    Ok(files.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

impl Source {
    fn new(TracksFile { path, mut recording, checksum }: TracksFile, data: &Path, plan: &Plan) -> Result<Self> {
        plan.encoder.check_appearance(&recording)?;
        let names = [path.strip_prefix(data).ok(), path.file_name().map(Path::new)];
        let names = names.into_iter().flatten().map(|name| name.to_string_lossy().replace('\\', "/"));
        let names =
            names.flat_map(|it| [".tracks.json", ".json", ""].map(|end| it.strip_suffix(end).map(String::from)));
        let listed_as = names.flatten().find(|name| plan.splits.contains_key(name));
        recording.split = listed_as.as_ref().map(|name| plan.splits[name]).or(recording.split);

        let mut warnings = plan.encoder.warnings(&recording);
        let mut clips = recording.segments.iter().filter(|segment| segment.label.is_some()).count();
        let split = if is_test(&recording, plan.test_group.as_deref()) {
            Split::Test
        } else {
            recording.split.unwrap_or(Split::Train)
        };
        if clips == 0 {
            warnings.push("It has no segment with a label, so it is not used.".into());
        } else if split == Split::Test && !is_test(&recording, plan.test_group.as_deref()) {
            warnings.push("It is marked for testing but is not in the test group, so it is not used.".into());
            clips = 0;
        }
        Ok(Self {
            examples: if split == Split::Train { examples(&plan.encoder, &recording) } else { Vec::new() },
            appearance_width: recording.appearance.map_or(0, |appearance| appearance.width),
            group: recording.group,
            path,
            split,
            listed_as,
            clips,
            warnings,
            checksum,
        })
    }
}

const WARNINGS_SHOWN: usize = 5;

fn check(sources: &[Source], plan: &Plan) -> Result<()> {
    check_group(plan.test_group.as_deref(), sources.iter().map(|source| &source.group))?;
    let listed: HashSet<_> = sources.iter().flat_map(|source| &source.listed_as).collect();
    if let Some(name) = plan.splits.keys().find(|name| !listed.contains(name)) {
        bail!("the split file lists {name:?}, but no tracks file has that name");
    }
    let first = sources.first().context("found no tracks file")?;
    if let Some(other) = sources.iter().find(|source| source.appearance_width != first.appearance_width) {
        let [first, other] = [first, other].map(|it| format!("{} has {}", it.path.display(), it.appearance_width));
        bail!(
            "the number of appearance features differs: {first} and {other}; `input.appearance = false` ignores them"
        );
    }
    let warnings: Vec<_> = sources.iter().flat_map(|it| it.warnings.iter().map(move |text| (&it.path, text))).collect();
    for (path, warning) in warnings.iter().take(WARNINGS_SHOWN) {
        note(format_args!("warning: {}: {warning}", path.display()));
    }
    if warnings.len() > WARNINGS_SHOWN {
        note(format_args!("{} more warnings; `hypergrasp check` sums up the data.", warnings.len() - WARNINGS_SHOWN));
    }
    Ok(())
}

fn card(plan: &Plan, training: &[Example], recordings: usize) -> Result<Card> {
    let Plan { settings, encoder, .. } = plan;
    let classes: Vec<_> = class_counts(training).into_keys().map(String::from).collect();
    ensure!(classes.len() >= 2, "training needs labelled segments of two or more classes, and found {classes:?}");
    if classes.iter().map(|class| class.to_lowercase()).collect::<BTreeSet<_>>().len() < classes.len() {
        note("warning: some labels differ only in letter case, and are trained as different classes.");
    }
    let clips = training.iter().map(|example| &example.clip);
    ensure!(
        clips.clone().any(|clip| clip.cast.iter().any(Option::is_some)),
        "no track fills a role in any training clip; `hypergrasp check` shows why"
    );
    let mirrors = encoder.schema.mirror.keeps_labels && settings.augment.mirror > 0.0;
    let description = Some(encoder.schema.description.trim()).filter(|text| !text.is_empty());
    Ok(Card {
        preset: settings.preset,
        architecture: settings.architecture,
        encoder: if plan.fine_tunes { encoder.clone() } else { encoder.clone().fitted_to(clips, mirrors) },
        classes,
        training_data: TrainingData {
            description: description.unwrap_or("Recordings without a description.").into(),
            recordings,
            clips: training.len(),
        },
    })
}
