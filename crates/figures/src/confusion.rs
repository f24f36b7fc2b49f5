use crate::svg::{ACCENT, END, FAINT, Figure, INK, LETTER_WIDTH, MIDDLE, shortened};

const CELL: f32 = 38.0;
const LONGEST_NAME: f32 = 190.0;

/// `counts` is by true class, then by predicted class. A cell's shade is its share of its row.
pub fn confusion_matrix(title: &str, classes: &[&str], counts: &[Vec<usize>]) -> Figure {
    let names: Vec<_> = classes.iter().map(|name| shortened(name, LONGEST_NAME)).collect();
    let room = names.iter().map(|name| name.chars().count()).max().unwrap_or(0) as f32 * LETTER_WIDTH;
    let (left, top, side) = (room + 32.0, room * 0.72 + 38.0, CELL * names.len() as f32);
    let mut figure = Figure::new(title, [left + side + room * 0.72, top + side]);
    figure.rect([left, top], [side; 2], INK, 0.04, "");
    figure.text([left + side / 2.0, 12.0], &[MIDDLE, FAINT], "predicted");
    figure.text(
        [0.0; 2],
        &[MIDDLE, FAINT, &format!(r#"transform="translate(12 {}) rotate(-90)""#, top + side / 2.0)],
        "true",
    );
    for (row, (name, counts)) in names.iter().zip(counts).enumerate() {
        let (along, total) = (CELL * row as f32, counts.iter().sum::<usize>());
        figure.text([left - 8.0, top + along + CELL / 2.0 + 4.0], &[END], name);
        figure.text(
            [0.0; 2],
            &[&format!(r#"transform="translate({} {}) rotate(-45)""#, left + along + CELL / 2.0, top - 8.0)],
            name,
        );
        for (column, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            let (x, y) = (left + CELL * column as f32, top + along);
            figure.rect([x, y], [CELL; 2], ACCENT, 0.08 + 0.6 * count as f32 / total as f32, "");
            figure.text([x + CELL / 2.0, y + CELL / 2.0 + 4.0], &[MIDDLE], &count.to_string());
        }
    }
    figure
}
