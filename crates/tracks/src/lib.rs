//! From a tracks file to hypergraphs, with no tensors.
//!
//! A [`Recording`] is a whole file. An [`Encoder`] cuts a [`Clip`] from it (steps sampled, roles chosen) and turns
//! that into [`Hypergraphs`], the network's input. Section numbers are those of the paper: Ziaeetabar,
//! arXiv 2607.14350.

pub mod anatomy;
pub mod appearance;
mod associate;
pub mod clip;
pub mod contacts;
pub mod edits;
mod encoder;
mod error;
pub mod explanation;
mod features;
pub mod geometry;
pub mod hypergraph;
pub mod instances;
pub mod layout;
mod lenient;
pub mod markup;
mod mask;
mod normalising;
mod phrases;
pub mod poses;
pub mod predicates;
pub mod prediction;
pub mod prompts;
pub mod recording;
pub mod relations;
mod roles;
pub mod sampling;
pub mod schema;
pub mod silhouette;
mod steady;
pub mod templates;
pub mod timeline;
pub mod validate;

pub use clip::Clip;
pub use edits::Edits;
pub use encoder::{Encoder, InputSettings, Preset, Seen};
pub use error::Error;
pub use explanation::Explanation;
pub use features::Features;
pub use geometry::Rect;
pub use hypergraph::Hypergraphs;
pub use mask::Mask;
pub use prediction::Prediction;
pub use recording::{Recording, Segment, Split, Target, Track};
pub use schema::Schema;
pub use templates::{Roles, Structure};

pub const NOT_UTF8: &str = "this is not UTF-8 text; if it is a text file, save it again as UTF-8";

/// The text of a user's file: UTF-8, or what its byte order mark says.
pub fn decode_text(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Error::whole(NOT_UTF8)),
    }
}
