//! NTU RGB+D 60 and 120: `SsssCcccPpppRrrrAaaa.skeleton`, for setup, camera, performer, repetition and action.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use hypergrasp_tracks::Split;
use hypergrasp_tracks::layout::Keypoint;

use super::{Person, skeletons};
use crate::job::{Job, Parsed, stem, with_ending};
use crate::tools::Named;
use crate::{Error, read_text};

pub const SCHEMA: &str = "description = \"NTU RGB+D (Shahroudy et al., 2016; Liu et al., 2019), for research only.\"\nmirror.keeps_labels = true\n";

/// NTU 60's are those up to 40.
const TRAINING_PERFORMERS: [u32; 53] = [
    1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, 52, 53, 54, 55, 56,
    57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103,
];
const LAST_SETUP_OF_60: u32 = 17;
// Furniture that the Kinect took for a person is seen briefly, or is wider than it is tall.
const LONGEST_GHOST: usize = 11;
const WIDE_FROM: f32 = 0.8;
const WIDE_SHARE: f32 = 0.697_54;

/// Setup, camera, performer and action.
fn fields(name: &str) -> Option<[u32; 4]> {
    let field = |letter: char, at: usize| name.get(at..at + 4)?.to_uppercase().strip_prefix(letter)?.parse().ok();
    Some([field('S', 0)?, field('C', 4)?, field('P', 8)?, field('A', 16)?])
}

/// `None` for a clip that the protocol does not have.
pub fn split(name: &str, protocol: &str) -> Parsed<Option<Split>> {
    let [setup, camera, performer, _] = fields(name).ok_or("expected a name such as S001C002P003R001A004")?;
    let is_for_training = match protocol {
        "xsub60" | "xsub120" => TRAINING_PERFORMERS.contains(&performer),
        "xview60" => camera != 1,
        "xset120" => setup % 2 == 0,
        _ => return Err("--protocol: expected xsub60, xview60, xsub120 or xset120".into()),
    };
    Ok((setup <= LAST_SETUP_OF_60 || protocol.ends_with("120")).then_some(if is_for_training {
        Split::Train
    } else {
        Split::Test
    }))
}

pub fn import(job: &Job, files: &[PathBuf]) -> Result<(), Error> {
    let lists = with_ending(files, "txt")
        .into_iter()
        .filter(|it| stem(it).contains("missing"))
        .map(read_text)
        .collect::<Result<Vec<_>, _>>()?;
    let missing = BTreeSet::from_iter(lists.iter().flat_map(|list| list.lines()).map(str::trim));
    if missing.is_empty() {
        job.note("The published figures leave out the clips of NTU_RGBD*_samples_with_missing_skeletons.txt; give that file as a source too.");
    }
    job.each(&with_ending(files, "skeleton"), |path| {
        let (name, in_file) = (stem(path), |problem| Error::in_file(path, problem));
        let split = split(&name, job.options.protocol.as_deref().unwrap_or("xsub120")).map_err(in_file)?;
        if split.is_none() || missing.contains(name.as_str()) {
            job.skip(
                1,
                if split.is_none() {
                    "clips that only NTU 120 has"
                } else {
                    "clips that are listed as missing their skeletons"
                },
            );
            return Ok(());
        }
        let Some((_, mut recording)) = parse(&read_text(path)?, job).map_err(in_file)?.pop() else { return Ok(()) };
        (recording.split, recording.segments[0].label) =
            (split, fields(&name).map(|it| job.name_of(it[3].into(), 1, "action")));
        job.emit(path, &name, recording)
    })
}

pub fn parse(text: &str, job: &Job) -> Parsed<Named> {
    let mut lines = (1..).zip(text.lines()).filter(|it| !it.1.trim().is_empty());
    let mut next = || {
        lines
            .next()
            .map(|(number, line)| (number, line.split_whitespace()))
            .ok_or("the file is cut short; unpack it again")
    };
    let count = |(number, mut words): (usize, std::str::SplitWhitespace)| {
        words.next().and_then(|it| it.parse::<u32>().ok()).ok_or(format!("line {number}: expected a count"))
    };
    let (length, mut bodies) = (count(next()?)?, BTreeMap::<_, Person>::new());
    for frame in 0..length {
        for _ in 0..count(next()?)? {
            // An id is too long for a float.
            let (id, mut joints) = (next()?.1.next().unwrap_or_default(), Vec::new());
            for _ in 0..count(next()?)? {
                let (number, words) = next()?;
                let [x, y, z] = Vec::from_iter(words.take(3).map_while(|it| it.parse().ok()))[..] else {
                    return Err(format!("line {number}: expected a joint's x, y and z"));
                };
                joints.push(Keypoint(x, y, Some(z)));
            }
            let body = bodies.entry(id).or_default();
            if joints.iter().any(|it| it.0.is_normal()) && body.last().is_none_or(|last| last.0 < frame) {
                body.push((frame, joints, None));
            }
        }
    }
    let mut bodies = Vec::from_iter(bodies.into_values().filter(|body| !body.is_empty()));
    let (found, is_ghost) =
        (bodies.len(), |body: &Person| body.len() <= LONGEST_GHOST || wide_share(body) >= WIDE_SHARE);
    if found > 1 && !bodies.iter().all(is_ghost) {
        bodies.retain(|body| !is_ghost(body));
    }
    job.skip(found - bodies.len(), "ghost bodies");
    job.skip(usize::from(found == 0), "clips without a body");
    Ok(Vec::from_iter((found > 0).then(|| (String::new(), skeletons("ntu25", bodies, length, None)))))
}

fn wide_share(body: &Person) -> f32 {
    let extent = |joints: &[Keypoint]| {
        crate::sheet::bounds(joints.iter().map(|it| [it.0, it.1])).map_or([0.0; 2], |it| it.size())
    };
    body.iter().map(|it| extent(&it.1)).filter(|[across, up]| *across > WIDE_FROM * up).count() as f32
        / body.len() as f32
}
