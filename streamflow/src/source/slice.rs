//! A slice as a source of references. Reading only splits it, so nothing is copied.

#[cfg(feature = "cluster")]
pub(crate) mod mirrored;

use super::tally::Tally;
use super::{Batch, IntoSource, Request, Row, Rows, Source, Status, share};
use crate::Error;
use crate::checkpoint::Saved;
use crate::cpu::{self, Footprint};

/// The source: what is left to read, and how long it all was.
pub struct Unread<'a, T>(&'a [T], usize);

impl<T> Unread<'_, T> {
    fn tally(&self) -> Tally {
        Tally { read: (self.1 - self.0.len()) as u128, length: Some(self.1 as u128), start: None }
    }
}

pub struct Slice<'a, T>(&'a [T]);

impl<T> Default for Slice<'_, T> {
    fn default() -> Self {
        Self(&[])
    }
}

impl<'a, T: Sync> Batch for Slice<'a, T> {
    type Record = &'a T;

    fn size(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<&'a T>>>, Error> {
        Ok(Rows { first_number: None, rows: Indexed { records: std::mem::take(&mut self.0), next: 0 } })
    }

    #[inline]
    fn footprint(&self) -> Footprint {
        Footprint::of(self.0)
    }
}

/// One counter serves as index and offset, which saves a register and lets a loop be vectorized.
struct Indexed<'a, T> {
    records: &'a [T],
    next: usize,
}

impl<'a, T> Iterator for Indexed<'a, T> {
    type Item = Row<&'a T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let record = self.records.get(self.next)?;
        // A prefetch would keep a loop over plain numbers from being vectorized.
        if size_of::<T>() > 8 {
            cpu::prefetch_past(record, 2048);
        }
        self.next += 1;
        Some(((self.next - 1) as u32, Ok(record)))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.records.len().saturating_sub(self.next);
        (left, Some(left))
    }
}

impl<'a, T: Sync> Source for Unread<'a, T> {
    type Record = &'a T;
    type Batch = Slice<'a, T>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        (batch.0, self.0) = self.0.split_at(request.limit.min(self.0.len()));
        Ok(if self.0.is_empty() { Status::End } else { Status::More })
    }

    fn can_replay(&self) -> bool {
        true
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&self.tally())
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.0 = &self.0[self.tally().distance_to(&position)? as usize..];
        Ok(())
    }

    fn progress(&self) -> Option<f64> {
        Some(share((self.1 - self.0.len()) as f64, self.0.len() as f64))
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }
}

#[cfg(feature = "cluster")]
impl<T> crate::cluster::division::Divisible for Unread<'_, T> {
    fn allotment(&self) -> crate::cluster::division::Allotment {
        crate::cluster::division::Allotment::whole(self.1)
    }
}

impl<'a, T: Sync> IntoSource for &'a [T] {
    type Record = &'a T;
    type Source = Unread<'a, T>;

    fn into_source(self) -> Self::Source {
        Unread(self, self.len())
    }
}

impl<'a, T: Sync> IntoSource for &'a Vec<T> {
    type Record = &'a T;
    type Source = Unread<'a, T>;

    fn into_source(self) -> Self::Source {
        Unread(self, self.len())
    }
}

impl<'a, T: Sync, const N: usize> IntoSource for &'a [T; N] {
    type Record = &'a T;
    type Source = Unread<'a, T>;

    fn into_source(self) -> Self::Source {
        Unread(self, self.len())
    }
}
