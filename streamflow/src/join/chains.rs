//! One side of a join: its records in one queue, in order of arrival, chained backwards by key.
//!
//! No key has an allocation of its own. Each link knows the latest time from there to the end of its
//! chain, so a search stops without touching what is too old. A key whose searches still pass over
//! many records gets an index by time. The index is only a cache, and finds the same records in the
//! same order.

use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// How many records a search visits before it considers an index.
const STRIDE: usize = 32;
/// A search goes on without an index while at least one in this many records matches.
const YIELD: usize = 8;
/// This many records are not worth compacting.
const FEW: usize = 1024;

/// Numbers a side's records from 1, in order of arrival.
pub type Position = i64;

/// How a record's partners are visited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Arrival,
    /// As the chain has them, which spares listing them first.
    NewestFirst,
}

struct Node<T> {
    time: i64,
    /// To the key's previous record.
    previous: Link,
    record: T,
}

/// A record and the rest of its chain. Unless `latest` has expired, the record is still in the queue.
///
/// Two of them and a `u64` key fill half a cache line.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Link {
    /// None of them has a later time.
    latest: i64,
    /// The low bits of the record's position.
    position: u32,
}

impl Link {
    pub(super) const EMPTY: Self = Self { latest: i64::MIN, position: 0 };

    /// The record's index in a queue that begins at `start`, unless the whole chain is before `time`.
    #[inline(always)]
    fn index(self, start: Position, time: i64) -> Option<usize> {
        (self.latest >= time).then_some(self.position.wrapping_sub(start as u32) as usize)
    }

    #[inline(always)]
    pub(super) fn is_all_before(self, time: i64) -> bool {
        (self.latest < time) | ((self.latest == i64::MIN) & (self.position == 0))
    }
}

pub struct Chains<T> {
    nodes: Vec<Node<T>>,
    /// How many at the front are known to have expired. They go once they are half of all.
    expired: usize,
    /// The position of the first node.
    start: Position,
    /// Records before this time may have been dropped, and no search may reach back to them.
    horizon: i64,
    /// At this length, look for expired records behind one that has not expired.
    compact_at: usize,
    /// The indexes that the last search found, newest first. It has `STRIDE` places at least.
    found: Vec<usize>,
    /// By the id of the key.
    indexes: BTreeMap<usize, Index>,
    indexed: usize,
}

/// It may still list records before the horizon, even those of an earlier key with the same id.
#[derive(Default)]
struct Index {
    by_time: BTreeSet<(i64, Position)>,
    newest: Position,
}

