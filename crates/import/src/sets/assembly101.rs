//! Assembly101: its hand poses as boxes in one camera's view, with any tracks of objects in the same view.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::recording::Parts;
use hypergrasp_tracks::{Recording, Rect, Segment, Split};
use serde::Deserialize;

use super::split_of;
use crate::job::{Job, folder_name, stem, with_ending};
use crate::sheet::{Seen, Sheet, bounds};
use crate::table::Table;
use crate::{Error, json, read_text};

pub const SCHEMA: &str = r#"description = "Assembly101 (Sener et al., 2022), CC BY-NC 4.0."
mirror.keeps_labels = true
categories = { tool = ["screwdriver"], surface = ["table"] }

# For `--target verbs`, whose classes these are.
[families]
tool-mediated = ["screw", "unscrew"]
two-part = ["position", "remove", "position screw on", "remove screw from"]
"#;

/// Of the poses and the videos. The labels are at half of it.
const FPS: f64 = 60.0;
const ENLARGED_BY: f32 = 1.15;
const LEAST_CONFIDENCE: f32 = 0.1;

type Matrix = [[f32; 4]; 4];
/// By "0" for the left and "1" for the right.
type Hands<T> = BTreeMap<String, T>;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Lens {
    #[serde(rename = "SerialNo")]
    serial: String,
    #[serde(rename = "DistortionModel")]
    model: String,
    #[serde(rename = "ModelViewMatrix")]
    world_to_camera: Matrix,
    #[serde(flatten)]
    numbers: BTreeMap<String, serde_json::Value>,
}

/// One camera is spelt in three ways, and all have these digits.
fn is_view(name: &str, view: &str) -> bool {
    let serial =
        |name: &str| name.split(|it: char| !it.is_ascii_digit()).find(|digits| digits.len() >= 5).map(String::from);
    serial(name).is_some() && serial(name) == serial(view)
}

impl Lens {
    /// Of that view, in a calibration file.
    pub fn read(path: &Path, view: &str) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Mounted {
            #[serde(rename = "Camera")]
            lens: Lens,
        }
        Ok(json::read::<Vec<Mounted>>(path)?.into_iter().map(|it| it.lens).find(|it| is_view(&it.serial, view)))
    }

    /// A point in the camera's own frame. `None` behind it.
    pub fn project(&self, [x, y, z]: [f32; 3]) -> Option<Point> {
        let get = |name: &str| self.numbers.get(name).and_then(|it| it.as_f64()).unwrap_or(0.0) as f32;
        let gain = |square: f32, terms: i32| {
            1.0 + (1..=terms).map(|term| get(&format!("k{term}")) * square.powi(term)).sum::<f32>()
        };
        let (is_fisheye, reach) = (self.model.contains("FishEye"), x.hypot(y).max(1e-9));
        let angle = reach.atan2(z);
        let [a, b] = [x, y].map(|it| if is_fisheye { gain(angle * angle, 6) * angle * it / reach } else { it / z });
        let square = a * a + b * b;
        // The two models give the tangential terms each other's names.
        let (radial, [p, q]) =
            if is_fisheye { (1.0, ["p1", "p2"].map(get)) } else { (gain(square, 3), ["p2", "p1"].map(get)) };
        let [u, v] = [
            a * radial + 2.0 * q * a * b + p * (square + 2.0 * a * a),
            b * radial + 2.0 * p * a * b + q * (square + 2.0 * b * b),
        ];
        (z > 0.0).then(|| [get("fx") * u + get("cx"), get("fy") * v + get("cy")])
    }
}

