//! Something-Something's labels, with the boxes and the splits of Something-Else.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use hypergrasp_tracks::recording::Parts;
use hypergrasp_tracks::{Recording, Rect, Segment, Split};
use serde::Deserialize;

use super::split_of;
use crate::job::{Job, Parsed, last_number, stem, with_ending};
use crate::sheet::Sheet;
use crate::{Error, json};

/// Mirroring is off: six classes name a direction, and a split may have only some of them.
pub const SCHEMA: &str = r#"description = "Something-Something V2 (Goyal et al., 2017), with boxes by Materzynska et al. (2020)."
"#;
const FPS: f64 = 12.0;
const HEIGHT: u32 = 240;
const WIDTHS: [u32; 4] = [320, 360, 400, 427];

#[derive(Deserialize)]
struct Labelled {
    id: String,
    template: Option<String>,
}

#[derive(Deserialize)]
struct Frame {
    name: String,
    labels: Vec<Boxed>,
}

#[derive(Deserialize)]
struct Boxed {
    box2d: BTreeMap<String, f32>,
    category: String,
    standard_category: String,
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let (boxes, others): (Vec<&Path>, Vec<_>) = with_ending(files, "json")
        .into_iter()
        .partition(|it| ["bounding_box", "annotations"].iter().any(|start| stem(it).starts_with(start)));
    let mut labels = HashMap::<String, (String, Split)>::new();
    for (path, split) in others.into_iter().filter_map(|path| Some((path, split_of(&stem(path))?))) {
        json::stream(path, None, |_, Labelled { id, template }| {
            match template.and_then(|it| labels.insert(id.clone(), (it, split))) {
                Some((_, other)) if other != split => {
                    Err(format!("video {id} is in two splits; give the label files of one protocol only"))
                }
                _ => Ok(()),
            }
        })?;
    }
    let found = AtomicUsize::new(0);
    job.each(&boxes, |path| {
        json::stream(path, None, |id, frames: Vec<Frame>| {
            let label = labels.get(&id);
            if label.is_none() && !labels.is_empty() {
                job.skip(1, "videos that have boxes and no label");
                return Ok(());
            }
            found.fetch_add(usize::from(label.is_some()), Ordering::Relaxed);
            let mut recording = recording(frames, job).map_err(|problem| format!("video {id}: {problem}"))?;
            if let Some((template, split)) = label {
                let (label, parts) = (Some(template.replace(['[', ']'], "")), Some(Parts::of_label(template)));
                (recording.segments, recording.split) =
                    (vec![Segment { end: recording.length, label, parts, ..Segment::default() }], Some(*split));
            }
            job.emit(path, &id, Recording { video: Some(format!("{id}.webm")), ..recording })
                .map_err(|error| error.to_string())
        })
    })?;
    job.skip(labels.len().saturating_sub(found.into_inner()), "labelled videos without boxes");
    Ok(())
}

fn recording(frames: Vec<Frame>, job: &Job) -> Parsed<Recording> {
    let (mut sheet, mut right) = (Sheet::default(), 0.0_f32);
    for Frame { name, labels } in frames {
        let frame = last_number(&name)
            .and_then(|it| it.checked_sub(1))
            .ok_or(format!("expected a frame's number in {name:?}"))?;
        sheet.length = sheet.length.max(frame + 1);
        for (place, Boxed { box2d, category, standard_category: key }) in labels.iter().enumerate() {
            let [x1, y1, x2, y2] = ["x1", "y1", "x2", "y2"].map(|side| box2d.get(side).copied().unwrap_or(f32::NAN));
            let earlier = labels[..place].iter().filter(|it| it.standard_category == *key).count();
            let id = if earlier == 0 { key.clone() } else { format!("{key} {}", earlier + 1) };
            let rect = Rect::from([x1.min(x2), y1.min(y2), x1.max(x2), y1.max(y2)]);
            sheet
                .add([&id, if key == "hand" { "hand" } else { category }], frame, rect)
                .map_err(|problem| format!("{name}: {problem}"))?;
            right = right.max(rect.right);
        }
    }
    // No size is stored.
    sheet.finish(
        job,
        Some([WIDTHS.into_iter().find(|&it| right <= it as f32).unwrap_or(right.ceil() as u32), HEIGHT]),
        Some(FPS),
    )
}
