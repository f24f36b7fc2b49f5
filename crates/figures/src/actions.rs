use hypergrasp_tracks::timeline::Action;

use crate::plot::Axis;
use crate::svg::{ACCENT, END, FAINT, Figure, INK, MIDDLE, escape, shortened};

const ROW: f32 = 20.0;

/// A row for each label, and a bar for each action: the stronger, the more confident. `chosen` is a first and an end frame.
pub fn actions(timeline: &[Action], chosen: [u32; 2], width: f32) -> Figure {
    let mut labels: Vec<_> = timeline.iter().map(|action| (action.label.is_none(), action.name())).collect();
    labels.sort_unstable();
    labels.dedup();
    let (left, height) = ((width / 5.0).min(110.0), ROW * labels.len() as f32);
    let mut figure = Figure::new("Actions over time", [width, height + 38.0]);
    let axis = Axis::around(timeline.iter().flat_map(|it| [it.start_secs, it.end_secs]).chain([0.0]), 0.01);
    let x = |secs| left + (width - left - 16.0) * axis.share(secs);
    for (secs, name) in axis.ticks() {
        figure.line([x(secs), 0.0], [x(secs), height], INK, [1.0, 0.14], "");
        figure.text([x(secs), height + 16.0], &[MIDDLE, FAINT], &name);
    }
    figure.text([(left + width) / 2.0, height + 34.0], &[MIDDLE], "seconds");
    for (row, label) in labels.iter().enumerate() {
        let y = ROW * row as f32;
        figure.text([left - 8.0, y + 14.0], &[END], &shortened(label.1, left - 8.0));
        for it in timeline.iter().filter(|action| (action.label.is_none(), action.name()) == *label) {
            let outline = if [it.start, it.end] == chosen { r#"stroke="currentColor" stroke-width="2""# } else { "" };
            let data =
                format!(r#"class="target action" rx="3" data-start="{}" data-end="{}" {outline}"#, it.start, it.end);
            figure.add(format_args!("<g><title>{} {:.0}%</title>", escape(&it.best_guess), 100.0 * it.confidence));
            let size = [(x(it.end_secs) - x(it.start_secs) - 1.0).max(1.5), ROW - 4.0];
            figure.rect(
                [x(it.start_secs), y + 2.0],
                size,
                if label.0 { INK } else { ACCENT },
                it.confidence.max(0.3),
                &data,
            );
            figure.add(format_args!("</g>"));
        }
    }
    figure
}
