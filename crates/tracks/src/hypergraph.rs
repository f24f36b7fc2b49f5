//! A clip's hypergraphs, one a step (section 3.3): the network's input.

use std::ops::Range;

use crate::appearance::Appearance;
use crate::predicates::{Predicates, Ruler};
use crate::schema::{ACTIVE_HAND, Rule};
use crate::{Clip, Encoder, Schema};

#[derive(Debug, Clone, Default)]
pub struct Hypergraphs {
    /// The entities in view, by step and then by role.
    pub nodes: Vec<Node>,
    /// A row for each node.
    pub features: Vec<f32>,
    /// The templates whose members are all in view, by step and then by template.
    pub candidates: Vec<Hyperedge>,
    /// Where the nodes' `appearance_row` points.
    pub appearance: Option<Appearance>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Node {
    pub step: usize,
    pub role: usize,
    /// 0 for a category that training did not see.
    pub category: usize,
    pub appearance_row: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Hyperedge {
    pub step: usize,
    pub template: usize,
    pub members: Roles,
    /// r: mean contact, proximity and coupling over the pairs of members.
    pub predicates: [f32; 3],
}

/// A set of roles, one bit each.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Roles(pub u32);

impl Roles {
    pub fn contains(self, role: usize) -> bool {
        self.0 >> role & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..(u32::BITS - self.0.leading_zeros()) as usize).filter(move |&role| self.contains(role))
    }
}

impl FromIterator<usize> for Roles {
    fn from_iter<I: IntoIterator<Item = usize>>(roles: I) -> Self {
        Self(roles.into_iter().fold(0, |set, role| set | 1 << role))
    }
}

/// The predicates between every two roles at one step.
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
    fn active_hand(&self, schema: &Schema) -> Option<usize> {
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

    /// `None` if a member is out of view.
    fn mean_among(&self, members: Roles) -> Option<[f32; 3]> {
        let (mut sum, mut pairs) = ([0.0; 3], 0.0);
        for (a, b) in members.iter().flat_map(|a| members.iter().take_while(move |&b| b < a).map(move |b| (a, b))) {
            let Predicates { contact, proximity, coupling } = self.between(a, b)?;
            sum = [sum[0] + contact, sum[1] + proximity, sum[2] + coupling];
            pairs += 1.0;
        }
        (pairs > 0.0).then(|| sum.map(|total| total / pairs))
    }
}

impl Hypergraphs {
    pub(crate) fn new(encoder: &Encoder, clip: &Clip) -> Self {
        let schema = &encoder.schema;
        let ruler = encoder.ruler(clip);
        let describer = encoder.settings.features.describer(clip, &ruler, encoder);
        let categories: Vec<_> = (0..clip.cast.len()).map(|role| encoder.category_index(clip, role)).collect();
        let templates: Vec<(Roles, bool)> = (schema.templates.iter())
            .map(|names| {
                let named = names.iter().filter_map(|name| schema.role_index(name)).collect();
                (named, names.iter().any(|name| name == ACTIVE_HAND))
            })
            .collect();

        let mut graphs = Self { appearance: clip.appearance.clone(), ..Self::default() };
        for step in 0..clip.steps.len() {
            let relations = Relations::new(clip, &ruler, step);
            for (role, &category) in categories.iter().enumerate() {
                if let Some(sighting) = clip.sighting(role, step) {
                    graphs.nodes.push(Node { step, role, category, appearance_row: sighting.appearance_row });
                    describer.describe(role, step, &relations, &mut graphs.features);
                }
            }
            let active_hand = relations.active_hand(schema);
            graphs.candidates.extend(templates.iter().enumerate().filter_map(|(template, &(named, with_hand))| {
                let members = if with_hand { Roles(named.0 | 1 << active_hand?) } else { named };
                Some(Hyperedge { step, template, members, predicates: relations.mean_among(members)? })
            }));
        }
        graphs
    }

    pub fn shows_anything(&self, steps: Range<usize>) -> bool {
        self.nodes.iter().any(|node| steps.contains(&node.step))
    }
}
