//! One accumulator per key and pane, with each pane's keys in order of first arrival.

use super::{Marks, Table, Timeline};
use crate::key::{Moved, Probe, Seed, Stored, partition_of};
use crate::operator::{Census, Moment, Stamp};
use crate::window::TimeWindow;
use std::collections::HashSet;

pub struct Panes<K, S> {
    open: Timeline<Pane<K, S>>,
    /// It marks nothing, and gives up when a pane closes.
    closings: Marks,
    seed: Seed,
}

pub struct Pane<K, S> {
    table: Table<K, S>,
    /// When each entry's first record arrived.
    stamps: Vec<Stamp>,
    records: u64,
}

impl<K: Stored, S> Pane<K, S> {
    fn new(seed: &Seed) -> Self {
        Self { table: Table::new(seed), stamps: Vec::new(), records: 0 }
    }
}

/// A pane that takes no more records, and gives up its entries in order of first arrival.
pub struct Closed<K, S> {
    pub(crate) span: TimeWindow,
    pane: Box<Pane<K, S>>,
    /// Last first, like the pane's stamps.
    entries: Vec<(K, S)>,
}

impl<K, S> Closed<K, S> {
    #[cfg(feature = "cluster")]
    pub(crate) fn records(&self) -> u64 {
        self.pane.records
    }

    #[inline]
    pub(crate) fn next_stamp(&self) -> Option<Stamp> {
        self.pane.stamps.last().copied()
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<(Stamp, K, S)> {
        let (key, state) = self.entries.pop()?;
        Some((self.pane.stamps.pop()?, key, state))
    }
}

/// The entries of one pane of a draft, by partition.
pub struct Excerpt<K, S> {
    pub(crate) span: TimeWindow,
    /// How many records it stands for, besides the first of each entry.
    repeats: u64,
    shares: Vec<Vec<(K, S)>>,
}

impl<K, S> Excerpt<K, S> {
    fn new(partitions: usize) -> Self {
        Self { span: TimeWindow::NONE, repeats: 0, shares: (0..partitions).map(|_| Vec::new()).collect() }
    }

    /// Drops the share of `partition`. The first to do so is told the repeats of all.
    pub(crate) fn discard(&mut self, partition: usize) -> u64 {
        self.shares[partition].clear();
        std::mem::take(&mut self.repeats)
    }
}

impl<K: Stored, S> Panes<K, S> {
    pub(crate) fn new(seed: &Seed) -> Self {
        Self { open: Timeline::new(|| Pane::new(seed)), closings: Marks::default(), seed: seed.clone() }
    }

    /// Makes the pane of `time` the current one. If it is not at hand, `span` is asked with `time` and
    /// `passed`, and may refuse to open it.
    #[inline(always)]
    pub(crate) fn select(
        &mut self,
        (time, passed): (i64, i64),
        span: impl FnOnce(i64, i64) -> Option<TimeWindow>,
    ) -> Option<()> {
        if self.open.recall(time) { Some(()) } else { self.open_asking(time, passed, span) }
    }

    #[cold]
    #[inline(never)]
    fn open_asking(
        &mut self,
        time: i64,
        passed: i64,
        span: impl FnOnce(i64, i64) -> Option<TimeWindow>,
    ) -> Option<()> {
        span(time, passed).map(|span| _ = self.open(span))
    }

    fn open(&mut self, span: TimeWindow) -> &mut Pane<K, S> {
        self.open.open(span, || Pane::new(&self.seed));
        self.open.current_mut()
    }

    /// The id of `key` in the current pane, for one more record.
    #[inline(always)]
    pub(crate) fn find_or_add(
        &mut self,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
        empty: impl FnOnce() -> S,
    ) -> usize {
        let Pane { table, stamps, records } = self.open.current_mut();
        *records += 1;
        let id = table.find_or_add(key, hash, empty, |_| false);
        if id == stamps.len() {
            std::hint::cold_path();
            stamps.push(moment.stamp());
        }
        id
    }

