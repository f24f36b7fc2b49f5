//! `study`: variants × seeds × folds, and one report on them all.

mod errors;
mod folds;
mod html;
mod job;
mod report;
mod results;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use hypergrasp_import::clip_features::{self, ClipFeatures};
use hypergrasp_import::contacts::Contacts;
use hypergrasp_model::Kind;
use hypergrasp_model::device::Found;
use hypergrasp_tracks::{Encoder, InputSettings, Structure};
use hypergrasp_train::variants::{LINEAR, Variant};

use crate::analysis::read_contacts;
use crate::device::DeviceChoice;
use crate::files::look_up;
use crate::holdout::{Holdout, HoldoutFlags};
use crate::terminal::{Interrupted, note, progress};
use crate::train::plan::{Plan, Recipe};
use crate::train::run::{is_stopping, stop_gently};
use folds::{Entry, Folds};
use job::Job;
use results::Results;

/// Compares a network with its baselines and ablations. Run it again to go on where it stopped
#[derive(clap::Args)]
pub struct Study {
    /// A folder of tracks files
    data: PathBuf,
    /// The folder for the runs, report.html and the CSV files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The full model always runs, and `linear` needs --clip-features [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = PossibleValuesParser::new(Kind::ALL.into_iter().flat_map(Variant::all_of).map(|it| it.name)))]
    variants: Vec<String>,
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "13,37,73")]
    seeds: Vec<u32>,
    /// [default: one for each of up to ten groups, or else five]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    #[command(flatten)]
    holdout: HoldoutFlags,
    #[command(flatten)]
    recipe: Recipe,
    /// For `linear`: safetensors, with a [segments, width] tensor under each recording's name
    #[arg(long, value_name = "FILE")]
    clip_features: Option<PathBuf>,
    /// A CSV of contact intervals to hold the hyperedges' scores against [default: DATA/contacts.csv]
    #[arg(long, value_name = "FILE")]
    contacts: Option<PathBuf>,
    /// Do only every Nth run, from the Ith. I may count from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = parse_shard)]
    shard: [usize; 2],
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

/// All that decides a study's results.
pub struct Design {
    data: PathBuf,
    out: PathBuf,
    plan: Plan,
    entries: Vec<Entry>,
    folds: Folds,
    variants: Vec<&'static Variant>,
    seeds: Vec<u32>,
    contacts: Contacts,
    features: ClipFeatures,
    features_checksum: u64,
}

fn parse_shard(text: &str) -> Result<[usize; 2], &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| Some([index.parse().ok()?, count.parse().ok()?]));
    numbers.filter(|&[index, count]| count > 0 && index <= count).ok_or("expected I/N with I up to N, such as 2/8")
}

impl Study {
    pub fn run(self) -> Result<String> {
        crate::allocator::keep_freed_memory();
        let found = self.device.open()?;
        let design = self.design()?;
        let jobs = design.jobs();
        let [shard, shards] = self.shard;
        design.check_other_seeds()?;
        let mut waiting = Vec::new();
        for (number, job) in (1..).zip(&jobs) {
            if job.outcome()?.is_none() && number % shards == shard % shards {
                waiting.push(job);
            }
        }
        let (variants, seeds) = (design.variants.len(), design.seeds.len());
        note(format_args!("Variants: {variants}. Seeds: {seeds}. Test sets: {}.", design.folds.description));
        note(format_args!("{} of {} runs are to do here, on {}.", waiting.len(), jobs.len(), found.name));
        stop_gently()?;
        run_all(&waiting, &found)?;

        let outcomes = jobs.iter().map(Job::outcome).collect::<Result<Vec<_>>>()?;
        match outcomes.iter().filter(|outcome| outcome.is_none()).count() {
            0 => report::write(&Results::new(&design, outcomes.into_iter().flatten().collect())?),
            missing => Ok(format!(
                "This shard is done, and {missing} runs of others are not. With one shared folder the last shard writes \
                 the report. Otherwise copy every runs/ into {}, and run the study again without --shard.",
                self.out.display()
            )),
        }
    }

