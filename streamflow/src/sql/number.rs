//! The numeric types, and the type in which two of them meet.

use super::column::columns;
use crate::aggregate::Ordered;
use crate::aggregate::number::Scalar;
use crate::{Error, ErrorKind};
use std::any::type_name;
use std::fmt::Display;

/// An integer of any type, as `low + wraps * 2^128`. Only a large `u128` wraps.
pub type Wide = (i128, i64);

pub trait Number: Copy + Default + Display + Ordered {
    /// Itself, with `isize` and `usize` as 64 bits.
    type Fixed: Number;
    /// What it counts as in arithmetic, where a difference may be negative.
    type Signed: Number;
    type Sum: Number + Scalar;

    const IS_FLOAT: bool;

    /// Only for an integer.
    fn wide(self) -> Wide;
    fn float(self) -> f64;
    fn from_wide(wide: Wide) -> Option<Self>;
    /// Cuts off the fraction for an integer, and rounds for a float.
    fn from_float(float: f64) -> Option<Self>;

    #[inline(always)]
    fn convert<N: Number>(self) -> Result<N, Error> {
        let converted = if Self::IS_FLOAT { N::from_float(self.float()) } else { N::from_wide(self.wide()) };
        converted.ok_or_else(|| overflow::<N>(self))
    }
}

pub trait Integer: Number {}

pub trait Float: Number {}

#[cold]
#[inline(never)]
pub(super) fn overflow<N>(what: impl Display) -> Error {
    Error::of(ErrorKind::Overflow, format!("{what} does not fit in `{}`", type_name::<N>()))
}

macro_rules! integers {
    ($($integer:ident: $fixed:ident $signed:ident $sum:ident,)+) => {$(
        impl Number for $integer {
            type Fixed = $fixed;
            type Signed = $signed;
            type Sum = $sum;

            const IS_FLOAT: bool = false;

            #[inline(always)]
            fn wide(self) -> Wide {
                (self as i128, i64::from(i128::try_from(self).is_err()))
            }

            #[inline(always)]
            fn float(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn from_wide(wide: Wide) -> Option<Self> {
                Some(wide.0 as Self).filter(|narrow| narrow.wide() == wide)
            }

            #[inline]
            fn from_float(float: f64) -> Option<Self> {
                let past_the_greatest = (Self::MAX / 2 + 1) as f64 * 2.0;
                (Self::MIN as f64..past_the_greatest).contains(&float.trunc()).then_some(float as Self)
            }
        }

        impl Integer for $integer {}

        columns!([] &$integer: |number| $integer { **number });
    )+};
}

integers! {
    i8: i8 i8 i8,
    i16: i16 i16 i16,
    i32: i32 i32 i32,
    i64: i64 i64 i64,
    isize: i64 i64 i64,
    i128: i128 i128 i128,
    u8: u8 i16 u64,
    u16: u16 i32 u64,
    u32: u32 i64 u64,
    u64: u64 i64 u64,
    usize: u64 i64 u64,
    u128: u128 i128 u128,
}

macro_rules! floats {
    ($($float:ident)+) => {$(
        impl Number for $float {
            type Fixed = Self;
            type Signed = Self;
            type Sum = Self;

            const IS_FLOAT: bool = true;

            fn wide(self) -> Wide {
                unreachable!("a float is not an integer")
            }

            #[inline(always)]
            fn float(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn from_wide((low, wraps): Wide) -> Option<Self> {
                Some(match (wraps, i64::try_from(low)) {
                    (0, Ok(short)) => short as Self,
                    (0, _) => low as Self,
                    _ => (low as f64 + wraps as f64 * u128::MAX as f64) as Self,
                })
            }

            #[inline(always)]
            fn from_float(float: f64) -> Option<Self> {
                Some(float as Self).filter(|rounded| rounded.is_finite() || !float.is_finite())
            }
        }

        impl Float for $float {}

        columns!([] &$float: |number| $float { **number });
    )+};
}

floats!(f32 f64);

/// The narrowest type with the range of both.
pub trait Wider<N> {
    type Output: Number;
}

pub type Widest<A, B> = <A as Wider<B>>::Output;

macro_rules! wider {
    (@row $row:ident [$($column:ident)+] [$($output:tt)+]) => { $(wider!(@cell $row $column $output);)+ };
    (@cell $row:ident $column:ident -) => {};
    (@cell $row:ident $column:ident $output:ident) => {
        impl Wider<$column> for $row {
            type Output = $output;
        }
    };
    ($columns:tt $($row:ident $outputs:tt)+) => { $(wider!(@row $row $columns $outputs);)+ };
}

wider! {
         [i8   i16  i32  i64  i128 u8   u16  u32  u64  u128 f32 f64]
    i8   [i8   i16  i32  i64  i128 i16  i32  i64  i128 -    f32 f64]
    i16  [i16  i16  i32  i64  i128 i16  i32  i64  i128 -    f32 f64]
    i32  [i32  i32  i32  i64  i128 i32  i32  i64  i128 -    f32 f64]
    i64  [i64  i64  i64  i64  i128 i64  i64  i64  i128 -    f32 f64]
    i128 [i128 i128 i128 i128 i128 i128 i128 i128 i128 -    f32 f64]
    u8   [i16  i16  i32  i64  i128 u8   u16  u32  u64  u128 f32 f64]
    u16  [i32  i32  i32  i64  i128 u16  u16  u32  u64  u128 f32 f64]
    u32  [i64  i64  i64  i64  i128 u32  u32  u32  u64  u128 f32 f64]
    u64  [i128 i128 i128 i128 i128 u64  u64  u64  u64  u128 f32 f64]
    u128 [-    -    -    -    -    u128 u128 u128 u128 u128 f32 f64]
    f32  [f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32 f64]
    f64  [f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64 f64]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_keep_the_value_or_fail() {
        assert_eq!(u128::MAX.convert::<u128>().unwrap(), u128::MAX);
        assert!(u128::MAX.convert::<i128>().is_err() && (-1).convert::<u128>().is_err());
        assert_eq!(u128::MAX.convert::<f64>().unwrap(), u128::MAX as f64);
        assert_eq!((255.9.convert::<u8>().unwrap(), (-0.9).convert::<u8>().unwrap()), (255, 0));
        assert_eq!((i64::MIN as f64).convert::<i64>().unwrap(), i64::MIN);
        for float in [i64::MAX as f64, f64::NAN, f64::INFINITY] {
            assert_eq!(float.convert::<i64>().unwrap_err().kind(), ErrorKind::Overflow);
        }
        assert!(1e300.convert::<f32>().is_err() && f64::INFINITY.convert::<f32>().is_ok());
    }
}
