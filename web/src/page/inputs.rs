//! Clips and checkpoints, and how users' files become them.

use std::rc::Rc;
use std::sync::Arc;

use gloo::file::futures::{read_as_bytes, read_as_text};
use gloo::file::{Blob, File};
use hypergrasp_tracks::recording::FORMAT;
use hypergrasp_tracks::{NOT_UTF8, Recording};
use hypergrasp_web::{Foreign, IMPORT_JOB, Imported, parse_recording};

use crate::course::Shipped;
use crate::link::{Failure, Link};
use crate::video::Video;

/// A wasm module has 4 GiB at most, and the page and its worker each hold a file several times over.
pub const MAX_MEGABYTES: u64 = 200;

const TRACKS_ENDINGS: [&str; 6] = [".json", ".xml", ".csv", ".tsv", ".txt", ".skeleton"];

pub struct Checkpoint {
    pub name: String,
    pub shipped: Option<Shipped>,
    pub bytes: Vec<u8>,
}

pub struct Clip {
    pub title: String,
    /// Its name, unless it is the user's own.
    pub example: Option<String>,
    pub tracks: String,
    pub appearance: Option<Vec<u8>>,
    pub recording: Arc<Recording>,
}

impl Clip {
    pub fn new(
        title: String,
        example: Option<String>,
        tracks: String,
        appearance: Option<Vec<u8>>,
    ) -> Result<Rc<Self>, String> {
        let recording = parse_recording(&tracks, appearance.as_deref()).map_err(|error| format!("{title}: {error}"))?;
        Ok(Rc::new(Self { title, example, tracks, appearance, recording: Arc::new(recording) }))
    }
}

/// Much quicker to read than the whole recording.
#[derive(serde::Deserialize)]
struct Head {
    appearance: Option<String>,
}

/// The files of one drop.
#[derive(Default)]
pub struct Dropped {
    pub clip: Option<Rc<Clip>>,
    pub checkpoint: Option<Rc<Checkpoint>>,
    pub video: Option<Video>,
}

impl Dropped {
    /// With what was assumed or skipped in another tool's file.
    pub async fn read(mut files: Vec<File>) -> Result<(Self, String), String> {
        let has_ending =
            |file: &File, endings: &[&str]| endings.iter().any(|it| file.name().to_lowercase().ends_with(it));
        let is_video = |file: &File| file.raw_mime_type().starts_with("video/") || has_ending(file, &[".mov", ".mkv"]);
        let video = match take_one(&mut files, "video", is_video)? {
            Some(file) => Some(Video::open(file.name(), Blob::clone(&file)).await?),
            None => None,
        };

        let (mut clip, mut remarks) = (None, String::new());
        if let Some(file) = take_one(&mut files, "tracks file", |file| has_ending(file, &TRACKS_ENDINGS))? {
            let mut tracks = text_of(&file).await?;
            if !(has_ending(&file, &[".json"]) && tracks.contains(FORMAT))
                && let Some(imported) = import(file.name(), &tracks, video.as_ref()).await?
            {
                (tracks, remarks) = imported;
            }
            let name = files.first().and_then(|_| serde_json::from_str::<Head>(&tracks).ok()?.appearance);
            let is_named = |other: &File| Some(other.name()) == name;
            let appearance = match take_one(&mut files, "appearance file", is_named)? {
                Some(features) => Some(bytes_of(&features).await?),
                None => None,
            };
            clip = Some(Clip::new(file.name(), None, tracks, appearance)?);
        }
        let mut checkpoint = None;
        if let Some(file) = take_one(&mut files, "checkpoint", |file| has_ending(file, &[".safetensors"]))? {
            checkpoint = Some(Rc::new(Checkpoint { name: file.name(), shipped: None, bytes: bytes_of(&file).await? }));
        }
        match files.first() {
            Some(file) => Err(format!(
                "{}: expected a tracks file (.json), an annotation tool's, a video or a checkpoint (.safetensors).",
                file.name()
            )),
            None => Ok((Self { clip, checkpoint, video }, remarks)),
        }
    }
}

/// The text of a tracks file, and remarks.
async fn import(name: String, text: &str, video: Option<&Video>) -> Result<Option<(String, String)>, String> {
    let (file, mut link) = (
        Foreign { name, video: video.map(|it| (it.name.clone(), it.size, it.secs)) },
        Link::<Option<Imported>>::start_as("train-worker", IMPORT_JOB),
    );
    match link.ask(&file, &[text.as_bytes()], &drop).await {
        Ok((imported, texts)) => Ok(imported.map(|it| (String::from_utf8_lossy(&texts[0]).into(), it.remarks))),
        Err(Failure::Refused(problem) | Failure::Broken(problem)) => Err(format!("{}: {problem}", file.name)),
    }
}

fn within_limit(file: &File) -> Result<&File, String> {
    let too_large = || format!("{}: the page reads files up to {MAX_MEGABYTES} MB; use the command line.", file.name());
    Some(file).filter(|_| file.size() <= MAX_MEGABYTES * 1_000_000).ok_or_else(too_large)
}

async fn bytes_of(file: &File) -> Result<Vec<u8>, String> {
    read_as_bytes(within_limit(file)?).await.map_err(|error| format!("{}: {error}", file.name()))
}

pub async fn text_of(file: &File) -> Result<String, String> {
    decoded(&file.name(), within_limit(file)?).await
}

/// By the browser, whose decoders need no download.
pub async fn decoded(name: &str, blob: &Blob) -> Result<String, String> {
    let text = read_as_text(blob).await.map_err(|error| format!("{name}: {error}"))?;
    if text.contains(char::REPLACEMENT_CHARACTER) { Err(format!("{name}: {NOT_UTF8}")) } else { Ok(text) }
}

fn take_one(files: &mut Vec<File>, kind: &str, is_wanted: impl Fn(&File) -> bool) -> Result<Option<File>, String> {
    let mut found: Vec<_> = files.extract_if(.., |file| is_wanted(file)).collect();
    if found.len() > 1 { Err(format!("Open one {kind} at a time.")) } else { Ok(found.pop()) }
}
