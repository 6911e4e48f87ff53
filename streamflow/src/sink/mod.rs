//! Where results go.

mod channel;
mod prepared;
#[cfg(feature = "tokio")]
mod tokio;

pub use prepared::Prepared;
#[cfg(feature = "tokio")]
pub use tokio::{Results, stream};

use crate::Error;
use crate::checkpoint::Saved;

/// The end of a stream of `T`, for `.sink(..)`.
///
/// A job calls its sinks on its own thread, with the records in order:
/// [`open`](Sink::open), then [`write`](Sink::write) and [`flush`](Sink::flush), then
/// [`finish`](Sink::finish) on every sink, and only then [`commit`](Sink::commit) on each.
/// When a job fails, its sinks are flushed and dropped without a commit.
///
/// ```
/// use streamflow::Error;
/// use streamflow::sink::Sink;
///
/// struct Longest<'a>(&'a mut usize);
///
/// impl Sink<&str> for Longest<'_> {
///     fn write(&mut self, line: &str) -> Result<(), Error> {
///         *self.0 = line.len().max(*self.0);
///         Ok(())
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sink for records of type `{T}`",
    note = "a sink is a place with a format, such as `file(path).csv()`, or your own `Sink`",
    note = "`csv()` and `json()` write records that are `serde::Serialize`; `lines()` those that are `Display`"
)]
pub trait Sink<T> {
    /// Prepares to write. The job's sources are open by now, and nothing has been read.
    fn open(&mut self, _job: &JobInfo) -> Result<(), Error> {
        Ok(())
    }

    /// Takes the next record.
    fn write(&mut self, record: T) -> Result<(), Error>;

    /// Passes on what is buffered: the job is about to wait for input, or has run for 100 ms.
    fn flush(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// The input has ended. Does everything that can fail, short of publishing the output.
    fn finish(&mut self) -> Result<(), Error> {
        self.flush()
    }

    /// A checkpoint is being taken, and has to cover every record so far. By default, they are flushed.
    fn prepare(&mut self) -> Result<Prepared, Error> {
        self.flush().map(|()| Prepared::default())
    }

    /// Comes before [`open`](Sink::open) in a job that resumes, with what its checkpoint was told to keep.
    fn restore(&mut self, _prepared: Saved) -> Result<(), Error> {
        Ok(())
    }

    /// Publishes the output: every sink of the job has finished.
    fn commit(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// What a source or a [`Sink`] may need to know about its job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobInfo {
    /// Whether every source ends. If not, a sink should publish as it goes.
    pub is_bounded: bool,
    /// Whether the job takes checkpoints.
    pub has_checkpoints: bool,
    /// The most threads that the job uses.
    pub parallelism: usize,
    /// For an inner chain to use as its own.
    pub(crate) pool: Option<std::sync::Arc<rayon::ThreadPool>>,
    pub(crate) metrics: Option<crate::Metrics>,
}
