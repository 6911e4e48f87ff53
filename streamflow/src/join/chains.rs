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
/// Further back than any queue is long.
const NO_PREVIOUS: u32 = 1 << 31;

/// Numbers a side's records from 1, in order of arrival.
pub type Position = i64;

/// The start of a key's chain. Two of them and a `u64` key fill half a cache line.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Head {
    /// The latest time in the chain. Unless that has expired, the newest record is still in the queue.
    latest: i64,
    /// The low bits of the newest record's position.
    position: u32,
}

impl Head {
    pub(super) const EMPTY: Self = Self { latest: i64::MIN, position: 0 };

    #[inline(always)]
    pub(super) fn is_all_before(self, time: i64) -> bool {
        (self.latest < time) | ((self.latest == i64::MIN) & (self.position == 0))
    }
}

struct Node<T> {
    time: i64,
    /// How far back in the queue the key's previous record is. It may have been dropped.
    back: u32,
    /// The most that an earlier record of the chain is ahead of `time`, or `i32::MAX` for "any".
    lead: i32,
    record: T,
}

/// A record, by its index in the queue, and the rest of its chain. An index out of range ends a chain.
#[derive(Clone, Copy)]
struct Link {
    /// None of them has a later time.
    latest: i64,
    index: usize,
}

impl Link {
    #[inline(always)]
    fn after<T>(self, node: &Node<T>) -> Self {
        let latest = if node.lead == i32::MAX { self.latest } else { node.time + i64::from(node.lead) };
        Self { latest, index: self.index.wrapping_sub(node.back as usize) }
    }
}

