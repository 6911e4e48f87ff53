//! A run of whole records, and where in the input it came from.

use crate::source::BadRecord;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

/// Each file may start with one, so files that were joined have it at the start of any line.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A buffer beyond this size is for a giant record.
const USUAL_SIZE: usize = 4 << 20;

/// Whole records. The last one ends in a line feed, even if the input did not.
#[derive(Default)]
pub struct Block {
    /// Stays at its full length, so that reading into it again needs no zeroing.
    pub(crate) buffer: Vec<u8>,
    pub(crate) range: Range<usize>,
    pub(crate) input: Arc<str>,
    pub(crate) first_line: u64,
    /// A longer record may have been cut short, and must be refused.
    pub(crate) max_record_size: usize,
}

impl Block {
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    /// Empties the block, and lets go of the memory that a giant record needed.
    pub(crate) fn clear(&mut self) {
        self.range = 0..0;
        if self.buffer.len() > USUAL_SIZE {
            self.buffer = Vec::new();
        }
    }

    /// Room for `size` more bytes after the contents.
    pub(crate) fn room(&mut self, size: usize) -> &mut [u8] {
        let end = self.range.end + size;
        if self.buffer.len() < end && end > USUAL_SIZE {
            // The allocator can grow this without a second copy.
            self.buffer.resize(end, 0);
        } else if self.buffer.len() < end {
            // Fresh zero pages cost nothing until they are written, and a pipe fills few of them.
            let mut larger = vec![0; end.next_power_of_two()];
            larger[self.range.clone()].copy_from_slice(self.bytes());
            self.buffer = larger;
        }
        &mut self.buffer[self.range.end..end]
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.range.end += bytes.len();
    }

    /// Drops the first `size` bytes.
    pub(crate) fn skip(&mut self, size: usize) {
        self.first_line += count_lines(&self.bytes()[..size]);
        self.range.start += size;
    }

    /// The line that the next block starts on.
    pub(crate) fn next_line(&self) -> u64 {
        self.first_line + count_lines(self.bytes())
    }

    /// Blames the `record` that starts `offset` lines into the block.
    #[cold]
    pub(super) fn bad(&self, offset: u32, record: &[u8], cause: impl Display) -> BadRecord {
        BadRecord::new(&*self.input, self.first_line + u64::from(offset), record, cause)
    }

    /// The text of `record`, unless it is too long or not UTF-8.
    pub(super) fn check<'r>(&self, offset: u32, record: &'r [u8]) -> Result<&'r str, BadRecord> {
        let limit = self.max_record_size;
        if record.len() > limit {
            let cause =
                format_args!("the record is longer than {limit} bytes; `max_record_size` sets that limit");
            return Err(self.bad(offset, &record[..limit.min(1024)], cause));
        }
        str::from_utf8(record).map_err(|error| {
            let at = error.valid_up_to() + 1;
            self.bad(
                offset,
                record,
                format_args!("invalid UTF-8 at byte {at}; `.encoding(..)` names another encoding"),
            )
        })
    }
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// As much of the start of `bytes` as is UTF-8. One pass over a block beats one for each record.
pub(super) fn valid_prefix(bytes: &[u8]) -> &str {
    simdutf8::compat::from_utf8(bytes).unwrap_or_else(|error| valid_prefix(&bytes[..error.valid_up_to()]))
}

/// The bytes from each opening quote up to its closing one, if the `quotes` of 64 bytes take turns.
#[inline]
pub(super) fn inside_quotes(quotes: u64, starts_inside: bool) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(quotes ^ u64::from(starts_inside), |sum, by| sum ^ sum << by)
}

/// Where a record ends, given its start and its line feed, which may follow a carriage return.
#[inline]
pub(super) fn end_of_record(bytes: &[u8], start: usize, line_feed: usize) -> usize {
    line_feed - usize::from(line_feed > start && bytes[line_feed - 1] == b'\r')
}
