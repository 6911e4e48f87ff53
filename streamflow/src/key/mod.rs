//! Keys, in the three forms they take: found in a record, used to probe, and stored.
//!
//! A key may borrow from its record until it is first seen, when it is copied into state. A probe
//! and the key stored from it hash alike, which is what lets a table grow without the records.

mod padded;
pub(crate) mod part;
pub(crate) mod text;

pub(crate) use part::KeyOf;
pub use part::{ByReference, ByValue, Found, Part};

use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;
use std::hash::{BuildHasher, Hash, RandomState};

/// A value that a stream can be partitioned by. Every `Hash + Eq + Clone + Send` type is one.
pub trait Key: Hash + Eq + Clone + Send {}

impl<K: Hash + Eq + Clone + Send> Key for K {}

/// One job's hash function. Keys come from outside, so it is random; no result depends on it.
#[derive(Clone)]
pub struct Seed(SeedableRandomState);

impl Seed {
    pub(crate) fn random() -> Self {
        padded::detect();
        Self(SeedableRandomState::with_seed(RandomState::new().hash_one(()), SharedSeed::global_random()))
    }

    /// The same hash function on every process that has `key`.
    #[cfg(feature = "cluster")]
    pub(crate) fn shared(key: &[u8; 32]) -> Self {
        // The hasher needs its seed for ever, so each is made only once.
        static SEEDS: parking_lot::Mutex<Vec<(u64, &SharedSeed)>> = parking_lot::Mutex::new(Vec::new());
        let [first, second] = [0, 1].map(|index| u64::from_le_bytes(key.as_chunks().0[index]));
        let mut seeds = SEEDS.lock();
        let known = seeds.iter().find(|(seed, _)| *seed == second).map(|&(_, seed)| seed);
        let seed = known
            .unwrap_or_else(|| seeds.push_mut((second, Box::leak(SharedSeed::from_u64(second).into()))).1);
        Self(SeedableRandomState::with_seed(first, seed))
    }

    /// Hashes that differ between two processes whose word size, byte order or hasher does.
    #[cfg(feature = "cluster")]
    pub(crate) fn samples(&self) -> [u64; 4] {
        let text = "a key of some length ".repeat(20);
        [
            self.hash((1_u8, 2_u32, 3_usize, 4_u128)),
            self.hash([Some(1_u16), None]),
            self.hash([1_u64, 2]),
            self.hash((&text[..9], &text)),
        ]
    }

    /// The low half is mixed once more, since patterned keys would otherwise crowd a table. The high half
    /// only picks a partition, which can then be found meanwhile.
    #[inline(always)]
    fn hash(&self, value: impl Hash) -> u64 {
        const PI: u64 = 0x243F_6A88_85A3_08D3;
        let rough = self.0.hash_one(value);
        rough & !u64::from(u32::MAX) | rough.wrapping_mul(PI) >> 32
    }
}

/// Which of `count` partitions owns `hash`. Tables use the low half of the hash, so this takes the high.
#[inline(always)]
pub(crate) fn partition_of(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

/// A key as state holds it.
pub trait Stored: Clone + Eq + Send {
    /// The key as the user sees it.
    type Key: Key;

    fn hash(&self, seed: &Seed) -> u64;
    fn key(&self) -> &Self::Key;
    fn into_key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    /// As [`key`](Self::key), but leaves nothing behind that was made for the purpose.
    #[inline(always)]
    fn with_key<R>(&self, read: impl FnOnce(&Self::Key) -> R) -> R {
        read(self.key())
    }

    #[inline(always)]
    fn to_key(&self) -> Self::Key {
        self.key().clone()
    }
}

/// A key that is being looked up, and may still borrow from its record.
pub trait Probe {
    type Stored: Stored;

    fn hash(&self, seed: &Seed) -> u64;
    fn matches(&self, stored: &Self::Stored) -> bool;
    fn store(self) -> Self::Stored;

    /// Takes the place of a dead key, and its memory if that saves an allocation.
    #[inline(always)]
    fn store_over(self, dead: &mut Self::Stored)
    where
        Self: Sized,
    {
        *dead = self.store();
    }
}

/// A stored key on its way from one table to another.
pub(crate) struct Moved<K>(pub(crate) K);

impl<K: Stored> Probe for Moved<K> {
    type Stored = K;

    #[inline]
    fn hash(&self, seed: &Seed) -> u64 {
        self.0.hash(seed)
    }

    #[inline]
    fn matches(&self, stored: &K) -> bool {
        self.0 == *stored
    }

    #[inline]
    fn store(self) -> K {
        self.0
    }
}

/// The one key of a stream that has none. It lives in the first partition.
#[derive(Clone, PartialEq, Eq)]
pub struct NoKey;

impl Stored for NoKey {
    type Key = ();

    #[inline]
    fn hash(&self, _: &Seed) -> u64 {
        0
    }

    #[inline]
    fn key(&self) -> &() {
        &()
    }

    #[inline]
    fn into_key(self) {}

    fn from_key((): ()) -> Self {
        Self
    }
}

impl Probe for NoKey {
    type Stored = Self;

    #[inline]
    fn hash(&self, _: &Seed) -> u64 {
        0
    }

    #[inline]
    fn matches(&self, _: &Self) -> bool {
        true
    }

    #[inline]
    fn store(self) -> Self {
        self
    }
}
