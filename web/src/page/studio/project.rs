//! All the work on one video, and the tracks file that it comes to.

use std::collections::BTreeMap;
use std::ops::Range;

use hypergrasp_tracks::prompts::{Entity, Prompt, USUAL_RESOLUTION, frames_to_observe, free_name, usual_frame_count};
use hypergrasp_tracks::{Mask, Recording, Segment, Track};
use serde::{Deserialize, Serialize};

use crate::video::Video;

/// A browser tells times and not frames, so a frame here is a thirtieth of a second, whatever the video's rate.
pub const FPS: f64 = 30.0;
/// Enough to follow one action by boxes.
const KEY_FRAMES: usize = 6;

/// Half a frame in, so that rounding cannot show the frame before.
pub fn secs_of(frame: u32) -> f64 {
    (f64::from(frame) + 0.5) / FPS
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Project {
    /// Under which it and its video are kept.
    pub key: String,
    pub name: String,
    pub size: [u32; 2],
    pub length: u32,
    pub trim: Range<u32>,
    pub uses_sam: bool,
    pub resolution: usize,
    /// Their ids are numbers, which stay when they are renamed.
    pub entities: Vec<Entity>,
    next_id: u32,
    pub segments: Vec<Segment>,
    /// By id and frame: what a prompt alone picks out.
    pub previews: BTreeMap<String, BTreeMap<u32, Mask>>,
    /// By id.
    pub tracked: BTreeMap<String, Tracked>,
    /// When it was last changed.
    pub touched_ms: f64,
}

/// With what it was made from, which tells whether it still holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tracked {
    pub from: Recipe,
    pub track: Track,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    prompts: BTreeMap<u32, Prompt>,
    observed: Vec<u32>,
    resolution: usize,
}

impl Project {
    pub fn new(video: &Video) -> Self {
        let length = ((video.secs * FPS).round() as u32).max(1);
        Self {
            key: format!("{} {} {length}", video.name, video.blob.size()),
            name: video.name.clone(),
            size: video.size,
            length,
            trim: 0..length,
            resolution: USUAL_RESOLUTION,
            ..Self::default()
        }
    }

    /// Returns its id.
    pub fn add(&mut self, category: &str) -> String {
        self.next_id += 1;
        self.entities.push(Entity { id: self.next_id.to_string(), category: category.into(), ..Entity::default() });
        self.next_id.to_string()
    }

    pub fn entity(&self, id: &str) -> Option<&Entity> {
        self.entities.iter().find(|entity| entity.id == id)
    }

    pub fn remove(&mut self, id: &str) {
        self.entities.retain(|entity| entity.id != id);
        self.previews.remove(id);
        self.tracked.remove(id);
    }

    /// A prompt that is left empty is dropped.
    pub fn prompt(&mut self, id: &str, frame: u32, change: impl FnOnce(&mut Prompt)) {
        let Some(entity) = self.entities.iter_mut().find(|entity| entity.id == id) else { return };
        change(entity.prompts.entry(frame).or_default());
        entity.prompts.retain(|_, prompt| *prompt != Prompt::default());
        self.previews.entry(id.into()).or_default().remove(&frame);
    }

    /// The frames that SAM 2 looks at, or those worth a box.
    pub fn stops(&self) -> Vec<u32> {
        let secs = self.trim.len() as f64 / FPS;
        let count = if self.uses_sam { usual_frame_count(secs) } else { KEY_FRAMES.max(secs as usize / 2) };
        frames_to_observe(self.trim.clone(), count, &self.entities)
    }

    /// Those that SAM 2 can begin within the trim, with only their prompts there.
    fn followed(&self) -> impl Iterator<Item = (Entity, Recipe)> {
        let observed = self.stops();
        self.entities.iter().filter_map(move |entity| {
            let prompts =
                BTreeMap::from_iter(entity.prompts.range(self.trim.clone()).map(|(&frame, it)| (frame, it.clone())));
            let entity = Entity { prompts: prompts.clone(), ..entity.clone() };
            entity
                .first_frame()
                .map(|_| (entity, Recipe { prompts, observed: observed.clone(), resolution: self.resolution }))
        })
    }

    pub fn untracked(&self) -> Vec<(Entity, Recipe)> {
        self.followed()
            .filter(|(entity, recipe)| self.tracked.get(&entity.id).is_none_or(|it| it.from != *recipe))
            .collect()
    }

    /// A new prompt's own mask comes before what was tracked without it.
    pub fn mask_at(&self, entity: &Entity, frame: u32) -> Option<&Mask> {
        let prompt = entity.prompts.get(&frame);
        match self
            .tracked
            .get(&entity.id)
            .filter(|it| it.from.prompts.get(&frame) == prompt || prompt.is_none_or(|it| !it.begins()))
        {
            _ if prompt.is_some_and(|it| it.is_absent) => None,
            Some(Tracked { track, .. }) => track.masks.as_ref()?[track.index_of(frame)?].as_ref(),
            None => self.previews.get(&entity.id)?.get(&frame),
        }
    }

    /// What is still to do before there are tracks, if anything.
    pub fn obstacle(&self) -> Option<&'static str> {
        let has_box = |entity: &Entity| entity.prompts.values().any(|prompt| prompt.rect.is_some());
        match self.uses_sam {
            false => (!self.entities.iter().any(has_box)).then_some("Draw a box first."),
            true if self.followed().next().is_none() => {
                Some("Click a hand or a thing first, within the part that is kept.")
            }
            true => (!self.untracked().is_empty()).then_some("Press Track first."),
        }
    }

    pub fn recording(&self) -> Result<Recording, &'static str> {
        self.obstacle().map_or(Ok(()), Err)?;
        let (observed, found): (_, Vec<_>) = match self.uses_sam {
            true => (
                self.stops(),
                self.followed().map(|(it, _)| (self.tracked[&it.id].track.clone(), it.category)).collect(),
            ),
            false => (
                self.trim.clone().collect(),
                self.entities.iter().map(|it| (it.interpolated(self.trim.clone()), it.category.clone())).collect(),
            ),
        };
        let mut tracks = Vec::<Track>::new();
        for (track, name) in found.into_iter().filter(|(track, _)| !track.frames.is_empty()) {
            let category = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("thing");
            let id = free_name(category, |name| tracks.iter().any(|track| track.id == name));
            tracks.push(Track { id, category: category.into(), ..track });
        }
        let within_trim = |segment: &Segment| {
            let (start, end) = (segment.start.max(self.trim.start), segment.end.min(self.trim.end));
            let label = segment.label.as_deref().map(str::trim).filter(|label| !label.is_empty()).map(String::from);
            (start < end).then(|| Segment { start, end, label, ..Segment::default() })
        };
        let mut segments = Vec::from_iter(self.segments.iter().filter_map(within_trim));
        if segments.is_empty() {
            segments.push(Segment { start: self.trim.start, end: self.trim.end, ..Segment::default() });
        }
        let [width, height] = self.size;
        let (video, observed) = (Some(self.name.clone()), Some(observed).filter(|it| it.len() < self.length as usize));
        Ok(Recording {
            width,
            height,
            fps: FPS,
            length: self.length,
            video,
            observed,
            segments,
            tracks,
            ..Recording::default()
        })
    }

    /// The video's name, with another ending.
    pub fn file_name(&self, ending: &str) -> String {
        format!("{}.{ending}", self.name.rsplit_once('.').map_or(&*self.name, |(stem, _)| stem))
    }
}
