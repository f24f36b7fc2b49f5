//! Ultralytics YOLO's `save_txt`: a file `VIDEO_N.txt` for each frame with a detection, counted from 1.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hypergrasp_tracks::Rect;

use crate::job::{Job, stem, with_ending};
use crate::sheet::{Seen, Sheet, checked_size};
use crate::{Error, polygons, read_text, table};

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let mut videos = BTreeMap::<_, Vec<_>>::new();
    for path in with_ending(files, "txt").into_iter().filter(|it| stem(it) != "classes") {
        let unnumbered = "expected VIDEO_N.txt for frame N. One file for all frames, as a loop in Python writes, has no frame numbers; track the video itself";
        let name = stem(path);
        let numbered = name
            .rsplit_once('_')
            .and_then(|(video, number)| Some((video, number.parse::<u32>().ok().filter(|&it| it > 0)?)));
        let (video, number) = numbered.ok_or_else(|| Error::in_file(path, unnumbered))?;
        videos.entry(path.with_file_name(video)).or_default().push((number, path));
    }
    job.each(&Vec::from_iter(videos), |(video, frames)| {
        let recording =
            read(job, frames)?.finish(job, job.options.size, None).map_err(|problem| Error::in_file(video, problem))?;
        job.emit(video, &video.file_name().unwrap_or_default().to_string_lossy(), recording)
    })
}

fn read(job: &Job, frames: &[(u32, &Path)]) -> Result<Sheet, Error> {
    let (size, every, mut rows) =
        (job.size().and_then(checked_size).map_err(Error::Source)?, job.options.every.unwrap_or(1), Vec::new());
    for &(number, path) in frames {
        for (line, text) in (1..).zip(read_text(path)?.lines()).filter(|it| !it.1.trim().is_empty()) {
            let values = text
                .split_whitespace()
                .map(|it| table::number(it).map(|it| it as f32))
                .collect::<Option<Vec<_>>>()
                .unwrap_or_default();
            if values.len() < 5 || values.len() > 7 && !job.options.has_polygons {
                return Err(Error::in_file(
                    path,
                    format_args!(
                        "line {line}: expected a class, a box, and any confidence and id; for a segmentation model add --polygons"
                    ),
                ));
            }
            rows.push((number.saturating_mul(every) - 1, path, line, values));
        }
    }
    // An id is a whole number from 1. What else follows a box is a confidence, and so is a 1 where others are.
    let is_id = |value: &f32| *value >= 1.0 && value.fract() == 0.0;
    let has_scores = rows.iter().any(|row| row.3.len() == 7 || row.3.get(5).is_some_and(|it| !is_id(it)));
    let mut sheet = Sheet::default();
    let last = rows.iter().map(|row| row.0).max().unwrap_or(0).min(10_000_000);
    sheet.observed.extend((every - 1..=last).step_by(every as usize).take_while(|_| every > 1));
    for (frame, path, line, values) in rows {
        let has_id = match job.options.has_polygons {
            true => values.last().is_some_and(|it| is_id(it) && (*it > 1.0 || values.len() % 2 == 0)),
            false => values.len() == 6 + usize::from(has_scores),
        };
        let (id, rest) = if has_id {
            (values[values.len() - 1].to_string(), &values[1..values.len() - 1])
        } else {
            (String::new(), &values[1..])
        };
        let (points, score) = rest.as_chunks::<2>();
        let points = Vec::from_iter(points.iter().map(|[x, y]| [x * size[0] as f32, y * size[1] as f32]));
        let seen = if job.options.has_polygons {
            Seen::of_mask(polygons::union(&[points], size))
        } else {
            points.get(1).map(|&it| Rect::around(points[0], it).into())
        };
        job.skip(usize::from(seen.is_none()), "empty polygons");
        if let Some(seen) = seen {
            let category = job.name_of(values[0] as i64, 0, "class");
            sheet
                .add([&id, &category], frame, Seen { score: score.first().copied(), ..seen })
                .map_err(|it| Error::in_file(path, format_args!("line {line}: {it}")))?;
        }
    }
    Ok(sheet)
}
