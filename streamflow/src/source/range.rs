//! A range of integers as a source. A batch is just its bounds.

use super::tally::Tally;
use super::{Batch, IntoSource, Request, Row, Rows, Source, Status, share};
use crate::Error;
use crate::checkpoint::Saved;
#[cfg(feature = "cluster")]
use crate::cluster::division::{Allotment, Divisible, Division, IN_MEMORY_BATCH};
use std::ops::{Range, RangeInclusive};

/// One impl covers every range, so that `0..10` infers as it does in a `for` loop.
pub trait Integer: Copy + Default + Ord + Send {
    fn wrapping_plus(self, count: u128) -> Self;
    fn wrapping_minus(self, count: u128) -> Self;
    fn bits(self) -> u128;
    /// How far `self` is above `lower`.
    fn distance_from(self, lower: Self) -> u128;
}

macro_rules! integer {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {
            #[inline(always)]
            fn wrapping_plus(self, count: u128) -> Self {
                self.wrapping_add(count as Self)
            }

            fn wrapping_minus(self, count: u128) -> Self {
                self.wrapping_sub(count as Self)
            }

            fn bits(self) -> u128 {
                self as u128
            }

            fn distance_from(self, lower: Self) -> u128 {
                self.abs_diff(lower) as u128
            }
        }
    )*};
}
integer!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// Both the source and its batch.
#[derive(Default)]
pub struct Count<T> {
    next: T,
    left: u128,
    given: u128,
}

impl<T: Integer> Count<T> {
    fn skip(&mut self, count: u128) {
        *self =
            Self { next: self.next.wrapping_plus(count), left: self.left - count, given: self.given + count };
    }

    fn tally(&self) -> Tally {
        let start = self.next.wrapping_minus(self.given).bits();
        Tally { read: self.given, length: Some(self.given + self.left), start: Some(start) }
    }
}

impl<T: Integer> Batch for Count<T> {
    type Record = T;

    fn size(&self) -> usize {
        self.left as usize
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        let Self { next, left, .. } = std::mem::take(self);
        let rows = (0..left as u32).map(move |offset| (offset, Ok(next.wrapping_plus(offset.into()))));
        Ok(Rows { first_number: None, rows })
    }
}

impl<T: Integer> Source for Count<T> {
    type Record = T;
    type Batch = Self;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Self, request: &mut Request<'_>) -> Result<Status, Error> {
        let taken = self.left.min(request.limit as u128).min(u32::MAX.into());
        *batch = Self { next: self.next, left: taken, given: 0 };
        self.skip(taken);
        Ok(if self.left == 0 { Status::End } else { Status::More })
    }

    fn can_replay(&self) -> bool {
        true
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&self.tally())
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.skip(self.tally().distance_to(&position)?);
        Ok(())
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn Divisible> {
        Some(self)
    }

    fn progress(&self) -> Option<f64> {
        Some(share(self.given as f64, self.left as f64))
    }
}

#[cfg(feature = "cluster")]
impl<T: Integer> Divisible for Count<T> {
    fn allotment(&self) -> Allotment {
        let (start, end, first_number) =
            (self.given, self.given + self.left, (self.given as u64).wrapping_add(1));
        let division = Division::Ranges { start, end, first_number, most: IN_MEMORY_BATCH };
        Allotment { division, print: self.next.bits() as u64, is_empty: false }
    }

    fn aim(&mut self, at: u128) {
        *self = Self { next: self.next.wrapping_minus(self.given), left: self.given + self.left, given: 0 };
        self.skip(at);
    }
}

impl<T: Integer> IntoSource for Range<T> {
    type Record = T;
    type Source = Count<T>;

    fn into_source(self) -> Count<T> {
        Count { next: self.start, left: self.end.max(self.start).distance_from(self.start), given: 0 }
    }
}

impl<T: Integer> IntoSource for RangeInclusive<T> {
    type Record = T;
    type Source = Count<T>;

    fn into_source(self) -> Count<T> {
        let left =
            if self.is_empty() { 0 } else { self.end().distance_from(*self.start()).saturating_add(1) };
        Count { next: *self.start(), left, given: 0 }
    }
}
