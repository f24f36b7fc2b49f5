//! COCO and its kin: YouTube-VIS, with a list of frames for each track, and SA-V.

use std::collections::BTreeMap;

use hypergrasp_tracks::Mask;
use serde::Deserialize;
use serde_json::Value;

use super::Named;
use crate::job::{Job, Parsed, last_number, stem};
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
    // By video: its name, size and frames.
    let mut videos = BTreeMap::<(Option<i64>, String), (Option<[u32; 2]>, Vec<(&str, i64)>, Sheet)>::new();
    let folder = |name: &str| name.rsplit_once(['/', '\\']).map_or(String::new(), |it| it.0.into());
    for source in if is_by_track { &file.videos } else { &file.images } {
        let key =
            if is_by_track { (Some(source.id), String::new()) } else { (source.video_id, folder(&source.file_name)) };
        let (size, frames, _) = videos.entry(key).or_default();
        *size = Some(checked_size([source.width as u32, source.height as u32])?);
        frames.extend(
            source
                .file_names
                .iter()
                .chain((!is_by_track).then_some(&source.file_name))
                .map(|name| (name.as_str(), source.id)),
        );
    }
    let mut images = BTreeMap::new();
    for (key, (_, frames, sheet)) in &mut videos {
        // Names may skip frames. Where they are not all different numbers, the order of the list holds.
        let numbers = std::collections::BTreeSet::from_iter(
            frames.iter().filter_map(|it| last_number(&stem(it.0.as_ref())).filter(|&it| it < 10_000_000)),
        );
        let frame_of = |place: usize, name: &str| {
            last_number(&stem(name.as_ref())).filter(|_| numbers.len() == frames.len()).unwrap_or(place as u32)
        };
        let numbered = Vec::from_iter(frames.iter().enumerate().map(|(place, it)| frame_of(place, it.0)));
        sheet.observed.extend(&numbered);
        images.extend(frames.iter().zip(&numbered).map(|(it, &frame)| (it.1, (key.clone(), frame))));
        frames.iter_mut().zip(numbered).for_each(|(it, frame)| it.1 = frame.into());
    }
    for (place, it) in file.annotations.iter().enumerate() {
        let named = file.categories.iter().find(|category| category.id == it.category_id);
        let category = named.map_or_else(|| job.name_of(it.category_id, 1, "class"), |it| it.name.clone());
        let mut add = || {
            let image = (!is_by_track)
                .then(|| images.get(&it.image_id).ok_or("its `image_id` is not among the images"))
                .transpose()?;
            let (size, frames, sheet) =
                videos.entry(image.map_or((it.video_id, String::new()), |it| it.0.clone())).or_default();
            let given = [&it.track_id, &it.attributes["track_id"]].into_iter().find(|it| !it.is_null());
            let id = given
                .map_or(if is_by_track { format!("{category} {}", place + 1) } else { String::new() }, |it| {
                    it.to_string().replace('"', "")
                });
            for index in 0..it.segmentations.len().max(it.bboxes.len()).max(usize::from(!is_by_track)) {
                let frame = image.map_or(frames.get(index).map_or(index as u32, |it| it.1 as u32), |it| it.1);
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
    let finish = |((id, _), (size, frames, sheet)): ((Option<i64>, _), (_, Vec<(&str, _)>, Sheet))| {
        let name = frames
            .first()
            .map(|it| folder(it.0))
            .filter(|it| !it.is_empty())
            .or(id.filter(|_| count > 1).map(|id| format!("video {id}")));
        Ok((name.unwrap_or_default(), sheet.finish(job, size, None)?))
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
