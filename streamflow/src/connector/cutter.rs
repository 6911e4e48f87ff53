//! Cuts a stream of bytes into blocks of whole records.
//!
//! Where the cuts fall never changes the records, their line numbers or their errors.

use super::place::cannot;
use crate::Error;
use crate::format::{BYTE_ORDER_MARK, Block, Ending, Framing};
use serde::{Deserialize, Serialize};
use std::io::{self, Read};
use std::sync::Arc;

/// The most to read at once. A block should stay in the cache until it is parsed.
pub(super) const MAX_READ: usize = 256 << 10;

/// How much of the first line tells how lines end.
const FIRST_LINE: usize = 64 << 10;

/// How much may come before the first record, beyond the size of one record.
const PREAMBLE: usize = 1 << 20;

/// Room for a byte-order mark and a line ending, which do not count towards the size of a record.
const MARGIN: usize = 8;

/// A block, with what it takes to parse it.
#[derive(Default)]
pub(super) struct Cut<H> {
    pub(super) block: Block,
    pub(super) header: H,
}

/// Makes the cutter for the input of a given name.
pub(super) type Cutters<F> = Arc<dyn Fn(&str) -> Cutter<F> + Send + Sync>;

pub(super) struct Cutter<F> {
    framing: F,
    pub(super) name: Arc<str>,
    max_record_size: usize,
    /// What has been read and not yet passed on. The next block starts with it.
    carry: Vec<u8>,
    /// How much of the next block the framing has been shown.
    seen: usize,
    /// How much of that is whole records.
    whole: usize,
    next_line: u64,
    has_lone_returns: bool,
    state: State,
}

/// What a cutter needs in order to start where another one stopped.
#[derive(Serialize, Deserialize)]
pub(super) struct Seam<C> {
    context: C,
    next_line: u64,
    has_lone_returns: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    /// It is not yet known how lines end.
    Start,
    /// The framing has yet to find the first record.
    Preamble,
    Reading,
    /// Inside a record that was too long, and whose start has been passed on.
    Discarding,
    Ended,
}

/// How much one read asks for.
#[derive(Clone, Copy)]
pub(super) enum Amount {
    /// This many bytes, unless the input ends first.
    Exactly(usize),
    /// What has arrived.
    Available,
}

/// What follows the bytes that were read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    More,
    Pause,
    End,
}

impl<F: Framing> Cutter<F> {
    pub(super) fn new(framing: F, name: Arc<str>, max_record_size: usize) -> Self {
        let (carry, state) = (Vec::new(), State::Start);
        Self {
            framing,
            name,
            max_record_size,
            carry,
            seen: 0,
            whole: 0,
            next_line: 1,
            has_lone_returns: false,
            state,
        }
    }

    /// Whether the input has ended or failed. All further blocks are empty.
    pub(super) fn has_ended(&self) -> bool {
        self.state == State::Ended
    }

    /// The seam after the last block, and how many bytes have been read beyond it.
    pub(super) fn seam(&self) -> (Seam<F::Context>, u64) {
        let Self { next_line, has_lone_returns, state, .. } = *self;
        let context = self.framing.context(state == State::Discarding);
        (Seam { context, next_line, has_lone_returns, state }, self.carry().len() as u64)
    }

    /// The seam before any line of the input, if it has been found that each of those is a record.
    #[cfg(feature = "cluster")]
    pub(super) fn seam_before_line(&self, next_line: u64) -> Option<Seam<F::Context>> {
        let is_known = !matches!(self.state, State::Start | State::Preamble);
        let seam = Seam {
            context: self.framing.context(false),
            next_line,
            has_lone_returns: false,
            state: State::Reading,
        };
        (is_known && self.framing.is_lined() && !self.has_lone_returns).then_some(seam)
    }

    /// What has been read beyond the seam. Lone carriage returns that end lines may have become line feeds.
    pub(super) fn carry(&self) -> &[u8] {
        &self.carry
    }

    /// The line that the carry starts on.
    pub(super) fn next_line(&self) -> u64 {
        self.next_line
    }

    /// Says that the input goes on in another file.
    pub(super) fn restart_lines(&mut self) {
        self.next_line = 1;
    }

    pub(super) fn resume(&mut self, seam: Seam<F::Context>) {
        self.framing.resume(seam.context);
        (self.next_line, self.has_lone_returns, self.state) =
            (seam.next_line, seam.has_lone_returns, seam.state);
    }

    /// Reads `amount`, and then on until a record ends. If `input` would block first, the block is empty.
    pub(super) fn cut(
        &mut self,
        input: &mut dyn Read,
        amount: Amount,
        cut: &mut Cut<F::Header>,
    ) -> Result<(), Error> {
        let block = &mut cut.block;
        block.clear();
        if self.has_ended() {
            return Ok(());
        }
        block.input.clone_from(&self.name);
        (block.first_line, block.max_record_size) = (self.next_line, self.max_record_size);
        block.append(&self.carry);
        self.carry.clear();
        self.carry.shrink_to(4 * MAX_READ);
        self.fill(input, amount, cut).inspect_err(|_| self.state = State::Ended)
    }

