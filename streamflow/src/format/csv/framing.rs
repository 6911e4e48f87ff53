//! Finds the line feeds that end rows, and what the start of the stream says about all of it.

use super::dialect::{AfterQuote, Dialect, reach, unquoted};
use super::heading::{Heading, Layout};
use super::{Csv, header, survey};
use crate::Error;
use crate::format::block::inside_quotes;
use crate::format::lines::LineFeeds;
use crate::format::{Block, Ending, Framing};
use crate::text::lanes::{mask_64, window};
use std::sync::Arc;

/// The start of a row is scanned again if it is no longer than this.
const SHORT_ROW: usize = 16 << 10;

pub struct Quotes {
    format: Arc<Csv>,
    /// `None` before the header, and in an input that has none.
    heading: Option<Arc<Heading>>,
    /// How many more bytes of rows may be surveyed.
    budget: usize,
    /// How far into the unfinished row scanning has come.
    at: usize,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Plain,
    /// Inside the quote at this index of the row.
    Quoted(usize),
    /// The row is bad, and ends with its line.
    Flawed,
}

impl Quotes {
    pub(super) fn new(format: Csv) -> Self {
        Self { format: Arc::new(format), heading: None, budget: survey::BUDGET, at: 0, state: State::Plain }
    }

    fn adopt(&mut self, layout: Option<Layout>) {
        self.heading = layout.map(|layout| Arc::new(Heading::new(layout, Arc::clone(&self.format))));
    }

    fn scan_quoted(&mut self, bytes: &[u8], dialect: Dialect, reach: usize) -> usize {
        let (mut row, mut state, mut base) = (0, self.state, self.at);
        if self.at < SHORT_ROW
            && let regular @ 1.. = regular_rows(&bytes[..bytes.len().min(reach)], dialect.separator)
        {
            (row, state, base) = (regular, State::Plain, regular);
        }
        'chunks: loop {
            let mut marks = mask_64(&window(bytes, base), |run| run.equal(b'"').or(run.equal(b'\n')));
            let mut next = bytes.len().min(base + 64);
            let mut must_wait = next == bytes.len();
            while marks != 0 {
                let at = base + marks.trailing_zeros() as usize;
                marks &= marks - 1;
                match (bytes[at], state) {
                    (b'\n', State::Plain | State::Flawed) => (row, state) = (at + 1, State::Plain),
                    (b'"', State::Plain) if dialect.opens(&bytes[row..at]) => state = State::Quoted(at - row),
                    (b'"', State::Quoted(open)) => match dialect.after_quote(bytes, at) {
                        AfterQuote::Quote => {
                            (marks, next) = (marks & marks.wrapping_sub(1), next.max(at + 2))
                        }
                        AfterQuote::Stop(stop) if stop - row < reach => state = State::Plain,
                        AfterQuote::Unknown => (marks, next, must_wait) = (0, at, true),
                        _ => {
                            (base, state) = (row + open, State::Flawed);
                            continue 'chunks;
                        }
                    },
                    _ => {}
                }
            }
            base = next;
            match state {
                _ if !must_wait => {}
                State::Quoted(open) if bytes.len() - row >= reach => {
                    (base, state) = (row + open, State::Flawed)
                }
                _ => break,
            }
        }
        (self.at, self.state) = (base - row, state);
        row
    }
}

/// How many bytes are rows in which each quote is at the edge of a cell, or doubled. Counting quotes is enough there.
fn regular_rows(bytes: &[u8], separator: u8) -> usize {
    let (mut end, mut is_inside) = (0, false);
    // What the last byte of the previous chunk was.
    let (mut edge, mut close, mut return_after_close) = (1, 0, 0);
    for (index, chunk) in bytes.as_chunks().0.iter().enumerate() {
        let [quotes, line_feeds, returns, separators] = [b'"', b'\n', b'\r', separator].map(
            #[inline(always)]
            |byte| mask_64(chunk, |run| run.equal(byte)),
        );
        let (inside, edges) = (inside_quotes(quotes, is_inside), quotes | line_feeds | separators);
        let closes = quotes & !inside;
        let after_close = closes << 1 | close;
        let stray_opens = quotes & inside & !(edges << 1 | edge);
        let lone_returns = ((after_close & returns) << 1 | return_after_close) & !line_feeds;
        if stray_opens | lone_returns | after_close & !(edges | returns) != 0 {
            break;
        }
        let ends = line_feeds & !inside;
        end = if ends == 0 { end } else { 64 * (index + 1) - ends.leading_zeros() as usize };
        (is_inside, edge, close) = (inside >> 63 == 1, edges >> 63, closes >> 63);
        return_after_close = (after_close & returns) >> 63;
    }
    end
}

impl Framing for Quotes {
    type Header = Option<Arc<Heading>>;
    type Context = (Option<Layout>, usize);

    fn has_lone_returns(first_line: &[u8], _: bool) -> bool {
        unquoted(first_line).any(|(_, byte)| byte == b'\r')
    }

    fn reach(max_record_size: usize) -> usize {
        reach(max_record_size)
    }

    fn begin(&mut self, block: &Block, start: &[u8], ending: Ending) -> Result<Option<usize>, Error> {
        Ok(header::find(&self.format, block, start, ending)?.map(|(size, layout)| {
            self.adopt(layout);
            size
        }))
    }

    fn scan(&mut self, pending: &[u8], seen: usize, limit: usize) -> usize {
        let dialect = self.heading.as_ref().map(|heading| heading.layout.dialect);
        let is_plain =
            matches!(self.state, State::Plain) && memchr::memchr(b'"', &pending[self.at..]).is_none();
        if let Some(dialect) = dialect.filter(|dialect| dialect.has_quotes && !is_plain) {
            return self.scan_quoted(pending, dialect, reach(limit));
        }
        let whole = LineFeeds.scan(pending, seen, limit);
        self.at = pending.len() - whole;
        whole
    }

    /// Beyond their reach, quotes count for nothing.
    fn skip(&mut self, bytes: &[u8]) -> Option<usize> {
        (self.at, self.state) = (0, State::Plain);
        LineFeeds.skip(bytes)
    }

    fn header(&mut self, block: &mut Block, ending: Ending) -> Option<Self::Header> {
        if let Some(heading) = self.heading.as_ref().filter(|_| self.budget > 0) {
            let (budget, layout) = survey::survey(heading, block, self.budget, ending)?;
            self.budget = budget;
            if layout.is_some() {
                self.adopt(layout);
            }
        }
        Some(self.heading.clone())
    }

    fn context(&self, _: bool) -> Self::Context {
        (self.heading.as_ref().map(|heading| heading.layout.clone()), self.budget)
    }

    fn resume(&mut self, (layout, budget): Self::Context) {
        self.adopt(layout);
        self.budget = budget;
    }
}
