//! EPIC-KITCHENS-100's actions, with VISOR's masks or with the automatic boxes of hands and objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::recording::Parts;
use hypergrasp_tracks::{Recording, Rect, Segment, Split};
use prost::Message;
use serde::Deserialize;

use super::split_of;
use crate::job::{Job, Parsed, last_number, stem, with_ending};
use crate::pickle::Pickle;
use crate::sheet::{Seen, Sheet};
use crate::table::Table;
use crate::{Error, json, polygons, read_text};

pub const SCHEMA: &str = r#"description = "EPIC-KITCHENS-100 (Damen et al., 2022) and VISOR (Darkhalil et al., 2022), CC BY-NC 4.0."
mirror.keeps_labels = true

[categories]
surface = ["top", "worktop", "counter", "table", "chopping board", "board", "sink", "hob", "shelf", "floor", "tray", "drying rack"]
tool = [
    "knife", "spoon", "fork", "spatula", "scissors", "chopstick", "chopsticks", "peeler", "grater", "ladle", "tongs", "whisk", "masher",
    "slicer", "cutter", "rolling pin", "pestle", "opener", "sponge", "cloth", "brush",
]

# For `--target verbs`, whose classes these are.
[families]
tool-mediated = ["cut", "mix", "peel", "scoop", "scrape", "scrub", "grate"]
transfer = ["pour", "fill", "empty", "insert"]
"#;

const FULL: [u32; 2] = [1920, 1080];
const DENSE: [u32; 2] = [854, 480];
/// Twelve or fifteen frames a second, where there is a record for every frame.
const USUAL_EVERY: u32 = 4;
/// The detector's authors' advice.
const LEAST_SCORE: f32 = 0.5;

type Actions = BTreeMap<String, (Split, Vec<Segment>)>;

/// The rate at which frames were extracted, which is not the camera's.
fn fps(video: &str) -> f64 {
    if video.rsplit('_').next().is_some_and(|it| it.len() == 3) { 50.0 } else { 60.0 }
}

/// "board:chopping" is a chopping board.
fn spoken(name: &str) -> String {
    Vec::from_iter(name.rsplit(':')).join(" ")
}

/// By video. Frames count from 0 here, and from 1 in the files.
pub fn actions(files: &[PathBuf]) -> Result<Actions, Error> {
    let tables = with_ending(files, "csv");
    let keys = |kind: &str| {
        let missing =
            || Error::Source(format!("give EPIC_100_{kind}_classes.csv as a source too, which names the classes"));
        let path = tables.iter().find(|it| stem(it).contains(&format!("{kind}_classes"))).ok_or_else(missing)?;
        let parse = |text: String| {
            Table::new(&text, &["id", "key"])?
                .rows()
                .map(|row| Ok((row.whole("id")?, spoken(row.text("key")?))))
                .collect::<Parsed<BTreeMap<_, _>>>()
        };
        parse(read_text(path)?).map_err(|problem| Error::in_file(path, problem))
    };
    let (verbs, nouns, mut actions) = (keys("verb")?, keys("noun")?, Actions::new());
    for path in tables.iter().filter(|it| ["EPIC_100_train", "EPIC_100_validation"].contains(&stem(it).as_str())) {
        let mut parse = |text: String| {
            for row in Table::new(&text, &["video id", "start frame", "stop frame", "verb class", "noun class"])?.rows()
            {
                let [verb, noun] = [("verb class", &verbs), ("noun class", &nouns)].map(|(column, keys)| {
                    keys.get(&row.whole(column)?).cloned().ok_or(row.problem("there is no such class"))
                });
                let (verb, noun, particle) =
                    (verb?, noun?, row.get("verb").and_then(|it| it.split_once('-')).map(|it| it.1.replace('-', " ")));
                let (label, parts) = (
                    Some(format!("{verb} {noun}")),
                    Some(Parts { verbs: vec![verb], prepositions: Vec::from_iter(particle), nouns: vec![noun] }),
                );
                let segment = Segment {
                    start: row.whole("start frame")?.saturating_sub(1),
                    end: row.whole("stop frame")?,
                    label,
                    parts,
                    ..Segment::default()
                };
                actions
                    .entry(row.text("video id")?.into())
                    .or_insert((split_of(&stem(path)).unwrap_or(Split::Train), Vec::new()))
                    .1
                    .push(segment);
            }
            Ok(())
        };
        parse(read_text(path)?).map_err(|problem: String| Error::in_file(path, problem))?;
    }
    if actions.is_empty() {
        Err(Error::Source("give EPIC_100_train.csv or EPIC_100_validation.csv as a source too".into()))
    } else {
        Ok(actions)
    }
}

