//! What the page and its workers say to each other. A worker answers each request once, in order.

#[cfg(feature = "worker")]
pub mod worker;

use hypergrasp_tracks::appearance::Source;
use hypergrasp_tracks::{Prediction, Recording, Schema};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Load(ByteBuf),
    Open(ClipFiles),
    /// An index into the open recording's `segments_or_whole`.
    Predict(usize),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// Sent once, unasked.
    Ready {
        is_software: bool,
    },
    Loaded(Box<ModelSummary>),
    Opened,
    Predicted {
        prediction: Prediction,
        milliseconds: f64,
    },
    /// The input is at fault, and the worker is as it was.
    Refused(String),
    /// The worker or its device is, and is of no further use.
    Broken(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ClipFiles {
    pub tracks: String,
    pub appearance: Option<ByteBuf>,
}

impl ClipFiles {
    pub fn parse(&self) -> Result<Recording, hypergrasp_tracks::Error> {
        Recording::parse_with(&self.tracks, |recording| match &self.appearance {
            Some(bytes) => recording.attach_appearance(Source::Memory(bytes.as_slice().into())),
            None => Ok(()),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct ModelSummary {
    pub schema: Schema,
    pub classes: Vec<String>,
    pub training_data: String,
    pub training_clips: usize,
    pub parameters: usize,
}
