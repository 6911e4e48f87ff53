//! Checkpoints: a job that is killed and run again gives each result exactly once.
//!
//! [`Durable::checkpoint`] turns them on, and running the same program again resumes it.

pub(crate) mod codec;
mod contents;
mod location;
pub(crate) mod manifest;
mod saved;
pub(crate) mod store;

pub use crate::job::durable::Durable;
pub use crate::job::restart::Restarts;
pub use crate::operator::keeping::Storable;
pub use contents::{Contents, Part, inspect};
pub use location::Location;
#[cfg(feature = "s3")]
pub(crate) use location::Remote;
pub use saved::Saved;

use crate::{Error, ErrorKind};

pub(crate) fn misfit(message: impl Into<String>) -> Error {
    Error::of(ErrorKind::Checkpoint, message.into())
}
