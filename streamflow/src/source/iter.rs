//! Sources that move records out of an iterator, on the job's own thread.

use super::tally::{Tally, too_short};
use super::{IntoSource, Live, Request, Source, Status, share};
use crate::Error;
use crate::checkpoint::Saved;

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
    Iter { items: items.into_iter(), read: 0, can_replay: false, length: None }
}

/// The source that [`iter`] makes.
#[derive(Clone, Debug)]
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Iter<I> {
    items: I,
    read: usize,
    can_replay: bool,
    /// That of a `Vec` or an array.
    length: Option<usize>,
}

impl<I> Iter<I> {
    /// Promises that the iterator gives the same items in every run. A job that resumes from a checkpoint
    /// then skips those that it has had. A job with checkpoints refuses an iterator without this.
    ///
    /// ```
    /// let squares = streamflow::source::iter((1..100_u64).map(|n| n * n)).replayable();
    /// ```
    pub fn replayable(self) -> Self {
        Self { can_replay: true, ..self }
    }

    fn tally(&self) -> Tally {
        Tally { read: self.read as u128, length: self.length.map(|length| length as u128), start: None }
    }
}

fn collection<I: ExactSizeIterator>(items: I) -> Iter<I> {
    Iter { length: Some(items.len()), ..iter(items).replayable() }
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

    fn can_replay(&self) -> bool {
        self.can_replay
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&self.tally())
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        if !self.can_replay {
            return Ok(());
        }
        let read = self.tally().distance_to(&position)?;
        self.read = read as usize;
        if self.read > 0 && self.items.nth(self.read - 1).is_none() {
            return Err(too_short(read));
        }
        Ok(())
    }

    fn progress(&self) -> Option<f64> {
        let (least, most) = self.items.size_hint();
        (most == Some(least)).then(|| share(self.read as f64, least as f64))
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }
}

#[cfg(feature = "cluster")]
impl<I> crate::cluster::division::Divisible for Iter<I> {
    fn allotment(&self) -> crate::cluster::division::Allotment {
        crate::cluster::division::Allotment::whole(self.length.unwrap_or(0))
    }
}

impl<T: Send> IntoSource for Vec<T> {
    type Record = T;
    type Source = Iter<std::vec::IntoIter<T>>;

    fn into_source(self) -> Self::Source {
        collection(self.into_iter())
    }
}

impl<T: Send, const N: usize> IntoSource for [T; N] {
    type Record = T;
    type Source = Iter<std::array::IntoIter<T, N>>;

    fn into_source(self) -> Self::Source {
        collection(self.into_iter())
    }
}
