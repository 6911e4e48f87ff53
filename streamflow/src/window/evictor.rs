//! Evictors, which remove records from a window as it fires.
//!
//! Eviction is permanent. A window that has an evictor keeps its records, even under an aggregate.

use super::TimeWindow;
use super::assign::require_positive;
use crate::Error;
use crate::error::Flow;
use crate::time::{Interval, Length, Timestamp};

/// Removes records from a window, just before or just after its function runs.
///
/// ```
/// use streamflow::window::{Evictor, Held, TimeWindow};
///
/// /// Keeps the readings that are near the latest one.
/// struct Near(f64);
///
/// impl Evictor<f64> for Near {
///     fn before(&self, held: &mut Held<f64>, _: TimeWindow) {
///         let Some(&latest) = held.records().last() else { return };
///         held.retain(|reading, _| (reading - latest).abs() < self.0);
///     }
/// }
/// ```
pub trait Evictor<T>: Sync {
    /// Called before the function, which runs even if no record is left.
    fn before(&self, _held: &mut Held<T>, _window: TimeWindow) {}

    /// Called after the function.
    fn after(&self, _held: &mut Held<T>, _window: TimeWindow) {}

    /// Refuses settings that cannot work, before any input is read.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// A window's records and their times, in order of arrival. [`Evictor`] has an example.
///
/// Without `event_time`, a record has the time at which it arrived.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Held<T> {
    records: Vec<T>,
    times: Vec<Timestamp>,
}

impl<T> Held<T> {
    /// The records.
    pub fn records(&self) -> &[T] {
        &self.records
    }

    /// The time of each record.
    pub fn times(&self) -> &[Timestamp] {
        &self.times
    }

    /// Removes all but the last `count` records.
    pub fn keep_last(&mut self, count: usize) {
        let excess = self.records.len().saturating_sub(count);
        self.records.drain(..excess);
        self.times.drain(..excess);
    }

    /// Removes the records for which `keep`, given each with its time, returns `false`.
    pub fn retain(&mut self, mut keep: impl FnMut(&T, Timestamp) -> bool) {
        let (mut seen, mut kept) = (0, 0);
        self.records.retain(|record| {
            self.times[kept] = self.times[seen];
            let keeps = keep(record, self.times[kept]);
            (seen, kept) = (seen + 1, kept + usize::from(keeps));
            keeps
        });
        self.times.truncate(kept);
    }

    pub(super) fn new() -> Self {
        Self { records: Vec::new(), times: Vec::new() }
    }

    #[inline]
    pub(super) fn push(&mut self, record: T, time: i64) {
        self.records.push(record);
        self.times.push(Timestamp::from_millis(time));
    }

    pub(super) fn append(&mut self, mut later: Self) {
        self.records.append(&mut later.records);
        self.times.append(&mut later.times);
    }
}

/// Keeps the last `count` records to arrive.
///
/// ```
/// use streamflow::window::count_evictor;
///
/// let carry_one_over = count_evictor(1).after_function();
/// ```
pub fn count_evictor(count: usize) -> CountEvictor {
    CountEvictor { count }
}

/// Keeps the records that are less than `span` older than the window's latest.
///
/// ```
/// use streamflow::time::secs;
/// use streamflow::window::time_evictor;
///
/// let recent = time_evictor(secs(10));
/// ```
pub fn time_evictor(span: impl Length) -> TimeEvictor {
    TimeEvictor { span: span.into() }
}

/// The evictor of [`count_evictor`].
#[derive(Clone, Copy, Debug)]
pub struct CountEvictor {
    count: usize,
}

/// The evictor of [`time_evictor`].
#[derive(Clone, Copy, Debug)]
pub struct TimeEvictor {
    span: Interval,
}

/// A built-in evictor that runs after the function instead of before it.
#[derive(Clone, Copy, Debug)]
pub struct AfterFunction<E>(E);

impl CountEvictor {
    /// Evicts after the function has seen the records.
    pub fn after_function(self) -> AfterFunction<Self> {
        AfterFunction(self)
    }
}

impl TimeEvictor {
    /// Evicts after the function has seen the records.
    pub fn after_function(self) -> AfterFunction<Self> {
        AfterFunction(self)
    }
}

impl<T> Evictor<T> for CountEvictor {
    fn before(&self, held: &mut Held<T>, _: TimeWindow) {
        held.keep_last(self.count);
    }
}

impl<T> Evictor<T> for TimeEvictor {
    fn before(&self, held: &mut Held<T>, _: TimeWindow) {
        if let Some(&latest) = held.times().iter().max() {
            held.retain(|_, time| latest - time < self.span);
        }
    }

    fn check(&self) -> Flow {
        require_positive("the span of a time evictor", self.span)
    }
}

impl<T, E: Evictor<T>> Evictor<T> for AfterFunction<E> {
    fn after(&self, held: &mut Held<T>, window: TimeWindow) {
        self.0.before(held, window);
    }

    fn check(&self) -> Flow {
        self.0.check()
    }
}
