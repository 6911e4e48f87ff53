//! The index of a [`Table`](super::Table): linear probing over a power of two of small words.
//!
//! A slot is 0, or an id XORed with its key's hash. Undone with any other hash, that almost always
//! gives an id that is out of range, so a search rarely touches an entry that is not the one it wants.
#![allow(unsafe_code)]

use crate::cpu;

pub(super) struct Slots {
    /// `mask + 2` of them. The last is always empty, and lets any slot be read with its neighbour.
    words: Vec<u32>,
    mask: u32,
}

impl Slots {
    /// `count` is a power of two.
    pub(super) fn new(count: usize) -> Self {
        assert!(count <= 1 << 31, "a partition holds at most 2^30 keys");
        let mask = count as u32 - 1;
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
        let at = (tag(hash) & self.mask) as usize;
        // SAFETY: `at` is at most `mask`, and there are `mask + 2` words.
        let [first, second] = unsafe { [*self.words.get_unchecked(at), *self.words.get_unchecked(at + 1)] };
        (first ^ tag(hash)).min(second ^ tag(hash)) as usize
    }

    /// The first id for `hash` that `is_wanted`, which must refuse ids that are out of range.
    /// If there is none, the slot where one would go.
    #[inline(always)]
    pub(super) fn search(&self, hash: u64, is_wanted: impl Fn(usize) -> bool) -> Result<usize, Vacancy> {
        let (tag, mut at) = (tag(hash), tag(hash) & self.mask);
        loop {
            let word = self.words[at as usize];
            if word == 0 {
                return Err(Vacancy { at, tag });
            }
            let id = (word ^ tag) as usize;
            if is_wanted(id) {
                return Ok(id);
            }
            at = at.wrapping_add(1) & self.mask;
        }
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, vacancy: Vacancy, id: usize) {
        self.words[vacancy.at as usize] = vacancy.tag ^ id as u32;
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
        cpu::prefetch(&self.words, (tag(hash) & self.mask) as usize);
    }

    #[cfg(test)]
    pub(super) fn longest_run(&self) -> usize {
        self.words.split(|&word| word == 0).map(<[u32]>::len).max().unwrap_or(0)
    }
}

/// No id has the top bit, so no slot in use is 0.
#[inline(always)]
fn tag(hash: u64) -> u32 {
    hash as u32 | 1 << 31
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
        hashes.extend([u64::MAX, u64::MAX, 1023, 253]);
        let mut slots = Slots::new(1024);
        hashes.iter().enumerate().for_each(|(id, &hash)| slots.link(hash, id));
        for (id, &hash) in hashes.iter().enumerate() {
            assert_eq!(slots.search(hash, |found| found == id).ok(), Some(id));
        }
        assert!(hashes.iter().enumerate().filter(|&(id, &hash)| slots.guess(hash) == id).count() > 235);
    }
}
