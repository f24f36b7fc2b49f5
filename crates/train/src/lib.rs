//! Fits and scores networks. It touches no files and prints nothing, so a terminal and a page can both drive it.

mod augment;
pub mod data;
mod learner;
mod lessons;
pub mod metrics;
mod settings;
mod trainer;

pub use learner::Learner;
pub use settings::Settings;
pub use trainer::{Epoch, Event, Trainer};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    Data(String),
    #[error("the loss stopped being finite in epoch {epoch}; try a lower `learning_rate`")]
    NotFinite { epoch: usize },
    #[error("stopped")]
    Stopped,
    #[error(transparent)]
    Model(#[from] hypergrasp_model::Error),
    #[error(transparent)]
    Tracks(#[from] hypergrasp_tracks::Error),
}
