//! Everything that a tracks file must satisfy, so that later stages can index without checking.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use serde_json::error::Category;

use crate::error::require;
use crate::layout::Keypoint;
use crate::recording::{FORMAT, VERSION};
use crate::{Error, Recording, Rect, Track};

pub const MAX_FILE_BYTES: u64 = 1 << 30;
pub const MAX_SIDE_PIXELS: u32 = 32_768;
pub const MAX_FRAMES: u32 = 100_000_000;
pub const MAX_TRACKS: usize = 1_000_000;

/// For callers to ask before they read a file.
pub fn check_file_size(bytes: u64) -> Result<(), Error> {
    require!(bytes <= MAX_FILE_BYTES, "too large", "the file has {bytes} bytes and the limit is 1 GiB; split it");
    Ok(())
}

pub(crate) fn read(text: &str) -> Result<Recording, Error> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<String>,
        version: Option<f64>,
    }
    // The header goes first: a foreign or newer file would otherwise fail on some field that explains nothing.
    let header: Header = serde_json::from_str(text).map_err(|error| match error.classify() {
        Category::Eof => Error::at("the file is cut short", error),
        Category::Syntax => Error::at("invalid JSON (which has no NaN or Infinity)", error),
        _ => Error::at("not a tracks file", error),
    })?;
    require!(header.format.as_deref() == Some(FORMAT), "not a tracks file", r#"it lacks "format": "{FORMAT}""#);
    let version = header.version.ok_or_else(|| Error::at("version", format_args!("missing; expected {VERSION}")))?;
    require!(
        version == f64::from(VERSION),
        "version",
        "found {version}, but this Hypergrasp reads {VERSION}; update Hypergrasp"
    );

    let mut recording: Recording = serde_json::from_str(text).or_else(|_| {
        // Tracking the path is slow, so only a failed file is read that way.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(Error::whole)
    })?;
    recording.unknown.retain(|name, _| name != "format" && name != "version");
    check(&recording)?;
    Ok(recording)
}

pub(crate) fn check(recording: &Recording) -> Result<(), Error> {
    let &Recording { width, height, fps, length, .. } = recording;
    let is_skeleton = recording.is_skeleton();
    for (name, side) in
        [("width", width), ("height", height)].into_iter().filter(|_| !is_skeleton || (width, height) != (0, 0))
    {
        require!((1..=MAX_SIDE_PIXELS).contains(&side), name, "expected 1 to {MAX_SIDE_PIXELS} pixels, found {side}");
    }
    require!((1e-3..=1e5).contains(&fps), "fps", "expected 0.001 to 100000 frames a second, found {fps}");
    require!((1..=MAX_FRAMES).contains(&length), "length", "expected 1 to {MAX_FRAMES} frames, found {length}");
    require!(recording.tracks.len() <= MAX_TRACKS, "tracks", "the limit is {MAX_TRACKS} tracks in a file");

    if let Some(observed) = &recording.observed {
        require!(observed.is_sorted_by(|a, b| a < b), "observed", "the frames must increase");
        require!(observed.last().is_none_or(|&last| last < length), "observed", "the frames must be below {length}");
    }
    if let Some(times) = &recording.times {
        let (found, expected) = (times.len(), recording.observed_count());
        require!(found == expected, "times", "expected one for each of the {expected} observed frames, found {found}");
        require!(times.is_sorted_by(|a, b| a < b), "times", "the times must increase");
    }
    if let Some(name) = &recording.appearance_file {
        let beside = !name.is_empty() && !name.contains(['/', '\\', ':']);
        require!(beside, "appearance", "expected the name of a file beside this one, found {name:?}");
    }
    let mut ids = HashSet::new();
    for (index, track) in recording.tracks.iter().enumerate() {
        let place = format!("tracks[{index}] ({:?})", if track.id.is_empty() { &track.category } else { &track.id });
        require!(track.id.is_empty() || ids.insert(&track.id), place, "an earlier track has the same id");
        check_track(recording, track, is_skeleton, &place)?;
    }
    recording.check_keypoints()?;
    for (index, segment) in recording.segments.iter().enumerate() {
        let (start, end) = (segment.start, segment.end);
        require!(
            start < end && end <= length,
            format_args!("segments[{index}]"),
            "expected start < end <= {length} (frames count from 0, and `end` is excluded), found {start} to {end}"
        );
    }
    Ok(())
}

