//! A clip as the composition network reads it: a node for every role that training saw, in view or not.

use crate::features::Describer;
use crate::relations::Relations;
use crate::schema::Rule;
use crate::{Clip, Encoder, Error, Features};

/// A hand's size, in the metres of 3D keypoints.
const HAND_METRES: f32 = 0.1;

/// The nodes and the edges. They are the same for every clip.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    /// By node.
    pub roles: Vec<usize>,
    pub is_hand: Vec<bool>,
    /// The values that describe a node at a step, and a pair.
    pub node_width: usize,
    pub pair_width: usize,
}

pub struct Instances {
    /// By node, a row for each step.
    pub nodes: Vec<Vec<f32>>,
    /// By [edge](Graph::edges), a row for each step.
    pub pairs: Vec<Vec<f32>>,
    /// For each node that is no hand.
    pub categories: Vec<usize>,
    /// A row for each of those: its mean over the steps.
    pub appearance: Vec<f32>,
}

impl Graph {
    /// Every sender and receiver.
    pub fn edges(&self) -> Vec<[usize; 2]> {
        let nodes = 0..self.roles.len();
        nodes.clone().flat_map(|from| nodes.clone().filter(move |&to| to != from).map(move |to| [from, to])).collect()
    }

    /// The verb graph, from each hand to each thing; and the preposition graph, between each two things.
    pub fn halves(&self) -> [Vec<[usize; 2]>; 2] {
        let to_things =
            self.edges().into_iter().filter(|&[from, to]| !self.is_hand[to] && (self.is_hand[from] || from < to));
        to_things.partition(|&[from, _]| self.is_hand[from]).into()
    }

    pub fn things(&self) -> impl Iterator<Item = usize> {
        self.roles.iter().zip(&self.is_hand).filter(|(_, is_hand)| !**is_hand).map(|(&role, _)| role)
    }
}

impl Encoder {
    pub fn graph(&self) -> Graph {
        let roles = Vec::from_iter(
            (0..self.schema.roles.len()).filter(|&role| self.seen.roles.contains(&self.schema.roles[role].name)),
        );
        let [node_width, pair_width] = match self.settings.features {
            Features::Absolute => [4 + 3 * usize::from(self.seen.positions), 0],
            Features::Relative => {
                [self.feature_width() + roles.len(), self.settings.features.widths(self.seen.positions)[1]]
            }
        };
        let node_width = node_width + self.body.as_ref().map_or(0, |body| 3 * body.layout.joints.len());
        Graph {
            is_hand: roles.iter().map(|&role| self.schema.roles[role].rule == Rule::Hand).collect(),
            roles,
            node_width,
            pair_width,
        }
    }

    /// What is out of view is all zeros.
    pub fn instances(&self, graph: &Graph, clip: &Clip) -> Result<Instances, Error> {
        let (ruler, edges, is_relative) =
            (self.ruler(clip), graph.edges(), self.settings.features == Features::Relative);
        let mut describer = Describer::new(clip, &ruler, self);
        let (mut nodes, mut pairs) = (vec![Vec::new(); graph.roles.len()], vec![Vec::new(); edges.len()]);
        for step in 0..clip.steps.len() {
            if is_relative {
                describer.go_to(step, &Relations::new(clip, &ruler, step));
                for (row, edge) in pairs.iter_mut().zip(&edges) {
                    let [from, to] = edge.map(|node| graph.roles[node]);
                    describer.describe_pair((from.min(to), from.max(to)), row);
                }
            }
            for (row, &role) in nodes.iter_mut().zip(&graph.roles) {
                if let Some((actor, sighting)) = clip.cast[role].as_ref().zip(clip.sighting(role, step)) {
                    if is_relative {
                        describer.describe_node(role, row);
                        row.extend(graph.roles.iter().map(|&other| f32::from(other == role)));
                    } else {
                        row.extend(
                            [sighting.rect.centre(), sighting.rect.size()]
                                .iter()
                                .flat_map(|[x, y]| [x / clip.size[0], y / clip.size[1]]),
                        );
                        row.extend(sighting.position.into_iter().flatten().filter(|_| self.seen.positions));
                        row.resize(step * graph.node_width + 4 + 3 * usize::from(self.seen.positions), 0.0);
                    }
                    if let Some(pose) =
                        actor.keypoints.as_ref().filter(|_| self.body.is_some()).map(|it| &it[sighting.entry as usize])
                    {
                        let (origin, unit) = if is_relative { (pose[0].place(), HAND_METRES) } else { ([0.0; 3], 1.0) };
                        row.extend(
                            pose.iter().flat_map(|it| crate::geometry::minus(it.place(), origin).map(|it| it / unit)),
                        );
                    }
                }
                row.resize((step + 1) * graph.node_width, 0.0);
            }
        }
        let categories = graph.things().map(|role| self.category_index(clip, role)).collect();
        Ok(Instances { nodes, pairs, categories, appearance: self.mean_appearance(graph, clip)? })
    }

    fn mean_appearance(&self, graph: &Graph, clip: &Clip) -> Result<Vec<f32>, Error> {
        let width = self.seen.appearance_width;
        let (mut means, mut values) = (vec![0.0; graph.things().count() * width], vec![0.0; width]);
        let Some(appearance) = clip.appearance.as_ref().filter(|_| width > 0) else { return Ok(means) };
        let mut read = appearance.reader()?;
        for (mean, role) in means.chunks_exact_mut(width).zip(graph.things()) {
            let rows = Vec::from_iter(
                self.settings.sampling.inside().filter_map(|step| Some(clip.sighting(role, step)?.appearance_row)),
            );
            for &row in &rows {
                read(row, &mut values)?;
                mean.iter_mut().zip(&values).for_each(|(mean, value)| *mean += value / rows.len() as f32);
            }
        }
        Ok(means)
    }
}
