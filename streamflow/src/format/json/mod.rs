//! JSON Lines, and arrays whose elements are the records.
//!
//! serde_json defines what is valid. A faster parser reads each line first, and may decline it for
//! any reason; serde_json then reads that line, and supplies the message if it is bad.

mod de;
mod fallback;
mod framing;
mod key;
mod layout;
mod lead;
mod nesting;
mod number;
mod pieces;
mod scanner;
#[cfg(test)]
mod tests;

pub(super) use number::POWERS_OF_TEN;

use super::block::{end_of_record, valid_prefix};
use super::outline::Outline;
use super::protocol::Arena;
use super::{BYTE_ORDER_MARK, Block, Format, Parse, Scratch};
use crate::source::{BadRecord, Row};
use framing::{Pieces, Structure};
use layout::Layout;
use pieces::{Piece, Walk};
use scanner::Scanner;
use serde::Deserialize;
use serde_json::de::{Deserializer, StrRead};
use std::marker::PhantomData;
use std::sync::Arc;

/// JSON Lines, or a JSON array: the format of [`Place::json`](crate::connector::Place::json).
#[derive(Clone, Debug, Default)]
pub struct Json {
    pub(crate) is_array: Option<bool>,
    record: Arc<Outline>,
}

impl Format for Json {
    type Framing = Structure;
    type Encoder = ();

    fn framing(&self) -> Structure {
        Structure::new(self.clone())
    }

    fn encoder(&self) {}
}

impl Parse for Json {
    fn expect<'de, T: Deserialize<'de>>(&mut self) {
        self.record = Arc::new(Outline::of::<T>());
    }

    fn lined_header(&self) -> Pieces {
        Pieces { keeps_lines_whole: true, ..Pieces::default() }
    }

    fn lone_header(&self) -> Pieces {
        Pieces { layout: Layout::Values, ..Pieces::default() }
    }

    #[inline]
    fn parse<'r, T: Deserialize<'r>>(
        block: &'r Block,
        pieces: &'r Pieces,
        scratch: &'r mut Scratch,
    ) -> impl Iterator<Item = Row<T>> {
        let walk = (pieces.layout != Layout::Lines).then(|| Walk::new(block, pieces));
        let unread = if walk.is_some() { &[] } else { block.bytes() };
        // A bad line takes space for its strings, again for its keys, and for the copy that explains it.
        let arena = Arena::new(&mut scratch.text, 3 * block.bytes().len());
        let mut scanner = Scanner::new(valid_prefix(unread), arena);
        scanner.spans_lines = walk.is_some();
        let splits_lines = !pieces.keeps_lines_whole && walk.is_none();
        Records {
            block,
            unread,
            scanner,
            offset: 0,
            splits_lines,
            joined: None,
            walk,
            piece: "",
            record: PhantomData,
        }
    }
}

struct Records<'r, T> {
    block: &'r Block,
    /// The lines. They start where the scanner's text does, and go on past invalid UTF-8.
    unread: &'r [u8],
    scanner: Scanner<'r>,
    offset: u32,
    splits_lines: bool,
    /// The last line that has had one object straight after another, and is short enough and UTF-8.
    joined: Option<u32>,
    /// The records if they are not lines, and the one that the scanner's text starts with.
    walk: Option<Walk<'r>>,
    piece: &'r str,
    record: PhantomData<fn() -> T>,
}