    fn fill(
        &mut self,
        input: &mut dyn Read,
        mut amount: Amount,
        cut: &mut Cut<F::Header>,
    ) -> Result<(), Error> {
        loop {
            let next =
                read(input, amount, &mut cut.block).map_err(|cause| cannot("read", &self.name, &cause))?;
            let has_ended = next == Next::End;
            if self.state == State::Start {
                self.start(&mut cut.block, has_ended);
            }
            if self.state == State::Preamble {
                self.pass_preamble(&mut cut.block, has_ended)?;
            }
            if self.state == State::Discarding {
                self.discard(&mut cut.block, has_ended);
            }
            if self.state == State::Reading && self.release(cut, has_ended) {
                return Ok(());
            }
            if next == Next::Pause || matches!(self.state, State::Discarding | State::Ended) {
                self.next_line = cut.block.first_line;
                self.carry_from(0, &mut cut.block);
                return Ok(());
            }
            if let Amount::Exactly(size) = &mut amount {
                *size = MAX_READ.min(2 * *size);
            }
        }
    }

    /// Finds out how lines end, once there is enough to tell, and passes a byte-order mark.
    fn start(&mut self, block: &mut Block, has_ended: bool) {
        let bytes = &block.bytes()[..block.range.len().min(FIRST_LINE)];
        let line_feed = memchr::memchr(b'\n', bytes);
        let line = &bytes[..line_feed.unwrap_or(bytes.len())];
        let is_only_line = line_feed.is_none() && (has_ended || bytes.len() == FIRST_LINE);
        self.has_lone_returns = F::has_lone_returns(line.strip_suffix(b"\r").unwrap_or(line), is_only_line);
        if self.has_lone_returns || is_only_line || line_feed.is_some() {
            if bytes.starts_with(BYTE_ORDER_MARK) {
                block.skip(BYTE_ORDER_MARK.len());
            }
            self.state = State::Preamble;
        }
    }

    fn pass_preamble(&mut self, block: &mut Block, has_ended: bool) -> Result<(), Error> {
        let (size, most) = (self.settle(block, has_ended), F::reach(self.max_record_size) + PREAMBLE);
        let ending = match () {
            () if size >= most => Ending::Overlong,
            () if has_ended => Ending::Input,
            // Each try starts over, so tries must get rarer.
            () if size > PREAMBLE && size < 2 * self.seen => return Ok(()),
            () => Ending::Open,
        };
        self.seen = size;
        if let Some(preamble) = self.framing.begin(block, &block.bytes()[..size.min(most)], ending)? {
            block.skip(preamble);
            (self.state, self.seen) = (State::Reading, 0);
        }
        Ok(())
    }

    fn discard(&mut self, block: &mut Block, has_ended: bool) {
        let size = self.settle(block, has_ended);
        let end = self.framing.skip(&block.bytes()[..size]);
        block.skip(end.unwrap_or(size));
        if end.is_some() {
            self.state = State::Reading;
        } else if has_ended {
            self.state = State::Ended;
        }
    }

    /// Makes the block end with a record, unless it has to grow first.
    fn release(&mut self, Cut { block, header }: &mut Cut<F::Header>, has_ended: bool) -> bool {
        let (size, limit) = (self.settle(block, has_ended), self.max_record_size);
        self.whole += self.framing.scan(&block.bytes()[self.whole..size], self.seen - self.whole, limit);
        self.seen = size;
        let (end, ending, state) = match () {
            () if has_ended => (size, Ending::Input, State::Ended),
            () if size - self.whole > F::reach(limit) + MARGIN => (size, Ending::Overlong, State::Discarding),
            () if self.whole > 0 => (self.whole, Ending::Open, State::Reading),
            () => return false,
        };
        let read = block.range.end;
        self.carry_from(end, block);
        let next_line = block.next_line();
        if block.bytes().last().is_some_and(|&last| last != b'\n') {
            block.append(b"\n");
        }
        let Some(ready) = self.framing.header(block, ending) else {
            block.range.end = read;
            self.carry.clear();
            return false;
        };
        (*header, self.next_line, self.state) = (ready, next_line, state);
        (self.seen, self.whole) = (size - end, 0);
        true
    }

    fn carry_from(&mut self, end: usize, block: &mut Block) {
        self.carry.extend_from_slice(&block.bytes()[end..]);
        block.range.end = block.range.start + end;
    }

    /// Makes line feeds of the carriage returns that end lines. Returns how much of the block can no longer change.
    fn settle(&self, block: &mut Block, has_ended: bool) -> usize {
        let bytes = &mut block.buffer[block.range.clone()];
        let mut at = self.seen;
        while self.has_lone_returns
            && let Some(distance) = memchr::memchr(b'\r', &bytes[at..])
        {
            at += distance + 1;
            match bytes.get(at) {
                Some(b'\n') => {}
                None if !has_ended => return at - 1,
                _ => bytes[at - 1] = b'\n',
            }
        }
        bytes.len()
    }
}

/// Appends to `block`.
fn read(input: &mut dyn Read, amount: Amount, block: &mut Block) -> io::Result<Next> {
    let (least, most) = match amount {
        Amount::Exactly(size) => (size, size),
        Amount::Available => (1, MAX_READ),
    };
    let mut filled = 0;
    while filled < least {
        match input.read(block.room(most - filled)) {
            Ok(0) => return Ok(Next::End),
            Ok(size) => {
                filled += size;
                block.range.end += size;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(Next::Pause),
            Err(error) => return Err(error),
        }
    }
    Ok(Next::More)
}
