//! Sources that move records out of an iterator, on the job's own thread.

use super::{IntoSource, Live, Request, Source, Status, share};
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
    Iter { items: items.into_iter(), read: 0 }
}

/// The source that [`iter`] makes.
#[derive(Clone, Debug)]
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Iter<I> {
    items: I,
    read: usize,
}

impl<I: Iterator + Send + 'static> Iter<I> {
    /// Says that the iterator may wait and may never end. It is then read on a thread of its own, up to
    /// 1,024 items ahead, so that timers fire and the job can be stopped while it waits.
    ///
    /// ```
    /// let (_sender, receiver) = std::sync::mpsc::channel::<u32>();
    /// let readings = streamflow::source::iter(receiver).live();
    /// ```
    pub fn live(self) -> Live<I> {
        Live::new(self.items)
    }
}

impl<I: Iterator<Item: Send>> Source for Iter<I> {
    type Record = I::Item;
    type Batch = Vec<I::Item>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        batch.extend(self.items.by_ref().take(request.limit));
        self.read += batch.len();
        Ok(if batch.len() < request.limit { Status::End } else { Status::More })
    }

    fn progress(&self) -> Option<f64> {
        let (least, most) = self.items.size_hint();
        (most == Some(least)).then(|| share(self.read as f64, least as f64))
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
