//! Not in the paper: finds the actions in a recording that nobody has cut up.
//!
//! Windows of several lengths slide over it, and each short *cell* of time averages the windows that cover it.
//! The likeliest labels, with a price on each change, give the cuts. Then each piece is classified as a whole.

use std::ops::Range;

use hypergrasp_tracks::timeline::Action;
use hypergrasp_tracks::{Recording, Segment};

use crate::{Error, Model, best_class, softmax};

/// Lengths follow those of the training clips.
const CELLS_IN_A_MEDIAN_CLIP: f64 = 8.0;
/// Each kind of window: its length and its stride, in cells.
const WINDOWS: [(usize, usize); 3] = [(3, 1), (6, 2), (12, 3)];
/// In nats, against the log-probabilities of cells.
const PRICE_OF_A_CHANGE: f32 = 2.0;
const MAX_CELLS: usize = 1_000_000;
/// Between two reports of progress.
const WINDOWS_AT_ONCE: usize = 256;

/// A stretch of a recording with something in view, and its logits as one clip.
pub struct Piece {
    pub frames: [u32; 2],
    pub logits: Vec<f32>,
}

/// Cells are runs of observed frames, all but the last of one length.
struct Cells<'a> {
    recording: &'a Recording,
    length: usize,
    count: usize,
}

impl Cells<'_> {
    fn frames(&self, cells: &Range<usize>) -> [u32; 2] {
        let Self { recording, length, count } = *self;
        [cells.start, cells.end]
            .map(|cell| if cell < count { recording.frame_at(cell * length) } else { recording.length })
    }
}

impl Model {
    /// In order, and without the times at which nothing is in view. `report` hears the share of the work that is done.
    pub async fn timeline(&self, recording: &Recording, report: impl FnMut(f32)) -> Result<Vec<Action>, Error> {
        let action = |Piece { frames, mut logits }| {
            logits.iter_mut().for_each(|logit| *logit /= self.card.calibration.timeline_temperature);
            let class = best_class(&logits);
            Action::new(recording, frames, self.card.classes[class].clone(), softmax(&logits)[class] as f32)
        };
        Ok(self.pieces(recording, report).await?.into_iter().map(action).collect())
    }

    /// The timeline before its confidences are calibrated.
    pub async fn pieces(&self, recording: &Recording, report: impl FnMut(f32)) -> Result<Vec<Piece>, Error> {
        self.card.encoder.check_fit(recording)?;
        let cells = self.cells(recording)?;
        let mut runs = likeliest_runs(&self.score_cells(&cells, report).await?);
        let mut logits = self.classify_runs(&cells, &runs).await?;
        // Whole pieces may turn out to be of their neighbour's class.
        let labels: Vec<_> = logits.iter().map(|logits| logits.as_deref().map(best_class)).collect();
        let mut next = 0;
        let merge = |alike: &[Option<usize>]| {
            next += alike.len();
            runs[next - alike.len()].start..runs[next - 1].end
        };
        let merged: Vec<_> = labels.chunk_by(|a, b| a == b).map(merge).collect();
        if merged.len() < runs.len() {
            (logits, runs) = (self.classify_runs(&cells, &merged).await?, merged);
        }
        Ok(runs
            .iter()
            .zip(logits)
            .filter_map(|(run, logits)| Some(Piece { frames: cells.frames(run), logits: logits? }))
            .collect())
    }

