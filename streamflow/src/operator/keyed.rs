//! The state of a keyed step, in partitions by hash.
//!
//! A fused round uses all the partitions from one thread, and a staged round lends each to a lane.
//! The state is the same either way, so a job can change between the two after any round.

use super::ledger::{Ledger, Located};
use super::partition::Partition;
use super::{Combiner, Domain, END, Moment, Operator, Outlet, Rank, Stamp, Sweep};
use crate::error::Flow;
use crate::key::{Probe, Seed, partition_of};
use crate::runtime::blame;
use crate::runtime::plan::Wiring;
use crate::runtime::round::{Round, Task};
use crate::runtime::scatter::STAMPS_PER_MORSEL;
use crate::time::Late;
use crate::time::clock::Tide;

pub struct Keyed<S> {
    partitions: Vec<Partition<S>>,
    ledger: Ledger,
    /// Whether a combiner has put keys outside their own partitions.
    is_spread: bool,
}

impl<S> Keyed<S> {
    pub fn empty() -> Self {
        Self { partitions: Vec::new(), ledger: Ledger::new(&[], [Late::Fail; 2]), is_spread: false }
    }

    /// Starts a round. The first one makes the state.
    #[inline]
    pub fn begin<O: Operator<State = S>>(&mut self, operator: &O, wiring: &Wiring, round: &Round) -> Flow {
        if let Task::Check = round.task {
            blame::attempt(wiring.step, || self.prepare(operator, wiring, round))?;
        }
        self.ledger.now = round.now;
        Ok(())
    }

    #[cold]
    fn prepare<O: Operator<State = S>>(&mut self, operator: &O, wiring: &Wiring, round: &Round) -> Flow {
        operator.check()?;
        if O::AWAITS_WATERMARK {
            round.require_progress(wiring.clocks)?;
        }
        let policy =
            |input| wiring.inputs.get(input).map_or(Late::Fail, |clocks: &&[_]| round.late_policy(clocks));
        self.ledger = Ledger::new(wiring.clocks, [policy(0), policy(1)]);
        self.partitions.resize_with(round.partitions, || {
            let (state, ledger) = (operator.state(&round.seed), self.ledger.clone());
            Partition { state, ledger, first_stamp: 0, pending: None }
        });
        Ok(())
    }

    /// Ends a round, and reports to it.
    #[inline]
    pub fn end<O: Operator<State = S>>(&mut self, operator: &O, round: &mut Round) {
        if O::FIRES {
            round.alarm = round.alarm.min(self.deadline(operator, Domain::Processing));
        }
        // Not in `rejoin`, which a round that fails never reaches.
        for partition in &mut self.partitions {
            self.ledger.dropped += std::mem::take(&mut partition.ledger.dropped);
        }
        if self.ledger.dropped > 0 {
            round.metrics.count_late(std::mem::take(&mut self.ledger.dropped));
        }
    }

    fn deadline<O: Operator<State = S>>(&self, operator: &O, domain: Domain) -> i64 {
        self.partitions
            .iter()
            .map(|partition| operator.deadline(&partition.state, domain))
            .min()
            .unwrap_or(END)
    }

