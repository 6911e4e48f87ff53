//! The parts of a source that are each in an order of their own, such as files or partitions.
//!
//! Every split has its own watermark, and the source's is the lowest of them. A change of state
//! takes effect on time only after the records read before it have been processed.
//!
//! A round costs time only for the splits that it has changed, so a source may have very many.

use super::Status;
use crate::checkpoint::manifest::SplitMemo;
use std::collections::{BTreeSet, HashMap, VecDeque};

/// So few splits always count as changed, which is cheaper than keeping them in order.
const FEW: usize = 4;

/// One part of a source. See [`Splits`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Split(pub(crate) u32);

impl Split {
    /// How many splits were added before this one.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which record of the input something came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub(crate) source: u32,
    pub(crate) split: Split,
    pub(crate) number: u64,
}

impl Origin {
    pub(crate) const NONE: Self = Self { source: 0, split: Split(0), number: 0 };

    /// The record that comes `offset` rows later.
    #[inline(always)]
    pub(crate) fn plus(self, offset: u32) -> Self {
        Self { number: self.number.wrapping_add(u64::from(offset)), ..self }
    }
}

/// The splits of one source. A source that adds none has a single, nameless one.
///
/// A split holds event time back from the moment it is added until it is finished, or until it has
/// been caught up for the watermark's `idle_after`.
///
/// ```
/// use std::collections::VecDeque;
/// use streamflow::source::{Request, Splits, Status};
/// use streamflow::{Error, prelude::*, sink::JobInfo};
///
/// /// Each shard is in order by itself.
/// struct Shards(Vec<VecDeque<i64>>);
///
/// impl Source for Shards {
///     type Record = i64;
///     type Batch = Vec<i64>;
///
///     fn is_bounded(&self) -> bool {
///         true
///     }
///
///     fn open(&mut self, splits: &mut Splits, _: &JobInfo) -> Result<(), Error> {
///         (0..self.0.len()).for_each(|shard| _ = splits.add(format!("shard {shard}")));
///         Ok(())
///     }
///
///     fn read(&mut self, batch: &mut Vec<i64>, request: &mut Request<'_>) -> Result<Status, Error> {
///         let Some(split) = request.splits.furthest_behind() else { return Ok(Status::End) };
///         let shard = &mut self.0[split.index()];
///         request.splits.select(split);
///         batch.extend(shard.drain(..request.limit.min(shard.len())));
///         if shard.is_empty() {
///             request.splits.finish(split);
///         }
///         Ok(Status::More)
///     }
/// }
///
/// // The second shard starts before the first one ends, and yet no record is late.
/// let counts = pipeline! {
///     source(Shards(vec![[1, 25].into(), [2, 21].into()]))
///         .event_time(|time| *time)
///         .watermark(millis(0), Late::Fail)
///         .window_all(tumbling(millis(10)))
///         .count()
///         .map(|window| window.value)
///         .collect()
/// };
/// assert_eq!(counts.run()?, [2, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Splits {
    pub(crate) all: Vec<SplitState>,
    pub(crate) selected: Split,
    /// The clock when the current round began, in epoch milliseconds.
    pub(crate) now: i64,
    pub(crate) has_ended: bool,
    /// What a checkpoint held of splits that have not been declared again yet, and how many of `all` have had their turn.
    pub(crate) restored: Vec<SplitMemo>,
    matched: usize,
    /// Whether the only split is the one that stands in for none.
    is_sole: bool,
    /// Whether a `watermark` keeps the progress of the splits.
    pub(crate) is_timed: bool,
    /// How many records were read under names that have been [replaced](Self::reuse).
    pub(crate) retired_records: u64,
    /// The splits that have changed since they were [settled](Self::settle), and the others that have a backlog.
    changed: Vec<Split>,
    backlog: BTreeSet<Rank>,
}

/// Progress and records read: the lowest is the furthest behind.
type Rank = (i64, u64, Split);

#[derive(Debug)]
pub(crate) struct SplitState {
    pub(crate) name: String,
    pub(crate) supply: Supply,
    pub(crate) records_read: u64,
    /// Whether it gave records in the current round.
    pub(crate) is_fresh: bool,
    /// The split's own watermark.
    pub(crate) progress: i64,
    /// How often its place has been [reused](Splits::reuse).
    pub(crate) tenant: u32,
    has_changed: bool,
}

impl SplitState {
    fn new(name: String, tenant: u32) -> Self {
        let (supply, progress) = (Supply::Backlog, i64::MIN);
        Self { name, supply, records_read: 0, is_fresh: false, progress, tenant, has_changed: true }
    }

