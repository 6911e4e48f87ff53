//! Which lane of the cluster owns a key. Lanes are numbered through all processes.

use crate::key::partition_of;
use std::ops::Range;

/// The high half of a hash picks the partition within a process, so it is mixed again here. A step with no key has the
/// hash 0, and so the first lane of process 0.
#[inline(always)]
pub(crate) fn process_of(hash: u64, processes: usize) -> usize {
    partition_of((hash & !u64::from(u32::MAX)).wrapping_mul(0x9E37_79B1), processes)
}

#[derive(Clone)]
pub(crate) struct Routes {
    /// The first lane of each process, and then the number of lanes.
    starts: Vec<usize>,
}

impl Routes {
    pub(crate) fn new(threads: &[usize]) -> Self {
        Self { starts: (0..=threads.len()).map(|process| threads[..process].iter().sum()).collect() }
    }

    #[inline]
    pub(crate) fn processes(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(crate) fn lanes(&self) -> usize {
        self.starts[self.processes()]
    }

    #[inline]
    pub(crate) fn lanes_of(&self, process: usize) -> Range<usize> {
        self.starts[process]..self.starts[process + 1]
    }

    pub(super) fn process_with(&self, lane: usize) -> usize {
        self.starts.partition_point(|&start| start <= lane) - 1
    }

    #[inline(always)]
    pub(super) fn lane_of(&self, hash: u64) -> usize {
        let lanes = self.lanes_of(process_of(hash, self.processes()));
        lanes.start + partition_of(hash, lanes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lanes_of_a_process_get_equal_shares() {
        let (routes, mut random, mut counts) =
            (Routes::new(&[2, 2, 4]), fastrand::Rng::with_seed(1), [0_u32; 8]);
        (0..120_000).for_each(|_| counts[routes.lane_of(random.u64(..))] += 1);
        assert_eq!(counts.map(|count| (count + 1000) / 2000), [10, 10, 10, 10, 5, 5, 5, 5]);
        assert_eq!([0, 1, 2, 4, 7].map(|lane| routes.process_with(lane)), [0, 0, 1, 2, 2]);
    }
}
