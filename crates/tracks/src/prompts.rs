//! What a user or a detector says of where entities are, on a few frames of a video. `docs/video.md` has the file's form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::geometry::Point;
use crate::silhouette::Silhouette;
use crate::{Error, Mask, Rect, Track, lenient};

/// Their names on Hugging Face.
pub const SAM_MODEL: &str = "facebook/sam2.1-hiera-tiny";
pub const RESNET_MODEL: &str = "timm/resnet50.a1_in1k";
pub const WEIGHTS: &str = "model.safetensors";
pub const RESNET_FEATURES: usize = 2048;
/// The side of the square that SAM 2 sees a frame as, unless the user says.
pub const USUAL_RESOLUTION: usize = 512;

// Section 4.2, for a detector's boxes.
const LEAST_SCORE: f32 = 0.35;
pub const SAME_THING_FROM: f32 = 0.5;
const MOST_CLICKS: usize = 100;
/// In one frame. Each one costs as much time as the first.
pub const MOST_ENTITIES: usize = 32;
const LONGEST_SIDE: f64 = 1920.0;

/// A video this short is one clip, and gets the frames that the network samples.
const LONGEST_CLIP_SECS: f64 = 10.0;
const FRAMES_OF_A_CLIP: usize = 16;
const FRAMES_A_SECOND: f64 = 4.0;

/// One entity in one frame, in pixels.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub rect: Option<Rect>,
    /// Clicks on it, and clicks on what it is not.
    pub inside: Vec<Point>,
    pub outside: Vec<Point>,
    pub is_absent: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    pub id: String,
    pub category: String,
    /// By frame.
    pub prompts: BTreeMap<u32, Prompt>,
    /// A detector's box may be of something that is already followed.
    pub is_detected: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default, deserialize_with = "lenient::optional_name")]
    id: Option<String>,
    #[serde(default, alias = "label", deserialize_with = "lenient::optional_name")]
    category: Option<String>,
    #[serde(default, deserialize_with = "lenient::whole")]
    frame: u32,
    #[serde(default, rename = "box", deserialize_with = "any_box")]
    rect: Option<Rect>,
    #[serde(default)]
    inside: Vec<Point>,
    #[serde(default)]
    outside: Vec<Point>,
    #[serde(default)]
    absent: bool,
    score: Option<f32>,
}

fn any_box<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Rect>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected left, top, right and bottom, as a list or as xmin, ymin, xmax and ymax")]
    enum Given {
        Sides(Rect),
        Named { xmin: f32, ymin: f32, xmax: f32, ymax: f32 },
    }
    Ok(Option::deserialize(deserializer)?.map(|given| match given {
        Given::Sides(rect) => rect,
        Given::Named { xmin, ymin, xmax, ymax } => [xmin, ymin, xmax, ymax].into(),
    }))
}

impl Prompt {
    /// Whether it picks something out by itself. Other prompts only correct what is being followed.
    pub fn begins(&self) -> bool {
        !self.is_absent && (self.rect.is_some() || !self.inside.is_empty())
    }
}

impl Entity {
    pub fn first_frame(&self) -> Option<u32> {
        self.prompts.iter().find(|(_, prompt)| prompt.begins()).map(|(&frame, _)| frame)
    }

    fn empty_track(&self) -> Track {
        Track { id: self.id.clone(), category: self.category.clone(), ..Track::default() }
    }

    pub fn track_of(&self, masks: &BTreeMap<u32, Mask>) -> Track {
        let boxed =
            masks.iter().filter_map(|(&frame, mask)| Some((frame, (Silhouette::of(mask)?.rect(), Some(mask.clone())))));
        let (frames, (boxes, masks)) = boxed.unzip();
        Track { frames, boxes, masks: Some(masks), ..self.empty_track() }
    }

    /// With its boxes as key frames: steady motion between two, and rest before the first and after the last.
    /// From a frame where it is absent, it stays so until the next box.
    pub fn box_at(&self, frame: u32) -> Option<Rect> {
        let is_key = |(_, prompt): &(&u32, &Prompt)| prompt.is_absent || prompt.rect.is_some();
        let shown = |(&at, prompt): (&u32, &Prompt)| Some((at, prompt.rect.filter(|_| !prompt.is_absent)?));
        let (before, after) =
            (self.prompts.range(..=frame).rfind(is_key), self.prompts.range(frame + 1..).find(is_key));
        let (start, from) = shown(before.or(after)?)?;
        let next = after.and_then(shown).filter(|_| before.is_some());
        Some(next.map_or(from, |(end, to)| from.towards(&to, (frame - start) as f32 / (end - start) as f32)))
    }

