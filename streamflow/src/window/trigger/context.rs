//! What a trigger can see of its window, and the timers it sets there.

use super::Reminders;
use crate::operator::{Domain, END};
use crate::time::{EventTime, Timestamp};
use crate::window::{TimeWindow, clock};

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
    pub(crate) reminders: &'a mut Reminders,
    /// Set with a timer, which may need an alarm.
    pub(crate) is_stale: &'a mut bool,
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
        self.reminders.remove(Domain::Event, time.timestamp().as_millis());
    }

    /// Has `on_processing_timer` called once the system clock passes `time`, if the window is still there.
    pub fn set_processing_timer(&mut self, time: impl EventTime) {
        self.set(Domain::Processing, time.timestamp().as_millis());
    }

    /// Undoes [`set_processing_timer`](Self::set_processing_timer).
    pub fn delete_processing_timer(&mut self, time: impl EventTime) {
        self.reminders.remove(Domain::Processing, time.timestamp().as_millis());
    }

    pub(super) fn set(&mut self, domain: Domain, time: i64) {
        let is_bounded = domain == Domain::Event && self.ends_by == Domain::Event && self.window.last < END;
        if self.watermark < END || is_bounded {
            self.reminders.insert(domain, time);
            *self.is_stale = true;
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
