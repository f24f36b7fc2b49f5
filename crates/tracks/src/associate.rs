//! Links detections that have no id into tracks (section 3.2): by overlap, appearance and displacement.

use std::collections::{BTreeMap, HashSet};

use crate::error::require;
use crate::geometry::{minus, norm};
use crate::schema::canonical;
use crate::silhouette::Silhouette;
use crate::{Error, Recording, Rect, Track};

// The paper names the three cues and no thresholds; these are ours.
/// A track waits this long for a detector that missed it, and always for the next observed frame.
const PATIENCE_SECS: f64 = 1.0;
/// A centre moves at most this share of the picture's diagonal from one sighting to the next.
const MAX_DISPLACEMENT: f32 = 0.25;
/// Of one category in one frame. Matching takes the square of this.
const MAX_DETECTIONS: usize = 1_000;

struct Detection {
    rect: Rect,
    silhouette: Option<Silhouette>,
    appearance: Vec<f32>,
}

struct OpenTrack {
    index: usize,
    last: Detection,
    last_ordinal: usize,
}

/// A loose track and a place in its lists.
type Entry<'a> = (&'a Track, usize);

pub(crate) fn link_loose_detections(recording: &mut Recording) -> Result<(), Error> {
    let loose: Vec<_> = recording.tracks.extract_if(.., |track| track.id.is_empty()).collect();
    let mut by_kind: BTreeMap<_, BTreeMap<u32, Vec<Entry>>> = BTreeMap::new();
    for track in &loose {
        let by_frame = by_kind.entry((canonical(&track.category), &track.role)).or_default();
        for (index, &frame) in track.frames.iter().enumerate() {
            by_frame.entry(frame).or_default().push((track, index));
        }
    }
    let mut taken: HashSet<_> = recording.tracks.iter().map(|track| track.id.clone()).collect();
    for ((category, _), by_frame) in by_kind {
        let mut free_ids = (1..).map(|number| format!("{category} {number}")).filter(|id| taken.insert(id.clone()));
        for track in link(recording, by_frame)? {
            recording.tracks.push(Track { id: free_ids.next().expect("endless"), ..track });
        }
    }
    Ok(())
}

fn link(recording: &Recording, by_frame: BTreeMap<u32, Vec<Entry>>) -> Result<Vec<Track>, Error> {
    let mut read_row = recording.appearance.as_ref().map(|appearance| appearance.reader()).transpose()?;
    let width = recording.appearance.as_ref().map_or(0, |appearance| appearance.width);
    let (mut tracks, mut open) = (Vec::<Track>::new(), Vec::<OpenTrack>::new());
    for (frame, entries) in by_frame {
        require!(
            entries.len() <= MAX_DETECTIONS,
            format_args!("frame {frame}"),
            "the limit is {MAX_DETECTIONS} detections of one category without an id"
        );
        let ordinal = recording.observed_before(frame);
        let waited = |track: &OpenTrack| recording.time_at(ordinal) - recording.time_at(track.last_ordinal);
        open.retain(|track| track.last_ordinal + 1 == ordinal || waited(track) <= PATIENCE_SECS);

        let mut detections = Vec::new();
        for &(source, index) in &entries {
            let mut appearance = vec![0.0; width];
            if let (Some(read_row), Some(rows)) = (&mut read_row, &source.appearance_rows) {
                read_row(rows[index], &mut appearance)?;
            }
            detections.push(Detection { rect: source.boxes[index], silhouette: source.silhouette(index), appearance });
        }
        let matches = best_matches(&open, &detections, norm(recording.size()));
        for ((last, (source, entry)), matched) in detections.into_iter().zip(entries).zip(matches) {
            let index = matched.map_or(tracks.len(), |matched| open[matched].index);
            let continued = OpenTrack { index, last, last_ordinal: ordinal };
            if let Some(matched) = matched {
                open[matched] = continued;
            } else {
                open.push(continued);
                tracks.push(Track { category: source.category.clone(), role: source.role.clone(), ..Track::default() });
            }
            tracks[index].push_from(source, entry);
        }
    }
    Ok(tracks)
}

/// For each detection, the open track that it continues. The most alike pairs are matched first.
fn best_matches(open: &[OpenTrack], detections: &[Detection], diagonal: f32) -> Vec<Option<usize>> {
    let mut pairs = Vec::new();
    for (track, candidate) in open.iter().enumerate() {
        for (detection, next) in detections.iter().enumerate() {
            pairs.extend(likeness(&candidate.last, next, diagonal).map(|likeness| (likeness, track, detection)));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut matches, mut continued) = (vec![None; detections.len()], vec![false; open.len()]);
    for (_, track, detection) in pairs {
        if matches[detection].is_none() && !continued[track] {
            (matches[detection], continued[track]) = (Some(track), true);
        }
    }
    matches
}

fn likeness(a: &Detection, b: &Detection, diagonal: f32) -> Option<f32> {
    let nearness = 1.0 - norm(minus(a.rect.centre(), b.rect.centre())) / (diagonal * MAX_DISPLACEMENT);
    if nearness < 0.0 {
        return None;
    }
    let (shared, both) = match (&a.silhouette, &b.silhouette) {
        (Some(a), Some(b)) => (a.shared_area(b), a.area() + b.area()),
        _ => (a.rect.shared_area(&b.rect), a.rect.area() + b.rect.area()),
    };
    let dot = |a: &Detection, b: &Detection| a.appearance.iter().zip(&b.appearance).map(|(a, b)| a * b).sum::<f32>();
    let cosine = dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f32::EPSILON);
    Some(shared / (both - shared).max(f32::EPSILON) + cosine + nearness)
}
