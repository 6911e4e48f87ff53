//! Splits rows into cells.

use super::dialect::{AfterQuote, Dialect, reach};
use super::formula::unguard;
use crate::format::BYTE_ORDER_MARK;
use crate::format::block::{count_lines, end_of_record, valid_prefix};
use crate::format::protocol::Arena;
use crate::text::lanes::{Lanes, chunk, mask_64, window};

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
        let bytes = self.bytes;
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
        let line_feed = match self.plain_cells(start, max_cells) {
            Ok(line_feed) => {
                row.width = self.cells.len();
                line_feed
            }
            Err(at) => self.any_cells(at, max_cells, &mut row),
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

    /// Splits off cells for as long as only separators matter. Returns the line feed, or else where it stopped.
    #[inline(always)]
    fn plain_cells(&mut self, start: usize, max_cells: usize) -> Result<usize, usize> {
        let (mut at, mut base, text) = (start, start, self.text);
        while let Some(bytes) = chunk(text.as_bytes(), base).filter(|_| !self.dialect.trims) {
            let line_feeds = mask_64(bytes, |run| run.equal(b'\n'));
            let mut stops = line_feeds | mask_64(bytes, |run| run.equal(self.dialect.separator));
            while stops != 0 {
                if matches!(text.as_bytes()[at], b'"' | b'\'') || self.cells.len() == max_cells {
                    return Err(at);
                }
                let stop = base + stops.trailing_zeros() as usize;
                if line_feeds >> stops.trailing_zeros() & 1 == 1 {
                    self.cells.push(&text[at..end_of_record(text.as_bytes(), at, stop)]);
                    return Ok(stop);
                }
                self.cells.push(&text[at..stop]);
                (at, stops) = (stop + 1, stops & (stops - 1));
            }
            base += 64;
        }
        Err(at)
    }

    /// Splits the rest of a row, and returns its line feed.
    fn any_cells(&mut self, mut at: usize, max_cells: usize, row: &mut RawRow<'r>) -> usize {
        let (bytes, Dialect { separator, trims, has_quotes }) = (self.bytes, self.dialect);
        row.width = self.cells.len();
        loop {
            while trims && bytes[at] == b' ' {
                at += 1;
            }
            let (cell, stop) = if bytes[at] == b'"' && has_quotes {
                self.quoted(at, row)
            } else {
                let stop = self.find(at, separator);
                let end = if bytes[stop] == separator { stop } else { end_of_record(bytes, at, stop) };
                let cell = self.text.get(at..end).unwrap_or_default();
                (if trims { cell.trim_end_matches(' ') } else { cell }, stop)
            };
            if row.width < max_cells {
                self.cells.push(if cell.starts_with('\'') && !self.verbatim { unguard(cell) } else { cell });
            } else {
                row.has_extra |= !cell.trim_ascii().is_empty();
            }
            row.width += 1;
            if bytes[stop] == b'\n' {
                return stop;
            }
            at = stop + 1;
        }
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
    #[inline(always)]
    fn quoted(&mut self, open: usize, row: &mut RawRow<'r>) -> (&'r str, usize) {
        let close = self.find(open + 1, b'"');
        match self.bytes[close..] {
            [b'"', next, ..]
                if (next == self.dialect.separator || next == b'\n') && close + 1 - self.at < self.reach =>
            {
                (self.text.get(open + 1..close).unwrap_or_default(), close + 1)
            }
            _ => self.any_quoted(open, close, row),
        }
    }

    /// `close` is the first quote or line feed after `open`.
    #[inline(never)]
    fn any_quoted(&mut self, open: usize, mut close: usize, row: &mut RawRow<'r>) -> (&'r str, usize) {
        let (bytes, mut has_quotes, mut spans_lines) = (self.bytes, false, false);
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
