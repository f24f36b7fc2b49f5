//! Another model's scores, for late fusion: a CSV of `recording`, optionally `start` and `end`, and a column for each class.

use std::collections::BTreeMap;
use std::path::Path;

use crate::job::Parsed;
use crate::table::{self, Table};
use crate::{Error, read_text};

/// By a recording's name: rows of a segment's start and end, as far as they are given, and its logits.
pub type ClassScores = BTreeMap<String, Vec<([Option<u32>; 2], Vec<f32>)>>;

/// In the order of `classes`. If every number is from 0 to 1 they are probabilities, and their logarithms are taken.
pub fn read(path: &Path, classes: &[String]) -> Result<ClassScores, Error> {
    parse(&read_text(path)?, classes).map_err(|problem| Error::in_file(path, problem))
}

fn parse(text: &str, classes: &[String]) -> Parsed<ClassScores> {
    let (table, mut scores) = (Table::new(text, &["recording"])?, ClassScores::new());
    let column =
        |class: &String| table.column_titled(class).ok_or_else(|| format!("it has no column for the class {class:?}"));
    let columns = classes.iter().map(column).collect::<Parsed<Vec<_>>>()?;
    // A class may be called "start" too.
    let has_frames = |name| table.column(name).is_some_and(|it| !columns.contains(&it));
    for row in table.rows() {
        let logit = |(&column, class): (&usize, &String)| {
            let logit = table::number(row.at(column)).filter(|it| it.abs() < 1e30).map(|it| it as f32);
            logit.ok_or_else(|| row.problem(format_args!("expected a number in {class:?}, found {:?}", row.at(column))))
        };
        let [start, end] = ["start", "end"].map(|name| has_frames(name).then(|| row.whole(name)).transpose());
        let logits = columns.iter().zip(classes).map(logit).collect::<Parsed<_>>()?;
        scores.entry(row.text("recording")?.into()).or_default().push(([start?, end?], logits));
    }
    if scores.values().flatten().all(|(_, row)| row.iter().all(|it| (0.0..=1.0).contains(it))) {
        scores.values_mut().flatten().flat_map(|(_, row)| row).for_each(|it| *it = it.max(1e-9).ln());
    }
    Ok(scores)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_told_apart_by_more_than_letters_and_decimal_commas_shift_no_column() {
        let classes = ["a+", "a-"].map(String::from);
        assert_eq!(parse("Recording;A-;a+\none;2,5;-1", &classes).unwrap()["one"], [([None; 2], vec![-1.0, 2.5])]);
        assert!(parse("recording,a-,a+\none,2,5,-1", &classes).unwrap_err().contains("more cells than the header"));
    }

    #[test]
    fn a_class_may_have_the_name_of_a_column() {
        let read = |text| parse(text, &["start".into()]).unwrap()["one"].clone();
        assert_eq!(read("recording,start,end,start\none,0.000,9,-2"), [([Some(0), Some(9)], vec![-2.0])]);
        assert_eq!(read("recording,start\none,-2"), [([None; 2], vec![-2.0])]);
    }
}
