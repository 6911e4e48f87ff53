//! Splits rows into cells.

use super::dialect::{AfterQuote, Dialect, reach};
use super::formula::unguard;
use crate::format::BYTE_ORDER_MARK;
use crate::format::block::{count_lines, end_of_record, valid_prefix};
use crate::format::protocol::Arena;
use crate::text::lanes::{Lanes, window};

const NEVER_CLOSED: &str = "a quote is never closed; `.unquoted()` reads quotes as text";
const TEXT_FOLLOWS: &str = "text follows a closing quote; write a quote inside quotes as \"\", or read quotes as text with `.unquoted()`";

pub(super) struct Splitter<'r> {
    bytes: &'r [u8],
    /// The start of `bytes`, as far as it is UTF-8.
    text: &'r str,
    at: usize,
    /// How many lines have been passed.
    lines: u32,
    arena: Arena<'r>,
    dialect: Dialect,
    reach: usize,
    verbatim: bool,
    /// Whether the search for a closing quote has met the end of the bytes.
    pub(super) has_run_out: bool,
    /// The cells of the latest row.
    pub(super) cells: smallvec::SmallVec<[&'r str; 32]>,
}

pub(super) struct RawRow<'r> {
    /// Without a byte-order mark or the line ending.
    pub(super) bytes: &'r [u8],
    /// How many lines come before it.
    pub(super) offset: u32,
    pub(super) width: usize,
    /// Whether a cell that was not kept has text.
    pub(super) has_extra: bool,
    pub(super) has_mark: bool,
    pub(super) is_utf8: bool,
    /// What is wrong with the quotes of its last cell.
    pub(super) flaw: Option<&'static str>,
}

impl<'r> Splitter<'r> {
    /// `bytes` are empty or end in a line feed.
    pub(super) fn new(
        bytes: &'r [u8],
        space: &'r mut Vec<u8>,
        dialect: Dialect,
        limit: usize,
        verbatim: bool,
    ) -> Self {
        let (text, arena, cells) =
            (valid_prefix(bytes), Arena::new(space, bytes.len()), smallvec::SmallVec::new());
        Self {
            bytes,
            text,
            at: 0,
            lines: 0,
            arena,
            dialect,
            reach: reach(limit),
            verbatim,
            has_run_out: false,
            cells,
        }
    }

    pub(super) fn unread(&self) -> usize {
        self.bytes.len() - self.at
    }

    /// Splits the next row, keeping no more than `max_cells` of it.
    #[inline]
    pub(super) fn next(&mut self, max_cells: usize) -> Option<RawRow<'r>> {
        let (bytes, Dialect { separator, trims, has_quotes }) = (self.bytes, self.dialect);
        let has_mark =
            *bytes.get(self.at)? == BYTE_ORDER_MARK[0] && bytes[self.at..].starts_with(BYTE_ORDER_MARK);
        let start = self.at + if has_mark { BYTE_ORDER_MARK.len() } else { 0 };
        let mut row = RawRow {
            bytes: &[],
            offset: self.lines,
            width: 0,
            has_extra: false,
            has_mark,
            is_utf8: true,
            flaw: None,
        };
        self.cells.clear();
        let mut at = start;
        let line_feed = loop {
            while trims && bytes[at] == b' ' {
                at += 1;
            }
            let (cell, stop) = if bytes[at] == b'"' && has_quotes {
                self.quoted(at, &mut row)
            } else {
                let stop = self.find(at, separator);
                let end = if bytes[stop] == separator { stop } else { end_of_record(bytes, at, stop) };
                let cell = self.text.get(at..end).unwrap_or_default();
                (if trims { cell.trim_end_matches(' ') } else { cell }, stop)
            };
            if row.width < max_cells {
                self.cells.push(if bytes[at] <= b'\'' && !self.verbatim { unguard(cell) } else { cell });
            } else {
                row.has_extra |= !cell.trim_ascii().is_empty();
            }
            row.width += 1;
            if bytes[stop] == b'\n' {
                break stop;
            }
            at = stop + 1;
        };
        row.bytes = &bytes[start..end_of_record(bytes, start, line_feed)];
        (self.at, self.lines) = (line_feed + 1, self.lines + 1);
        if self.at > self.text.len() {
            row.is_utf8 = false;
            self.bytes = &bytes[self.at..];
            (self.text, self.at) = (valid_prefix(self.bytes), 0);
        }
        Some(row)
    }

    /// The next `byte` or line feed. There always is one, since the bytes end in a line feed.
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

    /// The cell that opens with the quote at `open`, and the separator or line feed after it.
    #[inline]
    fn quoted(&mut self, open: usize, row: &mut RawRow<'r>) -> (&'r str, usize) {
        let (bytes, mut has_quotes, mut spans_lines) = (self.bytes, false, false);
        let mut close = self.find(open + 1, b'"');
        let stop = loop {
            if bytes[close] == b'\n' {
                spans_lines = true;
                let Some(distance) = memchr::memchr(b'"', &bytes[close..]) else {
                    self.has_run_out = true;
                    break None;
                };
                close += distance;
            }
            match self.dialect.after_quote(bytes, close) {
                AfterQuote::Quote => (has_quotes, close) = (true, self.find(close + 2, b'"')),
                AfterQuote::Stop(stop) if stop - self.at < self.reach => break Some(stop),
                _ => break None,
            }
        };
        let Some(stop) = stop else {
            row.flaw = Some(if spans_lines { NEVER_CLOSED } else { TEXT_FOLLOWS });
            return ("", self.find(open, b'\n'));
        };
        if spans_lines {
            self.lines += count_lines(&bytes[open..close]) as u32;
        }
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
