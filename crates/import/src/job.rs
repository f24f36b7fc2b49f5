//! One import: what the user says of the files, where recordings go, and what is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use hypergrasp_tracks::Recording;
use rayon::prelude::*;

use crate::Error;

/// What is wrong, and where in its file. The caller adds the file's name.
pub type Parsed<T> = Result<T, String>;

const USUAL_FPS: f64 = 30.0;

/// What formats leave out.
#[derive(Default)]
pub struct Options {
    pub size: Option<[u32; 2]>,
    /// The video's size and seconds, which count only where the files say nothing.
    pub video: Option<([u32; 2], f64)>,
    pub fps: Option<f64>,
    /// Of numbered classes or objects, in order.
    pub names: Vec<String>,
    /// Only every so many frames were looked at, or are to be kept.
    pub every: Option<u32>,
    /// Which of a data set's splits.
    pub protocol: Option<String>,
    pub layout: Option<String>,
    pub view: Option<String>,
    /// A folder of tracks files to merge in.
    pub objects: Option<PathBuf>,
    /// Frames to add to the labels'.
    pub offset: i32,
    pub has_polygons: bool,
    pub is_per_object: bool,
}

/// Takes a recording, with the file that it is from and its own name.
pub type Emit<'a> = &'a (dyn Fn(&Job, &Path, &str, Recording) -> Result<(), Error> + Sync);

pub struct Job<'a> {
    pub options: &'a Options,
    emit: Emit<'a>,
    /// Hears that one more of so many parts is done.
    progress: &'a (dyn Fn(usize) + Sync),
    skipped: Mutex<BTreeMap<String, usize>>,
    notes: Mutex<BTreeSet<String>>,
}

impl<'a> Job<'a> {
    pub fn new(options: &'a Options, emit: Emit<'a>, progress: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self { options, emit, progress, skipped: Mutex::default(), notes: Mutex::default() }
    }

    /// `what` is a plural, with the reason.
    pub fn skip(&self, count: usize, what: impl Into<String>) {
        if count > 0 {
            *self.skipped.lock().expect("no holder panics").entry(what.into()).or_default() += count;
        }
    }

    pub fn note(&self, sentence: impl Into<String>) {
        self.notes.lock().expect("no holder panics").insert(sentence.into());
    }

    pub fn skipped(&self) -> usize {
        self.skipped.lock().expect("no holder panics").values().sum()
    }

    /// The notes, and what was skipped.
    pub fn remarks(&self) -> Vec<String> {
        let (notes, skipped) =
            (self.notes.lock().expect("no holder panics"), self.skipped.lock().expect("no holder panics"));
        notes.iter().cloned().chain(skipped.iter().map(|(what, count)| format!("Skipped {what}: {count}."))).collect()
    }

    pub fn emit(&self, source: &Path, name: &str, recording: Recording) -> Result<(), Error> {
        recording.check().map_err(|error| Error::in_file(source, format_args!("{name}: {error}")))?;
        if recording.tracks.is_empty() {
            self.note("Some recordings have no tracks at all.");
        }
        (self.emit)(self, source, name, recording)
    }

    /// On all cores.
    pub fn each<Item: Sync>(
        &self,
        items: &[Item],
        work: impl Fn(&Item) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        items.par_iter().try_for_each(|item| work(item).map(|()| (self.progress)(items.len())))
    }

    pub(crate) fn size(&self) -> Parsed<[u32; 2]> {
        self.options.size.or(self.options.video.map(|it| it.0)).ok_or("this format does not hold the picture's size; give --size WIDTHxHEIGHT, or in the page drop the video with it".into())
    }

    /// The user's, or else the file's own.
    pub(crate) fn fps(&self, stated: Option<f64>) -> f64 {
        self.options.fps.or(stated).unwrap_or_else(|| {
            self.note(format!(
                "The files hold no frame rate, so it is taken as {USUAL_FPS}; `import --fps` gives another."
            ));
            USUAL_FPS
        })
    }

    /// `first` is the number that the first name has.
    pub(crate) fn name_of(&self, number: i64, first: i64, unnamed: &str) -> String {
        let name = usize::try_from(number.saturating_sub(first)).ok().and_then(|index| self.options.names.get(index));
        name.cloned().unwrap_or_else(|| {
            self.note(format!("Some numbers have no name, and are called \"{unnamed} N\". `import --names` gives them; hands are known by name."));
            format!("{unnamed} {number}")
        })
    }
}

/// Without its folder or its ending.
pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn folder_name(path: &Path) -> String {
    std::path::absolute(path)
        .ok()
        .and_then(|it| Some(it.parent()?.file_name()?.to_string_lossy().into_owned()))
        .unwrap_or_default()
}

pub(crate) fn with_ending<'a>(files: &'a [PathBuf], ending: &str) -> Vec<&'a Path> {
    files
        .iter()
        .map(PathBuf::as_path)
        .filter(|it| it.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending)))
        .collect()
}

/// The last run of digits in a name.
pub(crate) fn last_number(name: &str) -> Option<u32> {
    name.rsplit(|it: char| !it.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}
