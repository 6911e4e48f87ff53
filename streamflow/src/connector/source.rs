//! A connector as a source: a [`Feed`] for records that borrow, and a `Source` for those that do not.

#[cfg(feature = "cluster")]
pub(super) mod dealing;
mod owned;

use super::Connector;
use super::bookmark::Bookmark;
use super::cutter::{Cut, Cutter, Cutters, MAX_READ};
use super::decode::Declared;
use super::input::{Input, Stream};
use super::many::{Inventory, Many, Recipe};
use super::place::{cannot, changed};
use super::read_ahead::ReadAhead;
use super::single::Single;
use super::tickets::Ticket;
use crate::Error;
use crate::Shutdown;
use crate::checkpoint::Saved;
use crate::format::{Format, Header, Lines, Parse, Scratch};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoFeed, IntoParsingFeed, Lend, Parsed, UsePushTo};
use crate::source::{BadRecord, Remainder, Request, Row, Rows, Splits, Status, Wake};
use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Converts between bytes and records before anything has been parsed.
const TYPICAL_RECORD_SIZE: usize = 64;

pub struct Reader<P, F: Format> {
    pub(super) place: P,
    pub(super) format: F,
    pub(super) max_record_size: usize,
    pub(super) encoding: Option<String>,
    /// What `restore` was given, as a source or as a sink, until `open`.
    pub(super) restored: Option<Saved>,
    supply: Option<Supply<F>>,
    #[cfg(feature = "cluster")]
    pub(super) dealing: Option<Box<dealing::Dealing<F::Framing>>>,
}

enum Supply<F: Format> {
    Single(Single<F::Framing>),
    Many(Box<Many<F::Framing>>),
    Live(ReadAhead<Header<F>>),
}

#[derive(Serialize, Deserialize)]
enum Position {
    Nowhere,
    Single(Option<Bookmark>),
    Many(Inventory),
}

impl<P: Input, F: Format, T> Connector<P, F, T> {
    /// Reads text in the encoding called `label`, such as `"windows-1252"`, `"latin1"`, `"shift_jis"` or
    /// `"utf-16le"`, unless it starts with a byte-order mark. Output is always UTF-8.
    ///
    /// ```
    /// let names = streamflow::connector::file("names.txt").lines().encoding("windows-1252");
    /// ```
    pub fn encoding(mut self, label: &str) -> Self {
        self.reader.encoding = Some(label.to_owned());
        self
    }
}

impl<P, F: Format> Reader<P, F> {
    pub(super) fn new(place: P, format: F) -> Self {
        Self {
            place,
            format,
            max_record_size: 64 << 20,
            encoding: None,
            restored: None,
            supply: None,
            #[cfg(feature = "cluster")]
            dealing: None,
        }
    }

    fn declared(&self) -> Result<Declared, Error> {
        let Some(label) = &self.encoding else { return Ok(None) };
        let spellings = [label.clone(), label.replace('_', "-"), label.replace(['-', '_'], "")];
        let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let problem = || {
            format!(
                "there is no encoding called {label:?}; try \"windows-1252\", \"shift_jis\" or \"utf-16le\""
            )
        };
        found.map(Some).ok_or_else(|| Error::setup(problem()))
    }

    fn cutters(&self) -> Cutters<F::Framing> {
        let (format, max_record_size) = (self.format.clone(), self.max_record_size);
        Arc::new(move |name| Cutter::new(format.framing(), name.into(), max_record_size))
    }
}

impl<P: Input, F: Format> Feed for Reader<P, F> {
    type Batch = TextBatch<F>;
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = UsePushTo;

