//! The state of a keyed step, in partitions by hash.
//!
//! A fused round uses all the partitions from one thread, and a staged round lends each to a lane.
//! The state is the same either way, so a job can change between the two after any round.

#[cfg(feature = "cluster")]
mod remote;

use super::combine::{Letter, Post, Shelf, Terms, lock, new_letter};
use super::ledger::{Ledger, Located, Standing};
use super::partition::Partition;
use super::{Domain, END, Operator, Outlet, Rank, Sweep};
use crate::blame;
use crate::error::Flow;
use crate::key::{Probe, Seed, Stored, partition_of};
use crate::runtime::exchange::Inbound;
use crate::runtime::plan::Wiring;
use crate::runtime::round::{Round, Task};
use crate::state::{Row, Stock};
use crate::time::Late;
use crate::time::clock::Tide;

pub struct Keyed<S: Stock> {
    partitions: Vec<Partition<S>>,
    ledger: Ledger,
    /// No event-time sweep has work before this, unless a partition has been `touched` since.
    due: i64,
    /// A bit for the partitions with each index modulo 64. The first always counts as touched.
    touched: u64,
    post: Post<S>,
    late_records: u64,
    /// What a checkpoint held, until the round that has the operator to restore it with.
    restored: Vec<Row<S>>,
    pub(super) acts_on_time: bool,
    shelf: Shelf<S>,
    #[cfg(feature = "cluster")]
    ownership: Option<remote::Ownership>,
}

impl<S: Stock> Keyed<S> {
    pub fn empty() -> Self {
        Self {
            partitions: Vec::new(),
            ledger: Ledger::new(&[], [Late::Fail; 2]),
            due: END,
            touched: 0,
            post: Post::new(),
            late_records: 0,
            restored: Vec::new(),
            acts_on_time: false,
            shelf: Shelf::new(),
            #[cfg(feature = "cluster")]
            ownership: None,
        }
    }

    /// Starts a round. The first one makes the state.
    #[inline]
    pub fn begin<O: Operator<State = S>>(
        &mut self,
        operator: &O,
        wiring: &Wiring,
        round: &mut Round,
    ) -> Flow {
        match round.task {
            Task::Check => blame::attempt(wiring.step, || self.prepare(operator, wiring, round))?,
            Task::Restore => blame::watch(wiring.step, || self.restore(operator, round)),
            _ => {}
        }
        self.ledger.now = round.now;
        if O::COMBINES && (round.is_closing() || matches!(round.task, Task::Settle)) {
            blame::watch(wiring.step, || self.recall_drafts(operator, round));
        }
        Ok(())
    }

    #[cold]
    fn prepare<O: Operator<State = S>>(&mut self, operator: &O, wiring: &Wiring, round: &mut Round) -> Flow {
        operator.check()?;
        if O::AWAITS_WATERMARK {
            round.require_progress(wiring.clocks)?;
        }
        round.reads_clock |= wiring.may_ask_the_time || operator.reads_clock();
        round.note_shape(wiring, || operator.shape());
        #[cfg(feature = "cluster")]
        {
            self.ownership = remote::Ownership::of(wiring, round);
        }
        self.acts_on_time = O::FIRES || O::AWAITS_WATERMARK;
        let policy =
            |input| wiring.inputs.get(input).map_or(Late::Fail, |clocks: &&[_]| round.late_policy(clocks));
        self.ledger = Ledger::new(wiring.clocks, [policy(0), policy(1)]);
        self.partitions.extend((0..round.partitions).map(|index| {
            let (state, ledger) = (operator.state(&round.seed), self.ledger.clone());
            Partition { state, ledger, first_stamp: 0, pending: None, letters: Vec::new(), index }
        }));
        Ok(())
    }

    pub(super) fn standing(&self) -> Standing {
        let Ledger { ref gate, now, next_stamp, .. } = self.ledger;
        Standing { watermark: gate.lowest.at, now, next_stamp }
    }

    pub(super) fn resume(&mut self, standing: Standing, rows: Vec<Row<S>>) {
        self.ledger.gate.resume(standing.watermark);
        (self.ledger.now, self.ledger.next_stamp, self.restored) = (standing.now, standing.next_stamp, rows);
    }

