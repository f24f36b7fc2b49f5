//! A plain CSV with a row for each box.

use std::collections::BTreeMap;

use super::Named;
use crate::job::{Job, Parsed};
use crate::labels::RECORDING;
use crate::sheet::{Seen, Sheet, sized};
use crate::table::Table;

const CATEGORY: &str = "category|name|label|class name|class";
const ID: &str = "id|track|track id";
const CORNERS: [&str; 4] = ["left|x1|xmin", "top|y1|ymin", "right|x2|xmax", "bottom|y2|ymax"];
const SIZED: [&str; 4] = ["left|x", "top|y", "width|w", "height|h"];

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    let (table, mut sheets) = (Table::new(text, &["frame"])?, BTreeMap::<_, Sheet>::new());
    let columns = [CORNERS, SIZED].into_iter().find(|names| names.iter().all(|name| table.has(name)));
    let columns = columns.ok_or("expected the columns left, top, right and bottom, or left, top, width and height")?;
    for row in table.rows() {
        let [a, b, c, d] = columns.map(|name| row.number(name).map(|it| it as f32));
        if columns.iter().all(|name| row.get(name).is_none()) {
            job.skip(1, "rows without a box");
            continue;
        }
        let (sides, score) =
            ([a?, b?, c?, d?], row.get("score|confidence").map(|_| row.number("score|confidence")).transpose()?);
        if score.is_some_and(|it| !(0.0..=1.0).contains(&it)) {
            return Err(row.problem("expected a score from 0 to 1"));
        }
        let seen = Seen {
            rect: if columns == CORNERS { sides.into() } else { sized(sides) },
            score: score.map(|it| it as f32),
            mask: None,
        };
        let category =
            row.get(CATEGORY).or(row.get(ID)).ok_or_else(|| row.problem("expected a `category` or an `id`"))?;
        let is_class = |_: &u32| row.get(CATEGORY).is_some();
        let category = crate::table::whole(category)
            .filter(is_class)
            .map_or(category.into(), |it| job.name_of(it.into(), 0, "class"));
        // Data frames write an id as 3.0, and trackers write none as -1.
        let id = row.get(ID).map(|id| {
            crate::table::number(id).map_or(id.into(), |it| if it < 0.0 { String::new() } else { it.to_string() })
        });
        let sheet = sheets.entry(if table.has(RECORDING) { row.text(RECORDING)? } else { "" }).or_default();
        let track = sheet
            .add([&id.unwrap_or_default(), &category], row.whole("frame")?, seen)
            .map_err(|problem| row.problem(problem))?;
        track.role = row.get("role").map(String::from).or(track.role.take());
    }
    sheets.into_iter().map(|(name, sheet)| Ok((name.into(), sheet.finish(job, None, None)?))).collect()
}
