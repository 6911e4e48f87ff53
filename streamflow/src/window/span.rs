//! The bounds of a window, and a result that carries them.
//!
//! A window is held by its last millisecond, not its end, so that one can reach the end of time.

use crate::time::Timestamp;
use serde::{Deserialize, Serialize};

/// The stretch of time that a window covers. A count or global window covers all of time.
///
/// ```
/// use streamflow::window::TimeWindow;
///
/// fn label(window: TimeWindow) -> String {
///     format!("from {} until {}", window.start(), window.end())
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TimeWindow {
    pub(crate) start: i64,
    pub(crate) last: i64,
}

/// A window and the stamp of its key's first record there, as a checkpoint holds them.
pub(crate) type Placed = (i64, i64, crate::operator::Stamp);

impl TimeWindow {
    pub(crate) const ALL: Self = Self { start: i64::MIN, last: i64::MAX };
    /// Contains no time.
    pub(crate) const NONE: Self = Self { start: i64::MAX, last: i64::MIN };

    /// The first millisecond of the window.
    #[inline]
    pub const fn start(self) -> Timestamp {
        Timestamp::from_millis(self.start)
    }

    /// The first millisecond after the window, or [`Timestamp::MAX`] if there is none.
    #[inline]
    pub const fn end(self) -> Timestamp {
        Timestamp::from_millis(self.last.saturating_add(1))
    }

    /// The last millisecond of the window, which is the event time of its results.
    #[inline]
    pub const fn last(self) -> Timestamp {
        Timestamp::from_millis(self.last)
    }

    #[inline(always)]
    pub(crate) fn contains(self, time: i64) -> bool {
        self.start <= time && time <= self.last
    }

    /// The least window that covers both.
    #[inline]
    pub(crate) fn cover(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), last: self.last.max(other.last) }
    }
}

/// The aggregate of one key in one time window. After `window_all`, the key is `()`.
///
/// ```
/// use streamflow::window::Windowed;
///
/// fn per_second(clicks: &Windowed<String, u64>) -> f64 {
///     clicks.value as f64 * 1000.0 / (clicks.end - clicks.start).as_millis() as f64
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Windowed<K, V> {
    /// The key that the records share.
    pub key: K,
    /// The first millisecond of the window.
    pub start: Timestamp,
    /// The first millisecond after the window.
    pub end: Timestamp,
    /// What the aggregate gave.
    pub value: V,
}
