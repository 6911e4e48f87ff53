//! The runtime's view of a source, which also covers records that borrow from their batch.
//!
//! A borrowed record has no one type, since each round lends it for a new lifetime. So a [`Feed`]
//! does not name its record; its batch does, once the lifetime is known, through [`Lend`].

use super::{Batch, IntoSource, Request, Row, Rows, Source, Splits, Status, Wake};
use crate::Error;
use crate::runtime::cpu::Footprint;
use std::marker::PhantomData;

/// A [`Source`] without a record type. The methods mean the same.
#[allow(missing_docs)]
pub trait Feed {
    type Batch: Default + Send;

    fn is_bounded(&self) -> bool;
    fn open(&mut self, splits: &mut Splits) -> Result<(), Error>;
    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error>;
    fn size(batch: &Self::Batch) -> usize;
    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>);
    fn describe(&self, split: &str, number: u64) -> String;
}

/// A [`Batch`] whose records may borrow from it for `'round`.
///
/// `As` is `()` where the batch knows its record type, and [`Parsed`] where the macro supplies it.
pub trait Lend<'round, As = ()> {
    /// What the batch holds.
    type Record;

    /// See [`Batch::rows`].
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<Self::Record>>>, Error>;

    /// See [`Batch::footprint`].
    fn footprint(&self) -> Footprint {
        Footprint::NONE
    }
}

/// Asks a [`Lend`] to parse its records as `T`.
pub struct Parsed<T>(PhantomData<T>);

/// What `source(x)` needs of `x`.
pub trait IntoFeed {
    /// The feed that this becomes.
    type Feed: Feed;

    /// Makes the feed.
    fn into_feed(self) -> Self::Feed;
}

/// What `source(x)` needs of an `x` that is written with `.json::<T>()` or `.csv::<T>()`.
///
/// The feed forgets `T`, which would pin its lifetime, and lends records as [`Parsed`].
pub trait IntoParsingFeed {
    /// The feed that this becomes.
    type Feed: Feed;

    /// Makes the feed.
    fn into_parsing_feed(self) -> Self::Feed;
}

impl<S: IntoSource> IntoFeed for S {
    type Feed = S::Source;

    fn into_feed(self) -> S::Source {
        self.into_source()
    }
}

impl<S: Source> Feed for S {
    type Batch = S::Batch;

    fn is_bounded(&self) -> bool {
        Source::is_bounded(self)
    }

    fn open(&mut self, splits: &mut Splits) -> Result<(), Error> {
        Source::open(self, splits)
    }

    fn read(&mut self, batch: &mut S::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        Source::read(self, batch, request)
    }

    fn size(batch: &S::Batch) -> usize {
        batch.size()
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        Source::wake_on(self, wake);
    }

    fn describe(&self, split: &str, number: u64) -> String {
        Source::describe(self, split, number)
    }
}

impl<'round, B: Batch> Lend<'round> for B {
    type Record = B::Record;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<B::Record>>>, Error> {
        self.rows()
    }

    #[inline]
    fn footprint(&self) -> Footprint {
        Batch::footprint(self)
    }
}
