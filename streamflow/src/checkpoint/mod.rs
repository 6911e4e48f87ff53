//! Checkpoints: a job that is killed and run again gives each result exactly once.
#![allow(dead_code, reason = "not wired in yet")]

pub(crate) mod codec;
mod saved;
pub(crate) mod store;

pub use saved::Saved;
