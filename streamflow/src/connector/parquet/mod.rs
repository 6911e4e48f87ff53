//! Parquet as a source: a [`Feed`] for records that borrow, and a [`Source`] for those that do not.

#[cfg(feature = "cluster")]
mod sharing;
mod tables;

pub(super) use tables::Tables;

use super::input::Input;
use super::place::cannot;
use super::{Connector, Place};
use crate::checkpoint::Saved;
use crate::format::{Parquet, Portion};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoParsingFeed, Lend, Parsed, UsePushTo};
use crate::source::{Batch, Remainder, Request, Row, Rows, Source, Splits, Status, Wake};
use crate::{Error, Shutdown};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::marker::PhantomData;

impl<P> Place<P> {
    /// Reads or writes Parquet. Name the record type to read; leave it out to write.
    ///
    /// Columns match the fields of a struct by name, and those of a tuple by position. No others are read.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Trip<'a> { vendor: &'a str, pickup: Timestamp, tip: Option<f64> }
    ///
    /// let trips = files("trips/*.parquet").parquet::<Trip<'_>>();
    /// ```
    pub fn parquet<T>(self) -> Connector<P, Parquet, T> {
        Connector::new(self.0, Parquet::default())
    }
}

impl<P: Input, T> Connector<P, Parquet, T> {
    fn open_tables(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        if self.reader.encoding.is_some() {
            return Err(Error::setup("`encoding` is for text: Parquet is always UTF-8"));
        }
        let name = self.reader.place.name();
        let stream = self.reader.place.open(job).map_err(|cause| cannot("read", &name, &cause))?;
        let restored = self.reader.restored.take().map(|saved| saved.get()).transpose()?;
        #[cfg(feature = "cluster")]
        let Some((stream, restored)) = self.take_share(stream, restored, splits) else { return Ok(()) };
        self.tables = Tables::open(&name, self.reader.format.clone(), stream, restored, splits)?;
        Ok(())
    }
}

/// The methods that [`Source`] and [`Feed`] have in common, for a type whose connector is at `self.$path`.
macro_rules! shared_methods {
    ($($path:tt)*) => {
        fn is_bounded(&self) -> bool {
            self$(.$path)*.reader.place.is_bounded()
        }

        /// A place that cannot is refused when it is opened, for a better reason.
        fn can_replay(&self) -> bool {
            true
        }

        fn position(&mut self) -> Result<Saved, Error> {
            self$(.$path)*.tables.position()
        }

        fn restore(&mut self, position: Saved) -> Result<(), Error> {
            self$(.$path)*.reader.restored = Some(position);
            Ok(())
        }

        fn progress(&self) -> Option<f64> {
            Some(self$(.$path)*.tables.progress())
        }

        #[cfg(feature = "cluster")]
        fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
            Some(&mut (*self)$(.$path)*)
        }

        fn describe(&self, split: &str, number: u64) -> String {
            format!("{split}, row {number}")
        }
    };
}

/// A [`Portion`] of records that own their data.
pub struct OwnedPortion<T>(Portion, PhantomData<fn() -> T>);

impl<T> Default for OwnedPortion<T> {
    fn default() -> Self {
        Self(Portion::default(), PhantomData)
    }
}

impl<T: DeserializeOwned> Batch for OwnedPortion<T> {
    type Record = T;

    fn size(&self) -> usize {
        self.0.size()
    }

    #[inline]
    fn rows(&mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        self.0.records()
    }
}

impl<P: Input, T: DeserializeOwned + Send> Source for Connector<P, Parquet, T> {
    type Record = T;
    type Batch = OwnedPortion<T>;

    shared_methods!();

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        self.reader.format.expect::<T>();
        self.open_tables(splits, job)
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        self.tables.read(&mut batch.0, request)
    }
}

/// A connector that has forgotten its record type.
pub struct ParquetFeed<P>(Connector<P, Parquet>);

impl<P: Input, T> IntoParsingFeed for Connector<P, Parquet, T> {
    type Feed = ParquetFeed<P>;

    fn expect<'de, R: Deserialize<'de>>(&mut self) {
        self.reader.format.expect::<R>();
    }

    fn into_parsing_feed(self) -> Self::Feed {
        let mut untyped = Connector::new(self.reader.place, self.reader.format);
        untyped.reader.encoding = self.reader.encoding;
        ParquetFeed(untyped)
    }
}

impl<'round, T: Deserialize<'round>> Lend<'round, Parsed<T>> for Portion {
    type Record = T;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        self.records()
    }
}

impl<P: Input> Feed for ParquetFeed<P> {
    type Batch = Portion;
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = UsePushTo;

    shared_methods!(0);

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        self.0.open_tables(splits, job)
    }

    fn read(&mut self, batch: &mut Portion, request: &mut Request<'_>) -> Result<Status, Error> {
        self.0.tables.read(batch, request)
    }

    fn size(batch: &Portion) -> usize {
        batch.size()
    }

    fn given(_: &Portion) -> Option<usize> {
        None
    }

    fn wake_on<'a>(&'a self, _: &mut Wake<'a>) {}

    fn close(&mut self, _: Shutdown) -> Remainder {
        Remainder::AtMost(0)
    }
}
