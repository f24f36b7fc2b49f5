//! Which joints a skeleton has. Two layouts are matched by their joints' names, never by their number.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Error, Recording};

pub const MAX_JOINTS: usize = 256;

/// x and y, and z unless it is in a picture.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Keypoint(pub f32, pub f32, #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<f32>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub joints: Vec<String>,
    /// Child and parent.
    pub bones: Vec<[usize; 2]>,
}

/// As a tracks file gives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = r#"expected a layout's name, or {"joints": [names], "bones": [[child, parent]]}"#)]
pub enum GivenLayout {
    Named(String),
    Own(Layout),
}

/// What a recording's keypoints are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub layout: Layout,
    pub is_3d: bool,
}

/// One spelling for "Left_Wrist" and "leftWrist". Numbers count, as in "finger 2".
fn key(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl GivenLayout {
    pub fn resolve(&self) -> Result<Layout, Error> {
        static KNOWN: std::sync::LazyLock<BTreeMap<String, String>> =
            std::sync::LazyLock::new(|| toml::from_str(include_str!("../schemas/layouts.toml")).expect("our own file"));
        let name = match self {
            Self::Own(layout) => return layout.check().map(|()| layout.clone()),
            Self::Named(name) => name,
        };
        let unknown = || {
            Error::at("layout", format_args!("{name:?} is not one of {:?}; list its joints and bones", KNOWN.keys()))
        };
        let (_, text) = KNOWN.iter().find(|(known, _)| key(known) == key(name)).ok_or_else(unknown)?;
        let (joints, parents): (Vec<_>, Vec<_>) = text.split(',').filter_map(|it| it.trim().split_once(" < ")).unzip();
        let parents = parents.iter().map(|parent| joints.iter().position(|it| it == parent).expect("it is listed"));
        let bones = parents.enumerate().map(<[usize; 2]>::from).filter(|[child, parent]| child != parent).collect();
        Ok(Layout { joints: joints.into_iter().map(String::from).collect(), bones })
    }
}

impl Layout {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let count = self.joints.len();
        require!((2..=MAX_JOINTS).contains(&count), "layout", "expected 2 to {MAX_JOINTS} joints, found {count}");
        require!(
            BTreeSet::from_iter(self.joints.iter().map(|it| key(it))).len() == count,
            "layout",
            "two joints have one name"
        );
        let is_bone = |&[child, parent]: &[usize; 2]| child != parent && child.max(parent) < count;
        require!(self.bones.iter().all(is_bone), "layout", "a bone joins two different joints, numbered from 0");
        Ok(())
    }

    pub fn index_of(&self, joint: &str) -> Option<usize> {
        self.joints.iter().position(|it| key(it) == key(joint))
    }

    /// For each joint, the one that it becomes in a mirror.
    pub fn mirror_images(&self) -> Vec<usize> {
        let keys = Vec::from_iter(self.joints.iter().map(|name| key(name)));
        let image = |name: &String| {
            if name.contains("left") { name.replace("left", "right") } else { name.replace("right", "left") }
        };
        keys.iter()
            .map(image)
            .enumerate()
            .map(|(index, image)| keys.iter().position(|it| *it == image).unwrap_or(index))
            .collect()
    }
}

impl Body {
    /// For each of these joints, its place among the recording's.
    pub fn find_in(&self, recording: &Recording) -> Result<Vec<usize>, Error> {
        let found = recording
            .body()
            .ok_or_else(|| Error::at("layout", "the model reads keypoints, and this recording has none"))?;
        let is_empty = recording.tracks.iter().all(|track| track.frames.is_empty());
        let [ours, theirs] = [self, &found].map(|it| if it.is_3d { "3D" } else { "2D" });
        require!(
            ours == theirs || is_empty,
            "keypoints",
            "the model was trained on {ours} joints, and these are {theirs}"
        );
        let missing = Vec::from_iter(self.layout.joints.iter().filter(|joint| found.layout.index_of(joint).is_none()));
        require!(missing.is_empty(), "layout", "the model needs the joints {missing:?}, which this layout lacks");
        Ok(self.layout.joints.iter().filter_map(|joint| found.layout.index_of(joint)).collect())
    }
}

