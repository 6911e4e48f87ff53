//! What can be summed, and the accumulators that do it.
//!
//! A wide integer accumulator holds the true sum, however far out of range. So whether a sum
//! overflows depends on its terms alone, and not on their order or grouping.

use crate::{Error, ErrorKind};
use std::num::Wrapping;

/// What `sum` and `mean` take: an integer, a float, a `Wrapping` integer, or an `Option` of one.
///
/// `None` is skipped. The trait is for bounds in generic code, and cannot be implemented.
///
/// ```
/// use streamflow::aggregate::Number;
///
/// fn takes<N: Number>(_: N) {}
/// takes(1.5);
/// takes(Some(std::num::Wrapping(7u8)));
/// ```
pub trait Number: Copy + sealed::Sealed {
    /// The type of a sum: the number itself, without any `Option` or reference around it.
    type Sum: Scalar;

    #[doc(hidden)]
    const IS_OPTIONAL: bool = false;

    #[doc(hidden)]
    fn term(self) -> Option<Self::Sum>;
}

mod sealed {
    pub trait Sealed {}
}

impl<N: Number> sealed::Sealed for Option<N> {}

impl<N: Number> Number for Option<N> {
    type Sum = N::Sum;

    const IS_OPTIONAL: bool = true;

    #[inline(always)]
    fn term(self) -> Option<N::Sum> {
        self?.term()
    }
}

impl<N: Number> sealed::Sealed for &N {}

impl<N: Number> Number for &N {
    type Sum = N::Sum;

    const IS_OPTIONAL: bool = N::IS_OPTIONAL;

    #[inline(always)]
    fn term(self) -> Option<N::Sum> {
        (*self).term()
    }
}

/// A number with nothing around it. Its default is zero.
pub trait Scalar: Copy + Default + Send {
    /// A sum that cannot overflow.
    type Wide: Copy + Default + Send;
    /// What a mean adds up, which neither wraps nor rounds more than an `f64` does.
    type ForMean: Average;

    /// Whether addition is associative.
    const EXACT: bool;

    fn plus(self, other: Self) -> Result<Self, Error>;
    fn widen(self) -> Self::Wide;
    fn add_wide(total: &mut Self::Wide, other: Self::Wide);
    fn narrow(total: Self::Wide) -> Result<Self, Error>;
    fn for_mean(self) -> Self::ForMean;
}

/// A number whose wide sum can be divided.
pub trait Average: Scalar {
    fn to_float(total: Self::Wide) -> f64;
}

#[cold]
#[inline(never)]
fn overflow(type_name: &str) -> Error {
    let advice = "convert the values to a wider type or a float, or to `Wrapping` if the sum should wrap";
    Error::of(ErrorKind::Overflow, format!("the sum does not fit in `{type_name}`; {advice}"))
}

macro_rules! number {
    ($number:ty) => {
        impl sealed::Sealed for $number {}

        impl Number for $number {
            type Sum = Self;

            #[inline(always)]
            fn term(self) -> Option<Self> {
                Some(self)
            }
        }
    };
}

/// A number whose `+` never fails, and which is thus its own accumulator.
macro_rules! infallible {
    ($number:ty, exact: $exact:literal, |$value:ident| -> $mean:ty { $for_mean:expr }) => {
        number!($number);

        impl Scalar for $number {
            type Wide = Self;
            type ForMean = $mean;

            const EXACT: bool = $exact;

            #[inline(always)]
            fn plus(self, other: Self) -> Result<Self, Error> {
                Ok(self + other)
            }

            #[inline(always)]
            fn widen(self) -> Self {
                self
            }

            #[inline(always)]
            fn add_wide(total: &mut Self, other: Self) {
                *total += other;
            }

            #[inline(always)]
            fn narrow(total: Self) -> Result<Self, Error> {
                Ok(total)
            }

            #[inline(always)]
            fn for_mean(self) -> $mean {
                let $value = self;
                $for_mean
            }
        }
    };
}

infallible!(f32, exact: false, |value| -> f64 { value.into() });
infallible!(f64, exact: false, |value| -> f64 { value });

impl Average for f64 {
    #[inline(always)]
    fn to_float(total: f64) -> f64 {
        total
    }
}

macro_rules! integers {
    ($($integer:ident)+) => {$(
        number!($integer);
        infallible!(Wrapping<$integer>, exact: true, |value| -> $integer { value.0 });

        impl Scalar for $integer {
            /// The wrapped sum, and how many times it has wrapped upwards less the times downwards.
            type Wide = (Self, i64);
            type ForMean = Self;

            const EXACT: bool = true;

            #[inline(always)]
            fn plus(self, other: Self) -> Result<Self, Error> {
                self.checked_add(other).ok_or_else(|| overflow(stringify!($integer)))
            }

            #[inline(always)]
            fn widen(self) -> (Self, i64) {
                (self, 0)
            }

            #[inline(always)]
            fn add_wide((low, wraps): &mut (Self, i64), (term, term_wraps): (Self, i64)) {
                let (sum, wrapped) = low.overflowing_add(term);
                *low = sum;
                *wraps += term_wraps;
                // The mean of a short type wraps too often for a branch to be predicted.
                if Self::BITS < 32 || wrapped {
                    *wraps += i64::from(wrapped) * if Self::MIN == 0 || term > 0 { 1 } else { -1 };
                }
            }

            #[inline(always)]
            fn narrow((low, wraps): (Self, i64)) -> Result<Self, Error> {
                if wraps == 0 { Ok(low) } else { Err(overflow(stringify!($integer))) }
            }

            #[inline(always)]
            fn for_mean(self) -> Self {
                self
            }
        }

        impl Average for $integer {
            #[inline(always)]
            fn to_float((low, wraps): (Self, i64)) -> f64 {
                const SPAN: f64 = (1u128 << ($integer::BITS - 1)) as f64 * 2.0;
                low as f64 + wraps as f64 * SPAN
            }
        }
    )+};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[cfg(test)]
mod tests {
    use super::*;

    fn total<N: Scalar>(terms: &[N]) -> N::Wide {
        let mut total = Default::default();
        terms.iter().for_each(|term| N::add_wide(&mut total, term.widen()));
        total
    }

    #[test]
    fn a_wide_sum_is_the_true_sum_in_any_grouping() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let terms: Vec<i8> = (0..random.usize(..12)).map(|_| random.i8(..)).collect();
            let truth: i64 = terms.iter().copied().map(i64::from).sum();
            let (first, second) = terms.split_at(random.usize(..=terms.len()));
            let mut grouped = total(second);
            i8::add_wide(&mut grouped, total(first));
            assert_eq!(grouped, total(&terms));
            assert_eq!(i8::narrow(grouped).ok(), i8::try_from(truth).ok());
            assert_eq!(i8::to_float(grouped), truth as f64);
        }
    }

    #[test]
    fn the_widest_types_go_out_of_range_and_come_back() {
        assert_eq!(i128::narrow(total(&[i128::MAX, i128::MAX, i128::MIN])).unwrap(), i128::MAX - 1);
        assert_eq!(i64::narrow(total(&[i64::MIN, -1, 1])).unwrap(), i64::MIN);
        assert_eq!(u128::narrow(total(&[u128::MAX, 1])).unwrap_err().kind(), ErrorKind::Overflow);
        assert_eq!(u128::to_float(total(&[u128::MAX; 4])), u128::MAX as f64 * 4.0);
    }
}
