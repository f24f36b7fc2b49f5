//! The file of `train --split`: rows of a recording's name and `train`, `val` or `test`.

use std::collections::BTreeMap;
use std::path::Path;

use hypergrasp_tracks::Split;

use crate::{Error, table};

pub fn read(path: &Path) -> Result<BTreeMap<String, Split>, Error> {
    let rows = table::rows(path)?;
    let is_header = |row: &table::Row| row.cells.get(1).is_some_and(|cell| cell.eq_ignore_ascii_case("split"));
    let first = rows.iter().position(is_header).map_or(0, |header| header + 1);
    let mut splits = BTreeMap::new();
    for table::Row { line, cells } in &rows[first..] {
        let problem = |what: String| Error::in_file(path, format_args!("line {line}: {what}"));
        let split = match cells.get(1).unwrap_or_default().to_lowercase().as_str() {
            "train" | "training" => Split::Train,
            "val" | "valid" | "validation" => Split::Val,
            "test" | "testing" => Split::Test,
            other => {
                return Err(problem(format!("expected a recording's name, then train, val or test; found {other:?}")));
            }
        };
        if splits.insert(cells[0].to_owned(), split).is_some_and(|earlier| earlier != split) {
            return Err(problem(format!("{:?} is in two splits", &cells[0])));
        }
    }
    Ok(splits)
}