    fn is_bounded(&self) -> bool {
        self.place.is_bounded()
    }

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        let (name, declared, cutter) = (self.place.name(), self.declared()?, self.cutters());
        let stream = self.place.open(job).map_err(|cause| cannot("read", &name, &cause))?;
        let (mark, inventory) = match (self.restored.take().map(|saved| saved.get()).transpose()?, &stream) {
            (None | Some(Position::Nowhere), _) => (None, None),
            (Some(Position::Single(mark)), Stream::Stored { .. }) => (mark, None),
            (Some(Position::Many(inventory)), Stream::Listed(_)) => (None, Some(inventory)),
            _ => {
                let problem =
                    changed("whether it is one regular file, read once, has changed since the checkpoint");
                return Err(cannot("resume reading", &name, &problem));
            }
        };
        #[cfg(feature = "cluster")]
        let Some((stream, inventory)) = self.take_share(stream, (&mark, inventory), splits, job)? else {
            return Ok(());
        };
        if !matches!(stream, Stream::Listed(_)) {
            splits.add_sole(&name);
        }
        self.supply = Some(match stream {
            Stream::Stored { bytes, length } => {
                Supply::Single(Single::open(cutter(&name), (bytes, length), declared, mark)?)
            }
            Stream::Listed(listed) => {
                let &JobInfo { has_checkpoints, parallelism, .. } = job;
                let recipe = Recipe { cutter, declared, has_checkpoints, parallelism };
                Supply::Many(Box::new(Many::open(&name, listed, recipe, inventory, splits)?))
            }
            Stream::Live(open) => Supply::Live(ReadAhead::of(cutter(&name), declared, open)),
            Stream::Dialed(dialer) => Supply::Live(dialer.read_ahead(cutter, declared)),
        });
        Ok(())
    }

    fn can_replay(&self) -> bool {
        self.place.can_replay()
    }

    fn position(&mut self) -> Result<Saved, Error> {
        #[cfg(feature = "cluster")]
        if let Some(position) = self.dealt_position()? {
            return Ok(position);
        }
        Saved::of(&match &mut self.supply {
            Some(Supply::Single(file)) => Position::Single(file.bookmark()?),
            Some(Supply::Many(files)) => Position::Many(files.inventory()?),
            _ => Position::Nowhere,
        })
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.restored = Some(position);
        Ok(())
    }

    fn read(&mut self, batch: &mut TextBatch<F>, request: &mut Request<'_>) -> Result<Status, Error> {
        batch.cut.block.clear();
        batch.given = 0;
        #[cfg(feature = "cluster")]
        if let Some(status) = self.deal(batch, request.limit) {
            return Ok(status);
        }
        let size = request.limit.saturating_mul(TYPICAL_RECORD_SIZE).min(MAX_READ);
        let (ticket, status) = match self.supply.as_mut().expect("a source is opened before it is read") {
            Supply::Single(file) => file.issue(size),
            Supply::Many(files) => files.issue(size, request.splits)?,
            Supply::Live(thread) => {
                let status = thread.take(&mut batch.cut, &mut batch.bad);
                batch.unread = batch.cut.block.range.len() + usize::from(batch.bad.is_some());
                return status;
            }
        };
        batch.unread = ticket.as_ref().map_or(0, |ticket| ticket.estimate);
        batch.ticket = ticket;
        Ok(status)
    }

    fn size(batch: &TextBatch<F>) -> usize {
        batch.size()
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        match &self.supply {
            Some(Supply::Live(thread)) => thread.wake_on(wake),
            Some(Supply::Many(files)) => files.wake_on(wake),
            _ => {}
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
            #[cfg(feature = "cluster")]
            _ if let Some(progress) = self.dealt_progress() => Some(progress),
            Some(Supply::Single(file)) => file.progress(),
            Some(Supply::Many(files)) => files.progress(),
            _ => None,
        }
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }

    fn describe(&self, split: &str, number: u64) -> String {
        format!("{split}, line {number}")
    }
}

/// A block of text, or the ticket for one.
pub struct TextBatch<F: Format> {
    ticket: Option<Ticket<F::Framing>>,
    #[cfg(feature = "cluster")]
    lot: Option<dealing::Lot<F::Framing>>,
    cut: Cut<Header<F>>,
    /// What stands in for the block, if a connection was lost in the middle of a record.
    bad: Option<BadRecord>,
    scratch: Scratch,
    /// About how many bytes have yet to be lent.
    unread: usize,
    /// How many records have been.
    given: usize,
}

impl<F: Format> Default for TextBatch<F> {
    fn default() -> Self {
        Self {
            ticket: None,
            #[cfg(feature = "cluster")]
            lot: None,
            cut: Cut::default(),
            bad: None,
            scratch: Scratch::default(),
            unread: 0,
            given: 0,
        }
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
        #[cfg(feature = "cluster")]
        self.lot.take().map_or(Ok(()), |lot| lot.redeem(&mut self.cut))?;
        if let Some(ticket) = self.ticket.take() {
            ticket.redeem(&mut self.cut)?;
        }
        Ok(Some(self.bad.as_ref().map_or(self.cut.block.first_line, BadRecord::line)))
    }
}

/// The `rows` and then the `bad` one, which costs the others nothing.
#[inline(always)]
fn counted<T>(
    mut rows: impl Iterator<Item = Row<T>>,
    bad: &mut Option<BadRecord>,
    count: &mut usize,
) -> impl Iterator<Item = Row<T>> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let row = match rows.next() {
                Some(row) => row,
                None => (0, Err(bad.take()?)),
            };
            *count += 1;
            Some(row)
        },
    )
}

impl<'round> Lend<'round> for TextBatch<Lines> {
    type Record = &'round str;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<&'round str>>>, Error> {
        Ok(Rows {
            first_number: self.load()?,
            rows: counted(Lines::split(&self.cut.block, &mut self.scratch), &mut self.bad, &mut self.given),
        })
    }
}

impl<'round, F: Parse, T: Deserialize<'round>> Lend<'round, Parsed<T>> for TextBatch<F> {
    type Record = T;

    #[inline]
    fn lend(&'round mut self) -> Result<Rows<impl Iterator<Item = Row<T>>>, Error> {
        Ok(Rows {
            first_number: self.load()?,
            rows: counted(
                F::parse(&self.cut.block, &self.cut.header, &mut self.scratch),
                &mut self.bad,
                &mut self.given,
            ),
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
