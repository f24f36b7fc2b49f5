//! The baselines (section 4.3) and ablations (section 4.5) of a study, each as a change to its settings.

use hypergrasp_model::Kind;

use crate::Settings;

#[derive(Debug, PartialEq)]
pub struct Variant {
    pub name: &'static str,
    pub meaning: &'static str,
    /// As in `--config`.
    pub changes: &'static str,
}

const fn variant(name: &'static str, meaning: &'static str, changes: &'static str) -> Variant {
    Variant { name, meaning, changes }
}

/// The one that the others are compared with.
pub const HYPERGRAPH: Variant = variant("hypergraph", "The full model.", "");
pub const PAIRWISE: Variant = variant(
    "pairwise",
    "Each hyperedge is replaced by the pairs among its members.",
    "input.structure = 'pairwise'\narchitecture.keep = 256",
);
pub const STATIC: Variant = variant(
    "static",
    "Templates are rated once, from their mean predicates over the clip.",
    "input.structure = 'static'",
);
pub const DISCOVERED: Variant =
    variant("discovered", "The templates are learned, from every set of two or three roles.", "discover = true");
pub const LINEAR: Variant = variant("linear", "A linear head on the given clip features, with no tracks.", "");
pub const UNIFORM_POOLING: Variant =
    variant("uniform-pooling", "A step's hyperedges all weigh the same.", "architecture.weighted_pooling = false");

pub static VARIANTS: [Variant; 11] = [
    HYPERGRAPH,
    PAIRWISE,
    STATIC,
    variant(
        "entities",
        "No graph: the entities are pooled, beside the relations of every pair.",
        "input.structure = 'entities'\narchitecture.depth = 0\nsparsity = 0",
    ),
    LINEAR,
    DISCOVERED,
    variant("no-contact", "The contact predicate is zero.", "input.contact = false"),
    variant("no-coupling", "The motion coupling predicate is zero.", "input.coupling = false"),
    variant("no-roles", "Nodes have no role embedding.", "architecture.role_embedding = false"),
    UNIFORM_POOLING,
    variant("no-temporal-attention", "The steps all weigh the same.", "architecture.temporal_attention = false"),
];

static OF_COMPOSITION: [Variant; 2] = [
    variant("composition", "The full model.", ""),
    variant("no-composition", "No samples are composed: the decomposition branch alone.", "composition.weight = 0"),
];

static OF_SKELETON: [Variant; 6] = [
    variant("skeleton", "The full model.", ""),
    variant(
        "no-interaction",
        "The static and the learned hypergraphs do not interact (no HFI).",
        "skeleton.interaction = false",
    ),
    variant("no-refinement", "Channels are not refined (no DCR).", "skeleton.refinement = false"),
    variant("no-differential", "Only the plain stream.", "skeleton.streams = 'plain'"),
    variant("no-plain", "Only the differential stream.", "skeleton.streams = 'differential'"),
    variant("plain-twice", "Both streams get the plain input.", "skeleton.streams = 'plain-twice'"),
];

impl Variant {
    /// The full model first.
    pub fn all_of(model: Kind) -> &'static [Self] {
        [&VARIANTS[..], &OF_COMPOSITION, &OF_SKELETON][model as usize]
    }

    pub fn applied_to(&self, settings: &Settings) -> Settings {
        settings.overridden(self.changes).expect("each change names a setting")
    }
}
