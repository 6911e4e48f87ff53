//! Picks lanes for records that have no key, at a cut that the user made. No result depends on its picks.

use super::round::Pools;
use std::sync::atomic::Ordering::Relaxed;

/// Its multiples spread evenly over any number of lanes.
const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

pub struct Dealer {
    hash: u64,
    stride: u64,
}

impl Dealer {
    /// Unless it `spreads` them, all the records of one morsel or lane stay together.
    pub fn new(pools: &Pools, spreads: bool) -> Self {
        let hash = pools.1.deals.fetch_add(GOLDEN_RATIO, Relaxed);
        Self { hash, stride: if spreads { GOLDEN_RATIO } else { 0 } }
    }

    #[inline(always)]
    pub fn deal(&mut self) -> u64 {
        self.hash = self.hash.wrapping_add(self.stride);
        self.hash
    }
}
