//! The drafts of a windowed step, which last no longer than a morsel.
//!
//! A draft is posted at the end of its morsel, or just before the morsel's own records could close
//! one of its windows. So each window of it is late as a whole or not at all.

use super::{Depot, Filled, lock};
use crate::runtime::round::Round;
use crate::runtime::scatter::Postmark;
use std::ops::RangeInclusive;
use std::sync::Mutex;

/// What an entry of a draft costs, in records that could have gone through the exchange instead.
const ENTRY_COST: u64 = 2;
/// What a draft costs beyond its entries, in entries.
const POSTAGE: u64 = 32;
/// How many rounds go by before combining that did not pay is tried again: at first, and at most.
const PAUSES: RangeInclusive<u32> = 16..=1 << 15;
/// Windows that close every few records would otherwise fill memory with drafts.
const MAX_LETTERS: usize = 1024;

pub(in crate::operator) struct Post<S> {
    boxes: Mutex<Boxes<S>>,
    pause: u32,
    next_pause: u32,
}

struct Boxes<S> {
    letters: Vec<Filled<S>>,
    blanks: Vec<S>,
}

impl<S> Post<S> {
    pub(in crate::operator) fn new() -> Self {
        let boxes = Mutex::new(Boxes { letters: Vec::new(), blanks: Vec::new() });
        Self { boxes, pause: 0, next_pause: *PAUSES.start() }
    }

    /// Whether the last staged round combined, and the next will.
    pub(in crate::operator) fn is_in_use(&self) -> bool {
        !lock(&self.boxes).blanks.is_empty()
    }

    /// Gives `deliver` the round's letters, the last first, and decides whether the next round combines.
    pub(in crate::operator) fn empty(&mut self, round: &Round, mut deliver: impl FnMut(Postmark, S)) {
        let letters = &mut lock(&self.boxes).letters;
        let saved: u64 = letters.iter().map(|letter| letter.records).sum();
        let entries: u64 = letters.iter().map(|letter| letter.entries + POSTAGE).sum();
        // Every partition looks at every entry, which adds about a tenth each.
        let cost = entries * ENTRY_COST * (round.partitions as u64 + 10) / 10;
        letters.sort_unstable_by_key(|letter| letter.postmark);
        letters.drain(..).rev().for_each(|letter| deliver(letter.postmark, letter.state));
        self.pause = self.pause.saturating_sub(1);
        // In a small morsel few keys come twice, which says nothing of a large one.
        if cost > saved && round.has_long_morsels {
            (self.pause, self.next_pause) = (self.next_pause, (self.next_pause * 8).min(*PAUSES.end()));
        } else if cost < saved {
            self.next_pause = *PAUSES.start();
        }
    }

    /// Takes back drafts that have been absorbed.
    pub(in crate::operator) fn restock(&mut self, absorbed: &mut Vec<S>) {
        let blanks = &mut lock(&self.boxes).blanks;
        blanks.append(absorbed);
        if self.pause > 0 {
            blanks.clear();
        }
    }
}

impl<S: Send> Depot<S> for Post<S> {
    fn issue(&self, _: usize, blank: &dyn Fn() -> S) -> Option<(S, u64)> {
        let mut boxes = (self.pause == 0).then(|| lock(&self.boxes))?;
        (boxes.letters.len() < MAX_LETTERS).then(|| (boxes.blanks.pop().unwrap_or_else(blank), 0))
    }

    fn receive(&self, _: usize, draft: Filled<S>) {
        lock(&self.boxes).letters.push(draft);
    }
}
