//! COCO and its kin: YouTube-VIS, with a list of frames for each track, and SA-V.

use std::collections::BTreeMap;

use hypergrasp_tracks::Mask;
use serde::Deserialize;
use serde_json::Value;

use super::Named;
use crate::job::{Job, Parsed, last_number};
use crate::sheet::{Seen, Sheet, checked_size, sized};
use crate::{json, polygons};

const SAV_FPS: f64 = 24.0;
const SAV_EVERY: u32 = 4;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    videos: Vec<Source>,
    images: Vec<Source>,
    categories: Vec<Category>,
    annotations: Vec<Annotation>,
    masklet: Vec<Vec<Mask>>,
    video_frame_count: f64,
}

/// A video, or one picture.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    id: i64,
    width: f64,
    height: f64,
    file_name: String,
    file_names: Vec<String>,
    video_id: Option<i64>,
    frame_id: Option<u32>,
}

#[derive(Deserialize)]
struct Category {
    id: i64,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotation {
    video_id: Option<i64>,
    image_id: i64,
    category_id: i64,
    #[serde(alias = "instance_id")]
    track_id: Value,
    attributes: Value,
    score: Option<f32>,
    bbox: Option<[f32; 4]>,
    segmentation: Value,
    bboxes: Vec<Option<[f32; 4]>>,
    segmentations: Vec<Value>,
}

#[derive(Default)]
struct Video {
    name: String,
    size: Option<[u32; 2]>,
    /// Those of a track's lists.
    frames: Vec<u32>,
    sheet: Sheet,
}

/// A picture's video and its frame, from names such as "clip/00005.jpg", "clip_5.png" and Roboflow's "clip-5_jpg.rf.3fa9.jpg".
fn name_and_number(file: &str) -> (String, Option<u32>) {
    let own = file.split_once(".rf.").or(file.rsplit_once('.')).map_or(file, |it| it.0);
    let (name, number) = (
        own.trim_end_matches(|it: char| !it.is_ascii_digit()).trim_end_matches(|it: char| it.is_ascii_digit()),
        last_number(own),
    );
    let name = ["frame", "img", "image"]
        .iter()
        .fold(name.trim_end_matches(['_', '-']), |name, word| name.trim_end_matches(word));
    (name.trim_end_matches(['/', '\\', '_', '-']).into(), number.filter(|&it| it < 10_000_000))
}

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    let is_results = text.trim_start().starts_with('[');
    let file = if is_results {
        File { annotations: json::parse(text)?, ..File::default() }
    } else {
        json::parse::<File>(text)?
    };
    if !file.masklet.is_empty() {
        return sav(file, job);
    }
    let is_by_track = file.annotations.iter().any(|it| it.segmentations.len() + it.bboxes.len() > 0);
    if !is_by_track && file.images.is_empty() {
        return Err("expected `videos` or `images`, which tell the order of the frames; a list of results for single pictures has neither".into());
    }
    let mut videos = BTreeMap::<(Option<i64>, String), Video>::new();
    let mut images = BTreeMap::new();
    for source in if is_by_track { &file.videos } else { &file.images } {
        let (name, number) = name_and_number(source.file_names.first().unwrap_or(&source.file_name));
        let id = if is_by_track { Some(source.id) } else { source.video_id };
        let key = (id, if id.is_some() { String::new() } else { name.clone() });
        let video = videos.entry(key.clone()).or_insert(Video { name, ..Video::default() });
        video.size = Some(checked_size([source.width as u32, source.height as u32])?);
        if is_by_track {
            // Names may skip frames. Where their numbers do not rise, the order of the list holds.
            let numbers = source.file_names.iter().map(|it| name_and_number(it).1).collect::<Option<Vec<_>>>();
            video.frames = numbers
                .filter(|it| it.is_sorted_by(|a, b| a < b))
                .unwrap_or((0..source.file_names.len() as u32).collect());
            video.sheet.observed.extend(&video.frames);
        } else {
            let frame = source.frame_id.or(number).filter(|&frame| video.sheet.observed.insert(frame));
            let unknown = || {
                format!(
                    "{:?}: expected a `frame_id`, or a frame's number of its own at the end of the name",
                    source.file_name
                )
            };
            images.insert(source.id, (key, frame.ok_or_else(unknown)?));
        }
    }
    for (place, it) in file.annotations.iter().enumerate() {
        let named = file.categories.iter().find(|category| category.id == it.category_id);
        let category = named.map_or_else(|| job.name_of(it.category_id, 1, "class"), |it| it.name.clone());
        let mut add = || {
            let image = (!is_by_track)
                .then(|| images.get(&it.image_id).ok_or("its `image_id` is not among the images"))
                .transpose()?;
            let Video { size, frames, sheet, .. } =
                videos.entry(image.map_or((it.video_id, String::new()), |it| it.0.clone())).or_default();
            let given = [&it.track_id, &it.attributes["track_id"]].into_iter().find(|it| !it.is_null());
            let id = given
                .map_or(if is_by_track { format!("{category} {}", place + 1) } else { String::new() }, |it| {
                    it.to_string().replace('"', "")
                });
            for index in 0..it.segmentations.len().max(it.bboxes.len()).max(usize::from(!is_by_track)) {
                let frame = image.map_or(frames.get(index).copied().unwrap_or(index as u32), |it| it.1);
                let (outline, rect) = (
                    it.segmentations.get(index).unwrap_or(&it.segmentation),
                    it.bboxes.get(index).copied().unwrap_or(it.bbox),
                );
                if let Some(seen) = mask(outline, size)?.and_then(Seen::of_mask).or(rect.map(|it| sized(it).into())) {
                    sheet.add([&id, &category], frame, Seen { score: it.score, ..seen })?;
                }
            }
            Ok(())
        };
        add().map_err(|problem: String| format!("annotations[{place}]: {problem}"))?;
    }
    let count = videos.len();
    let finish = |((id, _), Video { name, size, sheet, .. }): ((Option<i64>, _), _)| {
        let numbered = id.filter(|_| count > 1 && name.is_empty()).map(|id| format!("video {id}"));
        Ok((numbered.unwrap_or(name), sheet.finish(job, size, None)?))
    };
    videos.into_iter().map(finish).collect()
}

