//! The file of `--split`: rows of a recording's name and `train`, `val` or `test`, in either order.

use std::collections::BTreeMap;
use std::path::Path;

use hypergrasp_tracks::Split;

use crate::{Error, table};

pub fn read(path: &Path) -> Result<BTreeMap<String, Split>, Error> {
    let mut splits = BTreeMap::new();
    for table::Row { line, cells } in table::rows(path)? {
        let problem = |what: String| Error::in_file(path, format_args!("line {line}: {what}"));
        let cells: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
        let entry = match cells[..] {
            [first, second] => parse(second).map(|it| (first, it)).or(parse(first).map(|it| (second, it))),
            _ => None,
        };
        let is_header = cells.iter().any(|cell| cell.eq_ignore_ascii_case("split"));
        let is_title = splits.is_empty() && cells.len() == 1;
        match entry {
            Some((name, split)) if splits.insert(name.to_owned(), split).is_some_and(|earlier| earlier != split) => {
                return Err(problem(format!("{name:?} is in two splits")));
            }
            None if !is_header && !is_title => {
                return Err(problem(format!("expected a recording's name and train, val or test; found {cells:?}")));
            }
            _ => {}
        }
    }
    if splits.is_empty() {
        Err(Error::in_file(path, "it lists no recording with train, val or test"))
    } else {
        Ok(splits)
    }
}

pub fn parse(cell: &str) -> Option<Split> {
    match cell.to_lowercase().as_str() {
        "train" | "training" => Some(Split::Train),
        "val" | "valid" | "validation" => Some(Split::Val),
        "test" | "testing" => Some(Split::Test),
        _ => None,
    }
}
