//! Holds records back for a few turns, while what their keys need is loaded into the cache.

use crate::blame;
use crate::error::Flow;
use crate::operator::Type;

const LENGTH: usize = 16;

/// A record with the hash of its key and its offset in the morsel.
pub type Delayed<T> = (T, u64, u32);

pub struct DelayLine<T> {
    records: [Option<(T, u32)>; LENGTH],
    hashes: [u64; LENGTH],
    oldest: usize,
}

impl<T> DelayLine<T> {
    #[inline(always)]
    pub fn new(_: Type<T>) -> Self {
        Self { records: [const { None }; LENGTH], hashes: [0; LENGTH], oldest: 0 }
    }

    /// Runs the loop that feeds the line. If that fails, the records in the line came before the failure
    /// and are still to be released, unless it was `step` that failed, on one that had left the line.
    #[inline(always)]
    pub fn feed(&mut self, step: &'static str, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let flow = blame::catch(|| work(self));
        if flow.as_ref().is_err_and(|error| error.step() == Some(step)) {
            self.records.fill_with(|| None);
        }
        flow
    }

    /// The hash of the record that is halfway through.
    #[inline(always)]
    pub fn halfway(&self) -> u64 {
        self.hashes[(self.oldest + LENGTH / 2) % LENGTH]
    }

    /// Takes a record, and gives the oldest in return once the line is full.
    #[inline(always)]
    pub fn shift(&mut self, (record, hash, offset): Delayed<T>) -> Option<Delayed<T>> {
        self.replace_oldest(Some((record, offset)), hash)
    }

    /// Gives the oldest record that is left.
    pub fn release(&mut self) -> Option<Delayed<T>> {
        (0..LENGTH).find_map(|_| self.replace_oldest(None, 0))
    }

    #[inline(always)]
    fn replace_oldest(&mut self, newest: Option<(T, u32)>, hash: u64) -> Option<Delayed<T>> {
        let at = self.oldest % LENGTH;
        self.oldest = at + 1;
        let hash = std::mem::replace(&mut self.hashes[at], hash);
        std::mem::replace(&mut self.records[at], newest).map(|(record, offset)| (record, hash, offset))
    }
}

#[cfg(feature = "cluster")]
impl<T> DelayLine<(T, i64)> {
    /// For records with their times.
    #[inline(always)]
    pub fn timed(_: Type<T>) -> Self {
        Self::new(Type::UNKNOWN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_every_record_in_order() {
        for count in [0, 1, 15, 16, 17, 50] {
            let records = (0..count).map(|n| (n, u64::from(n) * 7, n + 1));
            let mut line = DelayLine::new(Type::UNKNOWN);
            let mut passed: Vec<_> = records.clone().filter_map(|record| line.shift(record)).collect();
            passed.extend(std::iter::from_fn(|| line.release()));
            assert!(passed.into_iter().eq(records));
        }
    }
}
