//! The report's pictures of single clips, from the full model under the first seed.

use anyhow::{Context, Result};
use hypergrasp_figures::scores_over_time;
use hypergrasp_figures::views::{DRAWN_HYPEREDGES, Focus, Views};
use hypergrasp_model::{Model, device};
use hypergrasp_tracks::prediction::Score;
use hypergrasp_tracks::{Edits, Explanation, Recording};
use pollster::block_on;

use super::folds::Entry;
use super::html;
use super::job::{Job, TestClip};
use super::results::Results;
use crate::analysis::contacts_of;
use crate::files::{TracksFile, read_checkpoint};
use crate::terminal::percent;

const ERRORS_SHOWN: usize = 9;
const CONTACTS_SHOWN: usize = 3;

impl Results<'_> {
    fn clips_by_fold(&self) -> impl Iterator<Item = (usize, &TestClip)> {
        self.full().outcomes[0].iter().enumerate().flat_map(|(fold, it)| it.clips.iter().map(move |clip| (fold, clip)))
    }

    fn entry(&self, clip: &TestClip) -> Result<&Entry> {
        self.design.entries.iter().find(|entry| entry.name == clip.recording).context("a test recording is gone")
    }

    fn predict_again(&self, fold: usize, clip: &TestClip) -> Result<(Recording, Explanation)> {
        let job = Job { design: self.design, variant: self.full().variant, seed: self.design.seeds[0], fold };
        let model = Model::new(read_checkpoint(&job.folder())?, &device::cpu().device)?;
        let recording =
            TracksFile::read(&self.entry(clip)?.path, model.card.encoder.seen.appearance_width > 0)?.recording;
        let examination = block_on(model.examine(&recording, &recording.segments[clip.segment], &Edits::default()))?;
        Ok((recording, block_on(examination.explain())?))
    }

    pub fn worst_errors(&self) -> Result<String> {
        let mut wrong: Vec<_> = self.clips_by_fold().filter(|(_, clip)| !clip.answer.is_right()).collect();
        wrong.sort_by(|a, b| b.1.answer.confidence.total_cmp(&a.1.answer.confidence));
        // Overlapping windows would show one mistake many times.
        let mut shown = std::collections::BTreeSet::new();
        wrong.retain(|(_, clip)| shown.insert(&clip.recording));
        let figure = |&(fold, clip): &(usize, &TestClip)| {
            let (recording, explanation) = self.predict_again(fold, clip)?;
            let views = Views { explanation: &explanation, focus: Focus::on_the_strongest(&explanation), width: 304.0 };
            let edges = explanation.prediction.ranked_hyperedges(Score::Effect);
            let items = edges.iter().take(DRAWN_HYPEREDGES).map(|edge| {
                html::element(
                    "li",
                    &format!("{}, frame {}: {:.4}", edge.tracks.join(" + "), edge.frame, Score::Effect.of(edge)),
                )
            });
            let (answer, [start, end]) = (&clip.answer, clip.frames);
            Ok(format!(
                "<figure>{}<figcaption>{}<br>{}<ol>{}</ol></figcaption></figure>",
                views.clip(&recording, 300.0).inline(),
                html::element(
                    "b",
                    &format!("{}, called {} ({})", answer.truth, answer.predicted, percent(answer.confidence))
                ),
                html::element("span", &format!("{}, frames {start} to {end}", clip.recording)),
                items.collect::<String>()
            ))
        };
        let figures = wrong.iter().take(ERRORS_SHOWN).map(figure).collect::<Result<Vec<_>>>()?;
        let method = match figures.is_empty() {
            true => "The full model made none under the first seed.",
            false => {
                "The full model's most confident errors under the first seed, one a recording, with any hyperedges of greatest effect."
            }
        };
        Ok(html::heading("Worst errors", method) + &html::row(figures))
    }

    pub fn contact_plots(&self) -> Result<String> {
        let mut plots = Vec::new();
        for (fold, clip) in self.clips_by_fold().filter(|_| !self.design.contacts.is_empty()) {
            let intervals = contacts_of(&self.design.contacts, &self.entry(clip)?.path, &self.design.data);
            if intervals.iter().any(|it| it.frames.start < clip.frames[1] && clip.frames[0] < it.frames.end) {
                plots.push(
                    scores_over_time(&clip.recording, &self.predict_again(fold, clip)?.1.prediction, intervals)
                        .titled()
                        .inline(),
                );
            }
            if plots.len() == CONTACTS_SHOWN {
                break;
            }
        }
        Ok(html::row(plots))
    }
}
