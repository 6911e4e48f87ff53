//! Fast helpers for text.

pub(crate) mod lanes;
mod words;

pub use words::words;