    fn rank(&self, split: Split) -> Option<Rank> {
        (self.supply == Supply::Backlog).then_some((self.progress, self.records_read, split))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Supply {
    Backlog,
    CaughtUp { since: i64 },
    Finished,
}

impl Splits {
    /// Declares a split, under the name that errors and logs will use.
    pub fn add(&mut self, name: impl Into<String>) -> Split {
        // A source that finds its first split only later has no use for the nameless one.
        if std::mem::take(&mut self.is_sole) {
            self.finish(Split(0));
        }
        let split = Split(self.all.len() as u32);
        self.all.push(SplitState::new(name.into(), 0));
        self.changed.push(split);
        split
    }

    /// Says that the batch being filled comes from `split`, which therefore has a backlog.
    pub fn select(&mut self, split: Split) {
        self.selected = split;
        self.change(split).supply = Supply::Backlog;
    }

    /// Says that `split` has nothing to read for now.
    pub fn caught_up(&mut self, split: Split) {
        if self.all[split.index()].supply == Supply::Backlog {
            self.change(split).supply = Supply::CaughtUp { since: self.now };
        }
    }

    /// Says that `split` has ended.
    pub fn finish(&mut self, split: Split) {
        self.change(split).supply = Supply::Finished;
    }

    /// The split with a backlog that is furthest behind in event time: the one to read next.
    pub fn furthest_behind(&self) -> Option<Split> {
        let changed = self.changes().filter_map(|(split, state)| state.rank(split));
        changed.chain(self.backlog.first().copied()).min().map(|(.., split)| split)
    }

    /// Adds the one split of a source that declares none. Its state then follows that of the source.
    pub(crate) fn add_sole(&mut self, name: &str) {
        self.add(name);
        self.is_sole = true;
    }

    /// Declares a split in the place of one that finished in an earlier round.
    pub(crate) fn reuse(&mut self, split: Split, name: String) {
        let state = self.change(split);
        let earlier = std::mem::replace(state, SplitState::new(name, state.tenant + 1));
        self.retired_records += earlier.records_read;
    }

    /// Declares the splits of the checkpoint again, each at the index that it had.
    pub(crate) fn redeclare(&mut self) -> Vec<Split> {
        let names: Vec<_> = self.restored.iter().map(|memo| memo.name.clone()).collect();
        names.into_iter().map(|name| self.add(name)).collect()
    }

    #[inline]
    fn change(&mut self, split: Split) -> &mut SplitState {
        let state = &mut self.all[split.index()];
        if !std::mem::replace(&mut state.has_changed, true) {
            self.changed.push(split);
            state.rank(split).map(|rank| self.backlog.remove(&rank));
        }
        state
    }

    /// The splits that the clocks have yet to review.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (Split, &SplitState)> {
        self.changed.iter().map(|&split| (split, &self.all[split.index()]))
    }

    /// Takes the progress of the splits that the clocks have just reviewed.
    pub(crate) fn settle(&mut self, progress_of: impl Fn(usize) -> i64) {
        let are_many = self.all.len() > FEW;
        self.changed.retain(|&split| {
            let state = &mut self.all[split.index()];
            state.progress = progress_of(split.index());
            state.has_changed = !are_many;
            self.backlog.extend(state.rank(split).filter(|_| are_many));
            state.has_changed
        });
    }

    /// Counts a batch of the selected split, and returns that with the number of its first record.
    pub(crate) fn count_read(&mut self, size: usize) -> (Split, u64) {
        let (selected, now) = (self.selected, self.now);
        let split = self.change(selected);
        if let Supply::CaughtUp { since } = &mut split.supply {
            *since = now;
        }
        split.is_fresh = true;
        split.records_read += size as u64;
        (selected, split.records_read - size as u64 + 1)
    }

    /// Takes what a checkpoint held of the splits that are new since the last call, and adds it to their counts.
    pub(crate) fn take_restored(&mut self) -> Vec<(usize, SplitMemo)> {
        let new = std::mem::replace(&mut self.matched, self.all.len())..self.all.len();
        if new.is_empty() || self.restored.is_empty() {
            return Vec::new();
        }
        // A source of one split may have been given another name, as a file that has been moved is.
        let key = |name: &str| if self.is_sole { String::new() } else { name.to_owned() };
        let mut unclaimed = HashMap::<_, VecDeque<_>>::new();
        new.for_each(|index| unclaimed.entry(key(&self.all[index].name)).or_default().push_back(index));
        let mut taken = Vec::new();
        for memo in std::mem::take(&mut self.restored) {
            match unclaimed.get_mut(&key(&memo.name)).and_then(VecDeque::pop_front) {
                Some(index) => taken.push((index, memo)),
                None => self.restored.push(memo),
            }
        }
        for (index, memo) in &taken {
            self.change(Split(*index as u32)).records_read += memo.records;
        }
        taken
    }

    pub(crate) fn has_given_records(&self) -> bool {
        self.retired_records > 0 || self.all.iter().any(|split| split.records_read > 0)
    }

    /// Ends a round, with what the source said last.
    pub(crate) fn apply(&mut self, status: Status) {
        self.has_ended = status == Status::End;
        match status {
            Status::End => (0..self.all.len() as u32).for_each(|index| self.finish(Split(index))),
            Status::More if self.is_sole => self.select(Split(0)),
            Status::Quiet if self.is_sole => self.caught_up(Split(0)),
            _ => {}
        }
        self.changed.iter().for_each(|split| self.all[split.index()].is_fresh = false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_split_that_is_furthest_behind_is_found_among_many() {
        let (mut random, mut splits) = (fastrand::Rng::with_seed(1), Splits::default());
        for _ in 0..5000 {
            let split = Split(random.u32(..=splits.all.len() as u32));
            match random.u8(..6) {
                _ if split.index() == splits.all.len() => _ = splits.add(""),
                0 => splits.caught_up(split),
                1 => splits.finish(split),
                2 => splits.reuse(split, String::new()),
                3 => {
                    let time = random.i64(0..20);
                    splits.settle(|_| time);
                }
                _ => {
                    splits.select(split);
                    splits.count_read(random.usize(..3));
                }
            }
            let ranks = splits.all.iter().zip(0..).filter_map(|(state, index)| state.rank(Split(index)));
            assert_eq!(splits.furthest_behind(), ranks.min().map(|(.., split)| split));
        }
    }
}