/// `read` gives a video's sightings, its picture's size, and how far its frames' numbers are ahead of EPIC's at some of those.
fn import_videos(
    job: &Job,
    actions: &Actions,
    videos: BTreeMap<String, &Path>,
    read: impl Fn(&str, &Path) -> Result<(Sheet, [u32; 2], Vec<[f64; 2]>), Error> + Sync,
) -> Result<(), Error> {
    job.skip(
        actions.iter().filter(|it| !videos.contains_key(it.0)).map(|it| it.1.1.len()).sum(),
        "actions in videos without masks or boxes",
    );
    job.each(&Vec::from_iter(videos), |(video, path)| {
        let Some((split, segments)) = actions.get(video) else {
            job.skip(1, "videos without labelled actions");
            return Ok(());
        };
        let (sheet, size, leads) = read(video, path)?;
        let mut recording =
            sheet.finish(job, Some(size), Some(fps(video))).map_err(|problem| Error::in_file(path, problem))?;
        let moved = |frame: u32| {
            let next = leads.partition_point(|it| it[0] < f64::from(frame));
            let ends = [next.saturating_sub(1), next]
                .map(|it| leads.get(it.min(leads.len().max(1) - 1)).copied().unwrap_or_default());
            let share = ((f64::from(frame) - ends[0][0]) / (ends[1][0] - ends[0][0]).max(1.0)).clamp(0.0, 1.0);
            ((f64::from(frame) + ends[0][1] + share * (ends[1][1] - ends[0][1])).round() as u32).min(recording.length)
        };
        let mut kept = Vec::from_iter(segments.iter().map(|it| Segment {
            start: moved(it.start),
            end: moved(it.end),
            ..it.clone()
        }));
        let frames_in =
            |it: &Segment| recording.observed_before(it.end).saturating_sub(recording.observed_before(it.start));
        kept.retain(|it| frames_in(it) > 0);
        kept.sort_by_key(|it| it.start);
        job.skip(segments.len() - kept.len(), "actions without an annotated frame");
        if let thin @ 1.. = kept.iter().filter(|it| frames_in(it) < 4).count() {
            job.note(format!("{video}: {thin} of {} actions have under four annotated frames.", kept.len()));
        }
        recording.segments = kept;
        job.emit(path, video, Recording { split: Some(*split), video: Some(format!("{video}.MP4")), ..recording })
    })
}

#[derive(Deserialize)]
struct Frame {
    image: Image,
    annotations: Vec<Outline>,
}

#[derive(Deserialize)]
struct Image {
    name: String,
}

#[derive(Deserialize)]
struct Outline {
    name: String,
    segments: Vec<Vec<Point>>,
    on_which_hand: Option<Vec<String>>,
}

