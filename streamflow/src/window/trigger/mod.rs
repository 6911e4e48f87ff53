//! Triggers, which decide when a window gives a result.
//!
//! A trigger keeps one state and one set of timers per key and window. Both go with the window,
//! once its clock has passed its end and the allowed lateness.

mod builtin;
mod context;
mod early;
mod reminders;

pub use builtin::{
    ContinuousTrigger, CountTrigger, EndTrigger, Purging, continuous_trigger, count_trigger, end_trigger,
    purging,
};
pub use context::TriggerContext;
pub(super) use early::Early;
pub(super) use reminders::Reminders;

use crate::Error;
use crate::time::Timestamp;

/// Decides when a window gives a result. It replaces the default, [`end_trigger`].
///
/// ```
/// use streamflow::window::{Action, Trigger, TriggerContext};
///
/// /// Fires as soon as a window's total reaches a limit, and with the rest at its end.
/// struct Budget(u64);
///
/// impl Trigger<u64> for Budget {
///     type State = u64;
///
///     fn on_record(&self, spent: &mut u64, cents: &u64, _: &mut TriggerContext<'_>) -> Action {
///         *spent += cents;
///         if *spent < self.0 {
///             return Action::Continue;
///         }
///         *spent = 0;
///         Action::FireAndPurge
///     }
///
///     fn on_end(&self, _: &mut u64, _: &mut TriggerContext<'_>) -> Action {
///         Action::Fire
///     }
/// }
/// ```
pub trait Trigger<T>: Sync {
    /// What it keeps per key and window. With the default state and no timer, an empty window is forgotten.
    type State: Default + PartialEq + Send;

    /// Called for each record. A firing includes that record.
    fn on_record(&self, state: &mut Self::State, record: &T, ctx: &mut TriggerContext<'_>) -> Action;

    /// Called when the window's clock passes its end, unless it had before the first record came.
    fn on_end(&self, _state: &mut Self::State, _ctx: &mut TriggerContext<'_>) -> Action {
        Action::Continue
    }

    /// Called when the watermark reaches a timer from [`TriggerContext::set_timer`].
    fn on_timer(&self, _state: &mut Self::State, _time: Timestamp, _ctx: &mut TriggerContext<'_>) -> Action {
        Action::Continue
    }

    /// Called when the system clock passes a timer from [`TriggerContext::set_processing_timer`].
    fn on_processing_timer(
        &self,
        _state: &mut Self::State,
        _time: Timestamp,
        _ctx: &mut TriggerContext<'_>,
    ) -> Action {
        Action::Continue
    }

    /// Refuses settings that cannot work, before any input is read.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Its kind, since one kind's state means nothing to another.
    #[doc(hidden)]
    fn shape(&self) -> String {
        "a custom trigger".to_owned()
    }

    #[doc(hidden)]
    fn may_ask_the_time(&self) -> bool {
        true
    }
}

/// A trigger that works on session windows. A merged window keeps the timers of all its parts.
///
/// ```
/// # use streamflow::window::{Action, MergeTrigger, Trigger, TriggerContext};
/// # struct Budget(u64);
/// # impl Trigger<u64> for Budget {
/// #     type State = u64;
/// #     fn on_record(&self, _: &mut u64, _: &u64, _: &mut TriggerContext<'_>) -> Action { Action::Fire }
/// # }
/// impl MergeTrigger<u64> for Budget {
///     fn merge(&self, spent: &mut u64, later: u64) {
///         *spent += later;
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "the trigger `{Self}` cannot be used on session windows, which merge",
    label = "the window of this step has that trigger",
    note = "implement `MergeTrigger` for it, to say how two of its states become one"
)]
pub trait MergeTrigger<T>: Trigger<T> {
    /// Adds the state of a window whose first record arrived later.
    fn merge(&self, state: &mut Self::State, later: Self::State);
}

/// What a [`Trigger`] wants done with its window. An empty window gives no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Action {
    /// Nothing.
    Continue,
    /// Give a result, and keep the contents.
    Fire,
    /// Drop the contents. The trigger's state and timers stay.
    Purge,
    /// Give a result, then drop the contents.
    FireAndPurge,
}

impl Action {
    #[inline]
    fn of(fires: bool, purges: bool) -> Self {
        match (fires, purges) {
            (false, false) => Self::Continue,
            (true, false) => Self::Fire,
            (false, true) => Self::Purge,
            (true, true) => Self::FireAndPurge,
        }
    }

    #[inline]
    fn fire_if(fires: bool) -> Self {
        Self::of(fires, false)
    }

    #[inline]
    pub(super) fn fires(self) -> bool {
        matches!(self, Self::Fire | Self::FireAndPurge)
    }

    #[inline]
    pub(super) fn purges(self) -> bool {
        matches!(self, Self::Purge | Self::FireAndPurge)
    }
}

/// Does what either asks for.
impl std::ops::BitOr for Action {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self::of(self.fires() || other.fires(), self.purges() || other.purges())
    }
}
