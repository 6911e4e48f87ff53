//! Lets a sink have its records encoded on the threads that make them.
//!
//! A [`Scribe`] fills a [`Sheet`], and the sink is later given the sheet's records in place of the originals, in
//! the same order. A record that a scribe declines goes to the sink as it is. So a record that cannot be encoded
//! fails there, at its place in the order, and with the same error as on one thread.

use std::mem;

/// The part of a sink that can be copied to other threads.
pub trait Scribe: Send + Sized {
    /// If not, nothing is emitted for it.
    const EXISTS: bool;
    /// A [`Run`], or what cannot exist, so that records take no more room on their way to other sinks.
    type Run: From<Run> + Into<Run> + Send;

    /// A copy, and an empty buffer for it.
    fn fork(&self) -> Option<(Self, Vec<u8>)>;

    /// Does a little of the sink's other work, at a time when the other threads can make up for that.
    fn assist(&self) {}
}

/// A [`Scribe`] for records of type `T`.
pub trait Encodes<T>: Scribe {
    /// Appends `record`, or declines it, in which case what was appended is discarded.
    fn encode(&mut self, record: &T, out: &mut Vec<u8>) -> bool;
}

/// The next `count` records of one of a round's sheets.
pub struct Run {
    pub(crate) sheet: u32,
    pub(crate) count: u32,
}

/// The scribe of a sink that has none.
pub enum NoScribe {}

impl Scribe for NoScribe {
    const EXISTS: bool = false;
    type Run = Self;

    fn fork(&self) -> Option<(Self, Vec<u8>)> {
        None
    }
}

impl<T> Encodes<T> for NoScribe {
    fn encode(&mut self, _: &T, _: &mut Vec<u8>) -> bool {
        false
    }
}

impl From<Run> for NoScribe {
    fn from(_: Run) -> Self {
        unreachable!("only a scribe makes a run")
    }
}

impl From<NoScribe> for Run {
    fn from(never: NoScribe) -> Self {
        match never {}
    }
}

/// Encoded records, which are taken from the front.
#[derive(Default)]
pub struct Sheet {
    bytes: Vec<u8>,
    /// Where each record ends. A panic may leave more bytes after the last.
    ends: Vec<usize>,
    /// How many records have been taken, and where they end.
    taken: usize,
    start: usize,
}

impl Sheet {
    pub(crate) fn new(buffer: Vec<u8>) -> Self {
        Self { bytes: buffer, ends: Vec::with_capacity(1024), taken: 0, start: 0 }
    }

    /// Adds `record`, unless the scribe declines it or the sheet has `most` bytes.
    #[inline(always)]
    pub(crate) fn add<T>(&mut self, scribe: &mut impl Encodes<T>, record: &T, most: usize) -> bool {
        let whole = self.bytes.len();
        let is_taken = whole < most && scribe.encode(record, &mut self.bytes);
        if is_taken {
            self.ends.push(self.bytes.len());
        } else {
            self.bytes.truncate(whole);
        }
        is_taken
    }

    /// How many records it has been given.
    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.ends.len()
    }

    /// How many of the next `most` records it takes to fill `room` bytes. At least 1.
    pub(crate) fn count_within(&self, room: usize, most: usize) -> usize {
        let ends = &self.ends[self.taken..self.taken + most - 1];
        if ends.last().is_none_or(|end| end - self.start < room) {
            return most;
        }
        1 + ends.partition_point(|end| end - self.start < room)
    }

    #[inline]
    pub(crate) fn take(&mut self, count: usize) -> &[u8] {
        self.taken += count;
        let start = mem::replace(&mut self.start, self.ends[self.taken - 1]);
        &self.bytes[start..self.start]
    }

    /// The buffer itself, if `count` is all of its records and they are at least `least` bytes.
    #[inline]
    pub(crate) fn take_whole(&mut self, count: usize, least: usize) -> Option<Vec<u8>> {
        if count < self.count() || self.bytes.len() < least {
            return None;
        }
        let length = self.take(count).len();
        self.bytes.truncate(length);
        Some(self.take_buffer())
    }

    #[inline]
    pub(crate) fn is_spent(&self) -> bool {
        self.taken == self.count()
    }

    /// Leaves it empty.
    pub(crate) fn take_buffer(&mut self) -> Vec<u8> {
        mem::take(self).bytes
    }
}
