//! Combines records on one process, where a draft's entries travel as letters.

use super::draft::Draft;
use super::post::Posted;
use super::{Post, Shelf, lock, new_letter};
use crate::key::{Probe, Seed};
use crate::operator::{Domain, END, Operator};
use crate::runtime::round::Round;
use crate::runtime::scatter::Parcel;
use std::mem::take;

/// What the morsels of a round need to combine for one step.
pub struct Terms<'a, O: Operator> {
    operator: &'a O,
    shelf: &'a Shelf<O::State>,
    /// `None` under `at_end`.
    post: Option<&'a Post<O::State>>,
    partitions: usize,
    seed: Seed,
    now: i64,
}

impl<'a, O: Operator> Terms<'a, O> {
    pub(in crate::operator) fn new(
        operator: &'a O,
        shelf: &'a Shelf<O::State>,
        post: Option<&'a Post<O::State>>,
        round: &Round,
    ) -> Self {
        Self { operator, shelf, post, partitions: round.partitions, seed: round.seed(), now: round.now }
    }

    #[inline]
    pub fn drafts<E>(&self, parcel: &Parcel<'_, E>) -> Drafts<'_, O> {
        let issued = if O::COMBINES { self.issue(parcel.worker()) } else { None };
        Draft::new(self.operator, self.now, issued, ByLetter { terms: self, records: 0, entries: 0 })
    }

    #[inline(never)]
    fn issue(&self, worker: usize) -> Option<(O::State, u64)> {
        let is_open = self.post.is_none_or(Post::is_open);
        is_open.then(|| self.shelf.issue(worker, || self.operator.state(&self.seed)))?
    }
}

pub type Drafts<'a, O> = Draft<'a, O, ByLetter<'a, O>>;

pub struct ByLetter<'a, O: Operator> {
    terms: &'a Terms<'a, O>,
    /// Since the last letter.
    records: u64,
    entries: u64,
}

impl<O: Operator> Drafts<'_, O> {
    /// Where the record can be added, unless it has to be sent.
    #[inline(always)]
    pub fn locate(
        &mut self,
        step: &'static str,
        key: impl Probe<Stored = O::Key>,
        hash: u64,
        time: i64,
    ) -> Option<O::Slot> {
        let (slot, is_new) = self.find(step, (key, hash), (time, 0))?;
        self.way.records += 1;
        if is_new {
            self.way.entries += 1;
            return None;
        }
        Some(slot)
    }

    /// Comes before a record moves the morsel's own watermark to `watermark`.
    #[inline(always)]
    pub fn pass<E>(&mut self, watermark: i64, parcel: &Parcel<'_, E>) {
        if self.reach(watermark) {
            self.post_closing(parcel);
        }
    }

    #[inline(never)]
    fn post_closing<E>(&mut self, parcel: &Parcel<'_, E>) {
        if self.way.terms.post.is_some_and(Post::is_open) {
            self.post_ended_by(self.watermark, parcel);
        } else {
            self.hand_in(parcel);
        }
    }

    /// Ends the morsel's combining.
    #[inline(never)]
    pub fn hand_in<E>(&mut self, parcel: &Parcel<'_, E>) {
        self.post_ended_by(END, parcel);
        if let Some(state) = self.state.take() {
            self.way.terms.shelf.put_back(parcel.worker(), state, self.way.entries);
        }
        self.due = END;
    }

    fn post_ended_by<E>(&mut self, time: i64, parcel: &Parcel<'_, E>) {
        let Terms { operator, post, partitions, seed, .. } = self.way.terms;
        let (Some(post), Some(state)) = (post, &mut self.state) else { return };
        let letter = post.blank().unwrap_or_else(|| new_letter(*operator, seed));
        operator.seal(state, time, &mut lock(&letter), *partitions);
        let (records, entries) = (take(&mut self.way.records), take(&mut self.way.entries));
        post.send(Posted { letter, postmark: parcel.postmark(), records, entries });
        self.due = operator.deadline(state, Domain::Event);
    }
}
