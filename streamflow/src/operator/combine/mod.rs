//! Spares the exchange most records of an exact aggregate, by combining them in their morsel.
//!
//! The first record of each key and window goes through the exchange as usual, so it alone decides
//! the key's place among the results and whether it is late. The others are added to a *draft* of
//! the step's state, which the partitions absorb later: by way of the [`Post`] if windows close as
//! time passes, and of the [`Shelf`] under `at_end`.

mod delay;
mod drafts;
mod post;
mod shelf;

pub use delay::DelayLine;
pub use drafts::{Drafts, Terms};
pub(super) use post::Post;
pub(super) use shelf::Shelf;

use super::Sweep;
use crate::key::partition_of;
use crate::runtime::scatter::Postmark;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Where morsels get their drafts, and leave them.
pub(super) trait Depot<S>: Sync {
    /// A draft and the number of its entries, unless `worker` should not combine now.
    fn issue(&self, worker: usize, blank: &dyn Fn() -> S) -> Option<(S, u64)>;

    fn receive(&self, worker: usize, draft: Filled<S>);
}

/// A draft that a morsel is done with.
pub(super) struct Filled<S> {
    state: S,
    postmark: Postmark,
    /// How many records it has taken since it was issued, and how many of those made an entry.
    records: u64,
    entries: u64,
}

/// A draft on its way to every partition, and how many have yet to absorb it.
pub(super) type Letter<S> = Arc<Mutex<(S, usize)>>;

/// The part of a draft that one partition absorbs.
#[derive(Clone, Copy)]
pub struct Share {
    pub(super) partition: usize,
    pub(super) partitions: usize,
    pub(crate) is_last: bool,
    /// The clocks at the draft's place in the round.
    pub(crate) reached: Sweep,
}

impl Share {
    #[inline]
    pub(crate) fn owns(&self, hash: u64) -> bool {
        partition_of(hash, self.partitions) == self.partition
    }
}

/// A panic stops the job, so what it left half done is never used.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
