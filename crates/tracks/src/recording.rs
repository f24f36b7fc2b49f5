//! The tracks file. `docs/tracks.md` is its specification.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::appearance::Appearance;
use crate::layout::{GivenLayout, Keypoint};
use crate::silhouette::Silhouette;
use crate::{Error, Mask, Rect, associate, lenient, validate};

pub const FORMAT: &str = "hypergrasp-tracks";
pub const VERSION: u32 = 1;

/// The names of fields that the format does not have. They are reported, since most are misspellings.
pub type UnknownFields = BTreeMap<String, IgnoredAny>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recording {
    /// Zero for skeletons that are in no picture.
    #[serde(default, deserialize_with = "lenient::whole", skip_serializing_if = "is_zero")]
    pub width: u32,
    #[serde(default, deserialize_with = "lenient::whole", skip_serializing_if = "is_zero")]
    pub height: u32,
    pub fps: f64,
    #[serde(deserialize_with = "lenient::whole")]
    pub length: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional_name", skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
    #[serde(default, deserialize_with = "lenient::optional_wholes", skip_serializing_if = "Option::is_none")]
    pub observed: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<Vec<f64>>,
    #[serde(rename = "appearance", skip_serializing_if = "Option::is_none")]
    pub appearance_file: Option<String>,
    #[serde(skip)]
    pub appearance: Option<Appearance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<GivenLayout>,
    #[serde(default)]
    pub segments: Vec<Segment>,
    pub tracks: Vec<Track>,
    #[serde(flatten, skip_serializing)]
    pub unknown: UnknownFields,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Train,
    Val,
    Test,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Track {
    /// Empty for loose detections, which [`Recording::parse_with`] links into tracks.
    #[serde(default, deserialize_with = "lenient::name", skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(deserialize_with = "lenient::name")]
    pub category: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(deserialize_with = "lenient::wholes")]
    pub frames: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub boxes: Vec<Rect>,
    /// By entry and joint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keypoints: Option<Arc<[Vec<Keypoint>]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keypoint_scores: Option<Vec<Vec<f32>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masks: Option<Vec<Option<Mask>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scores: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positions: Option<Vec<[f32; 3]>>,
    /// For each of `frames`, its row in the recording's appearance file.
    #[serde(skip)]
    pub appearance_rows: Option<Vec<u32>>,
    #[serde(flatten, skip_serializing)]
    pub unknown: UnknownFields,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Segment {
    #[serde(deserialize_with = "lenient::whole")]
    pub start: u32,
    #[serde(deserialize_with = "lenient::whole")]
    pub end: u32,
    #[serde(default, deserialize_with = "lenient::optional_name", skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Role to track id.
    #[serde(default, deserialize_with = "lenient::names_by_key", skip_serializing_if = "BTreeMap::is_empty")]
    pub roles: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Parts>,
    #[serde(flatten, skip_serializing)]
    pub unknown: UnknownFields,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub verbs: Vec<String>,
    pub prepositions: Vec<String>,
    pub nouns: Vec<String>,
}

/// What a model is to name: a segment's label, or one of its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Label,
    Verbs,
    Prepositions,
    Nouns,
}

impl Target {
    pub const PARTS: [Self; 3] = [Self::Verbs, Self::Prepositions, Self::Nouns];

    pub fn name(self) -> &'static str {
        ["label", "verbs", "prepositions", "nouns"][self as usize]
    }

    /// Several words make one class, and so does none.
    pub fn of(self, segment: &Segment) -> Option<String> {
        let words = match self {
            Self::Label => return segment.label.clone(),
            Self::Verbs => &segment.parts.as_ref()?.verbs,
            Self::Prepositions => &segment.parts.as_ref()?.prepositions,
            Self::Nouns => &segment.parts.as_ref()?.nouns,
        };
        Some(if words.is_empty() { "none".into() } else { words.join(" + ") })
    }
}

fn is_zero(side: &u32) -> bool {
    *side == 0
}

