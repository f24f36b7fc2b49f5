//! Fits and scores networks. It touches no files and prints nothing, so a terminal and a page can both drive it.

pub mod analysis;
mod augment;
pub mod calibration;
mod card;
pub mod comparison;
mod composing;
pub mod data;
pub mod discovery;
mod learner;
mod lessons;
mod loss;
pub mod metrics;
mod optimiser;
mod posing;
pub mod probe;
mod settings;
mod trainer;
mod transfer;
mod validation;
pub mod variants;

pub use card::card_for;
pub use learner::{Job, Learner};
pub use lessons::Shown;
pub use loss::Loss;
pub use settings::Settings;
pub use trainer::Trainer;
pub use validation::{Epoch, KeepBy};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    Data(String),
    #[error("the loss stopped being finite in epoch {epoch}; try a lower `learning_rate`")]
    NotFinite { epoch: usize },
    #[error(transparent)]
    Model(#[from] hypergrasp_model::Error),
    #[error(transparent)]
    Tracks(#[from] hypergrasp_tracks::Error),
}
