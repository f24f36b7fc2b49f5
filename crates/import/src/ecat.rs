//! ECAT (Do and Pustejovsky, 2017): a Kinect skeleton and two marked objects, in camera metres.
//!
//! An event also names each entity's role. That gives the label away, so it is not read.

use std::path::{Path, PathBuf};

use hypergrasp_tracks::recording::Parts;
use hypergrasp_tracks::{Recording, Rect, Segment, Track};
use roxmltree::{Document, Node};

use crate::{Error, files_under, read_text};

pub const SCHEMA: &str = r#"description = """
ECAT (Do and Pustejovsky, Brandeis University, 2017; MIT licence): objects pushed, pulled, rolled and slid on a table, \
filmed by a Kinect."""

# The skeleton has no head, and the neck says as well where the person is.
[categories]
head = ["head", "face", "neck"]

[mirror]
keeps_labels = true

# A preposition relates the moving object to the other one, and pushing or pulling relates it to the person.
[families]
two-objects = [
    "pulls from", "pulls past", "pulls to", "pushes from", "pushes past", "pushes to",
    "rolls from", "rolls past", "rolls to", "slides from", "slides past", "slides to",
]
person-relative = [
    "pulls", "pulls from", "pulls past", "pulls to", "pushes", "pushes from", "pushes past", "pushes to",
]
"#;

const FOLDS: usize = 5;
/// There are no pictures, so the points are drawn into one of about the Kinect's colour camera.
const PICTURE: [u32; 2] = [1920, 1080];
const FOCAL_PIXELS: f32 = 1060.0;
/// The skeleton has points only; each gets a box this large.
const JOINT_METRES: f32 = 0.1;
/// A track's name, and its place among the skeleton's 13 joints.
const JOINTS: [(&str, usize); 3] = [("neck", 0), ("left hand", 4), ("right hand", 10)];

type Point = [f32; 3];

pub struct Source {
    pub recordings: Vec<(String, Recording)>,
    /// What was found and cannot be used, with the reason.
    pub skipped: Vec<String>,
}

/// Reads the `.txt` files under `folders` that hold XML. A recording's group is its fold.
pub fn read(folders: &[PathBuf]) -> Result<Source, Error> {
    let mut paths = folders.iter().map(|it| files_under(it)).collect::<Result<Vec<_>, _>>()?.concat();
    paths.retain(|path| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("txt") || it.eq_ignore_ascii_case("xml"))
    });
    paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    if let Some([_, again]) = paths.array_windows().find(|[a, b]| a.file_stem() == b.file_stem()) {
        return Err(Error::in_file(again, "another file has the same name; give one copy of the data"));
    }
    let mut source = Source { recordings: Vec::new(), skipped: Vec::new() };
    for path in &paths {
        let text = read_text(path)?;
        if text.trim_start().starts_with('<') {
            source.add(path, text.trim_start()).map_err(|problem| Error::in_file(path, problem))?;
        } else {
            source.skipped.push(format!("{} is not XML", path.display()));
        }
    }
    match source.recordings.is_empty() {
        true => Err(Error::Source("found no ECAT session; give the folder with files such as pullto.txt".into())),
        false => Ok(source),
    }
}

impl Source {
    fn add(&mut self, path: &Path, text: &str) -> Result<(), String> {
        let document = Document::parse(text).map_err(|error| format!("damaged XML: {error}"))?;
        // Sessions' own names repeat across files.
        for (number, session) in (1..).zip(named(document.root(), "session")) {
            let name = format!("{}-{number:02}", path.file_stem().unwrap_or_default().to_string_lossy());
            let mut recording = recording(session)?;
            if recording.length == 0 {
                self.skipped.push(format!("{name} ({}) has no frames", session.attribute("name").unwrap_or("unnamed")));
                continue;
            }
            recording.group = Some(format!("fold{}", self.recordings.len() % FOLDS));
            recording.check().map_err(|error| at(session, &error.to_string()))?;
            self.recordings.push((name, recording));
        }
        Ok(())
    }
}

fn named<'a, 'text>(parent: Node<'a, 'text>, name: &'static str) -> impl Iterator<Item = Node<'a, 'text>> {
    parent.descendants().filter(move |node| node.has_tag_name(name))
}

fn at(node: Node, problem: &str) -> String {
    format!("line {}: {problem}", node.document().text_pos_at(node.range().start).row)
}

fn recording(session: Node) -> Result<Recording, String> {
    let track = |id: &str, category: &str| Track { id: id.into(), category: category.into(), ..Track::default() };
    let mut tracks: Vec<_> = JOINTS.iter().map(|(name, _)| track(name, name)).collect();
    tracks.extend(["object 1", "object 2"].map(|id| track(id, "object")));
    let mut length = 0;
    for frame in named(session, "frame") {
        let entities = named(frame, "o").map(points).collect::<Result<Vec<_>, _>>()?;
        if !entities.iter().map(Vec::len).eq([13, 4, 4]) {
            return Err(at(frame, "expected a rig of 13 points and two glyphs of 4"));
        }
        let joints = JOINTS.iter().map(|&(_, joint)| joint_box(entities[0][joint]));
        for (track, found) in tracks.iter_mut().zip(joints.chain(entities[1..].iter().map(|it| marker_box(it)))) {
            if let Some((rect, position)) = found {
                track.frames.push(length);
                track.boxes.push(rect);
                track.positions.get_or_insert_default().push(position);
            }
        }
        length += 1;
    }
    let segments = named(session, "event").map(|event| segment(event, length)).collect::<Result<_, _>>()?;
    Ok(Recording { width: PICTURE[0], height: PICTURE[1], fps: 24.0, length, tracks, segments, ..Recording::default() })
}

fn points(entity: Node) -> Result<Vec<Point>, String> {
    let numbers = entity.text().unwrap_or_default().split(',').map(|it| it.trim().parse().ok());
    let numbers = numbers.collect::<Option<Vec<f32>>>().filter(|numbers| numbers.len() % 3 == 0);
    Ok(numbers.ok_or_else(|| at(entity, "expected x,y,z numbers, parted by commas"))?.as_chunks().0.to_vec())
}

/// A lost point is (0, 0, 0) or (-1, -1, -1), and the Kinect sees nothing this near.
fn is_seen(point: &Point) -> bool {
    point[2] > 0.3 && point.iter().all(|it| it.is_finite())
}

fn project([x, y, z]: Point) -> [f32; 2] {
    [PICTURE[0] as f32 / 2.0 + FOCAL_PIXELS * x / z, PICTURE[1] as f32 / 2.0 - FOCAL_PIXELS * y / z]
}

fn joint_box(joint: Point) -> Option<(Rect, Point)> {
    is_seen(&joint).then(|| (Rect::around(project(joint), [FOCAL_PIXELS * JOINT_METRES / joint[2]; 2]), joint))
}

/// A corner's depth is often that of the wall behind it, though its direction is right. So the depth is a median.
fn marker_box(corners: &[Point]) -> Option<(Rect, Point)> {
    let mut seen: Vec<_> = corners.iter().copied().filter(is_seen).collect();
    seen.sort_by(|a, b| a[2].total_cmp(&b[2]));
    let rect = seen.iter().map(|&it| Rect::around(project(it), [0.0; 2])).reduce(|all, next| all.union(&next))?;
    let depth = seen.get(1)?[2];
    let [x, y] = [0, 1].map(|axis| seen.iter().map(|it| it[axis] / it[2]).sum::<f32>() / seen.len() as f32 * depth);
    Some((rect, [x, y, depth]))
}

fn segment(event: Node, length: u32) -> Result<Segment, String> {
    let frame = |name| event.attribute(name)?.trim().parse::<u32>().ok();
    let words: Vec<_> = event.text().unwrap_or_default().split(',').map(|it| it.trim().to_lowercase()).collect();
    let (Some(start), Some(end), [_, _, _, verb, preposition]) = (frame("start"), frame("end"), &words[..]) else {
        return Err(at(event, "expected `start`, `end`, three roles, a verb and a preposition"));
    };
    let [verbs, prepositions] = [verb, preposition].map(|it| Vec::from_iter((it != "none").then(|| it.clone())));
    let label =
        Some([&verbs[..], &prepositions].concat().join(" ")).filter(|it| !it.is_empty()).or(Some("none".into()));
    // The last frame is included, and some events name one past the recording's.
    let (end, parts) = (end.saturating_add(1).min(length), Some(Parts { verbs, prepositions, nouns: Vec::new() }));
    Ok(Segment { start, end, label, parts, ..Segment::default() })
}
