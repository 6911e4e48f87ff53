//! Splits rows into cells. It must agree with the framing on where each row ends.

use super::formula::unguard;
use crate::format::block::{end_of_record, valid_prefix};
use crate::format::protocol::Arena;
use crate::text::lanes::{Lanes, window};

pub(super) struct Splitter<'r> {
    bytes: &'r [u8],
    /// The start of `bytes`, as far as it is UTF-8.
    text: &'r str,
    at: usize,
    arena: Arena<'r>,
    verbatim: bool,
    /// The cells of the latest row.
    pub(super) cells: smallvec::SmallVec<[&'r str; 32]>,
}

pub(super) struct RawRow<'r> {
    /// Without the line ending.
    pub(super) bytes: &'r [u8],
    pub(super) width: usize,
    pub(super) is_utf8: bool,
    pub(super) may_span_lines: bool,
    /// The first cell whose quotes are wrong, and how.
    pub(super) flaw: Option<(usize, &'static str)>,
}

impl<'r> Splitter<'r> {
    pub(super) fn new(bytes: &'r [u8], text: &'r str, arena: Arena<'r>, verbatim: bool) -> Self {
        Self { bytes, text, at: 0, arena, verbatim, cells: smallvec::SmallVec::new() }
    }

    pub(super) fn unread(&self) -> usize {
        self.bytes.len() - self.at
    }

    /// Splits the next row, keeping no more than `max_cells` of it.
    #[inline]
    pub(super) fn next(&mut self, max_cells: usize) -> Option<RawRow<'r>> {
        let (bytes, start) = (self.bytes, self.at);
        if start == bytes.len() {
            return None;
        }
        let mut row = RawRow { bytes: &[], width: 0, is_utf8: true, may_span_lines: false, flaw: None };
        self.cells.clear();
        let mut at = start;
        let line_feed = loop {
            let (cell, stop) = if bytes[at] == b'"' {
                self.quoted(at, &mut row)
            } else {
                let stop = self.find(at, b',');
                let end = if bytes[stop] == b',' { stop } else { end_of_record(bytes, at, stop) };
                (self.text.get(at..end).unwrap_or_default(), stop)
            };
            if row.width < max_cells {
                self.cells.push(if bytes[at] <= b'\'' && !self.verbatim { unguard(cell) } else { cell });
            }
            row.width += 1;
            if bytes[stop] == b'\n' {
                break stop;
            }
            at = stop + 1;
        };
        row.bytes = &bytes[start..end_of_record(bytes, start, line_feed)];
        self.at = line_feed + 1;
        if self.at > self.text.len() {
            row.is_utf8 = false;
            self.bytes = &bytes[self.at..];
            (self.text, self.at) = (valid_prefix(self.bytes), 0);
        }
        Some(row)
    }

    /// The next `byte` or line feed. There always is one, since a block ends in a line feed.
    #[inline(always)]
    fn find(&self, from: usize, byte: u8) -> usize {
        let mut at = from;
        loop {
            let run = Lanes::new(window(self.bytes, at));
            let found = run.equal(byte).or(run.equal(b'\n')).mask();
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 16;
        }
    }

    /// The cell that opens with the quote at `open`, and the comma or line feed after it.
    #[inline]
    fn quoted(&mut self, open: usize, row: &mut RawRow<'r>) -> (&'r str, usize) {
        let (bytes, mut has_quotes) = (self.bytes, false);
        let mut close = self.find(open + 1, b'"');
        loop {
            let resume = match (bytes[close], bytes.get(close + 1)) {
                (b'"', Some(b'"')) => {
                    has_quotes = true;
                    close + 2
                }
                (b'"', _) => break,
                (_, Some(_)) => {
                    row.may_span_lines = true;
                    close + 1
                }
                (_, None) => {
                    row.flaw.get_or_insert((row.width, "a quote is never closed"));
                    return ("", close);
                }
            };
            close = self.find(resume, b'"');
        }
        let stop = match bytes[close + 1..] {
            [b',' | b'\n', ..] => close + 1,
            [b'\r', b'\n', ..] => close + 2,
            _ => {
                row.flaw.get_or_insert((
                    row.width,
                    "text follows a closing quote; write a quote inside quotes as \"\"",
                ));
                self.find(close + 1, b',')
            }
        };
        let cell = self.text.get(open + 1..close).unwrap_or_default();
        (if has_quotes { self.undouble(cell) } else { cell }, stop)
    }

    fn undouble(&mut self, cell: &str) -> &'r str {
        let (space, mut length, mut is_second) = (self.arena.free(), 0, false);
        for &byte in cell.as_bytes() {
            space[length] = byte;
            length += usize::from(!is_second);
            is_second = byte == b'"' && !is_second;
        }
        self.arena.keep(length).expect("dropping quotes leaves UTF-8 whole")
    }
}
