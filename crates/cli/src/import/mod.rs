mod format;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};
use hypergrasp_import::job::{Job, Options};
use hypergrasp_import::labels::{self, Labels};
use hypergrasp_import::{Error, files_under, read_text, splits};
use hypergrasp_tracks::{Recording, Segment};

use self::format::Format;
use crate::extract::footage::has_ending;
use crate::files::{SCHEMA_FILE, TRACKS_SUFFIX, fill_folder, write_new};
use crate::terminal::{note, progress};

/// In bytes, of which file systems allow 255.
const LONGEST_NAME: usize = 200;

/// Turns a data set, or an annotation tool's files, into a folder of tracks files
#[derive(clap::Args)]
pub struct Import {
    format: Format,
    /// Files, or unpacked folders
    #[arg(required = true)]
    source: Vec<PathBuf>,
    /// A new or empty folder
    #[arg(long, value_name = "DATA")]
    out: PathBuf,
    /// A CSV of recording, label, and optionally start, end, group and split
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Each folder in the source is a class
    #[arg(long, conflicts_with = "labels")]
    label_by_folder: bool,
    /// The picture's, where the files do not hold it
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// Frames a second [default: the files' own, or else 30]
    #[arg(long)]
    fps: Option<f64>,
    /// Of numbered classes or objects, in order: joined by commas, or a file with one a line
    #[arg(long)]
    names: Option<String>,
    /// yolo: its vid_stride. visor, epic-boxes, assembly101: keep every Nth frame [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    every: Option<u32>,
    /// yolo: the files are a segmentation model's
    #[arg(long)]
    polygons: bool,
    /// davis: each object has a folder of its own within its clip's
    #[arg(long)]
    per_object: bool,
    /// ntu: xsub60, xview60, xsub120 (the default) or xset120. pyskl: a pair of its splits, such as xsub
    #[arg(long)]
    protocol: Option<String>,
    /// pyskl: the joints, such as coco17 or ntu25
    #[arg(long)]
    layout: Option<String>,
    /// assembly101: a camera's serial, such as C10404
    #[arg(long)]
    view: Option<String>,
    /// assembly101: a folder of tracks of objects in that view, named by sequence
    #[arg(long, value_name = "DATA")]
    objects: Option<PathBuf>,
    /// assembly101: frames, at 60 a second, to add to the labels'
    #[arg(long, value_name = "N", default_value_t = 0, allow_hyphen_values = true)]
    offset: i32,
}

fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let sides =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    sides.ok_or("expected a size such as 1920x1080")
}

#[derive(Default)]
struct Written {
    recordings: usize,
    segments: usize,
    unlabelled: usize,
    /// The keys of `--labels` that were used.
    named: BTreeSet<String>,
}

impl Import {
    pub fn run(self) -> Result<String> {
        let (options, labels) =
            (self.options()?, self.labels.as_deref().map(labels::read).transpose()?.unwrap_or_default());
        let mut files = self.source.iter().map(|it| files_under(it)).collect::<Result<Vec<_>, _>>()?.concat();
        let labels_file = self.labels.as_ref().and_then(|it| it.canonicalize().ok());
        files.retain(|path| labels_file.is_none() || path.canonicalize().ok() != labels_file);

        let (bar, written) = (progress("importing", 0), Mutex::new(Written::default()));
        let advance = |parts: usize| {
            bar.update(|it| {
                it.set_len(parts as u64);
                it.set_pos(it.pos() + 1);
            })
        };
        let (Written { recordings, segments, unlabelled, .. }, skipped) = fill_folder(&self.out, |folder| {
            self.format.schema().map_or(Ok(()), |schema| std::fs::write(folder.join(SCHEMA_FILE), schema))?;
            let emit = |job: &Job, source: &Path, name: &str, mut recording: Recording| {
                let in_file = |problem: String| Error::File { path: source.into(), problem };
                let place = self.place(source, name);
                let key = self.label(job, &labels, [source, &place], &mut recording).map_err(in_file)?;
                let path = folder.join(format!("{}{TRACKS_SUFFIX}", place.display()));
                write_new(&path, &recording.to_json()).map_err(|error| match error.kind() {
                    ErrorKind::AlreadyExists => in_file(format!(
                        "two recordings are named {name:?}; put their files in two folders under one source"
                    )),
                    _ => in_file(format!("cannot write its tracks: {error}")),
                })?;
                let mut written = written.lock().expect("no holder panics");
                written.recordings += 1;
                written.segments += recording.segments.len();
                written.unlabelled += usize::from(recording.segments.iter().all(|it| it.label.is_none()));
                written.named.extend(key);
                Ok(())
            };
            let job = Job::new(&options, &emit, &advance);
            self.format.read(&job, &self.source, &files)?;
            bar.finish_and_clear();
            let written = std::mem::take(&mut *written.lock().expect("no holder panics"));
            for (name, Labels { rows, .. }) in labels.iter().filter(|it| !written.named.contains(it.0)) {
                job.skip(rows.len(), format!("labels for {name:?}, which is no recording's name"));
            }
            let texts = BTreeSet::from_iter(labels.values().flat_map(|it| &it.rows).map(|it| &it.0));
            if BTreeSet::from_iter(texts.iter().map(|it| it.to_lowercase())).len() < texts.len() {
                job.note("Some labels differ only in letter case, and are classes of their own; `check` lists them.");
            }
            job.remarks().into_iter().for_each(note);
            ensure!(written.recordings > 0, "found no recording of this format to import; unpack any archives first");
            ensure!(
                !labels.contains_key("") || written.recordings == 1,
                "--labels needs a `recording` column, since there are several"
            );
            Ok((written, job.skipped()))
        })?;
        if unlabelled > 0 {
            note(format_args!(
                "Recordings without a label: {unlabelled}. To train on them, give --labels or --label-by-folder."
            ));
        }
        Ok(format!(
            "Wrote {recordings} recordings with {segments} segments to {}; skipped {skipped}.",
            self.out.display()
        ))
    }

