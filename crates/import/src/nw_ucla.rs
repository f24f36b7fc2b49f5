//! Northwestern-UCLA (Wang et al., 2014), as CTR-GCN prepares it: a JSON file of 20 joints for each clip.

use std::path::Path;

use hypergrasp_tracks::layout::{GivenLayout, Keypoint};
use hypergrasp_tracks::{Recording, Segment, Split, Track};

use crate::{Error, read_text};

pub const SCHEMA: &str = r#"description = "Northwestern-UCLA (Wang, Nie, Xia, Wu and Zhu, 2014; no licence is stated): Kinect skeletons of ten people."

[mirror]
keeps_labels = true
"#;

const LABELS: [&str; 10] = [
    "pick up with one hand",
    "pick up with two hands",
    "drop trash",
    "walk around",
    "sit down",
    "stand up",
    "donning",
    "doffing",
    "throw",
    "carry",
];
/// The files do not say, and the network does not read it.
const FPS: f64 = 20.0;

#[derive(serde::Deserialize)]
struct Clip {
    skeletons: Vec<Vec<Keypoint>>,
    label: serde_json::Value,
}

/// The view, from a name such as `a05_s04_e02_v01.json`.
pub fn view_of(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.strip_suffix(".json")?.rsplit_once("_v")?.1.parse().ok()
}

/// Its group is its view, and the third view is for testing.
pub fn read(path: &Path) -> Result<Recording, Error> {
    let Clip { skeletons, label } =
        serde_json::from_str(&read_text(path)?).map_err(|error| Error::in_file(path, error))?;
    let name =
        label.to_string().trim_matches('"').parse::<usize>().ok().and_then(|number| LABELS.get(number.checked_sub(1)?));
    let name =
        name.ok_or_else(|| Error::in_file(path, format_args!("expected a label from 1 to 10, found {label}")))?;
    let (length, view) = (skeletons.len() as u32, view_of(path).unwrap_or(0));
    let (frames, keypoints) = ((0..length).collect(), Some(skeletons.into()));
    let recording = Recording {
        fps: FPS,
        length,
        group: Some(format!("view{view}")),
        split: Some(if view == 3 { Split::Test } else { Split::Train }),
        layout: Some(GivenLayout::Named("nwucla20".into())),
        tracks: vec![Track { id: "person".into(), category: "person".into(), frames, keypoints, ..Track::default() }],
        segments: vec![Segment { end: length, label: Some((*name).into()), ..Segment::default() }],
        ..Recording::default()
    };
    recording.check().map(|()| recording).map_err(|error| Error::in_file(path, error))
}