/// Run lengths tell the size, where nothing has yet.
fn mask(outline: &Value, size: &mut Option<[u32; 2]>) -> Parsed<Option<Mask>> {
    if let Value::Array(_) = outline {
        let rings = Vec::<Vec<f32>>::deserialize(outline).map_err(|_| "expected polygons as lists of x and y")?;
        return Ok(size
            .map(|size| polygons::union(&Vec::from_iter(rings.iter().map(|ring| ring.as_chunks().0.to_vec())), size)));
    }
    let mask = Option::<Mask>::deserialize(outline).map_err(|error| error.to_string())?;
    if let Some(found) = mask
        .as_ref()
        .map(|it| checked_size([it.width(), it.height()]))
        .transpose()?
        .filter(|it| it != size.get_or_insert(*it))
    {
        return Err(format!(
            "the mask is {}x{}, and the picture is not; `size` is height and then width",
            found[0], found[1]
        ));
    }
    Ok(mask)
}

fn sav(file: File, job: &Job) -> Parsed<Named> {
    let size = file.masklet.iter().flatten().next().map(|it| checked_size([it.width(), it.height()])).transpose()?;
    let mut sheet = Sheet::default();
    sheet.length = file.video_frame_count as u32;
    for (frame, masks) in (0..).step_by(SAV_EVERY as usize).zip(file.masklet) {
        sheet.observed.insert(frame);
        for (number, mask) in (1..).zip(masks) {
            (Some([mask.width(), mask.height()]) == size)
                .then_some(())
                .ok_or(format!("frame {frame}: the masks are of several sizes"))?;
            Seen::of_mask(mask)
                .map(|seen| sheet.add([&number.to_string(), &job.name_of(number, 1, "thing")], frame, seen).map(drop))
                .transpose()?;
        }
    }
    Ok(vec![(String::new(), sheet.finish(job, size, Some(SAV_FPS))?)])
}
