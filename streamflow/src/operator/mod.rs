//! The contract between the runtime and every step that keeps state.
//!
//! An operator holds the user's closures and settings, and is rebuilt for every round. Its state
//! lives on, one per partition, so a `State` must not mention a closure's type. An operator sees
//! one partition at a time, and nothing it emits may depend on which other keys share it.

pub(crate) mod checks;
mod collector;
pub(crate) mod combine;
pub(crate) mod feedback;
#[cfg(test)]
pub(crate) mod harness;
pub(crate) mod keeping;
pub(crate) mod keyed;
pub(crate) mod ledger;
pub(crate) mod partition;
pub(crate) mod sheets;
pub(crate) mod stateless;
pub(crate) mod terminal;
pub(crate) mod total;
pub(crate) mod witness;

pub(crate) use collector::forward_collector_methods;
pub use collector::{Collector, Emitted, NoSideOutput, with_collector};

use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::state::{Row, Stock};
use std::marker::PhantomData;

/// The watermark at the end of input, and the deadline of what waits for it.
pub(crate) const END: i64 = i64::MAX;

/// The watermark before any record, and the timestamp of records that have none.
pub const NO_TIME: i64 = i64::MIN;

/// Numbers an operator's records in order of arrival. Only the order of stamps is meaningful.
pub type Stamp = u64;

/// A step with state per key. A step on a plain stream has the one key `NoKey`.
pub trait Operator: Sync {
    type Key: Stored;
    /// `Either` of the two, for a step with two inputs.
    type Input;
    type Output;
    type State: Stock<Key = Self::Key>;
    /// What [`locate`](Self::locate) found. It must not borrow.
    type Slot;

    /// Whether [`fire`](Self::fire) ever has work.
    const FIRES: bool = false;
    /// Whether results wait for the watermark, so that an endless input needs one.
    const AWAITS_WATERMARK: bool = false;

    /// Whether records can be added to a draft of the state, which is then [absorbed](Self::absorb).
    /// If so, `locate` takes a stamp exactly when it makes an entry, and `apply` emits nothing.
    const COMBINES: bool = false;

    /// Refuses settings that cannot work, before any input is read.
    fn check(&self) -> Flow {
        Ok(())
    }

    /// Whether it depends on processing time, apart from what the user's closures ask.
    fn reads_clock(&self) -> bool {
        Self::FIRES && !Self::AWAITS_WATERMARK
    }

    fn state(&self, seed: &Seed) -> Self::State;

    /// Starts loading what the lookups of two coming hashes need.
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64);

    /// Finds or makes the key's state. The key may borrow from the record, so `apply` is separate.
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = Self::Key>,
        hash: u64,
        moment: &mut Moment,
    ) -> Self::Slot;

    /// Takes the record that was just located, or gives it back if it is late.
    fn apply(
        &self,
        state: &mut Self::State,
        slot: Self::Slot,
        input: Self::Input,
        moment: &mut Moment,
        emit: impl FnMut(Self::Output, i64) -> Flow,
    ) -> Result<Option<Self::Input>, Error>;

    /// Moves the windows of `draft` that end by `time` to an empty `letter`, with a share for each partition.
    fn seal(&self, _draft: &mut Self::State, _time: i64, _letter: &mut Self::State, _partitions: usize) {
        unreachable!("only a step that combines has drafts")
    }

    /// Moves a partition's share of `letter` to its `state`, which has had the first record of each entry.
    ///
    /// Over all partitions, it returns how many of the other records are late at the clocks of `reached`.
    fn absorb(
        &self,
        _state: &mut Self::State,
        _letter: &mut Self::State,
        _partition: usize,
        _reached: Sweep,
    ) -> u64 {
        unreachable!("only a step that combines has drafts")
    }

    /// Takes the windows that end by `time` out of `draft`, for another process to [`import`](Self::import).
    ///
    /// `send` gets each entry with the first stamp of its window, and the window's count of records with one of them.
    #[cfg(feature = "cluster")]
    fn export(
        &self,
        _draft: &mut Self::State,
        _time: i64,
        _send: impl FnMut((&Self::Key, &<Self::State as Stock>::Value, u64), Stamp) -> Flow,
    ) -> Flow {
        unreachable!("only a step that combines has drafts")
    }

    /// Adds an entry of a draft to the state that was just located, unless that is late.
    #[cfg(feature = "cluster")]
    fn import(
        &self,
        _state: &mut Self::State,
        _slot: Self::Slot,
        _partial: &<Self::State as Stock>::Value,
    ) -> bool {
        unreachable!("only a step that combines has drafts")
    }

    /// No sweep of `domain` has work before this time. It is asked after every record.
    #[inline(always)]
    fn deadline(&self, _state: &Self::State, _domain: Domain) -> i64 {
        END
    }

    /// The settings that its state depends on, in words. They are part of the checkpoint format.
    fn shape(&self) -> String;

    /// Fills a new state with one partition's rows. Every firing up to the clocks of `reached` has happened.
    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, reached: Sweep);

    /// Counts what is alive at the clocks of `reached`. It may take time in proportion to the state.
    fn census(&self, state: &mut Self::State, reached: Sweep) -> Census;

    /// Emits what is due, in order of [`Rank`], and returns at once if the outlet refuses.
    ///
    /// After a refusal it is called again with the same sweep, before any other record. The sweep
    /// at [`END`] always comes, and must leave nothing waiting in either domain.
    fn fire(&self, _state: &mut Self::State, _sweep: Sweep, _outlet: &mut impl Outlet<Self::Output>) -> Flow {
        Ok(())
    }
}