pub struct Chains<T> {
    nodes: VecDeque<Node<T>>,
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
        Self { nodes, start: 1, horizon: i64::MIN, compact_at: FEW, found, indexes, indexed: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, head: &mut Head, time: i64, record: T) -> Position {
        assert!(
            self.nodes.len() < 1 << 30,
            "a partition of a join holds at most 2^30 records of each stream"
        );
        let (position, latest) = (self.start + self.nodes.len() as Position, head.latest);
        let distance = (position as u32).wrapping_sub(head.position);
        let back = std::hint::select_unpredictable(latest < self.horizon, NO_PREVIOUS, distance);
        let lead = latest.saturating_sub(time).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        self.nodes.push_back(Node { time, back, lead, record });
        *head = Head { latest: latest.max(time), position: position as u32 };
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

    #[inline(always)]
    fn link(&self, head: Head) -> Link {
        Link { latest: head.latest, index: head.position.wrapping_sub(self.start as u32) as usize }
    }

    /// Visits the records of key `id` within `times`, in order of arrival, until `visit` fails.
    #[inline(always)]
    pub(super) fn try_each_in<E>(
        &mut self,
        id: usize,
        head: Head,
        times: RangeInclusive<i64>,
        mut visit: impl FnMut(i64, &mut T) -> Result<(), E>,
    ) -> Result<(), E> {
        let times = times.into_inner();
        let count = match self.search(self.link(head), times, 0) {
            (count, None) => count,
            (count, Some(rest)) => self.search_on(id, head, rest, times, count),
        };
        for &index in self.found[..count].iter().rev() {
            let node = &mut self.nodes[index];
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
            let node = if link.latest >= first { self.nodes.get(link.index) } else { None };
            let Some(node) = node else { return (count, None) };
            // Whether a record matches cannot be predicted, so this does not branch on it.
            self.found[count] = link.index;
            count += usize::from((first <= node.time) & (node.time <= last));
            link = link.after(node);
        }
        (count, Some(link))
    }

    #[inline(never)]
    fn search_on(
        &mut self,
        id: usize,
        head: Head,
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
        self.search_index(id, self.link(head), times)
    }

    fn search_index(&mut self, id: usize, head: Link, (first, last): (i64, i64)) -> usize {
        let (index, mut link) = (self.indexes.entry(id).or_default(), head);
        let position = |link: Link| self.start + link.index as Position;
        while let Some(node) = self.nodes.get(link.index).filter(|_| position(link) > index.newest) {
            index.by_time.insert((node.time, position(link)));
            link = link.after(node);
            self.indexed += 1;
        }
        index.newest = position(head);
        let matches = index.by_time.range((first, 0)..).take_while(|&&(time, _)| time <= last);
        self.found.clear();
        self.found.extend(matches.map(|&(_, position)| (position - self.start) as usize));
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
        heads: impl Iterator<Item = &'a mut Head>,
    ) -> bool {
        self.horizon = self.horizon.max(horizon);
        let has_expired = |node: &&Node<T>| node.time < horizon;
        let expired = self.nodes.iter().take_while(has_expired).count();
        self.nodes.drain(..expired);
        self.start += expired as Position;

        let is_due = self.nodes.len() >= self.compact_at.max(keys);
        let compacts = is_due && self.nodes.iter().filter(has_expired).count() * 2 >= self.nodes.len();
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
    fn compact<'a>(&mut self, horizon: i64, heads: impl Iterator<Item = &'a mut Head>) {
        // For each node, the new index of the nearest record in its chain that is kept.
        let mut moved: Vec<Option<u32>> = Vec::with_capacity(self.nodes.len());
        let mut kept = 0;
        self.nodes.retain_mut(|node| {
            let previous = moved.len().checked_sub(node.back as usize).and_then(|index| moved[index]);
            let is_kept = node.time >= horizon;
            node.back = previous.map_or(NO_PREVIOUS, |previous| kept - previous);
            moved.push(if is_kept { Some(kept) } else { previous });
            kept += u32::from(is_kept);
            is_kept
        });
        for head in heads {
            if let Some(&Some(index)) = moved.get(self.link(*head).index) {
                head.position = index.wrapping_add(self.start as u32);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_through_indexing_and_compaction() {
        check(1);
    }

    #[test]
    fn agrees_with_a_list_when_times_are_too_far_apart_for_a_link() {
        check(1 << 28);
    }

    #[test]
    fn an_expired_head_is_not_confused_with_a_record_four_billion_later() {
        let (mut chains, [mut old, mut other]) = (Chains::new(), [Head::EMPTY; 2]);
        chains.push(&mut old, 0, "expired");
        chains.expire(1, 0, [].into_iter());
        chains.start += (1 << 32) - 1;
        chains.push(&mut other, 1 << 40, "of another key");
        chains.push(&mut old, 1 << 40, "live");
        assert_eq!(find(&mut chains, 0, old, 1..=i64::MAX), [(1 << 40, "live")]);
    }

    fn find<T: Copy>(
        chains: &mut Chains<T>,
        id: usize,
        head: Head,
        times: RangeInclusive<i64>,
    ) -> Vec<(i64, T)> {
        let mut found = Vec::new();
        let visit = |time, record: &mut T| {
            found.push((time, *record));
            Ok::<_, ()>(())
        };
        chains.try_each_in(id, head, times, visit).unwrap();
        found
    }

    fn check(unit: i64) {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut chains, mut heads, mut model) = (Chains::new(), [Head::EMPTY; 4], Vec::new());
        let (mut compactions, mut most_indexed, mut longest) = (0, 0, 0);
        for now in 0..20_000 {
            let key = random.usize(..8).saturating_sub(4);
            let time = (now + if random.u32(..2000) == 0 { 5000 } else { random.i64(0..300) }) * unit;
            chains.push(&mut heads[key], time, now);
            model.push((key, (time, now)));

            let first = (now + random.i64(0..300)) * unit;
            let times = first..=first + [-1, 3, 200][random.usize(..3)] * unit;
            let expected = model.iter().filter(|(of, (time, _))| *of == key && times.contains(time));
            assert!(
                find(&mut chains, key, heads[key], times.clone()).iter().eq(expected.map(|(_, found)| found))
            );

            if now % 50 == 0 {
                compactions += u32::from(chains.expire(now * unit, heads.len(), heads.iter_mut()));
                model.retain(|&(_, (time, _))| time >= now * unit);
            }
            (most_indexed, longest) = (most_indexed.max(chains.indexed), longest.max(chains.nodes.len()));
        }
        assert!(compactions > 3 && (1..3 * FEW).contains(&most_indexed) && longest < 2 * FEW);
    }
}
