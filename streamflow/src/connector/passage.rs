//! The reading of one file: from its stored bytes, through their decoding, to blocks of whole records.
//!
//! A file that is still being written may be truncated at any time. So each of its blocks counts only if what was
//! read before it is still there afterwards.

use super::bookmark::{Bookmark, is_change};
use super::cutter::{Amount, Cut, Cutter};
use super::decode::{Declared, decode};
use super::fingerprint::{Fingerprint, SAMPLE_SIZE};
use super::handle::{End, Handle};
use super::input::{Bytes, Seekable};
use super::place::cannot;
use crate::Error;
use crate::checkpoint::Saved;
use crate::format::Framing;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, SeekFrom};

/// How much text one ticket decodes on the way back to a bookmark, so that the job can stop meanwhile.
const MAX_SKIP: u64 = 1 << 20;
/// Decoding this much again costs less than keeping the decoder of a file that waits.
const MAX_REDONE: u64 = 64 << 10;
/// Enough to notice a truncation, and cheap enough for every block.
const QUICK_SAMPLE_SIZE: u64 = 512;

/// Why a passage gives no more blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    Ended,
    /// It has all that has been written so far.
    Dry,
    /// The file is not there, or is not what it was. The last bookmark stands.
    Lost,
}

pub(super) struct Passage<F> {
    cutter: Cutter<F>,
    handle: Handle,
    declared: Declared,
    text: Option<Bytes>,
    /// Assumed, until the first bytes have been seen.
    is_plain: bool,
    /// How much text the cutter has had, and how much of that `text` has yet to pass.
    offset: u64,
    unskipped: u64,
    /// What the cutter is to have first.
    carry: VecDeque<u8>,
    pub(super) halt: Option<Halt>,
    /// Whether the file is, or was, read while it is written.
    is_watched: bool,
    /// Whether a bookmark may be asked for once the file is closed.
    keeps_marks: bool,
    /// Where it stands, if that has been worked out. A watched file always has one, from before it was ended.
    mark: Option<Bookmark>,
    /// What the file started with when it was found, until a block has been read.
    start: Option<Fingerprint>,
}

impl<F: Framing> Passage<F> {
    pub(super) fn new(cutter: Cutter<F>, handle: Handle, declared: Declared, keeps_marks: bool) -> Self {
        Self {
            cutter,
            is_watched: handle.end() == End::Growing,
            handle,
            declared,
            text: None,
            is_plain: true,
            offset: 0,
            unskipped: 0,
            carry: VecDeque::new(),
            halt: None,
            keeps_marks,
            mark: None,
            start: None,
        }
    }

    /// Goes to `mark`, before anything is read.
    pub(super) fn resume(&mut self, mark: Bookmark) -> Result<(), Error> {
        if let Some(seam) = &mark.seam {
            self.cutter.resume(seam.get()?);
        }
        if mark.offset == 0 {
            self.cutter.restart_lines();
        }
        self.halt = self.cutter.has_ended().then_some(Halt::Ended);
        self.handle.set_extent(mark.extent);
        (self.offset, self.carry) = (mark.offset, mark.carry.clone().into());
        self.mark = Some(mark);
        Ok(())
    }

    /// Makes a watched file count as lost unless it still starts with `bytes`.
    pub(super) fn expect_start(&mut self, bytes: &[u8]) {
        self.start = Fingerprint::of(&mut io::Cursor::new(bytes), 0..bytes.len() as u64).ok();
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.handle
    }

    #[cfg(feature = "cluster")]
    pub(super) fn cutter(&self) -> &Cutter<F> {
        &self.cutter
    }

    pub(super) fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// How many bytes the cutter has yet to get of a file that is `length` long, if that can be known.
    pub(super) fn left_of(&self, length: u64) -> Option<u64> {
        self.is_plain.then(|| length.saturating_sub(self.offset) + self.carry.len() as u64)
    }

    /// Makes what has been read of a growing file all that there is.
    pub(super) fn end_here(&mut self) {
        self.handle.set_end(End::At(self.handle.extent()));
    }

    /// Where the next block starts.
    pub(super) fn bookmark(&mut self) -> io::Result<Option<Bookmark>> {
        if self.mark.is_none() && !self.is_watched && (self.keeps_marks || self.handle.is_open()) {
            self.mark = Some(self.take_mark(SAMPLE_SIZE)?);
        }
        Ok(self.mark.clone())
    }

    fn take_mark(&self, sample_size: u64) -> io::Result<Bookmark> {
        let extent = self.handle.extent();
        let sample = |bytes: &mut Box<dyn Seekable>| Fingerprint::sampling(bytes, 0..extent, sample_size);
        let read =
            if self.handle.is_tagged() { Fingerprint::default() } else { self.handle.inspect(sample)? };
        let length = if let End::At(length) = self.handle.end() { length } else { 0 };
        let carry = self.cutter.carry().iter().chain(&self.carry).copied().collect();
        let seam = Some(Saved::of(&self.cutter.seam().0).map_err(io::Error::other)?);
        Ok(Bookmark { extent, read, sample_size, length, offset: self.offset, carry, seam })
    }