    pub fn interpolated(&self, frames: impl Iterator<Item = u32>) -> Track {
        let (frames, boxes) = frames.filter_map(|frame| Some((frame, self.box_at(frame)?))).unzip();
        Track { frames, boxes, ..self.empty_track() }
    }
}

/// How many frames of a video to look at, unless the user says.
pub fn usual_frame_count(secs: f64) -> usize {
    if secs <= LONGEST_CLIP_SECS { FRAMES_OF_A_CLIP } else { (FRAMES_A_SECOND * secs) as usize }
}

/// `count` frames spread from the first of `frames` to the last, and those among them that have a prompt.
pub fn frames_to_observe(frames: std::ops::Range<u32>, count: usize, entities: &[Entity]) -> Vec<u32> {
    let count = count.min(frames.len());
    let spread = (0..count)
        .map(|step| frames.start + ((step * (frames.len() - 1)) as f64 / (count - 1).max(1) as f64).round() as u32);
    let prompted = entities.iter().flat_map(|entity| entity.prompts.range(frames.clone())).map(|(&frame, _)| frame);
    spread.chain(prompted).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The size at which to decode a video's frames. Neither network gains from more.
pub fn working_size(size: [u32; 2]) -> [u32; 2] {
    let scale = (LONGEST_SIDE / f64::from(size[0].max(size[1]))).min(1.0);
    size.map(|side| ((f64::from(side) * scale).round() as u32).max(1))
}

/// `name`, or else the first of `name 2`, `name 3` and so on that is free.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name} {number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|it| !is_taken(it)).expect("there is no end to them")
}

/// Reads a prompts file, for a video of this size and length.
pub fn parse(text: &str, size: [u32; 2], length: u32) -> Result<Vec<Entity>, Error> {
    let entries: Vec<Entry> =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
            Error::at(error.path().to_string(), format_args!("{} (docs/video.md has the form)", error.inner()))
        })?;
    entries.iter().enumerate().try_for_each(|(index, entry)| entry.check(&format!("[{index}]"), size, length))?;
    let mut entities = Vec::<Entity>::new();
    for entry in surviving(&entries) {
        let is_taken = |name: &str| {
            entities.iter().any(|it| it.id == name) || entries.iter().any(|it| it.id.as_deref() == Some(name))
        };
        let id = entry.id.clone().unwrap_or_else(|| free_name(entry.category.as_deref().unwrap_or_default(), is_taken));
        let place = entities.iter().position(|it| it.id == id).unwrap_or_else(|| {
            let category = entry.category.clone().unwrap_or(id.clone());
            entities.push(Entity { id: id.clone(), category, is_detected: entry.is_detection(), ..Entity::default() });
            entities.len() - 1
        });
        entry.category.iter().for_each(|category| entities[place].category.clone_from(category));
        let prompt = entities[place].prompts.entry(entry.frame).or_default();
        require!(prompt.rect.and(entry.rect).is_none(), &id, "it has two boxes in frame {}", entry.frame);
        (prompt.rect, prompt.is_absent) = (prompt.rect.or(entry.rect), prompt.is_absent || entry.absent);
        prompt.inside.extend(&entry.inside);
        prompt.outside.extend(&entry.outside);
        require!(
            prompt.inside.len() + prompt.outside.len() <= MOST_CLICKS,
            &id,
            "over {MOST_CLICKS} clicks in a frame"
        );
    }
    require!(!entities.is_empty(), "prompts", "there is none, or none with a score of {LEAST_SCORE} or more");
    for entity in &entities {
        require!(entity.first_frame().is_some(), &entity.id, "it needs a `box` or a click `inside` in some frame");
    }
    Ok(entities)
}