    fn cells<'a>(&self, recording: &'a Recording) -> Result<Cells<'a>, Error> {
        let observed = recording.observed_count();
        let duration_secs = recording.time_of_frame(recording.length) - recording.time_of_frame(0);
        let cell_secs = f64::from(self.card.training_data.median_clip_secs) / CELLS_IN_A_MEDIAN_CLIP;
        let length = ((cell_secs * observed as f64 / duration_secs).round() as usize).clamp(1, observed.max(1));
        let count = observed.div_ceil(length);
        if count > MAX_CELLS {
            let hours = duration_secs / 3600.0 * MAX_CELLS as f64 / count as f64;
            return Err(Error::Settings(format!(
                "this model's timeline is limited to {hours:.1} hours; split the recording"
            )));
        }
        Ok(Cells { recording, length, count })
    }

    /// `None` where nothing is in view.
    async fn classify_runs(&self, cells: &Cells<'_>, runs: &[Range<usize>]) -> Result<Vec<Option<Vec<f32>>>, Error> {
        let encoder = &self.card.encoder;
        self.in_batches(runs, async |runs| {
            let segments = runs.iter().map(|run| cells.frames(run)).map(|[start, end]| Segment {
                start,
                end,
                ..Segment::default()
            });
            let clips = Vec::from_iter(segments.map(|it| encoder.clip(cells.recording, &it).0));
            let graphs = Vec::from_iter(clips.iter().map(|clip| self.hypergraphs(clip)));
            let in_view = clips.iter().map(|clip| clip.shows_anything(self.dimensions.inside.clone()));
            Ok(self
                .infer_any(&Vec::from_iter(&clips), &graphs)
                .await?
                .into_iter()
                .zip(in_view)
                .map(|(it, shown)| shown.then_some(it.logits))
                .collect())
        })
        .await
    }

    /// Each cell's mean log-probability of each class; empty where its shortest window shows nothing.
    async fn score_cells(&self, cells: &Cells<'_>, mut report: impl FnMut(f32)) -> Result<Vec<Vec<f32>>, Error> {
        let around = |(length, stride): (usize, usize)| {
            let window =
                move |centre: usize| centre.saturating_sub(length / 2)..(centre + length.div_ceil(2)).min(cells.count);
            (0..cells.count).step_by(stride).map(window)
        };
        let windows: Vec<_> = WINDOWS.into_iter().flat_map(around).collect();
        let (mut sums, mut weights) = (vec![vec![0.0; self.dimensions.classes]; cells.count], vec![0.0; cells.count]);
        let (mut in_view, mut done) = (Vec::new(), 0);
        for some in windows.chunks(WINDOWS_AT_ONCE) {
            for (window, logits) in some.iter().zip(self.classify_runs(cells, some).await?) {
                in_view.push(logits.is_some());
                let Some(logits) = logits else { continue };
                let probabilities = softmax(&logits);
                for cell in window.clone() {
                    // A window speaks most for its middle.
                    let weight =
                        ((cell - window.start).min(window.end - 1 - cell) + 1) as f32 / (window.len() as f32).cbrt();
                    sums[cell].iter_mut().zip(&probabilities).for_each(|(sum, &it)| *sum += weight * it as f32);
                    weights[cell] += weight;
                }
            }
            done += some.len();
            report(done as f32 / windows.len() as f32);
        }
        let mean = |((sums, weight), in_view): ((Vec<f32>, f32), bool)| {
            sums.into_iter().filter(|_| in_view).map(|sum| (sum / weight).max(1e-6).ln()).collect()
        };
        Ok(sums.into_iter().zip(weights).zip(in_view).map(mean).collect())
    }
}

/// Viterbi's algorithm. With one price for every change, a cell needs to remember only where its best run began.
fn likeliest_runs(scores: &[Vec<f32>]) -> Vec<Range<usize>> {
    // By class, the best way to be in it: its score against the best of all, and the start of its last run.
    let mut ways: Vec<(f32, usize)> = Vec::new();
    let mut starts = Vec::new();
    for (cell, scores) in scores.iter().enumerate() {
        // Nothing in view is like a class of its own, which is certain there and impossible elsewhere.
        if cell == 0 || scores.len() != ways.len() {
            ways = vec![(0.0, cell); scores.len()];
            starts.push(cell);
        } else {
            starts.push(starts[cell - 1]);
        }
        for (way, score) in ways.iter_mut().zip(scores) {
            *way = if way.0 < -PRICE_OF_A_CHANGE { (score - PRICE_OF_A_CHANGE, cell) } else { (way.0 + score, way.1) };
        }
        if let Some(&(best, start)) = ways.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            ways.iter_mut().for_each(|way| way.0 -= best);
            starts[cell] = start;
        }
    }
    let run_before = |end: usize| Some(starts[end.checked_sub(1)?]..end);
    let mut runs: Vec<_> = std::iter::successors(run_before(scores.len()), |run| run_before(run.start)).collect();
    runs.reverse();
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_must_earn_its_price_and_an_empty_stretch_stands_alone() {
        let (first, second, slightly_second) = (vec![0.0, -3.0], vec![-3.0, 0.0], vec![-1.0, -0.5]);
        let scores = [&first, &slightly_second, &first, &first, &second, &second, &vec![], &vec![], &second];
        assert_eq!(likeliest_runs(&scores.map(Vec::clone)), [0..4, 4..6, 6..8, 8..9]);
        assert!(likeliest_runs(&[]).is_empty());
    }
}
