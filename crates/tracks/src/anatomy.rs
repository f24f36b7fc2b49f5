//! What the composition and the skeleton network show of their inside, for the figures.

use serde::{Deserialize, Serialize};

use crate::Target;
use crate::layout::Layout;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Anatomy {
    Composition(Vec<Slot>),
    Skeleton { layout: Layout, families: Vec<Family> },
}

/// The place of one word in a label.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub kind: Target,
    /// With the summed probability of the classes that have it here. The label's own comes first, and may be empty.
    pub words: Vec<(String, f32)>,
    /// Two roles, and how far that word's probability falls without the edge between them. A noun has none.
    pub edges: Vec<([usize; 2], f32)>,
}

/// The static, the k-means or the k-NN hypergraph.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Family {
    pub name: String,
    /// Each hyperedge's joints.
    pub hyperedges: Vec<Vec<usize>>,
    /// By block and hyperedge: how much a member takes from all its members, in the first stream.
    pub weights: Vec<Vec<f32>>,
}

impl Slot {
    pub fn strongest_edge(&self) -> Option<[usize; 2]> {
        self.edges.iter().filter(|it| it.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
    }
}
