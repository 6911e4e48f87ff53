//! The parts of a source that are each in an order of their own, such as files or partitions.
//!
//! Every split has its own watermark, and the source's is the lowest of them. A change of state
//! takes effect on time only after the records read before it have been processed.

use super::Status;
use crate::checkpoint::manifest::SplitMemo;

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
}

#[derive(Debug)]
pub(crate) struct SplitState {
    pub(crate) name: String,
    pub(crate) supply: Supply,
    pub(crate) records_read: u64,
    /// Whether it gave records in the current round.
    pub(crate) is_fresh: bool,
    /// The split's own watermark.
    pub(crate) progress: i64,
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
        if let [only] = &mut self.all[..]
            && self.is_sole
        {
            only.supply = Supply::Finished;
        }
        self.is_sole = false;
        let state = SplitState {
            name: name.into(),
            supply: Supply::Backlog,
            records_read: 0,
            is_fresh: false,
            progress: i64::MIN,
        };
        self.all.push(state);
        Split(self.all.len() as u32 - 1)
    }

    /// Says that the batch being filled comes from `split`, which therefore has a backlog.
    pub fn select(&mut self, split: Split) {
        self.selected = split;
        self.all[split.index()].supply = Supply::Backlog;
    }

    /// Says that `split` has nothing to read for now.
    pub fn caught_up(&mut self, split: Split) {
        let supply = &mut self.all[split.index()].supply;
        if *supply == Supply::Backlog {
            *supply = Supply::CaughtUp { since: self.now };
        }
    }

    /// Says that `split` has ended.
    pub fn finish(&mut self, split: Split) {
        self.all[split.index()].supply = Supply::Finished;
    }

    /// The split with a backlog that is furthest behind in event time: the one to read next.
    pub fn furthest_behind(&self) -> Option<Split> {
        let with_backlog = self.all.iter().zip(0..).filter(|(state, _)| state.supply == Supply::Backlog);
        with_backlog.min_by_key(|(state, _)| (state.progress, state.records_read)).map(|(_, i)| Split(i))
    }

    /// Adds the one split of a source that declares none. Its state then follows that of the source.
    pub(crate) fn add_sole(&mut self, name: &str) {
        self.add(name);
        self.is_sole = true;
    }

    /// Counts a batch of the selected split, and returns that with the number of its first record.
    pub(crate) fn count_read(&mut self, size: usize) -> (Split, u64) {
        let split = &mut self.all[self.selected.index()];
        if let Supply::CaughtUp { since } = &mut split.supply {
            *since = self.now;
        }
        split.is_fresh = true;
        split.records_read += size as u64;
        (self.selected, split.records_read - size as u64 + 1)
    }

    /// Takes what a checkpoint held of the splits that are new since the last call, and adds it to their counts.
    pub(crate) fn take_restored(&mut self) -> Vec<(usize, SplitMemo)> {
        let new = std::mem::replace(&mut self.matched, self.all.len())..self.all.len();
        let restore = |index: usize| {
            // A source of one split may have been given another name, as a file that has been moved is.
            let is_own = |memo: &SplitMemo| self.is_sole || memo.name == self.all[index].name;
            let memo = self.restored.remove(self.restored.iter().position(is_own)?);
            self.all[index].records_read += memo.records;
            Some((index, memo))
        };
        new.filter_map(restore).collect()
    }

    pub(crate) fn has_given_records(&self) -> bool {
        self.all.iter().any(|split| split.records_read > 0)
    }

    /// Ends a round, with what the source said last.
    pub(crate) fn apply(&mut self, status: Status) {
        self.has_ended = status == Status::End;
        for split in &mut self.all {
            split.is_fresh = false;
            split.supply = match (status, split.supply) {
                (Status::End, _) => Supply::Finished,
                (Status::More, _) if self.is_sole => Supply::Backlog,
                (Status::Quiet, Supply::Backlog) if self.is_sole => Supply::CaughtUp { since: self.now },
                (_, supply) => supply,
            };
        }
    }
}
