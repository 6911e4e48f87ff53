//! A slice as a source of references. Reading only splits it, so nothing is copied.

use super::{Batch, IntoSource, Request, Row, Rows, Source, Status};
use crate::Error;

/// Both the source and its batch.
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
        Ok(Rows::counted(std::mem::take(&mut self.0).iter()))
    }
}

impl<'a, T: Sync> Source for Slice<'a, T> {
    type Record = &'a T;
    type Batch = Self;

    fn is_bounded(&self) -> bool {
        true
    }

    fn read(&mut self, batch: &mut Self, request: &mut Request<'_>) -> Result<Status, Error> {
        (batch.0, self.0) = self.0.split_at(request.limit.min(self.0.len()));
        Ok(if self.0.is_empty() { Status::End } else { Status::More })
    }
}

impl<'a, T: Sync> IntoSource for &'a [T] {
    type Record = &'a T;
    type Source = Slice<'a, T>;

    fn into_source(self) -> Self::Source {
        Slice(self)
    }
}

impl<'a, T: Sync> IntoSource for &'a Vec<T> {
    type Record = &'a T;
    type Source = Slice<'a, T>;

    fn into_source(self) -> Self::Source {
        Slice(self)
    }
}

impl<'a, T: Sync, const N: usize> IntoSource for &'a [T; N] {
    type Record = &'a T;
    type Source = Slice<'a, T>;

    fn into_source(self) -> Self::Source {
        Slice(self)
    }
}