    #[inline(always)]
    pub fn locate<'a, O: Operator<State = S>>(
        &'a mut self,
        step: &'static str,
        operator: &'a O,
        key: impl Probe<Stored = O::Key>,
        (seed, time): (&Seed, i64),
    ) -> Located<'a, O> {
        let Self { partitions, ledger, .. } = self;
        let mut moment = Moment::new(time, ledger.gate.lowest.at, ledger.now, ledger.next_stamp);
        let (state, slot) = blame::watch(
            step,
            #[inline(always)]
            || {
                let hash = key.hash(seed);
                let index = partition_of(hash, partitions.len());
                let state = &mut partitions[index].state;
                let slot = operator.locate(state, key, hash, &mut moment);
                (state, slot)
            },
        );
        Located { step, operator, state, slot, moment, ledger }
    }

    /// Fires what the tide makes due.
    #[inline(always)]
    pub fn advance<O: Operator<State = S>>(
        &mut self,
        step: &'static str,
        operator: &O,
        tide: &Tide,
        emit: impl FnMut(O::Output, i64) -> Flow,
    ) -> Flow {
        let domain = if self.ledger.gate.is_raised_by(tide) && self.ledger.gate.lowest.at >= self.ledger.due {
            Domain::Event
        } else if tide.is_tick() {
            Domain::Processing
        } else {
            return Ok(());
        };
        if !O::FIRES {
            return Ok(());
        }
        blame::attempt(step, || self.fire(operator, self.ledger.sweep(domain), emit))
    }

    /// Merges the partitions' firings by rank: the earliest goes on until it passes the next earliest.
    #[inline(never)]
    fn fire<O: Operator<State = S>>(
        &mut self,
        operator: &O,
        sweep: Sweep,
        emit: impl FnMut(O::Output, i64) -> Flow,
    ) -> Flow {
        let reached = if sweep.domain == Domain::Event { sweep.watermark } else { sweep.now };
        for partition in &mut self.partitions {
            let is_due = operator.deadline(&partition.state, sweep.domain) <= reached;
            partition.pending = is_due.then_some(Rank::FIRST);
        }
        let mut outlet = Turn { emit, limit: None, refused: None };
        loop {
            let mut earliest: Option<&mut Partition<S>> = None;
            outlet.limit = None;
            for partition in &mut self.partitions {
                let Some(rank) = partition.pending else { continue };
                let runner_up = match earliest.as_ref().and_then(|leader| leader.pending) {
                    Some(leading) if leading <= rank => Some(rank),
                    leading => {
                        earliest = Some(partition);
                        leading
                    }
                };
                outlet.limit = outlet.limit.into_iter().chain(runner_up).min();
            }
            let Some(partition) = earliest else { break };
            operator.fire(&mut partition.state, sweep, &mut outlet)?;
            partition.pending = outlet.refused.take();
        }
        self.ledger.due = self.deadline(operator, Domain::Event);
        Ok(())
    }

    /// Every partition's state, for a broadcast to change.
    pub fn states(&mut self) -> impl Iterator<Item = &mut S> {
        self.partitions.iter_mut().map(|partition| &mut partition.state)
    }

    /// Lends the partitions out, for records whose positions are below `positions`.
    pub fn split<O: Operator<State = S>>(
        &mut self,
        operator: &O,
        positions: u64,
    ) -> std::slice::IterMut<'_, Partition<S>> {
        for partition in &mut self.partitions {
            partition.ledger.gate.clone_from(&self.ledger.gate);
            partition.ledger.now = self.ledger.now;
            partition.ledger.due = operator.deadline(&partition.state, Domain::Event);
            partition.first_stamp = self.ledger.next_stamp;
        }
        self.ledger.next_stamp += positions;
        self.partitions.iter_mut()
    }

    /// Takes the partitions back. All of them have seen the same tides.
    pub fn rejoin<O: Operator<State = S>>(&mut self, operator: &O) {
        self.ledger.gate.clone_from(&self.partitions[0].ledger.gate);
        self.ledger.due = self.deadline(operator, Domain::Event);
    }

    /// Whether each thread should keep this round's records in a partition of its own, and send nothing.
    pub fn combines<O: Combiner<State = S>>(&mut self, operator: &O, round: &Round) -> bool {
        if self.is_spread && round.is_closing() {
            operator.gather(&mut self.states().collect::<Vec<_>>());
            self.is_spread = false;
        }
        let combines = matches!(round.task, Task::Stage { tide: None, .. })
            && self.ledger.next_stamp < Stamp::MAX / 2
            && self.partitions.iter().all(|partition| operator.combines(&partition.state));
        self.is_spread |= combines && self.partitions.len() > 1;
        combines
    }

    /// Lends the partitions to the workers of the first stage, which use them if the step `combines`.
    pub fn spread<O: Combiner<State = S>>(
        &mut self,
        operator: &O,
        combines: bool,
        round: &Round,
    ) -> std::slice::IterMut<'_, Partition<S>> {
        self.split(operator, if combines { round.morsels.len() as u64 * STAMPS_PER_MORSEL } else { 0 })
    }
}

/// Admits one partition's firings for as long as no other has an earlier one.
struct Turn<F> {
    emit: F,
    limit: Option<Rank>,
    refused: Option<Rank>,
}

impl<T, F: FnMut(T, i64) -> Flow> Outlet<T> for Turn<F> {
    #[inline(always)]
    fn admit(&mut self, rank: Rank) -> bool {
        let is_admitted = self.limit.is_none_or(|limit| rank <= limit);
        if !is_admitted {
            self.refused = Some(rank);
        }
        is_admitted
    }

    #[inline(always)]
    fn emit(&mut self, record: T, time: i64) -> Flow {
        (self.emit)(record, time)
    }
}
