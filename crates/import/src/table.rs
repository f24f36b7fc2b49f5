//! Small tables, as spreadsheets save them.

use std::path::Path;

use crate::{Error, read_text};

pub(crate) struct Row {
    /// From 1.
    pub line: u64,
    pub cells: csv::StringRecord,
}

/// The rows that are not blank, with cells trimmed. The separator is the commonest of comma, semicolon and tab.
pub(crate) fn rows(path: &Path) -> Result<Vec<Row>, Error> {
    let text = read_text(path)?;
    let separator = [b'\t', b';', b','].into_iter().max_by_key(|&it| text.bytes().filter(|&byte| byte == it).count());
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator.expect("three candidates")).has_headers(false).flexible(true).trim(csv::Trim::All);
    (reader.from_reader(text.as_bytes()).into_records())
        .filter(|cells| !cells.as_ref().is_ok_and(|cells| cells.iter().all(str::is_empty)))
        .map(|cells| cells.map(|cells| Row { line: cells.position().map_or(0, csv::Position::line), cells }))
        .collect::<Result<_, _>>()
        .map_err(|error| Error::in_file(path, error))
}
