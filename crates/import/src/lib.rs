//! Other people's formats to recordings, one file a format.

pub mod cad120;
pub mod clip_features;
pub mod contacts;
pub mod ecat;
pub mod export;
pub mod job;
mod json;
pub mod labels;
pub mod nw_ucla;
mod pickle;
mod polygons;
pub mod scores;
pub mod sets;
mod sheet;
pub mod splits;
mod table;
pub mod tools;

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("{0}")]
    Source(String),
}

impl Error {
    fn in_file(path: &Path, problem: impl Display) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }
}

/// A file's content, within the limit on a file's size.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        hypergrasp_tracks::validate::check_file_size(std::fs::metadata(path)?.len())?;
        Ok(std::fs::read(path)?)
    };
    read().map_err(|error| Error::in_file(path, error))
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(hypergrasp_tracks::decode_text(&read_bytes(path)?).map_err(|error| Error::in_file(path, error))?.into_owned())
}

/// The files under `root`, or `root` itself, sorted. Hidden ones are left out: editors and archivers drop them everywhere.
pub fn files_under(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && (entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX")
    };
    let entries = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    (entries.filter_entry(|entry| !is_hidden(entry)))
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()))
        .map(|entry| entry.map(walkdir::DirEntry::into_path))
        .collect::<Result<_, _>>()
        .map_err(|error| {
            Error::in_file(
                error.path().unwrap_or(root),
                error.io_error().map_or(error.to_string(), |it| it.to_string()),
            )
        })
}
