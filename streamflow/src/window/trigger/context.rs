//! What a trigger can see of its window, and the timers it sets there.

use crate::operator::{Domain, END};
use crate::time::{EventTime, Timestamp};
use crate::window::{TimeWindow, clock};
use std::collections::BTreeSet;

/// One window's timers on one clock. A time is held at most once, and one timer needs no allocation.
#[derive(Default)]
pub struct Timers {
    first: Option<i64>,
    #[allow(clippy::box_collection, reason = "most windows never have a second timer")]
    later: Option<Box<BTreeSet<i64>>>,
}

impl Timers {
    #[inline]
    pub(crate) fn first(&self) -> Option<i64> {
        self.first
    }

    fn insert(&mut self, time: i64) {
        let first = *self.first.get_or_insert(time);
        if first != time {
            self.first = Some(first.min(time));
            self.later.get_or_insert_default().insert(first.max(time));
        }
    }

    pub(crate) fn remove(&mut self, time: i64) {
        if self.first == Some(time) {
            self.first = self.later.as_mut().and_then(|later| later.pop_first());
        } else if let Some(later) = &mut self.later {
            later.remove(&time);
        }
    }

    pub(crate) fn list(&self) -> Vec<i64> {
        self.first.into_iter().chain(self.later.iter().flat_map(|later| later.iter().copied())).collect()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.list().into_iter().for_each(|time| self.insert(time));
    }
}

impl FromIterator<i64> for Timers {
    fn from_iter<I: IntoIterator<Item = i64>>(times: I) -> Self {
        let mut timers = Self::default();
        times.into_iter().for_each(|time| timers.insert(time));
        timers
    }
}

/// The circumstances of one call of a [`Trigger`](super::Trigger), and its timers.
///
/// At the end of input, the timers that are set still fire. New ones are ignored then, except
/// event-time timers of a window that has an end, so that a repeating timer cannot run for ever.
///
/// ```
/// use streamflow::time::secs;
/// use streamflow::window::TriggerContext;
///
/// fn remind_soon(ctx: &mut TriggerContext<'_>) {
///     ctx.set_processing_timer(ctx.now() + secs(1));
/// }
/// ```
pub struct TriggerContext<'a> {
    pub(crate) window: TimeWindow,
    /// The clock that ends the window.
    pub(crate) ends_by: Domain,
    /// The clock that built-in triggers repeat by: event time, if the window may use it.
    pub(crate) repeats_by: Domain,
    pub(crate) time: i64,
    pub(crate) watermark: i64,
    pub(crate) now: i64,
    /// By [`Domain`].
    pub(crate) timers: &'a mut [Timers; 2],
}

impl TriggerContext<'_> {
    /// The window in question.
    pub fn window(&self) -> TimeWindow {
        self.window
    }

    /// The time of the record or timer at hand. Without `event_time`, a record has that of the clock.
    pub fn time(&self) -> Timestamp {
        Timestamp::from_millis(self.time)
    }

    /// The watermark. A record sees the one from before it came.
    pub fn watermark(&self) -> Timestamp {
        Timestamp::from_millis(self.watermark)
    }

    /// The system clock.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.now)
    }

    /// Whether the window's clock has passed its end. A record that finds it so is within the allowed lateness.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.window.last <= self.passed(self.ends_by)
    }

    /// Has `on_timer` called once the watermark reaches `time`, if the window is still there.
    pub fn set_timer(&mut self, time: impl EventTime) {
        self.set(Domain::Event, time.timestamp().as_millis());
    }

    /// Undoes [`set_timer`](Self::set_timer).
    pub fn delete_timer(&mut self, time: impl EventTime) {
        self.timers[Domain::Event as usize].remove(time.timestamp().as_millis());
    }

    /// Has `on_processing_timer` called once the system clock passes `time`, if the window is still there.
    pub fn set_processing_timer(&mut self, time: impl EventTime) {
        self.set(Domain::Processing, time.timestamp().as_millis());
    }

    /// Undoes [`set_processing_timer`](Self::set_processing_timer).
    pub fn delete_processing_timer(&mut self, time: impl EventTime) {
        self.timers[Domain::Processing as usize].remove(time.timestamp().as_millis());
    }

    pub(super) fn set(&mut self, domain: Domain, time: i64) {
        let is_bounded = domain == Domain::Event && self.ends_by == Domain::Event && self.window.last < END;
        if self.watermark < END || is_bounded {
            self.timers[domain as usize].insert(time);
        }
    }

    #[inline]
    pub(super) fn passed(&self, domain: Domain) -> i64 {
        clock::passed(domain, self.watermark, self.now)
    }

    /// The time of the record at hand on the clock of `domain`.
    pub(super) fn time_in(&self, domain: Domain) -> i64 {
        if domain == Domain::Event { self.time } else { self.now }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_are_a_set() {
        let (mut timers, mut model, mut random) =
            (Timers::default(), BTreeSet::new(), fastrand::Rng::with_seed(1));
        for _ in 0..2000 {
            let time = random.i64(0..5);
            if random.bool() {
                timers.merge(Timers { first: Some(time), later: None });
                model.insert(time);
            } else {
                timers.remove(time);
                model.remove(&time);
            }
            assert_eq!(timers.first(), model.first().copied());
        }
    }
}
