//! Seeded fuzzing: whatever is done to a file, its importer gives recordings that open, or an error.
//! `HYPERGRASP_FUZZ_ROUNDS` makes it longer.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use hypergrasp_import::job::{Job, Options};
use hypergrasp_import::sets::{assembly101, epic, h2o, kinetics, ntu, pyskl, something};
use hypergrasp_import::tools::{self, boxes, coco, cvat, label_studio, mot, palette, yolo};
use hypergrasp_import::{Error, files_under};
use hypergrasp_tracks::Recording;

type Importer = fn(&Job, &[PathBuf]) -> Result<(), Error>;

const IMPORTERS: [(&str, Importer); 15] = [
    ("cvat", |job, files| tools::import(job, files, &["xml"], cvat::parse)),
    ("label-studio", |job, files| tools::import(job, files, &["json"], label_studio::parse)),
    ("coco", |job, files| tools::import(job, files, &["json"], coco::parse)),
    ("csv", |job, files| tools::import(job, files, &["csv"], boxes::parse)),
    ("mot", mot::import),
    ("davis", palette::import),
    ("yolo", yolo::import),
    ("visor", epic::import_visor),
    ("epic-boxes", epic::import_boxes),
    ("assembly101", assembly101::import),
    ("something-else", something::import),
    ("h2o", h2o::import),
    ("ntu", ntu::import),
    ("kinetics", kinetics::import),
    ("pyskl", pyskl::import),
];
const NUMBERS: [&str; 9] = ["0", "-1", "NaN", "1e39", "4294967295", "99999999999", "0.5", "null", ""];

fn damage(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    let at = rng.usize(..bytes.len().max(1)).min(bytes.len());
    let digits = |from: usize| bytes[from..].iter().take_while(|it| it.is_ascii_digit()).count();
    match rng.u8(..6) {
        0 => bytes.truncate(at),
        1 => drop(bytes.splice(at..(at + 1).min(bytes.len()), [rng.u8(..)])),
        2 => drop(bytes.drain(at..(at + rng.usize(..20)).min(bytes.len()))),
        3 => drop(bytes.splice(at..at, bytes[at.saturating_sub(rng.usize(..40))..at].to_vec())),
        _ => {
            let start = (at..bytes.len()).find(|&it| digits(it) > 0).unwrap_or(at);
            bytes.splice(start..start + digits(start), NUMBERS[rng.usize(..NUMBERS.len())].bytes());
        }
    }
}

#[test]
fn damaged_files_give_an_error_or_recordings_that_open() {
    let rounds = std::env::var("HYPERGRASP_FUZZ_ROUNDS").map_or(400, |it| it.parse().unwrap());
    let (layout, view) = (Some("coco17".into()), Some("C10404".into()));
    let options = Options { size: Some([100, 80]), layout, view, every: Some(1), ..Options::default() };
    for (format, import) in IMPORTERS {
        let (fixtures, folder) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(format), tempfile::tempdir().unwrap());
        let sources = files_under(&fixtures).unwrap();
        let files = Vec::from_iter(sources.iter().map(|it| folder.path().join(it.strip_prefix(&fixtures).unwrap())));
        for (source, file) in sources.iter().zip(&files) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::copy(source, file).unwrap();
        }
        let (opened, mut refused, mut rng) = (AtomicUsize::new(0), 0, fastrand::Rng::with_seed(8));
        let open = |_: &Job, _: &Path, _: &str, recording: Recording| {
            Recording::parse(&recording.to_json()).unwrap();
            opened.fetch_add(1, Ordering::Relaxed);
            Ok(())
        };
        for _ in 0..rounds {
            let chosen = rng.usize(..files.len());
            let mut bytes = std::fs::read(&sources[chosen]).unwrap();
            (0..rng.usize(1..4)).for_each(|_| damage(&mut bytes, &mut rng));
            std::fs::write(&files[chosen], bytes).unwrap();
            refused += usize::from(import(&Job::new(&options, &open, &drop), &files).is_err());
            std::fs::copy(&sources[chosen], &files[chosen]).unwrap();
        }
        println!("{format}: {opened:?} opened, {refused} refused");
        assert!(
            refused > 0 && opened.into_inner() > 0,
            "{format}: the damage was too light or too heavy to tell anything"
        );
    }
}
