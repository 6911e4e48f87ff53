//! Which times of one stream a record of the other can be paired with.
//!
//! Offsets are wider than times, so the answer is exact at both ends of `i64`.

use crate::error::{Error, Flow};
use crate::time::Interval;
use std::ops::{Bound, RangeInclusive};
use std::time::Duration;

/// Further than any two times are apart.
const UNLIMITED: i128 = 1 << 65;
/// Times and offsets that are nearer to zero than this can be added as they are.
const NARROW: i64 = 1 << 62;

/// A bound of `interval_join` that leaves out records exactly this far apart.
///
/// ```
/// use std::ops::Bound;
/// use streamflow::{excluded, time::secs};
///
/// assert_eq!(excluded(secs(5)), Bound::Excluded(secs(5)));
/// ```
pub fn excluded(offset: impl Into<Interval>) -> Bound<Interval> {
    Bound::Excluded(offset.into())
}

/// What `interval_join` accepts as a bound.
#[diagnostic::on_unimplemented(
    message = "a bound of `interval_join` is a length of time, not `{Self}`",
    label = "expected a length of time",
    note = "write `secs(-5)` or `hours(2)`, or `excluded(hours(2))` to leave out the bound itself"
)]
pub trait JoinBound {
    fn bound(&self) -> Bound<Interval>;
}

macro_rules! join_bound {
    ($($length:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl JoinBound for $length {
            #[inline]
            fn bound(&self) -> Bound<Interval> {
                Bound::Included((*self).into())
            }
        }
    )+};
}

join_bound!(Interval, Duration);

// One impl only, so that a bare `Bound::Unbounded` infers its type.
#[diagnostic::do_not_recommend]
impl JoinBound for Bound<Interval> {
    #[inline]
    fn bound(&self) -> Self {
        *self
    }
}

/// Refuses reversed bounds. Equal ones pass even if excluded, as they do in Flink.
pub(super) fn check_bounds(lower: Bound<Interval>, upper: Bound<Interval>) -> Flow {
    use Bound::{Excluded, Included};
    match (lower, upper) {
        (Included(lower) | Excluded(lower), Included(upper) | Excluded(upper)) if lower > upper => {
            Err(Error::setup(format!(
                "the lower bound of `interval_join`, {lower}, is above its upper bound, {upper}; \
                 a pair needs `left + lower <= right <= left + upper`, so swap them"
            )))
        }
        _ => Ok(()),
    }
}

/// The least and the greatest that a right record's time may exceed a left one's by.
#[derive(Clone, Copy)]
pub struct Reach {
    lower: i128,
    upper: i128,
    /// How many times from `-NARROW` on need no wide arithmetic: all below `NARROW`, or none.
    narrow_times: u64,
}

impl Reach {
    #[inline]
    pub(super) fn between(lower: Bound<Interval>, upper: Bound<Interval>) -> Self {
        // `Interval::MAX` means "no limit", and so does its negative.
        let offset = |bound: Bound<Interval>, outwards: i128| {
            let offset = match bound {
                Bound::Included(limit) => i128::from(limit.as_millis()),
                Bound::Excluded(limit) => i128::from(limit.as_millis()) - outwards,
                Bound::Unbounded => return outwards * UNLIMITED,
            };
            if offset * outwards >= i64::MAX.into() { outwards * UNLIMITED } else { offset }
        };
        let (lower, upper) = (offset(lower, -1), offset(upper, 1));
        let is_narrow = lower.abs().max(upper.abs()) < NARROW.into();
        Self { lower, upper, narrow_times: if is_narrow { NARROW.abs_diff(-NARROW) } else { 0 } }
    }

    /// For `Operator::shape`.
    pub(super) fn shape(self) -> String {
        format!("from {} to {} ms", self.lower, self.upper)
    }

    /// Up to `distance` either way.
    #[inline]
    pub(super) fn within(distance: Interval) -> Self {
        Self::between(Bound::Included(-distance), Bound::Included(distance))
    }

    /// The times of the right records that match a left record at `time`.
    #[inline(always)]
    pub(super) fn rights(self, time: i64) -> RangeInclusive<i64> {
        self.around(time, self.lower, self.upper)
    }

    /// The times of the left records that match a right record at `time`.
    #[inline(always)]
    pub(super) fn lefts(self, time: i64) -> RangeInclusive<i64> {
        self.around(time, -self.upper, -self.lower)
    }

    #[inline(always)]
    fn around(self, time: i64, from: i128, to: i128) -> RangeInclusive<i64> {
        if (time.wrapping_add(NARROW) as u64) < self.narrow_times {
            return time + from as i64..=time + to as i64;
        }
        std::hint::cold_path();
        let (first, last) = (i128::from(time) + from, i128::from(time) + to);
        let is_beyond = first > i64::MAX.into() || last < i64::MIN.into();
        if is_beyond { RangeInclusive::new(i64::MAX, i64::MIN) } else { clamp(first)..=clamp(last) }
    }

    /// The earliest left and right times that a record at `time` or later can match.
    #[inline]
    pub(super) fn horizons(self, time: i64) -> [i64; 2] {
        [clamp(i128::from(time) - self.upper), clamp(i128::from(time) + self.lower)]
    }
}

#[inline(always)]
fn clamp(time: i128) -> i64 {
    time.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
