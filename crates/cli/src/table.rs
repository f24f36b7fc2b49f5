//! Figures in rows and columns, for the terminal and for reports.

use hypergrasp_train::metrics::mean;

pub struct Table {
    pub title: String,
    /// How the figures were measured.
    pub method: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, method: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header = header.iter().map(|&name| name.into()).collect();
        Self { title: title.into(), method: method.into(), header, rows: rows.into_iter().collect() }
    }

    pub fn text(&self) -> String {
        let rows = || [&self.header].into_iter().chain(&self.rows);
        let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.header.len()).map(width).collect();
        let line = |row: &Vec<String>| {
            let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
            format!("{}\n", cells.trim_end())
        };
        format!("{}\n{}", self.title, rows().map(line).collect::<String>())
    }
}

/// The mean, and the sample standard deviation of two or more.
pub fn mean_and_spread(values: &[f64]) -> (Option<f64>, Option<f64>) {
    let centre = mean(values.iter().copied());
    let squares = |centre: f64| values.iter().map(|value| (value - centre).powi(2)).sum::<f64>();
    (centre, centre.filter(|_| values.len() > 1).map(|it| (squares(it) / (values.len() - 1) as f64).sqrt()))
}

/// "0.204 ± 0.010", or a dash for no values.
pub fn fraction(values: impl IntoIterator<Item = f64>) -> String {
    spread(values, 3)
}

/// "90.1 ± 0.4", from fractions.
pub fn points(values: impl IntoIterator<Item = f64>) -> String {
    spread(values.into_iter().map(|value| 100.0 * value), 1)
}

fn spread(values: impl IntoIterator<Item = f64>, decimals: usize) -> String {
    match mean_and_spread(&Vec::from_iter(values)) {
        (Some(mean), Some(spread)) => format!("{mean:.decimals$} ± {spread:.decimals$}"),
        (Some(mean), None) => format!("{mean:.decimals$}"),
        _ => "–".into(),
    }
}
