//! The kinds of window, and which windows a record belongs to.
//!
//! An assigner is arithmetic on times, and keeps no state. Its [`Window::Layout`] says how its
//! windows lie next to each other, which decides the operator and what the function must support.

mod calendar;
mod count;
mod grid;
mod session;

pub use calendar::{CalendarDays, Zone, calendar_days};
pub use count::{CountWindow, Global, SlidingCount, count_window, global, sliding_count};
pub use grid::{Sliding, Tumbling, sliding, tumbling};
pub use session::{Session, SessionBy, session, session_by};

use super::TimeWindow;
use super::clock::Clock;
use crate::error::{Error, Flow};

/// A kind of window: what `window` and `window_all` take. [`tumbling`] and the like make one.
pub trait Window: Sync {
    #[doc(hidden)]
    type Clock: Clock;
    #[doc(hidden)]
    type Layout;
    /// How an aggregate's value becomes a result, given the `Shape` of one that has no time window.
    #[doc(hidden)]
    type Label<S>;

    #[doc(hidden)]
    fn check(&self) -> Flow;

    /// For `Operator::shape`: the windows, without their clock.
    #[doc(hidden)]
    fn describe(&self) -> String;

    #[doc(hidden)]
    fn shape(&self) -> String {
        format!("{} in {}", self.describe(), Self::Clock::DOMAIN.name())
    }
}

/// Each time lies in exactly one window.
pub struct Tiled;
/// A time lies in any number of windows.
pub struct Overlapping;
/// Each record opens a window, and a key's windows merge when they touch.
pub struct Merging;
/// Each of a key's records lies in one window, by its number.
pub struct Counted;
/// Each of a key's records lies in any number of windows, by its number.
pub struct CountedOverlapping;

/// Windows in time, for records of type `T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` takes no `trigger`, `evictor`, `allowed_lateness` or `early`",
    label = "the window of this step has one of them",
    note = "a count window is `global()` with `.trigger(purging(count_trigger(n)))`; start from that"
)]
pub trait Assign<T>: Window {
    /// The latest window of a record at `time`.
    fn latest(&self, time: i64, record: &T) -> Result<Option<TimeWindow>, Error>;

    /// The window before `window`, if that holds `time` too.
    #[inline(always)]
    fn earlier(&self, _window: TimeWindow, _time: i64) -> Option<TimeWindow> {
        None
    }
}

/// Windows that cover all of time and do not overlap.
pub trait Tiling: Window {
    fn tile(&self, time: i64) -> TimeWindow;

    /// The window of `time`, unless all of it has `passed`.
    #[inline]
    fn open_tile(&self, time: i64, passed: i64) -> Option<TimeWindow> {
        Some(self.tile(time)).filter(|tile| tile.last > passed)
    }
}

/// Implements [`Assign`] for a [`Tiling`].
macro_rules! assign_tiles {
    ($window:ty $(, $clock:ident)?) => {
        impl<T $(, $clock: Clock)?> Assign<T> for $window {
            #[inline]
            fn latest(&self, time: i64, _: &T) -> Result<Option<TimeWindow>, Error> {
                Ok(Some(self.tile(time)))
            }
        }
    };
}
use assign_tiles;

/// Refuses a `value` that is not above zero. `what` names it.
pub(super) fn require_positive<V: Default + PartialOrd + std::fmt::Display>(what: &str, value: V) -> Flow {
    if value > V::default() {
        Ok(())
    } else {
        Err(Error::setup(format!("{what} must be above zero, but is {value}")))
    }
}
