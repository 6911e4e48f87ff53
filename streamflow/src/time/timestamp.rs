//! Points in time, and the types that can give one.

use super::{Interval, millis};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt, ops};

/// A point in time: milliseconds since 1970 began in UTC. Arithmetic on it saturates.
///
/// It deserializes from epoch milliseconds or a date in text, and serializes as RFC 3339.
///
/// ```
/// use streamflow::time::{Timestamp, secs};
///
/// let time = Timestamp::from_millis(1_700_000_000_000) + secs(1);
/// assert_eq!(time.as_millis(), 1_700_000_001_000);
/// assert_eq!(time.to_string(), "2023-11-14T22:13:21Z");
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The watermark before the first record.
    pub const MIN: Self = Self(i64::MIN);
    /// The watermark after the last record.
    pub const MAX: Self = Self(i64::MAX);

    /// The time `millis` after the epoch.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the epoch.
    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// The system clock.
    pub fn now() -> Self {
        SystemTime::now().timestamp()
    }

    /// The same time, if RFC 3339 can express it.
    pub(super) fn as_date(self) -> Option<jiff::Timestamp> {
        const YEAR_ZERO: i64 = -62_167_219_200_000;
        jiff::Timestamp::from_millisecond(self.0).ok().filter(|_| self.0 >= YEAR_ZERO)
    }
}

/// What `event_time` accepts. Fractions of a millisecond round down.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a point in time",
    label = "the closure returns `{Self}`",
    note = "return a `Timestamp`, epoch milliseconds as an `i64`, a `SystemTime`, or a jiff or chrono time",
    note = "cast other integers with `as i64`, and read text with `Timestamp::parse` in a `try_map` before this step"
)]
pub trait EventTime {
    /// The same point as a [`Timestamp`].
    fn timestamp(&self) -> Timestamp;
}

impl EventTime for Timestamp {
    #[inline]
    fn timestamp(&self) -> Timestamp {
        *self
    }
}

impl EventTime for i64 {
    #[inline]
    fn timestamp(&self) -> Timestamp {
        Timestamp(*self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: EventTime + ?Sized> EventTime for &T {
    #[inline]
    fn timestamp(&self) -> Timestamp {
        T::timestamp(self)
    }
}

impl EventTime for SystemTime {
    fn timestamp(&self) -> Timestamp {
        Timestamp(match self.duration_since(UNIX_EPOCH) {
            Ok(after) => Interval::from(after).as_millis(),
            Err(before) => {
                i64::try_from(before.duration().as_nanos().div_ceil(1_000_000)).map_or(i64::MIN, |n| -n)
            }
        })
    }
}

impl ops::Add<Interval> for Timestamp {
    type Output = Self;

    fn add(self, interval: Interval) -> Self {
        Self(self.0.saturating_add(interval.as_millis()))
    }
}

impl ops::Sub<Interval> for Timestamp {
    type Output = Self;

    fn sub(self, interval: Interval) -> Self {
        Self(self.0.saturating_sub(interval.as_millis()))
    }
}

impl ops::Sub for Timestamp {
    type Output = Interval;

    fn sub(self, earlier: Self) -> Interval {
        millis(self.0.saturating_sub(earlier.0))
    }
}

/// RFC 3339 in UTC, or the number of milliseconds for a time that it cannot express.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_date() {
            Some(time) => time.fmt(f),
            None => self.0.fmt(f),
        }
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
