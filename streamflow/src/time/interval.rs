//! Signed lengths of time.

use std::time::Duration;
use std::{fmt, ops};

/// A length of time in milliseconds, which may be negative. Arithmetic on it saturates.
///
/// Every step that takes one also takes a [`std::time::Duration`]. It serializes as its milliseconds.
///
/// ```
/// use streamflow::time::{minutes, secs};
///
/// assert_eq!(minutes(1) - secs(90), secs(-30));
/// assert_eq!(secs(90).to_string(), "90 s");
/// assert_eq!(serde_json::to_string(&secs(90)).unwrap(), "90000");
/// ```
#[derive(
    Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(transparent)]
pub struct Interval(i64);

impl Interval {
    /// The longest interval. As a limit, it means "none".
    pub const MAX: Self = Self(i64::MAX);

    /// The length in milliseconds.
    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// Zero, if it is negative.
    pub(crate) fn to_duration(self) -> Duration {
        Duration::from_millis(self.0.try_into().unwrap_or(0))
    }
}

/// `n` milliseconds.
pub const fn millis(n: i64) -> Interval {
    Interval(n)
}

/// `n` seconds.
pub const fn secs(n: i64) -> Interval {
    millis(n.saturating_mul(1000))
}

/// `n` minutes.
pub const fn minutes(n: i64) -> Interval {
    secs(n.saturating_mul(60))
}

/// `n` hours.
pub const fn hours(n: i64) -> Interval {
    minutes(n.saturating_mul(60))
}

/// `n` times 24 hours.
pub const fn days(n: i64) -> Interval {
    hours(n.saturating_mul(24))
}

/// Drops any fraction of a millisecond.
impl From<Duration> for Interval {
    fn from(duration: Duration) -> Self {
        Self(duration.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

impl ops::Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl ops::Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(days(1), "d"), (hours(1), "h"), (minutes(1), "min"), (secs(1), "s")];
        match units.into_iter().find(|(unit, _)| self.0 != 0 && self.0 % unit.0 == 0) {
            Some((unit, symbol)) => write!(f, "{} {symbol}", self.0 / unit.0),
            None => write!(f, "{} ms", self.0),
        }
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
