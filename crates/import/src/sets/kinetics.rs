//! Kinetics-Skeleton, as ST-GCN released it: OpenPose's 18 joints, in a JSON file for each clip.

use std::path::PathBuf;

use hypergrasp_tracks::Recording;
use hypergrasp_tracks::layout::Keypoint;
use serde::Deserialize;

use super::{link, skeletons, split_of, surest};
use crate::job::{Job, Parsed, folder_name, stem, with_ending};
use crate::tools::Named;
use crate::{Error, json, read_text};

pub const SCHEMA: &str = "description = \"Kinetics-Skeleton (Kay et al., 2017; poses by Yan, Xiong and Lin, 2018).\"\nmirror.keeps_labels = true\n";
const PICTURE: [u32; 2] = [340, 256];

#[derive(Deserialize)]
struct Clip {
    data: Vec<Frame>,
    label: Option<String>,
}

#[derive(Deserialize)]
struct Frame {
    frame_index: u32,
    skeleton: Vec<Pose>,
}

#[derive(Deserialize)]
struct Pose {
    pose: Vec<f32>,
    score: Vec<f32>,
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let mut paths = with_ending(files, "json");
    // The index says that some empty clips have skeletons, so each is judged by its content.
    paths.retain(|path| !["kinetics_train_label", "kinetics_val_label"].contains(&stem(path).as_str()));
    job.each(&paths, |path| {
        let found = parse(&read_text(path)?, job).map_err(|problem| Error::in_file(path, problem))?;
        found.into_iter().try_for_each(|(_, it)| {
            job.emit(path, &stem(path), Recording { split: split_of(&folder_name(path)), ..it })
        })
    })
}

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    let (Clip { mut data, label }, mut people) = (json::parse(text)?, Vec::new());
    data.sort_by_key(|frame| frame.frame_index);
    data.dedup_by_key(|frame| frame.frame_index);
    let (first, last) =
        (data.first().map_or(0, |it| it.frame_index.min(1)), data.last().map_or(0, |it| it.frame_index));
    for Frame { frame_index, skeleton } in data {
        let in_pixels = |&[x, y]: &[f32; 2]| {
            Keypoint((10.0 * x * PICTURE[0] as f32).round() / 10.0, (10.0 * y * PICTURE[1] as f32).round() / 10.0, None)
        };
        let poses = skeleton.into_iter().map(|it| (it.pose.as_chunks().0.iter().map(in_pixels).collect(), it.score));
        link(&mut people, frame_index - first, surest(poses.collect()));
    }
    job.skip(usize::from(people.is_empty()), "clips without a skeleton");
    let ([width, height], is_empty) = (PICTURE, people.is_empty());
    let recording = Recording {
        width,
        height,
        ..skeletons("openpose18", people, (last - first).saturating_add(1), label.filter(|it| !it.is_empty()))
    };
    Ok(Vec::from_iter((!is_empty).then_some((String::new(), recording))))
}
