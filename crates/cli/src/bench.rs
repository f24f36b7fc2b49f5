//! Times the code that `train` and `predict` use, on the work that `scripts/hypergraph_torch.py` times.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use hypergrasp_model::device::Found;
use hypergrasp_model::{AnyNetwork, Architecture, Card, Checkpoint, Device, Kind, Model, Network, ops};
use hypergrasp_simulate::{Action, filmed_at, phrases, skeletons, workload};
use hypergrasp_tracks::{Encoder, Hypergraphs, InputSettings, Preset, Schema, Target};
use hypergrasp_train::data::{Example, examples};
use hypergrasp_train::{Learner, Loss, Settings, Shown, card_for};
use pollster::block_on;
use serde_json::{Value, json};

use crate::device::DeviceChoice;

/// The network's width, and that of the appearance features.
type Size = (usize, usize);
const PAPER: Size = (256, 2048);
const NARROW: Size = (64, 0);
const CLASSES: usize = 14;
const WARM_UP_RUNS: usize = 5;
const TIMED_RUNS: usize = 30;
/// Runs take turns among this many different batches.
const BATCHES: usize = 7;

/// Times prediction, training and the way from tracks to hypergraphs
#[derive(clap::Args)]
pub struct Bench {
    #[arg(long)]
    json: bool,
    #[arg(long, value_name = "NAME", default_value = "hypergraph", value_parser = Kind::ALL.map(Kind::name))]
    model: String,
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
    /// Clips in a training step
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    batch: u16,
    /// Time nothing, and write the `paper` workload to this new folder, for timing the page
    #[arg(long, value_name = "FOLDER")]
    write_inputs: Option<PathBuf>,
}

impl Bench {
    pub fn run(self) -> Result<String> {
        crate::allocator::keep_freed_memory();
        if let Some(folder) = &self.write_inputs {
            return write_inputs(folder);
        }
        let found = self.device.open()?;
        if let Some(&model) = Kind::ALL[1..].iter().find(|it| it.name() == self.model) {
            let (paper, default) =
                (self.time_other(model, Preset::Paper, &found)?, self.time_other(model, Preset::Default, &found)?);
            let json = json!({"device": found.name, "paper": paper, "default": default}).to_string();
            return Ok(if self.json { json } else { self.describe(&found, [("paper", paper), ("default", default)]) });
        }
        let (paper, narrow) = (self.time_network(PAPER, &found)?, self.time_network(NARROW, &found)?);
        let hypergraphs_ms = time_hypergraphs()?;
        if self.json {
            let (device, batch) = (found.name, self.batch);
            let all = json!({"device": device, "batch": batch, "paper": paper, "narrow": narrow, "hypergraphs_ms": hypergraphs_ms});
            return Ok(serde_json::to_string_pretty(&all)?);
        }
        let text = self.describe(&found, [("paper", paper), ("width 64 without appearance", narrow)]);
        Ok(text + &format!("tracks to hypergraphs, five simulated 1080p masks: {hypergraphs_ms:.2} ms"))
    }

    fn describe(&self, found: &Found, sizes: [(&str, Value); 2]) -> String {
        let mut text = format!("{}, median of {TIMED_RUNS} runs\n", found.name);
        for (name, times) in sizes {
            let [one, step] = ["predict_ms", "train_step_ms"].map(|key| times[key].as_f64().unwrap_or(f64::NAN));
            text += &format!("{name}: one clip {one:.2} ms, a training step of {} clips {step:.1} ms\n", self.batch);
        }
        text
    }

    fn time_network(&self, size: Size, Found { device, .. }: &Found) -> Result<Value> {
        let Checkpoint { card, weights } = untrained(size)?;
        let batch = usize::from(self.batch);
        let clip = |seed| {
            let recording = workload::recording(size.1, seed as u64).0;
            card.encoder.hypergraphs(&card.encoder.clip(&recording, &recording.segments[0]).0)
        };
        let clips: Vec<_> = (0..BATCHES * batch).map(clip).collect();

        let model = Model::new(Checkpoint { card: card.clone(), weights: weights.clone() }, device)?;
        let predict_ms = median_ms(|run| Ok(block_on(model.infer(&clips[run % clips.len()..][..1]))?))?;
        let shown = |graphs: &[Hypergraphs]| Shown {
            graphs: graphs.into(),
            classes: graphs.iter().map(|it| it.nodes.len() % CLASSES).collect(),
            clips: Vec::new(),
        };
        let train_step_ms =
            self.time_steps(Checkpoint { card, weights }, &Settings::new(Preset::Paper), &clips, shown, device)?;
        Ok(json!({"predict_ms": predict_ms, "train_step_ms": train_step_ms}))
    }