impl<T> Chains<T> {
    pub(super) fn new() -> Self {
        let ((nodes, indexes), found) = (Default::default(), vec![0; STRIDE]);
        Self { nodes, expired: 0, start: 1, horizon: i64::MIN, compact_at: FEW, found, indexes, indexed: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, head: &mut Link, time: i64, record: T) -> Position {
        assert!(
            self.nodes.len() < 1 << 31,
            "a partition of a join holds at most 2^30 records of each stream"
        );
        let (position, previous) = (self.start + self.nodes.len() as Position, *head);
        self.nodes.push(Node { time, previous, record });
        *head = Link { latest: time.max(previous.latest), position: position as u32 };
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

    /// The records of the chain from `head` that have not expired, with their times, in order of arrival.
    pub(super) fn chain(&self, head: Link) -> impl Iterator<Item = (i64, &T)> {
        let node = |link| {
            self.follow(link, self.horizon)
                .filter(|_| !link.is_all_before(self.horizon))
                .map(|(_, node)| node)
        };
        let nodes: SmallVec<[_; 8]> =
            std::iter::successors(node(head), |later| node(later.previous)).collect();
        nodes.into_iter().rev().filter(|node| node.time >= self.horizon).map(|node| (node.time, &node.record))
    }

    /// The record at `link` and its index, unless all from there on are before `time`.
    #[inline(always)]
    fn follow(&self, link: Link, time: i64) -> Option<(usize, &Node<T>)> {
        let index = link.index(self.start, time)?;
        Some((index, self.nodes.get(index)?))
    }

    /// Visits the records of key `id` within `times`, until `visit` fails.
    #[inline(always)]
    pub(super) fn try_each_in<E>(
        &mut self,
        (id, mut link): (usize, Link),
        times: RangeInclusive<i64>,
        order: Order,
        mut visit: impl FnMut(i64, &mut T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (first, last) = times.into_inner();
        if order == Order::NewestFirst {
            let (nodes, start, mut misses) = (&mut self.nodes[..], self.start, 0);
            while misses < STRIDE {
                let Some(node) = link.index(start, first).and_then(|index| nodes.get_mut(index)) else {
                    return Ok(());
                };
                link = node.previous;
                if (first <= node.time) & (node.time <= last) {
                    visit(node.time, &mut node.record)?;
                } else {
                    misses += 1;
                }
            }
            std::hint::cold_path();
        }
        let count = match self.search(link, (first, last), 0) {
            (count, None) => count,
            (count, Some(rest)) => self.search_on((id, link), rest, (first, last), count),
        };
        for at in 0..count {
            let node =
                &mut self.nodes[self.found[if order == Order::NewestFirst { at } else { count - 1 - at }]];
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
            let Some((index, &Node { time, previous, .. })) = self.follow(link, first) else {
                return (count, None);
            };
            // Whether a record matches cannot be predicted, so this does not branch on it.
            self.found[count] = index;
            count += usize::from((first <= time) & (time <= last));
            link = previous;
        }
        (count, Some(link))
    }

    #[inline(never)]
    fn search_on(
        &mut self,
        (id, start): (usize, Link),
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
        self.search_index(id, start, times)
    }

    fn search_index(&mut self, id: usize, start: Link, (first, last): (i64, i64)) -> usize {
        let (mut index, mut link) = (self.indexes.remove(&id).unwrap_or_default(), start);
        let known = index.newest;
        while let Some((at, &Node { time, previous, .. })) = self.follow(link, self.horizon)
            && let position = self.start + at as Position
            && position > known
        {
            index.by_time.insert((time, position));
            (index.newest, link) = (index.newest.max(position), previous);
            self.indexed += 1;
        }
        let newest = start.index(self.start, first);
        let within = index.by_time.range((first, 0)..).take_while(|&&(time, _)| time <= last);
        let matches = within.map(|&(_, position)| (position - self.start) as usize);
        self.found.clear();
        self.found.extend(matches.filter(|&at| Some(at) <= newest));
        self.indexes.insert(id, index);
        self.found.sort_unstable_by(|this, other| other.cmp(this));
        let count = self.found.len();
        self.found.resize(count.max(STRIDE), 0);
        count
    }

    /// Drops records before `horizon`, so that they stay within a constant factor of the others or of
    /// the `keys`, whose `heads` these are. Returns whether that changed the positions.
    pub(super) fn expire<'a>(
        &mut self,
        horizon: i64,
        keys: usize,
        heads: impl Iterator<Item = &'a mut Link>,
    ) -> bool {
        self.horizon = self.horizon.max(horizon);
        let has_expired = |node: &&Node<T>| node.time < horizon;
        self.expired += self.nodes[self.expired..].iter().take_while(has_expired).count();
        if self.expired * 2 >= self.nodes.len() {
            self.nodes.drain(..self.expired);
            self.start += std::mem::take(&mut self.expired) as Position;
        }

        let held = &self.nodes[self.expired..];
        let is_due = held.len() >= self.compact_at.max(keys);
        let compacts = is_due && held.iter().filter(has_expired).count() * 2 >= held.len();
        if compacts {
            self.compact(horizon, heads);
        }
        let ample = FEW.max((self.nodes.len() - self.expired) * 2);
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
        // For each node, the new position of the nearest record in its chain that is kept. If there is
        // none, any will do, since no search follows a link to records that have all expired.
        let mut moved: Vec<u32> = Vec::with_capacity(self.nodes.len());
        let (start, mut next) = (self.start as u32, self.start as u32);
        let translate = |moved: &[u32], position: u32| {
            *moved.get(position.wrapping_sub(start) as usize).unwrap_or(&position)
        };
        self.nodes.retain_mut(|node| {
            node.previous.position = translate(&moved, node.previous.position);
            let is_kept = node.time >= horizon;
            moved.push(if is_kept { next } else { node.previous.position });
            next = next.wrapping_add(is_kept.into());
            is_kept
        });
        self.expired = 0;
        heads.for_each(|head| head.position = translate(&moved, head.position));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expired_head_is_not_confused_with_a_record_four_billion_later() {
        let (mut chains, [mut old, mut other]) = (Chains::new(), [Link::EMPTY; 2]);
        chains.push(&mut old, 0, "expired");
        chains.expire(1, 0, [].into_iter());
        chains.start += (1 << 32) - 1;
        chains.push(&mut other, 1 << 40, "of another key");
        chains.push(&mut old, 1 << 40, "live");
        assert_eq!(find(&mut chains, 0, old, 1..=i64::MAX), [(1 << 40, "live")]);
    }

    fn find<T: Copy + PartialEq>(
        chains: &mut Chains<T>,
        id: usize,
        head: Link,
        times: RangeInclusive<i64>,
    ) -> Vec<(i64, T)> {
        let [found, mut reversed] = [Order::Arrival, Order::NewestFirst].map(|order| {
            let mut found = Vec::new();
            let visit = |time, record: &mut T| {
                found.push((time, *record));
                Ok::<_, ()>(())
            };
            chains.try_each_in((id, head), times.clone(), order, visit).unwrap();
            found
        });
        reversed.reverse();
        assert!(found == reversed);
        found
    }

    #[test]
    fn agrees_with_a_list_through_indexing_and_compaction() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut chains, mut heads, mut model) = (Chains::new(), [Link::EMPTY; 4], Vec::new());
        let (mut compactions, mut most_indexed, mut longest) = (0, 0, 0);
        for now in 0..20_000 {
            let key = random.usize(..8).saturating_sub(4);
            let time = now + if random.u32(..2000) == 0 { 5000 } else { random.i64(0..300) };
            chains.push(&mut heads[key], time, now);
            model.push((key, (time, now)));

            let first = now + random.i64(0..300);
            let times = first..=first + [-1, 3, 200][random.usize(..3)];
            let expected = model.iter().filter(|(of, (time, _))| *of == key && times.contains(time));
            assert!(
                find(&mut chains, key, heads[key], times.clone()).iter().eq(expected.map(|(_, found)| found))
            );

            if now % 50 == 0 {
                compactions += u32::from(chains.expire(now, heads.len(), heads.iter_mut()));
                model.retain(|&(_, (time, _))| time >= now);
            }
            (most_indexed, longest) = (most_indexed.max(chains.indexed), longest.max(chains.nodes.len()));
        }
        assert!(compactions > 3 && (1..3 * FEW).contains(&most_indexed) && longest < 2 * FEW);
    }
}