    #[cold]
    #[inline(never)]
    fn restore<O: Operator<State = S>>(&mut self, operator: &O, round: &Round) {
        let mut shares: Vec<_> = self.partitions.iter().map(|_| Vec::new()).collect();
        for row in std::mem::take(&mut self.restored) {
            let hash = row.key.hash(&round.seed);
            shares[partition_of(hash, round.partitions)].push(Row { hash, ..row });
        }
        for (partition, rows) in self.partitions.iter_mut().zip(shares) {
            operator.restore(&mut partition.state, rows, self.ledger.sweep(Domain::Event));
        }
        self.due = self.deadline(operator, Domain::Event);
    }

    /// Posts the drafts that threads have kept, since this round may end the step's input, or comes before a checkpoint.
    #[cold]
    fn recall_drafts<O: Operator<State = S>>(&mut self, operator: &O, round: &Round) {
        for mut draft in self.shelf.clear() {
            let letter = new_letter(operator, &round.seed);
            operator.seal(&mut draft, END, &mut lock(&letter), round.partitions);
            deliver(&mut self.partitions, 0, &letter);
        }
        // In a staged round the lanes absorb them, in parallel.
        if let Task::Advance(_) | Task::Settle = round.task {
            self.partitions.iter_mut().for_each(|partition| partition.absorb_until(operator, 0));
        }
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
        round.combines |= O::COMBINES && self.post.is_in_use();
        self.count_late(round);
    }

    #[inline(always)]
    pub fn count_late(&mut self, round: &Round) {
        if self.ledger.dropped > 0 {
            self.late_records += self.ledger.dropped;
            round.metrics.count_late(std::mem::take(&mut self.ledger.dropped));
        }
    }

    /// Tells the round where the plan's `step`th step stands.
    #[cold]
    pub fn report<O: Operator<State = S>>(
        &mut self,
        operator: &O,
        step: usize,
        counts_state: bool,
        round: &mut Round,
    ) {
        let report = round.report_of(step);
        if O::AWAITS_WATERMARK {
            (report.watermark, report.late) = (self.ledger.gate.lowest.at, Some(self.late_records));
            report.slowest_clock = self.ledger.gate.slowest_clock();
        }
        report.deadlines = [Domain::Event, Domain::Processing].map(|domain| self.deadline(operator, domain));
        if counts_state {
            let reached = self.ledger.sweep(Domain::Event);
            report.census = Some(self.states().map(|state| operator.census(state, reached)).sum());
        }
    }

    /// The state that holds the key of `hash`, once there is any, and the clocks that it has reached.
    pub(crate) fn state_of(&self, hash: u64) -> Option<(&S, Sweep)> {
        let partition = self.partitions.get(partition_of(hash, self.partitions.len()))?;
        Some((&partition.state, self.ledger.sweep(Domain::Event)))
    }

    /// Fires what records that were fed back have made due, since the last tide.
    pub fn catch_up<O: Operator<State = S>>(
        &mut self,
        step: &'static str,
        operator: &O,
        emit: impl FnMut(O::Output, i64) -> Flow,
    ) -> Flow {
        if !O::FIRES || self.ledger.gate.lowest.at < self.due(operator) {
            return Ok(());
        }
        blame::attempt(step, || self.fire(operator, self.ledger.sweep(Domain::Event), emit))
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
        let Self { partitions, ledger, touched, .. } = self;
        let mut moment = ledger.moment(time, None);
        let (state, slot) = blame::watch(
            step,
            #[inline(always)]
            || {
                let hash = key.hash(seed);
                // With one partition, the table's address does not have to wait for the hash.
                let state = match &mut partitions[..] {
                    [only] => &mut only.state,
                    several => {
                        let index = partition_of(hash, several.len());
                        if O::FIRES {
                            *touched |= 1 << (index % 64);
                        }
                        &mut several[index].state
                    }
                };
                let slot = operator.locate(state, key, hash, &mut moment);
                (state, slot)
            },
        );
        Located { step, operator, state, slot, time, stamp: None, is_stamped: moment.is_stamped, ledger }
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
        let is_raised = self.ledger.gate.is_raised_by(tide);
        let domain = if !O::FIRES {
            return Ok(());
        } else if is_raised && self.ledger.gate.lowest.at >= self.due(operator) {
            Domain::Event
        } else if tide.is_tick() {
            Domain::Processing
        } else {
            return Ok(());
        };
        blame::attempt(step, || self.fire(operator, self.ledger.sweep(domain), emit))
    }

