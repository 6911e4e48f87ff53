//! A pane with an accumulator ready for every key id, so that a record never asks whether its key is new to it.
//!
//! That question is a coin toss where keys come back a few times per pane, and costs more than the update.

use super::stacks::Entries;
use crate::runtime::cpu;
use crate::window::TimeWindow;

/// How many ids share one word of marks.
const WORD: usize = size_of::<u64>();

pub(super) struct HotPane<S> {
    start: i64,
    /// Zero while the pane is closed.
    length: u64,
    /// By key id. They are empty where there is no mark.
    accumulators: Vec<S>,
    /// By key id, 1 if the pane holds a record of the key.
    marks: Vec<u8>,
}

impl<S> HotPane<S> {
    pub(super) fn new() -> Self {
        Self { start: 0, length: 0, accumulators: Vec::new(), marks: Vec::new() }
    }

    pub(super) fn open(&mut self, span: TimeWindow) {
        (self.start, self.length) = (span.start, span.last.abs_diff(span.start) + 1);
    }

    /// Its start, if it is open.
    pub(super) fn start(&self) -> Option<i64> {
        (self.length > 0).then_some(self.start)
    }

    #[inline(always)]
    pub(super) fn contains(&self, time: i64) -> bool {
        (time.wrapping_sub(self.start) as u64) < self.length
    }

    /// Makes room for the ids below `keys`.
    #[inline]
    pub(super) fn reserve(&mut self, keys: usize, empty: impl FnMut() -> S) {
        if self.marks.len() < keys {
            self.marks.resize(keys.next_multiple_of(WORD), 0);
            self.accumulators.resize_with(self.marks.len(), empty);
        }
    }

    /// The accumulator of a key, for one more record, if there is room for its id.
    #[inline(always)]
    pub(super) fn touch(&mut self, id: usize) -> Option<&mut S> {
        *self.marks.get_mut(id)? = 1;
        self.accumulators.get_mut(id)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, id: usize) {
        if self.length > 0 {
            cpu::prefetch(&self.accumulators, id);
            cpu::prefetch(&self.marks, id);
        }
    }

    pub(super) fn holds(&self, id: usize) -> bool {
        self.marks.get(id) == Some(&1)
    }

    /// Moves its partial results to `entries`.
    pub(super) fn close(&mut self, entries: &mut Entries<S>, empty: impl Fn() -> S) {
        self.length = 0;
        for (index, word) in self.marks.as_chunks_mut::<WORD>().0.iter_mut().enumerate() {
            let mut marks = u64::from_le_bytes(std::mem::take(word));
            while marks != 0 {
                let id = index * WORD + marks.trailing_zeros() as usize / 8;
                entries.push((id as u32, std::mem::replace(&mut self.accumulators[id], empty())));
                marks &= marks - 1;
            }
        }
    }
}
