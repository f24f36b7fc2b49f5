//! Changes to a whole recording that should leave its labels recognisable. Roles are then chosen anew.

use fastrand::Rng;
use hypergrasp_tracks::schema::canonical;
use hypergrasp_tracks::silhouette::{Silhouette, Span};
use hypergrasp_tracks::{Mask, Recording, Rect, Schema};
use serde::{Deserialize, Serialize};

const DROPPED_SHARE: f32 = 0.3;
/// The standard deviation of each side, as a share of the box's size along that axis.
const JITTER: f32 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Disturbance {
    None,
    DroppedAndJittered,
    Shifted,
    Scaled,
    Mirrored,
    HalfRate,
    UnknownNames,
}

impl Disturbance {
    pub const ALL: [Self; 7] = [
        Self::None,
        Self::DroppedAndJittered,
        Self::Shifted,
        Self::Scaled,
        Self::Mirrored,
        Self::HalfRate,
        Self::UnknownNames,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::None => "Unchanged",
            Self::DroppedAndJittered => "30% of detections dropped, boxes jittered by 5%",
            Self::Shifted => "Shifted by a quarter of the picture",
            Self::Scaled => "Scaled to half, in a picture of the same size",
            Self::Mirrored => "Mirrored",
            Self::HalfRate => "Half the frame rate",
            Self::UnknownNames => "Every object's name unknown",
        }
    }

    /// `None` for a mirror image, where the schema does not say what that does to the labels.
    pub fn apply(self, recording: &Recording, schema: &Schema, rng: &mut Rng) -> Option<Recording> {
        let (mut changed, &Recording { width, height, .. }) = (recording.clone(), recording);
        match self {
            Self::None => {}
            Self::DroppedAndJittered => {
                for track in &mut changed.tracks {
                    *track = track.filtered(|_| rng.f32() >= DROPPED_SHARE);
                    // A mask would give its true box back.
                    track.masks = None;
                    track.boxes.iter_mut().for_each(|rect| *rect = jittered(*rect, rng));
                }
            }
            Self::Shifted => {
                let (right, down) = (width / 4, height / 4);
                (changed.width, changed.height) = (width + right, height + down);
                let span = |it: Span| Span { x: it.x + right, top: it.top + down, bottom: it.bottom + down };
                redraw(&mut changed, |rect| rect.moved([right as f32, down as f32]), span);
            }
            Self::Scaled => {
                let span = |it: Span| Span { x: it.x / 2, top: it.top / 2, bottom: it.bottom.div_ceil(2) };
                redraw(&mut changed, |rect| <[f32; 4]>::from(rect).map(|side| side / 2.0).into(), span);
            }
            Self::Mirrored if !schema.mirror.keeps_labels => return None,
            Self::Mirrored => {
                redraw(&mut changed, |rect| rect.mirrored(width as f32), |it| Span { x: width - 1 - it.x, ..it });
                swap_sides(&mut changed, schema);
            }
            Self::HalfRate => {
                let kept = (0..recording.observed_count()).step_by(2);
                changed.times = recording.times.as_ref().map(|times| kept.clone().map(|it| times[it]).collect());
                let frames = changed.observed.insert(kept.map(|it| recording.frame_at(it)).collect());
                changed
                    .tracks
                    .iter_mut()
                    .for_each(|it| *it = it.filtered(|frame| frames.binary_search(&frame).is_ok()));
            }
            Self::UnknownNames => {
                // Hands and surfaces are found by name, so those stay.
                let roles_of_things = schema.roles_open_to("unheard of");
                let things = changed
                    .tracks
                    .iter_mut()
                    .filter(|it| schema.roles_open_to(&canonical(&it.category)) == roles_of_things);
                things.for_each(|track| track.category = "unheard of".into());
            }
        }
        Some(changed)
    }

    pub(super) fn label_after(self, label: String, schema: &Schema) -> String {
        if self == Self::Mirrored { schema.mirror.label_of_image(&label).into() } else { label }
    }
}

