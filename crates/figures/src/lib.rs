//! SVG views of clips and results, for the page and for reports.

mod actions;
mod confusion;
mod contacts;
mod differences;
pub mod export;
mod outline;
mod plot;
mod roles;
mod sketch;
mod svg;
pub mod views;

pub use actions::actions;
pub use confusion::confusion_matrix;
pub use contacts::scores_over_time;
pub use differences::differences;
pub use plot::{Line, Plot, plots};
pub use roles::{monogram, role_colour};
pub use sketch::{Marked, sketch};
pub use svg::{Figure, escape};
