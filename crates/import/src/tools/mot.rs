//! MOT text: frame, id, left, top, width and height; then either use, class and visibility, or a score.

use std::path::{Path, PathBuf};

use hypergrasp_tracks::Recording;

use super::Named;
use crate::job::{Job, Parsed, folder_name, stem, with_ending};
use crate::sheet::{Seen, Sheet, sized};
use crate::{Error, read_text, table};

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    Ok(vec![(String::new(), recording(text, "", "", job)?)])
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let mut paths = with_ending(files, "txt");
    let has_truth = |path: &Path| stem(path) == "det" && path.with_file_name("../gt/gt.txt").exists();
    job.skip(paths.iter().filter(|it| has_truth(it)).count(), "det.txt files beside a gt.txt");
    paths.retain(|path| stem(path) != "labels" && !has_truth(path));
    job.each(&paths, |path| {
        let first_of = |names: &[&str]| {
            names.iter().map(|it| path.with_file_name(it)).find(|it| it.exists()).map(|it| read_text(&it)).transpose()
        };
        let (labels, info) = (
            first_of(&["labels.txt"])?.unwrap_or_default(),
            first_of(&["seqinfo.ini", "../seqinfo.ini"])?.unwrap_or_default(),
        );
        let found =
            recording(&read_text(path)?, &labels, &info, job).map_err(|problem| Error::in_file(path, problem))?;
        let name = if ["gt", "det"].contains(&stem(path).as_str()) {
            folder_name(path.parent().unwrap_or(path))
        } else {
            stem(path)
        };
        job.emit(path, &name, found)
    })
}

fn recording(text: &str, labels: &str, info: &str, job: &Job) -> Parsed<Recording> {
    let setting = |name: &str| {
        info.lines()
            .filter_map(|it| it.split_once('='))
            .find(|it| it.0.trim().eq_ignore_ascii_case(name))?
            .1
            .trim()
            .parse::<f64>()
            .ok()
    };
    let (labels, mut sheet) =
        (Vec::from_iter(labels.lines().map(str::trim).filter(|it| !it.is_empty())), Sheet::default());
    sheet.length = setting("seqLength").unwrap_or(0.0) as u32;
    sheet.observe_listed(info.lines().find_map(|it| it.strip_prefix("observed=")));
    let rows = table::parse(text)?;
    // Any title and header have no number at their start.
    let numbered = |row: &'_ table::Row| {
        let filled = row.cells.len() - Vec::from_iter(&row.cells).iter().rev().take_while(|it| it.is_empty()).count();
        let numbers = row.cells.iter().take(filled).map(table::number).collect::<Option<Vec<_>>>();
        (row.line, table::whole(&row.cells[0]), numbers.unwrap_or_default())
    };
    let rows = Vec::from_iter(rows.iter().skip_while(|row| table::number(&row.cells[0]).is_none()).map(numbered));
    // Nine columns are ground truth, unless the seventh is a score: some trackers write their classes there too, from 0.
    let is_truth = rows.iter().all(|row| row.2.get(6).is_none_or(|&it| it == 0.0 || it == 1.0));
    let first_class = i64::from(is_truth && !rows.iter().any(|row| matches!(row.2[..], [_, _, _, _, _, _, _, 0.0, _])));
    for (line, frame, numbers) in &rows {
        let (Some(frame @ 1..), &[_, id, left, top, width, height, ref rest @ ..]) = (*frame, &numbers[..]) else {
            return Err(format!("line {line}: expected the numbers frame (from 1), id, left, top, width and height"));
        };
        if is_truth && matches!(rest, [0.0, _, _]) {
            job.skip(1, "rows that are marked to be ignored");
            continue;
        }
        let class = if let [_, class @ (0.0..), _] = *rest { Some(class as i64) } else { None };
        let score =
            rest.first().filter(|it| (0.0..=1.0).contains(*it) && !(is_truth && rest.len() == 3)).map(|&it| it as f32);
        let category = match class {
            Some(class) => (labels.get((class - first_class) as usize).filter(|_| job.options.names.is_empty()))
                .map_or_else(|| job.name_of(class, first_class, "class"), |&it| it.into()),
            None if id >= 0.0 => job.name_of(id as i64, 1, "thing"),
            None => "thing".into(),
        };
        let (id, rect) = (
            if id < 0.0 { String::new() } else { id.to_string() },
            sized([left, top, width, height].map(|it| it as f32)),
        );
        sheet
            .add([&id, &category], frame - 1, Seen { score, ..rect.into() })
            .map_err(|problem| format!("line {line}: {problem}"))?;
    }
    if rows.is_empty() && info.is_empty() {
        return Err("expected MOT rows of frame, id, left, top, width and height".into());
    }
    let size = setting("imWidth").zip(setting("imHeight")).map(|(width, height)| [width as u32, height as u32]);
    sheet.finish(job, size, setting("frameRate"))
}