    /// Lets go of the file until it is read again.
    pub(super) fn rest(&mut self) -> Result<(), Error> {
        if self.keeps_marks {
            self.bookmark().map_err(|cause| self.cannot_read(&cause))?;
        }
        if !self.is_plain && self.offset <= MAX_REDONE {
            self.text = None;
        }
        self.handle.close();
        Ok(())
    }

    pub(super) fn cannot_read(&self, cause: &io::Error) -> Error {
        cannot("read", &self.cutter.name, cause)
    }

    /// Finds out how the file is stored, unless that is known.
    pub(super) fn open(&mut self) -> io::Result<()> {
        if self.text.is_some() {
            return Ok(());
        }
        if self.is_watched && self.offset == 0 {
            self.offset = self.handle.inspect(hole_in)?;
        }
        self.handle.go_to(0);
        let mut decoded = decode(Box::new(self.handle.clone()), &self.cutter.name, self.declared)?;
        if decoded.is_plain && self.offset > 0 {
            self.handle.go_to(self.offset);
            decoded.bytes = Box::new(self.handle.clone());
        }
        self.unskipped = if decoded.is_plain { 0 } else { self.offset };
        (self.text, self.is_plain) = (Some(decoded.bytes), decoded.is_plain);
        Ok(())
    }

    /// Reads at least `size` bytes, and then on until a record ends, unless it halts first.
    pub(super) fn cut(&mut self, size: usize, cut: &mut Cut<F::Header>) -> Result<(), Error> {
        cut.block.clear();
        if self.halt.is_some() {
            return Ok(());
        }
        let outcome = self.advance(size, cut);
        if !self.is_watched {
            self.mark = None;
        } else if (self.handle.end() == End::Growing || outcome.is_err()) && !self.confirm()? {
            cut.block.clear();
            self.halt = Some(Halt::Lost);
            return Ok(());
        }
        if outcome.is_err() || self.cutter.has_ended() {
            self.halt = Some(Halt::Ended);
            return outcome.and_then(|()| self.rest());
        }
        Ok(())
    }

    fn advance(&mut self, size: usize, cut: &mut Cut<F::Header>) -> Result<(), Error> {
        match self.open().and_then(|()| self.skip()) {
            Ok(()) if self.unskipped > 0 => return Ok(()),
            Ok(()) => {}
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                self.halt = Some(Halt::Dry);
                return Ok(());
            }
            Err(cause) => return Err(self.cannot_read(&cause)),
        }
        let text = self.text.as_mut().expect("it has just been opened");
        let text = Counted { text, offset: &mut self.offset, halt: &mut self.halt };
        self.cutter.cut(&mut (&mut self.carry).chain(text), Amount::Exactly(size), cut)
    }

    fn skip(&mut self) -> io::Result<()> {
        let Some(text) = self.text.as_mut().filter(|_| self.unskipped > 0) else { return Ok(()) };
        let share = self.unskipped.min(MAX_SKIP);
        let mut part = text.take(share);
        let outcome = io::copy(&mut part, &mut io::sink());
        self.unskipped -= share - part.limit();
        // The copy of a log may lack lines that were read from the log itself.
        if outcome? < share {
            self.unskipped = 0;
        }
        Ok(())
    }

    /// Moves the bookmark on, if the file still has what it had.
    fn confirm(&mut self) -> Result<bool, Error> {
        let sample_size = if self.halt.is_some() { SAMPLE_SIZE } else { QUICK_SAMPLE_SIZE };
        let outcome = self.take_mark(sample_size).and_then(|mark| {
            self.mark.iter().try_for_each(|earlier| self.handle.inspect(|bytes| earlier.verify(bytes)))?;
            self.start
                .take()
                .iter()
                .try_for_each(|start| self.handle.inspect(|bytes| start.verify(bytes, 0, "it")))?;
            Ok(mark)
        });
        match outcome {
            Ok(mark) => self.mark = Some(mark),
            Err(cause) if cause.kind() == ErrorKind::NotFound || is_change(&cause) => return Ok(false),
            Err(cause) => return Err(self.cannot_read(&cause)),
        }
        Ok(true)
    }
}

/// How many zeros a writer has left by going on at its old offset after a truncation.
fn hole_in(bytes: &mut Box<dyn Seekable>) -> io::Result<u64> {
    bytes.seek(SeekFrom::Start(0))?;
    let (mut bytes, mut size) = (BufReader::new(bytes), 0);
    loop {
        let zeros = bytes.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            // Fewer may be the start of UTF-16 or UTF-32.
            return Ok(if size < 4 { 0 } else { size });
        }
        bytes.consume(zeros);
        size += zeros as u64;
    }
}

struct Counted<'a> {
    text: &'a mut Bytes,
    offset: &'a mut u64,
    halt: &'a mut Option<Halt>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = self.text.read(buffer);
        match &outcome {
            Ok(size) => *self.offset += *size as u64,
            Err(error) if error.kind() == ErrorKind::WouldBlock => *self.halt = Some(Halt::Dry),
            Err(_) => {}
        }
        outcome
    }
}
