//! Random changes to a training clip, of the kinds by which users' clips differ from a data set's.

use std::ops::Range;

use fastrand::Rng;
use hypergrasp_tracks::clip::{Actor, MaskGaps, Sighting};
use hypergrasp_tracks::sampling::Step;
use hypergrasp_tracks::schema::Rule;
use hypergrasp_tracks::{Clip, Encoder, Rect, Schema};
use serde::{Deserialize, Serialize};

/// `drop_*`, `mirror`, `upload` and `smooth` are chances. `speed`, `aspect` and `size` are the largest natural logarithm of a random factor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Augment {
    /// Only where the schema says what mirroring does to the labels.
    pub mirror: f64,
    /// For each role but the hands and the object.
    pub drop_role: f64,
    /// For each role: it is out of view for a run of steps.
    pub drop_sightings: f64,
    /// The clip is made like someone's upload: cut out with some of what comes before and after and nothing beyond,
    /// and with the chances below doubled, since such gaps come together.
    pub upload: f64,
    /// For each side.
    pub drop_context: f64,
    pub drop_category: f64,
    pub drop_masks: f64,
    pub drop_positions: f64,
    pub speed: f64,
    /// The scene's width against its height.
    pub aspect: f64,
    /// Each entity's box, about its centre.
    pub size: f64,
    /// Each entity is moved by up to this share of its size, the same way at every step.
    pub shift: f64,
    /// For each role: its boxes are smoothed over time. Trackers shake in their own ways, and more on some things than
    /// on others, so without this and `jitter` the network tells actions apart by the shaking.
    pub smooth: f64,
    /// Each side of a box shakes by up to this share of the box's size.
    pub jitter: f64,
}

/// Of an upload, on each side, as a share of the segment.
const LONGEST_MARGIN: f32 = 0.5;

const MOST_SMOOTHING_PASSES: usize = 12;

impl Augment {
    pub const ROBUST: Self = Self {
        mirror: 0.5,
        drop_role: 0.25,
        drop_sightings: 0.12,
        upload: 0.35,
        drop_context: 0.1,
        drop_category: 0.35,
        drop_masks: 0.3,
        drop_positions: 0.05,
        speed: 0.5,
        aspect: 0.2,
        size: 0.2,
        shift: 0.2,
        smooth: 0.3,
        jitter: 0.12,
    };

