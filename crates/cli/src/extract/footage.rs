//! A video as ffmpeg shows it, or a folder of pictures. Frames are read one at a time.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hypergrasp_tracks::prompts::working_size;
use hypergrasp_vision::RgbImage;
use image::imageops::{FilterType, resize};
use image::{DynamicImage, ImageDecoder, ImageReader};
use serde_json::Value;

use super::reel::Reel;

const PICTURE_ENDINGS: [&str; 3] = ["jpg", "jpeg", "png"];
const LONGEST_SIDE: u32 = 16_384;

pub struct Footage {
    pub path: PathBuf,
    /// As displayed.
    pub size: [u32; 2],
    /// Of each frame, in seconds.
    pub times: Vec<f64>,
    pub fps: f64,
    /// Empty for a video.
    pictures: Vec<PathBuf>,
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|it| endings.iter().any(|ending| it.eq_ignore_ascii_case(ending)))
}

/// In the order of the numbers in their names, so that 2.jpg comes before 10.jpg.
pub fn pictures_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths = Vec::from_iter(paths.map(|entry| entry.path()).filter(|path| has_ending(path, &PICTURE_ENDINGS)));
    paths.sort_by_cached_key(|path| {
        let name = path.file_stem().unwrap_or_default().as_encoded_bytes();
        let part = |run: &[u8]| (str::from_utf8(run).ok().and_then(|it| it.parse::<u128>().ok()), run.to_vec());
        Vec::from_iter(name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part))
    });
    paths
}

/// Whatever its name or its content says, ffmpeg is to read one local file.
pub fn reading(program: &str, options: &[&str], path: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .args(options)
        .args(["-v", "error", "-protocol_whitelist", "file", "-i"])
        .arg(OsString::from_iter(["file:".as_ref(), path.as_os_str()]));
    command.stdin(Stdio::null());
    command
}

pub fn not_started(error: std::io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::NotFound => {
            anyhow!("reading a video needs ffmpeg and ffprobe on the PATH; install them, or give a folder of frames")
        }
        _ => error.into(),
    }
}

fn upright(path: &Path) -> Result<RgbImage> {
    let read = || {
        let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        anyhow::Ok(picture.into_rgb8())
    };
    read().with_context(|| path.display().to_string())
}

impl Footage {
    /// `fps` is for a folder of frames.
    pub fn open(path: &Path, fps: f64) -> Result<Self> {
        std::fs::metadata(path)?;
        if !path.is_dir() {
            return Self::probe(path);
        }
        let pictures = pictures_in(path);
        let size = upright(pictures.first().context("the folder has no JPEG or PNG frames")?)?.dimensions().into();
        Ok(Self {
            path: path.into(),
            size,
            times: (0..pictures.len()).map(|frame| frame as f64 / fps).collect(),
            fps,
            pictures,
        })
    }

    /// It reads the packets' times, which needs no decoding.
    fn probe(path: &Path) -> Result<Self> {
        let ask = |entries, format| {
            let output = reading("ffprobe", &[], path)
                .args(["-select_streams", "V:0", "-show_entries", entries, "-of", format])
                .output()
                .map_err(not_started)?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(
                output.status.success(),
                "not a video, or a damaged one ({})",
                complaint.lines().last().unwrap_or_default()
            );
            let is_cut = ["partial file", "ended prematurely"].iter().any(|sign| complaint.contains(sign));
            ensure!(!is_cut, "the file is cut short; `ffmpeg -i VIDEO copy.mp4` saves what is left");
            Ok(String::from_utf8(output.stdout)?)
        };
        let facts: Value = serde_json::from_str(&ask(
            "stream=width,height,sample_aspect_ratio,avg_frame_rate:stream_side_data=rotation:format=start_time",
            "json",
        )?)?;
        let stream = &facts["streams"][0];
        let ratio = |name: &str| {
            let (above, below) = stream[name].as_str()?.split_once([':', '/'])?;
            Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?).filter(|it| it.is_normal())
        };
        let (Some(width), Some(height)) = (stream["width"].as_f64(), stream["height"].as_f64()) else {
            bail!("it has no picture")
        };
        let mut size = [width * ratio("sample_aspect_ratio").unwrap_or(1.0), height].map(|side| side.round() as u32);
        let mut rotations =
            stream["side_data_list"].as_array().into_iter().flatten().filter_map(|it| it["rotation"].as_i64());
        if rotations.any(|degrees| degrees.rem_euclid(180) == 90) {
            size.reverse();
        }
        ensure!(
            size.iter().all(|side| (1..=LONGEST_SIDE).contains(side)),
            "expected sides of 1 to {LONGEST_SIDE} pixels, found {size:?}"
        );

