use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hypergrasp_figures::views::{Focus, Views};
use hypergrasp_figures::{Figure, scores_over_time};
use hypergrasp_import::contacts;
use hypergrasp_tracks::Edits;
use hypergrasp_tracks::contacts::Agreement;

use crate::analysis::{agreement_table, check_members, contacts_of};
use crate::files::write_result;
use crate::predict::{Inputs, describe};

const WIDTH: f32 = 880.0;

/// Draws what a segment's label rests on
#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_name = "FIGURE.svg")]
    out: PathBuf,
    /// Counted from 1
    #[arg(long, value_name = "N", default_value_t = 1)]
    segment: usize,
    /// A CSV of contact intervals to hold the hyperedges' scores against
    #[arg(long, value_name = "FILE")]
    contacts: Option<PathBuf>,
}

impl Explain {
    pub fn run(self) -> Result<String> {
        let is_svg = self.out.extension().is_some_and(|it| it.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, "--out {}: expected a name that ends in .svg", self.out.display());
        let (tracks, contacts) =
            (&self.inputs.tracks, self.contacts.as_deref().map(contacts::read).transpose()?.unwrap_or_default());
        // The file may name the recording by its path in any folder above it.
        let whole_path = std::path::absolute(tracks)?;
        let named = whole_path.ancestors().skip(1).map(|data| contacts_of(&contacts, &whole_path, data));
        let intervals = named.filter(|it| !it.is_empty()).last().unwrap_or_default();
        ensure!(contacts.is_empty() || !intervals.is_empty(), "--contacts lists no contact for {}", tracks.display());
        let (model, recording) = self.inputs.open()?;
        check_members(intervals, &model.card.encoder.schema, &recording)?;
        let segments = recording.segments_or_whole();
        ensure!((1..=segments.len()).contains(&self.segment), "--segment: expected 1 to {}", segments.len());
        let explain =
            async { model.examine(&recording, &segments[self.segment - 1], &Edits::default()).await?.explain().await };
        let explanation = pollster::block_on(explain).with_context(|| tracks.display().to_string())?;
        let prediction = &explanation.prediction;

        let views = Views { explanation: &explanation, focus: Focus::on_the_strongest(&explanation), width: WIDTH };
        let mut figure = views.summary(&recording);
        if !intervals.is_empty() {
            let contacts = scores_over_time("Against the contact intervals", prediction, intervals).titled();
            figure = Figure::row(&figure.title.clone(), &[figure, contacts], WIDTH);
        }
        write_result(&self.out, &figure.standalone())?;
        let agreement = agreement_table(|score| Vec::from_iter(Agreement::new(prediction, score, intervals)));
        let agreement = match (intervals.is_empty(), agreement.rows.is_empty()) {
            (true, _) => String::new(),
            (false, true) => {
                "The intervals hold all of this segment's hyperedges or none, so there is nothing to compare.\n".into()
            }
            (false, false) => agreement.text(),
        };
        Ok(format!("{}{agreement}Wrote {}.", describe(prediction), self.out.display()))
    }
}
