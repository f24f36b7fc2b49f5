//! The file of `--contacts`. Its header names either `start` and `end`, or `frame`, `left` and `right`.

use std::collections::BTreeMap;
use std::path::Path;

use hypergrasp_tracks::contacts::Interval;
use hypergrasp_tracks::schema::canonical;

use crate::{Error, table};

/// By the name in the `recording` column, or under `None` without one.
pub type Contacts = BTreeMap<Option<String>, Vec<Interval>>;

/// Other names for a column.
const ALIASES: [(&str, &str); 4] =
    [("video", "recording"), ("clip", "recording"), ("file", "recording"), ("role", "roles")];

pub fn read(path: &Path) -> Result<Contacts, Error> {
    let rows = table::rows(path)?;
    let find = |row: &table::Row, name: &str| {
        let is_named = |cell: &str| cell == name || ALIASES.contains(&(cell, name));
        row.cells.iter().position(|cell| is_named(canonical(cell).trim_end_matches(" frame")))
    };
    let has = |row, names: &[&str]| names.iter().all(|name| find(row, name).is_some());
    let header = rows.iter().position(|row| has(row, &["start", "end"]) || has(row, &["frame", "left", "right"]));
    let header = header.ok_or_else(|| {
        Error::in_file(path, "expected a header with `start` and `end`, or with `frame`, `left` and `right`")
    })?;
    let is_by_frame = !has(&rows[header], &["start", "end"]);

    // With no `recording` column, a stranger may be that column, and several recordings would be taken for one.
    let known = ["start", "end", "roles", "frame", "left", "right"].map(|name| find(&rows[header], name));
    let stranger =
        rows[header].cells.iter().enumerate().find(|(place, it)| !it.is_empty() && !known.contains(&Some(*place)));
    if let Some((_, name)) = stranger.filter(|_| !has(&rows[header], &["recording"])) {
        return Err(Error::in_file(
            path,
            format_args!("what is the column {name:?}? Name it `recording`, or remove it"),
        ));
    }

    let mut contacts = Contacts::new();
    for table::Row { line, cells } in &rows[header + 1..] {
        let cell = |name| cells.get(find(&rows[header], name)?).filter(|cell| !cell.is_empty());
        let problem = |what: String| Error::in_file(path, format_args!("line {line}: {what}"));
        let frame = |name| {
            // Data frames write whole numbers as 12.0, or 12,0.
            let text = cell(name).unwrap_or_default();
            let number = table::number(text).filter(|&it| f64::from(it as u32) == it && it < 1e9);
            number
                .map(|it| it as u32)
                .ok_or_else(|| problem(format!("expected a frame's number in `{name}`, found {text:?}")))
        };
        let touches = |name| match cell(name).unwrap_or_default().to_lowercase().as_str() {
            "1" | "1.0" | "1,0" | "true" | "yes" => Ok(true),
            "0" | "0.0" | "0,0" | "false" | "no" | "" => Ok(false),
            other => Err(problem(format!("expected 0 or 1 in `{name}`, found {other:?}"))),
        };
        let recording = cell("recording").map(String::from);
        if recording.is_none() && has(&rows[header], &["recording"]) {
            return Err(problem("the recording's name is missing".into()));
        }
        let intervals = contacts.entry(recording).or_default();
        if is_by_frame {
            let (frame, both) = (frame("frame")?, touches("left")? & touches("right")?);
            match intervals.last_mut() {
                _ if !both => {}
                Some(last) if last.frames.end == frame => last.frames.end += 1,
                _ => intervals.push(Interval { frames: frame..frame + 1, members: Vec::new() }),
            }
            continue;
        }
        let frames = frame("start")?..frame("end")?;
        if frames.is_empty() {
            return Err(problem(format!("expected start < end, since `end` is excluded; found {frames:?}")));
        }
        let members = cell("roles").into_iter().flat_map(|cell| cell.split('+')).map(|name| name.trim().into());
        intervals.push(Interval { frames, members: members.collect() });
    }
    match contacts.values().all(Vec::is_empty) {
        true => Err(Error::in_file(path, "it lists no contact")),
        false => Ok(contacts),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Contacts, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        read(file.path())
    }

    #[test]
    fn both_forms_read_alike_however_they_were_saved() {
        let clean = parse("start,end\n1,3\n4,5").unwrap();
        assert_eq!(Vec::from_iter(clean[&None].iter().map(|it| it.frames.clone())), [1..3, 4..5]);
        assert_eq!(parse("\u{feff}Contacts\r\nEnd_Frame;Start_Frame\r\n\r\n3,0;1,0\r\n5;4\r\n").unwrap(), clean);
        assert_eq!(parse("frame,left,right\n0,1,0\n1,1,1\n2,True,True\n3,0,1\n4,1,1").unwrap(), clean);
        assert_eq!(parse("Video,start,end,Role\na,1,3,head").unwrap()[&Some("a".into())][0].members, ["head"]);
        assert!(parse("take,start,end\na,1,3").unwrap_err().to_string().contains("the column \"take\""));
        assert!(
            parse("start,end\n1.5,3").unwrap_err().to_string().contains("line 2: expected a frame's number in `start`")
        );
    }
}
