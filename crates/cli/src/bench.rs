//! Times the code that `train` and `predict` use, on the work that `scripts/hypergraph_torch.py` times.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use hypergrasp_model::device::Found;
use hypergrasp_model::{Architecture, Card, Checkpoint, Model, Network, ops};
use hypergrasp_simulate::{Action, filmed_at, workload};
use hypergrasp_tracks::{Encoder, Hypergraphs, InputSettings, Preset, Schema};
use hypergrasp_train::{Learner, Loss};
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
        if let Some(folder) = &self.write_inputs {
            return write_inputs(folder);
        }
        let found = self.device.open()?;
        let (paper, narrow) = (self.time_network(PAPER, &found)?, self.time_network(NARROW, &found)?);
        let hypergraphs_ms = time_hypergraphs()?;
        if self.json {
            let (device, batch) = (found.name, self.batch);
            let all = json!({"device": device, "batch": batch, "paper": paper, "narrow": narrow, "hypergraphs_ms": hypergraphs_ms});
            return Ok(serde_json::to_string_pretty(&all)?);
        }
        let mut text = format!("{}, median of {TIMED_RUNS} runs\n", found.name);
        for (name, times) in [("paper", paper), ("width 64 without appearance", narrow)] {
            let [one, step] = ["predict_ms", "train_step_ms"].map(|key| times[key].as_f64().unwrap_or(f64::NAN));
            text += &format!("{name}: one clip {one:.2} ms, a training step of {} clips {step:.1} ms\n", self.batch);
        }
        Ok(text + &format!("tracks to hypergraphs, five simulated 1080p masks: {hypergraphs_ms:.2} ms"))
    }

    fn time_network(&self, size: Size, Found { device, .. }: &Found) -> Result<Value> {
        let Checkpoint { card, weights } = untrained(size)?;
        let (mut rng, batch) = (Rng::with_seed(13), usize::from(self.batch));
        let clip = |seed| {
            let recording = workload::recording(size.1, seed as u64).0;
            card.encoder.hypergraphs(&card.encoder.clip(&recording, &recording.segments[0]).0)
        };
        let clips: Vec<_> = (0..BATCHES * batch).map(clip).collect();

        let model = Model::new(Checkpoint { card: card.clone(), weights: weights.clone() }, device)?;
        let predict_ms = median_ms(|run| Ok(block_on(model.infer(&clips[run % clips.len()..][..1]))?))?;
        let mut learner = Learner::new(weights, device);
        let loss = Loss::new(&card);
        let train_step_ms = median_ms(|run| {
            let one_hot = |clip: &Hypergraphs| {
                let label = clip.nodes.len() % CLASSES;
                (0..CLASSES).map(move |class| f32::from(class == label))
            };
            let items = &clips[run % BATCHES * batch..][..batch];
            let loss_of = |weights: &_, clips: &[Hypergraphs], device: &_, noise: &mut _| {
                loss.of(weights, clips, clips.iter().flat_map(one_hot).collect(), device, noise)
            };
            Ok(block_on(ops::read(learner.step(items, loss_of, [3e-4, 1e-4], &mut rng)?))?)
        })?;
        Ok(json!({"predict_ms": predict_ms, "train_step_ms": train_step_ms}))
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