/// By sequence, in the poses' frames.
pub fn actions(job: &Job, files: &[PathBuf]) -> Result<BTreeMap<String, (Split, Vec<Segment>)>, Error> {
    let (mut actions, mut listed) = (BTreeMap::<_, (_, Vec<_>)>::new(), BTreeSet::new());
    for (path, split) in with_ending(files, "csv").into_iter().filter_map(|path| Some((path, split_of(&stem(path))?))) {
        let mut parse = |text: String| {
            let table = Table::new(&text, &["video", "start frame", "end frame"])?;
            for row in table.rows() {
                let (Some(label), (sequence, view)) =
                    (row.get("action cls"), row.text("video")?.split_once('/').unwrap_or((row.text("video")?, "")))
                else {
                    job.skip(1, "rows without a label");
                    continue;
                };
                // Rows that name no view are of the skeleton baseline's files, which count at 60 a second already.
                let scale = if view.is_empty() { 1 } else { 2 };
                let [start, end] = [row.whole("start frame")?, row.whole("end frame")? + 1]
                    .map(|it| (it * scale).saturating_add_signed(job.options.offset));
                if listed.insert((sequence.to_owned(), start, end, label.to_owned())) {
                    let [verbs, nouns] =
                        ["verb cls", "noun cls"].map(|it| Vec::from_iter(row.get(it).map(String::from)));
                    let segment = Segment {
                        start,
                        end,
                        label: Some(label.into()),
                        parts: Some(Parts { verbs, nouns, prepositions: Vec::new() }),
                        ..Segment::default()
                    };
                    actions.entry(sequence.to_owned()).or_insert((split, Vec::new())).1.push(segment);
                }
            }
            Ok(())
        };
        parse(read_text(path)?).map_err(|problem: String| Error::in_file(path, problem))?;
    }
    Ok(actions)
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let view = job
        .options
        .view
        .as_deref()
        .ok_or(Error::Source("give --view with a camera's serial, such as C10404 or 84355350".into()))?;
    let size = if view.contains(['C', 'c']) && !view.contains("HMC") { [1920, 1080] } else { [636, 480] };
    let paths =
        BTreeMap::from_iter(with_ending(files, "json").into_iter().map(|path| ((folder_name(path), stem(path)), path)));
    job.each(&Vec::from_iter(actions(job, files)?), |(sequence, (split, segments))| {
        let find = |kind: &str| paths.get(&(kind.into(), sequence.clone())).copied();
        let Some(source) = find("landmarks2D").or(find("landmarks3D")) else {
            job.skip(segments.len(), "actions in sequences without poses");
            return Ok(());
        };
        let (mut sheet, in_source) = (Sheet::default(), |problem| Error::in_file(source, problem));
        if let Some(folder) = &job.options.objects {
            add_objects(&mut sheet, &folder.join(format!("{sequence}.tracks.json")), size, job)?;
        }
        let (given, mut unsure) = (std::mem::take(&mut sheet.observed), BTreeSet::new());
        let wanted = |key: &str| {
            key.parse::<u32>().ok().filter(|it| {
                if given.is_empty() { it % job.options.every.unwrap_or(4) == 0 } else { given.contains(it) }
            })
        };
        if let Some(path) = find("hand_confidences") {
            json::stream(path, None, |frame, hands: Hands<f32>| {
                unsure.extend(hands.into_iter().filter(|it| it.1 < LEAST_CONFIDENCE).map(|it| (frame.clone(), it.0)));
                Ok(())
            })?;
        }
        let mut add = |key: String, hands: Hands<Vec<Point>>| {
            let Some(frame) = wanted(&key) else { return Ok(()) };
            sheet.observed.insert(frame);
            for (side, points) in hands.into_iter().filter(|it| !unsure.contains(&(key.clone(), it.0.clone()))) {
                let (name, picture) = (
                    if side == "0" { "left hand" } else { "right hand" },
                    Rect::from([0.0, 0.0, size[0] as f32, size[1] as f32]),
                );
                let rect = bounds(points).map(|it| Rect::around(it.centre(), it.size().map(|side| ENLARGED_BY * side)));
                rect.filter(|it| it.shared_area(&picture) > 0.0 && it.area() < picture.area())
                    .map(|it| sheet.add([name; 2], frame, it).map(drop))
                    .transpose()?;
            }
            Ok(())
        };
        if find("landmarks2D").is_some() {
            json::stream(source, None, |frame, views: BTreeMap<String, Hands<Vec<Point>>>| {
                views.into_iter().find(|it| is_view(&it.0, view)).map_or(Ok(()), |it| add(frame, it.1))
            })?;
        } else {
            // A headset's lens is the same in every file, and a fixed camera's place is not.
            let (is_worn, mut poses) = (size[0] < 1920, BTreeMap::new());
            let calibrations =
                paths.iter().filter(|it| it.0.0.starts_with("calib") && (is_worn || it.0.1 == *sequence));
            let lens = calibrations.filter_map(|it| Lens::read(it.1, view).transpose()).next().transpose()?;
            let Some(lens) = lens.filter(|_| !is_worn || find("camera_extrinsics_ego").is_some()) else {
                job.skip(
                    segments.len(),
                    "actions in sequences without landmarks2D, and without this view's calibration or extrinsics",
                );
                return Ok(());
            };
            if let Some(path) = find("camera_extrinsics_ego").filter(|_| is_worn) {
                json::stream(path, None, |frame, views: BTreeMap<String, Matrix>| {
                    poses.extend(views.into_iter().find(|it| is_view(&it.0, view)).map(|it| (frame, it.1)));
                    Ok(())
                })?;
            }
            json::stream(source, None, |frame, hands: Hands<Vec<[f32; 3]>>| {
                let seen = |point: &[f32; 3]| {
                    let fixed = [0, 1, 2].map(|row| {
                        (0..3).map(|it| lens.world_to_camera[row][it] * point[it]).sum::<f32>()
                            + lens.world_to_camera[row][3]
                    });
                    let worn = |pose: &Matrix| {
                        [0, 1, 2].map(|axis| (0..3).map(|it| pose[it][axis] * (point[it] - pose[it][3])).sum())
                    };
                    lens.project(if is_worn { worn(poses.get(&frame)?) } else { fixed })
                };
                add(
                    frame.clone(),
                    hands.into_iter().map(|(side, points)| (side, points.iter().filter_map(seen).collect())).collect(),
                )
            })?;
        }
        if sheet.observed.is_empty() {
            job.skip(segments.len(), "actions in sequences that lack this view");
            return Ok(());
        }
        let mut recording = sheet.finish(job, Some(size), Some(FPS)).map_err(in_source)?;
        recording.segments = segments
            .iter()
            .map(|it| Segment { end: it.end.min(recording.length), ..it.clone() })
            .filter(|it| it.start < it.end)
            .collect();
        job.skip(segments.len() - recording.segments.len(), "actions past the end of their poses");
        job.emit(source, sequence, Recording { split: Some(*split), ..recording })
    })
}

