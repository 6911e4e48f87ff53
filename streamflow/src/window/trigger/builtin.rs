//! Flink's triggers, firing at the same moments as there.

use super::{Action, MergeTrigger, Trigger, TriggerContext};
use crate::error::Flow;
use crate::operator::Domain;
use crate::time::{Interval, Length, Timestamp};
use crate::window::assign::require_positive;

/// The default trigger: fires at a window's end, and for each record within the allowed lateness.
///
/// ```
/// use streamflow::window::{end_trigger, purging};
///
/// let late_records_by_themselves = purging(end_trigger());
/// ```
pub fn end_trigger() -> EndTrigger {
    EndTrigger
}

/// Fires after every `every` records, and not at the window's end.
///
/// ```
/// use streamflow::window::count_trigger;
///
/// let each_thousand = count_trigger(1000);
/// ```
pub fn count_trigger(every: usize) -> CountTrigger {
    CountTrigger { every }
}

/// Fires like [`end_trigger`], and at each multiple of `every` since the window's first record.
///
/// It goes by event time, unless the window goes by processing time or the stream has no event time.
///
/// ```
/// use streamflow::time::secs;
/// use streamflow::window::continuous_trigger;
///
/// let live = continuous_trigger(secs(1)).processing_time();
/// ```
pub fn continuous_trigger(every: impl Length) -> ContinuousTrigger {
    ContinuousTrigger { every: every.into(), domain: None }
}

/// Empties the window each time that `trigger` fires.
///
/// ```
/// use streamflow::window::{count_trigger, purging};
///
/// let batches = purging(count_trigger(100));
/// ```
pub fn purging<G>(trigger: G) -> Purging<G> {
    Purging(trigger)
}

/// The trigger of [`end_trigger`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EndTrigger;

impl<T> Trigger<T> for EndTrigger {
    type State = ();

    fn shape(&self) -> String {
        "end_trigger".to_owned()
    }

    fn may_ask_the_time(&self) -> bool {
        false
    }

    #[inline]
    fn on_record(&self, (): &mut (), _: &T, ctx: &mut TriggerContext<'_>) -> Action {
        Action::fire_if(ctx.has_ended())
    }

    #[inline]
    fn on_end(&self, (): &mut (), _: &mut TriggerContext<'_>) -> Action {
        Action::Fire
    }
}

impl<T> MergeTrigger<T> for EndTrigger {
    fn merge(&self, (): &mut (), (): ()) {}
}

/// The trigger of [`count_trigger`].
#[derive(Clone, Copy, Debug)]
pub struct CountTrigger {
    every: usize,
}

impl<T> Trigger<T> for CountTrigger {
    type State = usize;

    fn shape(&self) -> String {
        "count_trigger".to_owned()
    }

    fn may_ask_the_time(&self) -> bool {
        false
    }

    #[inline]
    fn on_record(&self, count: &mut usize, _: &T, _: &mut TriggerContext<'_>) -> Action {
        *count = if *count + 1 < self.every { *count + 1 } else { 0 };
        Action::fire_if(*count == 0)
    }

    fn check(&self) -> Flow {
        require_positive("the count of a trigger", self.every)
    }
}

impl<T> MergeTrigger<T> for CountTrigger {
    fn merge(&self, count: &mut usize, later: usize) {
        *count += later;
    }
}

/// The trigger of [`continuous_trigger`].
#[derive(Clone, Copy, Debug)]
pub struct ContinuousTrigger {
    every: Interval,
    domain: Option<Domain>,
}

impl ContinuousTrigger {
    /// Repeats by the system clock, even in an event-time window.
    #[must_use]
    pub fn processing_time(self) -> Self {
        Self { domain: Some(Domain::Processing), ..self }
    }

    fn domain(&self, ctx: &TriggerContext<'_>) -> Domain {
        self.domain.unwrap_or(ctx.repeats_by)
    }

