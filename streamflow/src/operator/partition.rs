//! One partition of a keyed step, as a lane of a staged round sees it.

use super::combine::{Letter, lock};
use super::ledger::{Ledger, Located};
use super::{Domain, Operator, Outlet, Rank, Stamp};
use crate::blame;
use crate::error::{Error, Flow};
use crate::key::Probe;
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
    /// Those that are still to be absorbed, each with its position, the last first.
    pub(super) letters: Vec<(u64, Letter<S>)>,
    /// Which partition this is.
    pub(super) index: usize,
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
        let stamp = Some(*first_stamp + position);
        let mut moment = ledger.moment(time, stamp);
        let slot = blame::watch(
            step,
            #[inline(always)]
            || operator.locate(state, key, hash, &mut moment),
        );
        Located { step, operator, state, slot, time, stamp, is_stamped: moment.is_stamped, ledger }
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
        if O::COMBINES && !self.letters.is_empty() {
            blame::watch(step, || self.absorb_until(operator, outflow.position()));
        }
        let is_due = self.ledger.gate.is_raised_by(tide)
            && self.ledger.gate.lowest.at >= operator.deadline(&self.state, Domain::Event);
        if O::FIRES && (is_due || self.pending.is_some()) {
            outflow.begin_firing(index);
            self.fire(step, operator, LaneOutlet { outflow, emit, refused: None })?;
        }
        Ok(self.pending.is_none())
    }

    #[inline]
    pub(super) fn absorb_until<O: Operator<State = S>>(&mut self, operator: &O, position: u64) {
        while let Some((_, letter)) = self.letters.pop_if(|letter| letter.0 <= position) {
            self.absorb(operator, letter);
        }
    }

    #[inline(never)]
    fn absorb<O: Operator<State = S>>(&mut self, operator: &O, letter: Letter<S>) {
        let reached = self.ledger.sweep(Domain::Event);
        // Under `Late::Fail` no letter is late: its first record has failed by now.
        self.ledger.dropped += operator.absorb(&mut self.state, &mut lock(&letter), self.index, reached);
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
        Ok(())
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
