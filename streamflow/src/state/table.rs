//! A hash table whose entries lie in one array, in the order they were added.
//!
//! An entry's position is its id, which stays valid for as long as the entry is alive. Nothing is
//! removed one by one: when the table is full, it asks which entries are dead and reuses their
//! places. So a key that comes back costs no insertion, and memory stays within a constant factor
//! of the live entries.

use super::Marks;
use super::slots::Slots;
use crate::cpu;
use crate::key::{Probe, Seed, Stored};

const MIN_SLOTS: usize = 16;
/// Much of a smaller table stays in the first-level cache, so prefetching costs more than it saves.
const CACHED_BYTES: usize = 96 << 10;

pub struct Table<K, V> {
    slots: Slots,
    entries: Vec<(K, V)>,
    /// Dead entries, which no slot refers to.
    free: Vec<u32>,
    /// How many entries the slots can serve.
    room: usize,
    seed: Seed,
    /// Every entry that is found or added is marked.
    pub(crate) marks: Marks,
}

/// A collision costs a mispredicted branch, so slots are plentiful while they are cheap to cache.
fn room(slots: usize) -> usize {
    match slots {
        ..=0x1000 => slots / 8,
        0x1001..=0x1_0000 => slots / 4,
        _ => slots / 2,
    }
}

impl<K: Stored, V> Table<K, V> {
    pub(crate) fn new(seed: &Seed) -> Self {
        let (slots, room) = (Slots::new(MIN_SLOTS), room(MIN_SLOTS));
        Self {
            slots,
            entries: Vec::new(),
            free: Vec::new(),
            room,
            seed: seed.clone(),
            marks: Marks::default(),
        }
    }

    /// The id of `key`, whose value is made if it has none. A dead value may be found again as it is.
    #[inline(always)]
    pub(crate) fn find_or_add(
        &mut self,
        key: impl Probe<Stored = K>,
        hash: u64,
        make: impl FnOnce() -> V,
        is_dead: impl Fn(&V) -> bool,
    ) -> usize {
        let id = match self.guess(&key, hash) {
            Some(id) => id,
            None => self.search_or_add(hash, (key, make, is_dead)),
        };
        self.marks.mark(id);
        id
    }

    /// The id of `key`, if it is where it usually would be.
    #[inline(always)]
    fn guess(&self, key: &impl Probe<Stored = K>, hash: u64) -> Option<usize> {
        // A key with no bytes has no other.
        Some(if size_of::<K>() == 0 { 0 } else { self.slots.guess(hash) }).filter(|&id| self.holds(id, key))
    }

    /// The arguments are one new tuple, so that they are put in memory only when this is called.
    #[cold]
    #[inline(never)]
    fn search_or_add(
        &mut self,
        hash: u64,
        (key, make, is_dead): (impl Probe<Stored = K>, impl FnOnce() -> V, impl Fn(&V) -> bool),
    ) -> usize {
        match self.slots.search(hash, |id| self.holds(id, &key)) {
            Ok(id) => id,
            Err(vacancy) if self.entries.len() < self.room => {
                self.slots.fill(vacancy, self.entries.len());
                self.push(key.store(), make())
            }
            Err(_) => match self.link_when_full(hash, is_dead) {
                Some(dead) => {
                    key.store_over(&mut self.entries[dead].0);
                    self.entries[dead].1 = make();
                    dead
                }
                None => self.push(key.store(), make()),
            },
        }
    }

    #[inline]
    pub(crate) fn find(&self, key: &K, hash: u64) -> Option<usize> {
        self.slots.search(hash, |id| self.entries.get(id).is_some_and(|entry| entry.0 == *key)).ok()
    }

    /// The entries that have changed, with their ids.
    pub(crate) fn changed(&self) -> impl Iterator<Item = (usize, &K, &V)> {
        self.marks.ids(self.entries.len()).map(|id| (id, &self.entries[id].0, &self.entries[id].1))
    }

    /// By id, the dead ones too.
    pub(crate) fn entries(&self) -> &[(K, V)] {
        &self.entries
    }

    #[inline(always)]
    fn holds(&self, id: usize, key: &impl Probe<Stored = K>) -> bool {
        id < self.entries.len() && key.matches(&self.entries[id].0)
    }

    #[inline(always)]
    fn push(&mut self, key: K, value: V) -> usize {
        self.entries.push((key, value));
        self.entries.len() - 1
    }

    /// Gives `hash` a slot that refers to a dead entry, or with `None` to the next one that is pushed.
    #[inline(never)]
    fn link_when_full(&mut self, hash: u64, is_dead: impl Fn(&V) -> bool) -> Option<usize> {
        if self.free.is_empty() {
            self.rebuild(is_dead);
        }
        let dead = self.free.pop().map(|id| id as usize);
        self.slots.link(hash, dead.unwrap_or(self.entries.len()));
        dead
    }

