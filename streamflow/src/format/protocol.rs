//! What a connector needs of a format.

use super::{Block, Encoder};
use crate::Error;
use crate::source::Row;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{Read, Seek};

/// The options of a format, from which each stream gets its own state.
pub trait Format: Clone + Send + Sync + 'static {
    type Framing: Framing;
    type Encoder: Encoder;

    fn framing(&self) -> Self::Framing;
    fn encoder(&self) -> Self::Encoder;
}

/// Stored bytes, which can be read in any order.
pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

/// What comes after some bytes of a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// More may follow.
    Open,
    /// More follows, but these are too many to hold.
    Overlong,
    /// The input ends here.
    Input,
}

/// Finds the ends of records. What it finds never depends on how many bytes it is shown at once.
pub trait Framing: Send + 'static {
    /// What parsing a block needs from the rest of the stream.
    type Header: Default + Send;
    /// What a checkpoint keeps, so that scanning can start in the middle of the stream.
    type Context: Serialize + DeserializeOwned;

    /// Whether a carriage return ends a line by itself, given as much of the first line as has arrived.
    fn has_lone_returns(first_line: &[u8], is_only_line: bool) -> bool {
        is_only_line && first_line.contains(&b'\r')
    }

    /// How much of one record it may need to see at once.
    fn reach(max_record_size: usize) -> usize {
        max_record_size
    }

    /// How many bytes come before the first record, unless that takes more than the `start` of `block` to tell.
    fn begin(&mut self, _block: &Block, _start: &[u8], _ending: Ending) -> Result<Option<usize>, Error> {
        Ok(Some(0))
    }

    /// How many bytes of `pending` are whole records. The first `seen` were left over by the last call.
    fn scan(&mut self, pending: &[u8], seen: usize, max_record_size: usize) -> usize;

    /// Where a record that was too long ends, if it does in these further `bytes`.
    fn skip(&mut self, bytes: &[u8]) -> Option<usize>;

    /// The header for `block`. If its ending is open, `None` asks to have it again with more records.
    fn header(&mut self, _block: &mut Block, _ending: Ending) -> Option<Self::Header> {
        Some(Self::Header::default())
    }

    /// Whether, once it has begun, every line feed ends a record, and a block needs no header.
    #[cfg(feature = "cluster")]
    fn is_lined(&self) -> bool {
        false
    }

    /// The context at the end of the last block, or with `is_mid_record`, after all that was scanned.
    fn context(&self, is_mid_record: bool) -> Self::Context;

    fn resume(&mut self, context: Self::Context);
}

pub type Header<F> = <<F as Format>::Framing as Framing>::Header;

/// A format whose records are read through serde.
pub trait Parse: Format {
    /// Learns the record type, whose fields tell how the input is laid out. Comes before any framing.
    fn expect<'de, T: Deserialize<'de>>(&mut self) {}

    /// The header for blocks in which each line is a message.
    fn lined_header(&self) -> Header<Self> {
        Header::<Self>::default()
    }

    /// The header for blocks that stand alone, such as messages, and so have no header row.
    fn lone_header(&self) -> Header<Self> {
        Header::<Self>::default()
    }

    fn parse<'r, T: Deserialize<'r>>(
        block: &'r Block,
        header: &'r Header<Self>,
        scratch: &'r mut Scratch,
    ) -> impl Iterator<Item = Row<T>>;
}

/// Memory that a batch keeps for parsing, so that parsing allocates none.
#[derive(Default)]
pub struct Scratch {
    pub(super) offsets: Vec<u32>,
    pub(super) text: Vec<u8>,
}

/// Space for unescaped text, which records borrow for as long as they borrow their block.
pub(super) struct Arena<'r>(&'r mut [u8]);

impl<'r> Arena<'r> {
    pub(super) fn new(space: &'r mut Vec<u8>, size: usize) -> Self {
        if space.len() < size || space.len() > 16 * size.max(1 << 20) {
            // Fresh zero pages cost nothing until they are written, and most never are.
            *space = vec![0; size.next_power_of_two()];
        }
        Self(space)
    }

    /// Where to write the text that [`keep`](Self::keep) then takes.
    pub(super) fn free(&mut self) -> &mut [u8] {
        self.0
    }

    pub(super) fn keep(&mut self, length: usize) -> Option<&'r str> {
        simdutf8::basic::from_utf8(self.0.split_off_mut(..length)?).ok()
    }
}
