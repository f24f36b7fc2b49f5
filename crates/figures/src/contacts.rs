use hypergrasp_tracks::Prediction;
use hypergrasp_tracks::contacts::Interval;
use hypergrasp_tracks::prediction::Score;

use crate::plot::{Line, Plot, plots};
use crate::svg::Figure;

/// Each score summed over a step's hyperedges, against the frame and over the shaded intervals (section 4.7).
pub fn scores_over_time(title: &str, prediction: &Prediction, intervals: &[Interval]) -> Figure {
    let plot = |score: Score| {
        let sums = prediction.by_step(score);
        let highest = sums.iter().map(|sum| sum.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let points = prediction.frames.iter().zip(sums).map(|(&frame, sum)| [frame.into(), (sum / highest).into()]);
        Plot {
            x_name: if intervals.is_empty() { "frame" } else { "frame (shaded: contact)" }.into(),
            lines: vec![Line {
                name: ["effect, of its highest", "importance, of its highest"][score as usize],
                points: points.collect(),
            }],
            bands: intervals.iter().map(|it| it.frames.start.into()..it.frames.end.into()).collect(),
            ..Plot::default()
        }
    };
    plots(title, &Score::ALL.map(plot), None)
}
