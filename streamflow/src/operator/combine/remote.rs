//! Combines records before the network.
//!
//! No record of a draft is sent, not even the first of a key. An entry travels with the time and the cause of the first
//! record of its window, which is the one to blame if the window is late. A window is sent just before its lane's own
//! records could close it, and before any record that another lane has read, so it is late as a whole or not at all.

use super::Shelf;
use super::draft::Draft;
use super::partials::PartialWire;
use crate::blame;
use crate::error::Flow;
use crate::key::{Probe, Seed, Stored};
use crate::operator::keyed::Keyed;
use crate::operator::{Domain, END, NO_TIME, Operator};
use crate::runtime::remote::{Address, Parcel, To, each_lane};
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
        let due = issued.as_ref().map_or(END, |(state, _)| self.operator.deadline(state, Domain::Event));
        let in_windows = (parcel.firsts.len() - parcel.firsts_sent) as u64;
        let issued = issued.map(|(state, keys)| (state, if self.is_at_end { keys } else { in_windows }));
        let mut draft =
            Draft::new(self.operator, NO_TIME, issued, ByNetwork { terms: self, keys: 0, floor: END });
        draft.due = due;
        draft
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
                parcel.firsts_sent += usize::from(!self.is_at_end);
                let to = To::Key(key.hash(&self.seed));
                parcel.send_with(self.address, to, first, |values| {
                    self.wire.put((key, partial, records), values)
                })
            })
        })
    }
}

pub type Drafts<'a, O, W> = Draft<'a, O, ByNetwork<'a, O, W>>;

pub struct ByNetwork<'a, O: Operator, W> {
    terms: &'a Terms<'a, O, W>,
    /// How many the morsel has added under `at_end`.
    keys: u64,
    /// A time in one of the draft's windows. No window of a later time closes before the draft is due.
    floor: i64,
}

impl<O: Operator, W: PartialWire<O::State>> Drafts<'_, O, W> {
    /// Whether a record for a window should wait in a [`DelayLine`](super::DelayLine), which is then emptied whenever
    /// the draft [is due](Self::is_due). Otherwise it has to be added at once.
    #[inline(always)]
    pub fn delays(&mut self, time: i64) -> bool {
        if !self.wants_delay() {
            return false;
        }
        let is_covered = time >= self.way.floor;
        if !is_covered && time > self.watermark {
            self.way.floor = time;
        }
        is_covered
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
        let (slot, is_new) = self.find(step, (key, hash), (time, parcel.firsts.len() as u64))?;
        if is_new && self.way.terms.is_at_end {
            self.way.keys += 1;
        } else if is_new {
            parcel.firsts.push((time, parcel.cause(offset)));
        }
        Some(slot)
    }

    /// Comes before a record moves the morsel's own watermark to `watermark`.
    #[inline(always)]
    pub fn pass(&mut self, watermark: i64, parcel: &mut Parcel) {
        if self.reach(watermark) {
            self.send_closing(parcel);
        }
    }

    #[inline(never)]
    fn send_closing(&mut self, parcel: &mut Parcel) {
        let Some(state) = &mut self.state else { return };
        let failure = self.way.terms.send(state, self.watermark, parcel).err();
        parcel.failure = parcel.failure.take().or(failure);
        (self.due, self.way.floor) = (self.way.terms.operator.deadline(state, Domain::Event), END);
    }

    /// Keeps the draft for the lane's next morsel.
    #[inline(never)]
    pub fn hand_in(&mut self, parcel: &Parcel) {
        if let Some(state) = self.state.take() {
            self.way.terms.shelf.put_back(parcel.worker(), state, self.way.keys);
        }
    }
}
