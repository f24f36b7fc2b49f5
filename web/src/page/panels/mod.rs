//! The cards around the clip.

mod actions;
pub mod changes;
mod compare;
pub mod inspector;
pub mod lessons;
pub mod model;
pub mod sources;
pub mod training;
pub mod verdict;
