//! One side of a join: its records in one queue, in order of arrival, chained backwards by key.
//!
//! No key has an allocation of its own. Each link knows the latest time from there to the end of its
//! chain, so a search stops without touching what is too old. A key whose searches still pass over
//! many records gets an index by time. The index is only a cache, and finds the same records in the
//! same order.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;

/// How many records a search visits before it considers an index.
const STRIDE: usize = 32;
/// A search goes on without an index while at least one in this many records matches.
const YIELD: usize = 8;
/// This many records are not worth compacting.
const FEW: usize = 1024;

/// Numbers a side's records from 1, in order of arrival.
pub type Position = i64;

/// A record and all that arrived before it under its key.
#[derive(Clone, Copy)]
pub struct Link {
    /// None of them has a later time.
    latest: i64,
    position: Position,
}

impl Link {
    pub(super) const NONE: Self = Self { latest: i64::MIN, position: 0 };

    #[inline(always)]
    pub(super) fn is_all_before(self, time: i64) -> bool {
        self.latest < time || self.position == 0
    }
}

struct Node<T> {
    time: i64,
    earlier: Link,
    record: T,
}

pub struct Chains<T> {
    nodes: VecDeque<Node<T>>,
    /// The position of the first node.
    start: Position,
    /// At this length, look for expired records behind one that has not expired.
    compact_at: usize,
    /// What the last search found, newest first, and room for `STRIDE` at least.
    found: Vec<Position>,
    /// By the id of the key.
    indexes: BTreeMap<usize, Index>,
    indexed: usize,
}

/// It may still list dropped records, even those of an earlier key. No search reaches back to their times.
#[derive(Default)]
struct Index {
    by_time: BTreeSet<(i64, Position)>,
    newest: Position,
}

impl<T> Chains<T> {
    pub(super) fn new() -> Self {
        let (nodes, indexes) = Default::default();
        Self { nodes, start: 1, compact_at: FEW, found: vec![0; STRIDE], indexes, indexed: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, head: &mut Link, time: i64, record: T) -> Position {
        let position = self.start + self.nodes.len() as Position;
        self.nodes.push_back(Node { time, earlier: *head, record });
        *head = Link { latest: head.latest.max(time), position };
        position
    }

    /// The record at `position`, which must not have been dropped.
    #[inline(always)]
    pub(super) fn record(&mut self, position: Position) -> &mut T {
        &mut self.nodes[(position - self.start) as usize].record
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Position, i64, &T)> {
        (self.start..).zip(&self.nodes).map(|(position, node)| (position, node.time, &node.record))
    }

    /// Visits the records of key `id` within `times`, in order of arrival, until `visit` fails.
    #[inline(always)]
    pub(super) fn try_each_in<E>(
        &mut self,
        id: usize,
        head: Link,
        times: RangeInclusive<i64>,
        mut visit: impl FnMut(i64, &mut T) -> Result<(), E>,
    ) -> Result<(), E> {
        let times = times.into_inner();
        let count = match self.search(head, times, 0) {
            (count, None) => count,
            (count, Some(rest)) => self.search_on(id, head, rest, times, count),
        };
        for &position in self.found[..count].iter().rev() {
            let node = &mut self.nodes[(position - self.start) as usize];
            visit(node.time, &mut node.record)?;
        }
        Ok(())
    }

    /// Adds the matches among `STRIDE` records to the `count` found. Returns the rest, if there is any.
    #[inline(always)]
    fn search(
        &mut self,
        mut link: Link,
        (first, last): (i64, i64),
        mut count: usize,
    ) -> (usize, Option<Link>) {
        for _ in 0..STRIDE {
            let node = if link.latest >= first { self.node(link) } else { None };
            let Some(&Node { time, earlier, .. }) = node else { return (count, None) };
            // Whether a record matches cannot be predicted, so this does not branch on it.
            self.found[count] = link.position;
            count += usize::from((first <= time) & (time <= last));
            link = earlier;
        }
        (count, Some(link))
    }

    #[inline(never)]
    fn search_on(
        &mut self,
        id: usize,
        head: Link,
        mut rest: Link,
        times: (i64, i64),
        mut count: usize,
    ) -> usize {
        let mut visited = STRIDE;
        while visited <= STRIDE + count * YIELD {
            self.found.resize(self.found.len().max(count + STRIDE), 0);
            match self.search(rest, times, count) {
                (count, None) => return count,
                (more, Some(link)) => (count, rest) = (more, link),
            }
            visited += STRIDE;
        }
        self.search_index(id, head, times)
    }

    fn search_index(&mut self, id: usize, head: Link, (first, last): (i64, i64)) -> usize {
        let mut index = self.indexes.remove(&id).unwrap_or_default();
        let mut link = head;
        while let Some(node) = self.node(link).filter(|_| link.position > index.newest) {
            index.by_time.insert((node.time, link.position));
            link = node.earlier;
            self.indexed += 1;
        }
        index.newest = head.position;
        let matches = index.by_time.range((first, 0)..).take_while(|&&(time, _)| time <= last);
        self.found.clear();
        self.found.extend(matches.map(|&(_, position)| position));
        self.found.sort_unstable_by(|this, other| other.cmp(this));
        let count = self.found.len();
        self.found.resize(count.max(STRIDE), 0);
        self.indexes.insert(id, index);
        count
    }

    #[inline(always)]
    fn node(&self, link: Link) -> Option<&Node<T>> {
        self.nodes.get((link.position - self.start) as usize)
    }

    /// Drops records before `horizon`, so that they stay within a constant factor of the others or of
    /// `heads`, which are those of all keys. Returns whether that changed the positions.
    pub(super) fn expire<'a>(
        &mut self,
        horizon: i64,
        keys: usize,
        heads: impl Iterator<Item = &'a mut Link>,
    ) -> bool {
        let expired = self.nodes.iter().take_while(|node| node.time < horizon).count();
        self.nodes.drain(..expired);
        self.start += expired as Position;

        let is_due = self.nodes.len() >= self.compact_at.max(keys);
        let compacts =
            is_due && self.nodes.iter().filter(|node| node.time < horizon).count() * 2 >= self.nodes.len();
        if compacts {
            self.compact(horizon, heads);
        }
        let ample = FEW.max(self.nodes.len() * 2);
        self.compact_at = if is_due { ample } else { ample.min(self.compact_at) };
        if compacts || self.indexed > ample {
            (self.indexes, self.indexed) = Default::default();
        }
        if self.nodes.capacity() > ample * 4 {
            self.nodes.shrink_to(ample);
            self.found = vec![0; STRIDE];
        }
        compacts
    }

