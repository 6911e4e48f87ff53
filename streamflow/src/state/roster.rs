//! One value for each key that has been seen, in whichever table is faster for their types.

use super::flat::Flat;
use super::{Listing, Marks, Stock, Table};
use crate::error::Flow;
use crate::key::{Probe, Seed, Stored};

/// Only one of the two is ever used, and which is known at compile time.
pub struct Roster<K, V> {
    flat: Flat<K, V>,
    table: Table<K, V>,
}

impl<K: Stored, V> Roster<K, V> {
    const IS_FLAT: bool = Flat::<K, V>::SUITS;

    pub(crate) fn new(seed: &Seed) -> Self {
        Self { flat: Flat::new(seed), table: Table::new(seed) }
    }

    /// The place of `key`, until the next is added.
    #[inline(always)]
    pub(crate) fn find_or_add(
        &mut self,
        key: impl Probe<Stored = K>,
        hash: u64,
        make: impl Fn() -> V,
    ) -> usize {
        if Self::IS_FLAT {
            self.flat.find_or_add(key, hash, make)
        } else {
            self.table.find_or_add(key, hash, make, |_| false)
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, sooner: u64, later: u64) {
        if Self::IS_FLAT { self.flat.prefetch(sooner, later) } else { self.table.prefetch(sooner, later) }
    }

    pub(crate) fn get(&self, key: &K, hash: u64) -> Option<&V> {
        if Self::IS_FLAT {
            self.flat.get(key, hash)
        } else {
            Some(&self.table.entries()[self.table.find(key, hash)?].1)
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.flat.len() + self.table.len()
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, at: usize) -> (&K, &mut V) {
        if Self::IS_FLAT { self.flat.entry(at) } else { self.table.entry(at) }
    }
}

impl<K: Stored, V: Send> Stock for Roster<K, V> {
    type Key = K;
    type Note = ();
    type Value = V;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.flat.marks, &mut self.table.marks].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.flat.changed().try_for_each(|(key, value)| out.row(key, &(), Some(value), None))?;
        self.table.changed().try_for_each(|(_, key, value)| out.row(key, &(), Some(value), None))
    }
}