    fn schedule_after(&self, time: i64, next: &mut Option<i64>, ctx: &mut TriggerContext<'_>) {
        let domain = self.domain(ctx);
        let limit = if domain == ctx.ends_by { ctx.window.last } else { i64::MAX };
        ctx.set(domain, *next.insert(time.saturating_add(self.every.as_millis()).min(limit)));
    }

    fn repeat(&self, next: &mut Option<i64>, time: i64, ctx: &mut TriggerContext<'_>) -> Action {
        let is_due = *next == Some(time);
        let is_over = if self.domain(ctx) == ctx.ends_by { time == ctx.window.last } else { ctx.has_ended() };
        if is_due && !is_over {
            self.schedule_after(time, next, ctx);
        }
        Action::fire_if(is_due && !is_over)
    }
}

impl<T> Trigger<T> for ContinuousTrigger {
    /// When it fires next.
    type State = Option<i64>;

    fn shape(&self) -> String {
        format!("continuous_trigger{}", if self.domain.is_some() { " in processing time" } else { "" })
    }

    #[inline]
    fn on_record(&self, next: &mut Option<i64>, _: &T, ctx: &mut TriggerContext<'_>) -> Action {
        if next.is_none() && !ctx.has_ended() {
            let time = ctx.time_in(self.domain(ctx));
            // Flink rounds towards zero here, so a window before 1970 skips its first firing.
            self.schedule_after(time - time % self.every.as_millis(), next, ctx);
        }
        Action::fire_if(ctx.has_ended())
    }

    fn on_end(&self, _: &mut Option<i64>, _: &mut TriggerContext<'_>) -> Action {
        Action::Fire
    }

    fn on_timer(&self, next: &mut Option<i64>, time: Timestamp, ctx: &mut TriggerContext<'_>) -> Action {
        self.repeat(next, time.as_millis(), ctx)
    }

    fn on_processing_timer(
        &self,
        next: &mut Option<i64>,
        time: Timestamp,
        ctx: &mut TriggerContext<'_>,
    ) -> Action {
        self.repeat(next, time.as_millis(), ctx)
    }

    fn check(&self) -> Flow {
        require_positive("the interval of a continuous trigger", self.every)
    }
}

impl<T> MergeTrigger<T> for ContinuousTrigger {
    fn merge(&self, next: &mut Option<i64>, later: Option<i64>) {
        *next = next.iter().copied().chain(later).min();
    }
}

/// The trigger of [`purging`].
#[derive(Clone, Copy, Debug)]
pub struct Purging<G>(G);

#[inline]
fn with_purge(action: Action) -> Action {
    if action.fires() { Action::FireAndPurge } else { action }
}

impl<T, G: Trigger<T>> Trigger<T> for Purging<G> {
    type State = G::State;

    fn shape(&self) -> String {
        format!("purging {}", self.0.shape())
    }

    fn may_ask_the_time(&self) -> bool {
        self.0.may_ask_the_time()
    }

    #[inline]
    fn on_record(&self, state: &mut G::State, record: &T, ctx: &mut TriggerContext<'_>) -> Action {
        with_purge(self.0.on_record(state, record, ctx))
    }

    fn on_end(&self, state: &mut G::State, ctx: &mut TriggerContext<'_>) -> Action {
        with_purge(self.0.on_end(state, ctx))
    }

    fn on_timer(&self, state: &mut G::State, time: Timestamp, ctx: &mut TriggerContext<'_>) -> Action {
        with_purge(self.0.on_timer(state, time, ctx))
    }

    fn on_processing_timer(
        &self,
        state: &mut G::State,
        time: Timestamp,
        ctx: &mut TriggerContext<'_>,
    ) -> Action {
        with_purge(self.0.on_processing_timer(state, time, ctx))
    }

    fn check(&self) -> Flow {
        self.0.check()
    }
}

impl<T, G: MergeTrigger<T>> MergeTrigger<T> for Purging<G> {
    fn merge(&self, state: &mut G::State, later: G::State) {
        self.0.merge(state, later);
    }
}
