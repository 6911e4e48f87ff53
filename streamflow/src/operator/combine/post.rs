//! The letters of a windowed step, which arrive within their round.
//!
//! A window of a draft is posted just before the morsel's own records could close it, or else at the
//! end of the morsel. So each window of a letter is late as a whole or not at all.

use super::{Letter, lock};
use crate::runtime::round::Round;
use crate::runtime::scatter::Postmark;
use std::ops::RangeInclusive;
use std::sync::Mutex;

/// What an entry of a draft costs, in records that could have gone through the exchange instead.
const ENTRY_COST: u64 = 2;
/// What a letter costs beyond its entries, in entries for each partition.
const POSTAGE: u64 = 16;
/// How many rounds go by before combining that did not pay is tried again: at first, and at most.
const PAUSES: RangeInclusive<u32> = 16..=1 << 15;
/// Windows that close every few records would otherwise fill memory with letters.
const MAX_LETTERS: usize = 1024;

pub(in crate::operator) struct Post<S> {
    letters: Mutex<Vec<Posted<S>>>,
    /// Letters of earlier rounds, which have been absorbed and are kept for their memory.
    blanks: Mutex<Vec<Letter<S>>>,
    pause: u32,
    next_pause: u32,
}

pub(super) struct Posted<S> {
    pub(super) letter: Letter<S>,
    pub(super) postmark: Postmark,
    /// How many records the draft has taken since its last letter, and how many of those made an entry.
    pub(super) records: u64,
    pub(super) entries: u64,
}

impl<S> Post<S> {
    pub(in crate::operator) fn new() -> Self {
        Self {
            letters: Mutex::new(Vec::new()),
            blanks: Mutex::new(Vec::new()),
            pause: 0,
            next_pause: *PAUSES.start(),
        }
    }

    /// Whether morsels should combine now.
    pub(in crate::operator) fn is_open(&self) -> bool {
        self.pause == 0 && lock(&self.letters).len() < MAX_LETTERS
    }

    /// Whether the last staged round combined, and the next will.
    pub(in crate::operator) fn is_in_use(&self) -> bool {
        !lock(&self.blanks).is_empty()
    }

    pub(super) fn blank(&self) -> Option<Letter<S>> {
        lock(&self.blanks).pop()
    }

    pub(super) fn send(&self, posted: Posted<S>) {
        lock(&self.letters).push(posted);
    }

    /// Gives `deliver` the round's letters, the last first, and decides whether the next round combines.
    pub(in crate::operator) fn empty(
        &mut self,
        round: &Round,
        mut deliver: impl FnMut(Postmark, &Letter<S>),
    ) {
        let (letters, blanks) = (&mut *lock(&self.letters), &mut *lock(&self.blanks));
        let saved: u64 = letters.iter().map(|posted| posted.records).sum();
        let postage = POSTAGE * round.partitions as u64;
        let cost: u64 = letters.iter().map(|posted| (posted.entries + postage) * ENTRY_COST).sum();
        letters.sort_unstable_by_key(|posted| posted.postmark);
        for Posted { letter, postmark, .. } in letters.drain(..).rev() {
            deliver(postmark, &letter);
            blanks.push(letter);
        }
        self.pause = self.pause.saturating_sub(1);
        // In a small morsel few keys come twice, which says nothing of a large one.
        if cost > saved && round.has_long_morsels {
            (self.pause, self.next_pause) = (self.next_pause, (self.next_pause * 8).min(*PAUSES.end()));
            blanks.clear();
        } else if cost < saved {
            self.next_pause = *PAUSES.start();
        }
    }
}
