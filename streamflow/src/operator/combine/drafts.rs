//! Adds a morsel's records to a draft.

use super::{Depot, Filled};
use crate::error::Error;
use crate::key::{Probe, Seed};
use crate::operator::{Domain, END, Moment, NO_TIME, Operator};
use crate::runtime::blame;
use crate::runtime::round::Round;
use crate::runtime::scatter::Parcel;

/// A draft with more entries misses the cache.
const MAX_CACHED_ENTRIES: u64 = 1 << 12;

/// What the morsels of a round need to combine for one step.
pub struct Terms<'a, O: Operator> {
    operator: &'a O,
    depot: &'a dyn Depot<O::State>,
    seed: Seed,
    now: i64,
}

impl<'a, O: Operator> Terms<'a, O> {
    pub(in crate::operator) fn new(operator: &'a O, depot: &'a dyn Depot<O::State>, round: &Round) -> Self {
        Self { operator, depot, seed: round.seed(), now: round.now }
    }

    #[inline]
    pub fn drafts<E>(&self, parcel: &Parcel<'_, E>) -> Drafts<'_, O> {
        let mut drafts = Drafts {
            terms: self,
            state: None,
            watermark: NO_TIME,
            due: END,
            records: 0,
            entries: 0,
            is_large: false,
        };
        if O::COMBINES {
            drafts.renew(parcel);
        }
        drafts
    }
}

/// One morsel's drafts, one after the other.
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
                self.hand_in(parcel);
                self.renew(parcel);
            }
        }
    }

    #[inline(never)]
    pub fn hand_in<E>(&mut self, parcel: &Parcel<'_, E>) {
        if let Some(state) = self.state.take() {
            let Self { records, entries, .. } = *self;
            let filled = Filled { state, postmark: parcel.postmark(), records, entries };
            self.terms.depot.receive(parcel.worker(), filled);
        }
        (self.due, self.records, self.entries) = (END, 0, 0);
    }

    #[inline(never)]
    fn renew<E>(&mut self, parcel: &Parcel<'_, E>) {
        let Terms { operator, depot, seed, .. } = self.terms;
        if let Some((state, entries)) = depot.issue(parcel.worker(), &|| operator.state(seed)) {
            (self.state, self.is_large) = (Some(state), entries > MAX_CACHED_ENTRIES);
        }
    }
}