    #[inline(always)]
    pub(crate) fn value(&mut self, id: usize) -> &mut S {
        self.open.current_mut().table.value(id)
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, sooner: u64, later: u64) {
        self.open.current().table.prefetch(sooner, later);
    }

    #[inline(always)]
    pub(crate) fn first_end(&self) -> Option<i64> {
        self.open.first_end()
    }

    pub(crate) fn first(&self) -> Option<TimeWindow> {
        self.open.first()
    }

    /// Closes the earliest pane, if it ends by `time`.
    pub(crate) fn close_ended_by(&mut self, time: i64) -> Option<Closed<K, S>> {
        let (span, mut pane) = self.open.pop_ended_by(time, || Pane::new(&self.seed))?;
        self.closings.give_up();
        let mut entries = pane.table.take_entries();
        entries.reverse();
        pane.stamps.reverse();
        Some(Closed { span, pane, entries })
    }

    /// Takes back a closed pane that has given up all its entries.
    pub(crate) fn recycle(&mut self, Closed { mut pane, entries, .. }: Closed<K, S>) {
        pane.table.restock(entries);
        pane.records = 0;
        self.open.recycle(pane);
    }

    pub(crate) fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        self.open.values().map(|pane| &mut pane.table.marks).chain([&mut self.closings])
    }

    /// The entries that have changed, each with its pane and its stamp.
    pub(crate) fn changed(&self) -> impl Iterator<Item = (TimeWindow, Stamp, &K, &S)> {
        let panes = self.open.iter();
        panes.flat_map(|(span, pane)| {
            pane.table.changed().map(move |(id, key, state)| (span, pane.stamps[id], key, state))
        })
    }

    /// Adds an entry that is new to its pane, and has a later stamp than the others there.
    pub(crate) fn restore(&mut self, span: TimeWindow, stamp: Stamp, (key, hash): (K, u64), state: S) {
        self.open(span);
        self.find_or_add(Moved(key), hash, &mut Moment::new(span.start, i64::MIN, 0, stamp), || state);
    }

    pub(crate) fn census(&self) -> Census {
        let entries = || self.open.iter().map(|(_, pane)| pane.table.entries());
        let timers = entries().map(<[_]>::len).sum();
        if entries().nth(1).is_none() {
            return Census { keys: timers, timers };
        }
        let keys: HashSet<_> = entries().flatten().map(|(key, _)| key.hash(&self.seed)).collect();
        Census { keys: keys.len(), timers }
    }

    /// Moves each pane that ends by `time` to one of `excerpts`, which are empty and may be too few.
    pub(crate) fn move_ended_by(&mut self, time: i64, excerpts: &mut Vec<Excerpt<K, S>>, partitions: usize) {
        let mut used = 0;
        while let Some((span, mut pane)) = self.open.pop_ended_by(time, || Pane::new(&self.seed)) {
            if used == excerpts.len() {
                excerpts.push(Excerpt::new(partitions));
            }
            let (excerpt, mut entries) = (&mut excerpts[used], pane.table.take_entries());
            (excerpt.span, excerpt.repeats) = (span, pane.records - entries.len() as u64);
            for (key, state) in entries.drain(..) {
                excerpt.shares[partition_of(key.hash(&self.seed), partitions)].push((key, state));
            }
            pane.stamps.clear();
            self.recycle(Closed { span, pane, entries });
            used += 1;
        }
    }

    /// Takes the share of `partition`, whose keys are all here.
    pub(crate) fn absorb(&mut self, excerpt: &mut Excerpt<K, S>, partition: usize, add: impl Fn(&mut S, &S)) {
        let (share, seed) = (&mut excerpt.shares[partition], self.seed.clone());
        // Left there, they would count as late once the letter is used again.
        excerpt.repeats = 0;
        if share.is_empty() {
            return;
        }
        let table = &mut self.open(excerpt.span).table;
        for (key, state) in share.drain(..) {
            let id = table.find(&key, key.hash(&seed)).expect("the first record of each entry was sent");
            table.marks.mark(id);
            add(table.value(id), &state);
        }
    }
}
