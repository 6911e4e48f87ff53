//! The index of a [`Table`](super::Table): linear probing over a power of two of small words.
//!
//! A slot is 0, or holds `id + 1` in the bits that index the slots, and more of the key's hash in the
//! bits above them. So a search rarely touches an entry that is not the one it wants.
#![allow(unsafe_code)]

use crate::runtime::cpu;

pub(super) struct Slots {
    /// `mask + 2` of them. The last is always empty, and lets any slot be read with its neighbour.
    words: Vec<u32>,
    mask: u32,
}

impl Slots {
    /// `count` is a power of two.
    pub(super) fn new(count: usize) -> Self {
        let mask = u32::try_from(count - 1).expect("a partition holds at most 2^31 keys");
        let words = vec![0; count + 1];
        cpu::prefer_huge_pages(&words);
        Self { words, mask }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.mask as usize + 1
    }

    pub(super) fn clear(&mut self) {
        self.words.fill(0);
    }

    /// The id that `hash` most likely has, or one that is out of range.
    ///
    /// It looks at two slots without a branch, since a key that is one slot off would mispredict it.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> usize {
        let at = (hash as u32 & self.mask) as usize;
        // SAFETY: `at` is at most `mask`, and there are `mask + 2` words.
        let [first, second] = unsafe { [*self.words.get_unchecked(at), *self.words.get_unchecked(at + 1)] };
        let tag = hash as u32 ^ at as u32;
        (first ^ tag).min(second ^ tag).wrapping_sub(1) as usize
    }

    /// The first id for `hash` that `is_wanted`, which must refuse ids that are out of range.
    /// If there is none, the slot where one would go.
    #[inline(always)]
    pub(super) fn search(&self, hash: u64, is_wanted: impl Fn(usize) -> bool) -> Result<usize, Vacancy> {
        let tag = hash as u32 & !self.mask;
        let mut at = hash as u32 & self.mask;
        loop {
            let word = self.words[at as usize];
            if word == 0 {
                return Err(Vacancy { at, tag });
            }
            let id = (word ^ tag).wrapping_sub(1) as usize;
            if is_wanted(id) {
                return Ok(id);
            }
            at = at.wrapping_add(1) & self.mask;
        }
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, vacancy: Vacancy, id: usize) {
        self.words[vacancy.at as usize] = vacancy.tag | (id as u32 + 1);
    }

    /// Adds an id whose key is not here yet.
    #[inline]
    pub(super) fn link(&mut self, hash: u64, id: usize) {
        if let Err(vacancy) = self.search(hash, |_| false) {
            self.fill(vacancy, id);
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        cpu::prefetch(&self.words, (hash as u32 & self.mask) as usize);
    }

    #[cfg(test)]
    pub(super) fn longest_run(&self) -> usize {
        self.words.split(|&word| word == 0).map(<[u32]>::len).max().unwrap_or(0)
    }
}

pub(super) struct Vacancy {
    at: u32,
    tag: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_id_and_guesses_most() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut hashes: Vec<_> = (0..250).map(|_| rng.u64(..)).collect();
        hashes.extend([u64::MAX, u64::MAX, 1023, 0]);
        let mut slots = Slots::new(1024);
        hashes.iter().enumerate().for_each(|(id, &hash)| slots.link(hash, id));
        for (id, &hash) in hashes.iter().enumerate() {
            assert_eq!(slots.search(hash, |found| found == id).ok(), Some(id));
        }
        assert!(hashes.iter().enumerate().filter(|&(id, &hash)| slots.guess(hash) == id).count() > 235);
    }
}