    /// Drops every record before `horizon`, for when one far ahead in time holds up the queue.
    #[cold]
    fn compact<'a>(&mut self, horizon: i64, heads: impl Iterator<Item = &'a mut Link>) {
        // For each node, the new position of the nearest record in its chain that is kept.
        let mut moved = Vec::with_capacity(self.nodes.len());
        let (start, mut next) = (self.start, self.start);
        let redirect = |link: &mut Link, moved: &[Position]| {
            link.position = moved.get((link.position - start) as usize).copied().unwrap_or(0);
        };
        self.nodes.retain_mut(|node| {
            redirect(&mut node.earlier, &moved);
            let is_kept = node.time >= horizon;
            moved.push(if is_kept { next } else { node.earlier.position });
            next += Position::from(is_kept);
            is_kept
        });
        heads.for_each(|head| redirect(head, &moved));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_through_indexing_and_compaction() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut chains, mut heads, mut model) = (Chains::new(), [Link::NONE; 4], Vec::new());
        let (mut compactions, mut most_indexed, mut longest) = (0, 0, 0);
        for now in 0..20_000 {
            let key = random.usize(..8).saturating_sub(4);
            let time = now + if random.u32(..2000) == 0 { 5000 } else { random.i64(0..300) };
            chains.push(&mut heads[key], time, now);
            model.push((key, time, now));

            let first = now + random.i64(0..300);
            let (times, mut found) = (first..=first + [-1, 3, 200][random.usize(..3)], Vec::new());
            let visit = |time, &mut record: &mut i64| {
                found.push((key, time, record));
                Ok::<_, ()>(())
            };
            chains.try_each_in(key, heads[key], times.clone(), visit).unwrap();
            assert!(found.iter().eq(model.iter().filter(|(of, time, _)| *of == key && times.contains(time))));

            if now % 50 == 0 {
                compactions += u32::from(chains.expire(now, heads.len(), heads.iter_mut()));
                model.retain(|&(_, time, _)| time >= now);
            }
            (most_indexed, longest) = (most_indexed.max(chains.indexed), longest.max(chains.nodes.len()));
        }
        assert!(compactions > 3 && (1..3 * FEW).contains(&most_indexed) && longest < 2 * FEW);
    }
}
