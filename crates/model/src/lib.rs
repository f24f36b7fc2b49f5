//! The dynamic manipulation hypergraph network (Ziaeetabar, arXiv 2607.14350), written once for every device.
//!
//! Read `network.rs`, `reasoning.rs` and `temporal.rs` with the paper's sections 3.2 to 3.5 beside them.
//! The networks of two other papers are in [`composition`] and [`skeleton`].

mod batch;
mod blocks;
mod checkpoint;
pub mod composition;
mod config;
mod design;
pub mod device;
mod effects;
mod examine;
mod inference;
mod links;
mod model;
mod network;
pub mod ops;
mod reasoning;
pub mod skeleton;
pub mod storage;
mod temporal;
mod threads;
mod timeline;
mod weights;

pub use batch::{Batch, Layout};
pub use burn::tensor::Device;
pub use checkpoint::{Calibration, Card, Checkpoint, TrainingData};
pub use config::{Architecture, Dimensions};
pub use design::{AnyNetwork, Design, Kind};
pub use examine::Examination;
pub use inference::{Inference, WeighedHyperedge, best_class, softmax};
pub use model::{Effects, Model};
pub use network::{Network, Output};
pub use timeline::Piece;
pub use weights::Weights;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Checkpoint(String),
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    Device(String),
    #[error("the network's output is not finite: its weights, or the appearance features, are too large")]
    NotFinite,
    #[error(transparent)]
    Tracks(#[from] hypergrasp_tracks::Error),
}
