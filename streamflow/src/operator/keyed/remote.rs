//! A keyed step in a cluster, where a process has the partitions of its own lanes.

use super::Keyed;
use crate::blame;
use crate::checkpoint::codec::Decoder;
use crate::error::Flow;
use crate::key::{Moved, Seed, Stored};
use crate::operator::combine::Shelf;
use crate::operator::combine::partials::PartialWire;
use crate::operator::partition::Partition;
use crate::operator::{Domain, Operator, Outlet, Rank};
use crate::runtime::plan::Wiring;
use crate::runtime::remote::{Mail, Parcel, process_of};
use crate::runtime::round::Round;
use crate::state::Stock;
use crate::time::Late;
use crate::time::clock::Tide;
use crate::time::late::LateRecord;

/// Tells the keys of this process from those of the others.
pub(super) struct Ownership {
    seed: Seed,
    process: usize,
    processes: usize,
}

impl Ownership {
    /// `None` for a step whose keys are all on one process.
    pub(super) fn of(wiring: &Wiring, round: &Round) -> Option<Self> {
        let depot = round.depot.as_ref().filter(|_| !round.plan.is_in_the_tail(wiring.node))?;
        Some(Self { seed: round.seed(), process: depot.process, processes: depot.routes.processes() })
    }
}

impl<S: Stock> Keyed<S> {
    /// Whether a key of a checkpoint is this process's.
    pub(in crate::operator) fn owns(&self, key: &<S::Key as Stored>::Key) -> bool {
        self.ownership.as_ref().is_none_or(|Ownership { seed, process, processes }| {
            process_of(S::Key::from_key(key.clone()).hash(seed), *processes) == *process
        })
    }

    pub(in crate::operator) fn shelf(&self) -> &Shelf<S> {
        &self.shelf
    }

    /// Lends the partitions out, for the records of `mail`.
    pub fn lend(&mut self, mail: &Mail) -> std::slice::IterMut<'_, Partition<S>> {
        self.ledger.next_stamp = self.ledger.next_stamp.next_multiple_of(mail.lanes);
        self.brief_partitions();
        self.ledger.next_stamp += mail.stamps();
        self.partitions.iter_mut()
    }
}

impl<S: Stock> Partition<S> {
    /// Its state, for a broadcast to change. Each partition has its own copy of the rules.
    pub fn states(&mut self) -> [&mut S; 1] {
        [&mut self.state]
    }

    /// Fires all that the tide makes due.
    #[inline(always)]
    pub fn sweep<O: Operator<State = S>>(
        &mut self,
        step: &'static str,
        operator: &O,
        tide: &Tide,
        emit: impl FnMut(O::Output, i64) -> Flow,
    ) -> Flow {
        let (domain, reached) = match self.ledger.gate.is_raised_by(tide) {
            true => (Domain::Event, self.ledger.gate.lowest.at),
            false if tide.is_tick() => (Domain::Processing, self.ledger.now),
            false => return Ok(()),
        };
        if !O::FIRES || reached < operator.deadline(&self.state, domain) {
            return Ok(());
        }
        blame::attempt(step, || {
            operator.fire(&mut self.state, self.ledger.sweep(domain), &mut Unlimited(emit))
        })
    }

    /// Adds the entry of a draft that is the next of `values`.
    #[inline]
    pub fn import<O: Operator<State = S>>(
        &mut self,
        step: &'static str,
        operator: &O,
        (wire, values): (impl PartialWire<S>, &mut Decoder<'_>),
        (seed, stamp, time): (&Seed, u64, i64),
        out: &Parcel,
    ) -> Flow
    where
        S: Stock<Key = O::Key>,
    {
        blame::attempt(step, || {
            let (key, partial, records) = wire.take(values)?;
            let hash = out.own(step, key.hash(seed))?;
            let mut moment = self.ledger.moment(time, Some(self.first_stamp + stamp));
            let slot = operator.locate(&mut self.state, Moved(key), hash, &mut moment);
            match (operator.import(&mut self.state, slot, &partial), self.ledger.policies[0]) {
                (true, _) => {}
                (false, Late::Drop) => self.ledger.dropped += records,
                (false, Late::Fail) => return Err(LateRecord::error(time, self.ledger.gate.lowest)),
            }
            Ok(())
        })
    }
}

struct Unlimited<F>(F);

impl<T, F: FnMut(T, i64) -> Flow> Outlet<T> for Unlimited<F> {
    #[inline(always)]
    fn admit(&mut self, _: Rank) -> bool {
        true
    }

    #[inline(always)]
    fn emit(&mut self, record: T, time: i64) -> Flow {
        self.0(record, time)
    }
}
