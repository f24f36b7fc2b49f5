use crate::svg::{PALETTE, document, text};

const PLOT: [f32; 2] = [360.0, 220.0];
const TOP: f32 = 68.0;
const MARGIN: f32 = 56.0;
const GRID_LINES: usize = 5;

pub struct Series<'a> {
    pub name: &'a str,
    /// One for each epoch; none is negative.
    pub values: Vec<f64>,
}

/// Plots side by side over the epochs, with a mark at the epoch that was kept (counted from 1).
pub fn curves(title: &str, plots: &[&[Series]], kept_epoch: usize) -> String {
    let plots: Vec<_> = plots.iter().filter(|plot| plot.iter().any(|series| !series.values.is_empty())).collect();
    let left_of = |index: usize| MARGIN + index as f32 * (PLOT[0] + MARGIN);
    let body: String =
        plots.iter().enumerate().map(|(index, series)| plot(series, left_of(index), kept_epoch)).collect();
    document([left_of(plots.len()) - MARGIN / 2.0, TOP + PLOT[1] + 48.0], title, &body)
}

fn plot(all: &[Series], left: f32, kept_epoch: usize) -> String {
    let epochs = all.iter().map(|series| series.values.len()).max().unwrap_or(1);
    let highest = all.iter().flat_map(|series| &series.values).fold(1e-6, |a: f64, &b| a.max(b));
    let tick = round_step(highest / GRID_LINES as f64);
    let ticks = (highest / tick).ceil() as usize;
    let x = |epoch: usize| left + PLOT[0] * (epoch - 1) as f32 / (epochs - 1).max(1) as f32;
    let y = |value: f64| TOP + PLOT[1] * (1.0 - value / (tick * ticks as f64)) as f32;

    let mut body = String::new();
    for value in (0..=ticks).map(|line| line as f64 * tick) {
        body += &format!(r##"<path d="M{left} {:.1}h{}" stroke="#dde2e9"/>"##, y(value), PLOT[0]);
        body += &text([left - 8.0, y(value) + 4.0], "end", "", &(value as f32).to_string());
    }
    let every = round_step(epochs as f64 / 6.0).max(1.0) as usize;
    for epoch in (every..=epochs).step_by(every) {
        body += &text([x(epoch), TOP + PLOT[1] + 18.0], "middle", "", &epoch.to_string());
    }
    body += &text([left + PLOT[0] / 2.0, TOP + PLOT[1] + 38.0], "middle", "", &format!("epoch (kept: {kept_epoch})"));
    body +=
        &format!(r##"<path d="M{:.1} {TOP}v{}" stroke="#5b6675" stroke-dasharray="4 3"/>"##, x(kept_epoch), PLOT[1]);
    for (index, (series, colour)) in all.iter().zip(PALETTE[4..].iter().cycle()).enumerate() {
        let points: String =
            (1..).zip(&series.values).map(|(epoch, &it)| format!("{:.1},{:.1} ", x(epoch), y(it))).collect();
        body += &format!(r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>"#);
        if let Some(&value) = series.values.get(kept_epoch - 1) {
            body += &format!(r#"<circle cx="{:.1}" cy="{:.1}" r="4" fill="{colour}"/>"#, x(kept_epoch), y(value));
        }
        let style = format!(r#"fill="{colour}" font-weight="bold""#);
        body += &text([left + 170.0 * index as f32, TOP - 12.0], "start", &style, series.name);
    }
    body
}

/// The least of 1, 2 or 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|&step| step >= rough).unwrap_or(10.0 * power)
}
