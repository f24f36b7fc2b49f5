//! What annotation tools and trackers write. The formats that are one file are parsed from text, so the page reads them too.

pub mod boxes;
pub mod coco;
pub mod cvat;
pub mod label_studio;
pub mod mot;
pub mod palette;
pub mod yolo;

use std::path::{Path, PathBuf};

use hypergrasp_tracks::Recording;

use crate::job::{Job, Parsed, folder_name, stem, with_ending};
use crate::sets::{kinetics, ntu};
use crate::{Error, read_text};

/// A file's recordings, each with its name. An empty one stands for the file's own.
pub type Named = Vec<(String, Recording)>;
pub type Parser = fn(&str, &Job) -> Parsed<Named>;

/// Every file with one of those endings.
pub fn import(job: &Job, files: &[PathBuf], endings: &[&str], parse: Parser) -> Result<(), Error> {
    job.each(&Vec::from_iter(endings.iter().flat_map(|ending| with_ending(files, ending))), |path| {
        let found = parse(&read_text(path)?, job).map_err(|problem| Error::in_file(path, problem))?;
        found.into_iter().try_for_each(|(name, recording)| {
            let name = match (name.as_str(), stem(path).as_str()) {
                // CVAT gives every export this name.
                ("", "annotations") => recording.video.as_ref().map_or(folder_name(path), |it| stem(it.as_ref())),
                ("", own) => own.into(),
                _ => name,
            };
            job.emit(path, &name, recording)
        })
    })
}

/// By a file's ending, and for JSON by the members that it names.
pub fn parser_for(name: &str, text: &str) -> Option<Parser> {
    let has = |member: &str| text.contains(&format!("\"{member}\""));
    Some(match Path::new(&name.to_lowercase()).extension()?.to_str()? {
        "xml" => cvat::parse,
        "csv" | "tsv" => boxes::parse,
        "txt" => mot::parse,
        "skeleton" => ntu::parse,
        "json" if has("videorectangle") => label_studio::parse,
        "json" if has("frame_index") && has("skeleton") => kinetics::parse,
        "json" if has("masklet") || has("category_id") => coco::parse,
        _ => return None,
    })
}
