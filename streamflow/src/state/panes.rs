//! One accumulator per key and pane, with each pane's keys in order of first arrival.
//!
//! A combiner adds records to whichever partition its thread holds, so that a key can have a partial
//! result in several. [`Panes::gather`] brings those home, and must come before a pane is used.

use super::{Recent, Table, Timeline};
use crate::key::{Moved, Probe, Seed, Stored, partition_of};
use crate::operator::{Moment, Stamp};
use crate::window::TimeWindow;

pub struct Panes<K, S> {
    open: Timeline<Pane<K, S>>,
    /// Panes that end by this time may hold keys of other partitions.
    mixed_until: Option<i64>,
    entries: usize,
    records: u64,
    seed: Seed,
}

pub struct Pane<K, S> {
    table: Table<K, S>,
    /// When each entry's first record arrived.
    stamps: Vec<Stamp>,
}

impl<K: Stored, S> Pane<K, S> {
    fn new(seed: &Seed) -> Self {
        Self { table: Table::new(seed), stamps: Vec::new() }
    }
}

/// A pane that takes no more records, and gives up its entries in order of first arrival.
pub struct Closed<K, S> {
    pub(crate) span: TimeWindow,
    pane: Pane<K, S>,
    /// Last first, like the pane's stamps.
    entries: Vec<(K, S)>,
}

impl<K, S> Closed<K, S> {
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

impl<K: Stored, S> Panes<K, S> {
    pub(crate) fn new(seed: &Seed) -> Self {
        Self {
            open: Timeline::new(|| Pane::new(seed)),
            mixed_until: None,
            entries: 0,
            records: 0,
            seed: seed.clone(),
        }
    }

    /// The pane that holds `time`. `span` is asked if it is not at hand, and may refuse to open it.
    #[inline(always)]
    pub(crate) fn pane_of(&mut self, time: i64, span: impl FnOnce() -> Option<TimeWindow>) -> Option<Recent> {
        self.open.recent(time).or_else(|| self.open_asking(span))
    }

    #[cold]
    #[inline(never)]
    fn open_asking(&mut self, span: impl FnOnce() -> Option<TimeWindow>) -> Option<Recent> {
        Some(self.open(span()?))
    }

    fn open(&mut self, span: TimeWindow) -> Recent {
        self.open.open(span, || Pane::new(&self.seed))
    }

    /// The id of `key` in `pane`, for one more record.
    #[inline(always)]
    pub(crate) fn find_or_add(
        &mut self,
        pane: Recent,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
        empty: impl FnOnce() -> S,
    ) -> usize {
        self.records += 1;
        let Pane { table, stamps } = self.open.get(pane);
        let make = || {
            self.entries += 1;
            stamps.push(moment.stamp());
            empty()
        };
        table.find_or_add(key, hash, make, |_| false)
    }

    #[inline(always)]
    pub(crate) fn value(&mut self, pane: Recent, id: usize) -> &mut S {
        self.open.get(pane).table.value(id)
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, sooner: u64, later: u64) {
        self.open.likely().table.prefetch(sooner, later);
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
        let (span, mut pane) = self.open.pop_ended_by(time)?;
        let mut entries = pane.table.take_entries();
        self.entries -= entries.len();
        entries.reverse();
        pane.stamps.reverse();
        Some(Closed { span, pane, entries })
    }

    /// Takes back a closed pane that has given up all its entries.
    pub(crate) fn recycle(&mut self, Closed { mut pane, entries, .. }: Closed<K, S>) {
        pane.table.restock(entries);
        self.open.recycle(pane);
    }

    /// Notes that a combiner has been at work on the open panes.
    pub(crate) fn mark_mixed(&mut self) {
        self.mixed_until = self.mixed_until.max(self.open.last().map(|span| span.last));
    }

    /// Whether partial results are few enough, next to the records they stand for, to gather cheaply.
    pub(crate) fn shrinks_input(&self) -> bool {
        self.entries <= 1 << 16 || self.entries as u64 * 8 <= self.records
    }

    /// Moves every key of the mixed panes that end by `time` to its own partition.
    pub(crate) fn gather(partitions: &mut [&mut Self], time: i64, merge: impl Fn(&mut S, S)) {
        let Some(mixed_until) = partitions.iter().filter_map(|panes| panes.mixed_until).max() else { return };
        let time = time.min(mixed_until);
        let mut strays = Vec::new();
        for panes in partitions.iter_mut() {
            panes.mixed_until = (time < mixed_until).then_some(mixed_until);
            strays.extend(std::iter::from_fn(|| panes.close_ended_by(time)));
        }
        strays.sort_by_key(|closed| closed.span.start);
        for shares in strays.chunk_by_mut(|a, b| a.span.start == b.span.start) {
            let span = shares[0].span;
            while let Some((stamp, key, partial)) = earliest(shares).and_then(Closed::pop) {
                let hash = key.hash(&partitions[0].seed);
                let home = &mut *partitions[partition_of(hash, partitions.len())];
                let pane = home.open.recent(span.start).unwrap_or_else(|| home.open(span));
                let Pane { table, stamps } = home.open.get(pane);
                let mut partial = Some(partial);
                let make = || {
                    home.entries += 1;
                    stamps.push(stamp);
                    partial.take().expect("an entry is made at most once")
                };
                let id = table.find_or_add(Moved(key), hash, make, |_| false);
                if let Some(partial) = partial {
                    merge(table.value(id), partial);
                }
            }
        }
        for (closed, home) in strays.into_iter().zip((0..partitions.len()).cycle()) {
            partitions[home].recycle(closed);
        }
    }
}

fn earliest<K, S>(shares: &mut [Closed<K, S>]) -> Option<&mut Closed<K, S>> {
    shares.iter_mut().min_by_key(|share| share.next_stamp().unwrap_or(Stamp::MAX))
}
