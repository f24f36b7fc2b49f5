//! H2O: two hands and an object in 3D, from the head-mounted camera.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hypergrasp_tracks::layout::{GivenLayout, Keypoint};
use hypergrasp_tracks::{Recording, Segment, Split, Track};

use crate::job::{Job, last_number, stem, with_ending};
use crate::sheet::bounds;
use crate::{Error, read_text, table};

pub const SCHEMA: &str = r#"description = "H2O (Kwon et al., 2021), for research only. The object's category gives the label's noun away."
"#;
const OBJECTS: [&str; 8] = ["book", "espresso", "lotion", "spray", "milk", "cocoa", "chips", "cappuccino"];
/// Each verb with its objects, in the order of the actions' numbers.
const ACTIONS: [(&str, &[usize]); 11] = [
    ("grab", &[0, 1, 2, 3, 4, 5, 6, 7]),
    ("place", &[0, 1, 2, 3, 4, 5, 6, 7]),
    ("open", &[2, 4, 6]),
    ("close", &[2, 4, 6]),
    ("pour", &[4]),
    ("take out", &[1, 5, 6, 7]),
    ("put in", &[1, 5, 7]),
    ("apply", &[2, 3]),
    ("read", &[0, 1]),
    ("spray", &[3]),
    ("squeeze", &[2]),
];
/// A flag or a class, and 21 points.
const POSE_VALUES: usize = 64;

fn numbers(path: &Path, count: usize) -> Result<Vec<f32>, Error> {
    let numbers =
        read_text(path)?.split_whitespace().map(|it| table::number(it).map(|it| it as f32)).collect::<Option<Vec<_>>>();
    numbers.filter(|it| it.len() == count).ok_or_else(|| Error::in_file(path, format_args!("expected {count} numbers")))
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let names = Vec::from_iter(
        ACTIONS.iter().flat_map(|(verb, objects)| objects.iter().map(move |&it| format!("{verb} {}", OBJECTS[it]))),
    );
    let mut takes = BTreeMap::<String, (Split, Vec<Segment>)>::new();
    for (name, split) in [("action_train", Split::Train), ("action_val", Split::Test)] {
        let Some(path) = with_ending(files, "txt").into_iter().find(|it| stem(it) == name) else { continue };
        for (line, text) in (1..).zip(read_text(path)?.lines()).skip(1).filter(|it| !it.1.trim().is_empty()) {
            let words = Vec::from_iter(text.split_whitespace());
            let number = |place: usize| words.get(place)?.parse::<u32>().ok();
            let segment = || {
                Some(Segment {
                    label: Some(names.get(number(2)?.checked_sub(1)? as usize)?.clone()),
                    start: number(3)?,
                    end: number(4)?.checked_add(1)?,
                    ..Segment::default()
                })
            };
            let segment = segment().ok_or_else(|| {
                Error::in_file(
                    path,
                    format_args!(
                        "line {line}: expected an id, a path, an action of 1 to 36, and its first and last frame"
                    ),
                )
            })?;
            takes.entry(words[1].into()).or_insert((split, Vec::new())).1.push(segment);
        }
    }
    let cameras = Vec::from_iter(files.iter().filter(|it| it.ends_with("cam4/cam_intrinsics.txt")));
    job.each(&Vec::from_iter(takes), |(take, (split, segments))| {
        let Some(lens) = cameras.iter().find(|it| it.ends_with(format!("{take}/cam4/cam_intrinsics.txt"))) else {
            job.skip(segments.len(), "actions whose take has no cam4 folder");
            return Ok(());
        };
        let (mut recording, count) = (read(lens, files)?, segments.len());
        recording.segments = segments
            .iter()
            .map(|it| Segment { end: it.end.min(recording.length), ..it.clone() })
            .filter(|it| it.start < it.end)
            .collect();
        job.skip(count - recording.segments.len(), "actions past the end of their poses");
        job.emit(lens, take, Recording { split: Some(*split), ..recording })
    })
}

fn read(lens: &Path, files: &[PathBuf]) -> Result<Recording, Error> {
    let [fx, fy, cx, cy, width, height] = numbers(lens, 6)?[..] else { unreachable!() };
    let (mut tracks, mut length) = (BTreeMap::<_, (Track, Vec<Vec<Keypoint>>)>::new(), 1);
    for (kind, bodies) in [("hand_pose", 2), ("obj_pose", 1)] {
        let folder = lens.with_file_name(kind);
        let mut paths = Vec::from_iter(
            files.iter().filter(|it| it.parent() == Some(&folder)).filter_map(|it| Some((last_number(&stem(it))?, it))),
        );
        paths.sort();
        for (frame, path) in paths {
            length = length.max(frame.saturating_add(1));
            for (side, pose) in
                numbers(path, bodies * POSE_VALUES)?.chunks_exact(POSE_VALUES).enumerate().filter(|it| it.1[0] >= 1.0)
            {
                let (name, points) = (
                    if bodies == 2 {
                        ["left hand", "right hand"][side]
                    } else {
                        OBJECTS.get(pose[0] as usize - 1).unwrap_or(&"thing")
                    },
                    pose[1..].as_chunks().0,
                );
                let Some(rect) =
                    bounds(points.iter().filter(|it| it[2] > 0.01).map(|[x, y, z]| [fx * x / z + cx, fy * y / z + cy]))
                else {
                    continue;
                };
                let (track, poses) = tracks
                    .entry(name)
                    .or_insert((Track { id: name.into(), category: name.into(), ..Track::default() }, Vec::new()));
                track.frames.push(frame);
                track.boxes.push(rect);
                track
                    .positions
                    .get_or_insert_default()
                    .push([0, 1, 2].map(|axis| points.iter().map(|it| it[axis]).sum::<f32>() / points.len() as f32));
                poses.push(points.iter().map(|&[x, y, z]| Keypoint(x, y, Some(z))).collect());
            }
        }
    }
    // An object has 21 points too: its centre, its corners and the middles of its edges.
    let (layout, tracks) = (
        Some(GivenLayout::Named("mediapipe-hand".into())),
        tracks.into_values().map(|(track, poses)| Track { keypoints: Some(poses.into()), ..track }),
    );
    Ok(Recording {
        width: width as u32,
        height: height as u32,
        fps: 30.0,
        length,
        layout,
        tracks: tracks.collect(),
        ..Recording::default()
    })
}