/// A video's dense file is used where there is one.
pub fn import_visor(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let (paths, is_dense) = (with_ending(files, "json"), |path: &Path| stem(path).contains("interpolation"));
    let mapping = paths
        .iter()
        .find(|it| stem(it) == "frame_mapping")
        .map(|it| json::read::<BTreeMap<String, BTreeMap<String, String>>>(it))
        .transpose()?;
    job.note(match mapping {
        Some(_) => "VISOR's frames are matched to EPIC's by frame_mapping.json.",
        None => {
            "There is no frame_mapping.json, so VISOR's frames are matched to EPIC's by time, and may be a few off."
        }
    });
    let mut named = Vec::from_iter(
        paths.iter().filter(|it| stem(it).starts_with('P')).map(|&it| (stem(it).replace("_interpolations", ""), it)),
    );
    named.sort_by_key(|it| is_dense(it.1));
    import_videos(job, &actions(files)?, named.into_iter().collect(), |video, path| {
        let (size, every) = if is_dense(path) { (DENSE, job.options.every.unwrap_or(USUAL_EVERY)) } else { (FULL, 1) };
        let (mut sheet, mut taken) = (Sheet::default(), BTreeSet::new());
        json::stream(path, Some("video_annotations"), |_, Frame { image, annotations }| {
            let frame = last_number(&stem(image.name.as_ref()))
                .and_then(|it| it.checked_sub(1))
                .filter(|_| image.name.starts_with('P'));
            job.skip(usize::from(frame.is_none()), "records that are of no video's frame");
            let Some(frame) = frame.filter(|it| it % every == 0) else { return Ok(()) };
            sheet.observed.insert(frame);
            // Runs share their end frames, and one name may have several masks.
            for name in BTreeSet::from_iter(annotations.iter().map(|it| &it.name))
                .into_iter()
                .filter(|&name| taken.insert((frame, name.clone())))
            {
                let outlines = || annotations.iter().filter(|it| it.name == *name);
                let spans = outlines().flat_map(|it| polygons::spans(&it.segments, size)).collect();
                let worn = outlines()
                    .find_map(|it| it.on_which_hand.as_ref().filter(|it| it.len() == 1))
                    .map(|it| it[0].replace("hand", "glove"));
                match Seen::of_mask(hypergrasp_tracks::Mask::from_spans(size[0], size[1], spans)) {
                    Some(seen) => sheet.add([name, &worn.unwrap_or(spoken(name))], frame, seen).map(drop)?,
                    None => job.skip(1, "masks that are empty or outside the picture"),
                }
            }
            Ok(())
        })?;
        let lead = |(ours, theirs): (&String, &String)| {
            last_number(&stem(theirs.as_ref()))
                .zip(last_number(&stem(ours.as_ref())))
                .map(|(epic, visor)| [f64::from(epic), f64::from(visor) - f64::from(epic)])
        };
        let mut leads = Vec::from_iter(mapping.iter().filter_map(|it| it.get(video)).flatten().filter_map(lead));
        leads.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Ok((sheet, size, leads))
    })
}

#[derive(Message)]
struct Detections {
    #[prost(message, repeated, tag = 3)]
    hands: Vec<Detection>,
    #[prost(message, repeated, tag = 4)]
    objects: Vec<Detection>,
}

#[derive(Message)]
struct Detection {
    #[prost(message, tag = 1)]
    sides: Option<Sides>,
    #[prost(float, tag = 2)]
    score: f32,
    #[prost(int32, tag = 5)]
    is_right: i32,
}

#[derive(Message)]
struct Sides {
    #[prost(float, tag = 1)]
    left: f32,
    #[prost(float, tag = 2)]
    top: f32,
    #[prost(float, tag = 3)]
    right: f32,
    #[prost(float, tag = 4)]
    bottom: f32,
}

/// They have no ids, so they are linked when they are read.
pub fn import_boxes(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let videos = with_ending(files, "pkl")
        .into_iter()
        .map(|path| (stem(path), path))
        .filter(|it| it.0.starts_with('P'))
        .collect();
    import_videos(job, &actions(files)?, videos, |_, path| {
        let read = || -> Parsed<_> {
            let mut file = std::io::BufReader::new(std::fs::File::open(path).map_err(|error| error.to_string())?);
            let (pickle, mut sheet) = (Pickle::read(&mut file)?, Sheet::default());
            for (frame, &record) in
                (0..).zip(pickle.items(pickle.root)).step_by(job.options.every.unwrap_or(USUAL_EVERY) as usize)
            {
                let found = pickle.bytes(record, &mut file).and_then(|bytes| Detections::decode(&bytes[..]).ok());
                let Detections { hands, objects } =
                    found.ok_or(format!("frame {}: expected the detector's protobuf message", frame + 1))?;
                sheet.observed.insert(frame);
                let hands = hands.iter().map(|it| (it, if it.is_right == 0 { "left hand" } else { "right hand" }));
                for (it, category) in hands.chain(objects.iter().map(|it| (it, "thing"))) {
                    job.skip(usize::from(it.score < LEAST_SCORE), format!("boxes with a score under {LEAST_SCORE}"));
                    let Some(Sides { left, top, right, bottom }) =
                        it.sides.as_ref().filter(|_| it.score >= LEAST_SCORE)
                    else {
                        continue;
                    };
                    let rect = Rect::from(
                        [(left, 0), (top, 1), (right, 0), (bottom, 1)]
                            .map(|(share, axis)| (share * FULL[axis] as f32).round()),
                    );
                    sheet.add(["", category], frame, Seen { score: Some(it.score), ..rect.into() })?;
                }
            }
            Ok((sheet, FULL, Vec::new()))
        };
        read().map_err(|problem| Error::in_file(path, problem))
    })
}
