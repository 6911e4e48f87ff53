//! Sources that move records out of an iterator, on the job's own thread.

use super::{IntoSource, Request, Source, Status};
use crate::Error;

/// Reads any iterator, a batch at a time. If it waits for its items, add [`live`](Iter::live).
///
/// ```
/// use streamflow::prelude::*;
///
/// let lengths = pipeline! { source(iter("a bb ccc".split(' '))).map(str::len).collect() }.run()?;
/// assert_eq!(lengths, [1, 2, 3]);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn iter<I: IntoIterator>(items: I) -> Iter<I::IntoIter> {
    Iter { items: items.into_iter(), is_live: false }
}

/// The source that [`iter`] makes.
#[derive(Clone, Debug)]
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Iter<I> {
    items: I,
    is_live: bool,
}

impl<I> Iter<I> {
    /// Says that the iterator may wait and may never end. Each item then reaches the sinks before the
    /// next is asked for. Timers cannot fire while it waits; with a channel they can.
    ///
    /// ```
    /// let (_sender, receiver) = std::sync::mpsc::channel::<u32>();
    /// let readings = streamflow::source::iter(receiver).live();
    /// ```
    pub fn live(self) -> Self {
        Self { is_live: true, ..self }
    }
}

impl<I: Iterator<Item: Send>> Source for Iter<I> {
    type Record = I::Item;
    type Batch = Vec<I::Item>;

    fn is_bounded(&self) -> bool {
        !self.is_live
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        let limit = if self.is_live { 1 } else { request.limit };
        batch.extend(self.items.by_ref().take(limit));
        Ok(match (batch.len() < limit, self.is_live) {
            (true, _) => Status::End,
            // A job flushes its sinks when it finds a source quiet.
            (false, true) => Status::Quiet,
            (false, false) => Status::More,
        })
    }

    fn wake_on<'a>(&'a self, wake: &mut super::Wake<'a>) {
        wake.after(std::time::Duration::ZERO);
    }
}

impl<T: Send> IntoSource for Vec<T> {
    type Record = T;
    type Source = Iter<std::vec::IntoIter<T>>;

    fn into_source(self) -> Self::Source {
        iter(self)
    }
}

impl<T: Send, const N: usize> IntoSource for [T; N] {
    type Record = T;
    type Source = Iter<std::array::IntoIter<T, N>>;

    fn into_source(self) -> Self::Source {
        iter(self)
    }
}
