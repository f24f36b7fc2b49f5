//! Label Studio's JSON export of a video project. Its frames count from 1, at the project's rate and not the video's.

use hypergrasp_tracks::Segment;
use serde::Deserialize;
use serde_json::Value;

use super::Named;
use crate::job::{Job, Parsed, stem};
use crate::json;
use crate::sheet::{Sheet, sized, turned};

#[derive(Deserialize)]
struct Task {
    data: serde_json::Map<String, Value>,
    #[serde(default)]
    annotations: Vec<Annotation>,
    #[serde(default)]
    predictions: Vec<Value>,
}

#[derive(Deserialize)]
struct Annotation {
    #[serde(default)]
    was_cancelled: bool,
    result: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    value: Content,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Content {
    #[serde(alias = "timelinelabels", alias = "choices")]
    labels: Vec<String>,
    frames_count: u32,
    duration: f64,
    sequence: Vec<Key>,
    ranges: Vec<Range>,
}

#[derive(Deserialize)]
struct Range {
    start: u32,
    end: u32,
}

#[derive(Deserialize)]
struct Key {
    frame: u32,
    #[serde(default)]
    time: f64,
    x: f32,
    y: f32,
    width: f32,
    height: f32,
    #[serde(default)]
    rotation: f32,
    enabled: Option<bool>,
}

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    let (tasks, size, mut found) = (json::parse::<Vec<Task>>(text)?, job.size()?, Vec::new());
    for (number, Task { data, annotations, predictions }) in tasks.into_iter().enumerate() {
        let predictions = predictions.into_iter().filter_map(|it| serde_json::from_value(it).ok());
        let mut given = annotations.into_iter().filter(|it| !it.was_cancelled).chain(predictions);
        let Some(Annotation { result, .. }) = given.next() else {
            job.skip(1, "tasks without an annotation");
            continue;
        };
        job.skip(given.count(), "annotations and predictions after a task's first");
        let (mut tracks, labels): (Vec<_>, Vec<_>) =
            result.into_iter().map(|it| it.value).partition(|it| !it.sequence.is_empty());
        let (mut sheet, mut fps) = (Sheet::default(), None);
        for (place, track) in tracks.iter_mut().enumerate() {
            track.sequence.sort_by_key(|key| key.frame);
            let last = &track.sequence[track.sequence.len() - 1];
            let rates = [f64::from(last.frame) / last.time, f64::from(track.frames_count) / track.duration];
            fps = fps.or(rates.into_iter().find(|it| it.is_normal()).map(|it| (100.0 * it).round() / 100.0));
            sheet.length = sheet.length.max(track.frames_count);
            add_track(&mut sheet, place + 1, track, size)
                .map_err(|problem| format!("task {}, box {}: {problem}", number + 1, place + 1))?;
        }
        sheet.length = labels.iter().flat_map(|it| &it.ranges).fold(sheet.length, |length, it| length.max(it.end));
        let mut recording = sheet.finish(job, Some(size), fps)?;
        // Another rate would put every box at another time.
        recording.fps = fps.unwrap_or(recording.fps);
        for Content { labels, ranges, .. } in labels.into_iter().filter(|it| !it.labels.is_empty()) {
            let spans = ranges.iter().map(|it| (it.start.saturating_sub(1), it.end.min(recording.length)));
            let spans = Vec::from_iter(
                spans.chain(ranges.is_empty().then_some((0, recording.length))).filter(|(start, end)| start < end),
            );
            recording.segments.extend(spans.into_iter().map(|(start, end)| Segment {
                start,
                end,
                label: Some(labels[0].clone()),
                ..Segment::default()
            }));
        }
        let address = data.get("video").into_iter().chain(data.values()).find_map(Value::as_str);
        recording.video =
            address.and_then(|it| it.rsplit(['/', '\\', '=']).next()).map(without_prefix).map(String::from);
        found
            .push((recording.video.as_ref().map_or(format!("task {}", number + 1), |it| stem(it.as_ref())), recording));
    }
    Ok(found)
}

/// Label Studio puts eight hexadecimal digits before the name of an upload.
fn without_prefix(name: &str) -> &str {
    name.split_once('-')
        .filter(|it| it.0.len() == 8 && it.0.bytes().all(|it| it.is_ascii_hexdigit()))
        .map_or(name, |it| it.1)
}

fn add_track(sheet: &mut Sheet, number: usize, track: &Content, size: [u32; 2]) -> Parsed<()> {
    let category = track.labels.first().map_or("thing", String::as_str);
    let (id, [across, down]) = (format!("{category} {number}"), size.map(|side| side as f32 / 100.0));
    let placed = |key: &Key| {
        let rect = sized([key.x * across, key.y * down, key.width * across, key.height * down]);
        (key.frame.saturating_sub(1), turned(rect, [rect.left, rect.top], key.rotation))
    };
    for (index, key) in track.sequence.iter().enumerate() {
        let (here, next) = (placed(key), track.sequence.get(index + 1).map(placed));
        if next.is_none_or(|next| next.0 > here.0) {
            sheet.add([&id, category], here.0, here.1)?;
        }
        if key.enabled != Some(false) {
            sheet.add_between([&id, category], [here, next.unwrap_or((track.frames_count, here.1))], 1)?;
        }
    }
    Ok(())
}
