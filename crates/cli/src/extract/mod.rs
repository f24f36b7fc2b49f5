//! `extract`: from a video and a few prompts to a tracks file.

mod appearance;
pub mod footage;
mod reel;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hypergrasp_import::{files_under, read_text};
use hypergrasp_model::device::Found;
use hypergrasp_tracks::prompts::{self, RESNET_MODEL, SAM_MODEL, WEIGHTS, frames_to_observe, usual_frame_count};
use hypergrasp_tracks::{Recording, Segment};
use hypergrasp_vision::sam::{Sam, Settings};
use hypergrasp_vision::{ResNet, Tracking, hub};

use crate::device::DeviceChoice;
use crate::files::{TRACKS_SUFFIX, write_result};
use crate::terminal::{note, progress};
use footage::{Footage, has_ending, pictures_in};

pub const VIDEO_ENDINGS: [&str; 11] = ["mp4", "mov", "m4v", "mkv", "webm", "avi", "mpg", "mpeg", "mts", "wmv", "3gp"];
const PROMPTS_SUFFIX: &str = ".prompts.json";

/// Follows prompted hands and things through a video with SAM 2, and writes their tracks
#[derive(clap::Args)]
pub struct Extract {
    /// A video, a folder of its frames, or a folder of such
    video: PathBuf,
    /// Clicks, boxes or a detector's boxes; or a folder of such files [default: NAME.prompts.json beside each video]
    #[arg(long, value_name = "FILE")]
    prompts: Option<PathBuf>,
    /// The tracks file; for a folder of videos, a folder
    #[arg(long, value_name = "TRACKS")]
    out: PathBuf,
    /// Add ResNet-50's features. Without --prompts, to the tracks that are at --out
    #[arg(long)]
    appearance: bool,
    /// Give the whole video this label
    #[arg(long)]
    label: Option<String>,
    /// Label each video with the name of the folder that it is in
    #[arg(long, conflicts_with = "label")]
    label_by_folder: bool,
    /// How many frames to look at [default: 16 in up to 10 s, or else 4 a second]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// The rate of a folder of frames
    #[arg(long, default_value_t = 30.0)]
    fps: f64,
    /// The side of the square that SAM 2 sees; it was published with 1024
    #[arg(long, value_name = "PIXELS", default_value_t = Settings::USUAL.resolution)]
    resolution: usize,
    /// How many of the latest frames SAM 2 remembers
    #[arg(long, value_name = "N", default_value_t = Settings::USUAL.memories)]
    memories: usize,
    /// A name on Hugging Face, or a folder
    #[arg(long, value_name = "MODEL", default_value = SAM_MODEL)]
    sam: String,
    #[arg(long, value_name = "MODEL", default_value = RESNET_MODEL)]
    resnet: String,
    /// Replace the tracks that are there; with --appearance and no --prompts, only their features
    #[arg(long)]
    overwrite: bool,
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

struct Job {
    video: PathBuf,
    prompts: PathBuf,
    out: PathBuf,
}

/// Each is loaded when it is first needed, so that a fault in the input is found before any download.
struct Networks {
    found: Found,
    sam: Option<Sam>,
    resnet: Option<ResNet>,
}

fn fetch(model: &str, file: &str) -> Result<Vec<u8>> {
    let bar = std::cell::OnceCell::new();
    let report = |done, total| {
        let start = || {
            (file == WEIGHTS).then(|| note(format_args!("Downloading {model}, {} MB, once.", total / 1_000_000)));
            progress("downloading", total as usize)
        };
        bar.get_or_init(start).set_position(done);
    };
    Ok(hub::fetch(model, file, report)?)
}

/// With `suffix` in place of a video's ending.
fn renamed(video: &Path, suffix: &str) -> PathBuf {
    // "." has no name of its own.
    let whole = video.file_name().is_none().then(|| video.canonicalize().ok()).flatten();
    let video = whole.as_deref().unwrap_or(video);
    let name = if video.is_dir() { video.file_name() } else { video.file_stem() };
    video.with_file_name(format!("{}{suffix}", name.unwrap_or_default().to_string_lossy()))
}

impl Extract {
    pub fn run(self) -> Result<String> {
        self.settings().check()?;
        ensure!((0.01..=1e4).contains(&self.fps), "--fps: expected 0.01 to 10000");
        let mut networks = Networks { found: self.device.open()?, sam: None, resnet: None };
        let Some(jobs) = self.jobs_in_folder()? else {
            ensure!(
                has_ending(&self.out, &["json"]),
                "--out {}: expected a name that ends in .json",
                self.out.display()
            );
            ensure!(
                !self.out.exists() || self.overwrite || self.only_adds_features(),
                "{} is already there; --overwrite replaces it",
                self.out.display()
            );
            let job = Job {
                video: self.video.clone(),
                prompts: self.prompts_for(&self.video, Path::new("")),
                out: self.out.clone(),
            };
            let has_worked = self.carry_out(&job, &mut networks).with_context(|| self.video.display().to_string())?;
            return Ok(if has_worked {
                format!("Wrote {}.", self.out.display())
            } else {
                "The tracks have their features already.".into()
            });
        };
        let (mut written, mut failed) = (0, 0);
        for (number, job) in (1..).zip(&jobs) {
            match self.carry_out(job, &mut networks) {
                Ok(false) => {}
                Ok(true) => {
                    written += 1;
                    note(format_args!("{number}/{}: {}", jobs.len(), job.out.display()));
                }
                Err(error) if matches!(error.downcast_ref(), Some(hypergrasp_vision::Error::Weights(_))) => {
                    return Err(error);
                }
                Err(error) => {
                    failed += 1;
                    note(format_args!("{}: {error:#}", job.video.display()));
                }
            }
        }
        let summary = format!(
            "Of {} videos: {written} written, {} done before, {failed} failed.",
            jobs.len(),
            jobs.len() - written - failed
        );
        if failed > 0 { bail!("{summary} Mend those, and run this again.") } else { Ok(summary) }
    }

