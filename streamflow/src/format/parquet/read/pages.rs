//! Fetches the bytes of column chunks, a window at a time, through the one handle that a file has.

use crate::format::Seekable;
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};
use std::io::{self, Read, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

pub(super) type Handle = Arc<Mutex<Box<dyn Seekable>>>;

/// Some stretches of a file. Nothing outside them is read, whatever a damaged header says.
#[derive(Clone)]
pub(super) struct Pages(Arc<Shared>);

/// Where the bytes that were last read start, and those bytes.
type Window = Mutex<(u64, Bytes)>;

struct Shared {
    file: Handle,
    /// In order.
    stretches: Vec<(Range<u64>, Window)>,
    window_size: usize,
}

impl Pages {
    pub(super) fn new(file: &Handle, mut stretches: Vec<Range<u64>>, window_size: usize) -> Self {
        stretches.sort_unstable_by_key(|stretch| (stretch.start, stretch.end));
        let stretches = stretches.into_iter().map(|stretch| (stretch, Mutex::default())).collect();
        Self(Arc::new(Shared { file: Arc::clone(file), stretches, window_size }))
    }

    /// At least `length` bytes from `start` on.
    fn fetch(&self, start: u64, length: usize) -> io::Result<Bytes> {
        let Shared { file, stretches, window_size } = &*self.0;
        let (stretch, window) = stretches[..stretches.partition_point(|(stretch, _)| stretch.start <= start)]
            .last()
            .filter(|(stretch, _)| start.saturating_add(length as u64) <= stretch.end)
            .ok_or_else(|| io::Error::other("a page runs past the end of its column"))?;
        let mut window = window.lock();
        let skipped = start.checked_sub(window.0).filter(|&skipped| skipped < window.1.len() as u64);
        let held = skipped.map_or_else(Bytes::new, |skipped| window.1.slice(skipped as usize..));
        if held.len() >= length {
            return Ok(held);
        }
        let size = (stretch.end - start).min(length.max(*window_size) as u64) as usize;
        let mut bytes = vec![0; size];
        bytes[..held.len()].copy_from_slice(&held);
        let mut file = file.lock();
        file.seek(SeekFrom::Start(start + held.len() as u64))?;
        file.read_exact(&mut bytes[held.len()..])?;
        *window = (start, bytes.into());
        Ok(window.1.clone())
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.0.stretches.last().map_or(0, |(stretch, _)| stretch.end)
    }
}

impl ChunkReader for Pages {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { pages: self.clone(), at: start, held: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.fetch(start, length)?.slice(..length))
    }
}

/// Reads a header, whose length is not known beforehand.
pub(super) struct Cursor {
    pages: Pages,
    /// Where `held` ends.
    at: u64,
    held: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() && !out.is_empty() {
            self.held = self.pages.fetch(self.at, 1)?;
            self.at += self.held.len() as u64;
        }
        let count = out.len().min(self.held.len());
        bytes::Buf::copy_to_slice(&mut self.held, &mut out[..count]);
        Ok(count)
    }
}
