//! Follows prompted entities through a video, asking for one frame at a time.
//!
//! It goes forwards from the first prompt. Then it goes backwards for the entities whose first prompt is not at the start.

use std::collections::BTreeMap;

use hypergrasp_tracks::prompts::{Entity, MOST_ENTITIES, SAME_THING_FROM};
use hypergrasp_tracks::silhouette::Silhouette;
use hypergrasp_tracks::{Mask, Track};
use image::RgbImage;

use crate::Error;
use crate::sam::{Bank, Sam};

struct Followed {
    entity: Entity,
    first_frame: u32,
    bank: Bank,
    masks: BTreeMap<u32, Mask>,
}

pub struct Tracking {
    size: [u32; 2],
    followed: Vec<Followed>,
    /// Frames in the order in which they are needed, the first `forwards` of them going forwards.
    visits: Vec<u32>,
    forwards: usize,
    done: usize,
}

impl Tracking {
    /// `observed` is increasing, and has the frame of every prompt. `size` is the picture's.
    pub fn new(entities: Vec<Entity>, observed: &[u32], size: [u32; 2]) -> Self {
        let follow = |entity: Entity| {
            Some(Followed { first_frame: entity.first_frame()?, entity, bank: Bank::default(), masks: BTreeMap::new() })
        };
        let followed: Vec<_> = entities.into_iter().filter_map(follow).collect();
        let earliest = followed.iter().map(|it| it.first_frame).min().unwrap_or(u32::MAX);
        let mut visits = Vec::from_iter(observed.iter().copied().filter(|&frame| frame >= earliest));
        let forwards = visits.len();
        // What a detector first saw late was not there before.
        let latest = followed.iter().filter(|it| !it.entity.is_detected).map(|it| it.first_frame).max();
        if let Some(latest) = latest.filter(|&latest| latest > observed[0]) {
            visits.extend(observed.iter().rev().filter(|&&frame| frame <= latest));
        }
        Self { size, followed, visits, forwards, done: 0 }
    }

    /// The frames that are still needed, in order.
    pub fn remaining(&self) -> &[u32] {
        &self.visits[self.done..]
    }

    /// Takes the picture of the first of [`Self::remaining`], at any scale.
    pub async fn visit(&mut self, sam: &Sam, picture: &RgbImage) -> Result<(), Error> {
        let (number, is_backwards, frame) =
            (self.visits[self.done], self.done >= self.forwards, sam.encode(picture, self.size));
        if self.done == self.forwards {
            self.followed.iter_mut().for_each(|it| it.bank = Bank::default());
        }
        // Those that have begun go first, so that a detection of one of them is known for what it is.
        let mut order = Vec::from_iter(0..self.followed.len());
        order.sort_by_key(|&index| (!self.followed[index].bank.has_begun(), self.followed[index].entity.is_detected));
        let (mut taken, mut begun) = (Vec::new(), 0);
        for index in order {
            let Followed { entity, first_frame, bank, masks } = &mut self.followed[index];
            let prompt = entity.prompts.get(&number);
            let is_known = || {
                prompt
                    .and_then(|it| it.rect)
                    .is_some_and(|rect| taken.iter().any(|it| rect.overlap(it) > SAME_THING_FROM))
            };
            if !bank.has_begun() && (number != *first_frame || entity.is_detected && (is_backwards || is_known())) {
                continue;
            }
            begun += 1;
            if begun > MOST_ENTITIES {
                return Err(Error::Input(format!(
                    "frame {number} has more than {MOST_ENTITIES} entities; prompt fewer"
                )));
            }
            if let Some(mask) = sam.follow(&frame, bank, prompt).await? {
                taken.extend(Silhouette::of(&mask).map(|it| it.rect()));
                masks.insert(number, mask);
            }
        }
        self.done += 1;
        Ok(())
    }

    /// What has been found so far. An entity that was never in view has no frames, and such a detection no track.
    pub fn tracks(&self) -> Vec<Track> {
        let found = self.followed.iter().filter(|it| !it.entity.is_detected || !it.masks.is_empty());
        found.map(|Followed { entity, masks, .. }| entity.track_of(masks)).collect()
    }
}
