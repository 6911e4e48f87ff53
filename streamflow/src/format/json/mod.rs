//! JSON Lines: one JSON value per line.
//!
//! serde_json defines what is valid. A faster parser reads each line first, and may decline it for
//! any reason; serde_json then reads that line, and supplies the message if it is bad.

mod de;
mod fallback;
mod key;
mod lead;
mod number;
mod scanner;
#[cfg(test)]
mod tests;

use super::block::{end_of_record, valid_prefix};
use super::lines::LineFeeds;
use super::protocol::Arena;
use super::{Block, Format, Parse, Scratch};
use crate::source::{BadRecord, Row};
use scanner::Scanner;
use serde::Deserialize;
use std::marker::PhantomData;

/// JSON Lines: the format of [`Place::json`](crate::connector::Place::json).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Json;

impl Format for Json {
    type Framing = LineFeeds;
    type Encoder = ();

    fn framing(&self) -> LineFeeds {
        LineFeeds
    }

    fn encoder(&self) {}
}

impl Parse for Json {
    #[inline]
    fn parse<'r, T: Deserialize<'r>>(
        block: &'r Block,
        (): &'r (),
        scratch: &'r mut Scratch,
    ) -> impl Iterator<Item = Row<T>> {
        let unread = block.bytes();
        // A bad line takes space twice: for its strings, and for the copy that explains it.
        let arena = Arena::new(&mut scratch.text, 2 * unread.len());
        let scanner = Scanner::new(valid_prefix(unread), arena);
        Records { block, unread, scanner, offset: 0, record: PhantomData }
    }
}

struct Records<'r, T> {
    block: &'r Block,
    /// Starts where the scanner's text does, and goes on past invalid UTF-8.
    unread: &'r [u8],
    scanner: Scanner<'r>,
    offset: u32,
    record: PhantomData<fn() -> T>,
}

impl<'r, T: Deserialize<'r>> Iterator for Records<'r, T> {
    type Item = Row<T>;

    #[inline]
    fn next(&mut self) -> Option<Row<T>> {
        loop {
            let (start, offset) = (self.scanner.at, self.offset);
            if start == self.unread.len() {
                return None;
            }
            self.offset += 1;
            self.scanner.begin_line();
            if let Ok(record) = T::deserialize(&mut self.scanner)
                && self.scanner.end_line()
                && self.is_within_limit(start)
            {
                return Some((offset, Ok(record)));
            }
            if let Some(record) = self.reread(start, offset).transpose() {
                return Some((offset, record));
            }
        }
    }
}

impl<'r, T: Deserialize<'r>> Records<'r, T> {
    /// Whether the line from `start` to the scanner is short enough. Its ending does not count.
    #[inline(always)]
    fn is_within_limit(&self, start: usize) -> bool {
        let (line_feed, limit) = (self.scanner.at - 1, self.block.max_record_size);
        line_feed - start <= limit || end_of_record(self.unread, start, line_feed) - start <= limit
    }

    /// Reads a line that the scanner declined. A blank one is no record.
    #[cold]
    #[inline(never)]
    fn reread(&mut self, start: usize, offset: u32) -> Result<Option<T>, BadRecord> {
        let bytes = self.unread;
        let line_feed = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len() - 1, |at| start + at);
        self.scanner.at = line_feed + 1;
        if self.scanner.at > self.scanner.text.len() {
            self.unread = &bytes[line_feed + 1..];
            (self.scanner.text, self.scanner.at) = (valid_prefix(self.unread), 0);
        }
        let line = self.block.check(offset, &bytes[start..end_of_record(bytes, start, line_feed)])?;
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        fallback::parse(line, &mut self.scanner.arena).map(Some).map_err(|fault| {
            let bad = self.block.bad(offset, line.as_bytes(), fault.cause);
            if fault.field.is_empty() { bad } else { bad.in_field(fault.field) }
        })
    }
}

/// The field that one of serde's own messages is about, where the path to the error cannot show it.
pub(super) fn field_named_in(message: &str) -> Option<&str> {
    let rest =
        message.strip_prefix("missing field `").or_else(|| message.strip_prefix("duplicate field `"))?;
    rest.strip_suffix('`')
}