impl Recording {
    /// Reads a tracks file without its appearance features.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, |_| Ok(()))
    }

    /// Reads a tracks file. `attach` may call [`Self::attach_appearance`], in time for the features to guide linking.
    pub fn parse_with<E: From<Error>>(text: &str, attach: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<Self, E> {
        let mut recording = validate::read(text)?;
        attach(&mut recording)?;
        associate::link_loose_detections(&mut recording)?;
        validate::check_role_overrides(&recording)?;
        Ok(recording)
    }

    /// With its tracks as the file lists them: loose detections are not linked.
    pub fn parse_unlinked(text: &str) -> Result<Self, Error> {
        validate::read(text)
    }

    /// For a recording made in code: the checks that reading its file would make.
    pub fn check(&self) -> Result<(), Error> {
        validate::check(self).and_then(|()| validate::check_role_overrides(self))
    }

    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct File<'a> {
            format: &'a str,
            version: u32,
            #[serde(flatten)]
            recording: &'a Recording,
        }
        serde_json::to_string(&File { format: FORMAT, version: VERSION, recording: self }).expect("plain data")
    }

    /// What gets a prediction: each segment, or else the whole recording.
    pub fn segments_or_whole(&self) -> Vec<Segment> {
        match self.segments.is_empty() {
            true => vec![Segment { end: self.length, ..Segment::default() }],
            false => self.segments.clone(),
        }
    }

    /// Width over height.
    pub fn aspect(&self) -> f32 {
        if self.width == 0 { 4.0 / 3.0 } else { self.width as f32 / self.height as f32 }
    }

    pub fn size(&self) -> [f32; 2] {
        [self.width as f32, self.height as f32]
    }
}

impl Track {
    /// The place of `frame` in this track's lists.
    pub fn index_of(&self, frame: u32) -> Option<usize> {
        self.frames.binary_search(&frame).ok()
    }

    pub fn silhouette(&self, index: usize) -> Option<Silhouette> {
        Silhouette::of(self.masks.as_ref()?[index].as_ref()?)
    }

    /// Annotations have no confidence, and count as certain (section 3.2).
    pub fn score(&self, index: usize) -> f32 {
        self.scores.as_ref().map_or(1.0, |scores| scores[index])
    }

    /// The same track, in only the frames that `keep` accepts.
    pub fn filtered(&self, mut keep: impl FnMut(u32) -> bool) -> Self {
        let (id, category, role) = (self.id.clone(), self.category.clone(), self.role.clone());
        let mut kept = Self { id, category, role, ..Self::default() };
        (0..self.frames.len()).filter(|&index| keep(self.frames[index])).for_each(|index| kept.push_from(self, index));
        kept
    }

    /// Appends entry `index` of `source`. An optional list that only some entries have gets its neutral value.
    pub(crate) fn push_from(&mut self, source: &Track, index: usize) {
        let before = self.frames.len();
        self.frames.push(source.frames[index]);
        self.boxes.push(source.boxes[index]);
        if self.masks.is_some() || source.masks.is_some() {
            let mask = source.masks.as_ref().and_then(|masks| masks[index].clone());
            self.masks.get_or_insert_with(|| vec![None; before]).push(mask);
        }
        if self.scores.is_some() || source.scores.is_some() {
            self.scores.get_or_insert_with(|| vec![1.0; before]).push(source.score(index));
        }
        push_if_complete(&mut self.positions, source.positions.as_ref().map(|list| list[index]), before);
        push_if_complete(&mut self.appearance_rows, source.appearance_rows.as_ref().map(|list| list[index]), before);
    }
}

/// For lists with no neutral value: one missing entry discards the list.
fn push_if_complete<T>(list: &mut Option<Vec<T>>, value: Option<T>, entries_before: usize) {
    let earlier = if entries_before == 0 { Some(Vec::new()) } else { list.take() };
    *list = earlier.zip(value).map(|(mut earlier, value)| {
        earlier.push(value);
        earlier
    });
}
