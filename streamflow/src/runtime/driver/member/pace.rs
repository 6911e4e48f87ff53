//! Sizes stripes so that an epoch takes about [`EPOCH`] in all of its stages together.
//!
//! Only an epoch that has been through every stage is judged. Those under way at one time differ in size, so the time
//! between two ticks says nothing of any of them.

use std::time::Duration;

/// Long enough for a draft to meet its keys again, and short enough for a job to stop in a tenth of a second.
const EPOCH: Duration = Duration::from_millis(40);
/// How many times as long as the last a stripe may be.
const MAX_GROWTH: usize = 256;

/// What an epoch has cost this process.
#[derive(Default)]
pub(super) struct Cost {
    pub(super) time: Duration,
    /// For each source, the most records that a lane of any process has read.
    pub(super) sizes: Vec<usize>,
}

impl Cost {
    /// What should follow the `current` stripe of `source`, if the epoch had any of its records.
    pub(super) fn stripe(&self, source: usize, current: usize) -> Option<usize> {
        let (size, largest) = (self.sizes[source], *self.sizes.iter().max()?);
        // A source that once had little to give would otherwise keep its small share for ever.
        let fitting = largest.min(2 * size) as f64 * EPOCH.div_duration_f64(self.time);
        (size > 0).then(|| (fitting as usize).clamp(1, current.max(MAX_GROWTH * size)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_come_to_share_an_epoch_equally() {
        let mut sizes = vec![40_000, 1];
        for _ in 0..20 {
            let cost = Cost { time: Duration::from_micros(sizes.iter().sum::<usize>() as u64), sizes };
            assert!(cost.time <= 2 * EPOCH);
            sizes = (0..2).map(|source| cost.stripe(source, cost.sizes[source]).unwrap()).collect();
        }
        assert!(sizes.iter().all(|size| size.abs_diff(20_000) < 10), "{sizes:?}");
    }
}
