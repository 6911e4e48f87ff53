//! Counts records in a loop's own variable, and adds that to the job's total when the loop ends.

use super::round::Pools;
use std::sync::atomic::Ordering::Relaxed;

pub struct Count(u64);

impl Count {
    pub const ZERO: Self = Self(0);

    #[inline(always)]
    pub fn add(&mut self) {
        self.0 = self.0.wrapping_add(1);
    }

    /// For a loop that runs beside others.
    #[inline(always)]
    pub fn hand_in(&self, counter: usize, pools: &Pools) {
        pools.1.counts[counter].fetch_add(self.0, Relaxed);
    }

    /// For a loop that runs alone, and so needs no atomic addition.
    #[inline(always)]
    pub fn hand_in_alone(&self, counter: usize, pools: &Pools) {
        let total = &pools.1.counts[counter];
        total.store(total.load(Relaxed).wrapping_add(self.0), Relaxed);
    }
}