    fn design(&self) -> Result<Design> {
        let plan = Plan::new(&self.recipe, &self.data, None, None)?;
        ensure!(
            plan.settings.input.structure == Structure::Dynamic && !plan.settings.discover,
            "a study sets `input.structure` and `discover` itself; remove them from --config"
        );
        let is_named = |variant: &Variant| self.variants.iter().any(|name| name == variant.name);
        ensure!(self.clip_features.is_some() || !is_named(&LINEAR), "the variant `linear` needs --clip-features");
        let (model, all) = (plan.settings.model.name(), Variant::all_of(plan.settings.model));
        if let Some(name) = self.variants.iter().find(|name| !all.iter().any(|it| it.name == *name)) {
            bail!(
                "--variants: the {model} network has no `{name}`, only {:?}",
                Vec::from_iter(all.iter().map(|it| it.name))
            );
        }
        ensure!(
            self.clip_features.is_none() || all.contains(&LINEAR),
            "--clip-features is for studies of the hypergraph network"
        );
        let is_wanted = |variant: &&Variant| match **variant == LINEAR {
            true => self.clip_features.is_some(),
            false => self.variants.is_empty() || is_named(variant) || **variant == all[0],
        };
        let variants: Vec<_> = all.iter().filter(is_wanted).collect();
        for variant in &variants {
            let settings = variant.applied_to(&plan.settings);
            let structure = if settings.discover { Structure::Subsets } else { settings.input.structure };
            let encoder = Encoder::new(plan.schema.clone(), InputSettings { structure, ..settings.input });
            encoder
                .check()
                .with_context(|| format!("the variant `{}` cannot run; --variants can leave it out", variant.name))?;
        }

        let entries = folds::survey(&self.data, plan.settings.target)?;
        let features = self.clip_features.as_deref().map(clip_features::read).transpose()?.unwrap_or_default();
        for Entry { path, name, segments, .. } in entries.iter().filter(|_| self.clip_features.is_some()) {
            match look_up(&features, path, &self.data).map(Vec::len) {
                None => bail!("--clip-features has no tensor named {name:?}"),
                Some(rows) => ensure!(
                    rows == *segments,
                    "--clip-features has {rows} rows for the {segments} segments of {name:?}"
                ),
            }
        }
        let mut checksum = xxhash_rust::xxh3::Xxh3::new();
        features.values().flatten().flatten().for_each(|value| checksum.update(&value.to_le_bytes()));
        let paths: Vec<_> = entries.iter().map(|entry| entry.path.clone()).collect();
        Ok(Design {
            data: self.data.clone(),
            out: self.out.clone(),
            folds: Folds::new(&entries, Holdout::default().under(&self.holdout)?, self.folds)?,
            seeds: self.seeds.iter().copied().collect::<BTreeSet<_>>().into_iter().collect(),
            contacts: read_contacts(self.contacts.as_deref(), &self.data, &paths)?,
            features_checksum: checksum.digest(),
            plan,
            entries,
            variants,
            features,
        })
    }
}

impl Design {
    /// Runs under seeds that were not asked for this time must be of the same study too.
    fn check_other_seeds(&self) -> Result<()> {
        let names = self.out.join("runs").read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let seed_of = |name: &str| name.split_once("-seed")?.1.strip_suffix("-fold1")?.parse().ok();
        for seed in names.filter_map(|name| seed_of(name.to_str()?)) {
            Job { design: self, variant: self.variants[0], seed, fold: 0 }.outcome()?;
        }
        Ok(())
    }

    /// By variant, then seed, then fold.
    fn jobs(&self) -> Vec<Job<'_>> {
        let runs = self.variants.iter().flat_map(|&variant| self.seeds.iter().map(move |&seed| (variant, seed)));
        let folds = 0..self.folds.holdouts.len();
        runs.flat_map(|(variant, seed)| folds.clone().map(move |fold| Job { design: self, variant, seed, fold }))
            .collect()
    }
}

/// On the CPU each core takes whole runs. That is faster than sharing each, and no result depends on the number of cores.
fn run_all(jobs: &[&Job], found: &Found) -> Result<()> {
    let workers = if hypergrasp_model::ops::is_cpu(&found.device) { rayon::current_num_threads() } else { 1 };
    let (bar, next, has_failed) = (progress("runs", jobs.len()), AtomicUsize::new(0), AtomicBool::new(false));
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            if is_stopping() || has_failed.load(Ordering::Relaxed) {
                break;
            }
            let remedy = if job.variant == job.design.variants[0] { "" } else { " (--variants can leave it out)" };
            job.run(found)
                .with_context(|| job.name() + remedy)
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
            bar.inc(1);
            if bar.is_hidden() {
                note(format_args!("run {}/{}: {}", bar.position(), jobs.len(), job.name()));
            }
        }
        anyhow::Ok(())
    };
    let on_own_thread = || rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(work);
    let result = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers.min(jobs.len())).map(|_| scope.spawn(on_own_thread)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a worker's panic is ours"))
    });
    ensure!(!is_stopping(), Interrupted("stopped; run the same command to go on".into()));
    result
}
