//! Random changes to a training clip, of the kinds by which users' clips differ from a data set's.

use fastrand::Rng;
use hypergrasp_tracks::clip::{Actor, MaskGaps};
use hypergrasp_tracks::schema::Rule;
use hypergrasp_tracks::{Clip, Encoder, Rect, Schema};
use serde::{Deserialize, Serialize};

/// `drop_*` and `mirror` are chances. The others are the largest natural logarithm of a random factor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Augment {
    /// Only where the schema says what mirroring does to the labels.
    pub mirror: f64,
    /// For each role but the hands and the object.
    pub drop_role: f64,
    /// For each role: it is out of view for a run of steps.
    pub drop_sightings: f64,
    /// For each side; a clip that is cut to one action has none.
    pub drop_context: f64,
    pub drop_category: f64,
    pub drop_masks: f64,
    pub speed: f64,
    /// The scene's width against its height.
    pub aspect: f64,
    /// Each entity's box, about its centre.
    pub size: f64,
}

impl Augment {
    pub const ROBUST: Self = Self {
        mirror: 0.5,
        drop_role: 0.2,
        drop_sightings: 0.15,
        drop_context: 0.2,
        drop_category: 0.3,
        drop_masks: 0.3,
        speed: 0.4,
        aspect: 0.2,
        size: 0.3,
    };

    pub(crate) fn by_name(&self) -> [(&'static str, f64); 9] {
        [
            ("augment.mirror", self.mirror),
            ("augment.drop_role", self.drop_role),
            ("augment.drop_sightings", self.drop_sightings),
            ("augment.drop_context", self.drop_context),
            ("augment.drop_category", self.drop_category),
            ("augment.drop_masks", self.drop_masks),
            ("augment.speed", self.speed),
            ("augment.aspect", self.aspect),
            ("augment.size", self.size),
        ]
    }

    /// All but mirroring, which may change the label.
    pub(crate) fn disturb(&self, clip: &mut Clip, encoder: &Encoder, rng: &mut Rng) {
        let (inside, steps) = (encoder.settings.sampling.inside(), clip.steps.len());
        let (slowness, aspect) = (factor(self.speed, rng), factor(self.aspect, rng));
        clip.steps.iter_mut().flatten().for_each(|step| step.time_secs *= slowness);
        if rng.f64() < self.drop_masks {
            clip.mask_gaps = MaskGaps::default();
        }
        // Both sides go together more often than by chance, as they do in uploads.
        let trimmed = rng.f64() < self.drop_context / 2.0;
        let hidden = [0..inside.start, inside.end..steps]
            .map(|side| if trimmed || rng.f64() < self.drop_context / 2.0 { side } else { 0..0 });

        for (slot, role) in clip.cast.iter_mut().zip(&encoder.schema.roles) {
            if role.rule != Rule::Hand && !role.rule.picks_the_object() && rng.f64() < self.drop_role {
                *slot = None;
            }
            let Some(actor) = slot else { continue };
            if rng.f64() < self.drop_category {
                actor.category.clear();
            }
            if rng.f64() < self.drop_sightings {
                let length = rng.usize(1..=inside.len() * 3 / 4);
                actor.sightings[rng.usize(..=steps - length)..][..length].fill(None);
            }
            hidden.iter().for_each(|side| actor.sightings[side.clone()].fill(None));
            let [wider, taller] = [(); 2].map(|()| factor(self.size, rng));
            if (wider, taller, aspect) != (1.0, 1.0, 1.0) {
                reshape(actor, |rect| {
                    let ([x, y], [width, height]) = (rect.centre(), rect.size());
                    Rect::around([x * aspect, y], [width * aspect * wider, height * taller])
                });
            }
        }
    }
}

/// Flips the picture, and swaps the roles that have a side.
pub(crate) fn mirror(clip: &mut Clip, schema: &Schema) {
    let (width, roles, gaps) = (clip.size[0], clip.cast.len(), &clip.mask_gaps);
    let images: Vec<_> = (0..roles).map(|role| schema.mirror_image(role)).collect();
    if !gaps.is_empty() {
        clip.mask_gaps = MaskGaps::new(clip.steps.len(), roles, |step, a, b| gaps.get(step, images[a], images[b]));
    }
    clip.cast = images.iter().map(|&image| clip.cast[image].take()).collect();
    for actor in clip.cast.iter_mut().flatten() {
        reshape(actor, |rect| Rect { left: width - rect.right, right: width - rect.left, ..rect });
    }
}

fn reshape(actor: &mut Actor, change: impl Fn(Rect) -> Rect) {
    actor.sightings.iter_mut().flatten().for_each(|sighting| sighting.rect = change(sighting.rect));
}

fn factor(largest_log: f64, rng: &mut Rng) -> f32 {
    (largest_log * (2.0 * rng.f64() - 1.0)).exp() as f32
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::{InputSettings, Preset};

    use super::*;

    #[test]
    fn mirroring_swaps_the_hands_with_their_boxes_and_mask_gaps() {
        let encoder = Encoder::new(Schema::new(Preset::Paper, "").unwrap(), InputSettings::new(Preset::Paper));
        let recording = hypergrasp_simulate::scene(hypergrasp_simulate::Action::Cut, 1);
        let (original, _) = encoder.clip(&recording, &recording.segments[0]);
        let mut mirrored = original.clone();
        mirror(&mut mirrored, &encoder.schema);
        let [left, right, object] = [0, 1, 2];
        let (before, after) = (original.sighting(left, 8).unwrap().rect, mirrored.sighting(right, 8).unwrap().rect);
        assert_eq!([after.left, after.top], [original.size[0] - before.right, before.top]);
        assert_ne!(original.mask_gaps.get(8, left, object), original.mask_gaps.get(8, right, object));
        assert_eq!(mirrored.mask_gaps.get(8, right, object), original.mask_gaps.get(8, left, object));
    }
}
