//! A clip's hypergraphs, one a step (section 3.3): the network's input.

use std::ops::Range;

use crate::appearance::Appearance;
use crate::features::Describer;
use crate::relations::Relations;
use crate::templates::{Roles, Structure, Template};
use crate::{Clip, Encoder};

#[derive(Debug, Clone, Default)]
pub struct Hypergraphs {
    /// The entities in view, by step and then by role.
    pub nodes: Vec<Node>,
    /// A row for each node.
    pub features: Vec<f32>,
    /// The templates whose members are all in view, by step and then by template.
    pub candidates: Vec<Hyperedge>,
    /// A row for each candidate: r, and then what the encoder's features say of each pair of its members.
    pub relations: Vec<f32>,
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
    /// With no members it is *vacant*: it joins nothing, but keeps its place among the top K.
    pub members: Roles,
    /// What its relevance is rated from: r, the mean contact, proximity and coupling over the pairs of members.
    pub predicates: [f32; 3],
}

impl Hypergraphs {
    pub(crate) fn new(encoder: &Encoder, clip: &Clip) -> Self {
        let (ruler, structure) = (encoder.ruler(clip), encoder.settings.structure);
        let mut describer = Describer::new(clip, &ruler, encoder);
        let categories: Vec<_> = (0..clip.cast.len()).map(|role| encoder.category_index(clip, role)).collect();
        let (templates, written) = (encoder.templates(), encoder.written_templates());
        let relation_width = encoder.relation_width();

        let mut graphs = Self { appearance: clip.appearance.clone(), ..Self::default() };
        for step in 0..clip.steps.len() {
            let mut relations = Relations::new(clip, &ruler, step);
            let active_hand = relations.active_hand(&encoder.schema);
            relations.ablate(&encoder.settings);
            describer.go_to(step, &relations);

            let in_view: Roles = (0..clip.cast.len()).filter(|&role| clip.sighting(role, step).is_some()).collect();
            for role in in_view.iter() {
                let appearance_row = clip.sighting(role, step).expect("in view").appearance_row;
                graphs.nodes.push(Node { step, role, category: categories[role], appearance_row });
                describer.describe_node(role, &mut graphs.features);
            }

            let form = |&Template { roles, with_active_hand }: &Template| {
                let members = if with_active_hand { Roles(roles.0 | 1 << active_hand?) } else { roles };
                in_view.includes(members).then_some(members)
            };
            for (index, template) in templates.iter().enumerate() {
                let members = match structure {
                    Structure::Entities => Some(in_view),
                    Structure::Pairwise => {
                        form(template).filter(|&pair| written.iter().filter_map(form).any(|it| it.includes(pair)))
                    }
                    _ => form(template),
                };
                let Some(members) = members.filter(|members| members.len() >= 2) else { continue };
                let predicates = relations.mean_among(members);
                graphs.candidates.push(Hyperedge { step, template: index, members, predicates });
                graphs.relations.extend(predicates);
                // Without a graph each pair of roles has columns of its own, whoever else is in view.
                let described = if structure == Structure::Entities { template.roles } else { members };
                described.pairs().for_each(|pair| describer.describe_pair(pair, &mut graphs.relations));
                graphs.relations.resize(graphs.candidates.len() * relation_width, 0.0);
            }
        }
        if structure == Structure::Static {
            graphs.rate_once(templates.len(), clip.steps.len(), relation_width);
        }
        graphs
    }

    /// Gives each template its mean predicates over the clip. Where it cannot form it is vacant, so the top K never change.
    fn rate_once(&mut self, templates: usize, steps: usize, relation_width: usize) {
        let mut sums = vec![([0.0; 3], 0.0); templates];
        for candidate in &self.candidates {
            let (sum, count) = &mut sums[candidate.template];
            (*sum, *count) = (std::array::from_fn(|it| sum[it] + candidate.predicates[it]), *count + 1.0);
        }
        let (candidates, relations) = (std::mem::take(&mut self.candidates), std::mem::take(&mut self.relations));
        let mut formed = candidates.iter().zip(relations.chunks_exact(relation_width)).peekable();
        for step in 0..steps {
            for (template, (sum, count)) in sums.iter().enumerate().filter(|(_, (_, count))| *count > 0.0) {
                let here = formed.next_if(|(it, _)| (it.step, it.template) == (step, template));
                let (members, row) = here.map_or((Roles::default(), &[][..]), |(it, row)| (it.members, row));
                self.candidates.push(Hyperedge { step, template, members, predicates: sum.map(|it| it / count) });
                self.relations.extend(row);
                self.relations.resize(self.candidates.len() * relation_width, 0.0);
            }
        }
    }

    pub fn shows_anything(&self, steps: Range<usize>) -> bool {
        self.nodes.iter().any(|node| steps.contains(&node.step))
    }

    /// The same with these candidates vacant.
    pub fn without(&self, candidates: impl IntoIterator<Item = usize>) -> Self {
        let mut graphs = self.clone();
        candidates.into_iter().for_each(|index| graphs.candidates[index].members = Roles::default());
        graphs
    }

    /// The same with no other templates' candidates.
    pub fn with_only(&self, templates: &[usize]) -> Self {
        let rows = self.relations.chunks_exact(self.relations.len().max(1) / self.candidates.len().max(1));
        let kept = self.candidates.iter().zip(rows).filter(|(candidate, _)| templates.contains(&candidate.template));
        let (candidates, rows): (Vec<Hyperedge>, Vec<_>) = kept.unzip();
        let (nodes, features, appearance) = (self.nodes.clone(), self.features.clone(), self.appearance.clone());
        Self { nodes, features, candidates, relations: rows.concat(), appearance }
    }

    /// One step for each of these candidates: a copy of its own step, with that candidate vacant.
    pub fn steps_without(&self, candidates: &[usize]) -> Self {
        let feature_width = self.features.len() / self.nodes.len().max(1);
        let relation_width = self.relations.len() / self.candidates.len().max(1);
        let mut copies = Self { appearance: self.appearance.clone(), ..Self::default() };
        for (step, &removed) in candidates.iter().enumerate() {
            let original = self.candidates[removed].step;
            let [first, end] = [original, original + 1].map(|at| self.nodes.partition_point(|it| it.step < at));
            copies.nodes.extend(self.nodes[first..end].iter().map(|&node| Node { step, ..node }));
            copies.features.extend(&self.features[first * feature_width..end * feature_width]);

            let [first, end] = [original, original + 1].map(|at| self.candidates.partition_point(|it| it.step < at));
            copies.candidates.extend((first..end).map(|index| {
                let members = if index == removed { Roles::default() } else { self.candidates[index].members };
                Hyperedge { step, members, ..self.candidates[index] }
            }));
            copies.relations.extend(&self.relations[first * relation_width..end * relation_width]);
        }
        copies
    }
}
