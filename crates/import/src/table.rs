//! Tables, as spreadsheets save them.

use std::fmt::Display;
use std::path::Path;

use crate::job::Parsed;
use crate::{Error, read_text};

/// How far down a header is looked for.
const MOST_TITLE_ROWS: usize = 20;

pub(crate) struct Row {
    /// From 1.
    pub line: u64,
    pub cells: csv::StringRecord,
}

pub(crate) fn rows(path: &Path) -> Result<Vec<Row>, Error> {
    parse(&read_text(path)?).map_err(|problem| Error::in_file(path, problem))
}

/// The rows that are not blank, with cells trimmed. The separator is the one that the most lines have outside quotes.
pub(crate) fn parse(text: &str) -> Parsed<Vec<Row>> {
    let lines_with = |separator: &u8| {
        let has_it = |line: &&str| line.split('"').step_by(2).any(|part| part.as_bytes().contains(separator));
        text.split(['\n', '\r']).take(1000).filter(has_it).count()
    };
    // A tie goes to the last, since commas are also decimal marks.
    let separator = [b',', b';', b'\t'].into_iter().max_by_key(lines_with).expect("three candidates");
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    (reader.from_reader(text.as_bytes()).into_records())
        .filter(|cells| !cells.as_ref().is_ok_and(|cells| cells.iter().all(str::is_empty)))
        .map(|cells| cells.map(|cells| Row { line: cells.position().map_or(0, csv::Position::line), cells }))
        .collect::<Result<_, _>>()
        .map_err(|error| error.to_string())
}

/// A finite one, with a decimal point or comma.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.parse().or_else(|_| text.replace(',', ".").parse()).ok().filter(|it: &f64| it.is_finite())
}

/// "1,000" is refused, since it may be one or a thousand.
pub(crate) fn whole(text: &str) -> Option<u32> {
    let is_ambiguous = text.split_once([',', '.']).is_some_and(|it| it.1.len() == 3 && it.0 != "0");
    number(text).filter(|it| !is_ambiguous && it.fract() == 0.0 && (0.0..1e9).contains(it)).map(|it| it as u32)
}

/// Rows under a header. A column is asked for by its names joined with `|`, in any spelling.
pub(crate) struct Table {
    titles: csv::StringRecord,
    /// The titles' letters.
    header: Vec<String>,
    rows: Vec<Row>,
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|it| it.is_alphanumeric()).map(|it| it.to_ascii_lowercase())
}

fn first(names: &str) -> &str {
    names.split('|').next().unwrap_or_default()
}

impl Table {
    pub fn new(text: &str, required: &[&str]) -> Parsed<Self> {
        Self::with_any(text, &[required])
    }

    /// The header is the first row that has every column of one of these forms.
    pub fn with_any(text: &str, forms: &[&[&str]]) -> Parsed<Self> {
        let mut rows = parse(text)?.into_iter();
        let headed = |Row { cells, .. }| Self {
            header: cells.iter().map(|it| letters(it).collect()).collect(),
            titles: cells,
            rows: Vec::new(),
        };
        let fits = |table: &Self| forms.iter().any(|form| form.iter().all(|names| table.has(names)));
        let listed = |form: &&[&str]| format!("{:?}", Vec::from_iter(form.iter().map(|it| first(it))));
        let missing =
            || format!("expected a header with the columns {}", Vec::from_iter(forms.iter().map(listed)).join(" or "));
        let Self { titles, header, .. } =
            rows.by_ref().take(MOST_TITLE_ROWS).map(headed).find(fits).ok_or_else(missing)?;
        let rows = Vec::from_iter(rows);
        match rows.iter().find(|row| row.cells.iter().skip(header.len()).any(|it| !it.is_empty())) {
            Some(Row { line, .. }) => Err(format!(
                "line {line} has more cells than the header; if it has decimal commas, separate its cells by semicolons"
            )),
            None => Ok(Self { titles, header, rows }),
        }
    }

    pub fn column(&self, names: &str) -> Option<usize> {
        names.split('|').find_map(|name| self.header.iter().position(|it| it.chars().eq(letters(name))))
    }

    pub fn has(&self, names: &str) -> bool {
        self.column(names).is_some()
    }

    /// For a name that the user chose, in which more than the letters may count. The last such column, since ours come first.
    pub fn column_titled(&self, name: &str) -> Option<usize> {
        let is_alike = |title: &str| title.trim_start_matches('\'').to_lowercase() == name.to_lowercase();
        let titles = Vec::from_iter(&self.titles);
        titles.iter().rposition(|&title| title == name).or_else(|| titles.iter().rposition(|title| is_alike(title)))
    }

    /// The title of a column that is none of these.
    pub fn stranger(&self, known: &[&str]) -> Option<&str> {
        let is_known = |column| known.iter().any(|names| self.column(names) == Some(column));
        self.titles.iter().enumerate().find(|&(column, title)| !title.is_empty() && !is_known(column)).map(|it| it.1)
    }

    pub fn has_any_starting(&self, starts: &[&str]) -> bool {
        self.header.iter().any(|name| starts.iter().any(|start| name.starts_with(start)))
    }

    pub fn rows(&self) -> impl Iterator<Item = Record<'_>> {
        self.rows.iter().map(|row| Record { table: self, row })
    }
}

pub(crate) struct Record<'a> {
    table: &'a Table,
    row: &'a Row,
}

impl<'a> Record<'a> {
    /// `None` for an empty cell.
    pub fn get(&self, names: &str) -> Option<&'a str> {
        let cell = self.row.cells.get(self.table.column(names)?).filter(|it| !it.is_empty())?;
        // Our exports put an apostrophe before what a spreadsheet would run.
        Some(cell.strip_prefix('\'').filter(|it| it.starts_with(['=', '+', '-', '@'])).unwrap_or(cell))
    }

    pub fn at(&self, column: usize) -> &'a str {
        self.row.cells.get(column).unwrap_or_default()
    }

    pub fn text(&self, names: &str) -> Parsed<&'a str> {
        self.get(names).ok_or_else(|| self.expected("a value", names))
    }

    pub fn number(&self, names: &str) -> Parsed<f64> {
        self.get(names).and_then(number).ok_or_else(|| self.expected("a number", names))
    }

    pub fn whole(&self, names: &str) -> Parsed<u32> {
        self.get(names).and_then(whole).ok_or_else(|| self.expected("a whole number of 0 or more", names))
    }

    fn expected(&self, what: &str, names: &str) -> String {
        self.problem(format_args!(
            "expected {what} in `{}`, found {:?}",
            first(names),
            self.get(names).unwrap_or_default()
        ))
    }

    pub fn problem(&self, what: impl Display) -> String {
        format!("line {}: {what}", self.row.line)
    }
}
