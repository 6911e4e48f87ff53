//! A priority queue for alarms that mostly come in one batch.
//!
//! The batch is sorted once, by its digits. Only what is added later pays for a heap.

use super::{Alarm, radix};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Default)]
pub(super) struct Queue {
    /// In order. Those before `taken` have been removed.
    batch: Vec<Alarm>,
    taken: usize,
    added: BinaryHeap<Reverse<Alarm>>,
    /// Only for its memory.
    spare: Vec<Alarm>,
}

impl Queue {
    /// Takes `alarms` as the batch, once the last is used up, and leaves the memory of that in their place.
    pub(super) fn load(&mut self, alarms: &mut Vec<Alarm>) {
        if alarms.len() < radix::WORTHWHILE {
            alarms.sort_unstable();
        } else {
            radix::sort(alarms, &mut self.spare, |alarm| alarm.stamp);
            radix::sort(alarms, &mut self.spare, |alarm| alarm.time.abs_diff(i64::MIN));
            // Only one key's alarms can be tied.
            if alarms.windows(2).any(|pair| pair[0].stamp == pair[1].stamp) {
                alarms.chunk_by_mut(|this, next| this.rank() == next.rank()).for_each(<[_]>::sort_unstable);
            }
        }
        std::mem::swap(&mut self.batch, alarms);
        alarms.clear();
        self.taken = 0;
    }

    #[inline]
    pub(super) fn push(&mut self, alarm: Alarm) {
        self.added.push(Reverse(alarm));
    }

    #[inline(always)]
    fn is_batch_first(&self) -> bool {
        self.added.peek().is_none_or(|added| self.batch.get(self.taken).is_some_and(|next| *next < added.0))
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<Alarm> {
        if self.is_batch_first() { self.batch.get(self.taken).copied() } else { Some(self.added.peek()?.0) }
    }

    #[inline(always)]
    pub(super) fn remove_first(&mut self) {
        if self.is_batch_first() { self.taken += 1 } else { _ = self.added.pop() }
    }

    /// One that is a few places from the front.
    #[inline(always)]
    pub(super) fn upcoming(&self) -> Option<&Alarm> {
        self.batch.get(self.taken + 8)
    }

    pub(super) fn clear(&mut self) {
        self.taken = self.batch.len();
        self.added.clear();
    }

    /// Removes all of them, in any order.
    pub(super) fn take_all(&mut self) -> Vec<Alarm> {
        let Self { mut batch, taken, added, .. } = std::mem::take(self);
        batch.drain(..taken);
        batch.extend(added.into_iter().map(|Reverse(alarm)| alarm));
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_alarms_in_order_down_to_their_last_field() {
        let (mut random, mut queue) = (fastrand::Rng::with_seed(1), Queue::default());
        for count in [0, 5, 300, 3000] {
            let draw =
                |id| Alarm { time: random.i64(-9..9), stamp: random.u64(..300), anchor: random.i64(..), id };
            let mut expected: Vec<_> = (0..count + 20).map(draw).collect();
            queue.load(&mut expected[..count].to_vec());
            expected[count..].iter().for_each(|&alarm| queue.push(alarm));
            expected.sort();
            for alarm in expected {
                assert_eq!(queue.first(), Some(alarm));
                queue.remove_first();
            }
            assert_eq!(queue.first(), None);
        }
    }
}
