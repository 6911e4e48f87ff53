//! What can be compared. Every order here is total, floats included.

use crate::time::{Interval, Timestamp};
use std::cmp::{Ordering, Reverse};

/// What `min`, `max`, `min_by`, `max_by` and `top` compare.
///
/// Numbers, text, times, and tuples, `Vec`s, `Option`s and `Reverse`s of them all are. NaN is
/// greater than every other float, and `None` is skipped. For a type of your own, the impl is empty;
/// for another crate's, wrap the value in [`ByOrd`].
///
/// ```
/// use streamflow::aggregate::Ordered;
///
/// #[derive(Clone, PartialEq, PartialOrd)]
/// enum Level {
///     Info,
///     Error,
/// }
///
/// impl Ordered for Level {}
///
/// assert!(Level::Error.order(&Level::Info).is_gt());
/// assert!(f64::NAN.order(&f64::INFINITY).is_gt());
/// ```
pub trait Ordered: PartialOrd + Clone + Send {
    /// Whether values that tie are the same in every way, so that it does not matter which is kept.
    #[doc(hidden)]
    const EXACT: bool = false;

    /// A total order. By default it is that of `PartialOrd`, with values unequal to themselves last.
    #[inline(always)]
    fn order(&self, other: &Self) -> Ordering {
        let is_nan = |value: &Self| value.partial_cmp(value).is_none();
        self.partial_cmp(other).unwrap_or_else(|| is_nan(self).cmp(&is_nan(other)))
    }

    /// Whether this stands for no value, as `None` does, and so loses to every value.
    #[inline(always)]
    fn is_missing(&self) -> bool {
        false
    }
}

/// Makes any `Ord` value [`Ordered`].
///
/// ```
/// use std::path::PathBuf;
/// use streamflow::aggregate::{ByOrd, Ordered};
///
/// assert!(ByOrd(PathBuf::from("a")).order(&ByOrd(PathBuf::from("b"))).is_lt());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct ByOrd<T>(pub T);

impl<T: Ord + Clone + Send> Ordered for ByOrd<T> {}

macro_rules! ordered {
    (exact: $exact:literal, $($value:ty),+) => {$(
        impl Ordered for $value {
            const EXACT: bool = $exact;
        }
    )+};
}

ordered!(exact: true, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, bool, char);
ordered!(exact: true, String, &str, Box<str>, std::sync::Arc<str>, std::borrow::Cow<'_, str>);
ordered!(exact: true, Timestamp, Interval, std::time::Duration, std::time::SystemTime, std::time::Instant);
ordered!(exact: true, jiff::Timestamp, jiff::SignedDuration);
ordered!(exact: true, jiff::civil::Date, jiff::civil::Time, jiff::civil::DateTime);
ordered!(exact: false, jiff::ZonedDateTime);
#[cfg(feature = "chrono")]
ordered!(exact: true, chrono::NaiveDate, chrono::NaiveTime, chrono::NaiveDateTime, chrono::TimeDelta);

#[cfg(feature = "chrono")]
impl<Z: chrono::TimeZone<Offset: Send>> Ordered for chrono::DateTime<Z> {}

macro_rules! floats {
    ($($float:ty)+) => {$(
        impl Ordered for $float {
            const EXACT: bool = true;

            /// Zeros and NaNs go by their bits, so that floats tie only when they are identical.
            #[inline(always)]
            fn order(&self, other: &Self) -> Ordering {
                let tie_breaker = |value: &Self| (value.is_nan(), value.to_bits().cast_signed());
                if self < other {
                    Ordering::Less
                } else if self > other {
                    Ordering::Greater
                } else {
                    tie_breaker(self).cmp(&tie_breaker(other))
                }
            }
        }
    )+};
}

floats!(f32 f64);

macro_rules! wrapper {
    ($wrapper:ty $(where V: $bound:ident)?, |$value:ident| $inner:expr $(, $adjust:ident)?) => {
        impl<V: Ordered $(+ $bound)?> Ordered for $wrapper {
            const EXACT: bool = V::EXACT;

            #[inline(always)]
            fn order(&self, other: &Self) -> Ordering {
                let [this, other]: [&V; 2] = [self, other].map(|$value| $inner);
                this.order(other)$(.$adjust())?
            }

            #[inline(always)]
            fn is_missing(&self) -> bool {
                let $value = self;
                V::is_missing($inner)
            }
        }
    };
}

wrapper!(&V where V: Sync, |value| *value);
wrapper!(std::num::Wrapping<V>, |value| &value.0);
wrapper!(Reverse<V>, |value| &value.0, reverse);

impl<V: Ordered> Ordered for Option<V> {
    const EXACT: bool = V::EXACT;

    #[inline(always)]
    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Some(this), Some(other)) => this.order(other),
            _ => self.is_some().cmp(&other.is_some()),
        }
    }

    #[inline(always)]
    fn is_missing(&self) -> bool {
        self.as_ref().is_none_or(V::is_missing)
    }
}

