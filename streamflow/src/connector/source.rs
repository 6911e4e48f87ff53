//! A connector as a source: a [`Feed`] for records that borrow, and a [`Source`] for those that do not.

use super::Connector;
use super::cutter::{Cut, Cutter, MAX_READ};
use super::input::{Input, Stream};
use super::place::{cannot, changed};
use super::read_ahead::ReadAhead;
use super::tickets::{Ticket, Tickets};
use crate::Error;
use crate::Shutdown;
use crate::checkpoint::Saved;
use crate::format::{Format, Header, Lines, Parse, Scratch};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoFeed, IntoParsingFeed, Lend, Parsed, UsePushTo};
use crate::source::{Batch, Remainder, Request, Row, Rows, Source, Splits, Status, Wake};
use serde::de::{Deserialize, DeserializeOwned};
use std::marker::PhantomData;

/// Converts between bytes and records before anything has been parsed.
const TYPICAL_RECORD_SIZE: usize = 64;

pub struct Reader<P, F: Format> {
    pub(super) place: P,
    pub(super) format: F,
    pub(super) max_record_size: usize,
    /// What `restore` was given, as a source or as a sink, until `open`.
    pub(super) restored: Option<Saved>,
    supply: Option<Supply<F>>,
}

enum Supply<F: Format> {
    Stored(Tickets<F::Framing>),
    Live(ReadAhead<Header<F>>),
}

impl<P, F: Format> Reader<P, F> {
    pub(super) fn new(place: P, format: F) -> Self {
        Self { place, format, max_record_size: 64 << 20, restored: None, supply: None }
    }
}

impl<P: Input, F: Format> Feed for Reader<P, F> {
    type Batch = TextBatch<F>;
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = UsePushTo;

    fn is_bounded(&self) -> bool {
        true
    }

    fn open(&mut self, splits: &mut Splits, _: &JobInfo) -> Result<(), Error> {
        let name = self.place.name();
        splits.add_sole(&name);
        let stream = self.place.open().map_err(|cause| cannot("read", &name, &cause))?;
        let cutter = Cutter::new(self.format.framing(), name.as_str().into(), self.max_record_size);
        let supply = self.supply.insert(match stream {
            Stream::Stored { bytes, length } => Supply::Stored(Tickets::new(cutter, bytes, length)),
            Stream::Live(open) => Supply::Live(ReadAhead::new(cutter, open)),
        });
        let bookmark = self.restored.take().map(|position| position.get::<Option<_>>()).transpose()?;
        match (supply, bookmark.flatten()) {
            (_, None) => Ok(()),
            (Supply::Stored(tickets), Some(bookmark)) => tickets.resume(bookmark),
            (Supply::Live(_), Some(_)) => Err(changed("it is no longer a regular file")),
        }
        .map_err(|cause| cannot("resume reading", &name, &cause))
    }

    fn can_replay(&self) -> bool {
        self.place.can_replay()
    }

    fn position(&mut self) -> Result<Saved, Error> {
        let bookmark = match &self.supply {
            Some(Supply::Stored(tickets)) => Some(tickets.bookmark()),
            _ => None,
        };
        Saved::of(&bookmark.transpose().map_err(|cause| cannot("read", &self.place.name(), &cause))?)
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.restored = Some(position);
        Ok(())
    }

    fn read(&mut self, batch: &mut TextBatch<F>, request: &mut Request<'_>) -> Result<Status, Error> {
        batch.cut.block.clear();
        batch.given = 0;
        match self.supply.as_mut().expect("a source is opened before it is read") {
            Supply::Stored(tickets) => {
                let (ticket, status) =
                    tickets.issue(request.limit.saturating_mul(TYPICAL_RECORD_SIZE).min(MAX_READ));
                batch.unread = ticket.as_ref().map_or(0, |ticket| ticket.size);
                batch.ticket = ticket;
                Ok(status)
            }
            Supply::Live(thread) => {
                let status = thread.take(&mut batch.cut);
                batch.unread = batch.cut.block.range.len();
                status
            }
        }
    }

    fn size(batch: &TextBatch<F>) -> usize {
        batch.size()
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        if let Some(Supply::Live(thread)) = &self.supply {
            thread.wake_on(wake);
        }
    }

    fn given(batch: &TextBatch<F>) -> Option<usize> {
        Some(batch.given)
    }

    fn close(&mut self, _: Shutdown) -> Remainder {
        match &mut self.supply {
            Some(Supply::Live(thread)) => {
                thread.close();
                Remainder::All
            }
            _ => Remainder::AtMost(0),
        }
    }

    fn progress(&self) -> Option<f64> {
        match &self.supply {
            Some(Supply::Stored(tickets)) => tickets.progress(),
            _ => None,
        }
    }

    fn describe(&self, _: &str, number: u64) -> String {
        format!("{}, line {number}", self.place.name())
    }
}

/// A block of text, or the ticket for one.
pub struct TextBatch<F: Format> {
    ticket: Option<Ticket<F::Framing>>,
    cut: Cut<Header<F>>,
    scratch: Scratch,
    /// About how many bytes have yet to be lent.
    unread: usize,
    /// How many records have been.
    given: usize,
}

impl<F: Format> Default for TextBatch<F> {
    fn default() -> Self {
        Self { ticket: None, cut: Cut::default(), scratch: Scratch::default(), unread: 0, given: 0 }
    }
}

impl<F: Format> TextBatch<F> {
    fn size(&self) -> usize {
        self.unread.div_ceil(TYPICAL_RECORD_SIZE)
    }

    /// Readies the block for lending, and returns its first line.
    fn load(&mut self) -> Result<Option<u64>, Error> {
        if std::mem::take(&mut self.unread) == 0 {
            self.cut.block.clear();
        }
        if let Some(ticket) = self.ticket.take() {
            ticket.redeem(&mut self.cut)?;
        }
        Ok(Some(self.cut.block.first_line))
    }
}

#[inline(always)]
fn counted<R>(rows: impl Iterator<Item = R>, count: &mut usize) -> impl Iterator<Item = R> {
    rows.inspect(
        #[inline(always)]
        |_| *count += 1,
    )
}

impl<'round> Lend<'round> for TextBatch<Lines> {
    type Record = &'round str;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<&'round str>>>, Error> {
        Ok(Rows {
            first_number: self.load()?,
            rows: counted(Lines::split(&self.cut.block, &mut self.scratch), &mut self.given),
        })
    }
}

impl<'round, F: Parse, T: Deserialize<'round>> Lend<'round, Parsed<T>> for TextBatch<F> {
    type Record = T;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        Ok(Rows {
            first_number: self.load()?,
            rows: counted(F::parse(&self.cut.block, &self.cut.header, &mut self.scratch), &mut self.given),
        })
    }
}

impl<P: Input> IntoFeed for Connector<P, Lines> {
    type Feed = Reader<P, Lines>;

    fn into_feed(self) -> Self::Feed {
        self.reader
    }
}

impl<P: Input, F: Parse, T> IntoParsingFeed for Connector<P, F, T> {
    type Feed = Reader<P, F>;

    fn expect<'de, R: Deserialize<'de>>(&mut self) {
        self.reader.format.expect::<R>();
    }

    fn into_parsing_feed(self) -> Self::Feed {
        self.reader
    }
}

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

    fn describe(&self, split: &str, number: u64) -> String {
        self.reader.describe(split, number)
    }
}
