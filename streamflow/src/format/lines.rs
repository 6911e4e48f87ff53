//! One record per line, as it stands.

use super::block::{end_of_record, valid_prefix};
use super::{BYTE_ORDER_MARK, Block, Format, Framing, Scratch};
use crate::source::{BadRecord, Row};
use crate::text::lanes::{mask_64, window};

/// Plain lines of text: the format of [`Place::lines`](crate::connector::Place::lines).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lines;

impl Format for Lines {
    type Framing = LineFeeds;
    type Encoder = ();

    fn framing(&self) -> LineFeeds {
        LineFeeds
    }

    fn encoder(&self) {}
}

/// Every line feed ends a record.
pub struct LineFeeds;

impl Framing for LineFeeds {
    type Header = ();
    type Context = ();

    #[cfg(feature = "cluster")]
    fn is_lined(&self) -> bool {
        true
    }

    fn context(&self, _: bool) {}

    fn resume(&mut self, (): ()) {}

    fn scan(&mut self, pending: &[u8], seen: usize, _: usize) -> usize {
        memchr::memrchr(b'\n', &pending[seen..]).map_or(0, |last| seen + last + 1)
    }

    fn skip(&mut self, bytes: &[u8]) -> Option<usize> {
        Some(memchr::memchr(b'\n', bytes)? + 1)
    }
}

impl Lines {
    #[inline]
    pub(crate) fn split<'r>(
        block: &'r Block,
        scratch: &'r mut Scratch,
    ) -> impl Iterator<Item = Row<&'r str>> {
        let (bytes, limit) = (block.bytes(), block.max_record_size);
        let valid = valid_prefix(bytes);
        let mut next = 0;
        find_line_feeds(bytes, &mut scratch.offsets).iter().enumerate().map(move |(offset, &line_feed)| {
            let start = std::mem::replace(&mut next, line_feed as usize + 1);
            let end = end_of_record(bytes, start, line_feed as usize);
            let line = match valid.get(start..end) {
                Some(line) if line.len() <= limit && !line.starts_with('\u{FEFF}') => Ok(line),
                _ => unusual(block, offset as u32, &bytes[start..end]),
            };
            (offset as u32, line)
        })
    }
}

#[cold]
fn unusual<'r>(block: &Block, offset: u32, line: &'r [u8]) -> Result<&'r str, BadRecord> {
    block.check(offset, line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line))
}

/// Lists the line feeds in a pass of its own, where no branch depends on the length of a line.
fn find_line_feeds<'a>(bytes: &[u8], found: &'a mut Vec<u32>) -> &'a [u32] {
    let mut count = 0;
    let (chunks, tail) = bytes.as_chunks();
    for (index, chunk) in chunks.iter().chain([&window(tail, 0)]).enumerate() {
        if found.len() < count + 64 {
            found.resize(2 * (count + 64), 0);
        }
        let mut mask = mask_64(chunk, |run| run.equal(b'\n'));
        loop {
            for _ in 0..2 {
                found[count] = index as u32 * 64 + mask.trailing_zeros();
                count += usize::from(mask != 0);
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                break;
            }
        }
    }
    &found[..count]
}