    #[inline(always)]
    fn due<O: Operator<State = S>>(&mut self, operator: &O) -> i64 {
        let mut touched = std::mem::take(&mut self.touched) | 1;
        while touched != 0 {
            let mut index = touched.trailing_zeros() as usize;
            while let Some(partition) = self.partitions.get(index) {
                self.due = self.due.min(operator.deadline(&partition.state, Domain::Event));
                index += 64;
            }
            touched &= touched - 1;
        }
        self.due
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
        let mut outlet = Turn { emit, limit: Rank::LAST, refused: None };
        loop {
            let mut earliest: Option<&mut Partition<S>> = None;
            outlet.limit = Rank::LAST;
            for partition in &mut self.partitions {
                let Some(rank) = partition.pending else { continue };
                let runner_up = match earliest.as_ref().and_then(|leader| leader.pending) {
                    Some(leading) if leading <= rank => Some(rank),
                    leading => {
                        earliest = Some(partition);
                        leading
                    }
                };
                outlet.limit = outlet.limit.min(runner_up.unwrap_or(Rank::LAST));
            }
            let Some(partition) = earliest else { break };
            operator.fire(&mut partition.state, sweep, &mut outlet)?;
            partition.pending = outlet.refused.take();
        }
        self.due = self.deadline(operator, Domain::Event);
        Ok(())
    }

    /// Every partition's state, for a broadcast to change.
    pub fn states(&mut self) -> impl Iterator<Item = &mut S> {
        self.partitions.iter_mut().map(|partition| &mut partition.state)
    }

    /// Lends the partitions out, for the records of `inbound`.
    pub fn split<E>(
        &mut self,
        inbound: &Inbound<'_, E>,
        round: &Round,
    ) -> std::slice::IterMut<'_, Partition<S>> {
        self.brief_partitions();
        self.post.empty(round, |postmark, letter| {
            if let Some(position) = inbound.position_of(postmark) {
                deliver(&mut self.partitions, position, letter);
            }
        });
        self.ledger.next_stamp += inbound.positions();
        self.partitions.iter_mut()
    }

    #[inline(always)]
    fn brief_partitions(&mut self) {
        for partition in &mut self.partitions {
            partition.ledger.gate.clone_from(&self.ledger.gate);
            partition.ledger.now = self.ledger.now;
            partition.first_stamp = self.ledger.next_stamp;
        }
    }

    /// Takes the partitions back. All of them have seen the same tides.
    pub fn rejoin<O: Operator<State = S>>(&mut self, operator: &O) {
        self.ledger.gate.clone_from(&self.partitions[0].ledger.gate);
        self.due = self.deadline(operator, Domain::Event);
        if !self.post.is_open() {
            self.shelf.clear().for_each(drop);
        }
    }

    pub fn terms<'a, O: Operator<State = S>>(
        &'a self,
        operator: &'a O,
        is_at_end: bool,
        round: &Round,
    ) -> Terms<'a, O>
    where
        S: Send,
    {
        Terms::new(operator, &self.shelf, (!is_at_end).then_some(&self.post), round)
    }
}

/// Gives every partition a letter to absorb, at a position before that of any other it has.
fn deliver<S>(partitions: &mut [Partition<S>], position: u64, letter: &Letter<S>) {
    partitions.iter_mut().for_each(|partition| partition.letters.push((position, letter.clone())));
}

/// Admits one partition's firings for as long as no other has an earlier one.
struct Turn<F> {
    emit: F,
    limit: Rank,
    refused: Option<Rank>,
}

impl<T, F: FnMut(T, i64) -> Flow> Outlet<T> for Turn<F> {
    #[inline(always)]
    fn admit(&mut self, rank: Rank) -> bool {
        let is_admitted = !self.limit.precedes(rank);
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