    /// Frees the dead entries, and grows if they are too few for that to be worth repeating.
    #[cold]
    fn rebuild(&mut self, is_dead: impl Fn(&V) -> bool) {
        let dead = self.entries.iter().filter(|(_, value)| is_dead(value)).count();
        let grows = dead * 2 < self.entries.len();
        if grows {
            self.replace_slots(self.slots.len() * 2);
            self.entries.reserve_exact(self.room - self.entries.len());
            cpu::prefer_huge_pages(&self.entries);
        } else {
            self.marks.give_up();
            self.slots.clear();
        }
        const AHEAD: usize = 32;
        for (chunk, entries) in self.entries.chunks(AHEAD).enumerate() {
            let mut hashes = [0; AHEAD];
            for (hash, (key, _)) in hashes.iter_mut().zip(entries) {
                *hash = key.hash(&self.seed);
                self.slots.prefetch(*hash);
            }
            for (id, (hash, (_, value))) in (chunk * AHEAD..).zip(hashes.into_iter().zip(entries)) {
                // Free places are only used at the limit, so a table that grew keeps its dead for now.
                if !grows && is_dead(value) {
                    self.free.push(id as u32);
                } else {
                    self.slots.link(hash, id);
                }
            }
        }
    }

    fn replace_slots(&mut self, count: usize) {
        // The old ones go first, so that memory never holds both.
        self.slots = Slots::new(1);
        (self.slots, self.room) = (Slots::new(count), room(count));
    }

    /// Starts loading what two coming lookups need: the slot of the later and the entry of the sooner.
    #[inline(always)]
    pub(crate) fn prefetch(&self, sooner: u64, later: u64) {
        self.prefetch_with(sooner, later, |_| {});
    }

    /// As [`prefetch`](Self::prefetch), and lets `more` load what is kept elsewhere under the sooner's id.
    #[inline(always)]
    pub(crate) fn prefetch_with(&self, sooner: u64, later: u64, more: impl FnOnce(usize)) {
        if self.entries.len() > CACHED_BYTES / (size_of::<(K, V)>() + 4 * size_of::<u32>()) {
            self.slots.prefetch(later);
            let id = self.slots.guess(sooner).min(self.entries.len());
            cpu::prefetch(&self.entries, id);
            if let Some(large) = self.entries.get(id).filter(|_| size_of::<(K, V)>() > cpu::LINE) {
                cpu::prefetch_lines(large, size_of::<(K, V)>());
            }
            more(id);
        }
    }

    /// As [`prefetch`](Self::prefetch), and lets `more` load what the sooner's value points to.
    #[inline(always)]
    pub(crate) fn prefetch_through(&self, sooner: u64, later: u64, more: impl FnOnce(&V)) {
        self.prefetch_with(sooner, later, |id| _ = self.entries.get(id).map(|(_, value)| more(value)));
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, id: usize) -> (&K, &mut V) {
        let (key, value) = &mut self.entries[id];
        (key, value)
    }

    #[inline(always)]
    pub(crate) fn value(&mut self, id: usize) -> &mut V {
        &mut self.entries[id].1
    }

    /// Every value by id, the dead ones too.
    pub(crate) fn values(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    /// One more than the greatest id.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Empties the table, and gives up its entries by id.
    pub(crate) fn take_entries(&mut self) -> Vec<(K, V)> {
        // After one crowded use, the next ones should not each pay to wipe that many slots.
        if self.slots.len() > MIN_SLOTS && self.entries.len() * 8 < self.room {
            self.replace_slots(self.slots.len() / 2);
            self.entries.shrink_to(self.room);
        }
        self.slots.clear();
        self.free.clear();
        self.marks.give_up();
        std::mem::take(&mut self.entries)
    }

    /// Gives an empty table the memory of `entries` back.
    pub(crate) fn restock(&mut self, mut entries: Vec<(K, V)>) {
        entries.clear();
        self.entries = entries;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::{ByValue, Found, Part};
    use std::collections::HashMap;

    #[test]
    fn agrees_with_a_hash_map_and_reuses_dead_places() {
        let (seed, mut random) = (Seed::random(), fastrand::Rng::with_seed(1));
        let (mut table, mut model) = (Table::new(&seed), HashMap::new());
        let mut count = |key: u64, alive: bool| {
            let probe = Found::new(key).part().probe();
            let hash = probe.hash(&seed);
            let id = table.find_or_add(probe, hash, || 0, |&count| count == 0);
            assert_eq!(*table.value(id), model.remove(&key).unwrap_or(0));
            *table.value(id) = if alive { *table.value(id) + 1 } else { 0 };
            model.extend(alive.then_some((key, *table.value(id))));
        };
        for oldest in 0..50_000 {
            count(oldest + random.u64(1..300), true);
            count(oldest, false);
        }
        assert!(table.len() <= 1024, "{} places for at most 300 live keys", table.len());
    }

    #[test]
    fn patterned_keys_collide_no_more_than_random_ones() {
        for stride in [1, 1 << 12, 1 << 32, 1 << 47] {
            let seed = Seed::random();
            let mut table = Table::new(&seed);
            for key in (0..60_000u64).map(|n| Found::new(n * stride).part().probe()) {
                let hash = key.hash(&seed);
                table.find_or_add(key, hash, || (), |()| false);
            }
            let longest_run = table.slots.longest_run();
            assert!(longest_run < 60, "stride {stride} fills {longest_run} slots in a row");
        }
    }
}
