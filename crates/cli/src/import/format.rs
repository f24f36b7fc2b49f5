use std::path::PathBuf;

use hypergrasp_import::job::Job;
use hypergrasp_import::sets::{assembly101, epic, h2o, kinetics, ntu, pyskl, something};
use hypergrasp_import::tools::{self, boxes, coco, cvat, label_studio, mot, palette, yolo};
use hypergrasp_import::{Error, cad120, ecat, nw_ucla};

use crate::files::recording_name;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// CVAT for video 1.1 (.xml)
    Cvat,
    /// Label Studio's export of a video project (.json); needs --size
    LabelStudio,
    /// MOT ground truth or results (.txt)
    Mot,
    /// COCO, YouTube-VIS or SA-V (.json)
    #[value(alias = "youtube-vis", alias = "sa-v")]
    Coco,
    /// Palette PNGs of DAVIS or SAM 2, a folder a clip
    Davis,
    /// Ultralytics YOLO's tracks (.txt); needs --size
    Yolo,
    /// A row for each box: frame, id, category, left, top, right, bottom
    Csv,
    /// CAD-120: the boxes of Zhuo et al. and Cornell's labels
    Cad120,
    /// ECAT: pushing, pulling, rolling and sliding, in 3D
    Ecat,
    /// EPIC-KITCHENS-100 with VISOR's masks
    Visor,
    /// EPIC-KITCHENS-100 with its automatic boxes
    EpicBoxes,
    /// Assembly101's hands in one --view
    Assembly101,
    /// Something-Something's labels with Something-Else's boxes
    SomethingElse,
    /// H2O: hands and an object in 3D
    H2o,
    /// Northwestern-UCLA: skeletons, as CTR-GCN prepares them
    NwUcla,
    /// NTU RGB+D 60 and 120
    Ntu,
    /// Kinetics-Skeleton
    Kinetics,
    /// The pickles of PYSKL and MMAction2; needs --layout
    #[value(alias = "mmaction2")]
    Pyskl,
}

impl Format {
    /// `None` for the formats of one's own clips.
    pub fn schema(self) -> Option<&'static str> {
        Some(match self {
            Self::Cad120 => cad120::SCHEMA,
            Self::Ecat => ecat::SCHEMA,
            Self::Visor | Self::EpicBoxes => epic::SCHEMA,
            Self::Assembly101 => assembly101::SCHEMA,
            Self::SomethingElse => something::SCHEMA,
            Self::H2o => h2o::SCHEMA,
            Self::NwUcla => nw_ucla::SCHEMA,
            Self::Ntu => ntu::SCHEMA,
            Self::Kinetics => kinetics::SCHEMA,
            Self::Pyskl => pyskl::SCHEMA,
            _ => return None,
        })
    }

    /// `files` are those under `sources`.
    pub fn read(self, job: &Job, sources: &[PathBuf], files: &[PathBuf]) -> Result<(), Error> {
        let skip = |reasons: &[String]| reasons.iter().for_each(|reason| job.skip(1, format!("({reason})")));
        match self {
            Self::Cvat => tools::import(job, files, &["xml"], cvat::parse),
            Self::LabelStudio => tools::import(job, files, &["json"], label_studio::parse),
            Self::Coco => tools::import(job, files, &["json"], coco::parse),
            Self::Csv => tools::import(job, files, &["csv", "tsv"], boxes::parse),
            Self::Mot => mot::import(job, files),
            Self::Davis => palette::import(job, files),
            Self::Yolo => yolo::import(job, files),
            Self::Visor => epic::import_visor(job, files),
            Self::EpicBoxes => epic::import_boxes(job, files),
            Self::Assembly101 => assembly101::import(job, files),
            Self::SomethingElse => something::import(job, files),
            Self::H2o => h2o::import(job, files),
            Self::Ntu => ntu::import(job, files),
            Self::Kinetics => kinetics::import(job, files),
            Self::Pyskl => pyskl::import(job, files),
            Self::Cad120 => {
                let source = cad120::find(sources)?;
                skip(&source.skipped);
                job.each(&Vec::from_iter(source.videos), |(id, video)| job.emit(&sources[0], id, video.read()?))
            }
            Self::Ecat => {
                let source = ecat::read(sources)?;
                skip(&source.skipped);
                job.each(&source.recordings, |(name, recording)| job.emit(&sources[0], name, recording.clone()))
            }
            Self::NwUcla => {
                let paths = Vec::from_iter(files.iter().filter(|path| nw_ucla::view_of(path).is_some()));
                job.each(&paths, |path| job.emit(path, &recording_name(path, path), nw_ucla::read(path)?))
            }
        }
    }
}