/// Without the detections that are weak, or that overlap a stronger one.
fn surviving(entries: &[Entry]) -> Vec<&Entry> {
    let (mut detections, given): (Vec<_>, Vec<_>) = entries.iter().partition(|it| it.is_detection());
    detections.retain(|it| it.score >= Some(LEAST_SCORE));
    detections.sort_by(|a, b| a.frame.cmp(&b.frame).then(b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0))));
    let mut kept = Vec::<&Entry>::new();
    for entry in detections {
        let mut rivals = kept.iter().rev().take_while(|other| other.frame == entry.frame);
        if !rivals.any(|other| entry.rect.zip(other.rect).is_some_and(|(a, b)| a.overlap(&b) > SAME_THING_FROM)) {
            kept.push(entry);
        }
    }
    [given, kept].concat()
}

impl Entry {
    fn is_detection(&self) -> bool {
        self.score.is_some() && self.id.is_none()
    }

    fn check(&self, place: &str, [width, height]: [u32; 2], length: u32) -> Result<(), Error> {
        let Self { frame, rect, inside, outside, .. } = self;
        // It is dropped, whatever else it says.
        if self.is_detection() && self.score.is_some_and(|it| (0.0..LEAST_SCORE).contains(&it)) {
            return Ok(());
        }
        require!(self.id.is_some() || self.category.is_some(), place, "expected a `category` or an `id`");
        require!(*frame < length, place, "frame {frame} is past the video, whose frames are 0 to {}", length - 1);
        let has_content = rect.is_some() || self.score.is_none() && (inside.len() + outside.len() > 0 || self.absent);
        require!(has_content, place, "expected a `box`, or without a score `inside`, `outside` or `absent`");
        require!(self.score.is_none_or(|it| (0.0..=1.0).contains(&it)), place, "expected a score from 0 to 1");
        let is_in_picture = |[x, y]: &Point| (0.0..=width as f32).contains(x) && (0.0..=height as f32).contains(y);
        let is_placed = inside.iter().chain(outside).chain(&rect.map(|it| it.centre())).all(is_in_picture);
        require!(is_placed, place, "it lies outside the picture, which is {width}x{height} as displayed");
        let is_a_box = rect.is_none_or(|it| it.size().iter().all(|&side| side >= 1.0));
        require!(is_a_box, place, "expected a box as left, top, right and bottom, in pixels");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detections_are_thresholded_and_suppressed_and_an_id_gathers_its_prompts() {
        let text = r#"[
            {"label": "cup", "score": 0.5, "box": [0, 0, 10, 12]}, {"label": "mug", "score": 0.9, "box": [0, 0, 10, 10]},
            {"label": "mug", "score": 0.35, "box": [5, 0, 15, 10]}, {"label": "pen", "score": 0.34, "box": [50, 0, 60, 9]},
            {"id": "mug", "frame": 3, "inside": [[1, 2]]}, {"id": "mug", "frame": 5, "absent": true}]"#;
        let entities = parse(text, [99, 99], 9).unwrap();
        let found = Vec::from_iter(entities.iter().map(|it| (it.id.as_str(), it.prompts.len(), it.is_detected)));
        assert_eq!(found, [("mug", 2, false), ("mug 2", 1, true), ("mug 3", 1, true)]);
        assert!(parse(text, [99, 99], 5).unwrap_err().to_string().starts_with("[5]: frame 5 is past"));
        assert!(
            parse(r#"[{"id": 1, "box": [0.1, 0.1, 0.5, 0.5]}]"#, [99, 99], 9)
                .unwrap_err()
                .to_string()
                .contains("in pixels")
        );
    }

    #[test]
    fn key_frames_are_joined_held_at_the_ends_and_broken_by_absence() {
        let key = |left: f32| Prompt { rect: Some([left, 0.0, left + 1.0, 1.0].into()), ..Prompt::default() };
        let absent = Prompt { is_absent: true, ..Prompt::default() };
        let entity = Entity {
            prompts: [(1, key(10.0)), (3, key(20.0)), (5, absent), (7, key(0.0))].into(),
            ..Entity::default()
        };
        let track = entity.interpolated(0..9);
        assert_eq!(track.frames, [0, 1, 2, 3, 4, 7, 8]);
        assert_eq!(Vec::from_iter(track.boxes.iter().map(|it| it.left)), [10.0, 10.0, 15.0, 20.0, 20.0, 0.0, 0.0]);
    }
}
