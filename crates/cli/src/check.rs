use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hypergrasp_tracks::{Encoder, InputSettings, Recording, Split};

use crate::files::{digest_each, json_files, read_schema};
use crate::terminal::{note, percent};
use crate::train::plan::PresetChoice;

/// Finds faults in tracks files, and sums up what a model would see in them
#[derive(clap::Args)]
pub struct Check {
    /// Tracks files, or folders of them
    #[arg(required = true)]
    path: Vec<PathBuf>,
    #[arg(long, default_value = "default")]
    preset: PresetChoice,
    /// In place of the first folder's schema.toml
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Draws the tracks of up to twelve recordings, over their videos' frames
    #[arg(long, value_name = "SHEET.svg")]
    sheet: Option<PathBuf>,
    /// Where the videos are, if not beside the tracks
    #[arg(long, value_name = "DIR", requires = "sheet")]
    videos: Option<PathBuf>,
}

/// How many clips have each thing.
#[derive(Default)]
struct Tally {
    clips: usize,
    classes: BTreeMap<String, usize>,
    groups: BTreeMap<String, usize>,
    layouts: BTreeMap<String, usize>,
    roles: BTreeMap<usize, usize>,
    templates: BTreeMap<usize, usize>,
}

impl Check {
    pub fn run(self) -> Result<String> {
        let preset = self.preset.into();
        let encoder =
            Encoder::new(read_schema(preset, self.schema.as_deref(), &self.path[0])?, InputSettings::new(preset));
        let paths = self.path.iter().map(|path| json_files(path)).collect::<Result<Vec<_>>>()?.concat();
        let results = digest_each(&paths, true, |file| {
            check_appearance_values(&file.recording)?;
            Ok((
                Tally::of(&encoder, &file.recording),
                encoder.warnings(&file.recording),
                file.path,
                origin(&file.recording)?,
            ))
        });
        let (files, mut faults, mut total) = (results.len(), 0, Tally::default());
        let (mut sound, mut origins) = (Vec::new(), BTreeMap::new());
        for result in results {
            match result {
                Ok((tally, warnings, path, (marks, side))) => {
                    warnings.iter().for_each(|warning| note(format_args!("warning: {}: {warning}", path.display())));
                    let earlier = marks
                        .into_iter()
                        .map(|mark| origins.entry(mark).or_insert((side.clone(), sound.len())).clone());
                    if let Some((_, other)) = Vec::from_iter(earlier).into_iter().find(|it| it.0 != side) {
                        let other: &PathBuf = &sound[other];
                        note(format_args!(
                            "warning: {} and {} have the same tracks or video, but not the same split or group.",
                            other.display(),
                            path.display()
                        ));
                    }
                    total.add(tally);
                    sound.push(path);
                }
                Err(error) => {
                    note(format_args!("{error:#}"));
                    faults += 1;
                }
            }
        }
        ensure!(faults == 0, "{faults} of {files} files cannot be used");
        ensure!(files > 0, "found no tracks file");
        if let Some(sheet) = &self.sheet {
            crate::contact_sheet::write(&sound, self.videos.as_deref(), sheet)?;
        }
        let clips = total.clips;
        Ok(format!("No faults in {files} recordings with {clips} clips.\n{}", total.describe(&encoder)))
    }
}

/// What keeps a recording apart from others in a test.
type Side = (Option<Split>, Option<String>);

/// Checksums of its tracks and of its video's name.
fn origin(recording: &Recording) -> Result<(Vec<u64>, Side)> {
    let tracks = (!recording.tracks.is_empty()).then(|| serde_json::to_string(&recording.tracks)).transpose()?;
    let marks = tracks.iter().chain(&recording.video).map(|it| xxhash_rust::xxh3::xxh3_64(it.as_bytes()));
    Ok((marks.collect(), (recording.split, recording.group.clone())))
}

fn check_appearance_values(recording: &Recording) -> Result<()> {
    let Some(appearance) = &recording.appearance else { return Ok(()) };
    let (mut read, mut values) = (appearance.reader()?, vec![0.0; appearance.width]);
    let mut rows = recording.tracks.iter().flat_map(|track| track.appearance_rows.iter().flatten());
    Ok(rows.try_for_each(|&row| read(row, &mut values))?)
}

impl Tally {
    fn of(encoder: &Encoder, recording: &Recording) -> Self {
        let (mut tally, no_boxes) =
            (Self::default(), Recording { fps: 1.0, length: recording.length, ..Recording::default() });
        for segment in recording.segments_or_whole() {
            let (clip, _) = encoder.clip(if recording.is_skeleton() { &no_boxes } else { recording }, &segment);
            let candidates = encoder.hypergraphs(&clip).candidates;
            let formed = candidates.iter().filter(|it| encoder.settings.sampling.inside().contains(&it.step));
            let formed: BTreeSet<_> = formed.map(|it| it.template).collect();
            tally.add(Self {
                clips: 1,
                layouts: recording
                    .body()
                    .iter()
                    .map(|it| (format!("{} joints in {}D", it.layout.joints.len(), 2 + usize::from(it.is_3d)), 1))
                    .collect(),
                classes: [(segment.label.unwrap_or("(no label)".into()), 1)].into(),
                groups: recording.group.iter().map(|group| (group.clone(), 1)).collect(),
                roles: (0..clip.cast.len()).map(|role| (role, usize::from(clip.cast[role].is_some()))).collect(),
                templates: (0..encoder.schema.templates.len())
                    .map(|it| (it, usize::from(formed.contains(&it))))
                    .collect(),
            });
        }
        tally
    }

    fn add(&mut self, other: Self) {
        fn merge<Key: Ord>(total: &mut BTreeMap<Key, usize>, part: BTreeMap<Key, usize>) {
            part.into_iter().for_each(|(key, count)| *total.entry(key).or_default() += count);
        }
        self.clips += other.clips;
        merge(&mut self.classes, other.classes);
        merge(&mut self.groups, other.groups);
        merge(&mut self.layouts, other.layouts);
        merge(&mut self.roles, other.roles);
        merge(&mut self.templates, other.templates);
    }

    fn describe(self, Encoder { schema, .. }: &Encoder) -> String {
        let has_boxes = self.layouts.is_empty();
        let sections: [(_, Vec<_>); 5] = [
            ("Classes", self.classes.into_iter().collect()),
            ("Keypoints", self.layouts.into_iter().collect()),
            ("Groups", self.groups.into_iter().collect()),
            (
                "Roles filled",
                self.roles.into_iter().map(|(it, count)| (schema.roles[it].name.clone(), count)).collect(),
            ),
            (
                "Templates that form",
                self.templates.into_iter().map(|(it, count)| (schema.templates[it].join(" + "), count)).collect(),
            ),
        ];
        let row = |(name, count): &(String, usize)| {
            format!("{count:8} {:>7}  {name}\n", percent(*count as f64 / self.clips as f64))
        };
        let sections =
            sections.iter().filter(|(_, rows)| rows.iter().any(|row| row.1 > 0) || !rows.is_empty() && has_boxes);
        sections.map(|(title, rows)| format!("\n{title}\n{}", rows.iter().map(row).collect::<String>())).collect()
    }
}
