//! Cuts a stream of bytes into blocks of whole records.
//!
//! Where the cuts fall never changes the records, their line numbers or their errors.

use super::place::cannot;
use crate::Error;
use crate::format::{Block, Framing};
use serde::{Deserialize, Serialize};
use std::io::{self, Read};
use std::sync::Arc;

/// The most to read at once. A block should stay in the cache until it is parsed.
pub(super) const MAX_READ: usize = 256 << 10;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A block, with what it takes to parse it.
#[derive(Default)]
pub(super) struct Cut<H> {
    pub(super) block: Block,
    pub(super) header: H,
}

pub(super) struct Cutter<F> {
    framing: F,
    pub(super) name: Arc<str>,
    max_record_size: usize,
    /// The start of a record, which the framing has already seen.
    carry: Vec<u8>,
    next_line: u64,
    state: State,
}

/// What a cutter needs in order to start where another one stopped.
#[derive(Serialize, Deserialize)]
pub(super) struct Seam<C> {
    context: C,
    next_line: u64,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    Start,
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

impl<F: Framing> Cutter<F> {
    pub(super) fn new(framing: F, name: Arc<str>, max_record_size: usize) -> Self {
        Self { framing, name, max_record_size, carry: Vec::new(), next_line: 1, state: State::Start }
    }

    /// Whether the input has ended or failed. All further blocks are empty.
    pub(super) fn has_ended(&self) -> bool {
        self.state == State::Ended
    }

    /// The seam after the last block, and how many bytes have been read beyond it.
    pub(super) fn seam(&self) -> (Seam<F::Context>, u64) {
        let context = self.framing.context(self.state == State::Discarding);
        (Seam { context, next_line: self.next_line, state: self.state }, self.carry.len() as u64)
    }

    pub(super) fn resume(&mut self, seam: Seam<F::Context>) {
        self.framing.resume(seam.context);
        (self.next_line, self.state) = (seam.next_line, seam.state);
    }

    /// Reads `amount`, and then on until a record ends. If the input says `WouldBlock` first, as a growing file
    /// does at its end, the block has the whole records so far, and the rest is carried.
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
        let filled = self.fill(input, amount, block).map_err(|cause| cannot("read", &self.name, &cause));
        cut.header =
            filled.and_then(|()| self.framing.header(block)).inspect_err(|_| self.state = State::Ended)?;
        Ok(())
    }

    fn fill(&mut self, input: &mut dyn Read, mut amount: Amount, block: &mut Block) -> io::Result<()> {
        block.append(&self.carry);
        self.carry.clear();
        let mut scanned = block.range.end;
        loop {
            let (has_ended, is_dry) = match read(input, amount, block) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => (false, true),
                outcome => (outcome?, false),
            };
            if self.state == State::Start {
                if !has_ended && block.range.len() < BYTE_ORDER_MARK.len() && !block.bytes().contains(&b'\n')
                {
                    if is_dry {
                        self.carry.extend_from_slice(block.bytes());
                        block.clear();
                        return Ok(());
                    }
                    continue;
                }
                skip_byte_order_mark(block)?;
                (self.state, scanned) = (State::Reading, block.range.start);
            }
            let ends = self.framing.scan(&block.buffer[scanned..block.range.end]);
            if self.state == State::Discarding {
                block.skip(ends.map_or(block.range.len(), |(first, _)| first));
                self.state = if ends.is_some() { State::Reading } else { State::Discarding };
            }
            let whole = ends.map_or(block.range.start, |(_, last)| scanned + last);
            if has_ended {
                self.state = State::Ended;
            } else if block.range.end - whole > self.max_record_size + "\r\n".len() {
                self.state = State::Discarding;
            } else if whole > block.range.start || self.state == State::Discarding || is_dry {
                self.carry.extend_from_slice(&block.buffer[whole..block.range.end]);
                block.range.end = whole;
            } else {
                scanned = block.range.end;
                if let Amount::Exactly(size) = &mut amount {
                    *size = MAX_READ.min(2 * *size);
                }
                continue;
            }
            self.next_line = block.next_line();
            if block.bytes().last().is_some_and(|&last| last != b'\n') {
                block.append(b"\n");
            }
            return Ok(());
        }
    }
}

/// Appends to `block`, and says whether the input has ended.
fn read(input: &mut dyn Read, amount: Amount, block: &mut Block) -> io::Result<bool> {
    let (least, most) = match amount {
        Amount::Exactly(size) => (size, size),
        Amount::Available => (1, MAX_READ),
    };
    let mut filled = 0;
    while filled < least {
        match input.read(block.room(most - filled)) {
            Ok(0) => return Ok(true),
            Ok(size) => {
                filled += size;
                block.range.end += size;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(false)
}

fn skip_byte_order_mark(block: &mut Block) -> io::Result<()> {
    match block.bytes() {
        // Most of its lines would pass for UTF-8 with a zero after every letter.
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is UTF-16; convert it to UTF-8"));
        }
        bytes if bytes.starts_with(BYTE_ORDER_MARK) => block.skip(BYTE_ORDER_MARK.len()),
        _ => {}
    }
    Ok(())
}
