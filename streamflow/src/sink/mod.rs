//! Where results go.

mod channel;
mod claims;
mod prepared;
mod scribe;
pub(crate) mod specimen;
#[cfg(feature = "tokio")]
mod tokio;

pub(crate) use claims::Claims;
pub use prepared::Prepared;
pub(crate) use scribe::{Encodes, Run, Scribe, Sheet};
pub(crate) use specimen::Specimen;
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
///
/// # Checkpoints
///
/// A job that resumes writes again whatever came after its checkpoint, so a sink like that one gets each
/// record at least once. For exactly once, a sink commits in two phases:
///
/// 1. [`prepare`](Sink::prepare) sets aside the records so far, where a crash cannot lose them.
/// 2. The checkpoint is written, while the job goes on writing to the sink.
/// 3. [`commit`](Sink::commit) publishes what was set aside, and nothing later.
///
/// One checkpoint is committed before the next is prepared, and the last comes after `finish`. The process
/// may die at any point, so after [`restore`](Sink::restore), `open` repeats the commit, which must do no
/// harm if it had happened.
///
/// ```
/// use std::{fs, mem, path::PathBuf};
/// use streamflow::sink::{JobInfo, Prepared, Sink};
/// use streamflow::{Error, checkpoint::Saved};
///
/// /// Publishes the lines of each checkpoint as a numbered file.
/// #[derive(Default)]
/// struct Batches { folder: PathBuf, number: u64, prepared: String, later: String }
///
/// impl Sink<&str> for Batches {
///     fn write(&mut self, line: &str) -> Result<(), Error> {
///         self.later.extend([line, "\n"]);
///         Ok(())
///     }
///
///     fn prepare(&mut self) -> Result<Prepared, Error> {
///         self.number += 1;
///         self.prepared = mem::take(&mut self.later);
///         // A little output can travel in the checkpoint. For more, stage it and use `with_sync`.
///         Prepared::keeping(&(self.number, &self.prepared))
///     }
///
///     fn commit(&mut self) -> Result<(), Error> {
///         if !self.prepared.is_empty() {
///             // The same text under the same name, however often this is repeated.
///             let draft = self.folder.join(".draft");
///             fs::write(&draft, mem::take(&mut self.prepared))?;
///             fs::rename(draft, self.folder.join(self.number.to_string()))?;
///         }
///         Ok(())
///     }
///
///     fn restore(&mut self, prepared: Saved) -> Result<(), Error> {
///         (self.number, self.prepared) = prepared.get()?;
///         Ok(())
///     }
///
///     fn open(&mut self, job: &JobInfo) -> Result<(), Error> {
///         if !job.has_checkpoints {
///             return Err(Error::new("`Batches` publishes only at checkpoints"));
///         }
///         self.commit()
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// let mut sink = Batches { folder: folder.into(), ..Batches::default() };
/// sink.write("covered")?;
/// let _for_the_checkpoint = sink.prepare()?;
/// sink.write("too late for it")?;
/// sink.commit()?;
/// assert_eq!(fs::read_to_string(folder.join("1"))?, "covered\n");
/// # Ok::<(), Error>(())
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
    /// By default it refuses, since that is another sink's and may stand for output that is not yet published.
    fn restore(&mut self, _prepared: Saved) -> Result<(), Error> {
        Err(crate::checkpoint::misfit(
            "the checkpoint holds the progress of a sink here, and this one has no `restore`. Put that sink back, \
             or let its unpublished output go with `.drop_state(..)`",
        ))
    }

    /// Publishes what the last [`prepare`](Sink::prepare) covered, whose checkpoint is now durable. In a job
    /// without checkpoints it comes once, when every sink has finished, and publishes everything.
    fn commit(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Follows `open`, with a way to make up a record.
    #[doc(hidden)]
    fn foresee<X: Specimen>(&mut self)
    where
        Self: Sized,
    {
    }

    /// What encodes its next records on other threads, if anything can yet.
    #[doc(hidden)]
    fn scribe(&self) -> Option<impl Encodes<T> + use<Self, T>>
    where
        Self: Sized,
    {
        None::<scribe::NoScribe>
    }

    /// Takes the next `count` records, which its scribe has encoded.
    #[doc(hidden)]
    fn write_encoded(&mut self, _sheet: &mut Sheet, _count: usize) -> Result<(), Error> {
        unreachable!("only a sink with a scribe is given sheets")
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
    pub(crate) watch: crate::control::Watch,
    pub(crate) claims: Claims,
    pub(crate) checkpoint_folder: Option<std::path::PathBuf>,
}
