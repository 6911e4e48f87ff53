//! Results before a window's end, on top of those its trigger asks for.
//!
//! An early result comes only if the window has a record that no result has shown, and only while
//! the window is open. Its time is kept apart from the trigger's timers, so neither sees the other.

use super::{Action, TriggerContext};
use crate::error::Flow;
use crate::time::Interval;
use crate::window::assign::require_positive;

/// The interval of `early`, if the step has one.
#[derive(Clone, Copy, Default)]
pub struct Early(pub(crate) Option<Interval>);

impl Early {
    pub(crate) fn check(self) -> Flow {
        self.0.map_or(Ok(()), |every| require_positive("the interval of `early`", every))
    }

    /// When the early result that shows the record at hand is due, if that is before the one that is `planned`. It
    /// is due as the record's stretch of the interval passes.
    #[inline(always)]
    pub(crate) fn due_before(self, planned: Option<i64>, ctx: &TriggerContext<'_>) -> Option<i64> {
        let every = self.0?.as_millis();
        let time = ctx.time_in(ctx.repeats_by).max(ctx.passed(ctx.repeats_by).saturating_add(1));
        // Most records are spared the division.
        if planned.is_some_and(|planned| planned < i64::MAX && planned < time.saturating_add(every)) {
            return None;
        }
        let due = time.saturating_add(every - 1 - time.rem_euclid(every));
        planned.is_none_or(|planned| due < planned).then_some(due)
    }

    pub(crate) fn on_due(ctx: &TriggerContext<'_>) -> Action {
        Action::fire_if(!ctx.has_ended())
    }
}
