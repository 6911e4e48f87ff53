//! Flink's DataStream API as a Rust library.

mod error;
pub mod sink;
pub mod source;
pub mod time;

pub use error::{Error, ErrorKind};