/// How much state is alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub(crate) keys: usize,
    /// Whatever waits to be fired: timers, open windows and unmatched records.
    pub(crate) timers: usize,
}

impl Census {
    /// From the number of timers of each key that is alive.
    pub(crate) fn of(keys: impl Iterator<Item = usize>) -> Self {
        keys.map(|timers| Self { keys: 1, timers }).sum()
    }
}

impl std::iter::Sum for Census {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, part| Self {
            keys: all.keys + part.keys,
            timers: all.timers + part.timers,
        })
    }
}

/// The circumstances of one record.
pub struct Moment {
    pub(crate) time: i64,
    /// The watermark before this record.
    pub(crate) watermark: i64,
    /// The clock when the round began, in epoch milliseconds. It never goes back.
    pub(crate) now: i64,
    stamp: Stamp,
    is_stamped: bool,
}

impl Moment {
    #[inline(always)]
    pub(crate) fn new(time: i64, watermark: i64, now: i64, stamp: Stamp) -> Self {
        Self { time, watermark, now, stamp, is_stamped: false }
    }

    /// This record's stamp, which is greater than that of any before it.
    #[inline(always)]
    pub(crate) fn stamp(&mut self) -> Stamp {
        self.is_stamped = true;
        self.stamp
    }

    /// The first stamp that is still free.
    #[inline(always)]
    pub(crate) fn next_stamp(&self) -> Stamp {
        self.stamp + Stamp::from(self.is_stamped)
    }
}

/// The two clocks that a deadline can be on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Event,
    Processing,
}

impl Domain {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Event => "event time",
            Self::Processing => "processing time",
        }
    }
}

/// A rise of the watermark, or a tick of the clock.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// Which of the two has moved.
    pub(crate) domain: Domain,
    pub(crate) watermark: i64,
    pub(crate) now: i64,
}

/// The place of a firing among those of one sweep. No two keys share a stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub(crate) time: i64,
    pub(crate) stamp: Stamp,
}

impl Rank {
    pub(crate) const FIRST: Self = Self { time: i64::MIN, stamp: 0 };
    pub(crate) const LAST: Self = Self { time: i64::MAX, stamp: Stamp::MAX };

    /// As `<`, but as one wide comparison, since it is made for every result.
    #[inline(always)]
    pub(crate) fn precedes(self, other: Self) -> bool {
        let wide = |rank: Self| i128::from(rank.time) << 64 | i128::from(rank.stamp);
        wide(self) < wide(other)
    }
}

/// Where firings go. It merges the partitions, and bounds what is buffered.
pub trait Outlet<T> {
    /// Whether the next firing may go ahead. A long firing asks again now and then, with the same rank.
    fn admit(&mut self, rank: Rank) -> bool;

    fn emit(&mut self, record: T, time: i64) -> Flow;
}

/// A record of one of two streams.
///
/// ```
/// use streamflow::Either;
///
/// let late: Either<u32, &str> = Either::Left(7);
/// assert!(matches!(late, Either::Left(7)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Either<L, R> {
    /// From the stream that the step was called on.
    Left(L),
    /// From the stream that was its argument.
    Right(R),
}

/// Stands for a stream's record or key type, so that a closure is checked knowing its input.
pub struct Type<T>(PhantomData<fn(T) -> T>);

impl<T> Type<T> {
    pub const UNKNOWN: Self = Self(PhantomData);

    /// Tells inference that `value` is a `T`.
    #[inline(always)]
    pub fn of(self, value: T) -> T {
        value
    }
}

impl<T> Clone for Type<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Type<T> {}

/// Stands for a stream that has been through `event_time`.
#[derive(Clone, Copy)]
pub struct Timed;

/// Stands for a stream that has not.
#[derive(Clone, Copy)]
pub struct Untimed;

/// [`Timed`] or [`Untimed`].
pub trait Timing: Copy + Sync {
    /// The clock that `state_ttl` runs on.
    const DOMAIN: Domain;
}

impl Timing for Timed {
    const DOMAIN: Domain = Domain::Event;
}

impl Timing for Untimed {
    const DOMAIN: Domain = Domain::Processing;
}