        // A phone trims a video by marking packets as not to be shown.
        let packets = ask("packet=pts_time,flags", "csv=p=0")?;
        // Nothing before the first key frame can be decoded.
        let packets =
            packets.lines().filter_map(|line| line.split_once(',')).skip_while(|(_, flags)| !flags.contains('K'));
        let packets = Vec::from_iter(packets.map(|(time, flags)| (time.parse::<f64>().ok(), flags)));
        let is_shown = |(time, flags): &&(Option<f64>, &str)| {
            !flags.contains('D') && time.zip(packets[0].0).is_none_or(|(time, first)| time >= first)
        };
        let stamps = Vec::from_iter(packets.iter().filter(is_shown).map(|packet| packet.0));
        ensure!(!stamps.is_empty(), "it has no frames");
        let (rate, start) = (
            ratio("avg_frame_rate").unwrap_or(30.0),
            facts["format"]["start_time"].as_str().and_then(|it| it.parse().ok()),
        );
        let mut times = Vec::from_iter(stamps.iter().flatten().map(|time| (time - start.unwrap_or(0.0_f64)).max(0.0)));
        times.sort_by(f64::total_cmp);
        // Some containers, such as AVI, do not time every frame.
        if times.len() < stamps.len() || !times.is_sorted_by(|a, b| a < b) {
            times = (0..stamps.len()).map(|frame| frame as f64 / rate).collect();
        }
        let fps = Some((times.len() - 1) as f64 / (times[times.len() - 1] - times[0]))
            .filter(|it| it.is_normal())
            .unwrap_or(rate);
        Ok(Self { path: path.into(), size, times, fps: (fps * 1e3).round().max(1.0) / 1e3, pictures: Vec::new() })
    }

    pub fn length(&self) -> u32 {
        self.times.len() as u32
    }

    /// The frames' times, unless the rate alone tells them.
    pub fn uneven_times(&self, frames: &[u32]) -> Option<Vec<f64>> {
        let is_even = self.times.iter().zip(0..).all(|(time, frame)| (time * self.fps - f64::from(frame)).abs() < 0.25);
        (!is_even).then(|| frames.iter().map(|&frame| self.times[frame as usize]).collect())
    }

    /// The pictures of these frames in turn, at the working size. The frames may come in any order.
    pub fn read<'a>(&'a self, frames: &'a [u32]) -> Result<Box<dyn Iterator<Item = Result<RgbImage>> + 'a>> {
        let [width, height] = working_size(self.size);
        if self.pictures.is_empty() {
            let mut reel = Reel::new(&self.path, [width, height], frames)?;
            return Ok(Box::new(frames.iter().map(move |&frame| reel.take(frame))));
        }
        Ok(Box::new(frames.iter().map(move |&frame| {
            let (path, picture) = (&self.pictures[frame as usize], upright(&self.pictures[frame as usize])?);
            ensure!(
                <[u32; 2]>::from(picture.dimensions()) == self.size,
                "{} is not of the first frame's size",
                path.display()
            );
            Ok(resize(&picture, width, height, FilterType::Triangle))
        })))
    }
}
