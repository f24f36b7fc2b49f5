//! CAD-120: the boxes of Zhuo et al. (2019), joined on the video's id with Cornell's sub-activity labels.
//!
//! The sources' relations, attributes, affordances and activity names give the label away, so none is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hypergrasp_tracks::schema::canonical;
use hypergrasp_tracks::{Recording, Segment, Track};
use serde::Deserialize;

use crate::{Error, files_under, read_text, table};

pub const SCHEMA: &str = r#"description = """
CAD-120 (Koppula, Gupta and Saxena, 2013) with boxes by Zhuo, Cheng, Zhang, Wong and Kankanhalli (2019): \
four people filmed from the front, indoors. Neither source states a licence."""

[mirror]
keeps_labels = true

# By the classes' meaning, after the families of the hypergraph paper. None of these actions needs both hands.
[families]
surface-dependent = ["cleaning", "placing"]
tool-mediated = ["cleaning", "drinking", "pouring"]
state-change = ["closing", "opening", "pouring"]
"#;

pub struct Source {
    /// By the video's id.
    pub videos: BTreeMap<String, Video>,
    /// What was found and cannot be used, with the reason.
    pub skipped: Vec<String>,
}

pub struct Video {
    boxes_file: PathBuf,
    segments: Vec<Segment>,
}

#[derive(Deserialize)]
struct BoxesFile {
    person_id: String,
    locations: Vec<Locations>,
}

#[derive(Deserialize)]
struct Locations {
    obj_id: String,
    /// Left, top, width and height in each frame.
    loc_list: Vec<[f32; 4]>,
}

/// Looks for the boxes and the labels anywhere under `folders`.
pub fn find(folders: &[PathBuf]) -> Result<Source, Error> {
    let (mut boxes_files, mut labels) = (BTreeMap::new(), BTreeMap::new());
    for folder in folders {
        for path in files_under(folder)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name == "labeling.txt" {
                labels.append(&mut read_labels(&path)?);
            } else if let Some(id) = name.strip_suffix(".json").filter(|id| id.len() == 10 && id.parse::<u64>().is_ok())
            {
                boxes_files.insert(id.to_owned(), path.clone());
            }
        }
    }
    for (is_missing, what) in
        [(boxes_files.is_empty(), "boxes, such as 0510173506.json"), (labels.is_empty(), "labeling.txt")]
    {
        if is_missing {
            return Err(Error::Source(format!(
                "found no {what}; give the unpacked folders of both the boxes and the labels"
            )));
        }
    }
    let mut source = Source { videos: BTreeMap::new(), skipped: Vec::new() };
    for (id, boxes_file) in boxes_files {
        match labels.remove(&id) {
            Some(segments) => drop(source.videos.insert(id, Video { boxes_file, segments })),
            None => source.skipped.push(format!("video {id} has boxes but no labels")),
        }
    }
    source.skipped.extend(labels.keys().map(|id| format!("video {id} has labels but no boxes")));
    Ok(source)
}

fn read_labels(path: &Path) -> Result<BTreeMap<String, Vec<Segment>>, Error> {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for table::Row { line, cells } in table::rows(path)? {
        let number = |column: usize| cells.get(column)?.parse::<u32>().ok();
        let read = || {
            // The frames count from 1 and include the last, and a spreadsheet drops the id's leading zero.
            let (start, end, label) = (number(1)?.checked_sub(1)?, number(2)?, cells.get(3)?.to_lowercase());
            Some((format!("{:010}", number(0)?), Segment { start, end, label: Some(label), ..Segment::default() }))
        };
        let (id, segment) = read().ok_or_else(|| {
            Error::in_file(
                path,
                format_args!("line {line}: expected a video id, a first and a last frame, and a label"),
            )
        })?;
        labels.entry(id).or_default().push(segment);
    }
    Ok(labels)
}

impl Video {
    pub fn read(&self) -> Result<Recording, Error> {
        let path = &self.boxes_file;
        let file: BoxesFile = serde_json::from_str(&read_text(path)?).map_err(|error| Error::in_file(path, error))?;
        let recording = Recording {
            width: 640,
            height: 480,
            fps: 30.0,
            length: file.locations.iter().map(|it| it.loc_list.len() as u32).max().unwrap_or(0),
            group: Some(file.person_id),
            tracks: file.locations.into_iter().map(track).collect(),
            segments: self.segments.clone(),
            ..Recording::default()
        };
        recording.check().map_err(|error| Error::in_file(path, format_args!("with its labels, {error}")))?;
        Ok(recording)
    }
}

fn track(Locations { obj_id, loc_list }: Locations) -> Track {
    let category = match obj_id.as_str() {
        // The people face the camera, and `hand_1` is on the picture's right in 116 of the 124 videos.
        "hand_1" => "left hand".into(),
        "hand_2" => "right hand".into(),
        other => canonical(other),
    };
    let present = (0..).zip(loc_list).filter(|(_, [_, _, width, height])| *width > 0.0 && *height > 0.0);
    let (frames, boxes) =
        present.map(|(frame, [x, y, w, h])| (frame, hypergrasp_tracks::Rect::from([x, y, x + w, y + h]))).unzip();
    Track { id: obj_id, category, frames, boxes, ..Track::default() }
}
