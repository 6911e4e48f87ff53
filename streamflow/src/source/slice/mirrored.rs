//! A slice that every process of a cluster has a copy of.

use super::{Slice, Unread};
use crate::Error;
use crate::checkpoint::Saved;
use crate::cluster::division::{Allotment, Divisible, Division, IN_MEMORY_BATCH};
use crate::source::{Request, Source, Status};

/// Promises that every process of the cluster has the same `records` in the same order, so that each can take a share.
/// A plain slice is read by process 0 alone.
///
/// ```
/// use streamflow::{cluster::mirrored, prelude::*};
///
/// let prices = [3, 1, 4];
/// let job = pipeline! {
///     #![cluster]
///     source(mirrored(&prices)).map(|price| *price).at_end().sum(|price| *price).collect()
/// };
/// assert_eq!(job.run()?, [8]);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn mirrored<T>(records: &[T]) -> Mirrored<'_, T> {
    Mirrored { all: records, unread: Unread(records, records.len()) }
}

/// The source that [`mirrored`] makes.
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Mirrored<'a, T> {
    all: &'a [T],
    unread: Unread<'a, T>,
}

impl<T> std::fmt::Debug for Mirrored<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mirrored").field("length", &self.all.len()).finish_non_exhaustive()
    }
}

impl<'a, T: Sync> Source for Mirrored<'a, T> {
    type Record = &'a T;
    type Batch = Slice<'a, T>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        self.unread.read(batch, request)
    }

    fn can_replay(&self) -> bool {
        true
    }

    fn position(&mut self) -> Result<Saved, Error> {
        self.unread.position()
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.unread.restore(position)
    }

    fn progress(&self) -> Option<f64> {
        self.unread.progress()
    }

    fn divisible(&mut self) -> Option<&mut dyn Divisible> {
        Some(self)
    }
}

impl<T> Divisible for Mirrored<'_, T> {
    fn allotment(&self) -> Allotment {
        let (start, end) = (self.unread.tally().read, self.all.len() as u128);
        let division = Division::Ranges { start, end, first_number: start as u64 + 1, most: IN_MEMORY_BATCH };
        Allotment { division, ..Allotment::default() }
    }

    fn aim(&mut self, at: u128) {
        self.unread.0 = &self.all[at as usize..];
    }
}
