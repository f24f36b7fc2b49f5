//! `check --sheet`: a few frames of a few recordings, to see whether the tracks line up with the picture.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use base64::Engine;
use hypergrasp_figures::Figure;
use hypergrasp_figures::views::Stage;
use hypergrasp_import::files_under;
use hypergrasp_tracks::{Edits, Recording};
use rayon::prelude::*;

use crate::extract::footage::{Footage, has_ending};
use crate::files::{TracksFile, recording_name, write_result};
use crate::terminal::note;

const RECORDINGS: usize = 12;
const FRAMES: usize = 4;
const FRAME_WIDTH: f32 = 360.0;
const WIDTH: f32 = 1500.0;

pub fn write(paths: &[PathBuf], videos: Option<&Path>, out: &Path) -> Result<()> {
    ensure!(has_ending(out, &["svg"]), "--sheet {}: expected a name that ends in .svg", out.display());
    let videos = videos.map(files_under).transpose()?.unwrap_or_default();
    let rows = paths.par_iter().step_by(paths.len().div_ceil(RECORDINGS)).map(|path| row(path, &videos));
    write_result(out, &Figure::row("Tracks over their frames", &rows.collect::<Result<Vec<_>>>()?, WIDTH).standalone())
}

fn row(path: &Path, videos: &[PathBuf]) -> Result<Figure> {
    let (recording, name) = (TracksFile::read(path, false)?.recording, recording_name(path, path));
    let mut frames = Vec::from_iter(
        (0..FRAMES).map(|it| recording.frame_at((2 * it + 1) * recording.observed_count() / (2 * FRAMES))),
    );
    frames.dedup();
    let stated = recording.video.as_deref().and_then(|it| Path::new(it).file_name());
    let beside = Vec::from_iter(
        stated.map(|it| path.with_file_name(it)).into_iter().chain([path.with_file_name(format!("{name}.mp4"))]),
    );
    let is_its = |it: &&PathBuf| {
        it.file_name() == stated
            || it.file_stem() == Some(name.as_ref()) && has_ending(it, &crate::extract::VIDEO_ENDINGS)
    };
    let video = beside.iter().find(|it| it.is_file()).or(videos.iter().find(is_its));
    let pictures = video.map(|video| pictures(video, &recording, &frames)).transpose()?.unwrap_or_default();
    let tile = |(place, &frame): (usize, &u32)| {
        let picture = pictures.get(place);
        let stage = Stage {
            recording: &recording,
            frame,
            edits: &Edits::default(),
            followed: None,
            has_ground: picture.is_none(),
        };
        let figure = stage.named(FRAME_WIDTH);
        picture.map_or(figure.clone(), |picture| figure.over(picture))
    };
    let title =
        format!("{}: frames {frames:?}{}", path.display(), if video.is_none() { " (no video was found)" } else { "" });
    Ok(Figure::row(&title, &Vec::from_iter(frames.iter().enumerate().map(tile)), WIDTH).titled())
}

/// As data addresses. Frames are matched by time, since tools count them at other rates than the video's.
fn pictures(video: &Path, recording: &Recording, frames: &[u32]) -> Result<Vec<String>> {
    let footage = Footage::open(video, recording.fps)?;
    let [width, height] = footage.size;
    if (width as f32 / height as f32 / recording.aspect() - 1.0).abs() > 0.02 {
        let (video, theirs) = (video.display(), format!("{}x{}", recording.width, recording.height));
        note(format_args!(
            "warning: {video} is shown at {width}x{height}, but its tracks are for {theirs}; the tool may have ignored its rotation."
        ));
    }
    let nearest = |&frame: &u32| {
        footage.times.partition_point(|&it| it < recording.time_of_frame(frame) - 0.5 / footage.fps) as u32
    };
    let wanted = Vec::from_iter(frames.iter().map(nearest).map(|it| it.min(footage.length() - 1)));
    let mut distinct = wanted.clone();
    distinct.dedup();
    let encode = |picture: Result<image::RgbImage>| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        image::DynamicImage::from(picture?)
            .thumbnail(2 * FRAME_WIDTH as u32, 2 * FRAME_WIDTH as u32)
            .write_to(&mut bytes, image::ImageFormat::Jpeg)?;
        Ok(format!("data:image/jpeg;base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes.get_ref())))
    };
    let encoded = footage.read(&distinct)?.map(encode).collect::<Result<Vec<_>>>()?;
    Ok(wanted.iter().filter_map(|frame| encoded.get(distinct.binary_search(frame).ok()?).cloned()).collect())
}
