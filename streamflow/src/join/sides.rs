//! What a join stores: the records of both streams, under one table of keys.
//!
//! Expiry is lazy, and never decides a result: a record only searches times that have not expired.

use super::chains::{Chains, Link, Order, Position};
use super::reach::Reach;
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::Census;
use crate::state::{Listing, Marks, Stock, Table};

/// How many records arrive between two rounds of dropping what has expired.
const TIDY_EVERY: u32 = 256;

pub struct Sides<K, L, R> {
    /// The heads of each key's left and right chains.
    keys: Table<K, [Link; 2]>,
    pub(super) lefts: Chains<L>,
    rights: Chains<R>,
    until_tidy: u32,
}

#[inline(always)]
fn is_dead([left, right]: &[Link; 2], reach: &Reach, floor: i64) -> bool {
    let [lefts_from, rights_from] = reach.horizons(floor);
    left.is_all_before(lefts_from) & right.is_all_before(rights_from)
}

impl<K: Stored, L, R> Sides<K, L, R> {
    pub(super) fn new(seed: &Seed) -> Self {
        Self { keys: Table::new(seed), lefts: Chains::new(), rights: Chains::new(), until_tidy: TIDY_EVERY }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, sooner: u64, later: u64) {
        self.keys.prefetch(sooner, later);
    }

    /// The id of `key`. No record from now on has a time before `floor`.
    #[inline(always)]
    pub(super) fn locate(
        &mut self,
        key: impl Probe<Stored = K>,
        hash: u64,
        reach: &Reach,
        floor: i64,
    ) -> usize {
        self.keys.find_or_add(key, hash, || [Link::EMPTY; 2], move |heads| is_dead(heads, reach, floor))
    }

    /// The keys that a record from `floor` on could still match.
    pub(super) fn census(&mut self, reach: &Reach, floor: i64) -> Census {
        Census::of(self.keys.values().filter(|heads| !is_dead(heads, reach, floor)).map(|_| 0))
    }

    /// Pairs a left record with the stored right ones, whose times `pair` is given, and then stores it.
    #[inline(always)]
    pub(super) fn add_left(
        &mut self,
        id: usize,
        (time, mut left): (i64, L),
        (reach, order): (Reach, Order),
        mut pair: impl FnMut(&mut L, &R, i64) -> Flow,
    ) -> Result<Position, Error> {
        let [lefts, rights] = self.keys.value(id);
        self.rights.try_each_in((id, *rights), reach.rights(time), order, |time, right| {
            pair(&mut left, right, time)
        })?;
        Ok(self.lefts.push(lefts, time, left))
    }

    /// Pairs a right record with the stored left ones, whose times `pair` is given, and then stores it.
    #[inline(always)]
    pub(super) fn add_right(
        &mut self,
        id: usize,
        (time, right): (i64, R),
        (reach, order): (Reach, Order),
        mut pair: impl FnMut(&mut L, &R, i64) -> Flow,
    ) -> Flow {
        let [lefts, rights] = self.keys.value(id);
        self.lefts
            .try_each_in((id, *lefts), reach.lefts(time), order, |time, left| pair(left, &right, time))?;
        self.rights.push(rights, time, right);
        Ok(())
    }

    pub(super) fn marks_mut(&mut self) -> &mut Marks {
        &mut self.keys.marks
    }

    /// Gives `row` each record of the keys that have changed, with its time.
    pub(super) fn each_changed(&self, mut row: impl FnMut(&K, i64, Option<&L>, Option<&R>) -> Flow) -> Flow {
        self.keys.changed().try_for_each(|(_, key, &[lefts, rights])| {
            self.lefts.chain(lefts).try_for_each(|(time, left)| row(key, time, Some(left), None))?;
            self.rights.chain(rights).try_for_each(|(time, right)| row(key, time, None, Some(right)))
        })
    }

    /// Stores a record of either side, and pairs it with nothing.
    pub(super) fn restore(&mut self, (key, hash): (K, u64), time: i64, left: Option<L>, right: Option<R>) {
        let id = self.keys.find_or_add(Moved(key), hash, || [Link::EMPTY; 2], |_| false);
        let [lefts, rights] = self.keys.value(id);
        left.into_iter().for_each(|left| _ = self.lefts.push(lefts, time, left));
        right.into_iter().for_each(|right| _ = self.rights.push(rights, time, right));
    }

    /// Counts a record, and tells whether it is time to [`expire`](Self::expire).
    #[inline(always)]
    pub(super) fn is_untidy(&mut self) -> bool {
        self.until_tidy -= 1;
        self.until_tidy == 0
    }

    /// Drops what no record from `floor` on can match. Returns whether left records changed position.
    #[inline(never)]
    pub(super) fn expire(&mut self, reach: Reach, floor: i64) -> bool {
        self.until_tidy = TIDY_EVERY;
        let ([lefts_from, rights_from], keys) = (reach.horizons(floor), self.keys.len());
        self.rights.expire(rights_from, keys, self.keys.values().map(|[_, right]| right));
        self.lefts.expire(lefts_from, keys, self.keys.values().map(|[left, _]| left))
    }

    /// Frees everything, once every record has expired. A small table is kept for the next records.
    pub(super) fn release(&mut self, seed: &Seed, reach: Reach, floor: i64) {
        if self.keys.len() > TIDY_EVERY as usize {
            *self = Self::new(seed);
        } else {
            self.expire(reach, floor);
        }
    }

    /// How many keys and records take up memory.
    #[cfg(test)]
    pub(super) fn size(&self) -> usize {
        self.keys.len() + self.lefts.iter().count() + self.rights.iter().count()
    }
}

/// A key is marked when it gains a record, so it never has none. What has expired since is never searched.
impl<K: Stored, L: Send, R: Send> Stock for Sides<K, L, R> {
    type Key = K;
    /// The record's time.
    type Note = i64;
    type Value = L;
    type Other = R;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [self.marks_mut()].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.each_changed(|key, time, left, right| out.row(key, &time, left, right))
    }
}
