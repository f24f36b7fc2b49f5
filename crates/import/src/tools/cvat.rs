//! CVAT for video 1.1.

use hypergrasp_tracks::Rect;
use hypergrasp_tracks::geometry::Point;
use hypergrasp_tracks::validate::MAX_FRAMES;
use roxmltree::{Document, Node};

use super::Named;
use crate::job::{Job, Parsed};
use crate::polygons;
use crate::sheet::{Seen, Sheet, bounds, checked_size, turned};

/// CVAT's own go eight deep. The parser would overflow its stack at some thousands.
const DEEPEST: isize = 64;

fn at(node: Node, problem: impl std::fmt::Display) -> String {
    format!("line {}: {problem}", node.document().text_pos_at(node.range().start).row)
}

fn number<T: std::str::FromStr>(node: Node, name: &str) -> Parsed<T> {
    let text = node.attribute(name).unwrap_or_default();
    text.trim().parse().map_err(|_| at(node, format_args!("expected a number in `{name}`, found {text:?}")))
}

pub(crate) fn document(text: &str) -> Parsed<Document<'_>> {
    let step = |tag: &str| match tag.split('>').next().unwrap_or_default() {
        tag if tag.starts_with('/') => -1,
        tag => isize::from(!tag.ends_with('/') && !tag.starts_with(['?', '!'])),
    };
    let deepest =
        text.split('<').skip(1).fold((0, 0), |(depth, most), tag| ((depth + step(tag)).max(0), most.max(depth))).1;
    if deepest > DEEPEST {
        return Err(format!("the limit is elements {DEEPEST} deep"));
    }
    Document::parse(text.trim_start()).map_err(|error| format!("damaged or cut short ({error}); export it again"))
}

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    let document = document(text)?;
    let root = document.root_element();
    let meta = |name: &str| {
        root.children()
            .find(|it| it.has_tag_name("meta"))?
            .descendants()
            .find(|it| it.has_tag_name(name))?
            .text()
            .map(str::trim)
    };
    let whole = |name: &str| meta(name)?.trim_start_matches("step=").parse::<u32>().ok();
    if !root.has_tag_name("annotations") || root.children().any(|it| it.has_tag_name("image")) {
        return Err("expected <track> elements; export as \"CVAT for video 1.1\", and not for images".into());
    }
    let tracks = Vec::from_iter(root.children().filter(|it| it.has_tag_name("track")));
    if tracks.iter().any(|it| it.attribute("task_id") != tracks[0].attribute("task_id")) {
        return Err("this is a project of several videos; export each task by itself".into());
    }
    let size = checked_size(whole("width").zip(whole("height")).map_or_else(|| job.size(), |size| Ok(size.into()))?)?;
    let (every, stop) = (whole("frame_filter").unwrap_or(1).max(1), whole("stop_frame").unwrap_or(0).min(MAX_FRAMES));
    let mut sheet = Sheet::default();
    sheet.length = stop + 1;
    sheet.observed.extend(
        (whole("start_frame").unwrap_or(0)..=stop.min(MAX_FRAMES / 10))
            .step_by(every as usize)
            .take_while(|_| every > 1),
    );

    let observed = root.descendants().find(|it| it.has_tag_name("observed")).map(|it| it.text().unwrap_or_default());
    sheet.observe_listed(observed);
    let are_gaps_filled = observed.is_none();
    job.skip(root.children().filter(|it| it.has_tag_name("tag")).count(), "tags; give labels with --labels");

    let mut ids = Vec::new();
    for (place, track) in tracks.into_iter().enumerate() {
        let attribute = |name| {
            track.descendants().find(|it| it.has_tag_name("attribute") && it.attribute("name") == Some(name))?.text()
        };
        let label = track.attribute("label").unwrap_or_default();
        let numbered = format!("{label} {}", track.attribute("id").map_or(place.to_string(), String::from));
        ids.push(attribute("id").map(String::from).filter(|id| !ids.contains(id)).unwrap_or(numbered));
        let shapes = track
            .children()
            .filter(|it| it.is_element() && it.has_attribute("frame"))
            .map(|it| Ok((number::<u32>(it, "frame")?, it)));
        let (mut shapes, mut last) = (shapes.collect::<Parsed<Vec<_>>>()?, None);
        shapes.sort_by_key(|shape| shape.0);
        for (frame, shape) in shapes {
            let Some(seen) = read_shape(shape, size)? else {
                job.skip(1, format!("empty or unknown <{}> shapes", shape.tag_name().name()));
                continue;
            };
            let (names, here) = ([ids[place].as_str(), label], (frame, seen.rect));
            last.take()
                .into_iter()
                .try_for_each(|last| sheet.add_between(names, [last, here], every))
                .map_err(|it| at(shape, it))?;
            if shape.attribute("outside") != Some("1") {
                sheet.add(names, frame, seen).map_err(|it| at(shape, it))?.role = attribute("role").map(String::from);
                last = are_gaps_filled.then_some(here);
            }
        }
    }
    let is_whole = whole("start_frame").unwrap_or(0) == 0 && stop > 0;
    let of_video = job.options.video.filter(|_| is_whole).map(|(_, secs)| f64::from(stop + 1) / secs);
    let mut recording = sheet.finish(job, Some(size), meta("fps").and_then(|it| it.parse().ok()).or(of_video))?;
    recording.video = meta("source").map(String::from);
    Ok(vec![(String::new(), recording)])
}

