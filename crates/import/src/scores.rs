//! Another model's scores, for late fusion: a CSV of `recording`, optionally `start` and `end`, and a column for each class.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Error, table};

/// By a recording's name: rows of a segment's start and end, as far as they are given, and its logits.
pub type ClassScores = BTreeMap<String, Vec<([Option<u32>; 2], Vec<f32>)>>;

/// In the order of `classes`. If every number is from 0 to 1 they are probabilities, and their logarithms are taken.
pub fn read(path: &Path, classes: &[String]) -> Result<ClassScores, Error> {
    let rows = table::rows(path)?;
    let find = |row: &table::Row, name: &str| {
        let place = |is_it: &dyn Fn(&str) -> bool| row.cells.iter().position(is_it);
        place(&|cell| cell == name)
            .or(place(&|cell| cell.trim_start_matches('\'').to_lowercase() == name.to_lowercase()))
    };
    let first = rows.iter().position(|row| find(row, "recording").is_some());
    let (header, rows) = first
        .and_then(|first| rows[first..].split_first())
        .ok_or_else(|| Error::in_file(path, "expected a header with `recording`"))?;
    let column = |class: &String| {
        find(header, class)
            .ok_or_else(|| Error::in_file(path, format_args!("it has no column for the class {class:?}")))
    };
    let (columns, mut scores) = (classes.iter().map(column).collect::<Result<Vec<_>, _>>()?, ClassScores::new());
    for table::Row { line, cells } in rows {
        let number = |column: usize| {
            let text = cells.get(column).unwrap_or_default();
            let parsed = table::number(text).filter(|it| it.abs() < 1e30);
            parsed.ok_or_else(|| {
                Error::in_file(
                    path,
                    format_args!("line {line}: expected a number in {:?}, found {text:?}", &header.cells[column]),
                )
            })
        };
        let [start, end] = ["start", "end"]
            .map(|name| find(header, name).map(|column| number(column).map(|it| it as u32)).transpose());
        let logits = columns.iter().map(|&column| number(column).map(|it| it as f32)).collect::<Result<_, _>>()?;
        let name = find(header, "recording").and_then(|column| cells.get(column)).unwrap_or_default();
        scores.entry(name.into()).or_default().push(([start?, end?], logits));
    }
    if scores.values().flatten().all(|(_, row)| row.iter().all(|it| (0.0..=1.0).contains(it))) {
        scores.values_mut().flatten().flat_map(|(_, row)| row).for_each(|it| *it = it.max(1e-9).ln());
    }
    Ok(scores)
}