/// The hands are then taken at the frames that those tracks looked at.
fn add_objects(sheet: &mut Sheet, path: &Path, size: [u32; 2], job: &Job) -> Result<(), Error> {
    if !path.exists() {
        job.note("Some sequences have no file in --objects, and have only their hands.");
        return Ok(());
    }
    let objects = Recording::parse(&read_text(path)?).map_err(|error| Error::in_file(path, error))?;
    if [objects.width, objects.height] != size {
        return Err(Error::in_file(
            path,
            format_args!("expected tracks for this view's picture, which is {}x{}", size[0], size[1]),
        ));
    }
    let ours = |frame: u32| (objects.time_of_frame(frame) * FPS).round() as u32;
    sheet.observed.extend((0..objects.observed_count()).map(|ordinal| ours(objects.frame_at(ordinal))));
    for track in objects.tracks.iter().filter(|it| !it.id.ends_with(" hand")) {
        for (index, (&frame, &rect)) in track.frames.iter().zip(&track.boxes).enumerate() {
            let seen = Seen {
                rect,
                mask: track.masks.as_ref().and_then(|it| it[index].clone()),
                score: track.scores.as_ref().map(|it| it[index]),
            };
            sheet
                .add([&track.id, &track.category], ours(frame), seen)
                .map_err(|problem| Error::in_file(path, problem))?;
        }
    }
    Ok(())
}
