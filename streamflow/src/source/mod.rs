//! Where records come from.
//!
//! A [`Source`] is read on the job's own thread, and should only claim input there. The work of
//! turning that input into records belongs in its [`Batch`], which may run on any thread.

mod bad_record;
mod batch;
pub(crate) mod bell;
mod channel;
pub(crate) mod feed;
mod input;
mod iter;
mod live;
mod range;
#[allow(missing_docs, reason = "it is public only as the source that a slice becomes")]
pub(crate) mod slice;
mod splits;
mod std_channel;
mod tally;
#[cfg(feature = "tokio")]
mod tokio;
mod wake;

pub use bad_record::BadRecord;
pub use batch::{Batch, Row, Rows};
pub(crate) use input::InputId;
pub use input::{Input, input};
pub use iter::{Iter, iter};
pub use live::Live;
pub(crate) use splits::{Origin, Supply};
pub use splits::{Split, Splits};
#[cfg(feature = "tokio")]
pub use tokio::{Polled, stream};
pub use wake::Wake;

use crate::checkpoint::Saved;
use crate::sink::JobInfo;
use crate::{Error, Shutdown};

/// A supply of records, for `source(..)`.
///
/// Only [`is_bounded`](Source::is_bounded) and [`read`](Source::read) are required. To take part in
/// checkpoints, a source also says that it [`can_replay`](Source::can_replay), gives its
/// [`position`](Source::position) to each checkpoint, and goes back there in [`restore`](Source::restore).
/// From there it has to give the same records again, under the same names of splits.
///
/// ```
/// use streamflow::checkpoint::Saved;
/// use streamflow::source::{Request, Source, Status};
/// use streamflow::{Error, Job, pipeline};
///
/// struct Countdown(u32);
///
/// impl Source for Countdown {
///     type Record = u32;
///     type Batch = Vec<u32>;
///
///     fn is_bounded(&self) -> bool {
///         true
///     }
///
///     fn read(&mut self, batch: &mut Vec<u32>, request: &mut Request<'_>) -> Result<Status, Error> {
///         while self.0 > 0 && batch.len() < request.limit {
///             batch.push(self.0);
///             self.0 -= 1;
///         }
///         Ok(if self.0 > 0 { Status::More } else { Status::End })
///     }
///
///     fn can_replay(&self) -> bool {
///         true
///     }
///
///     fn position(&mut self) -> Result<Saved, Error> {
///         Saved::of(&self.0)
///     }
///
///     fn restore(&mut self, position: Saved) -> Result<(), Error> {
///         self.0 = position.get()?;
///         Ok(())
///     }
/// }
///
/// // What a job does when it resumes from a checkpoint that was taken with three to go.
/// let mut countdown = Countdown(10);
/// countdown.restore(Countdown(3).position()?)?;
/// assert_eq!(pipeline! { source(countdown).collect() }.run()?, [3, 2, 1]);
/// # Ok::<(), Error>(())
/// ```
pub trait Source {
    /// What the stream carries.
    type Record: Send;
    /// What [`read`](Source::read) fills. `Vec<Self::Record>` is one.
    type Batch: Batch<Record = Self::Record>;

    /// Whether the input ends by itself.
    fn is_bounded(&self) -> bool;

    /// Prepares to read, and declares the splits if there are several. No sink is open yet.
    fn open(&mut self, _splits: &mut Splits, _job: &JobInfo) -> Result<(), Error> {
        Ok(())
    }

    /// Puts what is ready into the empty `batch`, without waiting for more.
    ///
    /// Whatever is in the batch is processed, also when this returns an error.
    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error>;

    /// Says when to read again after [`Status::Quiet`]. By default, that is in 10 ms.
    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.after(std::time::Duration::from_millis(10));
    }

    /// Whether it can go back to a [`position`](Source::position). A job with checkpoints refuses a source that cannot.
    fn can_replay(&self) -> bool {
        false
    }

    /// Where the next read would start. It is asked between rounds, when every batch has been processed.
    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&())
    }

    /// Comes before [`open`](Source::open) in a job that resumes, with the position of its checkpoint.
    fn restore(&mut self, _position: Saved) -> Result<(), Error> {
        Ok(())
    }

    /// The checkpoint with the last position is durable, so nothing before that will be read again.
    ///
    /// In a job without checkpoints, it says that every record so far has had all of its results published. It
    /// comes after the sinks' commit, unless the job was stopped with state. If the job has no state and no
    /// `sink`, it also comes whenever output is flushed.
    fn commit(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// The job is being drained or stopped. The source should take no new input, and say what it already holds
    /// that would be lost if it were not read.
    fn close(&mut self, _how: Shutdown) -> Remainder {
        Remainder::AtMost(0)
    }

    /// How much of the input has been read, from 0 to 1, if that is known.
    fn progress(&self) -> Option<f64> {
        None
    }

    #[doc(hidden)]
    fn input_id(&self) -> Option<InputId> {
        None
    }

    #[doc(hidden)]
    fn has_open_calls(&self) -> bool {
        false
    }

    #[cfg(feature = "cluster")]
    #[doc(hidden)]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        None
    }

    /// Names a record in an error message. Each split numbers its records from 1.
    fn describe(&self, split: &str, number: u64) -> String {
        if split.is_empty() { format!("record {number}") } else { format!("record {number} of {split}") }
    }
}

/// What `source(..)` accepts: a [`Source`], a `Vec`, array or slice, a range, or a channel's receiver.
///
/// A function that takes `impl IntoSource<Record = T>` can be given a file in production and a
/// `Vec` in tests.
pub trait IntoSource {
    /// What the stream carries.
    type Record: Send;
    /// The source that this becomes.
    type Source: Source<Record = Self::Record>;

    /// Makes the source.
    fn into_source(self) -> Self::Source;
}

impl<S: Source> IntoSource for S {
    type Record = S::Record;
    type Source = S;

    fn into_source(self) -> S {
        self
    }
}

/// What a job asks of one [`Source::read`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// How many records to aim for. At least 1.
    pub limit: usize,
    /// The source's splits, if it has declared any.
    pub splits: &'a mut Splits,
}

/// What follows the batch that a [`Source`] has just filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// More may be ready at once.
    More,
    /// Nothing is ready now.
    Quiet,
    /// Nothing, ever. The source is not read again.
    End,
}

/// What is still read from a [`Source`] that has been [closed](Source::close).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remainder {
    /// This many records, or fewer if it is quiet or ends first.
    AtMost(usize),
    /// Everything until it ends, which it will do by itself.
    All,
}

/// What part of the whole `read` is.
pub(crate) fn share(read: f64, left: f64) -> f64 {
    if left == 0.0 { 1.0 } else { read / (read + left) }
}
