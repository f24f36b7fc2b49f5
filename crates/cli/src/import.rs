use std::path::PathBuf;

use hypergrasp_import::cad120;

use crate::files::write_data;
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
}

impl Import {
    pub fn run(self) -> anyhow::Result<String> {
        let Format::Cad120 = self.format;
        let source = cad120::find(&self.source)?;
        source.skipped.iter().for_each(|reason| note(format_args!("skipped: {reason}")));
        let videos: Vec<_> = source.videos.into_iter().collect();
        anyhow::ensure!(!videos.is_empty(), "no video has both boxes and labels");
        let segments = write_data(&self.out, cad120::SCHEMA, &videos, |(id, video)| Ok((id.clone(), video.read()?)))?;
        let (count, skipped) = (videos.len(), source.skipped.len());
        Ok(format!("Wrote {count} recordings with {segments} segments to {}; skipped {skipped}.", self.out.display()))
    }
}
