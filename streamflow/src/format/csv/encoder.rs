//! Writes the header and the rows, and keeps every row as wide as the header.
//!
//! A `None` does not say how many columns its `Some` would take. So rows are held back, with gaps,
//! until every field has been seen with a value, or they can wait no longer. A specimen then shows the rest.

use super::formula::needs_guard;
use super::ser::{Field, Refusal};
use super::shape::Shape;
use crate::Error;
use crate::format::{Csv, Decimal, Encode, Encoder};
use crate::sink::Specimen;
use serde::{Deserialize, Serialize};
use std::panic::catch_unwind;

/// How much memory the rows that wait for the header may take.
const MAX_HELD: usize = 8 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub(super) shape: Shape,
    pub(super) separator: u8,
    verbatim: bool,
    is_headless: bool,
    /// `None` once the header is written.
    held: Option<Held>,
    /// That row, without its ending.
    header: Vec<u8>,
    #[serde(skip)]
    foresight: Option<fn() -> Option<Shape>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Held {
    /// What the user wants the columns called.
    names: Option<Vec<String>>,
    cells: Vec<u8>,
    /// What goes between the cells, and where.
    marks: Vec<(usize, Mark)>,
    /// How many of the marks belong to whole rows.
    whole: usize,
}

#[derive(Clone, Serialize, Deserialize)]
enum Mark {
    Gap { node: usize },
    EndOfRow,
}

impl<R: Serialize> Encode<R> for Csv {
    fn check(&self) -> Result<(), Error> {
        self.check_for_writing()
    }

    #[inline]
    fn encode(table: &mut Table, record: &R, out: &mut Vec<u8>) -> Result<(), Error> {
        table.write(record, out)
    }
}

impl Csv {
    fn check_for_writing(&self) -> Result<(), Error> {
        let only_read = [
            (self.columns.is_some(), "`columns` is for reading; `header` names the columns that are written"),
            (self.header_line.is_some(), "`header_line` is only for reading"),
            (self.decimal == Some(Decimal::Comma), "`decimal` is only for reading"),
            (self.missing.is_some(), "`missing` is only for reading"),
            (self.time_format.is_some(), "`time_format` after `.csv()` is only for reading"),
            (self.trims == Some(true), "`trim` is only for reading"),
            (self.is_unquoted, "`unquoted` is only for reading"),
            (self.is_headless && self.header.is_some(), "`header` and `no_header` rule each other out"),
            (matches!(self.separator, Some(b'.' | b'-')), "its `separator` would cut numbers in two"),
        ];
        only_read
            .iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(()), |&(_, problem)| Err(Error::setup(problem)))
    }
}

impl Table {
    pub(super) fn new(format: &Csv) -> Self {
        Self {
            shape: Shape::new(),
            separator: format.separator.unwrap_or(b','),
            verbatim: format.verbatim,
            is_headless: format.is_headless,
            held: Some(Held { names: format.header.clone(), ..Held::default() }),
            header: Vec::new(),
            foresight: None,
        }
    }

