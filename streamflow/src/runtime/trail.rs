//! Which input record each position of an exchange came from.
//!
//! It is kept apart from the records, because only a failure needs it. So it stays in the cache of
//! the thread that wrote it, and less passes between threads.

use super::buffer::Buffer;
use super::morsel::Cause;

/// One stretch of positions for each morsel, with a cause for each position.
#[derive(Default)]
pub(super) struct Trail<'pool> {
    stretches: Vec<(u64, Buffer<'pool, Cause>)>,
    /// The stretch that was asked about last.
    recent: usize,
    positions: u64,
}

impl<'pool> Trail<'pool> {
    pub(super) fn extend(&mut self, causes: Buffer<'pool, Cause>) {
        let start = self.positions;
        self.positions += causes.len() as u64;
        self.stretches.push((start, causes));
    }

    /// How many positions are in use.
    #[inline]
    pub(super) fn positions(&self) -> u64 {
        self.positions
    }

    pub(super) fn start_of(&self, stretch: usize) -> Option<u64> {
        Some(self.stretches.get(stretch)?.0)
    }

    /// `position` must be no lower than the last time.
    #[inline]
    pub(super) fn follow(&mut self, position: u64) -> Cause {
        while let Some((start, causes)) = self.stretches.get(self.recent) {
            match causes.as_slice().get((position - start) as usize) {
                Some(&cause) => return cause,
                None => self.recent += 1,
            }
        }
        Cause::NONE
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::buffer::Pool;

    #[test]
    fn positions_lead_back_to_their_records_across_empty_stretches() {
        let pool = Pool::default();
        let mut trail = Trail::default();
        for (morsel, offsets) in [&[0, 0, 7][..], &[], &[2, 3]].into_iter().enumerate() {
            let mut causes = pool.take();
            offsets.iter().for_each(|&offset| causes.push(Cause::start_of(morsel).plus(offset)));
            trail.extend(causes);
        }
        let causes = [1, 2, 2, 4].map(|position| trail.follow(position));
        assert_eq!(causes.map(|cause| (cause.morsel(), cause.offset())), [(0, 0), (0, 7), (0, 7), (2, 3)]);
    }
}
