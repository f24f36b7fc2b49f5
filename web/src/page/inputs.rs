//! Where clips and checkpoints come from: the site's own, and users' files.

use std::rc::Rc;
use std::sync::Arc;

use gloo::file::futures::{read_as_bytes, read_as_text};
use gloo::file::{File, ObjectUrl};
use hypergrasp_simulate::Action;
use hypergrasp_tracks::Recording;
use hypergrasp_web::ClipFiles;

/// A wasm module has 4 GiB at most, and the page and its worker each hold a file several times over.
const MAX_FILE_MEGABYTES: u64 = 200;
/// `hypergrasp simulate` numbers its scenes from 1, so no checkpoint has trained on this one.
const EXAMPLE_SEED: u64 = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Example {
    Coffee,
    Simulated(Action),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shipped {
    Cad120,
    Simulated,
}

impl Shipped {
    pub const ALL: [Self; 2] = [Self::Cad120, Self::Simulated];

    pub fn title(self) -> &'static str {
        ["CAD-120, for real clips", "Simulated scenes"][self as usize]
    }

    pub fn suited_to(recording: &Recording) -> Self {
        if recording.group.as_deref() == Some(hypergrasp_simulate::GROUP) { Self::Simulated } else { Self::Cad120 }
    }

    pub async fn fetch(self) -> Result<Rc<Checkpoint>, String> {
        let name = ["checkpoints/cad120.safetensors", "checkpoints/simulated.safetensors"][self as usize];
        Ok(Rc::new(Checkpoint { name: name.into(), shipped: Some(self), bytes: fetch(name).await? }))
    }
}

pub struct Checkpoint {
    pub name: String,
    pub shipped: Option<Shipped>,
    pub bytes: Vec<u8>,
}

pub struct Clip {
    pub name: String,
    pub example: Option<Example>,
    pub files: ClipFiles,
    pub recording: Arc<Recording>,
}

pub struct Video {
    pub name: String,
    pub url: ObjectUrl,
}

impl Clip {
    fn new(name: String, example: Option<Example>, files: ClipFiles) -> Result<Rc<Self>, String> {
        let recording = Arc::new(files.parse().map_err(|error| format!("{name}: {error}"))?);
        Ok(Rc::new(Self { name, example, files, recording }))
    }

    pub async fn of_example(example: Example) -> Result<Rc<Self>, String> {
        let (name, tracks) = match example {
            Example::Coffee => {
                let bytes = fetch("examples/coffee.tracks.json").await?;
                ("Coffee, from a real video".into(), String::from_utf8_lossy(&bytes).into_owned())
            }
            Example::Simulated(action) => (
                format!("Simulated scene: {}", action.label()),
                hypergrasp_simulate::scene(action, EXAMPLE_SEED).to_json(),
            ),
        };
        Self::new(name, Some(example), ClipFiles { tracks, appearance: None })
    }
}

async fn fetch(address: &str) -> Result<Vec<u8>, String> {
    let failed = |reason: String| format!("Could not load {address} ({reason}). Check the connection and try again.");
    let response = gloo::net::http::Request::get(address).send().await.map_err(|error| failed(error.to_string()))?;
    if !response.ok() {
        return Err(failed(format!("status {}", response.status())));
    }
    response.binary().await.map_err(|error| failed(error.to_string()))
}

/// The files of one drop.
pub struct Dropped {
    pub clip: Option<Rc<Clip>>,
    pub checkpoint: Option<Rc<Checkpoint>>,
    pub video: Option<Video>,
}

impl Dropped {
    pub async fn read(mut files: Vec<File>) -> Result<Self, String> {
        let has_ending =
            |file: &File, endings: &[&str]| endings.iter().any(|it| file.name().to_lowercase().ends_with(it));
        let is_video = |file: &File| file.raw_mime_type().starts_with("video/") || has_ending(file, &[".mov", ".mkv"]);
        let video = take_one(&mut files, "video", is_video)?.map(|file| Video { name: file.name(), url: file.into() });
        if let Some(file) = files.iter().find(|file| file.size() > MAX_FILE_MEGABYTES * 1_000_000) {
            return Err(format!(
                "{}: the page reads files up to {MAX_FILE_MEGABYTES} MB; use the command line.",
                file.name()
            ));
        }
        let bytes_of =
            async |file: &File| read_as_bytes(file).await.map_err(|error| format!("{}: {error}", file.name()));

        let mut clip = None;
        if let Some(file) = take_one(&mut files, "tracks file", |file| has_ending(file, &[".json"]))? {
            let tracks = read_as_text(&file).await.map_err(|error| format!("{}: {error}", file.name()))?;
            let bare = clip.insert(Clip::new(file.name(), None, ClipFiles { tracks, appearance: None })?);
            let is_appearance = |file: &File| Some(file.name()) == bare.recording.appearance_file;
            if let Some(features) = take_one(&mut files, "appearance file", is_appearance)? {
                let files = ClipFiles { appearance: Some(bytes_of(&features).await?.into()), ..bare.files.clone() };
                clip = Some(Clip::new(file.name(), None, files)?);
            }
        }
        let mut checkpoint = None;
        if let Some(file) = take_one(&mut files, "checkpoint", |file| has_ending(file, &[".safetensors"]))? {
            checkpoint = Some(Rc::new(Checkpoint { name: file.name(), shipped: None, bytes: bytes_of(&file).await? }));
        }
        match files.first() {
            Some(file) => {
                Err(format!("{}: expected a tracks file (.json), a video or a checkpoint (.safetensors).", file.name()))
            }
            None => Ok(Self { clip, checkpoint, video }),
        }
    }
}

fn take_one(files: &mut Vec<File>, kind: &str, is_wanted: impl Fn(&File) -> bool) -> Result<Option<File>, String> {
    let mut found: Vec<_> = files.extract_if(.., |file| is_wanted(file)).collect();
    if found.len() > 1 { Err(format!("Open one {kind} at a time.")) } else { Ok(found.pop()) }
}