    fn only_adds_features(&self) -> bool {
        self.appearance && self.prompts.is_none()
    }

    fn settings(&self) -> Settings {
        Settings { resolution: self.resolution, memories: self.memories }
    }

    /// `within` is the folder that it is in, from the folder of videos.
    fn prompts_for(&self, video: &Path, within: &Path) -> PathBuf {
        let beside = renamed(video, PROMPTS_SUFFIX);
        match &self.prompts {
            Some(folder) if folder.is_dir() => folder.join(within).join(beside.file_name().unwrap_or_default()),
            Some(file) => file.clone(),
            None => beside,
        }
    }

    /// `None` for a single video.
    fn jobs_in_folder(&self) -> Result<Option<Vec<Job>>> {
        let files = if self.video.is_dir() { files_under(&self.video)? } else { return Ok(None) };
        let mut videos =
            BTreeSet::from_iter(files.iter().map(PathBuf::as_path).filter(|it| has_ending(it, &VIDEO_ENDINGS)));
        if videos.is_empty() && !pictures_in(&self.video).is_empty() {
            return Ok(None);
        }
        // Beside videos, pictures are frames only if they have prompts.
        let has_prompts = |folder: &Path| {
            let within = folder.parent().and_then(|it| it.strip_prefix(&self.video).ok());
            within.is_some_and(|within| self.prompts_for(folder, within).exists())
        };
        let mut folders = BTreeSet::from_iter(files.iter().filter_map(|file| file.parent()));
        folders.retain(|folder| (videos.is_empty() || has_prompts(folder)) && !pictures_in(folder).is_empty());
        videos.extend(folders);
        ensure!(!videos.is_empty(), "{} holds no video, and no JPEG or PNG frames", self.video.display());
        let mut jobs = BTreeMap::new();
        for video in videos {
            let name = renamed(video, TRACKS_SUFFIX).strip_prefix(&self.video)?.to_owned();
            let (prompts, out) = (self.prompts_for(video, name.parent().expect("it has a name")), self.out.join(&name));
            if let Some(other) = jobs.insert(name, Job { video: video.into(), prompts, out }) {
                bail!("{} and {} would have the same tracks file; rename one", other.video.display(), video.display());
            }
        }
        Ok(Some(jobs.into_values().collect()))
    }

