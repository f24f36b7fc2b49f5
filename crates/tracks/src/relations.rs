//! The predicates between every two roles at one step.

use crate::predicates::{Predicates, Ruler};
use crate::schema::Rule;
use crate::templates::Roles;
use crate::{Clip, InputSettings, Schema};

pub struct Relations {
    roles: usize,
    pairs: Vec<Option<Predicates>>,
}

impl Relations {
    pub fn new(clip: &Clip, ruler: &Ruler, step: usize) -> Self {
        let roles = clip.cast.len();
        let mut pairs = vec![None; roles * roles];
        for (a, b) in (0..roles).flat_map(|a| (0..a).map(move |b| (a, b))) {
            if let (Some(first), Some(second)) = (&clip.cast[a], &clip.cast[b]) {
                pairs[a * roles + b] = ruler.between(first, second, step, clip.mask_gaps.get(step, a, b));
                pairs[b * roles + a] = pairs[a * roles + b];
            }
        }
        Self { roles, pairs }
    }

    /// `None` unless they are two different roles, both in view.
    pub fn between(&self, a: usize, b: usize) -> Option<Predicates> {
        self.pairs[a * self.roles + b]
    }

    /// h*: the hand that interacts most with the object and, if there is one, the tool. A tie goes to the first.
    pub(crate) fn active_hand(&self, schema: &Schema) -> Option<usize> {
        let object = schema.roles_where(Rule::picks_the_object).next()?;
        let tool = schema.roles_where(|rule| matches!(rule, Rule::Tool | Rule::Partner)).next();
        let score = |hand| {
            let with_object = self.between(hand, object)?.interaction();
            let with_tool = tool.and_then(|tool| self.between(hand, tool));
            Some((with_tool.map_or(with_object, |it| (it.interaction() + with_object) / 2.0), hand))
        };
        let hands = schema.roles_where(|rule| rule == Rule::Hand).filter_map(score);
        hands.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, hand)| hand)
    }

    /// The ablations of section 4.5. They come after roles are chosen, so every variant has the same entities.
    pub(crate) fn ablate(&mut self, settings: &InputSettings) {
        for predicates in self.pairs.iter_mut().flatten() {
            predicates.contact *= f32::from(settings.contact);
            predicates.coupling *= f32::from(settings.coupling);
        }
    }

    /// r. The members must be two or more, all in view.
    pub(crate) fn mean_among(&self, members: Roles) -> [f32; 3] {
        let (mut sum, mut pairs) = ([0.0; 3], 0.0);
        for Predicates { contact, proximity, coupling } in members.pairs().filter_map(|(a, b)| self.between(a, b)) {
            sum = [sum[0] + contact, sum[1] + proximity, sum[2] + coupling];
            pairs += 1.0;
        }
        sum.map(|total| total / pairs)
    }
}