fn jittered(rect: Rect, rng: &mut Rng) -> Rect {
    let mut normal = || (0..12).map(|_| rng.f32()).sum::<f32>() - 6.0;
    let [left, top, right, bottom] =
        std::array::from_fn(|side| <[f32; 4]>::from(rect)[side] + JITTER * rect.size()[side % 2] * normal());
    [left.min(right), top.min(bottom), left.max(right), top.max(bottom)].into()
}

/// The recording must have its new size already.
fn redraw(recording: &mut Recording, rect: impl Fn(Rect) -> Rect, span: impl Fn(Span) -> Span) {
    for track in &mut recording.tracks {
        track.boxes.iter_mut().for_each(|it| *it = rect(*it));
        for mask in track.masks.iter_mut().flatten() {
            let spans = |it: Silhouette| it.spans().iter().copied().map(&span).collect();
            *mask = mask
                .as_ref()
                .and_then(Silhouette::of)
                .map(|it| Mask::from_spans(recording.width, recording.height, spans(it)));
        }
    }
}

fn swap_sides(recording: &mut Recording, schema: &Schema) {
    let image_of = |role: &String| {
        let index = schema.roles.iter().position(|it| canonical(&it.name) == canonical(role));
        index.and_then(|index| schema.roles[index].mirrors.clone()).unwrap_or(role.clone())
    };
    for track in &mut recording.tracks {
        let open = schema.roles_open_to(&canonical(&track.category));
        if open.is_power_of_two() {
            let image = schema.mirror_image(open.trailing_zeros() as usize);
            let mut names = schema.categories.get(&schema.roles[image].name).into_iter().flatten();
            let renamed = names.find(|name| open != 1 << image && schema.roles_open_to(name) == 1 << image);
            track.category = renamed.unwrap_or(&track.category).clone();
        }
        track.role = track.role.as_ref().map(image_of);
        track.positions.iter_mut().flatten().for_each(|[x, _, _]| *x = -*x);
    }
    for segment in &mut recording.segments {
        segment.roles = segment.roles.iter().map(|(role, id)| (image_of(role), id.clone())).collect();
    }
}

#[cfg(test)]
mod tests {
    use hypergrasp_simulate::{Action, SCHEMA, scene};
    use hypergrasp_tracks::Preset;

    use super::*;

    #[test]
    fn each_gives_a_valid_recording_that_is_changed_as_it_says() {
        let (original, schema) = (scene(Action::Pour, 3), Schema::new(Preset::Default, SCHEMA).unwrap());
        let [none, dropped, shifted, scaled, mirrored, half, nameless] = Disturbance::ALL.map(|it| {
            Recording::parse(&it.apply(&original, &schema, &mut Rng::with_seed(1)).unwrap().to_json()).unwrap()
        });
        assert_eq!(none.to_json(), original.to_json());
        let share = |it: &Recording| {
            let [now, before] = [it, &original].map(|it| it.tracks.iter().map(|it| it.frames.len()).sum::<usize>());
            now as f32 / before as f32
        };
        assert!((share(&dropped) - 0.7).abs() < 0.1 && (share(&half) - 0.5).abs() < 0.03);
        let left = |it: &Recording| it.tracks[3].silhouette(0).unwrap().rect().left;
        let rect = original.tracks[3].boxes[0];
        assert_eq!(
            [&shifted, &scaled, &mirrored].map(left),
            [rect.left + 160.0, (rect.left / 2.0).floor(), 640.0 - rect.right]
        );
        assert_eq!(mirrored.tracks[0].category, original.tracks[1].category);
        let renamed = nameless.tracks.iter().map(|track| track.category == "unheard of");
        assert_eq!(Vec::from_iter(renamed), [false, false, false, true, true, true]);
        assert!(
            Disturbance::Mirrored
                .apply(&original, &Schema::new(Preset::Default, "").unwrap(), &mut Rng::with_seed(1))
                .is_none()
        );
    }
}
