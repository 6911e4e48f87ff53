//! The first half of a two-phase commit.

use crate::Error;
use crate::checkpoint::Saved;
use serde::Serialize;

/// What a [`Sink`](super::Sink) has readied for a checkpoint. The default keeps nothing.
///
/// ```
/// use streamflow::{Error, sink::Prepared};
///
/// fn prepare(log: &std::fs::File) -> Result<Prepared, Error> {
///     let log = log.try_clone()?;
///     Ok(Prepared::keeping(&log.metadata()?.len())?.with_sync(move || Ok(log.sync_data()?)))
/// }
/// ```
#[derive(Default)]
#[must_use = "return it from `Sink::prepare`"]
pub struct Prepared {
    pub(crate) saved: Option<Saved>,
    pub(crate) sync: Option<Box<dyn FnOnce() -> Result<(), Error> + Send>>,
    pub(crate) is_withheld: bool,
}

impl Prepared {
    /// Stores `value` in the checkpoint. A job that resumes gives it to [`restore`](super::Sink::restore).
    pub fn keeping(value: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        Ok(Self { saved: Some(Saved::of(value)?), ..Self::default() })
    }

    /// Sets the slow work, such as an fsync, that has to succeed before the checkpoint is written.
    /// It runs on another thread, while the job goes on writing to the sink.
    pub fn with_sync(self, sync: impl FnOnce() -> Result<(), Error> + Send + 'static) -> Self {
        Self { sync: Some(Box::new(sync)), ..self }
    }

    /// Says that the sink has published nothing, and that the commit of this checkpoint will not either.
    /// If the checkpoint is then found damaged, the job may fall back to an earlier one.
    pub fn withheld(self) -> Self {
        Self { is_withheld: true, ..self }
    }
}

impl std::fmt::Debug for Prepared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prepared").finish_non_exhaustive()
    }
}
