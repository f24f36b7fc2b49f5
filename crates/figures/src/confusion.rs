use crate::svg::{document, shortened, text};

const CELL: f32 = 38.0;
const LONGEST_NAME: usize = 28;
const LETTER_WIDTH: f32 = 7.0;

/// `counts` is by true class, then by predicted class. A cell's shade is its share of its row.
pub fn confusion_matrix(title: &str, classes: &[&str], counts: &[Vec<usize>]) -> String {
    let names: Vec<_> = classes.iter().map(|name| shortened(name, LONGEST_NAME)).collect();
    let room = names.iter().map(|name| name.chars().count()).max().unwrap_or(0) as f32 * LETTER_WIDTH;
    let (left, top, side) = (room + 48.0, room * 0.72 + 78.0, CELL * names.len() as f32);
    let mut body = format!(r##"<rect x="{left}" y="{top}" width="{side}" height="{side}" fill="#f4f6f9"/>"##);
    body += &text([left + side / 2.0, 52.0], "middle", r#"font-style="italic""#, "predicted");
    let upright = format!(r#"font-style="italic" transform="translate(24 {}) rotate(-90)""#, top + side / 2.0);
    body += &text([0.0; 2], "middle", &upright, "true");
    for (row, (name, counts)) in names.iter().zip(counts).enumerate() {
        let (along, total) = (CELL * row as f32, counts.iter().sum::<usize>());
        body += &text([left - 8.0, top + along + CELL / 2.0 + 4.0], "end", "", name);
        let slanted = format!(r#"transform="translate({} {}) rotate(-45)""#, left + along + CELL / 2.0, top - 8.0);
        body += &text([0.0; 2], "start", &slanted, name);
        for (column, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            let (x, y, share) = (left + CELL * column as f32, top + along, count as f32 / total as f32);
            let shade = 0.1 + 0.9 * share;
            body += &format!(
                r##"<rect x="{x}" y="{y}" width="{CELL}" height="{CELL}" fill="#0072b2" opacity="{shade:.2}"/>"##
            );
            let ink = if share > 0.6 { r##"fill="#fff""## } else { "" };
            body += &text([x + CELL / 2.0, y + CELL / 2.0 + 4.0], "middle", ink, &count.to_string());
        }
    }
    let title_width = 32.0 + 9.0 * title.chars().count() as f32;
    document([(left + side + room * 0.72 + 16.0).max(title_width), top + side + 16.0], title, &body)
}