impl Recording {
    /// Whether it has keypoints in place of boxes.
    pub fn is_skeleton(&self) -> bool {
        self.layout.is_some() && self.tracks.iter().all(|track| track.boxes.is_empty())
    }

    pub fn body(&self) -> Option<Body> {
        let first = self.tracks.iter().find_map(|track| track.keypoints.as_ref()?.first()?.first());
        Some(Body { layout: self.layout.as_ref()?.resolve().ok()?, is_3d: first.is_none_or(|it| it.2.is_some()) })
    }

    pub(crate) fn check_keypoints(&self) -> Result<(), Error> {
        let joints = self.layout.as_ref().map(GivenLayout::resolve).transpose()?.map(|it| it.joints.len());
        let (is_3d, is_skeleton) = (self.body().is_some_and(|it| it.is_3d), self.is_skeleton());
        for (index, track) in self.tracks.iter().enumerate() {
            let (place, frames) = (format_args!("tracks[{index}]"), track.frames.len());
            require!(
                !is_skeleton || !track.id.is_empty() && track.keypoints.is_some(),
                place,
                "a skeleton needs an `id` and `keypoints`"
            );
            let Some(poses) = &track.keypoints else { continue };
            let joints = joints.ok_or_else(|| Error::at(place, "`keypoints` need a `layout`, beside `fps`"))?;
            let scores = track.keypoint_scores.as_deref();
            let is_whole = poses.len() == frames
                && scores.is_none_or(|it| it.len() == frames && it.iter().all(|it| it.len() == joints));
            require!(
                is_whole,
                place,
                "expected `keypoints`, and any `keypoint_scores`, for each of the {frames} frames"
            );
            for (frame, pose) in track.frames.iter().zip(poses.iter()) {
                let place = format_args!("{place}, frame {frame}");
                require!(
                    pose.len() == joints,
                    place,
                    "the layout has {joints} joints, but there are {} keypoints",
                    pose.len()
                );
                require!(pose.iter().all(|it| it.2.is_some() == is_3d), place, "2D and 3D keypoints are mixed");
                require!(
                    pose.iter().flat_map(|it| it.place()).all(|it| it.abs() <= 1e6),
                    place,
                    "a keypoint is not finite, or is over a million"
                );
            }
        }
        Ok(())
    }
}

impl Keypoint {
    pub fn place(self) -> [f32; 3] {
        [self.0, self.1, self.2.unwrap_or(0.0)]
    }
}

impl crate::Track {
    /// The joint at that entry, unless it was not seen: its score is zero, or all of its coordinates are.
    pub fn joint(&self, entry: usize, joint: usize) -> Option<[f32; 3]> {
        let is_scored = self.keypoint_scores.as_ref().is_none_or(|scores| scores[entry][joint] > 0.0);
        Some(self.keypoints.as_ref()?[entry][joint].place()).filter(|place| is_scored && *place != [0.0; 3])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_layout_is_a_tree_of_its_size() {
        let sizes = [
            ("NTU 25", 25),
            ("nw-ucla20", 20),
            ("openpose18", 18),
            ("coco17", 17),
            ("mediapipe_pose", 33),
            ("mediapipe-hand", 21),
        ];
        for (name, size) in sizes {
            let layout = GivenLayout::Named(name.into()).resolve().unwrap();
            assert_eq!((layout.joints.len(), layout.bones.len(), layout.check()), (size, size - 1, Ok(())), "{name}");
        }
        assert_eq!(GivenLayout::Named("coco17".into()).resolve().unwrap().mirror_images()[..5], [0, 2, 1, 4, 3]);
    }
}