    fn time_steps<Item: Sync>(
        &self,
        Checkpoint { card, weights }: Checkpoint,
        settings: &Settings,
        items: &[Item],
        show: impl Fn(&[Item]) -> Shown + Sync,
        device: &Device,
    ) -> Result<f64> {
        let (mut learner, loss, mut rng) =
            (Learner::new(weights, settings, device), Loss::new(settings, &card, &[]), Rng::with_seed(13));
        let (batch, rates) = (usize::from(self.batch), [3e-4, 1e-4]);
        let loss_of = |items: &[Item], job: &mut _| loss.of(&show(items), job);
        median_ms(|run| {
            Ok(block_on(ops::read(learner.step(
                &items[run % BATCHES * batch..][..batch],
                loss_of,
                rates,
                &mut rng,
            )?))?)
        })
    }

    /// On simulated clips. It also gives the sizes that the PyTorch twin needs.
    fn time_other(&self, model: Kind, preset: Preset, Found { device, .. }: &Found) -> Result<Value> {
        let settings = Settings { batch_size: self.batch.into(), ..Settings::of(model, preset) };
        let scene = |seed: usize| match model {
            Kind::Skeleton => skeletons::scene(seed % skeletons::LABELS.len(), seed as u64),
            _ => phrases::scene(seed % phrases::LABELS.len(), seed as u64),
        };
        let encoder = settings.encoder(Schema::new(preset, "")?, scene(0).body());
        let all = Vec::from_iter(
            (0..BATCHES * settings.batch_size).flat_map(|seed| examples(&encoder, Target::Label, &scene(seed))),
        );
        let card = card_for(&settings, encoder, None, &all, all.len())?;
        let checkpoint = Checkpoint { weights: AnyNetwork::fresh_weights(&card, 13)?, card: card.clone() };
        let predictor = Model::new(checkpoint.clone(), device)?;
        let predict_ms = median_ms(|run| Ok(block_on(predictor.classify(&[&all[run % all.len()].clip]))?))?;
        let shown = |examples: &[Example]| {
            let (clips, classes) = examples
                .iter()
                .map(|it| (it.clip.clone(), card.classes.partition_point(|class| *class < it.label)))
                .unzip();
            Shown { clips, classes, graphs: Vec::new() }
        };
        let (train_step_ms, graph) =
            (self.time_steps(checkpoint, &settings, &all, shown, device)?, card.encoder.graph());
        let sizes = json!({
            "width": settings.architecture.width, "steps": settings.input.sampling.total_steps(), "classes": card.classes.len(), "batch": self.batch,
            "is_hand": graph.is_hand, "node_width": graph.node_width, "pair_width": graph.pair_width, "body": card.encoder.body, "design": card.design,
            "optimiser": settings.optimiser, "composed": settings.composition.map(|it| it.samples),
        });
        Ok(json!({"predict_ms": predict_ms, "train_step_ms": train_step_ms, "sizes": sizes}))
    }
}

fn untrained((width, appearance_width): Size) -> Result<Checkpoint> {
    let mut encoder = paper_encoder()?;
    encoder.seen.appearance_width = appearance_width;
    let architecture = Architecture { width, ..Architecture::new(Preset::Paper) };
    let card = Card::new(Preset::Paper, architecture, encoder, (0..CLASSES).map(|it| format!("{it:02}")).collect());
    let weights = Network::fresh_weights(card.architecture, &card.dimensions(), 13);
    Ok(Checkpoint { card, weights })
}

fn write_inputs(folder: &Path) -> Result<String> {
    std::fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    std::fs::write(folder.join("model.safetensors"), untrained(PAPER)?.to_bytes())?;
    for run in 0..WARM_UP_RUNS + TIMED_RUNS {
        let (mut recording, appearance) = workload::recording(PAPER.1, run as u64);
        std::fs::write(folder.join(recording.appearance_file.insert(format!("{run}.safetensors"))), appearance)?;
        std::fs::write(folder.join(format!("{run}.json")), recording.to_json())?;
    }
    Ok(format!("Wrote the workload to {}.", folder.display()))
}

fn paper_encoder() -> Result<Encoder> {
    Ok(Encoder::new(Schema::new(Preset::Paper, "")?, InputSettings::new(Preset::Paper)))
}

fn time_hypergraphs() -> Result<f64> {
    let (encoder, scenes) = (paper_encoder()?, Action::ALL.map(|action| filmed_at(action, 13, [1920, 1080])));
    median_ms(|run| {
        let recording = &scenes[run % scenes.len()];
        Ok(encoder.hypergraphs(&encoder.clip(recording, &recording.segments[0]).0))
    })
}

fn median_ms<T>(mut work: impl FnMut(usize) -> Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    for run in 0..WARM_UP_RUNS + TIMED_RUNS {
        let start = Instant::now();
        std::hint::black_box(work(run)?);
        times.push(1e3 * start.elapsed().as_secs_f64());
    }
    times[WARM_UP_RUNS..].sort_by(f64::total_cmp);
    Ok(times[WARM_UP_RUNS + TIMED_RUNS / 2])
}
