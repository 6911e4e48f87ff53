//! Records that are pushed one at a time into the same input.
//!
//! A round costs many times what a record does. So such pushes count as one morsel, which stays open from call to
//! call, and what would be the local variables of its loop are kept here.

use super::counts::Count;
use super::round::{Pools, Round};
use crate::source::Origin;
use crate::time::clock::Gauge;
use std::any::Any;

/// One record, on its way into a job's code.
pub struct Push<'a> {
    pub source: usize,
    /// An `Option` of the input's record type.
    pub record: &'a mut dyn Any,
    pub offset: u32,
}

#[derive(Default)]
pub(crate) struct Streak {
    /// One for each `watermark`, and one for each of the plan's counters.
    gauges: Vec<Gauge>,
    counts: Vec<Count>,
}

impl Round {
    pub(super) fn begin_streak(&mut self, first: Origin) {
        let now = (self.now, self.is_now_behind);
        self.streak.gauges.extend(self.clocks.iter().map(|clock| clock.gauge(first, now)));
        self.streak.counts.resize_with(self.plan.counters.len(), || Count::ZERO);
    }

    #[inline(always)]
    pub fn streak<const G: usize, const C: usize>(&mut self) -> (&mut [Gauge; G], &mut [Count; C]) {
        let Streak { gauges, counts } = &mut self.streak;
        gauges.first_chunk_mut().zip(counts.first_chunk_mut()).expect("a streak has begun")
    }

    pub(super) fn end_streak(&mut self, pools: &Pools) {
        self.clocks
            .iter_mut()
            .zip(self.streak.gauges.drain(..))
            .for_each(|(clock, gauge)| clock.keep(&gauge));
        self.streak.counts.drain(..).enumerate().for_each(|(index, count)| count.hand_in_alone(index, pools));
    }
}