    pub(crate) fn by_name(&self) -> [(&'static str, f64); 14] {
        [
            ("augment.mirror", self.mirror),
            ("augment.drop_role", self.drop_role),
            ("augment.drop_sightings", self.drop_sightings),
            ("augment.upload", self.upload),
            ("augment.drop_context", self.drop_context),
            ("augment.drop_category", self.drop_category),
            ("augment.drop_masks", self.drop_masks),
            ("augment.drop_positions", self.drop_positions),
            ("augment.speed", self.speed),
            ("augment.aspect", self.aspect),
            ("augment.size", self.size),
            ("augment.shift", self.shift),
            ("augment.smooth", self.smooth),
            ("augment.jitter", self.jitter),
        ]
    }

    /// All but mirroring, which may change the label.
    pub(crate) fn disturb(&self, clip: &mut Clip, encoder: &Encoder, rng: &mut Rng) {
        let (inside, steps) = (encoder.settings.sampling.inside(), clip.steps.len());
        let is_upload = rng.f64() < self.upload;
        let happens = |chance: f64, rng: &mut Rng| rng.f64() < if is_upload { 2.0 * chance } else { chance };
        if is_upload {
            recut(clip, inside.clone(), [(); 2].map(|()| LONGEST_MARGIN * rng.f32()));
        }
        let (slowness, aspect) = (factor(self.speed, rng), factor(self.aspect, rng));
        clip.steps.iter_mut().flatten().for_each(|step| step.time_secs *= slowness);
        if happens(self.drop_masks, rng) {
            clip.mask_gaps = MaskGaps::default();
        }
        if happens(self.drop_positions, rng) {
            sightings(clip).for_each(|sighting| sighting.position = None);
        }
        let hidden =
            [0..inside.start, inside.end..steps].map(|side| if happens(self.drop_context, rng) { side } else { 0..0 });

        for (slot, role) in clip.cast.iter_mut().zip(&encoder.schema.roles) {
            if role.rule != Rule::Hand && !role.rule.picks_the_object() && happens(self.drop_role, rng) {
                *slot = None;
            }
            let Some(actor) = slot else { continue };
            if happens(self.drop_category, rng) {
                actor.category.clear();
            }
            if happens(self.drop_sightings, rng) {
                let length = rng.usize(1..=inside.len() * 3 / 4);
                actor.sightings[rng.usize(..=steps - length)..][..length].fill(None);
            }
            hidden.iter().for_each(|side| actor.sightings[side.clone()].fill(None));
            if happens(self.smooth, rng) {
                (0..rng.usize(1..=MOST_SMOOTHING_PASSES)).for_each(|_| smooth(&mut actor.sightings[inside.clone()]));
            } else if self.jitter > 0.0 {
                let share = self.jitter as f32 * rng.f32().powi(2);
                reshape(actor, |rect| {
                    let mut shake = |size: f32| share * size * (2.0 * rng.f32() - 1.0);
                    let [across, down] = rect.size();
                    let moves = [across, down, across, down].map(&mut shake);
                    let [x, y] = rect.centre();
                    let centre = [x + (moves[0] + moves[2]) / 2.0, y + (moves[1] + moves[3]) / 2.0];
                    Rect::around(centre, [(across + moves[2] - moves[0]).abs(), (down + moves[3] - moves[1]).abs()])
                });
            }
            let [wider, taller] = [(); 2].map(|()| factor(self.size, rng));
            let reach =
                actor.sightings.iter().flatten().next().map_or(0.0, |it| it.rect.area().sqrt()) * self.shift as f32;
            let [right, down] = [(); 2].map(|()| reach * (2.0 * rng.f32() - 1.0));
            if (wider, taller, aspect, reach) != (1.0, 1.0, 1.0, 0.0) {
                reshape(actor, |rect| {
                    let ([x, y], [width, height]) = (rect.centre(), rect.size());
                    Rect::around([x * aspect + right, y + down], [width * aspect * wider, height * taller])
                });
            }
        }
    }
}

/// Flips the picture, and swaps the roles that have a side.
pub(crate) fn mirror(clip: &mut Clip, schema: &Schema) {
    let (width, roles, gaps) = (clip.size[0], clip.cast.len(), &clip.mask_gaps);
    clip.poses.iter_mut().for_each(|poses| poses.is_mirrored ^= true);
    let images: Vec<_> = (0..roles).map(|role| schema.mirror_image(role)).collect();
    if !gaps.is_empty() {
        clip.mask_gaps = MaskGaps::new(clip.steps.len(), roles, |step, a, b| gaps.get(step, images[a], images[b]));
    }
    clip.cast = images.iter().map(|&image| clip.cast[image].take()).collect();
    sightings(clip).for_each(|sighting| {
        sighting.rect = sighting.rect.mirrored(width);
        sighting.position = sighting.position.map(|[x, y, z]| [-x, y, z]);
    });
}

fn sightings(clip: &mut Clip) -> impl Iterator<Item = &mut Sighting> {
    clip.cast.iter_mut().flatten().flat_map(|actor| actor.sightings.iter_mut().flatten())
}

/// Spreads the segment's steps over it and its margins, as far as the context reaches, and leaves no context.
fn recut(clip: &mut Clip, inside: Range<usize>, [before, after]: [f32; 2]) {
    let known: Vec<_> = (0..clip.steps.len()).filter_map(|index| Some((index, clip.steps[index]?.time_secs))).collect();
    let (Some(last), [(_, earliest), .., (_, latest)]) = (clip.steps[inside.end - 1], &known[..]) else { return };
    let (start, end) = (earliest.max(-before * last.time_secs), latest.min((1.0 + after) * last.time_secs));
    let time_of = |step: usize| (end - start) * (step - inside.start) as f32 / (inside.len() - 1) as f32;
    // For each new step: the nearer old step, the other beside it, and that one's weight.
    let blend = |step: usize| {
        let time = start + time_of(step);
        let next = known.partition_point(|it| it.1 < time).clamp(1, known.len() - 1);
        let [(earlier, from), (later, to)] = [known[next - 1], known[next]];
        let weight = ((time - from) / (to - from).max(f32::EPSILON)).clamp(0.0, 1.0);
        if weight < 0.5 { (earlier, later, weight) } else { (later, earlier, 1.0 - weight) }
    };
    let blends: Vec<_> = (0..clip.steps.len()).map(|step| inside.contains(&step).then(|| blend(step))).collect();

    for actor in clip.cast.iter_mut().flatten() {
        let resample = |&blend: &Option<(usize, usize, f32)>| {
            let (nearer, other, weight) = blend?;
            let sighting = actor.sightings[nearer]?;
            let other = actor.sightings[other].unwrap_or(sighting);
            let between =
                |(from, to): ([f32; 3], [f32; 3])| std::array::from_fn(|it| from[it] + (to[it] - from[it]) * weight);
            let position = sighting.position.zip(other.position).map(between);
            Some(Sighting { rect: sighting.rect.towards(&other.rect, weight), position, ..sighting })
        };
        actor.sightings = blends.iter().map(resample).collect();
    }
    if !clip.mask_gaps.is_empty() {
        clip.mask_gaps =
            MaskGaps::new(blends.len(), clip.cast.len(), |step, a, b| clip.mask_gaps.get(blends[step]?.0, a, b));
    }
    let step = |index: usize| blends[index].map(|_| Step { frame: index as u32, time_secs: time_of(index) });
    clip.steps = (0..blends.len()).map(step).collect();
}

/// Moves each box halfway to the mean of its neighbours. The ends stay, and so does steady motion.
fn smooth(sightings: &mut [Option<Sighting>]) {
    let before = sightings.to_vec();
    for (around, sighting) in before.windows(3).zip(&mut sightings[1..]) {
        if let ([Some(earlier), _, Some(later)], Some(sighting)) = (around, sighting) {
            sighting.rect = sighting.rect.towards(&earlier.rect.towards(&later.rect, 0.5), 0.5);
        }
    }
}

fn reshape(actor: &mut Actor, mut change: impl FnMut(Rect) -> Rect) {
    actor.sightings.iter_mut().flatten().for_each(|sighting| sighting.rect = change(sighting.rect));
}

fn factor(largest_log: f64, rng: &mut Rng) -> f32 {
    (largest_log * (2.0 * rng.f64() - 1.0)).exp() as f32
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::{InputSettings, Preset, Recording, Segment, Track};

    use super::*;

    #[test]
    fn a_loose_cut_equals_cutting_the_recording_wider() {
        let encoder = Encoder::new(Schema::new(Preset::Default, "").unwrap(), InputSettings::new(Preset::Default));
        let boxes = (0..100).map(|frame| Rect::around([frame as f32, 0.0], [2.0; 2])).collect();
        let track =
            Track { id: "cup".into(), category: "cup".into(), frames: (0..100).collect(), boxes, ..Track::default() };
        let recording =
            Recording { width: 100, height: 9, fps: 20.0, length: 100, tracks: vec![track], ..Recording::default() };
        let (mut clip, _) = encoder.clip(&recording, &Segment { start: 40, end: 71, ..Segment::default() });
        recut(&mut clip, 4..20, [0.4, 0.1]);
        let places: Vec<_> =
            (0..24).map(|step| clip.sighting(2, step).map(|it| it.rect.centre()[0].round() as usize)).collect();
        assert_eq!(places, Vec::from_iter((0..24).map(|step| (4..20).contains(&step).then(|| 28 + 3 * (step - 4)))));
    }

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
