//! Puts the heads of several runs back in input order, a block at a time, so that a lane can see what is coming.

use super::head::{Head, HeadReader};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How many records ahead a key's entry is fetched. Its slot is fetched twice as far ahead.
const LOOKAHEAD: usize = 16;
const BLOCK: usize = 256 + 2 * LOOKAHEAD;

/// A position, a time, a branch and the index of a run. The results of one tide have one position, and then go by time.
type Rank = (u64, i64, u64, usize);

#[inline(always)]
fn rank(head: Head, run: usize) -> Rank {
    (head.position, head.time, head.branch, run)
}

pub(super) struct Merge<'a> {
    runs: Vec<HeadReader<'a>>,
    /// For each run that has more, its `last` head, which is not in the block yet.
    waiting: BinaryHeap<Reverse<Rank>>,
    /// Each head with the index of its run.
    block: Vec<(Head, usize)>,
    next: usize,
    /// The block is refilled at this index, while it still has heads to look ahead to.
    refill_at: usize,
}

impl<'a> Merge<'a> {
    pub(super) fn new(runs: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut runs: Vec<_> = runs.map(HeadReader::new).collect();
        let firsts = runs.iter_mut().enumerate();
        let waiting = firsts.filter_map(|(run, heads)| Some(Reverse(rank(heads.next()?, run)))).collect();
        let mut merge = Self { runs, waiting, block: Vec::new(), next: 0, refill_at: 0 };
        merge.refill();
        merge
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> Option<(Head, usize)> {
        self.block.get(self.next).copied()
    }

    /// Passes the next head, and gives the hashes of a sooner and a later one.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> [u64; 2] {
        self.next += 1;
        if self.next == self.refill_at {
            self.refill();
        }
        let hash = |ahead: usize| self.block.get(self.next + ahead).map_or(0, |(head, _)| head.hash.into());
        [hash(LOOKAHEAD - 1), hash(2 * LOOKAHEAD - 1)]
    }

    #[inline(never)]
    fn refill(&mut self) {
        let Self { runs, waiting, block, next, refill_at } = self;
        block.drain(..std::mem::take(next));
        let mut leader = waiting.pop();
        while let Some(Reverse((.., run))) = leader.filter(|_| block.len() < BLOCK) {
            // As a local, the reader stays in registers.
            let (mut heads, rival) = (runs[run].clone(), waiting.peek().map(|rival| rival.0));
            let own = loop {
                block.push((heads.last, run));
                match heads.next().map(|head| rank(head, run)) {
                    Some(own) if block.len() < BLOCK && rival.is_none_or(|rival| own < rival) => {}
                    own => break own.map(Reverse),
                }
            };
            runs[run] = heads;
            leader = match own {
                Some(own) => match waiting.peek_mut().filter(|rival| **rival > own) {
                    Some(mut rival) => Some(std::mem::replace(&mut *rival, own)),
                    None => Some(own),
                },
                None => waiting.pop(),
            };
        }
        *refill_at = if leader.is_some() { BLOCK - 2 * LOOKAHEAD } else { usize::MAX };
        waiting.extend(leader);
    }
}

#[cfg(test)]
mod tests {
    use super::super::head::HeadWriter;
    use super::*;

    #[test]
    fn heads_come_in_order_with_the_hashes_that_follow_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, streak) in
            [0, 1, 255, 256, 288, 289, 544, 3000].into_iter().flat_map(|n| [(n, 1), (n, 200)])
        {
            let (mut writers, mut run) = ([(); 3].map(|()| HeadWriter::default()), 0);
            let write = |position| {
                run = if random.usize(..streak) == 0 { random.usize(..3) } else { run };
                let head = Head { position, hash: random.u32(..), ..Head::default() };
                writers[run].put(head);
                (head, run)
            };
            let all: Vec<(Head, usize)> = (0..count).map(write).collect();
            let mut merge = Merge::new(writers.iter().map(|writer| &writer.bytes[..]));
            for (index, &next) in all.iter().enumerate() {
                let hash = |ahead: usize| all.get(index + ahead).map_or(0, |(head, _)| u64::from(head.hash));
                assert_eq!(
                    (merge.peek(), merge.advance()),
                    (Some(next), [LOOKAHEAD, 2 * LOOKAHEAD].map(hash))
                );
            }
            assert_eq!(merge.peek(), None);
        }
    }
}
