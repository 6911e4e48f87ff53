//! The records of one folder, from the encoder to the block that is handed on.
//!
//! Parts, and the blocks of compressed output, end with the record that fills them. So their bytes do not
//! depend on which thread encoded what.

use super::block::{BLOCK_SIZE, Block};
use super::dispatch::Dispatch;
use super::shelf::{Cargo, Errand};
use crate::Error;
use crate::connector::roll::Part;
use crate::format::Encoder;
use crate::sink::Sheet;
use std::mem;
use std::sync::Arc;
use std::time::Instant;

const PIECE_SIZE: usize = 64 << 10;
/// A smaller sheet is copied, so that a block is not many small writes.
const MIN_MOVED_SIZE: usize = 16 << 10;

pub(super) struct Stream<E> {
    pub(super) folder: Arc<str>,
    pub(super) encoder: E,
    /// The file or part that is being written.
    pub(super) part: Option<Part>,
    buffer: Vec<u8>,
    /// Where the last whole record ends. An error or panic in `Serialize` leaves more behind it.
    whole: usize,
    /// How much the buffer may hold before the next record has to [make room](Self::make_room).
    limit: usize,
    /// How much it may hold before a cut that has to be exact.
    room: usize,
    block: Block,
    /// Whether compressed output has been handed on since the file was last readable.
    is_unsealed: bool,
    /// Whether it has had a record since the last flush.
    pub(super) is_busy: bool,
    /// When it last became so, in an endless job's partitions.
    pub(super) used_at: Option<Instant>,
}

impl<E: Encoder> Stream<E> {
    pub(super) fn new(folder: Arc<str>, encoder: E, part: Option<Part>) -> Self {
        let (buffer, block) = Default::default();
        let (whole, limit, room) = (0, 0, 0);
        Self {
            folder,
            encoder,
            part,
            buffer,
            whole,
            limit,
            room,
            block,
            is_unsealed: false,
            is_busy: false,
            used_at: None,
        }
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.whole >= self.limit
    }

    /// Has the next record make room, and so look at the clock.
    pub(super) fn pause(&mut self) {
        (self.limit, self.is_busy) = (0, false);
    }

    /// How much memory its records take.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.block.size + self.whole + self.encoder.held()
    }

    /// Lets the encoder add to the buffer.
    #[inline]
    pub(super) fn append(
        &mut self,
        out: &Dispatch,
        add: impl FnOnce(&mut E, &mut Vec<u8>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.buffer.truncate(self.whole);
        add(&mut self.encoder, &mut self.buffer).map_err(|cause| out.refuse(&cause))?;
        self.whole = self.buffer.len();
        Ok(())
    }

    /// Takes from 1 to `most` records of `sheet`, and says how many.
    #[inline]
    pub(super) fn take(&mut self, out: &Dispatch, sheet: &mut Sheet, most: usize) -> usize {
        let count =
            if most == 1 { 1 } else { sheet.count_within(self.room.saturating_sub(self.whole), most) };
        if let Some(piece) = sheet.take_whole(count, MIN_MOVED_SIZE) {
            self.close_piece();
            self.add_piece(piece);
            return count;
        }
        self.buffer.truncate(self.whole);
        self.buffer.extend_from_slice(sheet.take(count));
        self.whole = self.buffer.len();
        if sheet.is_spent() {
            out.spares.keep([sheet.take_buffer()]);
        }
        count
    }

    fn close_piece(&mut self) {
        if self.whole > 0 {
            let mut piece = mem::take(&mut self.buffer);
            piece.truncate(mem::take(&mut self.whole));
            self.add_piece(piece);
        }
    }

    fn add_piece(&mut self, piece: Vec<u8>) {
        self.part.iter_mut().for_each(|part| part.size += piece.len() as u64);
        self.block.push(piece);
        self.limit = 0;
    }

    /// Hands on what is full, and starts a new part if one is due.
    pub(super) fn make_room(&mut self, out: &mut Dispatch) -> Result<(), Error> {
        out.admit()?;
        self.encoder.fit(out.job.parallelism, out.roll.size);
        if self.part.is_some_and(|part| out.roll.room_in(part) <= self.whole as u64) {
            self.complete(out)?;
            out.send(&self.folder, Errand::End)?;
        } else if self.block.size + self.whole >= BLOCK_SIZE {
            self.ship(out, false)?;
        } else if self.whole >= PIECE_SIZE {
            self.close_piece();
        }
        // Among many folders, most would waste a large buffer.
        if self.buffer.capacity() == 0 && !out.layout.is_partitioned {
            self.buffer = out.spares.take();
        }
        let part = self.part.map_or_else(|| self.begin(out), Ok)?;
        let in_part = usize::try_from(out.roll.room_in(part)).unwrap_or(usize::MAX);
        let in_block = in_part.min(BLOCK_SIZE - self.block.size);
        (self.room, self.limit) =
            (if out.is_compressed { in_block } else { in_part }, in_block.min(PIECE_SIZE));
        Ok(())
    }

    pub(super) fn begin(&mut self, out: &mut Dispatch) -> Result<Part, Error> {
        out.send(&self.folder, Errand::Begin)?;
        self.append(out, |encoder, buffer| {
            encoder.repeat_header(buffer);
            Ok(())
        })?;
        Ok(*self.part.insert(Part::begin()))
    }

    /// Hands on all that is encoded. If it `seals`, a compressed file is then readable.
    pub(super) fn ship(&mut self, out: &mut Dispatch, seals: bool) -> Result<(), Error> {
        self.close_piece();
        if self.block.size == 0 && !(seals && self.is_unsealed) {
            return Ok(());
        }
        self.is_unsealed = out.is_compressed && !seals;
        out.send(&self.folder, Errand::Write { cargo: Cargo::Plain(mem::take(&mut self.block)), seals })?;
        if mem::take(&mut out.awaits_header) {
            let mut header = Vec::new();
            self.encoder.repeat_header(&mut header);
            out.send(&self.folder, Errand::Header(header))?;
        }
        Ok(())
    }

    /// Hands on the rest of the part, if there is one, for the caller to end.
    pub(super) fn complete(&mut self, out: &mut Dispatch) -> Result<(), Error> {
        let Some(part) = self.part.take() else { return Ok(()) };
        self.append(out, E::end_part)?;
        // An empty file is not a compressed one.
        self.is_unsealed |= out.is_compressed && part.size == 0;
        self.limit = 0;
        self.ship(out, true)
    }
}
