use std::path::PathBuf;

use anyhow::{Context, Result};
use hypergrasp_model::Model;
use hypergrasp_tracks::Prediction;
use rayon::prelude::*;

use crate::device::DeviceChoice;
use crate::files::{TracksFile, read_checkpoint};
use crate::terminal::{note, percent};

const SEGMENTS_A_JOB: usize = 16;

/// Labels each segment of a recording, or the whole of it
#[derive(clap::Args)]
pub struct Predict {
    checkpoint: PathBuf,
    tracks: PathBuf,
    /// Print every probability and hyperedge
    #[arg(long)]
    json: bool,
    /// A GPU takes longer to start than the CPU takes for a recording
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
}

impl Predict {
    pub fn run(self) -> Result<String> {
        let model = Model::new(read_checkpoint(&self.checkpoint)?, &self.device.open()?.device)?;
        let encoder = &model.card.encoder;
        let recording = TracksFile::read(&self.tracks, encoder.seen.appearance_width > 0)?.recording;
        encoder.warnings(&recording).into_iter().for_each(note);

        let segments = recording.segments_or_whole();
        let job_size = if hypergrasp_model::ops::is_cpu(model.device()) { SEGMENTS_A_JOB } else { segments.len() };
        let jobs =
            segments.par_chunks(job_size).map(|segments| pollster::block_on(model.predict(&recording, segments)));
        let predictions = jobs.collect::<Result<Vec<_>, _>>().with_context(|| self.tracks.display().to_string())?;
        let predictions: Vec<_> = predictions.into_iter().flatten().collect();
        Ok(if self.json { serde_json::to_string(&predictions)? } else { predictions.iter().map(describe).collect() })
    }
}

fn describe(prediction: &Prediction) -> String {
    let mut text = format!("frames {} to {}: ", prediction.start, prediction.end);
    if prediction.label.is_some() {
        let classes: Vec<_> =
            prediction.ranked_classes().iter().take(3).map(|(it, p)| format!("{it} {}", percent(*p))).collect();
        let cast: Vec<_> = prediction.cast.iter().map(|it| format!("{} = {}", it.role, it.track)).collect();
        text += &format!("{}\n  roles: {}", classes.join(", "), cast.join(", "));
    } else {
        text += "no label";
    }
    if let Some(top) = prediction.hyperedges.first() {
        text += &format!("\n  top hyperedge: {} at frame {}", top.tracks.join(" + "), top.frame);
    }
    prediction.notes.iter().fold(text, |text, note| text + "\n  " + note) + "\n"
}
