//! Flink's DataStream API as a Rust library.

pub mod connector;
mod error;
pub mod format;
pub mod sink;
pub mod source;
pub mod text;
pub mod time;

pub use error::{Error, ErrorKind};