    fn options(&self) -> Result<Options> {
        let names = match self.names.as_deref() {
            Some(file) if has_ending(file.as_ref(), &["yaml", "yml", "json"]) => {
                bail!("--names: expected names joined by commas, or a text file with one a line")
            }
            Some(file) if Path::new(file).is_file() || has_ending(file.as_ref(), &["txt", "names", "csv"]) => {
                read_text(file.as_ref())?.trim().lines().map(|it| it.trim().into()).collect()
            }
            list => list.iter().flat_map(|it| it.split(',')).map(|it| it.trim().into()).collect(),
        };
        Ok(Options {
            size: self.size,
            video: None,
            fps: self.fps,
            names,
            every: self.every,
            protocol: self.protocol.clone(),
            layout: self.layout.clone(),
            view: self.view.clone(),
            objects: self.objects.clone(),
            offset: self.offset,
            has_polygons: self.polygons,
            is_per_object: self.per_object,
        })
    }

    /// The folders between a file and the source that holds it.
    fn folders_above<'a>(&self, file: &'a Path) -> &'a Path {
        self.source.iter().find_map(|source| file.strip_prefix(source).ok()?.parent()).unwrap_or(Path::new(""))
    }

    /// Where a recording goes, without its ending. One's own clips keep their folders, since their names may repeat.
    fn place(&self, source: &Path, name: &str) -> PathBuf {
        let is_unsafe = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
        let safe = name.trim_start_matches('.').replace(is_unsafe, "_");
        let safe = if safe.is_empty() { "recording" } else { &safe[..safe.floor_char_boundary(LONGEST_NAME)] };
        let is_own = |folder: &Path| ["gt", "det", "labels", safe].iter().any(|it| folder.ends_with(it));
        let folder =
            self.folders_above(source).ancestors().find(|it| !is_own(it)).filter(|_| self.format.schema().is_none());
        folder.unwrap_or(Path::new("")).join(safe)
    }

    /// Returns the name by which `--labels` knows the recording.
    fn label(
        &self,
        job: &Job,
        labels: &BTreeMap<String, Labels>,
        [source, place]: [&Path; 2],
        recording: &mut Recording,
    ) -> Result<Option<String>, String> {
        if self.label_by_folder {
            let mut folders = self.folders_above(source).iter().map(|it| it.to_string_lossy()).peekable();
            recording.split = folders.next_if(|it| splits::parse(it).is_some()).and_then(|it| splits::parse(&it));
            let class = folders.next().ok_or("--label-by-folder expects it in a folder that is named for its class")?;
            recording.segments =
                vec![Segment { end: recording.length, label: Some(class.into()), ..Segment::default() }];
        }
        let own = [Some(place.as_os_str()), place.file_name(), source.file_name()].into_iter().flatten();
        let names =
            own.map(|it| it.to_string_lossy().into_owned()).chain(recording.video.clone()).chain([String::new()]);
        let key = names.map(|it| labels::key(&it)).find(|key| labels.contains_key(key));
        key.iter().for_each(|key| labels[key].apply(recording, job));
        Ok(key)
    }
}
