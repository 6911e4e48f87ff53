//! A connector as a [`Source`], for records that own their data.

use super::TextBatch;
use crate::checkpoint::Saved;
use crate::connector::Connector;
use crate::connector::input::Input;
use crate::format::{Format, Parse};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, Lend, Parsed};
use crate::source::{Batch, Remainder, Request, Row, Rows, Source, Splits, Status, Wake};
use crate::{Error, Shutdown};
use serde::de::DeserializeOwned;
use std::marker::PhantomData;

/// A [`TextBatch`] of records that own their data.
pub struct OwnedBatch<F: Format, T>(TextBatch<F>, PhantomData<fn() -> T>);

impl<F: Format, T> Default for OwnedBatch<F, T> {
    fn default() -> Self {
        Self(TextBatch::default(), PhantomData)
    }
}

impl<F: Parse, T: DeserializeOwned> Batch for OwnedBatch<F, T> {
    type Record = T;

    fn size(&self) -> usize {
        self.0.size()
    }

    fn given(&self) -> Option<usize> {
        Some(self.0.given)
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        Lend::<Parsed<T>>::lend(&mut self.0)
    }
}

impl<P: Input, F: Parse, T: DeserializeOwned + Send> Source for Connector<P, F, T> {
    type Record = T;
    type Batch = OwnedBatch<F, T>;

    fn is_bounded(&self) -> bool {
        self.reader.is_bounded()
    }

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        self.reader.format.expect::<T>();
        self.reader.open(splits, job)
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        self.reader.read(&mut batch.0, request)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.reader.wake_on(wake);
    }

    fn can_replay(&self) -> bool {
        self.reader.can_replay()
    }

    fn position(&mut self) -> Result<Saved, Error> {
        self.reader.position()
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.reader.restore(position)
    }

    fn close(&mut self, how: Shutdown) -> Remainder {
        self.reader.close(how)
    }

    fn progress(&self) -> Option<f64> {
        self.reader.progress()
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(&mut self.reader)
    }

    fn describe(&self, split: &str, number: u64) -> String {
        self.reader.describe(split, number)
    }
}
