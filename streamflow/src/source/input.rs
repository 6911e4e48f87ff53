//! The source of an open job, whose records the caller pushes.

use super::{Batch, Request, Row, Rows, Source, Status};
use crate::Error;
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A source that records of type `T` are pushed into, once its job is [open](crate::Job::open).
///
/// ```
/// use streamflow::prelude::*;
///
/// let numbers = input::<u32>();
/// let mut job = pipeline! { source(numbers).map(|n| n + 1).collect() }.open()?;
/// job.push(1)?;
/// assert_eq!(job.finish()?, [2]);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn input<T>() -> Input<T> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    Input {
        id: InputId(NEXT_ID.fetch_add(1, Relaxed)),
        is_bounded: false,
        can_replay: false,
        records: PhantomData,
    }
}

/// The source that [`input`] makes. A copy names the same input, in [`push_to`](crate::OpenJob::push_to).
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Input<T> {
    id: InputId,
    is_bounded: bool,
    can_replay: bool,
    records: PhantomData<fn(T) -> T>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputId(u64);

impl<T> Input<T> {
    /// Says that the input will end, as a file does. Windows then need no `watermark`, since they close at
    /// [`finish`](crate::OpenJob::finish) or [`advance_to`](crate::OpenJob::advance_to).
    pub fn bounded(self) -> Self {
        Self { is_bounded: true, ..self }
    }

    /// Promises that when the job resumes from a checkpoint, the caller pushes the same records again, from
    /// the first one that the job says it has not had. A job with checkpoints refuses an input without this.
    ///
    /// ```
    /// let trades = streamflow::source::input::<u32>().replayable();
    /// ```
    pub fn replayable(self) -> Self {
        Self { can_replay: true, ..self }
    }

    pub(crate) fn id(self) -> InputId {
        self.id
    }
}

impl<T> Clone for Input<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Input<T> {}

impl<T> fmt::Debug for Input<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "input::<{}>()", std::any::type_name::<T>())
    }
}

impl<T: Send + 'static> Source for Input<T> {
    type Record = T;
    type Batch = Pushed<T>;

    fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    fn read(&mut self, _: &mut Pushed<T>, _: &mut Request<'_>) -> Result<Status, Error> {
        Ok(Status::Quiet)
    }

    fn can_replay(&self) -> bool {
        self.can_replay
    }

    fn input_id(&self) -> Option<InputId> {
        Some(self.id)
    }
}

/// The records of one `push_all`.
pub struct Pushed<T>(Vec<T>);

impl<T> Default for Pushed<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Send + 'static> Batch for Pushed<T> {
    type Record = T;

    fn size(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        self.0.rows()
    }

    #[inline(always)]
    fn take_pushed(record: &mut dyn Any) -> Option<T> {
        record.downcast_mut::<Option<T>>()?.take()
    }

    fn swap_buffer(&mut self, records: &mut dyn Any) {
        records.downcast_mut().into_iter().for_each(|records| std::mem::swap(&mut self.0, records));
    }
}
