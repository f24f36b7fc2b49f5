//! The incidence matrix as lists. On the CPU relevance can be read for free, so dropped rows cost no more work.

use std::sync::Arc;

use burn::tensor::Tensor;
use hypergrasp_tracks::hypergraph::Hyperedge;

use super::Graph;
use crate::links::Links;
use crate::ops::{self, LinkLists};

/// Steps are counted across the batch.
pub(super) struct Incidence {
    pub steps: usize,
    pub templates: usize,
    /// Step and role, in that order.
    pub nodes: Vec<(usize, usize)>,
    pub candidates: Vec<Hyperedge>,
}

impl Incidence {
    pub fn keep_most_relevant(&self, relevance: &Tensor<2>, keep: usize) -> Graph {
        let Self { nodes, candidates, .. } = self;
        let alpha = ops::host_values(relevance);
        let mut lists: [_; 5] = std::array::from_fn(|_| Vec::new());
        let [nodes_to_edges, edges_to_nodes, joined_to_steps, lone_to_steps, edges_to_steps] = &mut lists;
        let (mut joined_rows, mut kept_rows) = (Vec::new(), Vec::new());
        let (mut next_node, mut next_candidate) = (0, 0);
        for step in 0..self.steps {
            let here = next_node..next_node + nodes[next_node..].iter().take_while(|it| it.0 == step).count();
            let rivals = candidates[next_candidate..].iter().take_while(|it| it.step == step).count();
            let rivals = next_candidate..next_candidate + rivals;
            (next_node, next_candidate) = (here.end, rivals.end);
            let is_ahead =
                |other: usize, row: usize| alpha[other] > alpha[row] || alpha[other] == alpha[row] && other < row;
            let is_kept =
                |&row: &usize| rivals.len() <= keep || rivals.clone().filter(|&it| is_ahead(it, row)).count() < keep;
            let (first_node, first_edge) = (joined_rows.len(), kept_rows.len());
            kept_rows.extend(rivals.clone().filter(is_kept).filter(|&row| !candidates[row].members.is_empty()));
            if kept_rows.len() == first_edge {
                lone_to_steps.extend(here.map(|row| (step, row)));
                continue;
            }
            joined_rows.extend(here);

            let (joined, kept) = (first_node..joined_rows.len(), first_edge..kept_rows.len());
            let is_member =
                |node: usize, edge: usize| candidates[kept_rows[edge]].members.contains(nodes[joined_rows[node]].1);
            for edge in kept.clone() {
                nodes_to_edges.extend(joined.clone().filter(|&node| is_member(node, edge)).map(|node| (edge, node)));
                edges_to_steps.push((step, edge));
            }
            for node in joined {
                edges_to_nodes.extend(kept.clone().filter(|&edge| is_member(node, edge)).map(|edge| (node, edge)));
                joined_to_steps.push((step, node));
            }
        }
        let links = |targets, pairs: &[_]| Links::Packed(Arc::new(LinkLists::new(targets, pairs)), relevance.device());
        let unless_all = |rows: &[usize], all| (rows.len() < all).then(|| rows.iter().map(|&row| row as u32).collect());
        Graph {
            nodes_to_edges: links(kept_rows.len(), nodes_to_edges),
            edges_to_nodes: links(joined_rows.len(), edges_to_nodes),
            joined_nodes_to_steps: links(self.steps, joined_to_steps),
            lone_nodes_to_steps: links(self.steps, lone_to_steps),
            edges_to_steps: links(self.steps, edges_to_steps),
            slots: kept_rows
                .iter()
                .map(|&row| candidates[row].step * self.templates + candidates[row].template)
                .collect(),
            joined_rows: unless_all(&joined_rows, nodes.len()),
            kept_rows: unless_all(&kept_rows, candidates.len()),
        }
    }
}
