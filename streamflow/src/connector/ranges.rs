//! Reads any byte range of a plain file whose records are its lines. A range has the lines that start in it.

use super::bookmark::Bookmark;
use super::cutter::{Cut, MAX_READ};
use super::fingerprint::{Fingerprint, SAMPLE_SIZE};
use super::handle::Handle;
use super::passage::Passage;
use super::place::cannot;
use crate::Error;
use crate::checkpoint::Saved;
use crate::format::{Block, Framing};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

/// How much is read at first to find the end of a range's last line.
const OVERHANG: usize = 512;
/// Room for a byte-order mark and a line ending, which do not count towards the size of a record.
const MARGIN: usize = 8;

pub(super) struct Ranges<F> {
    /// It has read enough to know the layout of the file, and is read no further.
    probe: Passage<F>,
    file: Arc<LinedFile>,
    /// Where the job started, in bytes.
    pub(super) start: u64,
    pub(super) next_line: u64,
}

pub(super) struct LinedFile {
    handle: Handle,
    name: Arc<str>,
    pub(super) length: u64,
    max_record_size: usize,
    /// How many lines each range that has been read had, by its start.
    lines: Mutex<HashMap<u64, u64>>,
}

impl<F: Framing> Ranges<F> {
    /// `None` unless the rest of the file is such lines. What is wrong with a file is left for its reader to say.
    pub(super) fn of(
        mut probe: Passage<F>,
        mark: Option<Bookmark>,
        length: u64,
        max_record_size: usize,
    ) -> Option<Self> {
        let start = mark.as_ref().map_or(0, |mark| mark.offset.saturating_sub(mark.carry.len() as u64));
        mark.map_or(Ok(()), |mark| probe.resume(mark)).ok().filter(|()| probe.halt.is_none())?;
        let (next_line, name) = (probe.cutter().next_line(), Arc::clone(&probe.cutter().name));
        probe.cut(1, &mut Cut::default()).ok().filter(|()| probe.is_plain() && start <= length)?;
        probe.cutter().seam_before_line(next_line)?;
        let file = LinedFile {
            handle: probe.handle().clone(),
            name,
            length,
            max_record_size,
            lines: Mutex::default(),
        };
        Some(Self { probe, file: Arc::new(file), start, next_line })
    }

    pub(super) fn file(&self) -> &Arc<LinedFile> {
        &self.file
    }

    /// The first line that starts at `offset` or later, which is `next_line`.
    pub(super) fn bookmark(&self, offset: u64) -> Result<Bookmark, Error> {
        let length = self.file.length;
        let found = self.file.handle.inspect(|bytes| {
            let mut offset = offset;
            if let Some(before) = offset.checked_sub(1) {
                bytes.seek(SeekFrom::Start(before))?;
                offset = before + BufReader::new(bytes.take(length - before)).skip_until(b'\n')? as u64;
            }
            Ok((offset, Fingerprint::of(bytes, 0..offset)?))
        });
        let (offset, read) = found.map_err(|cause| self.probe.cannot_read(&cause))?;
        let seam =
            self.probe.cutter().seam_before_line(self.next_line).map(|seam| Saved::of(&seam)).transpose()?;
        Ok(Bookmark {
            extent: offset,
            read,
            sample_size: SAMPLE_SIZE,
            length,
            offset,
            carry: Vec::new(),
            seam,
        })
    }
}

impl LinedFile {
    /// Fills `block` with the lines that start in `range`, numbered from 0.
    pub(super) fn read(&self, range: Range<u64>, block: &mut Block) -> Result<(), Error> {
        block.clear();
        (block.input, block.first_line, block.max_record_size) =
            (Arc::clone(&self.name), 0, self.max_record_size);
        self.fill(range.clone(), block).map_err(|cause| cannot("read", &self.name, &cause))?;
        self.lines.lock().insert(range.start, block.next_line());
        Ok(())
    }

    pub(super) fn take_line_count(&self, start: u64) -> u64 {
        self.lines.lock().remove(&start).unwrap_or(0)
    }

    fn fill(&self, Range { start, end }: Range<u64>, block: &mut Block) -> io::Result<()> {
        let from = start.saturating_sub(1);
        let (last, mut more) = ((end - 1 - from) as usize, OVERHANG);
        self.append(from, last + 1 + more, block)?;
        let first = match memchr::memchr(b'\n', &block.bytes()[..last]) {
            _ if start == 0 => 0,
            Some(line_feed) => line_feed + 1,
            None => {
                block.clear();
                return Ok(());
            }
        };
        let mut searched = last;
        let size = loop {
            let size = block.range.len();
            if let Some(distance) = memchr::memchr(b'\n', &block.bytes()[searched..]) {
                break searched + distance + 1;
            }
            // A line that is cut short here is still too long, and so is refused.
            if from + size as u64 == self.length || size - last > self.max_record_size.saturating_add(MARGIN)
            {
                block.append(b"\n");
                break size + 1;
            }
            (searched, more) = (size, MAX_READ.min(2 * more));
            self.append(from + size as u64, more, block)?;
        };
        block.range = first..size;
        Ok(())
    }

    /// Appends `size` bytes from `offset`, or as many as the file has.
    fn append(&self, offset: u64, size: usize, block: &mut Block) -> io::Result<()> {
        let size = (self.length - offset).min(size as u64) as usize;
        let read = self.handle.inspect(|bytes| {
            bytes.seek(SeekFrom::Start(offset))?;
            bytes.read_exact(block.room(size))
        });
        block.range.end += size;
        read.map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it was truncated while it was being read"),
            _ => cause,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connector::handle::End;

    #[test]
    fn ranges_of_any_size_have_each_line_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let line = |_| "x".repeat(random.usize(..3) * random.usize(..700));
            let text = (0..20).map(line).collect::<Vec<_>>().join("\n") + ["\n", "y"][random.usize(..2)];
            let length = text.len() as u64;
            let handle = Handle::of(Box::new(io::Cursor::new(text.clone())), End::At(length));
            let file =
                LinedFile { handle, name: "".into(), length, max_record_size: 2000, lines: Mutex::default() };
            let (mut start, mut block, mut read, mut lines) = (0, Block::default(), Vec::new(), 0);
            while start < length {
                let end = length.min(start + (1 + (random.u64(..2000) >> random.u32(..11))));
                file.read(start..end, &mut block).unwrap();
                read.extend_from_slice(block.bytes());
                (lines, start) = (lines + file.take_line_count(start), end);
            }
            assert_eq!(
                str::from_utf8(&read).unwrap().lines().collect::<Vec<_>>(),
                text.lines().collect::<Vec<_>>()
            );
            assert_eq!(lines, text.lines().count() as u64);
        }
    }
}
