//! A hash table whose entries lie where their hash says, so a lookup touches memory once.
//!
//! It suits small entries that are never removed and whose order does not matter. A vacant place
//! needs no mark: it holds a copy of the first key, the *blank*, whose own entry is at a known place.

use super::Marks;
use crate::cpu;
use crate::key::{Probe, Seed, Stored};
use std::hint::select_unpredictable;
use std::mem::needs_drop;

const MIN_PLACES: usize = 16;
/// Much of a smaller table stays in the second-level cache.
const CACHED_BYTES: usize = 2 << 20;

pub struct Flat<K, V> {
    /// None before the first key, and then `mask + 2`. The last is always vacant, and lets any place be
    /// read with its neighbour.
    places: Vec<(K, V)>,
    mask: u32,
    /// The place of the blank's own entry, which is the first that its hash leads to.
    blank: usize,
    keys: usize,
    seed: Seed,
    pub(super) marks: Marks,
}

/// A collision costs a mispredicted branch, so places are plentiful while they are cheap to cache.
fn room(places: usize) -> usize {
    match places {
        ..=0x2000 => places / 8,
        0x2001..=0x1_0000 => places / 4,
        0x1_0001..=0x8_0000 => places / 2,
        _ => places / 4 * 3,
    }
}

impl<K: Stored, V> Flat<K, V> {
    /// Whether a vacant place costs little to make and to keep.
    pub(crate) const SUITS: bool = !needs_drop::<(K, V)>() && size_of::<(K, V)>() <= 32;

    pub(crate) fn new(seed: &Seed) -> Self {
        Self { places: Vec::new(), mask: 0, blank: 0, keys: 0, seed: seed.clone(), marks: Marks::default() }
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash as u32 & self.mask) as usize
    }

    /// The place of `key`, until the next is added. Every vacant place has a value from `make` ready.
    #[inline(always)]
    pub(crate) fn find_or_add(
        &mut self,
        key: impl Probe<Stored = K>,
        hash: u64,
        make: impl Fn() -> V,
    ) -> usize {
        let home = self.home(hash);
        if let Some(pair) = self.places.get(home..home + 2) {
            // No branch, since a key that is one place off would mispredict it.
            let (at, place) =
                select_unpredictable(key.matches(&pair[0].0), (home, &pair[0]), (home + 1, &pair[1]));
            if key.matches(&place.0) {
                self.marks.mark(at);
                return at;
            }
        }
        let at = self.search_or_add(hash, (key, make));
        self.marks.mark(at);
        at
    }

    /// The arguments are one new tuple, so that they are put in memory only when this is called.
    #[cold]
    #[inline(never)]
    fn search_or_add(&mut self, hash: u64, (key, make): (impl Probe<Stored = K>, impl Fn() -> V)) -> usize {
        if self.places.is_empty() {
            self.keys = 1;
            self.start_over(MIN_PLACES, &key.store(), make);
            return self.blank;
        }
        let mut at = self.search(hash, |stored| key.matches(stored));
        if !key.matches(&self.places[at].0) {
            if self.keys >= room(self.places.len() - 1) {
                self.grow(make);
                at = self.search(hash, |_| false);
            }
            self.places[at].0 = key.store();
            self.keys += 1;
        }
        at
    }

    /// The first place for `hash` that `is_wanted` or is vacant.
    #[inline(always)]
    fn search(&self, hash: u64, is_wanted: impl Fn(&K) -> bool) -> usize {
        let (blank, mut at) = (&self.places[self.blank].0, self.home(hash));
        loop {
            let key = &self.places[at].0;
            if is_wanted(key) | (key == blank) & (at != self.blank) {
                return at;
            }
            at = self.home(at as u64 + 1);
        }
    }

    /// Both tables are walked in order, so this runs at the speed of copying and not that of lookups.
    #[inline(never)]
    fn grow(&mut self, make: impl Fn() -> V) {
        let (mut old, old_blank) = (std::mem::take(&mut self.places), self.blank);
        let count = 2 * (old.len() - 1);
        let (blank, value) = old.swap_remove(old_blank);
        self.start_over(count, &blank, make);
        self.places[self.blank].1 = value;
        for (key, value) in old.into_iter().filter(|(key, _)| *key != blank) {
            let at = self.search(key.hash(&self.seed), |_| false);
            self.places[at] = (key, value);
        }
    }

    /// `count` is a power of two.
    fn start_over(&mut self, count: usize, blank: &K, make: impl Fn() -> V) {
        assert!(*blank == blank.clone(), "a key must be equal to its clone");
        self.marks.give_up();
        self.mask = u32::try_from(count - 1).expect("a partition holds fewer than 2^32 keys");
        self.blank = self.home(blank.hash(&self.seed));
        self.places = Vec::with_capacity(count + 1);
        cpu::prefer_huge_pages(&self.places);
        self.places.resize_with(count + 1, || (blank.clone(), make()));
    }

    /// Starts loading what two coming lookups need. In a crowded table, a search may pass several lines.
    #[inline(always)]
    pub(crate) fn prefetch(&self, sooner: u64, later: u64) {
        let size = size_of::<(K, V)>().max(1);
        if self.places.len() > CACHED_BYTES / size {
            for line in 0..3 {
                cpu::prefetch_distant(&self.places, self.home(later) + line * 64 / size);
            }
        }
        cpu::prefetch(&self.places, self.home(sooner));
    }

    pub(crate) fn get(&self, key: &K, hash: u64) -> Option<&V> {
        let at = (self.keys > 0).then(|| self.search(hash, |stored| stored == key))?;
        (self.places[at].0 == *key).then(|| &self.places[at].1)
    }

    /// The entries that have changed.
    pub(super) fn changed(&self) -> impl Iterator<Item = &(K, V)> {
        let is_in_use = |&at: &usize| at == self.blank || self.places[at].0 != self.places[self.blank].0;
        self.marks.ids(self.places.len()).filter(is_in_use).map(|at| &self.places[at])
    }

    pub(crate) fn len(&self) -> usize {
        self.keys
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, at: usize) -> (&K, &mut V) {
        let (key, value) = &mut self.places[at];
        (key, value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::{ByValue, Found, Part};
    use std::collections::HashMap;

    #[test]
    fn agrees_with_a_hash_map() {
        let mut random = fastrand::Rng::with_seed(1);
        for keys in [1, 2, 3, 9, 300, 20_000].into_iter().cycle().take(60) {
            let seed = Seed::random();
            let (mut flat, mut model) = (Flat::new(&seed), HashMap::new());
            for key in (0..keys * 4).map(|_| random.u32(..keys)) {
                let probe = Found::new(key).part().probe();
                let hash = probe.hash(&seed);
                let at = flat.find_or_add(probe, hash, || 7);
                let ((stored, count), expected) = (flat.entry(at), model.entry(key).or_insert(7));
                assert_eq!((*stored.key(), *count), (key, *expected));
                (*count, *expected) = (*count + 1, *expected + 1);
            }
            assert_eq!(flat.keys, model.len());
        }
    }
}
