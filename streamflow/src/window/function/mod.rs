//! What a window keeps of its records, and how that becomes results.
//!
//! Operators decide when; a [`Function`] decides what. Each further ability is a trait of its own,
//! so that a job is asked for `Clone` or a merge only where its windows need one.

mod evicting;
mod folding;
mod listing;
mod pairing;

pub(super) use evicting::Evicting;
pub(super) use folding::{Folding, InWindow, Label, Look, Shaped, Take};
pub use listing::WindowContext;
pub(super) use listing::{Apply, ApplyAll, Listing, Process};
pub(super) use pairing::{CoGroup, Inner, Matcher, Outer, Pairing, Product};

use super::TimeWindow;
use crate::error::{Error, Flow};
use crate::key::Stored;
use crate::operator::{Moment, Outlet, Rank, Stamp, Sweep};

/// Turns the records of one key and window into results.
pub trait Function<K: Stored, T>: Sync {
    /// What a window keeps. It must not mention a closure's type.
    type Contents: Send;
    type Output;

    /// Whether the contents can be made in parts, for [`absorb`](Self::absorb) to put together.
    const IS_EXACT: bool = false;

    fn check(&self) -> Flow {
        Ok(())
    }

    /// For `Operator::shape`: the settings that its contents depend on.
    fn shape(&self) -> String {
        String::new()
    }

    fn empty(&self) -> Self::Contents;

    fn add(&self, contents: &mut Self::Contents, record: T, time: i64);

    fn absorb(&self, _contents: &mut Self::Contents, _part: &Self::Contents) {
        unreachable!("only an exact function has parts")
    }

    /// Emits the results of an admitted firing, or those from `resume` on.
    ///
    /// Returns where to resume if the outlet refused part of the way, which only a join asks it.
    fn fire(
        &self,
        key: &K,
        contents: &mut Self::Contents,
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Result<Option<Cursor>, Error>;

    /// Emits all the results of a last firing, for an operator that cannot resume one.
    #[inline(always)]
    fn finish(
        &self,
        key: Lent<'_, K>,
        mut contents: Self::Contents,
        firing: Firing,
        emit: impl FnMut(Self::Output, i64) -> Flow,
    ) -> Flow {
        self.fire(key.get(), &mut contents, firing, None, &mut Unlimited(emit)).map(drop)
    }

    /// Whether a firing has left no record.
    #[inline(always)]
    fn is_spent(&self, _contents: &Self::Contents) -> bool {
        false
    }
}

/// A function that can take a record which other windows need too.
pub trait Share<K: Stored, T>: Function<K, T> {
    fn share(&self, contents: &mut Self::Contents, record: &T, time: i64);
}

/// A function that can join the contents of two windows.
pub trait Unite<K: Stored, T>: Function<K, T> {
    /// Adds `later`, whose first record arrived after that of `contents`.
    fn unite(&self, contents: &mut Self::Contents, later: Self::Contents);
}

/// A function that can run on records which something else keeps.
pub trait Replay<K: Stored, T>: Function<K, T> {
    /// As [`Function::fire`].
    fn replay(
        &self,
        key: &K,
        records: &[T],
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Result<Option<Cursor>, Error>;
}

/// How many results of a firing have been emitted.
pub type Cursor = u64;

/// The circumstances of one firing.
#[derive(Clone, Copy)]
pub struct Firing {
    pub(super) window: TimeWindow,
    pub(super) rank: Rank,
    pub(super) watermark: i64,
    pub(super) now: i64,
}

impl Firing {
    /// Of a window that `sweep` closes.
    #[inline(always)]
    pub(super) fn at_end(window: TimeWindow, stamp: Stamp, sweep: Sweep) -> Self {
        Self { window, rank: Rank { time: window.last, stamp }, watermark: sweep.watermark, now: sweep.now }
    }

    /// Of a sliding window that fires whole. It is ranked by its start, as several end with all of time.
    #[inline(always)]
    pub(super) fn of_sliding(window: TimeWindow, stamp: Stamp, sweep: Sweep) -> Self {
        Self { rank: Rank { time: window.start, stamp }, ..Self::at_end(window, stamp, sweep) }
    }

    /// Of a window that a record fires. Its results are not ranked, as they go where the record went.
    #[inline(always)]
    pub(super) fn by_record(window: TimeWindow, moment: &Moment) -> Self {
        Self {
            window,
            rank: Rank { time: window.last, stamp: 0 },
            watermark: moment.watermark,
            now: moment.now,
        }
    }
}

/// A key that a result can have without a copy if its operator is done with it.
pub enum Lent<'a, K> {
    Borrowed(&'a K),
    Given(K),
}

impl<K> Lent<'_, K> {
    #[inline(always)]
    fn get(&self) -> &K {
        match self {
            Self::Borrowed(key) => key,
            Self::Given(key) => key,
        }
    }
}

/// An outlet that never refuses.
pub(super) struct Unlimited<E>(pub(super) E);

impl<T, E: FnMut(T, i64) -> Flow> Outlet<T> for Unlimited<E> {
    #[inline(always)]
    fn admit(&mut self, _: Rank) -> bool {
        true
    }

    #[inline(always)]
    fn emit(&mut self, record: T, time: i64) -> Flow {
        self.0(record, time)
    }
}
