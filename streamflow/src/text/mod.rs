//! Fast helpers for text.

mod edges;
pub(crate) mod lanes;
mod words;

pub use words::words;
