//! SVG views of clips and results, for the page and for reports.

mod confusion;
mod curves;
mod outline;
mod scene;
mod svg;

pub use confusion::confusion_matrix;
pub use curves::{Series, curves};
pub use scene::{DRAWN_HYPEREDGES, hyperedge_colour, role_colour, scene};
