//! What a process function is given besides its state.

use super::rules::SharedRules;
use super::timers::Timers;
use crate::operator::{Collector, Domain, END, Moment, NoSideOutput, forward_collector_methods};
use crate::time::{EventTime, Timestamp};

/// The `ctx` of `process` and `on_timer`. It emits, tells the time, sets timers and clears the key.
///
/// `K` is the key, which is `()` on a plain stream, and `O` is what the step emits. `B` is the
/// broadcast state, and `S` and `R` are what the side outputs carry.
///
/// ```
/// use streamflow::process::Context;
/// use streamflow::time::{Timestamp, minutes};
///
/// /// Moves the key's one timer to five minutes after this record.
/// fn postpone(deadline: &mut Option<Timestamp>, ctx: &mut Context<'_, u64, String>) {
///     let later = ctx.time() + minutes(5);
///     if let Some(earlier) = deadline.replace(later) {
///         ctx.delete_timer(earlier);
///     }
///     ctx.set_timer(later);
/// }
/// ```
pub struct Context<'a, K, O, B = (), S = NoSideOutput, R = NoSideOutput> {
    pub(super) out: Collector<'a, O, S, R>,
    pub(super) key: &'a K,
    pub(super) rules: &'a SharedRules<B>,
    /// `None` in a step that has no `on_timer`.
    pub(super) timers: Option<&'a mut Timers>,
    pub(super) moment: &'a mut Moment,
    pub(super) requests: &'a mut Requests,
    /// The stream's own clock.
    pub(super) clock: Domain,
    /// The clock of the timer that is firing.
    pub(super) firing: Option<Domain>,
}

/// What the function asked for that can only be acted on once it has returned.
#[derive(Default)]
pub(super) struct Requests {
    pub(super) clear: bool,
    pub(super) unheard_timer: bool,
}

impl<'a, K, O, B, S, R> Context<'a, K, O, B, S, R> {
    forward_collector_methods!(O, S, R);

    /// The key of this record or timer.
    #[inline(always)]
    pub fn key(&self) -> &'a K {
        self.key
    }

    /// The state of the `broadcast` stream that this one is connected to.
    #[inline(always)]
    pub fn broadcast(&self) -> &'a B {
        self.rules.get()
    }

    /// The time of this record or timer, which is also that of whatever is emitted.
    ///
    /// In a processing-time timer it is the millisecond after the watermark. On a stream with no
    /// `event_time` it is always [`now`](Self::now).
    #[inline(always)]
    pub fn time(&self) -> Timestamp {
        match self.clock {
            Domain::Event => Timestamp::from_millis(self.moment.time),
            Domain::Processing => self.now(),
        }
    }

    /// The watermark before this record, or the one that made this timer fire.
    #[inline(always)]
    pub fn watermark(&self) -> Timestamp {
        Timestamp::from_millis(self.moment.watermark)
    }

    /// The processing time. It is read once for each batch of records, and never goes back.
    #[inline(always)]
    pub fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.moment.now)
    }

    /// Whether the input has ended, so that every timer is due. A timer that repeats in event time
    /// must stop then, or the job never finishes.
    #[inline(always)]
    pub fn is_ending(&self) -> bool {
        self.moment.watermark == END
    }

    /// Whether this call is for a timer in processing time.
    #[inline(always)]
    pub fn is_processing_timer(&self) -> bool {
        self.firing == Some(Domain::Processing)
    }

    /// Has `on_timer` called for this key when the watermark reaches `time`.
    ///
    /// A key has at most one timer for each time. On a stream with no `event_time`, this is
    /// [`set_processing_timer`](Self::set_processing_timer).
    #[inline(always)]
    pub fn set_timer(&mut self, time: impl EventTime) {
        self.set(self.clock, time.timestamp());
    }

    /// Undoes [`set_timer`](Self::set_timer). It does nothing if there is no timer at `time`.
    #[inline(always)]
    pub fn delete_timer(&mut self, time: impl EventTime) {
        self.delete(self.clock, time.timestamp());
    }

    /// Has `on_timer` called for this key when the clock reaches `time`.
    ///
    /// If the input ends first, it is called then, and any timer which that call sets is ignored.
    #[inline(always)]
    pub fn set_processing_timer(&mut self, time: impl EventTime) {
        self.set(Domain::Processing, time.timestamp());
    }

    /// Undoes [`set_processing_timer`](Self::set_processing_timer).
    #[inline(always)]
    pub fn delete_processing_timer(&mut self, time: impl EventTime) {
        self.delete(Domain::Processing, time.timestamp());
    }

    /// Drops the key's state when this call returns. Its timers stay set.
    ///
    /// The key's next record or timer starts from the initial state.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.requests.clear = true;
    }

    #[inline(always)]
    fn set(&mut self, domain: Domain, time: Timestamp) {
        if self.is_processing_timer() && self.is_ending() {
            return;
        }
        match &mut self.timers {
            Some(timers) => timers.on(domain).set(time.as_millis(), || self.moment.stamp()),
            None => self.requests.unheard_timer = true,
        }
    }

    #[inline(always)]
    fn delete(&mut self, domain: Domain, time: Timestamp) {
        if let Some(timers) = &mut self.timers {
            timers.on(domain).delete(time.as_millis());
        }
    }
}
