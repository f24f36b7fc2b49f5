//! What the page and its workers say to each other. A worker answers each request once, in order.

#[cfg(feature = "worker")]
pub mod worker;

use hypergrasp_tracks::appearance::Source;
use hypergrasp_tracks::prompts::{Entity, Prompt};
use hypergrasp_tracks::timeline::Action;
use hypergrasp_tracks::{Edits, Explanation, Mask, Recording, Rect, Segment, Track};
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

#[derive(Serialize, Deserialize)]
pub enum Reply<Answer> {
    /// Sent once, unasked.
    Ready {
        is_software: bool,
    },
    /// The share of a long request that is done. Its answer is still to come.
    Progress(f32),
    Done(Answer),
    /// The input is at fault, and the worker is as it was.
    Refused(String),
    /// The worker or its device is, and is of no further use.
    Broken(String),
}

/// For the workers that run a model. They hold several, each in a `slot`; the first is the one on show.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// With the checkpoint as its bytes.
    Load {
        slot: usize,
    },
    /// With the text of a tracks file, and then its appearance file if there is one.
    Open,
    Explain {
        slot: usize,
        span: Span,
        edits: Edits,
    },
    FindActions,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Loaded(ModelSummary),
    Opened,
    Explained(Box<Explained>),
    Found(Vec<Action>),
}

#[derive(Serialize, Deserialize)]
pub struct Explained {
    pub explanation: Explanation,
    /// For the label, and then for all the rest.
    pub milliseconds: [f64; 2],
}

/// The part of a recording to classify.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Span {
    /// An index into its `segments_or_whole`.
    Given(usize),
    Frames([u32; 2]),
}

impl Span {
    /// One that the recording does not have, as an old link may ask for, is the nearest that it has.
    pub fn of(self, recording: &Recording) -> Segment {
        let frames = |start, end| Segment { start, end, ..Segment::default() };
        match self {
            Self::Given(index) => recording
                .segments
                .get(index)
                .or(recording.segments.last())
                .cloned()
                .unwrap_or(frames(0, recording.length)),
            Self::Frames([start, end]) => {
                let start = start.min(recording.length - 1);
                frames(start, end.clamp(start + 1, recording.length))
            }
        }
    }
}

pub fn parse_recording(tracks: &str, appearance: Option<&[u8]>) -> Result<Recording, hypergrasp_tracks::Error> {
    Recording::parse_with(tracks, |recording| {
        appearance.map_or(Ok(()), |bytes| recording.attach_appearance(Source::Memory(bytes.into())))
    })
}

#[derive(Serialize, Deserialize)]
pub struct ModelSummary {
    pub network: String,
    pub classes: Vec<String>,
    pub training_data: String,
    pub training_clips: usize,
    pub parameters: usize,
    /// The roles that it was trained with.
    pub roles: Vec<String>,
    /// The most hyperedges that it keeps at a step, and that it could.
    pub keep: usize,
    pub templates: usize,
}

/// For the worker that trains.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// With the texts of the tracks files, if the scenes are the student's own.
    Begin { scenes: Scenes, templates: Vec<Vec<String>> },
    /// One batch, and more until this many milliseconds have passed.
    Work(f64),
    /// Answered with the bytes of the checkpoint that `train` would keep.
    Save,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Scenes {
    Actions,
    Planted,
    Own,
}

/// The roles whose meeting decides the label of the page's planted scenes.
pub const PLANTED: [usize; 3] = [1, 2, 5];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Training {
    pub description: String,
    pub steps_taken: usize,
    pub epochs: usize,
    pub classes: usize,
    /// By epoch: the training loss, and the accuracy in validation.
    pub history: Vec<(f64, Option<f64>)>,
}

/// For the worker that trains, when it is started as `IMPORT_JOB`. With the file's text.
#[derive(Serialize, Deserialize)]
pub struct Foreign {
    pub name: String,
    /// The name, the size and the seconds of one that came with it.
    pub video: Option<(String, [u32; 2], f64)>,
}

pub const IMPORT_JOB: &str = "import";

/// With the text of a tracks file. The answer is `None` for a file of no known format.
#[derive(Serialize, Deserialize)]
pub struct Imported {
    pub remarks: String,
}

/// For the GPU worker, when it is started as one of `VISION_JOBS`. A picture is a file of RGBA, with its size here.
#[derive(Serialize, Deserialize)]
pub enum Task {
    /// With its `config.json` and its weights.
    LoadSam {
        resolution: usize,
    },
    LoadResnet,
    /// With the picture, unless it is the same as last time.
    Segment {
        prompt: Prompt,
        picture: [u32; 2],
        size: [u32; 2],
    },
    Begin {
        entities: Vec<Entity>,
        observed: Vec<u32>,
        size: [u32; 2],
    },
    /// With the picture of the next frame that was asked for.
    Visit {
        picture: [u32; 2],
    },
    Collect,
    /// Answered with a file of each box's features.
    Describe {
        boxes: Vec<Rect>,
        picture: [u32; 2],
        size: [u32; 2],
    },
}

pub const VISION_JOBS: [&str; 2] = ["vision on the CPU", "vision on WebGPU"];

#[derive(Serialize, Deserialize)]
pub enum Found {
    Nothing,
    Mask(Mask),
    /// The frames that tracking needs, in order.
    Visits(Vec<u32>),
    Tracks(Vec<Track>),
}

/// A message is JSON, and then files that would be slow to put in it.
pub fn pack(message: &impl Serialize, files: &[&[u8]]) -> wasm_bindgen::JsValue {
    let text = serde_json::to_string(message).expect("plain data");
    serde_wasm_bindgen::to_value(&(text, Vec::from_iter(files.iter().map(|it| Bytes::new(it))))).expect("plain data")
}

/// `None` for a message of another version of the site.
pub fn unpack<T: serde::de::DeserializeOwned>(message: &wasm_bindgen::JsValue) -> Option<(T, Vec<Vec<u8>>)> {
    let (text, files): (String, Vec<ByteBuf>) = serde_wasm_bindgen::from_value(message.clone()).ok()?;
    Some((serde_json::from_str(&text).ok()?, files.into_iter().map(ByteBuf::into_vec).collect()))
}
