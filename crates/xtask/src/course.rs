//! What a teacher brings to the site. Files are published under numbers, since a name may not suit an address.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hypergrasp_tracks::prompts::{RESNET_MODEL, SAM_MODEL, WEIGHTS};
use hypergrasp_tracks::{Recording, decode_text};
use serde_json::{Value, json};

#[derive(clap::Args, Default)]
pub struct Course {
    /// Tracks files to offer as examples, with any video that they name. The page opens on the first
    #[arg(long, value_name = "DIR")]
    pub examples: Option<PathBuf>,
    /// A checkpoint for those examples, and for visitors' own clips
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Lesson files, in place of those in www/lessons
    #[arg(long, value_name = "DIR")]
    pub lessons: Option<PathBuf>,
    /// Host SAM 2 and ResNet-50, so that the page asks no other host: the folder in which `extract` keeps them
    #[arg(long, value_name = "DIR")]
    pub weights: Option<PathBuf>,
}

impl Course {
    /// Each file with its address in the site. The last, `course.json`, lists the others for the page.
    pub fn read(&self, www: &Path) -> Result<Vec<(String, Vec<u8>)>> {
        let mut contents = Vec::new();
        let mut publish = |path: &Path| {
            let ending = path.extension().and_then(|it| it.to_str()).unwrap_or_default().to_lowercase();
            let address = format!("course/{}.{ending}", contents.len() + 1);
            contents.push((address.clone(), read(path)?));
            anyhow::Ok(address)
        };

        let lessons = files_in(self.lessons.as_deref().unwrap_or(&www.join("lessons")), "md")?;
        let lessons = lessons.iter().map(|path| publish(path)).collect::<Result<Vec<_>>>()?;
        let mut examples = Vec::new();
        for path in self.examples.as_deref().map(|folder| files_in(folder, "json")).transpose()?.unwrap_or_default() {
            let video = video_of(&path).with_context(|| path.display().to_string())?;
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let (tracks, video) = (publish(&path)?, video.as_deref().map(&mut publish).transpose()?);
            examples.push(json!({"name": name.trim_end_matches(".tracks"), "tracks": tracks, "video": video}));
        }
        // The lessons need these, so they stay unless one of the course's has the same name.
        for built_in in serde_json::from_slice::<Vec<Value>>(&read(&www.join("examples.json"))?)? {
            if !examples.iter().any(|example| example["name"] == built_in["name"]) {
                examples.push(built_in);
            }
        }
        self.checkpoint.as_deref().map(check_checkpoint).transpose()?;
        let checkpoint = self.checkpoint.as_deref().map(publish).transpose()?;

        if let Some(folder) = &self.weights {
            for (model, file) in [(SAM_MODEL, "config.json"), (SAM_MODEL, WEIGHTS), (RESNET_MODEL, WEIGHTS)] {
                let bytes =
                    read(&folder.join(model).join(file)).context("run `hypergrasp extract --appearance` once first")?;
                contents.push((format!("weights/{model}/{file}"), bytes));
            }
        }

        let has_weights = self.weights.is_some();
        let listing =
            json!({"examples": examples, "checkpoint": checkpoint, "lessons": lessons, "has_weights": has_weights});
        contents.push(("course.json".into(), listing.to_string().into()));
        Ok(contents)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| path.display().to_string())
}

/// In the order of their names.
fn files_in(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let is_wanted = |path: &PathBuf| {
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        !is_hidden && path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending))
    };
    let mut paths: Vec<_> = xshell::Shell::new()?.read_dir(folder)?.into_iter().filter(is_wanted).collect();
    ensure!(!paths.is_empty(), "{} has no .{ending} file", folder.display());
    paths.sort();
    Ok(paths)
}

/// Also checks the tracks file. Only a video in the same folder is published, whatever path the file gives.
fn video_of(tracks: &Path) -> Result<Option<PathBuf>> {
    let recording = Recording::parse(&decode_text(&read(tracks)?)?)?;
    let beside = recording.video.and_then(|video| Some(tracks.with_file_name(Path::new(&video).file_name()?)));
    let is_video = |path: &PathBuf| mime_guess::from_path(path).first().is_some_and(|kind| kind.type_() == "video");
    Ok(beside.filter(|path| is_video(path) && path.is_file()))
}

fn check_checkpoint(path: &Path) -> Result<()> {
    let header = safetensors::SafeTensors::read_metadata(&read(path)?).ok();
    let entry = header.and_then(|(_, header)| header.metadata().as_ref()?.get("hypergrasp").cloned());
    let is_checkpoint = entry.is_some_and(|it| it.contains("hypergrasp-checkpoint"));
    ensure!(is_checkpoint, "{}: expected the model.safetensors that `train` writes", path.display());
    Ok(())
}