    /// Whether anything was left to do.
    fn carry_out(&self, job: &Job, networks: &mut Networks) -> Result<bool> {
        let must_track = self.overwrite && !self.only_adds_features() || !job.out.exists();
        let has_features = || {
            let recording =
                Recording::parse_unlinked(&read_text(&job.out)?).with_context(|| job.out.display().to_string())?;
            anyhow::Ok(recording.appearance_file.is_some_and(|name| job.out.with_file_name(name).exists()))
        };
        if !must_track
            && (self.label.is_some() || self.label_by_folder)
            && Recording::parse_unlinked(&read_text(&job.out)?)?.segments.is_empty()
        {
            note(format_args!("warning: {} was there already, and gets no label.", job.out.display()));
        }
        if !must_track && (!self.appearance || !self.overwrite && has_features()?) {
            return Ok(false);
        }
        let footage = Footage::open(&job.video, self.fps)?;
        if must_track {
            write_result(&job.out, &self.track(&footage, job, networks)?.to_json())?;
        }
        if self.appearance {
            let load =
                || ResNet::new(&fetch(&self.resnet, WEIGHTS)?, &networks.found.device).context(self.resnet.clone());
            let resnet = networks.resnet.take().map_or_else(load, Ok)?;
            appearance::add(networks.resnet.insert(resnet), &footage, &job.out)?;
        }
        Ok(true)
    }

    fn track(&self, footage: &Footage, job: &Job, networks: &mut Networks) -> Result<Recording> {
        let (size @ [width, height], length, fps) = (footage.size, footage.length(), footage.fps);
        let entities = prompts::parse(&read_text(&job.prompts)?, size, length)
            .with_context(|| job.prompts.display().to_string())?;
        let count = self.frames.map_or(usual_frame_count(f64::from(length) / fps), |count| count as usize);
        let observed = frames_to_observe(0..length, count, &entities);
        // Now, and not after the work.
        let folder = std::path::absolute(&job.out)?.with_file_name("");
        std::fs::create_dir_all(&folder)
            .and_then(|()| tempfile::tempfile_in(&folder))
            .with_context(|| format!("cannot write in {}", folder.display()))?;

        let load = || {
            let [config, weights] = [fetch(&self.sam, "config.json")?, fetch(&self.sam, WEIGHTS)?];
            note(format_args!("Tracking on {}.", networks.found.name));
            Sam::new([&config, &weights], self.settings(), &networks.found.device).context(self.sam.clone())
        };
        let sam = networks.sam.take().map_or_else(load, Ok)?;
        let (sam, mut tracking) = (networks.sam.insert(sam), Tracking::new(entities, &observed, size));
        let visits = tracking.remaining().to_vec();
        for picture in progress("tracking", visits.len()).wrap_iter(footage.read(&visits)?) {
            pollster::block_on(tracking.visit(sam, &picture?))?;
        }
        let (tracks, unseen): (Vec<_>, Vec<_>) =
            tracking.tracks().into_iter().partition(|track| !track.frames.is_empty());
        unseen
            .iter()
            .for_each(|track| note(format_args!("warning: SAM 2 found nothing at the prompts of {:?}.", track.id)));

        let whole_path = std::path::absolute(&job.video)?;
        let name_of = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
        let label = if self.label_by_folder { whole_path.parent().and_then(name_of) } else { self.label.clone() };
        let recording = Recording {
            video: name_of(&job.video).filter(|_| !job.video.is_dir()),
            times: footage.uneven_times(&observed),
            observed: Some(observed),
            segments: Vec::from_iter(label.map(|label| Segment {
                end: length,
                label: Some(label),
                ..Segment::default()
            })),
            width,
            height,
            fps,
            length,
            tracks,
            ..Recording::default()
        };
        recording.check()?;
        Ok(recording)
    }
}
