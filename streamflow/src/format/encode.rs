//! What a connector needs of a format to write it, and how lines and JSON Lines are written.

use super::{Format, Json, Lines};
use crate::Error;
use crate::sink::Specimen;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::{self, Display, Write};

/// The state of writing one file or stream, and the parts that follow it. A checkpoint keeps all of it.
///
/// A part is [`repeat_header`](Self::repeat_header), then records, then [`end_part`](Self::end_part).
pub trait Encoder: Serialize + DeserializeOwned + Send + 'static {
    /// Whether a part is of no use until it has ended. An endless job then ends one at each checkpoint.
    const HAS_FOOTER: bool = false;

    /// Learns how many threads the job has, and at what size a part ends. That comes before any record.
    fn fit(&mut self, _threads: usize, _part_size: Option<u64>) {}

    /// Learns how to make a record that shows the columns, for when the real ones do not.
    fn foresee<X: Specimen>(&mut self) {}

    /// A copy for another thread, unless the bytes of a record may still depend on those before it.
    fn fork(&self) -> Option<Self> {
        None
    }

    /// How much memory the records take that are held back.
    fn held(&self) -> usize {
        0
    }

    /// Appends the records that were held back.
    fn release(&mut self, _out: &mut Vec<u8>) -> Result<(), Error> {
        Ok(())
    }

    /// Appends what the stream began with, if it has begun, for a new part to begin with too.
    fn repeat_header(&self, _out: &mut Vec<u8>) {}

    /// Appends all that the part still lacks, which may be its header if it has had no record.
    fn end_part(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.release(out)
    }
}

impl Encoder for () {
    fn fork(&self) -> Option<Self> {
        Some(())
    }
}

/// A format that can write an `R`.
pub trait Encode<R>: Format {
    /// Refuses options that writing would otherwise ignore.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Appends whole records to `out`. After an error, the caller discards what was appended.
    fn encode(encoder: &mut Self::Encoder, record: &R, out: &mut Vec<u8>) -> Result<(), Error>;
}

impl<R: Display> Encode<R> for Lines {
    #[inline]
    fn encode((): &mut (), record: &R, out: &mut Vec<u8>) -> Result<(), Error> {
        write!(Utf8(out), "{record}").map_err(Error::new)?;
        out.push(b'\n');
        Ok(())
    }
}

impl<R: Serialize> Encode<R> for Json {
    #[inline]
    fn encode((): &mut (), record: &R, out: &mut Vec<u8>) -> Result<(), Error> {
        serde_json::to_writer(&mut *out, record).map_err(Error::new)?;
        out.push(b'\n');
        Ok(())
    }
}

/// Lets `write!` append to bytes, and report a failing `Display` where `io::Write` would panic.
pub(super) struct Utf8<'a>(pub(super) &'a mut Vec<u8>);

impl Write for Utf8<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}
