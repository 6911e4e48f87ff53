//! A message holds one record. This is all that Kafka knows of the formats.
//!
//! Each message is parsed as a block of its own, so one that breaks off cannot swallow the next.

use crate::error::{Error, Flow};
use crate::format::{Block, Csv, Encode, Encoder, Format, Header, Json, Lines, Parse, Scratch};
use crate::source::BadRecord;
use serde::Deserialize;
use std::fmt::Display;

/// Values as they are: the format of [`Kafka::bytes`](super::Kafka::bytes).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bytes;

/// A format of the values of messages.
pub trait Codec {
    /// What decoding needs of the format's options.
    type Header: Send;
    /// Memory for decoding one value, which its record may borrow from.
    type Space: Default + Send;
    type Encoder;

    fn header(&self) -> Self::Header;
    fn encoder(&self) -> Self::Encoder;
}

/// A format that can be read. `T` is the record type where the user names that, and otherwise `()`.
pub trait Decode<'r, T>: Codec {
    type Value;

    fn decode(
        bytes: &'r [u8],
        header: &'r Self::Header,
        space: &'r mut Self::Space,
    ) -> Result<Self::Value, BadRecord>;
}

/// A format that can write a `V`.
pub trait Spell<V>: Codec {
    fn spell(encoder: &mut Self::Encoder, value: &V, out: &mut Vec<u8>) -> Flow;
}

/// A bad record whose place is yet to be filled in.
#[cold]
pub(super) fn bad(cause: impl Display) -> BadRecord {
    BadRecord::new("", 0, &[], cause)
}

impl Codec for Bytes {
    type Header = ();
    type Space = ();
    type Encoder = ();

    fn header(&self) {}

    fn encoder(&self) {}
}

impl<'r> Decode<'r, ()> for Bytes {
    type Value = &'r [u8];

    #[inline]
    fn decode(bytes: &'r [u8], (): &(), (): &mut ()) -> Result<&'r [u8], BadRecord> {
        Ok(bytes)
    }
}

impl<V: AsRef<[u8]>> Spell<V> for Bytes {
    #[inline]
    fn spell((): &mut (), value: &V, out: &mut Vec<u8>) -> Flow {
        out.extend_from_slice(value.as_ref());
        Ok(())
    }
}

impl Codec for Lines {
    type Header = ();
    type Space = ();
    type Encoder = Headless<Self>;

    fn header(&self) {}

    fn encoder(&self) -> Headless<Self> {
        Headless::new(self)
    }
}

impl<'r> Decode<'r, ()> for Lines {
    type Value = &'r str;

    #[inline]
    fn decode(bytes: &'r [u8], (): &(), (): &mut ()) -> Result<&'r str, BadRecord> {
        str::from_utf8(bytes)
            .map_err(|error| bad(format_args!("invalid UTF-8 at byte {}", error.valid_up_to() + 1)))
    }
}

/// The formats that are read through serde, and are text.
pub trait Structured: Parse {}

impl Structured for Json {}

impl Structured for Csv {}

/// One value as a block.
#[derive(Default)]
pub struct Cell {
    block: Block,
    scratch: Scratch,
}

impl<F: Structured> Codec for F {
    type Header = Header<F>;
    type Space = Cell;
    type Encoder = Headless<F>;

    fn header(&self) -> Header<F> {
        self.lone_header()
    }

    fn encoder(&self) -> Headless<F> {
        Headless::new(self)
    }
}

impl<'r, F: Structured, T: Deserialize<'r>> Decode<'r, T> for F {
    type Value = T;

    #[inline]
    fn decode(bytes: &'r [u8], header: &'r Header<F>, cell: &'r mut Cell) -> Result<T, BadRecord> {
        // There are many cells, and a rare giant message would otherwise enlarge them one by one.
        if cell.block.bytes().len() > 8 * bytes.len().max(512) {
            *cell = Cell::default();
        }
        let Cell { block, scratch } = cell;
        block.clear();
        block.max_record_size = usize::MAX;
        block.append(bytes);
        block.append(b"\n");
        let mut rows = F::parse(block, header, scratch);
        let record = rows.next().ok_or_else(|| bad("the message is blank"))?.1?;
        if rows.next().is_some() { Err(bad("the message holds more than one record")) } else { Ok(record) }
    }
}

/// A format's encoder, without its header row and line endings.
pub struct Headless<F: Format> {
    encoder: F::Encoder,
    has_begun: bool,
}

impl<F: Format> Headless<F> {
    fn new(format: &F) -> Self {
        Self { encoder: format.encoder(), has_begun: false }
    }

    /// The first record cannot wait for others to settle the columns.
    #[cold]
    fn drop_header(&mut self, out: &mut Vec<u8>, start: usize) -> Flow {
        let mut header = Vec::new();
        self.encoder.release(out)?;
        self.encoder.repeat_header(&mut header);
        if !out[start..].starts_with(&header) {
            return Err(Error::new("the format did not begin with its header"));
        }
        out.drain(start..start + header.len());
        self.has_begun = true;
        Ok(())
    }
}

impl<F: Encode<V> + Codec<Encoder = Headless<F>>, V> Spell<V> for F {
    #[inline]
    fn spell(headless: &mut Headless<F>, value: &V, out: &mut Vec<u8>) -> Flow {
        let start = out.len();
        F::encode(&mut headless.encoder, value, out)?;
        if !headless.has_begun {
            headless.drop_header(out, start)?;
        }
        let _line_feed = out.pop();
        Ok(())
    }
}
