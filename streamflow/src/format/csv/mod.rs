//! Comma-separated values with a header row, as in RFC 4180.
//!
//! A quote is special only at the start of a cell, so `5" nail` is plain text.

mod cell;
mod columns;
mod de;
mod encoder;
mod formula;
mod framing;
mod ser;
mod shape;
mod split;
#[cfg(test)]
mod tests;

use super::block::{count_lines, valid_prefix};
use super::protocol::Arena;
use super::{Block, Format, Parse, Scratch};
use crate::source::{BadRecord, Row};
use columns::Heading;
use serde::Deserialize;
use split::Splitter;
use std::marker::PhantomData;
use std::sync::Arc;

/// CSV with a header row: the format of [`Place::csv`](crate::connector::Place::csv).
#[derive(Clone, Copy, Debug)]
pub struct Csv {
    pub(crate) verbatim: bool,
}

impl Format for Csv {
    type Framing = framing::Quotes;
    type Encoder = encoder::Table;

    fn framing(&self) -> Self::Framing {
        framing::Quotes::new(self.verbatim)
    }

    fn encoder(&self) -> Self::Encoder {
        encoder::Table::new(self)
    }
}

impl Parse for Csv {
    #[inline]
    fn parse<'r, T: Deserialize<'r>>(
        block: &'r Block,
        heading: &'r Option<Arc<Heading>>,
        scratch: &'r mut Scratch,
    ) -> impl Iterator<Item = Row<T>> {
        let heading = heading.as_deref();
        let verbatim = heading.is_some_and(|heading| heading.verbatim);
        Records { heading, rows: Rows::new(block, &mut scratch.text, verbatim), record: PhantomData }
    }
}

/// The rows of a block that are not blank, as cells.
struct Rows<'r> {
    block: &'r Block,
    splitter: Splitter<'r>,
    offset: u32,
}

impl<'r> Rows<'r> {
    fn new(block: &'r Block, space: &'r mut Vec<u8>, verbatim: bool) -> Self {
        let bytes = block.bytes();
        let splitter = Splitter::new(bytes, valid_prefix(bytes), Arena::new(space, bytes.len()), verbatim);
        Self { block, splitter, offset: 0 }
    }

    /// The next row as it was read. Its cells are left in the splitter.
    fn next(&mut self, heading: Option<&Heading>) -> Option<Row<&'r [u8]>> {
        loop {
            let (row, offset) =
                (self.splitter.next(heading.map_or(usize::MAX, |h| h.names.len()))?, self.offset);
            self.offset += 1 + if row.may_span_lines { count_lines(row.bytes) as u32 } else { 0 };
            if !row.is_utf8 || row.bytes.len() > self.block.max_record_size {
                return Some((offset, self.block.check(offset, row.bytes).map(str::as_bytes)));
            }
            if let Some((column, cause)) = row.flaw {
                let name = heading.and_then(|heading| heading.names.get(column));
                return Some((offset, Err(in_column(self.block.bad(offset, row.bytes, cause), name))));
            }
            match heading {
                _ if row.bytes.is_empty() => {}
                Some(heading) if heading.names.len() == row.width => return Some((offset, Ok(row.bytes))),
                _ if row.bytes.trim_ascii().is_empty() => {}
                Some(heading) => {
                    let cause = format!(
                        "the header has {} cells, but this row has {}",
                        heading.names.len(),
                        row.width
                    );
                    return Some((offset, Err(self.block.bad(offset, row.bytes, cause))));
                }
                None => return Some((offset, Ok(row.bytes))),
            }
        }
    }
}

fn in_column(bad: BadRecord, name: Option<impl Into<String>>) -> BadRecord {
    match name {
        Some(name) => bad.in_field(name),
        None => bad,
    }
}

struct Records<'r, T> {
    /// `None` only for an empty block that comes before the header.
    heading: Option<&'r Heading>,
    rows: Rows<'r>,
    record: PhantomData<fn() -> T>,
}

impl<'r, T: Deserialize<'r>> Iterator for Records<'r, T> {
    type Item = Row<T>;

    #[inline]
    fn next(&mut self) -> Option<Row<T>> {
        let heading = self.heading?;
        let (offset, row) = self.rows.next(Some(heading))?;
        let record = row.and_then(|bytes| {
            T::deserialize(de::Group { columns: &heading.columns, cells: &self.rows.splitter.cells }).map_err(
                |fault| {
                    let (cause, column) = fault.explain(&heading.names);
                    in_column(self.rows.block.bad(offset, bytes, cause), column)
                },
            )
        });
        Some((offset, record))
    }
}
