//! The runtime's view of a source, which also covers records that borrow from their batch.
//!
//! A borrowed record has no one type, since each round lends it for a new lifetime. So a [`Feed`]
//! does not name its record; its batch does, once the lifetime is known, through [`Lend`].

use super::{Batch, InputId, IntoSource, Remainder, Request, Row, Rows, Source, Splits, Status, Wake};
use crate::Error;
use crate::Shutdown;
use crate::checkpoint::Saved;
use crate::cpu::Footprint;
use crate::sink::JobInfo;
use crate::time::clock::Mark;
use std::any::Any;
use std::marker::PhantomData;

/// A [`Source`] without a record type. The methods mean the same.
#[allow(missing_docs)]
pub trait Feed {
    type Batch: Default + Send;
    /// What `push` takes, if this is a job's only source.
    type Pushed;
    /// What it takes if this comes after a source that takes an `Earlier`.
    type PushedAfter<Earlier>;

    fn is_bounded(&self) -> bool;
    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error>;
    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error>;
    fn size(batch: &Self::Batch) -> usize;
    fn given(batch: &Self::Batch) -> Option<usize>;
    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>);
    fn close(&mut self, how: Shutdown) -> Remainder;
    fn progress(&self) -> Option<f64>;
    fn describe(&self, split: &str, number: u64) -> String;

    fn can_replay(&self) -> bool {
        false
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&())
    }

    fn restore(&mut self, _position: Saved) -> Result<(), Error> {
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn input_id(&self) -> Option<InputId> {
        None
    }

    fn swap_buffer(_batch: &mut Self::Batch, _records: &mut dyn Any) {}

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        None
    }

    /// Whether it will give more without any new input.
    fn has_open_calls(&self) -> bool {
        self.relay().is_some_and(Relay::is_busy)
    }

    /// This, if it is the results of an async step.
    fn relay(&self) -> Option<&dyn Relay> {
        None
    }
}

/// The [`Job::Input`](crate::Job::Input) of a job with several sources, which takes records only through
/// [`push_to`](crate::OpenJob::push_to). It has no values.
#[derive(Debug)]
pub enum UsePushTo {}

/// What the driver needs to know of an async step.
pub trait Relay {
    /// How many more records it should be given.
    fn room(&self) -> usize;
    /// Whether it holds records or watermarks that it has yet to pass on.
    fn is_busy(&self) -> bool;
    /// Whether a read would give something that no wake-up announces.
    fn has_results(&self) -> bool;
    /// The watermark that follows the records that were last read.
    fn mark(&self) -> Mark;
}

/// A [`Batch`] whose records may borrow from it for `'round`.
///
/// `As` is `()` where the batch knows its record type, and [`Parsed`] where the macro supplies it.
pub trait Lend<'round, As = ()> {
    /// What the batch holds.
    type Record;

    /// See `Batch::take_pushed`.
    #[inline(always)]
    fn take_pushed(_record: &mut dyn Any) -> Option<Self::Record> {
        None
    }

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

    /// Learns the record type, while it is still known.
    fn expect<'de, R: serde::Deserialize<'de>>(&mut self) {}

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
    type Pushed = S::Record;
    type PushedAfter<Earlier> = UsePushTo;

    fn is_bounded(&self) -> bool {
        Source::is_bounded(self)
    }

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        Source::open(self, splits, job)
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

    fn given(batch: &S::Batch) -> Option<usize> {
        batch.given()
    }

    fn close(&mut self, how: Shutdown) -> Remainder {
        Source::close(self, how)
    }

    fn progress(&self) -> Option<f64> {
        Source::progress(self)
    }

    fn can_replay(&self) -> bool {
        Source::can_replay(self)
    }

    fn position(&mut self) -> Result<Saved, Error> {
        Source::position(self)
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        Source::restore(self, position)
    }

    fn commit(&mut self) -> Result<(), Error> {
        Source::commit(self)
    }

    fn input_id(&self) -> Option<InputId> {
        Source::input_id(self)
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Source::divisible(self)
    }

    fn has_open_calls(&self) -> bool {
        Source::has_open_calls(self)
    }

    fn swap_buffer(batch: &mut S::Batch, records: &mut dyn Any) {
        batch.swap_buffer(records);
    }
}

impl<'round, B: Batch> Lend<'round> for B {
    type Record = B::Record;

    #[inline(always)]
    fn take_pushed(record: &mut dyn Any) -> Option<B::Record> {
        B::take_pushed(record)
    }

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<B::Record>>>, Error> {
        self.rows()
    }

    #[inline]
    fn footprint(&self) -> Footprint {
        Batch::footprint(self)
    }
}
