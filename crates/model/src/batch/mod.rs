//! Several clips' hypergraphs as tensors on a device.

mod dense;
mod packed;

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use hypergrasp_tracks::Hypergraphs;

use crate::links::Links;
use crate::network::PREDICATES;
use crate::ops::{self, Indices};
use crate::{Dimensions, Error};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A row for every role and template at every step, masked where absent. GPUs like its fixed shapes.
    Dense,
    /// Rows only for what is there. It needs the CPU's kernels.
    Packed,
}

impl Layout {
    pub fn best_for(device: &Device) -> Self {
        if ops::is_cpu(device) { Self::Packed } else { Self::Dense }
    }
}

pub struct Batch {
    /// `[nodes, appearance + features]`
    pub(crate) features: Tensor<2>,
    pub(crate) roles: Indices,
    pub(crate) categories: Indices,
    /// `[candidates, 3]`
    pub(crate) predicates: Tensor<2>,
    /// `[candidates, relations]`
    pub(crate) relations: Tensor<2>,
    pub(crate) templates: Indices,
    /// `[clips, 1, steps]`: 1 for the steps that lie in their segment and show anything. It is whole even in a part.
    pub(crate) attended: Tensor<3>,
    /// What to add to a slot of this part, to count it across all the clips.
    pub(crate) first_slot: usize,
    incidence: Incidence,
}

enum Incidence {
    Dense(Box<dense::Incidence>),
    Packed(packed::Incidence),
}

/// The batch's hypergraphs after the top-K choice. A *joined* node is at a step that has a hyperedge.
pub(crate) struct Graph {
    pub nodes_to_edges: Links,
    pub edges_to_nodes: Links,
    pub joined_nodes_to_steps: Links,
    /// From the rows of all nodes.
    pub lone_nodes_to_steps: Links,
    /// Has one link's row for each hyperedge row.
    pub edges_to_steps: Links,
    /// See [`Output::slots`](crate::Output::slots).
    pub slots: Vec<usize>,
    /// `None` stands for all rows.
    joined_rows: Option<Indices>,
    kept_rows: Option<Indices>,
}

impl Graph {
    /// Of a row for each node, those that the links of joined nodes refer to.
    pub fn joined(&self, nodes: &Tensor<2>) -> Tensor<2> {
        self.joined_rows.as_ref().map_or_else(|| nodes.clone(), |rows| ops::rows(nodes, rows))
    }

    /// Of a row for each candidate, those that the links of hyperedges refer to.
    pub fn kept(&self, candidates: &Tensor<2>) -> Tensor<2> {
        self.kept_rows.as_ref().map_or_else(|| candidates.clone(), |rows| ops::rows(candidates, rows))
    }
}

impl Batch {
    pub fn new(clips: &[Hypergraphs], dimensions: &Dimensions, layout: Layout, device: &Device) -> Result<Self, Error> {
        Self::part(clips, 0..clips.len() * dimensions.steps, dimensions, layout, device)
    }

    /// Only these of the steps, counted across the clips. Until they are pooled over time, steps are independent.
    pub(crate) fn part(
        clips: &[Hypergraphs],
        part: Range<usize>,
        dimensions: &Dimensions,
        layout: Layout,
        device: &Device,
    ) -> Result<Self, Error> {
        let &Dimensions { roles, templates, appearance, features, relations, steps, .. } = dimensions;
        let (all_steps, width) = (part.len(), appearance + features);
        let place =
            |clip: usize, step: usize| part.contains(&(clip * steps + step)).then(|| clip * steps + step - part.start);
        let (node_rows, edge_rows) = match layout {
            Layout::Dense => (all_steps * roles, all_steps * templates),
            Layout::Packed => clips.iter().enumerate().fold((0, 0), |(nodes, edges), (index, clip)| {
                let nodes = nodes + clip.nodes.iter().filter_map(|it| place(index, it.step)).count();
                (nodes, edges + clip.candidates.iter().filter_map(|it| place(index, it.step)).count())
            }),
        };
        let row_of = |slot: usize, count: usize| if layout == Layout::Dense { slot } else { count };

        let (mut values, mut predicates) = (vec![0.0; node_rows * width], vec![0.0; edge_rows * PREDICATES]);
        let (mut role_of, mut category_of, mut template_of) =
            (vec![0; node_rows], vec![0; node_rows], vec![0; edge_rows]);
        let mut relation_values = vec![0.0; edge_rows * relations];
        let mut attended = vec![0.0; clips.len() * steps];
        let (mut nodes, mut candidates) = (Vec::new(), Vec::new());
        for (index, clip) in clips.iter().enumerate() {
            let source = clip.appearance.as_ref().filter(|_| appearance > 0);
            let mut read_appearance = source.map(|source| source.reader()).transpose()?;
            for (node, description) in clip.nodes.iter().zip(clip.features.chunks_exact(features)) {
                attended[index * steps + node.step] = f32::from(dimensions.inside.contains(&node.step));
                let Some(step) = place(index, node.step) else { continue };
                let row = row_of(step * roles + node.role, nodes.len());
                let (looks, rest) = values[row * width..][..width].split_at_mut(appearance);
                if let Some(read) = &mut read_appearance {
                    read(node.appearance_row, looks)?;
                }
                rest.copy_from_slice(description);
                (role_of[row], category_of[row]) = (node.role as u32, node.category as u32);
                nodes.push((step, node.role));
            }
            for (candidate, description) in clip.candidates.iter().zip(clip.relations.chunks_exact(relations)) {
                let Some(step) = place(index, candidate.step) else { continue };
                let row = row_of(step * templates + candidate.template, candidates.len());
                predicates[row * PREDICATES..][..PREDICATES].copy_from_slice(&candidate.predicates);
                relation_values[row * relations..][..relations].copy_from_slice(description);
                template_of[row] = candidate.template as u32;
                candidates.push(hypergrasp_tracks::hypergraph::Hyperedge { step, ..*candidate });
            }
        }
        let occupancy = packed::Incidence { steps: all_steps, templates, nodes, candidates };
        Ok(Self {
            features: ops::matrix(values, [node_rows, width], device),
            roles: role_of.into(),
            categories: category_of.into(),
            predicates: ops::matrix(predicates, [edge_rows, PREDICATES], device),
            relations: ops::matrix(relation_values, [edge_rows, relations], device),
            templates: template_of.into(),
            attended: ops::matrix(attended, [clips.len(), steps], device).unsqueeze_dim(1),
            first_slot: part.start * templates,
            incidence: match layout {
                Layout::Dense => Incidence::Dense(Box::new(dense::Incidence::new(&occupancy, roles, device))),
                Layout::Packed => Incidence::Packed(occupancy),
            },
        })
    }

    /// Keeps up to `keep` candidates at each step. A tie goes to the earlier template.
    pub(crate) fn keep_most_relevant(&self, relevance: &Tensor<2>, keep: usize) -> Graph {
        match &self.incidence {
            Incidence::Dense(incidence) => incidence.keep_most_relevant(relevance, keep),
            Incidence::Packed(incidence) => incidence.keep_most_relevant(relevance, keep),
        }
    }
}