fn points(shape: Node) -> Parsed<Vec<Point>> {
    let shown = shape.descendants().filter(|it| *it == shape || it.attribute("outside") != Some("1"));
    let numbers =
        shown.filter_map(|it| it.attribute("points")).flat_map(|it| it.split([',', ';'])).map(|it| it.trim().parse());
    let numbers = numbers
        .collect::<Result<Vec<f32>, _>>()
        .ok()
        .filter(|it| it.len() % 2 == 0 && it.iter().all(|it| it.is_finite()));
    Ok(numbers.ok_or_else(|| at(shape, "expected `points` as x,y;x,y"))?.as_chunks().0.to_vec())
}

fn read_shape(shape: Node, size: [u32; 2]) -> Parsed<Option<Seen>> {
    let four = |names: [&str; 4]| {
        Ok::<_, String>([
            number::<f32>(shape, names[0])?,
            number(shape, names[1])?,
            number(shape, names[2])?,
            number(shape, names[3])?,
        ])
    };
    let rotated = |rect: Rect| Some(turned(rect, rect.centre(), number(shape, "rotation").unwrap_or(0.0)).into());
    Ok(match shape.tag_name().name() {
        "box" => rotated(four(["xtl", "ytl", "xbr", "ybr"])?.into()),
        "ellipse" => four(["cx", "cy", "rx", "ry"])
            .map(|[x, y, across, down]| rotated(Rect::around([x, y], [2.0 * across, 2.0 * down])))?,
        "polygon" => Seen::of_mask(polygons::union(&[points(shape)?], size)).or(bounds(points(shape)?).map(Seen::from)),
        "polyline" | "points" | "skeleton" => bounds(points(shape)?).map(Seen::from),
        "mask" => {
            let [left, top, width, height] =
                four(["left", "top", "width", "height"])?.map(|it| (it as u32).min(1 << 15));
            let runs =
                shape.attribute("rle").unwrap_or_default().split(',').map(|it| it.trim().parse::<u32>().map(u64::from));
            let runs = runs
                .collect::<Result<Vec<_>, _>>()
                .ok()
                .filter(|runs| runs.iter().sum::<u64>() == u64::from(width * height));
            let runs = runs.ok_or_else(|| at(shape, "expected runs in `rle` that cover `width` by `height`"))?;
            let ends = Vec::from_iter(runs.iter().scan(0, |end, run| Some(std::mem::replace(end, *end + run) + run)));
            let is_set =
                |x: u32, y: u32| ends.partition_point(|&end| end <= u64::from((y - top) * width + x - left)) % 2 == 1;
            Seen::of_mask(polygons::of_pixels(size, [left, top, left + width, top + height], is_set))
        }
        _ => None,
    })
}
