//! Sightings in any order, on their way to a recording.

use std::collections::{BTreeMap, BTreeSet};

use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::schema::canonical;
use hypergrasp_tracks::silhouette::Silhouette;
use hypergrasp_tracks::validate::{MAX_FRAMES, MAX_SIDE_PIXELS};
use hypergrasp_tracks::{Mask, Recording, Rect, Track};

use crate::job::{Job, Parsed};

/// In one recording. Interpolation could otherwise make billions of a few lines.
const MAX_SIGHTINGS: usize = 3_000_000;

#[derive(Clone, PartialEq)]
pub(crate) struct Seen {
    pub rect: Rect,
    pub mask: Option<Mask>,
    pub score: Option<f32>,
}

impl From<Rect> for Seen {
    fn from(rect: Rect) -> Self {
        Self { rect, mask: None, score: None }
    }
}

impl Seen {
    /// `None` for an empty one.
    pub fn of_mask(mask: Mask) -> Option<Self> {
        Some(Self { rect: Silhouette::of(&mask)?.rect(), mask: Some(mask), score: None })
    }
}

pub(crate) fn bounds(points: impl IntoIterator<Item = Point>) -> Option<Rect> {
    points.into_iter().map(|point| Rect::around(point, [0.0; 2])).reduce(|all, next| all.union(&next))
}

/// From left, top, width and height.
pub(crate) fn sized([left, top, width, height]: [f32; 4]) -> Rect {
    [left, top, left + width, top + height].into()
}

/// The box around one that is turned clockwise about a point.
pub(crate) fn turned(rect: Rect, [x, y]: Point, degrees: f32) -> Rect {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let corners = [rect.left - x, rect.right - x]
        .into_iter()
        .flat_map(|a| [rect.top - y, rect.bottom - y].map(|b| [x + a * cos - b * sin, y + a * sin + b * cos]));
    bounds(corners).filter(|_| degrees != 0.0).unwrap_or(rect)
}

pub(crate) fn checked_size(size: [u32; 2]) -> Parsed<[u32; 2]> {
    let is_sound = size.iter().all(|side| (1..=MAX_SIDE_PIXELS).contains(side));
    is_sound
        .then_some(size)
        .ok_or(format!("expected a picture with sides of 1 to {MAX_SIDE_PIXELS} pixels, found {size:?}"))
}

/// Each with its frame.
type Sightings = Vec<(u32, Seen)>;

#[derive(Default)]
pub(crate) struct Sheet {
    /// By id, and for those without one by category.
    tracks: BTreeMap<(String, String), (Track, Sightings)>,
    count: usize,
    /// Sightings whose category is not their track's.
    renamed: usize,
    /// Whether the file says which frames were looked at.
    is_listed: bool,
    /// The frames that were looked at. Left empty, they are all, or every Nth where all that was seen is so spaced.
    pub observed: BTreeSet<u32>,
    pub length: u32,
}

impl Sheet {
    /// With an empty id it is a loose detection. A track keeps its first category.
    pub fn add(&mut self, [id, category]: [&str; 2], frame: u32, seen: impl Into<Seen>) -> Parsed<&mut Track> {
        let seen = seen.into();
        let sides = <[f32; 4]>::from(seen.rect);
        if !sides.iter().all(|it| it.is_finite()) || seen.rect.size().iter().any(|&it| it < 0.0) {
            return Err(format!("expected a box with a width and a height of 0 or more, found the sides {sides:?}"));
        }
        self.count += 1;
        if frame >= MAX_FRAMES || self.count > MAX_SIGHTINGS {
            return Err(format!(
                "the limits are {MAX_FRAMES} frames and {MAX_SIGHTINGS} boxes in a recording; split it"
            ));
        }
        let fresh = || (Track { id: id.into(), category: category.into(), ..Track::default() }, Vec::new());
        let (track, sightings) =
            self.tracks.entry((id.into(), if id.is_empty() { category } else { "" }.into())).or_insert_with(fresh);
        self.renamed += usize::from(track.category != category && canonical(&track.category) != canonical(category));
        sightings.push((frame, seen));
        Ok(track)
    }

