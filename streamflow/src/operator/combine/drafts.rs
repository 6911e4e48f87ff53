//! Adds a morsel's records to a draft.

use super::post::Posted;
use super::{Post, Shelf, lock, new_letter};
use crate::error::Error;
use crate::key::{Probe, Seed};
use crate::operator::{Domain, END, Moment, NO_TIME, Operator};
use crate::runtime::blame;
use crate::runtime::round::Round;
use crate::runtime::scatter::Parcel;
use std::mem::take;

/// A draft with more entries misses the cache.
pub(super) const MAX_CACHED_ENTRIES: u64 = 1 << 12;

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
        let is_large = issued.as_ref().is_some_and(|(_, keys)| *keys > MAX_CACHED_ENTRIES);
        let state = issued.map(|(state, _)| state);
        Drafts { terms: self, state, watermark: NO_TIME, due: END, records: 0, entries: 0, is_large }
    }

    #[inline(never)]
    fn issue(&self, worker: usize) -> Option<(O::State, u64)> {
        let is_open = self.post.is_none_or(Post::is_open);
        is_open.then(|| self.shelf.issue(worker, || self.operator.state(&self.seed)))?
    }
}

/// A thread's draft, for the length of a morsel.
pub struct Drafts<'a, O: Operator> {
    terms: &'a Terms<'a, O>,
    /// `None` if the morsel does not combine.
    state: Option<O::State>,
    /// As far as the morsel's own records could have moved it.
    watermark: i64,
    due: i64,
    records: u64,
    entries: u64,
    is_large: bool,
}

impl<O: Operator> Drafts<'_, O> {
    /// Whether records should go through a [`DelayLine`](super::DelayLine). It holds for the whole morsel.
    #[inline(always)]
    pub fn wants_delay(&self) -> bool {
        O::COMBINES && self.is_large
    }

    #[inline(always)]
    pub fn prefetch(&self, sooner: u64, later: u64) {
        if let Some(state) = &self.state {
            self.terms.operator.prefetch(state, sooner, later);
        }
    }

    /// Where the record can be added, unless it has to be sent.
    #[inline(always)]
    pub fn locate(
        &mut self,
        step: &'static str,
        key: impl Probe<Stored = O::Key>,
        hash: u64,
        time: i64,
    ) -> Option<O::Slot> {
        if !O::COMBINES {
            return None;
        }
        let (state, Terms { operator, now, .. }) = (self.state.as_mut()?, self.terms);
        let mut moment = Moment::new(time, self.watermark, *now, 0);
        let slot = blame::watch(
            step,
            #[inline(always)]
            || operator.locate(state, key, hash, &mut moment),
        );
        self.records += 1;
        if moment.is_stamped {
            self.due = self.due.min(operator.deadline(state, Domain::Event));
            self.entries += 1;
            return None;
        }
        Some(slot)
    }

    /// Returns the record if it has to be sent.
    #[inline(always)]
    pub fn add(
        &mut self,
        step: &'static str,
        place: Option<O::Slot>,
        record: O::Input,
        time: i64,
    ) -> Result<Option<O::Input>, Error> {
        let (Some(slot), Some(state)) = (place, &mut self.state) else { return Ok(Some(record)) };
        let Terms { operator, now, .. } = self.terms;
        let mut moment = Moment::new(time, self.watermark, *now, 0);
        blame::attempt(
            step,
            #[inline(always)]
            || operator.apply(state, slot, record, &mut moment, |_, _| Ok(())),
        )
    }

    /// Comes before a record moves the morsel's own watermark to `watermark`.
    #[inline(always)]
    pub fn pass<E>(&mut self, watermark: i64, parcel: &Parcel<'_, E>) {
        if O::COMBINES {
            self.watermark = self.watermark.max(watermark);
            if watermark >= self.due {
                self.post_closing(parcel);
            }
        }
    }

    #[inline(never)]
    fn post_closing<E>(&mut self, parcel: &Parcel<'_, E>) {
        if self.terms.post.is_some_and(Post::is_open) {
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
            self.terms.shelf.put_back(parcel.worker(), state, self.entries);
        }
        self.due = END;
    }

    fn post_ended_by<E>(&mut self, time: i64, parcel: &Parcel<'_, E>) {
        let Terms { operator, post, partitions, seed, .. } = self.terms;
        let (Some(post), Some(state)) = (post, &mut self.state) else { return };
        let letter = post.blank().unwrap_or_else(|| new_letter(*operator, seed));
        operator.seal(state, time, &mut lock(&letter), *partitions);
        let (records, entries) = (take(&mut self.records), take(&mut self.entries));
        post.send(Posted { letter, postmark: parcel.postmark(), records, entries });
        self.due = operator.deadline(state, Domain::Event);
    }
}
