//! Reading users' files, and writing ours so that nothing is ever left half written.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hypergrasp_import::{files_under, read_bytes, read_text};
use hypergrasp_model::Checkpoint;
use hypergrasp_tracks::appearance::Source;
use hypergrasp_tracks::{Preset, Recording, Schema, validate};
use rayon::prelude::*;

use crate::terminal::{note, progress};

pub const SCHEMA_FILE: &str = "schema.toml";
pub const TRACKS_SUFFIX: &str = ".tracks.json";

pub struct TracksFile {
    pub path: PathBuf,
    pub recording: Recording,
    pub checksum: u64,
}

impl TracksFile {
    pub fn read(path: &Path, with_appearance: bool) -> Result<Self> {
        Self::parse(path, &read_text(path)?, with_appearance)
    }

    fn parse(path: &Path, text: &str, with_appearance: bool) -> Result<Self> {
        let attach = |recording: &mut Recording| match &recording.appearance_file {
            Some(name) if with_appearance => recording.attach_appearance(Source::File(path.with_file_name(name))),
            _ => Ok(()),
        };
        let recording = Recording::parse_with(text, attach).with_context(|| path.display().to_string())?;
        Ok(Self { path: path.into(), recording, checksum: xxhash_rust::xxh3::xxh3_64(text.as_bytes()) })
    }
}

/// The JSON files under `data`, or `data` itself.
pub fn json_files(data: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files_under(data)?;
    paths.retain(|path| path == data || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")));
    ensure!(!paths.is_empty(), "{} holds no tracks files (*.json); `hypergrasp import` makes them", data.display());
    Ok(paths)
}

/// The first under `data` that shows anything. Files that are at fault are reported when all are read.
pub fn first_recording(data: &Path) -> Result<Option<Recording>> {
    let mut recordings =
        json_files(data)?.into_iter().filter_map(|path| Some(TracksFile::read(&path, false).ok()?.recording));
    Ok(recordings.find(|recording| recording.tracks.iter().any(|track| !track.frames.is_empty())))
}

/// Reads the files on all cores, and keeps only what `digest` makes of each. Other kinds of JSON are passed over.
pub fn digest_each<T: Send>(
    paths: &[PathBuf],
    with_appearance: bool,
    digest: impl Fn(TracksFile) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let bar = progress("reading", paths.len());
    let read = |path: &PathBuf| {
        bar.inc(1);
        let text = read_text(path)?;
        let may_be_other = paths.len() > 1 && !path.to_string_lossy().ends_with(TRACKS_SUFFIX);
        match TracksFile::parse(path, &text, with_appearance) {
            Err(_) if may_be_other && validate::is_other_json(&text) => {
                bar.suspend(|| note(format_args!("{}: passed over, since it is not a tracks file", path.display())));
                Ok(None)
            }
            file => digest(file?).with_context(|| path.display().to_string()).map(Some),
        }
    };
    paths.par_iter().filter_map(|path| read(path).transpose()).collect()
}

/// The schema in `file`, or else the one in the data folder, over the preset's.
pub fn read_schema(preset: Preset, file: Option<&Path>, data: &Path) -> Result<Schema> {
    match file.map(Path::to_owned).or(Some(data.join(SCHEMA_FILE)).filter(|path| path.exists())) {
        Some(path) => Schema::new(preset, &read_text(&path)?).with_context(|| path.display().to_string()),
        None => Ok(Schema::new(preset, "")?),
    }
}

/// `path` is a checkpoint, or the folder of a run.
pub fn read_checkpoint(path: &Path) -> Result<Checkpoint> {
    let path = if path.is_dir() { path.join(crate::train::folder::MODEL_FILE) } else { path.into() };
    Checkpoint::from_bytes(&read_bytes(&path)?).with_context(|| path.display().to_string())
}

/// What another file may call a recording: its path within `data` or its file's name, each with or without its ending.
pub fn names_of(path: &Path, data: &Path) -> impl Iterator<Item = String> {
    let names = [path.strip_prefix(data).ok().filter(|it| *it != Path::new("")), path.file_name().map(Path::new)];
    let names = names.into_iter().flatten().map(|name| name.to_string_lossy().replace('\\', "/"));
    names.flat_map(|it| [TRACKS_SUFFIX, ".json", ""].map(|end| it.strip_suffix(end).map(String::from))).flatten()
}

pub fn recording_name(path: &Path, data: &Path) -> String {
    names_of(path, data).next().unwrap_or_default()
}

pub fn look_up<'a, T>(by_name: &'a BTreeMap<String, T>, path: &Path, data: &Path) -> Option<&'a T> {
    names_of(path, data).find_map(|name| by_name.get(&name))
}

/// After a crash the file is either as it was or as it should be. The caller must be the folder's only writer.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    // A fixed name, so that the next write clears away what a killed one left.
    write_through(&path.with_file_name(".partial"), path, |file| Ok(file.write_all(bytes)?))
}

/// The same, in a folder that other commands may be writing to.
pub fn write_result(path: &Path, text: &str) -> Result<()> {
    write_result_by(path, |file| Ok(file.write_all(text.as_bytes())?))
}

pub fn write_result_by(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    write_through(&path.with_file_name(format!(".partial-{:016x}", RandomState::new().hash_one(()))), path, fill)
}

fn write_through(partial: &Path, path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let write = || {
        let mut file = File::create(partial)?;
        fill(&mut file)?;
        file.sync_all()?;
        anyhow::Ok(std::fs::rename(partial, path)?)
    };
    write()
        .inspect_err(|_| drop(std::fs::remove_file(partial)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a data folder from named recordings, all or nothing. Returns the number of segments.
pub fn write_data<Item: Sync>(
    out: &Path,
    other_files: &[(&str, &str)],
    items: &[Item],
    make: impl Fn(&Item) -> Result<(String, Recording)> + Sync,
) -> Result<usize> {
    fill_folder(out, |folder| {
        other_files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
        let bar = progress("writing", items.len());
        let write = |item| {
            let (name, recording) = make(item)?;
            std::fs::write(folder.join(name + TRACKS_SUFFIX), recording.to_json())?;
            bar.inc(1);
            Ok(recording.segments.len())
        };
        items.par_iter().map(write).sum()
    })
}

/// Makes `out` from what `fill` writes in a folder, all or nothing.
pub fn fill_folder<T>(out: &Path, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let is_free = !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} already exists and is not empty; choose another --out", out.display());
    let out = std::path::absolute(out)?;
    // A folder that is there already stays the same folder: a shell may be in it, or it may be a link.
    let parent = if out.exists() { &out } else { out.parent().context("--out must not be the root folder")? };
    let scratch = std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .with_context(|| format!("cannot write in {}", parent.display()))?;
    // A temporary folder is private; one made inside it has the usual permissions.
    let folder = scratch.path().join("data");
    std::fs::create_dir(&folder)?;
    let result = fill(&folder)?;
    let moved = match parent == out {
        true => folder
            .read_dir()?
            .try_for_each(|entry| entry.and_then(|it| std::fs::rename(it.path(), out.join(it.file_name())))),
        false => std::fs::rename(folder, &out),
    };
    moved.with_context(|| format!("cannot create {}", out.display()))?;
    Ok(result)
}

/// With the folders above it.
pub fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}