    /// Our own exports list the frames that were looked at.
    pub fn observe_listed(&mut self, list: Option<&str>) {
        self.is_listed = list.is_some();
        self.observed.extend(list.unwrap_or_default().split_whitespace().filter_map(|it| it.parse::<u32>().ok()));
    }

    /// The boxes of the frames between two, in steps of `every`.
    pub fn add_between(
        &mut self,
        names: [&str; 2],
        [(start, from), (end, to)]: [(u32, Rect); 2],
        every: u32,
    ) -> Parsed<()> {
        let mut frames = (start..end).step_by(every.max(1) as usize).skip(1);
        frames.try_for_each(|frame| {
            self.add(names, frame, from.towards(&to, (frame - start) as f32 / (end - start) as f32)).map(drop)
        })
    }

    pub fn finish(mut self, job: &Job, size: Option<[u32; 2]>, fps: Option<f64>) -> Parsed<Recording> {
        let mut tracks = Vec::new();
        job.skip(self.renamed, "changes of category within a track, which keeps its first");
        for (mut track, mut sightings) in self.tracks.into_values() {
            sightings.sort_by_key(|it| it.0);
            let (before, mut kept) = (sightings.len(), Sightings::new());
            for sighting in sightings {
                let mut rivals = kept.iter().rev().take_while(|it| it.0 == sighting.0).take(100).peekable();
                match (rivals.peek().is_some(), rivals.any(|it| *it == sighting)) {
                    (_, true) => {}
                    (true, _) if !track.id.is_empty() => {
                        return Err(format!(
                            "{:?} has two different boxes in frame {}; each id needs one box a frame",
                            track.id, sighting.0
                        ));
                    }
                    _ => kept.push(sighting),
                }
            }
            job.skip(before - kept.len(), "boxes that are there twice");
            track.scores = kept
                .iter()
                .any(|it| it.1.score.is_some())
                .then(|| kept.iter().map(|it| it.1.score.unwrap_or(1.0).clamp(0.0, 1.0)).collect());
            (track.frames, track.boxes) = kept.iter().map(|(frame, seen)| (*frame, seen.rect)).unzip();
            track.masks =
                kept.iter().any(|it| it.1.mask.is_some()).then(|| kept.into_iter().map(|it| it.1.mask).collect());
            tracks.push(track);
        }
        let seen = BTreeSet::from_iter(tracks.iter().flat_map(|track| track.frames.iter().copied()));
        let spacing = seen.iter().zip(seen.iter().skip(1)).fold(0, |spacing, (a, b)| common_divisor(spacing, b - a));
        let is_spaced = self.observed.is_empty() && !self.is_listed && spacing > 1 && seen.len() > 2;
        if is_spaced {
            job.note(format!("Boxes come only every {spacing} frames, so the frames between count as not looked at."));
        }
        if is_spaced || !self.observed.is_empty() {
            self.observed.extend(&seen);
        }
        let length = self.observed.last().max(seen.last()).map_or(1, |last| last.saturating_add(1)).max(self.length);
        let [width, height] = size.or(job.options.size).or(job.options.video.map(|it| it.0)).unwrap_or_else(|| {
            job.note("The files do not hold the picture's size, so it is taken as that of the boxes; `import --size` gives it.");
            let far = tracks.iter().flat_map(|track| &track.boxes).fold([1.0_f32; 2], |far, it| [far[0].max(it.right), far[1].max(it.bottom)]);
            far.map(|side| side.ceil() as u32)
        });
        let observed = Some(Vec::from_iter(self.observed)).filter(|it| (1..length as usize).contains(&it.len()));
        Ok(Recording { width, height, fps: job.fps(fps), length, observed, tracks, ..Recording::default() })
    }
}

fn common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