#[inline]
fn order_slices<V: Ordered>(this: &[V], other: &[V]) -> Ordering {
    let difference =
        this.iter().zip(other).map(|(this, other)| this.order(other)).find(|order| order.is_ne());
    difference.unwrap_or(this.len().cmp(&other.len()))
}

impl<V: Ordered> Ordered for Vec<V> {
    const EXACT: bool = V::EXACT;

    #[inline]
    fn order(&self, other: &Self) -> Ordering {
        order_slices(self, other)
    }
}

impl<V: Ordered, const N: usize> Ordered for [V; N] {
    const EXACT: bool = V::EXACT;

    #[inline]
    fn order(&self, other: &Self) -> Ordering {
        order_slices(self, other)
    }
}

macro_rules! ordered_tuple {
    ($($value:ident $index:tt)+) => {
        impl<$($value: Ordered),+> Ordered for ($($value,)+) {
            const EXACT: bool = $($value::EXACT)&&+;

            #[inline(always)]
            fn order(&self, other: &Self) -> Ordering {
                Ordering::Equal$(.then_with(|| self.$index.order(&other.$index)))+
            }
        }
    };
}
for_each_tuple!(ordered_tuple);

/// Which end of the order wins, and whether the later of two equals does.
pub trait Goal: Sync {
    const BETTER: Ordering;
    const LATER_WINS_TIES: bool;

    /// Whether a value takes the place of one that arrived before it.
    #[inline(always)]
    fn displaces<V: Ordered>(later: &V, earlier: &V) -> bool {
        match (later.is_missing(), earlier.is_missing()) {
            (false, true) => true,
            (true, false) => false,
            _ if Self::LATER_WINS_TIES => later.order(earlier) != Self::BETTER.reverse(),
            _ => later.order(earlier) == Self::BETTER,
        }
    }
}

pub struct Least<const LAST: bool = false>;

impl<const LAST: bool> Goal for Least<LAST> {
    const BETTER: Ordering = Ordering::Less;
    const LATER_WINS_TIES: bool = LAST;
}

pub struct Greatest<const LAST: bool = false>;

impl<const LAST: bool> Goal for Greatest<LAST> {
    const BETTER: Ordering = Ordering::Greater;
    const LATER_WINS_TIES: bool = LAST;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending<V: Ordered>(values: &[V]) {
        for (i, this) in values.iter().enumerate() {
            values.iter().enumerate().for_each(|(j, other)| assert_eq!(this.order(other), i.cmp(&j)));
        }
    }

    #[test]
    fn nan_of_either_sign_is_greatest_wherever_it_is_nested() {
        #[derive(Clone, PartialEq, PartialOrd)]
        struct Celsius(f64);
        impl Ordered for Celsius {}

        assert_ascending(&[f64::NEG_INFINITY, -0.0, 0.0, f64::INFINITY, -f64::NAN, f64::NAN]);
        assert_ascending(&[(0, f32::NAN), (1, 2.0), (1, f32::NAN)]);
        assert_ascending(&[vec![], vec![1.0], vec![1.0, 0.0], vec![f64::NAN]]);
        assert_ascending(&[Reverse(f64::NAN), Reverse(2.0), Reverse(1.0)]);
        assert_ascending(&[Celsius(-3.0), Celsius(f64::INFINITY), Celsius(f64::NAN)]);
    }

    #[test]
    fn none_loses_in_both_directions() {
        assert!(<Least>::displaces(&Some(9), &None) && !<Least>::displaces(&None, &Some(9)));
        assert!(<Greatest>::displaces(&Reverse(Some(9)), &Reverse(None)));
        assert!(!Greatest::<true>::displaces(&None, &Some(9)));
    }
}
