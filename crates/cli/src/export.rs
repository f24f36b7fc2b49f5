use std::path::PathBuf;

use anyhow::{Result, ensure};
use hypergrasp_figures::export::csv;
use hypergrasp_import::export;

use crate::files::{digest_each, fill_folder, json_files, recording_name, write_new};

/// Writes tracks for an annotation tool, to be corrected there and imported again
#[derive(clap::Args)]
pub struct Export {
    format: Format,
    /// A tracks file, or a folder of them
    data: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// CVAT for video 1.1: boxes and masks
    Cvat,
    /// MOT: boxes
    Mot,
}

impl Export {
    pub fn run(self) -> Result<String> {
        let paths = json_files(&self.data)?;
        let count = fill_folder(&self.out, |folder| {
            let labels = digest_each(&paths, false, |file| {
                let (name, recording) = (recording_name(&file.path, &self.data), file.recording);
                ensure!(!recording.is_skeleton(), "skeletons have no boxes to export");
                match self.format {
                    Format::Cvat => write_new(&folder.join(format!("{name}.xml")), &export::cvat(&recording))?,
                    Format::Mot => export::mot(&recording)
                        .iter()
                        .try_for_each(|(part, text)| write_new(&folder.join(&name).join(part), text))?,
                }
                Ok(export::label_rows(&name, &recording))
            });
            let labels = labels.into_iter().collect::<Result<Vec<_>>>()?;
            write_new(&folder.join("labels.csv"), &csv(&export::LABEL_COLUMNS, labels.concat()))?;
            Ok(labels.len())
        })?;
        Ok(format!("Wrote {count} recordings to {}, with their segments in labels.csv.", self.out.display()))
    }
}
