//! Spares the exchange most records of an exact aggregate, by combining them in their morsel.
//!
//! The first record of each key and window goes through the exchange as usual, so it alone decides
//! the key's place among the results and whether it is late. The others are added to a *draft* of
//! the step's state. Each thread has one, which stays in its cache and waits on the [`Shelf`] between
//! morsels. What a draft holds is sealed in a *letter* for the partitions to absorb: by way of the
//! [`Post`] if windows close as time passes, and when the input ends under `at_end`.

mod delay;
mod draft;
mod drafts;
#[cfg(feature = "cluster")]
pub(crate) mod partials;
mod post;
#[cfg(feature = "cluster")]
pub(crate) mod remote;
mod shelf;

pub use delay::DelayLine;
pub use drafts::{Drafts, Terms};
pub(super) use post::Post;
pub(super) use shelf::Shelf;

use super::Operator;
use crate::key::Seed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What was sealed of a draft, on its way to every partition.
pub(super) type Letter<S> = Arc<Mutex<S>>;

pub(super) fn new_letter<O: Operator>(operator: &O, seed: &Seed) -> Letter<O::State> {
    Arc::new(Mutex::new(operator.state(seed)))
}

/// A panic stops the job, so what it left half done is never used.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
