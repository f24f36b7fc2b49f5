//! The paper's front end (sections 3.2 and 4.2): SAM 2.1 follows prompted entities, and ResNet-50 describes them.
//!
//! A picture's features are a matrix with a row for each place, row by row of the picture, and a column for each channel.

mod attention;
mod grid;
#[cfg(not(target_family = "wasm"))]
pub mod hub;
mod layers;
mod picture;
mod resnet;
pub mod sam;
mod tracking;
mod weights;

pub use image::RgbImage;
pub use picture::resized;
pub use resnet::ResNet;
pub use tracking::Tracking;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Weights(String),
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Model(#[from] hypergrasp_model::Error),
}
