//! The file of `--contacts`. Its header names either `start` and `end`, or `frame`, `left` and `right`.

use std::collections::BTreeMap;
use std::path::Path;

use hypergrasp_tracks::contacts::Interval;

use crate::job::Parsed;
use crate::table::Table;
use crate::{Error, read_text};

/// By the name in the `recording` column, or under `None` without one.
pub type Contacts = BTreeMap<Option<String>, Vec<Interval>>;

const RECORDING: &str = "recording|clip|video|file";
const ROLES: &str = "roles|role";
const SPAN: [&str; 2] = ["start frame|start", "end frame|end"];
const BY_FRAME: [&str; 3] = ["frame", "left", "right"];

pub fn read(path: &Path) -> Result<Contacts, Error> {
    parse(&read_text(path)?).map_err(|problem| Error::in_file(path, problem))
}

fn parse(text: &str) -> Parsed<Contacts> {
    let table = Table::with_any(text, &[&SPAN, &BY_FRAME])?;
    // With no `recording` column, a stranger may be that column, and several recordings would be taken for one.
    if let Some(name) = table.stranger(&[&SPAN[..], &BY_FRAME, &[ROLES]].concat()).filter(|_| !table.has(RECORDING)) {
        return Err(format!("what is the column {name:?}? Name it `recording`, or remove it"));
    }
    let (mut contacts, is_by_frame) = (Contacts::new(), !SPAN.iter().all(|names| table.has(names)));
    for row in table.rows() {
        let touches = |name| match row.get(name).unwrap_or_default().to_lowercase().as_str() {
            "1" | "1.0" | "1,0" | "true" | "yes" => Ok(true),
            "0" | "0.0" | "0,0" | "false" | "no" | "" => Ok(false),
            other => Err(row.problem(format_args!("expected 0 or 1 in `{name}`, found {other:?}"))),
        };
        let recording = table.has(RECORDING).then(|| row.text(RECORDING)).transpose()?;
        let intervals = contacts.entry(recording.map(String::from)).or_default();
        if is_by_frame {
            let (frame, both) = (row.whole("frame")?, touches("left")? & touches("right")?);
            match intervals.last_mut() {
                _ if !both => {}
                Some(last) if last.frames.end == frame => last.frames.end += 1,
                _ => intervals.push(Interval { frames: frame..frame + 1, members: Vec::new() }),
            }
            continue;
        }
        let frames = row.whole(SPAN[0])?..row.whole(SPAN[1])?;
        if frames.is_empty() {
            return Err(row.problem(format_args!("expected start < end, since `end` is excluded; found {frames:?}")));
        }
        let members = row.get(ROLES).into_iter().flat_map(|cell| cell.split('+')).map(|name| name.trim().into());
        intervals.push(Interval { frames, members: members.collect() });
    }
    if contacts.values().all(Vec::is_empty) { Err("it lists no contact".into()) } else { Ok(contacts) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_read_alike_however_they_were_saved() {
        let clean = parse("start,end\n1,3\n4,5").unwrap();
        assert_eq!(Vec::from_iter(clean[&None].iter().map(|it| it.frames.clone())), [1..3, 4..5]);
        assert_eq!(parse("\u{feff}Contacts\r\nEnd_Frame;Start_Frame\r\n\r\n3,0;1,0\r\n5;4\r\n").unwrap(), clean);
        assert_eq!(parse("frame,left,right\n0,1,0\n1,1,1\n2,True,True\n3,0,1\n4,1,1").unwrap(), clean);
        assert_eq!(parse("Video,start,end,Role\na,1,3,head").unwrap()[&Some("a".into())][0].members, ["head"]);
        assert!(parse("take,start,end\na,1,3").unwrap_err().to_string().contains("the column \"take\""));
        assert!(
            parse("start,end\n1.5,3")
                .unwrap_err()
                .to_string()
                .contains("line 2: expected a whole number of 0 or more in `start frame`, found \"1.5\"")
        );
    }
}
