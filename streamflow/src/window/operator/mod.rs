//! The operators that run windows.
//!
//! [`Triggered`] runs any window in time under any trigger. Each of the others but [`Counting`] is a
//! faster way to the same results, for one layout of windows that fire once, at their end.

mod counting;
mod lineup;
mod overlapped;
mod pairs;
mod paned;
mod paned_join;
mod scan;
mod sessions;
mod shortlist;
mod sliding;
mod spans;
mod stacks;
mod tally;
mod triggered;

pub(super) use counting::Counting;
pub(super) use overlapped::Overlapped;
pub(super) use paned::Paned;
pub(super) use paned_join::PanedJoin;
pub(super) use sessions::Sessions;
pub(super) use sliding::SlidingFold;
pub(super) use tally::{Buffered, Single, Staggered, Tally};
pub(super) use triggered::{ByKey, ByWindow, Policy, Supports, Triggered};

use std::marker::PhantomData;

/// Ties an operator to its key and record types, of which it holds no value.
type Over<K, T> = PhantomData<fn(T) -> K>;
