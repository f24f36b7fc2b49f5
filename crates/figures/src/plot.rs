//! Line plots.

use std::ops::Range;

use crate::svg::{BOLD, END, FAINT, Figure, INK, LETTER_WIDTH, LINES, MIDDLE};

const LEFT: f32 = 40.0;
const TOP: f32 = 30.0;
const HEIGHT: f32 = 190.0;
/// In a file.
const USUAL_WIDTH: f32 = 420.0;

pub struct Line<'a> {
    pub name: &'a str,
    pub points: Vec<[f64; 2]>,
}

#[derive(Default)]
pub struct Plot<'a> {
    pub x_name: String,
    pub lines: Vec<Line<'a>>,
    /// Where a dashed rule stands.
    pub mark: Option<f64>,
    /// Shaded stretches of x.
    pub bands: Vec<Range<f64>>,
    /// Points that the axes must reach, so that they stand still while a curve grows.
    pub frame: Vec<[f64; 2]>,
}

/// Side by side, within `width` if there is one. Plots without a point are left out.
pub fn plots(title: &str, plots: &[Plot], width: Option<f32>) -> Figure {
    let each = width.map_or(USUAL_WIDTH, |width| if width < 560.0 { width } else { (width - 12.0) / 2.0 }.floor());
    let parts: Vec<_> =
        plots.iter().filter(|plot| plot.points().next().is_some()).map(|plot| plot.draw(each)).collect();
    Figure::row(title, &parts, width.unwrap_or(f32::MAX))
}

/// Round ends that hold the values, and round ticks between them.
pub(crate) struct Axis {
    first: i64,
    last: i64,
    tick: f64,
}

impl Axis {
    pub fn around(values: impl Iterator<Item = f64>, least_tick: f64) -> Self {
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)));
        let rough = ((high - low) / 6.0).max(least_tick);
        let power = 10_f64.powf(rough.log10().floor());
        let tick = [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|&it| it >= rough).unwrap_or(10.0 * power);
        let first = (low / tick + 1e-6).floor() as i64;
        Self { first, last: ((high / tick - 1e-6).ceil() as i64).max(first + 1), tick }
    }

    /// From 0 to 1.
    pub fn share(&self, value: f64) -> f32 {
        ((value / self.tick - self.first as f64) / (self.last - self.first) as f64).clamp(0.0, 1.0) as f32
    }

    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.first..=self.last).map(|index| index as f64 * self.tick).map(|it| (it, (it as f32).to_string()))
    }
}

impl Plot<'_> {
    fn points(&self) -> impl Iterator<Item = &[f64; 2]> {
        self.lines.iter().flat_map(|line| &line.points).chain(&self.frame)
    }

    fn draw(&self, width: f32) -> Figure {
        let is_whole = self.points().all(|[x, _]| x.fract() == 0.0);
        let across = Axis::around(self.points().map(|point| point[0]), if is_whole { 1.0 } else { 1e-6 });
        let up = Axis::around(self.points().map(|point| point[1]).chain([0.0]), 1e-6);
        let (right, bottom) = (width - 16.0, TOP + HEIGHT);
        let (x, y) = (|value| LEFT + (right - LEFT) * across.share(value), |value| bottom - HEIGHT * up.share(value));

        let mut figure = Figure::new("", [width, bottom + 44.0]);
        for band in &self.bands {
            figure.rect(
                [x(band.start), TOP],
                [x(band.end) - x(band.start), HEIGHT],
                "#e6b400",
                0.25,
                r#"class="band""#,
            );
        }
        for (value, name) in up.ticks() {
            figure.line([LEFT, y(value)], [right, y(value)], INK, [1.0, 0.14], "");
            figure.text([LEFT - 8.0, y(value) + 4.0], &[END, FAINT], &name);
        }
        across.ticks().for_each(|(value, name)| figure.text([x(value), bottom + 18.0], &[MIDDLE, FAINT], &name));
        figure.text([(LEFT + right) / 2.0, bottom + 38.0], &[MIDDLE], &self.x_name);
        if let Some(mark) = self.mark {
            figure.line([x(mark), TOP], [x(mark), bottom], INK, [1.0, 0.6], r#"stroke-dasharray="4 3""#);
        }
        let mut key = LEFT;
        for (index, line) in self.lines.iter().enumerate() {
            let colour = LINES[index % LINES.len()];
            let dashes = format!(r#"stroke-dasharray="{}""#, ["none", "7 3", "2 3"][index % LINES.len()]);
            let points: String = line.points.iter().map(|&[a, b]| format!("{:.1},{:.1} ", x(a), y(b))).collect();
            figure.add(format_args!(
                r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2" {dashes}/>"#
            ));
            for &[a, b] in line.points.iter().filter(|point| line.points.len() <= 20 || Some(point[0]) == self.mark) {
                figure.dot([x(a), y(b)], 2.8, colour, "");
            }
            figure.line([key, 12.0], [key + 17.0, 12.0], colour, [2.5, 1.0], &dashes);
            figure.text([key + 22.0, 16.0], &[BOLD], line.name);
            key += 36.0 + LETTER_WIDTH * line.name.len() as f32;
        }
        figure
    }
}
