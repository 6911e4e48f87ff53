//! Combines records before the network.
//!
//! No record of a draft is sent, not even the first of a key. An entry travels with the time and the cause of the first
//! record of its window, which is the one to blame if the window is late. A window is sent just before its lane's own
//! records could close it, and before any record that another lane has read, so it is late as a whole or not at all.

use super::Shelf;
use super::drafts::MAX_CACHED_ENTRIES;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::keyed::Keyed;
use crate::operator::{Domain, END, Moment, NO_TIME, Operator};
use crate::runtime::blame;
use crate::runtime::remote::{Address, Parcel, PartialWire, To, each_lane};
use crate::runtime::round::Round;

/// What the lanes need to combine for one step.
pub struct Terms<'a, O: Operator, W> {
    operator: &'a O,
    shelf: &'a Shelf<O::State>,
    wire: W,
    address: Address,
    is_at_end: bool,
    seed: Seed,
}

impl<'a, O: Operator, W: PartialWire<O::State>> Terms<'a, O, W> {
    pub fn new(
        (state, operator): (&'a Keyed<O::State>, &'a O),
        (address, wire): (Address, W),
        is_at_end: bool,
        round: &Round,
    ) -> Self {
        Self { operator, shelf: state.shelf(), wire, address, is_at_end, seed: round.seed() }
    }

    #[inline]
    pub fn drafts(&self, parcel: &Parcel) -> Drafts<'_, O, W> {
        // A window of processing time is chosen by the clock of the process that owns the key.
        let combines = O::COMBINES && (self.is_at_end || O::AWAITS_WATERMARK);
        let issued =
            combines.then(|| self.shelf.issue(parcel.worker(), || self.operator.state(&self.seed))).flatten();
        let is_large = issued.as_ref().is_some_and(|(_, keys)| *keys > MAX_CACHED_ENTRIES);
        let due = issued.as_ref().map_or(END, |(state, _)| self.operator.deadline(state, Domain::Event));
        Drafts {
            terms: self,
            state: issued.map(|(state, _)| state),
            watermark: NO_TIME,
            due,
            entries: 0,
            is_large,
        }
    }

    /// Sends what each lane's draft holds. Under `at_end`, that waits until `everything` is asked for.
    pub fn recall(&self, everything: bool, round: &mut Round) -> Flow {
        if !O::COMBINES || self.is_at_end && !everything {
            return Ok(());
        }
        each_lane(round, std::iter::repeat(()), &|(), parcel| {
            let Some(mut draft) = self.shelf.take(parcel.worker()) else { return Ok(()) };
            self.send(&mut draft, END, parcel)?;
            self.shelf.put_back(parcel.worker(), draft, 0);
            Ok(())
        })
    }

    fn send(&self, draft: &mut O::State, time: i64, parcel: &mut Parcel) -> Flow {
        blame::attempt(self.address.step, || {
            self.operator.export(draft, time, |(key, partial, records), first| {
                let first = if self.is_at_end { (NO_TIME, 0) } else { parcel.firsts[first as usize] };
                let to = To::Key(key.hash(&self.seed));
                parcel.send_with(self.address, to, first, |values| {
                    self.wire.put((key, partial, records), values)
                })
            })
        })
    }
}

/// A lane's draft, for the length of a morsel.
pub struct Drafts<'a, O: Operator, W> {
    terms: &'a Terms<'a, O, W>,
    /// `None` if the morsel does not combine.
    state: Option<O::State>,
    /// As far as the morsel's own records could have moved it.
    watermark: i64,
    due: i64,
    /// How many it has added under `at_end`.
    entries: u64,
    is_large: bool,
}

impl<O: Operator, W: PartialWire<O::State>> Drafts<'_, O, W> {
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
        (key, hash): (impl Probe<Stored = O::Key>, u64),
        (time, offset): (i64, u32),
        parcel: &mut Parcel,
    ) -> Option<O::Slot> {
        let (state, operator) = (self.state.as_mut().filter(|_| O::COMBINES)?, self.terms.operator);
        let mut moment = Moment::new(time, self.watermark, NO_TIME, parcel.firsts.len() as u64);
        let slot = blame::watch(
            step,
            #[inline(always)]
            || operator.locate(state, key, hash, &mut moment),
        );
        if moment.is_stamped && self.terms.is_at_end {
            self.entries += 1;
        } else if moment.is_stamped {
            self.due = self.due.min(operator.deadline(state, Domain::Event));
            parcel.firsts.push((time, parcel.cause(offset)));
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
        let (operator, mut moment) = (self.terms.operator, Moment::new(time, self.watermark, NO_TIME, 0));
        blame::attempt(
            step,
            #[inline(always)]
            || operator.apply(state, slot, record, &mut moment, |_, _| Ok(())),
        )
    }

    /// Comes before a record moves the morsel's own watermark to `watermark`.
    #[inline(always)]
    pub fn pass(&mut self, watermark: i64, parcel: &mut Parcel) {
        if O::COMBINES {
            self.watermark = self.watermark.max(watermark);
            if watermark >= self.due {
                self.send_closing(parcel);
            }
        }
    }

    #[inline(never)]
    fn send_closing(&mut self, parcel: &mut Parcel) {
        let Some(state) = &mut self.state else { return };
        let failure = self.terms.send(state, self.watermark, parcel).err();
        parcel.failure = parcel.failure.take().or(failure);
        self.due = self.terms.operator.deadline(state, Domain::Event);
    }

    /// Keeps the draft for the lane's next morsel.
    #[inline(never)]
    pub fn hand_in(&mut self, parcel: &Parcel) {
        if let Some(state) = self.state.take() {
            self.terms.shelf.put_back(parcel.worker(), state, self.entries);
        }
    }
}
