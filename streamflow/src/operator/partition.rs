//! One partition of a keyed step, as a lane of a staged round sees it.

use super::ledger::{Ledger, Located};
use super::{Domain, Moment, Operator, Outlet, Rank, Stamp};
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed};
use crate::runtime::blame;
use crate::runtime::lane::Outflow;
use crate::time::clock::Tide;

/// Aligned so that no two threads share a cache line.
#[repr(align(128))]
pub struct Partition<S> {
    pub(super) state: S,
    /// A copy of the step's, for the length of a layer.
    pub(super) ledger: Ledger,
    /// The stamp of position 0.
    pub(super) first_stamp: Stamp,
    /// The rank of the next firing, while a sweep is under way.
    pub(super) pending: Option<Rank>,
}

impl<S> Partition<S> {
    #[inline(always)]
    pub fn prefetch<O: Operator<State = S>>(&self, operator: &O, sooner: u64, later: u64) {
        operator.prefetch(&self.state, sooner, later);
    }

    #[inline(always)]
    pub fn locate<'a, O: Operator<State = S>>(
        &'a mut self,
        step: &'static str,
        operator: &'a O,
        key: impl Probe<Stored = O::Key>,
        (hash, position, time): (u64, u64, i64),
    ) -> Located<'a, O> {
        let Self { state, ledger, first_stamp, .. } = self;
        let mut moment = Moment::new(time, ledger.gate.lowest.at, ledger.now, *first_stamp + position);
        let slot = blame::watch(
            step,
            #[inline(always)]
            || operator.locate(state, key, hash, &mut moment),
        );
        Located { step, operator, state, slot, moment, ledger }
    }

    /// Fires what the tide makes due, as the layer's `index`th step, and says whether that is all of it.
    #[inline(always)]
    pub fn advance<'pool, O: Operator<State = S>, E>(
        &mut self,
        step: &'static str,
        operator: &O,
        (tide, index): (&Tide, u16),
        outflow: &mut Outflow<'pool, E>,
        emit: impl FnMut(O::Output, i64, &mut Outflow<'pool, E>) -> Flow,
    ) -> Result<bool, Error> {
        let is_due = self.ledger.gate.is_raised_by(tide) && self.ledger.gate.lowest.at >= self.ledger.due;
        if O::FIRES && (is_due || self.pending.is_some()) {
            outflow.begin_firing(index);
            self.fire(step, operator, LaneOutlet { outflow, emit, refused: None })?;
        }
        Ok(self.pending.is_none())
    }

    #[inline(never)]
    fn fire<'pool, O: Operator<State = S>, E>(
        &mut self,
        step: &'static str,
        operator: &O,
        mut outlet: LaneOutlet<'_, 'pool, E, impl FnMut(O::Output, i64, &mut Outflow<'pool, E>) -> Flow>,
    ) -> Flow {
        blame::attempt(step, || {
            operator.fire(&mut self.state, self.ledger.sweep(Domain::Event), &mut outlet)
        })?;
        self.pending = outlet.refused;
        self.ledger.due = operator.deadline(&self.state, Domain::Event);
        Ok(())
    }
}

/// A worker's own partition, which takes any key while its step combines.
pub struct Combining;

impl Combining {
    #[inline(always)]
    pub fn locate<'a, O: Operator>(
        partition: &'a mut Partition<O::State>,
        step: &'static str,
        operator: &'a O,
        key: impl Probe<Stored = O::Key>,
        (seed, position, time): (&Seed, u64, i64),
    ) -> Located<'a, O> {
        let hash = super::witness::hash(step, &key, seed);
        partition.locate(step, operator, key, (hash, position, time))
    }
}

struct LaneOutlet<'a, 'pool, E, F> {
    outflow: &'a mut Outflow<'pool, E>,
    emit: F,
    refused: Option<Rank>,
}

impl<'pool, T, E, F: FnMut(T, i64, &mut Outflow<'pool, E>) -> Flow> Outlet<T>
    for LaneOutlet<'_, 'pool, E, F>
{
    #[inline(always)]
    fn admit(&mut self, rank: Rank) -> bool {
        let is_admitted = self.outflow.admit(rank);
        if !is_admitted {
            self.refused = Some(rank);
        }
        is_admitted
    }

    #[inline(always)]
    fn emit(&mut self, record: T, time: i64) -> Flow {
        (self.emit)(record, time, self.outflow)
    }
}