fn check_track(recording: &Recording, track: &Track, is_skeleton: bool, place: &str) -> Result<(), Error> {
    let &Recording { width, height, length, .. } = recording;
    let frames = track.frames.len();
    for (name, found) in [
        ("boxes", (!is_skeleton).then_some(track.boxes.len())),
        ("masks", track.masks.as_ref().map(Vec::len)),
        ("scores", track.scores.as_ref().map(Vec::len)),
        ("positions", track.positions.as_ref().map(Vec::len)),
    ] {
        let found = found.unwrap_or(frames);
        require!(found == frames, place, "expected one of `{name}` for each of the {frames} frames, found {found}");
    }
    for (index, &frame) in track.frames.iter().enumerate() {
        let place = format_args!("{place}, frame {frame}");
        require!(frame < length, place, "the recording has only {length} frames, counted from 0");
        let in_order = track.id.is_empty() || index == 0 || track.frames[index - 1] < frame;
        require!(in_order, place, "a track's frames must increase, but this follows {}", track.frames[index - 1]);
        let observed = recording.observed.as_ref().is_none_or(|observed| observed.binary_search(&frame).is_ok());
        require!(observed, place, "this frame is not listed in `observed`");
        let Some(&rect) = track.boxes.get(index) else { continue };
        let sides: [f32; 4] = rect.into();
        let near = sides.iter().all(|side| side.abs() <= 10.0 * MAX_SIDE_PIXELS as f32);
        require!(near, place, "the box {sides:?} is far outside the picture");
        let upright = rect.left <= rect.right && rect.top <= rect.bottom;
        require!(upright, place, "the box {sides:?} is inverted; expected left, top, right, bottom, not a size");
        let position = track.positions.as_ref().map_or([0.0; 3], |positions| positions[index]);
        require!(position.iter().all(|it| it.abs() <= 1e6), place, "the position {position:?} is not in metres");
        let score = track.score(index);
        require!((0.0..=1.0).contains(&score), place, "expected a score from 0 to 1, found {score}");
        if let Some(mask) = track.masks.as_ref().and_then(|masks| masks[index].as_ref()) {
            let size = [mask.height(), mask.width()];
            require!(size == [height, width], place, "expected a mask of size [{height}, {width}], found {size:?}");
        }
    }
    Ok(())
}

pub(crate) fn check_role_overrides(recording: &Recording) -> Result<(), Error> {
    let ids: HashSet<_> = recording.tracks.iter().map(|track| &track.id).collect();
    for (index, segment) in recording.segments.iter().enumerate() {
        let mut used = HashSet::new();
        for (role, id) in &segment.roles {
            let place = format_args!("segments[{index}].roles");
            require!(ids.contains(id), place, "{role:?} is given to {id:?}, but no track has that id");
            require!(used.insert(id), place, "{id:?} is given two roles");
        }
    }
    Ok(())
}

/// What is allowed, but more often a mistake than meant.
pub fn warnings(recording: &Recording) -> Vec<String> {
    let Recording { width, height, tracks, segments, .. } = recording;
    let unknown: BTreeSet<_> = (recording.unknown.keys())
        .chain(tracks.iter().flat_map(|track| track.unknown.keys()))
        .chain(segments.iter().flat_map(|segment| segment.unknown.keys()))
        .collect();
    let mut warnings: Vec<_> = unknown.iter().map(|name| format!("The unknown field {name:?} is ignored.")).collect();

    let boxes = || tracks.iter().flat_map(|track| &track.boxes);
    let picture = Rect::from([0.0, 0.0, *width as f32, *height as f32]);
    let outside = boxes().filter(|rect| rect.gap(&picture) > 0.0).count();
    if outside > 0 {
        warnings.push(format!("{outside} boxes lie wholly outside the {width}x{height} picture."));
    }
    if boxes().next().is_some() && *width > 4 && boxes().all(|rect| rect.right <= 1.5 && rect.bottom <= 1.5) {
        warnings.push("Every box lies in the first pixel: boxes must be in pixels, not fractions.".into());
    }
    let is_outside =
        |it: &&Keypoint| it.2.is_none() && *width > 0 && Rect::around([it.0, it.1], [0.0; 2]).gap(&picture) > 0.0;
    let outside =
        tracks.iter().flat_map(|it| it.keypoints.iter()).flat_map(|it| it.iter().flatten()).filter(is_outside).count();
    if outside > 0 {
        warnings.push(format!("{outside} keypoints lie outside the {width}x{height} picture."));
    }
    let frames = || tracks.iter().flat_map(|track| track.frames.windows(2));
    if recording.observed.is_none() && frames().next().is_some() && frames().all(|pair| pair[1] - pair[0] > 1) {
        warnings.push("No track has two frames in a row: if frames were skipped, list the rest in `observed`.".into());
    }
    warnings
}

/// Whether the text is sound JSON that does not try to be a tracks file.
pub fn is_other_json(text: &str) -> bool {
    let tries = |json: serde_json::Value| json["format"] == FORMAT || json.get("tracks").is_some();
    serde_json::from_str(text).is_ok_and(|json| !tries(json))
}
