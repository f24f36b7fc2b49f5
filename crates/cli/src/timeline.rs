use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use hypergrasp_figures::export::{timeline_csv, timeline_vtt};
use hypergrasp_tracks::timeline::Action;

use crate::files::write_result;
use crate::predict::Inputs;
use crate::table::Table;
use crate::terminal::{percent, progress};

/// Finds one action after another in a long recording. Its segments are not read
#[derive(clap::Args)]
pub struct Timeline {
    #[command(flatten)]
    inputs: Inputs,
    /// Write a table (.csv) or WebVTT subtitles (.vtt); may be given twice
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    #[arg(long)]
    json: bool,
}

impl Timeline {
    pub fn run(self) -> Result<String> {
        let format_of = |path: &PathBuf| match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => Ok(timeline_csv as fn(&[Action]) -> String),
            Some("vtt") => Ok(timeline_vtt as _),
            _ => bail!("--out {}: expected a name that ends in .csv or .vtt", path.display()),
        };
        let formats = self.out.iter().map(format_of).collect::<Result<Vec<_>>>()?;
        let (model, recording) = self.inputs.open()?;
        let bar = progress("scanning", 1000);
        let timeline = pollster::block_on(model.timeline(&recording, |done| bar.set_position((1e3 * done) as u64)))
            .with_context(|| self.inputs.tracks.display().to_string())?;
        self.out.iter().zip(formats).try_for_each(|(path, format)| write_result(path, &format(&timeline)))?;
        if self.json {
            return Ok(serde_json::to_string(&timeline)?);
        }
        let row = |it: &Action| {
            let name =
                if it.label.is_some() { it.name().into() } else { format!("unsure (perhaps {})", it.best_guess) };
            vec![
                format!("{:.2} to {:.2}", it.start_secs, it.end_secs),
                format!("{} to {}", it.start, it.end),
                percent(it.confidence),
                name,
            ]
        };
        Ok(match (timeline.len(), self.out.is_empty()) {
            (0, _) => "Nothing is in view, so there is no action.".into(),
            (count, true) => Table::new(
                &format!("{count} actions"),
                "",
                &["Seconds", "Frames", "Confidence", "Action"],
                timeline.iter().map(row),
            )
            .text(),
            (count, false) => format!(
                "Wrote {count} actions, {} of them unsure.",
                timeline.iter().filter(|it| it.label.is_none()).count()
            ),
        })
    }
}
