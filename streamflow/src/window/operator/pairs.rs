//! The pairs of one window of a join: left record by left record, with both sides in order of arrival.
//!
//! How many partners a record has is a coin toss, so nothing here branches on it. A counting sort
//! groups the right records by key, and the pairs are then read off in one flat loop.

use std::hint::select_unpredictable;

/// The first place in `order`, which stands for "no partner" since no side is this long.
const NO_PARTNER: u32 = u32::MAX;

/// From this many pairs a row on average, a loop for each row is worth its mispredicted end.
const WIDE: u64 = 8;
/// How many pairs of a wide row are visited at once.
const RUN: u32 = 256;

#[derive(Default)]
pub(super) struct Pairs {
    /// By key id. All are zero between windows.
    groups: Vec<Group>,
    /// The indexes of the right records, by key.
    order: Vec<u32>,
    /// The left records that give a result.
    rows: Vec<Row>,
    are_wide: bool,
    next: Place,
}

/// Where a key's right records lie in `order`.
#[derive(Clone, Copy, Default)]
struct Group {
    end: u32,
    len: u32,
}

/// Pairs are numbered modulo 2^32, which is more than one row has.
#[derive(Clone, Copy, Default)]
struct Row {
    left: u32,
    /// The number of the next row's first pair.
    until: u32,
    /// What turns the number of a pair into a place in `order`.
    offset: u32,
}

#[derive(Clone, Copy, Default)]
struct Place {
    row: usize,
    number: u32,
}

impl Pairs {
    /// Lays out the pairs of two sides, whose records have key ids below `keys`.
    #[inline]
    pub(super) fn plan<L, R>(
        &mut self,
        lefts: &[(u32, L)],
        rights: &[(u32, R)],
        keys: usize,
        keeps_unmatched: bool,
    ) {
        let longest = lefts.len().max(rights.len());
        assert!(longest < 1 << 31, "a partition joins at most 2^31 records of each stream in one window");
        self.groups.resize(keys, Group::default());
        self.group(rights);
        self.list_rows(lefts, keeps_unmatched);
        rights.iter().for_each(|&(id, _)| self.groups[id as usize] = Group::default());
        self.next = Place::default();
    }

    fn group<R>(&mut self, rights: &[(u32, R)]) {
        self.order.resize(rights.len() + 1, NO_PARTNER);
        let (groups, order, mut free) = (&mut self.groups[..], &mut self.order[..], 1);
        rights.iter().for_each(|&(id, _)| groups[id as usize].len += 1);
        for (right, &(id, _)) in (0..).zip(rights) {
            let Group { end, len } = &mut groups[id as usize];
            let at;
            (at, free) = select_unpredictable(*end == 0, (free, free + *len), (*end, free));
            order[at as usize] = right;
            *end = at + 1;
        }
    }

    #[inline]
    fn list_rows<L>(&mut self, lefts: &[(u32, L)], keeps_unmatched: bool) {
        self.rows.resize(lefts.len(), Row::default());
        let (groups, rows) = (&self.groups[..], &mut self.rows[..]);
        let (mut count, mut first) = (0, 0u64);
        for (left, &(id, _)) in (0..).zip(lefts) {
            let Group { end, len } = groups[id as usize];
            let width = len.max(keeps_unmatched.into());
            let until = first + u64::from(width);
            rows[count] = Row { left, until: until as u32, offset: (end - len).wrapping_sub(first as u32) };
            (count, first) = (count + usize::from(width > 0), until);
        }
        self.rows.truncate(count);
        self.are_wide = first >= count as u64 * WIDE;
    }

    /// Gives `visit` the pairs that remain, as the index of a left record and those of some partners,
    /// until it declines them or fails. Returns whether all are done.
    ///
    /// A left record with no partner has one right index, which is out of range.
    #[inline(always)]
    pub(super) fn try_each<E>(
        &mut self,
        visit: impl FnMut(usize, &[u32]) -> Result<bool, E>,
    ) -> Result<bool, E> {
        if self.are_wide { self.try_runs(|left| left.min(RUN), visit) } else { self.try_runs(|_| 1, visit) }
    }

    /// `take` says how many of the pairs that are left in a row to visit at once.
    #[inline(always)]
    fn try_runs<E>(
        &mut self,
        take: impl Fn(u32) -> u32,
        mut visit: impl FnMut(usize, &[u32]) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let (rows, order, Place { mut row, mut number }) = (&self.rows[..], &self.order[..], self.next);
        while let Some(&Row { left, until, offset }) = rows.get(row) {
            let (start, count) = (number.wrapping_add(offset) as usize, take(until.wrapping_sub(number)));
            if !visit(left as usize, &order[start..start + count as usize])? {
                self.next = Place { row, number };
                return Ok(false);
            }
            number = number.wrapping_add(count);
            row += usize::from(number == until);
        }
        Ok(true)
    }
}