    #[inline]
    pub(super) fn write(&mut self, record: &impl Serialize, out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len();
        Field { table: self, out, node: Shape::ROOT }.write(record).map_err(Refusal::into_error)?;
        if self.held.is_none() {
            self.end_row(out, start);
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
        if self.shape.is_known() || self.held() > MAX_HELD {
            self.release(out)?;
        }
        Ok(())
    }

    /// Leaves the columns of `node` empty.
    #[inline]
    pub(super) fn gap(&mut self, node: usize, out: &mut Vec<u8>) {
        match &mut self.held {
            Some(held) => held.marks.push((out.len(), Mark::Gap { node })),
            None => self.shape.for_each_column(node, &mut |_| out.push(self.separator)),
        }
    }

    /// Makes a cell of the text at `start`, guarding and quoting it if it needs that.
    #[inline]
    pub(super) fn end_text(&self, out: &mut Vec<u8>, start: usize) {
        if !self.verbatim && needs_guard(&out[start..]) {
            out.insert(start, b'\'');
        }
        let is_special = |byte: &u8| (*byte == self.separator) | matches!(byte, b'"' | b'\n' | b'\r');
        let text = &out[start..];
        // Unquoted, a reader could take spaces for a blank line, or U+FEFF for a byte-order mark.
        if text.iter().fold(matches!(text.first(), Some(b' ' | b'\t' | 0x0C | 0xEF)), |any, byte| {
            any | is_special(byte)
        }) {
            quote(out, start);
        }
        out.push(self.separator);
    }

    /// Ends the row at `start`, in which a separator follows every cell.
    #[inline]
    fn end_row(&self, out: &mut Vec<u8>, start: usize) {
        out.truncate(start.max(out.len().saturating_sub(1)));
        let row = &out[start..];
        if row.iter().all(|&byte| byte == self.separator) || row == self.header {
            self.quote_first_cell(out, start);
        }
        out.push(b'\n');
    }

    /// Tells a reader that the row at `start` is data, and neither a gap nor a repeated header.
    #[cold]
    fn quote_first_cell(&self, out: &mut Vec<u8>, start: usize) {
        if out.get(start) != Some(&b'"') {
            let end =
                memchr::memchr(self.separator, &out[start..]).map_or(out.len(), |length| start + length);
            out.insert(end, b'"');
            out.insert(start, b'"');
        }
    }

    /// Decides the columns, and writes their names. A table without rows may be left without any.
    fn write_header(
        &mut self,
        names: Option<Vec<String>>,
        has_rows: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let foreseen = self.foresight.filter(|_| !self.shape.is_known()).and_then(|foresee| foresee());
        foreseen.iter().for_each(|foreseen| self.shape.complete_from(foreseen));
        self.shape.settle();
        let mut own = Vec::new();
        if has_rows || foreseen.is_some() {
            self.shape.for_each_column(Shape::ROOT, &mut |column| own.push(self.shape.path(column)));
        }
        if let Some(names) = names.as_ref().filter(|_| has_rows) {
            check_names(names, &own)?;
        }
        let (names, mut header) = (names.unwrap_or(own), Vec::new());
        for name in &names {
            let start = header.len();
            header.extend_from_slice(name.as_bytes());
            self.end_text(&mut header, start);
        }
        if !self.is_headless && (has_rows || !names.is_empty()) {
            self.end_row(&mut header, 0);
            out.extend_from_slice(&header);
            header.pop();
            self.header = header;
        }
        Ok(())
    }
}

/// Refuses names that would put the wrong one over a column.
fn check_names(names: &[String], own: &[String]) -> Result<(), Error> {
    let is_elsewhere =
        |(name, column): (&String, &String)| name != column && own.contains(name) && names.contains(column);
    if names.len() == own.len() && !names.iter().zip(own).any(is_elsewhere) {
        return Ok(());
    }
    Err(Error::new(format!(
        "`header` has {names:?}, but the records' columns are {own:?}; give one name for each, in that order"
    )))
}

/// The user's code never expected a made-up value, so a panic only means that it shows nothing.
fn shape_of<X: Specimen>() -> Option<Shape> {
    let learn = || {
        let mut table = Table::new(&Csv::default());
        Field { table: &mut table, out: &mut Vec::new(), node: Shape::ROOT }.write(&X::make()?).ok()?;
        Some(table.shape)
    };
    catch_unwind(learn).ok()?
}

impl Encoder for Table {
    fn foresee<X: Specimen>(&mut self) {
        self.foresight = Some(shape_of::<X>);
    }

    fn fork(&self) -> Option<Self> {
        self.held.is_none().then(|| self.clone())
    }

    #[inline]
    fn held(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.cells.len() + size_of_val(&held.marks[..]))
    }

    fn repeat_header(&self, out: &mut Vec<u8>) {
        if !self.header.is_empty() {
            out.extend_from_slice(&self.header);
            out.push(b'\n');
        }
    }

    fn release(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let Some(held) = self.held.take_if(|held| held.whole > 0) else { return Ok(()) };
        self.write_header(held.names, true, out)?;
        let mut row = out.len();
        let mut copied = 0;
        for (at, mark) in &held.marks[..held.whole] {
            out.extend_from_slice(&held.cells[copied..*at]);
            copied = *at;
            match mark {
                Mark::Gap { node } => self.gap(*node, out),
                Mark::EndOfRow => {
                    self.end_row(out, row);
                    row = out.len();
                }
            }
        }
        Ok(())
    }

    fn end_part(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.release(out)?;
        self.held.take().map_or(Ok(()), |held| self.write_header(held.names, false, out))
    }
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
