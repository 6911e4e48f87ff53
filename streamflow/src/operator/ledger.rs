//! What is kept beside a step's state: its watermark, its stamps and its late records.

use super::{Domain, Moment, Operator, Stamp, Sweep};
use crate::blame;
use crate::error::{Error, Flow};
use crate::time::Late;
use crate::time::clock::{Mark, Tide};
use crate::time::late::LateRecord;
use smallvec::{SmallVec, smallvec};

/// A step's watermark: the lowest of the clocks that reach it.
#[derive(Clone)]
pub(crate) struct Gate {
    clocks: &'static [usize],
    marks: SmallVec<[Mark; 2]>,
    pub(crate) lowest: Mark,
}

impl Gate {
    pub(crate) fn new(clocks: &'static [usize]) -> Self {
        Self { clocks, marks: smallvec![Mark::START; clocks.len()], lowest: Mark::START }
    }

    /// Starts from a checkpoint's watermark.
    pub(super) fn resume(&mut self, at: i64) {
        self.lowest = Mark::unmoved(at);
        self.marks.fill(self.lowest);
    }

    /// The clock that the watermark is waiting for.
    pub(crate) fn slowest_clock(&self) -> Option<usize> {
        self.clocks.iter().zip(&self.marks).min_by_key(|(_, mark)| mark.at).map(|(&clock, _)| clock)
    }

    /// Whether the tide raises the watermark. The same tide does so only once.
    #[inline(always)]
    pub(crate) fn is_raised_by(&mut self, tide: &Tide) -> bool {
        let lowest = match *self.clocks {
            [only] if only == tide.clock => tide.mark,
            _ => {
                let Some(index) = self.clocks.iter().position(|&clock| clock == tide.clock) else {
                    return false;
                };
                self.marks[index] = tide.mark;
                self.marks.iter().copied().fold(tide.mark, Mark::min)
            }
        };
        let is_raised = lowest.at > self.lowest.at;
        if is_raised {
            self.lowest = lowest;
        }
        is_raised
    }
}

/// What a checkpoint keeps of a step besides its state.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Standing {
    pub(crate) watermark: i64,
    pub(crate) now: i64,
    pub(crate) next_stamp: Stamp,
}

impl Standing {
    pub(super) const START: Self = Self { watermark: i64::MIN, now: i64::MIN, next_stamp: 0 };
}

#[derive(Clone)]
pub(super) struct Ledger {
    pub(super) gate: Gate,
    pub(super) now: i64,
    pub(super) next_stamp: Stamp,
    /// For each input.
    pub(super) policies: [Late; 2],
    pub(super) dropped: u64,
}

impl Ledger {
    pub(super) fn new(clocks: &'static [usize], policies: [Late; 2]) -> Self {
        Self { gate: Gate::new(clocks), now: i64::MIN, next_stamp: 0, policies, dropped: 0 }
    }

    #[inline(always)]
    pub(super) fn moment(&self, time: i64, stamp: Option<Stamp>) -> Moment {
        Moment::new(time, self.gate.lowest.at, self.now, stamp.unwrap_or(self.next_stamp))
    }

    #[inline(always)]
    pub(super) fn sweep(&self, domain: Domain) -> Sweep {
        Sweep { domain, watermark: self.gate.lowest.at, now: self.now }
    }

    #[cold]
    fn refuse(&mut self, input: usize, time: i64) -> Flow {
        match self.policies[input] {
            Late::Fail => return Err(LateRecord::error(time, self.gate.lowest)),
            Late::Drop => self.dropped += 1,
        }
        Ok(())
    }
}

/// A record's state, found while the key could still borrow from the record.
pub struct Located<'a, O: Operator> {
    pub(super) step: &'static str,
    pub(super) operator: &'a O,
    pub(super) state: &'a mut O::State,
    pub(super) slot: O::Slot,
    pub(super) time: i64,
    /// `None` in a fused round, where the ledger counts them.
    pub(super) stamp: Option<Stamp>,
    pub(super) is_stamped: bool,
    pub(super) ledger: &'a mut Ledger,
}

impl<'a, O: Operator> Located<'a, O> {
    /// Gives the operator the record. If that is late, the policy of its `input` applies.
    #[inline(always)]
    pub fn apply(self, input: usize, record: O::Input, emit: impl FnMut(O::Output, i64) -> Flow) -> Flow {
        let (step, time) = (self.step, self.time);
        match self.offer(record, emit)? {
            (None, _) => Ok(()),
            (Some(_), ledger) => ledger.refuse(input, time).map_err(|error| error.in_step(step)),
        }
    }

    /// Gives the operator the record, and returns it if it is late.
    #[inline(always)]
    pub fn apply_with_late(
        self,
        record: O::Input,
        emit: impl FnMut(O::Output, i64) -> Flow,
    ) -> Result<Option<O::Input>, Error> {
        Ok(self.offer(record, emit)?.0)
    }

    #[inline(always)]
    fn offer(
        self,
        record: O::Input,
        emit: impl FnMut(O::Output, i64) -> Flow,
    ) -> Result<(Option<O::Input>, &'a mut Ledger), Error> {
        let Self { step, operator, state, slot, time, stamp, is_stamped, ledger } = self;
        // Made anew, so that what only a rare path reads is not kept in a register meanwhile.
        let mut moment = Moment { is_stamped, ..ledger.moment(time, stamp) };
        let late = blame::attempt(
            step,
            #[inline(always)]
            || operator.apply(state, slot, record, &mut moment, emit),
        )?;
        if stamp.is_none() && moment.is_stamped {
            ledger.next_stamp = moment.next_stamp();
        }
        Ok((late, ledger))
    }
}
