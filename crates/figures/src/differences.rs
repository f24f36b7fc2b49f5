use crate::plot::Axis;
use crate::svg::{ACCENT, END, FAINT, Figure, INK, LINES, MIDDLE};

const LEFT: f32 = 150.0;
const WIDTH: f32 = 420.0;
const ROW: f32 = 24.0;

/// A row for each name, with the low end of its interval, its value and the high end. Intervals that hold zero are grey.
pub fn differences(title: &str, rows: &[(&str, [f64; 3])]) -> Figure {
    let axis = Axis::around(rows.iter().flat_map(|row| row.1).chain([0.0]), 0.1);
    let (x, height) = (|value| LEFT + WIDTH * axis.share(value), ROW * rows.len() as f32);
    let mut figure = Figure::new(title, [LEFT + WIDTH + 16.0, height + 20.0]);
    for (value, name) in axis.ticks() {
        figure.line([x(value), 0.0], [x(value), height], INK, [1.0, if value == 0.0 { 0.8 } else { 0.14 }], "");
        figure.text([x(value), height + 16.0], &[MIDDLE, FAINT], &name);
    }
    for (index, &(name, [low, value, high])) in rows.iter().enumerate() {
        let (y, colour) = (ROW * (index as f32 + 0.5), if low <= 0.0 && 0.0 <= high { LINES[2] } else { ACCENT });
        figure.text([LEFT - 12.0, y + 4.0], &[END], name);
        figure.line([x(low), y], [x(high), y], colour, [2.0, 1.0], "");
        figure.dot([x(value), y], 4.0, colour, "");
    }
    figure
}
