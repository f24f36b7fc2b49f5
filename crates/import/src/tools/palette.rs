//! DAVIS and SAM 2: a folder of PNG files for each clip, whose pixels are objects' numbers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hypergrasp_tracks::Mask;
use hypergrasp_tracks::silhouette::Span;
use png::ColorType;

use crate::job::{Job, Parsed, folder_name, last_number, stem, with_ending};
use crate::sheet::{Seen, Sheet, checked_size};
use crate::{Error, read_bytes};

const VOID: u8 = 255;
const MOST_PIXELS: u64 = 100_000_000;

/// The picture's size, and a mask for each number in it. `whole` is the one that every pixel but 0 stands for, if any.
pub fn masks(bytes: &[u8], whole: Option<u32>) -> Parsed<([u32; 2], BTreeMap<u32, Mask>)> {
    let damaged = |error: png::DecodingError| format!("damaged, or not a PNG ({error})");
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().map_err(damaged)?;
    let ((kind, bits), [width, height]) = (reader.output_color_type(), checked_size(reader.info().size().into())?);
    if ![ColorType::Indexed, ColorType::Grayscale].contains(&kind)
        || bits as u8 > 8
        || u64::from(width) * u64::from(height) > MOST_PIXELS
    {
        return Err("expected a palette or grey PNG of up to 8 bits and 100 million pixels; colours do not tell objects' numbers".into());
    }
    let (mut pixels, bits, mut spans) =
        (vec![0; reader.output_buffer_size().unwrap_or(0)], bits as usize, BTreeMap::<_, Vec<_>>::new());
    let row_bytes = reader.next_frame(&mut pixels).map_err(damaged)?.line_size;
    for x in 0..width {
        let (byte, shift, mut top) = (x as usize * bits / 8, 8 - bits - x as usize * bits % 8, 0);
        let column = Vec::from_iter(
            pixels
                .chunks_exact(row_bytes)
                .take(height as usize)
                .map(|row| row.get(byte).map_or(0, |it| it >> shift & u8::MAX >> (8 - bits))),
        );
        for run in column.chunk_by(|a, b| a == b) {
            // White on black is one object.
            let number = if run[0] == VOID { (kind == ColorType::Grayscale).then_some(1) } else { Some(run[0].into()) };
            let number = whole.or(number).filter(|_| run[0] != 0);
            number.into_iter().for_each(|number| {
                spans.entry(number).or_default().push(Span { x, top, bottom: top + run.len() as u32 })
            });
            top += run.len() as u32;
        }
    }
    Ok((
        [width, height],
        spans.into_iter().map(|(number, spans)| (number, Mask::from_spans(width, height, spans))).collect(),
    ))
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let (is_per_object, mut clips) = (job.options.is_per_object, BTreeMap::<_, Vec<&Path>>::new());
    for path in with_ending(files, "png") {
        clips.entry(path.ancestors().nth(1 + usize::from(is_per_object)).unwrap_or(path)).or_default().push(path);
    }
    job.each(&Vec::from_iter(clips), |(folder, paths)| {
        let (mut sheet, mut size) = (Sheet::default(), None);
        for path in paths {
            let bytes = read_bytes(path)?;
            let mut add = || {
                let frame = last_number(&stem(path)).ok_or("expected the frame's number in the name")?;
                let whole = is_per_object
                    .then(|| last_number(&folder_name(path)).ok_or("expected the object's number as its folder's name"))
                    .transpose()?;
                let (found, masks) = masks(&bytes, whole)?;
                (found == *size.get_or_insert(found)).then_some(()).ok_or("it is not of the first frame's size")?;
                sheet.observed.insert(frame);
                for (number, seen) in
                    masks.into_iter().filter_map(|(number, mask)| Some((number, Seen::of_mask(mask)?)))
                {
                    sheet.add(
                        [&number.to_string(), &job.name_of(number.into(), (!is_per_object).into(), "thing")],
                        frame,
                        seen,
                    )?;
                }
                Ok(())
            };
            add().map_err(|problem: String| Error::in_file(path, problem))?;
        }
        let recording = sheet.finish(job, size, None).map_err(|problem| Error::in_file(folder, problem))?;
        job.emit(folder, &folder_name(&folder.join("frame")), recording)
    })
}
