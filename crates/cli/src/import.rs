use std::path::PathBuf;

use hypergrasp_import::{cad120, ecat, files_under, nw_ucla};
use hypergrasp_tracks::Recording;

use crate::files::{SCHEMA_FILE, recording_name, write_data};
use crate::terminal::note;

/// Turns a data set into a folder of tracks files
#[derive(clap::Args)]
pub struct Import {
    format: Format,
    /// The unpacked folders
    #[arg(required = true)]
    source: Vec<PathBuf>,
    /// A new or empty folder
    #[arg(long, value_name = "DATA")]
    out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// CAD-120: the boxes of Zhuo et al. and Cornell's labels
    Cad120,
    /// ECAT: pushing, pulling, rolling and sliding, in 3D
    Ecat,
    /// Northwestern-UCLA: skeletons, as CTR-GCN prepares them
    NwUcla,
}

impl Import {
    pub fn run(self) -> anyhow::Result<String> {
        match self.format {
            Format::Cad120 => {
                let source = cad120::find(&self.source)?;
                let videos: Vec<_> = source.videos.into_iter().collect();
                self.write(cad120::SCHEMA, &source.skipped, &videos, |(id, video)| Ok((id.clone(), video.read()?)))
            }
            Format::NwUcla => {
                let mut paths = self.source.iter().map(|it| files_under(it)).collect::<Result<Vec<_>, _>>()?.concat();
                paths.retain(|path| nw_ucla::view_of(path).is_some());
                self.write(nw_ucla::SCHEMA, &[], &paths, |path| Ok((recording_name(path, path), nw_ucla::read(path)?)))
            }
            Format::Ecat => {
                let source = ecat::read(&self.source)?;
                self.write(ecat::SCHEMA, &source.skipped, &source.recordings, |named| Ok(named.clone()))
            }
        }
    }

    fn write<Item: Sync>(
        &self,
        schema: &str,
        skipped: &[String],
        items: &[Item],
        make: impl Fn(&Item) -> anyhow::Result<(String, Recording)> + Sync,
    ) -> anyhow::Result<String> {
        skipped.iter().for_each(|reason| note(format_args!("skipped: {reason}")));
        anyhow::ensure!(!items.is_empty(), "no recording is left to import");
        let (segments, count, skipped) =
            (write_data(&self.out, &[(SCHEMA_FILE, schema)], items, make)?, items.len(), skipped.len());
        Ok(format!("Wrote {count} recordings with {segments} segments to {}; skipped {skipped}.", self.out.display()))
    }
}
