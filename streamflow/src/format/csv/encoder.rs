//! Writes the header and the rows, and keeps every row as wide as the header.
//!
//! A `None` does not say how many columns its `Some` would take. So rows are held back, with gaps,
//! until every field has been seen with a value, or they can wait no longer.

use super::formula::needs_guard;
use super::ser::{Field, Refusal};
use super::shape::Shape;
use crate::Error;
use crate::format::{Csv, Encode, Encoder};
use serde::{Deserialize, Serialize};

/// How much memory the rows that wait for the header may take.
const MAX_HELD: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub(super) shape: Shape,
    verbatim: bool,
    /// `None` once the header is written.
    held: Option<Held>,
}

#[derive(Default, Serialize, Deserialize)]
struct Held {
    cells: Vec<u8>,
    /// What goes between the cells, and where.
    marks: Vec<(usize, Mark)>,
    /// How many of the marks belong to whole rows.
    whole: usize,
}

#[derive(Serialize, Deserialize)]
enum Mark {
    Gap { node: usize },
    EndOfRow,
}

impl<R: Serialize> Encode<R> for Csv {
    #[inline]
    fn encode(table: &mut Table, record: &R, out: &mut Vec<u8>) -> Result<(), Error> {
        table.write(record, out)
    }
}

impl Table {
    pub(super) fn new(format: &Csv) -> Self {
        Self { shape: Shape::new(), verbatim: format.verbatim, held: Some(Held::default()) }
    }

    #[inline]
    pub(super) fn write(&mut self, record: &impl Serialize, out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len();
        Field { table: self, out, node: Shape::ROOT }.write(record).map_err(Refusal::into_error)?;
        if self.held.is_none() {
            end_row(out, start);
        } else {
            self.hold(out, start)?;
        }
        Ok(())
    }

    /// Moves the row at `start` out of `out`, to wait for the header.
    fn hold(&mut self, out: &mut Vec<u8>, start: usize) -> Result<(), Error> {
        let Some(held) = &mut self.held else { return Ok(()) };
        for (at, _) in &mut held.marks[held.whole..] {
            *at = *at - start + held.cells.len();
        }
        held.cells.extend(out.drain(start..));
        held.marks.push((held.cells.len(), Mark::EndOfRow));
        held.whole = held.marks.len();
        if self.shape.is_known() || held.cells.len() + size_of_val(&held.marks[..]) > MAX_HELD {
            self.release(out)?;
        }
        Ok(())
    }

    /// Leaves the columns of `node` empty.
    #[inline]
    pub(super) fn gap(&mut self, node: usize, out: &mut Vec<u8>) {
        match &mut self.held {
            Some(held) => held.marks.push((out.len(), Mark::Gap { node })),
            None => self.shape.for_each_column(node, &mut |_| out.push(b',')),
        }
    }

    /// Makes a cell of the text at `start`, guarding and quoting it if it needs that.
    #[inline]
    pub(super) fn end_text(&self, out: &mut Vec<u8>, start: usize) {
        if !self.verbatim && needs_guard(&out[start..]) {
            out.insert(start, b'\'');
        }
        let is_special = |byte: &u8| matches!(byte, b',' | b'"' | b'\n' | b'\r');
        let text = &out[start..];
        // Unquoted, a reader could take spaces for a blank line, or U+FEFF for a byte-order mark.
        if text.iter().fold(matches!(text.first(), Some(b' ' | b'\t' | 0x0C | 0xEF)), |any, byte| {
            any | is_special(byte)
        }) {
            quote(out, start);
        }
        out.push(b',');
    }
}

impl Encoder for Table {
    fn repeat_header(&self, out: &mut Vec<u8>) {
        if self.held.is_some() {
            return;
        }
        let row = out.len();
        self.shape.for_each_column(Shape::ROOT, &mut |column| {
            let start = out.len();
            out.extend_from_slice(self.shape.path(column).as_bytes());
            self.end_text(out, start);
        });
        end_row(out, row);
    }

    fn release(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let Some(held) = self.held.take_if(|held| held.whole > 0) else { return Ok(()) };
        self.shape.settle();
        self.repeat_header(out);
        let mut row = out.len();
        let mut copied = 0;
        for (at, mark) in &held.marks[..held.whole] {
            out.extend_from_slice(&held.cells[copied..*at]);
            copied = *at;
            match mark {
                Mark::Gap { node } => self.gap(*node, out),
                Mark::EndOfRow => {
                    end_row(out, row);
                    row = out.len();
                }
            }
        }
        Ok(())
    }
}

/// Ends the row at `start`, in which a comma follows every cell.
#[inline]
fn end_row(out: &mut Vec<u8>, start: usize) {
    if out.len() > start + 1 {
        out.pop();
    } else {
        // A blank line would not be read as a row.
        out.truncate(start);
        out.extend_from_slice(b"\"\"");
    }
    out.push(b'\n');
}

/// Quotes the text at `start` in place, working from its end.
fn quote(out: &mut Vec<u8>, start: usize) {
    let end = out.len();
    let quotes = out[start..].iter().filter(|&&byte| byte == b'"').count();
    out.resize(end + quotes + 2, b'"');
    let mut to = out.len() - 1;
    for from in (start..end).rev() {
        let byte = out[from];
        let size = 1 + usize::from(byte == b'"');
        to -= size;
        out[to..to + size].fill(byte);
    }
    out[start] = b'"';
}
