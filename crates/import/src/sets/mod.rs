//! The papers' data sets, each with its schema.

pub mod assembly101;
pub mod epic;
pub mod h2o;
pub mod kinetics;
pub mod ntu;
pub mod pyskl;
pub mod something;

use hypergrasp_tracks::layout::{GivenLayout, Keypoint};
use hypergrasp_tracks::{Recording, Segment, Split, Track};

/// From a file's name. Most sets publish no labels for their test set, so their validation set stands in for it.
fn split_of(name: &str) -> Option<Split> {
    let name = name.to_lowercase();
    if name.contains("train") {
        Some(Split::Train)
    } else {
        ["val", "test"].iter().any(|it| name.contains(it)).then_some(Split::Test)
    }
}

/// One person's frames, each with its joints and any scores for them.
type Person = Vec<(u32, Vec<Keypoint>, Option<Vec<f32>>)>;

/// With one segment over all of it. A joint that is not finite counts as not seen.
fn skeletons(layout: &str, people: Vec<Person>, length: u32, label: Option<String>) -> Recording {
    let track = |(person, number): (Person, usize)| {
        let finite = |it: Keypoint| {
            if it.place().iter().all(|it| it.is_finite()) { it } else { Keypoint(0.0, 0.0, it.2.map(|_| 0.0)) }
        };
        let score = |it: &f32| if it.is_finite() { *it } else { 0.0 };
        Track {
            id: format!("person {number}"),
            category: "person".into(),
            frames: person.iter().map(|it| it.0).collect(),
            keypoint_scores: person.iter().map(|it| Some(it.2.as_ref()?.iter().map(score).collect())).collect(),
            keypoints: Some(person.into_iter().map(|it| it.1.into_iter().map(finite).collect()).collect()),
            ..Track::default()
        }
    };
    let (tracks, length) =
        (people.into_iter().filter(|it| !it.is_empty()).zip(1..).map(track).collect(), length.max(1));
    let segments = vec![Segment { end: length, label, ..Segment::default() }];
    Recording {
        fps: 30.0,
        length,
        layout: Some(GivenLayout::Named(layout.into())),
        tracks,
        segments,
        ..Recording::default()
    }
}

/// For formats without ids: gives each of a frame's poses to the person who was last nearest to it.
fn link(people: &mut Vec<Person>, frame: u32, mut poses: Vec<(Vec<Keypoint>, Vec<f32>)>) {
    let centre = |joints: &[Keypoint], scores: &[f32]| {
        let total = scores.iter().sum::<f32>().max(1e-6);
        [0, 1].map(|axis| joints.iter().zip(scores).map(|(it, score)| it.place()[axis] * score).sum::<f32>() / total)
    };
    let mut free = Vec::from_iter(0..people.len());
    while let Some((_, pose, slot)) = (poses.iter().enumerate())
        .flat_map(|(pose, it)| free.iter().enumerate().map(move |(slot, &person)| (pose, slot, person, it)))
        .map(|(pose, slot, person, it)| {
            let (_, joints, scores) = people[person].last().expect("a person has a frame");
            let [before, now] = [centre(joints, scores.as_deref().unwrap_or_default()), centre(&it.0, &it.1)];
            ((before[0] - now[0]).hypot(before[1] - now[1]), pose, slot)
        })
        .min_by(|a, b| a.0.total_cmp(&b.0))
    {
        let (joints, scores) = poses.remove(pose);
        people[free.remove(slot)].push((frame, joints, Some(scores)));
    }
    people.extend(poses.into_iter().map(|(joints, scores)| vec![(frame, joints, Some(scores))]));
}

/// The two that the estimator was surest of.
fn surest(mut poses: Vec<(Vec<Keypoint>, Vec<f32>)>) -> Vec<(Vec<Keypoint>, Vec<f32>)> {
    poses.retain(|it| it.1.iter().any(|&score| score > 0.0));
    poses.sort_by(|a, b| b.1.iter().sum::<f32>().total_cmp(&a.1.iter().sum()));
    poses.truncate(hypergrasp_tracks::poses::MOST_PEOPLE);
    poses
}
