//! What a connector needs of a format.

use super::{Block, Encoder};
use crate::Error;
use crate::source::Row;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The options of a format, from which each stream gets its own state.
pub trait Format {
    type Framing: Framing;
    type Encoder: Encoder;

    fn framing(&self) -> Self::Framing;
    fn encoder(&self) -> Self::Encoder;
}

/// Finds the ends of records. It is shown every byte of a stream once, in order.
pub trait Framing: Send + 'static {
    /// What parsing needs from the start of the stream.
    type Header: Default + Send;
    /// What a checkpoint keeps, so that scanning can start in the middle of the stream.
    type Context: Serialize + DeserializeOwned;

    /// Scans the next `bytes`, and returns the ends of the first and last record that end in them.
    fn scan(&mut self, bytes: &[u8]) -> Option<(usize, usize)>;

    /// The context at the end of the last whole record, or with `is_mid_record`, after all that was scanned.
    fn context(&self, is_mid_record: bool) -> Self::Context;

    fn resume(&mut self, context: Self::Context);

    /// The header for `block`, which loses it if it holds it.
    fn header(&mut self, _block: &mut Block) -> Result<Self::Header, Error> {
        Ok(Self::Header::default())
    }
}

pub type Header<F> = <<F as Format>::Framing as Framing>::Header;

/// A format whose records are read through serde.
pub trait Parse: Format {
    /// Learns the record type, whose fields tell how the input is laid out. Comes before any framing.
    fn expect<'de, T: Deserialize<'de>>(&mut self) {}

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