impl<'r, T: Deserialize<'r>> Iterator for Records<'r, T> {
    type Item = Row<T>;

    /// Lines and pieces share one call of `deserialize`, so that it is inlined.
    #[inline]
    fn next(&mut self) -> Option<Row<T>> {
        loop {
            if self.scanner.at >= self.unread.len() {
                let (offset, piece) = self.walk.as_mut()?.next()?;
                let Piece { text, onward } = match piece {
                    Ok(piece) => piece,
                    Err(bad) => return Some((offset, Err(bad))),
                };
                (self.piece, self.scanner.text, self.scanner.at, self.offset) = (text, onward, 0, offset);
            }
            let (start, offset) = (self.scanner.at, self.offset);
            self.offset += 1;
            self.scanner.begin_line();
            if let Ok(record) = T::deserialize(&mut self.scanner)
                && (self.is_complete(start) || self.is_followed(start, offset))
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
    /// Whether the scanner has read all of the record at `start`, and that is short enough.
    #[inline(always)]
    fn is_complete(&mut self, start: usize) -> bool {
        if self.scanner.spans_lines {
            return self.scanner.ends_at(self.piece.len());
        }
        let (is_whole, limit) = (self.scanner.end_line(), self.block.max_record_size);
        let line_feed = self.scanner.at.wrapping_sub(1);
        is_whole
            && (line_feed - start <= limit || end_of_record(self.unread, start, line_feed) - start <= limit)
    }

    /// Whether the scanner has read an object at `start`, and its line goes on with another.
    #[cold]
    #[inline(never)]
    fn is_followed(&mut self, start: usize, offset: u32) -> bool {
        let is_sound = || {
            let line_feed = memchr::memchr(b'\n', &self.scanner.text.as_bytes()[start..]);
            line_feed.is_some_and(|at| {
                end_of_record(self.unread, start, start + at) - start <= self.block.max_record_size
            })
        };
        let is_followed = self.splits_lines
            && self.scanner.is_between_objects(start)
            && (self.joined == Some(offset) || is_sound());
        if is_followed {
            (self.joined, self.offset) = (Some(offset), offset);
        }
        is_followed
    }

    /// Reads a record that the scanner declined. A blank line is none.
    #[cold]
    #[inline(never)]
    fn reread(&mut self, start: usize, offset: u32) -> Result<Option<T>, BadRecord> {
        let text = if self.walk.is_some() { self.piece } else { self.pass_line(start, offset)? };
        if text.trim_ascii().is_empty() {
            return Ok(None);
        } else if text.as_bytes().starts_with(BYTE_ORDER_MARK) && self.walk.is_none() {
            (self.scanner.at, self.offset) = (start + BYTE_ORDER_MARK.len(), offset);
            return Ok(None);
        }
        fallback::parse(text, &mut self.scanner.arena).map(Some).map_err(|fault| {
            let bad = self.block.bad(offset, text.as_bytes(), fault.cause);
            if fault.field.is_empty() { bad } else { bad.in_field(fault.field) }
        })
    }

    /// Moves the scanner past the line at `start`, or past its first object if another follows, and returns that.
    fn pass_line(&mut self, start: usize, offset: u32) -> Result<&'r str, BadRecord> {
        self.scanner.begin_line();
        self.scanner.at = start;
        if self.scanner.skip_value().is_ok() && self.scanner.peek() == b'{' && self.is_followed(start, offset)
        {
            return Ok(self.scanner.text[start..self.scanner.at].trim_ascii_end());
        }
        let bytes = self.unread;
        let line_feed = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len() - 1, |at| start + at);
        self.scanner.at = line_feed + 1;
        if self.scanner.at > self.scanner.text.len() {
            self.unread = &bytes[line_feed + 1..];
            (self.scanner.text, self.scanner.at) = (valid_prefix(self.unread), 0);
        }
        self.block.check(offset, &bytes[start..end_of_record(bytes, start, line_feed)])
    }
}

/// Has `read` take all of `text` from serde_json.
pub(super) fn read_whole<'de, T>(
    text: &'de str,
    read: impl FnOnce(&mut Deserializer<StrRead<'de>>) -> serde_json::Result<T>,
) -> serde_json::Result<T> {
    let mut json = Deserializer::from_str(text);
    read(&mut json).and_then(|value| json.end().map(|()| value))
}

/// The field that one of serde's own messages is about, where the path to the error cannot show it.
pub(super) fn field_named_in(message: &str) -> Option<&str> {
    let rest =
        message.strip_prefix("missing field `").or_else(|| message.strip_prefix("duplicate field `"))?;
    rest.strip_suffix('`')
}
