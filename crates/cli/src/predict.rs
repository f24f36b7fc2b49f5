use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hypergrasp_model::{Effects, Model, best_class, softmax};
use hypergrasp_tracks::prediction::Score;
use hypergrasp_tracks::{Prediction, Recording};

use crate::device::DeviceChoice;
use crate::files::{TracksFile, read_checkpoint};
use crate::fusion::FusionFlags;
use crate::terminal::{note, percent};

/// Labels each segment of a recording, or the whole of it
#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    inputs: Inputs,
    /// Print every probability and hyperedge
    #[arg(long)]
    json: bool,
    /// Do not measure the hyperedges' effects, which takes most of the time
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    fusion: FusionFlags,
}

#[derive(clap::Args)]
pub struct Inputs {
    checkpoint: PathBuf,
    pub tracks: PathBuf,
    /// A GPU takes longer to start than the CPU takes for a recording
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
}

impl Inputs {
    pub fn open(&self) -> Result<(Model, Recording)> {
        let model = Model::new(read_checkpoint(&self.checkpoint)?, &self.device.open()?.device)?;
        let recording = TracksFile::read(&self.tracks, model.card.encoder.seen.appearance_width > 0)?.recording;
        model.card.encoder.warnings(&recording).into_iter().for_each(note);
        Ok((model, recording))
    }
}

impl Predict {
    pub fn run(self) -> Result<String> {
        let (model, recording) = self.inputs.open()?;
        let (fusion, segments) = (self.fusion.open(&model)?, recording.segments_or_whole());
        let effects = if self.quick || fusion.is_some() { Effects::Skip } else { Effects::Measure };
        let mut predictions = pollster::block_on(model.predict(&recording, &segments, effects))
            .with_context(|| self.inputs.tracks.display().to_string())?;
        if let Some(fusion) = fusion {
            let logits = |it: &Prediction| it.probabilities.values().map(|it| it.max(f32::MIN_POSITIVE).ln()).collect();
            let mut logits = Vec::from_iter(predictions.iter().map(logits));
            fusion.apply([&self.inputs.tracks, Path::new("")], &segments, &mut logits)?;
            for (prediction, logits) in predictions.iter_mut().zip(logits) {
                prediction.probabilities.values_mut().zip(softmax(&logits)).for_each(|(old, new)| *old = new as f32);
                prediction.label = prediction.label.take().map(|_| model.card.classes[best_class(&logits)].clone());
                // They would explain only the first model.
                (prediction.hyperedges, prediction.context) = Default::default();
            }
        }
        Ok(if self.json { serde_json::to_string(&predictions)? } else { predictions.iter().map(describe).collect() })
    }
}

pub fn describe(prediction: &Prediction) -> String {
    let mut text = format!("frames {} to {}: ", prediction.start, prediction.end);
    if prediction.label.is_some() {
        let classes: Vec<_> =
            prediction.ranked_classes().iter().take(3).map(|(it, p)| format!("{it} {}", percent(*p))).collect();
        let cast: Vec<_> = prediction.cast.iter().map(|it| format!("{} = {}", it.role, it.track)).collect();
        text += &format!("{}\n  roles: {}", classes.join(", "), cast.join(", "));
    } else {
        text += "no label";
    }
    if let Some(top) = prediction.strongest().filter(|it| Score::Effect.of(it) > 0.0) {
        text += &format!("\n  rested most on frame {}, and there on {}", top.frame, top.tracks.join(" + "));
    }
    prediction.notes.iter().fold(text, |text, note| text + "\n  " + note) + "\n"
}
