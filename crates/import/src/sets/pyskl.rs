//! The skeleton pickles of PYSKL and MMAction2.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use hypergrasp_tracks::layout::Keypoint;
use hypergrasp_tracks::{Recording, Split};

use super::{link, skeletons, split_of, surest};
use crate::Error;
use crate::job::{Job, Parsed, with_ending};
use crate::pickle::{Array, Id, Pickle};

pub const SCHEMA: &str = "# Add `mirror.keeps_labels = true` if no label names a side.\n";

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    with_ending(files, "pkl").into_iter().try_for_each(|path| import_file(job, path))
}

fn import_file(job: &Job, path: &Path) -> Result<(), Error> {
    let (in_file, open) =
        (|problem| Error::in_file(path, problem), || File::open(path).map_err(|error| Error::in_file(path, error)));
    let unnamed =
        "a pickle does not name its joints, and their number does not tell; give --layout, such as coco17 or ntu25";
    let (layout, mut file) =
        (job.options.layout.as_deref().ok_or_else(|| in_file(unnamed.into()))?, BufReader::new(open()?));
    let pickle = Pickle::read(&mut file).map_err(in_file)?;
    let splits = splits(&pickle, job.options.protocol.as_deref(), &mut file).map_err(in_file)?;
    let records =
        Vec::from_iter(pickle.items(pickle.get(pickle.root, "annotations").unwrap_or(pickle.root)).iter().enumerate());
    job.each(&records, |&(place, &record)| {
        let mut file = open()?;
        let name = ["filename", "frame_dir"]
            .iter()
            .find_map(|key| pickle.text(pickle.get(record, key)?, &mut file))
            .unwrap_or(place.to_string());
        let split = splits.get(&name).copied();
        if split.is_none() && !splits.is_empty() {
            job.skip(1, "clips that are in no split of this protocol");
            return Ok(());
        }
        let recording =
            read(&pickle, record, layout, &mut file, job).map_err(|problem| in_file(format!("{name}: {problem}")))?;
        job.skip(usize::from(recording.tracks.is_empty()), "clips without a skeleton");
        if recording.tracks.is_empty() { Ok(()) } else { job.emit(path, &name, Recording { split, ..recording }) }
    })
}

fn splits(pickle: &Pickle, protocol: Option<&str>, file: &mut (impl Read + Seek)) -> Parsed<BTreeMap<String, Split>> {
    let all = Vec::from_iter(pickle.get(pickle.root, "split").into_iter().flat_map(|it| pickle.entries(it)));
    let chosen = Vec::from_iter(all.iter().filter(|it| {
        protocol.is_none_or(|protocol| {
            it.0.strip_prefix(protocol).is_some_and(|it| it.starts_with('_')) || it.0.ends_with(protocol)
        })
    }));
    if !all.is_empty() && chosen.iter().filter(|it| it.0.contains("train")).count() != 1 {
        return Err(format!(
            "its splits are {:?}; choose one pair with --protocol, such as xsub",
            Vec::from_iter(all.iter().map(|it| it.0))
        ));
    }
    let has_test = chosen.iter().any(|it| it.0.contains("test"));
    let split = |name: &str| if has_test && name.contains("val") { Some(Split::Val) } else { split_of(name) };
    let members = chosen
        .iter()
        .filter_map(|it| Some((split(it.0)?, pickle.items(it.1))))
        .flat_map(|(split, ids)| ids.iter().map(move |&id| (id, split)));
    Ok(members.filter_map(|(id, split)| Some((pickle.text(id, file)?, split))).collect())
}

fn read(pickle: &Pickle, record: Id, layout: &str, file: &mut (impl Read + Seek), job: &Job) -> Parsed<Recording> {
    let mut array = |key| pickle.array(pickle.get(record, key)?, file);
    let (Array { shape, values }, scores, rows) = (
        array("keypoint").filter(|it| !it.values.is_empty()).ok_or(
            "expected `keypoint` as a little-endian NumPy array; an index that points to other files has none",
        )?,
        array("keypoint_score").map(|it| it.values),
        array("frame_inds").map(|it| it.values),
    );
    let joints = |pose: &[f32], width: usize, is_3d: bool| {
        Vec::from_iter(pose.chunks_exact(width).map(|it| Keypoint(it[0], it[1], is_3d.then(|| it[2]))))
    };
    let mut people = Vec::new();
    let frames = match (&shape[..], rows) {
        (&[_, frames, count, width @ (2 | 3)], _)
            if scores.as_ref().is_none_or(|it| it.len() * width == values.len()) =>
        {
            for (person, poses) in values.chunks_exact(frames * count * width).enumerate() {
                let seen =
                    poses.chunks_exact(count * width).enumerate().filter(|it| it.1.iter().any(|it| it.is_normal()));
                let scores_at =
                    |frame| scores.as_ref().map(|it| it[(person * frames + frame) * count..][..count].to_vec());
                people.push(
                    seen.map(|(frame, pose)| (frame as u32, joints(pose, width, width == 3), scores_at(frame)))
                        .collect(),
                );
            }
            frames as u32
        }
        (&[poses, count, 3], Some(rows)) if rows.len() == poses => {
            let mut by_frame = BTreeMap::<_, Vec<_>>::new();
            for (&frame, pose) in rows.iter().zip(values.chunks_exact(3 * count)) {
                by_frame
                    .entry(frame as u32)
                    .or_default()
                    .push((joints(pose, 3, false), pose.iter().skip(2).step_by(3).copied().collect()));
            }
            let frames = by_frame.last_key_value().map_or(0, |it| it.0.saturating_add(1));
            by_frame.into_iter().for_each(|(frame, poses)| link(&mut people, frame, surest(poses)));
            frames
        }
        _ => {
            return Err(format!(
                "expected `keypoint` of [people, frames, joints, 2 or 3] with scores to match, found {shape:?}"
            ));
        }
    };
    let label = pickle
        .get(record, "label")
        .and_then(|it| pickle.number(it, file))
        .filter(|&it| it >= 0.0)
        .map(|it| job.name_of(it as i64, 0, "action"));
    let sides = Vec::from_iter(
        pickle
            .get(record, "img_shape")
            .iter()
            .flat_map(|&it| pickle.items(it))
            .filter_map(|&it| pickle.number(it, file)),
    );
    let [width, height] = if let [height, width] = sides[..] { [width as u32, height as u32] } else { [0; 2] };
    Ok(Recording { width, height, fps: job.options.fps.unwrap_or(30.0), ..skeletons(layout, people, frames, label) })
}
