//! The watermarks of the splits of one source, kept in order, so that a round looks only at those that changed.

use super::clock::Mark;
use crate::operator::{END, NO_TIME};
use crate::source::{Splits, Supply};
use std::collections::BTreeSet;

struct Track {
    highest: i64,
    mark: Mark,
    holds: bool,
    /// As of the last review.
    supply: Supply,
    tenant: u32,
}

impl Track {
    const NEW: Self =
        Self { highest: NO_TIME, mark: Mark::START, holds: false, supply: Supply::Backlog, tenant: 0 };
}

pub(super) struct Tracks {
    pub(super) source: usize,
    splits: Vec<Track>,
    /// The splits that hold time back, by watermark.
    holding: BTreeSet<(i64, usize)>,
    /// Those of them that are caught up, by since when.
    quiet: BTreeSet<(i64, usize)>,
    /// The highest watermark that any split has reached.
    pub(super) furthest: Mark,
    /// When a split last ran out of records.
    pub(super) last_heard: i64,
    /// Where the source stands while none of its splits holds time.
    pub(super) resting: Mark,
}

impl Tracks {
    pub(super) fn new(source: usize) -> Self {
        Self {
            source,
            splits: Vec::new(),
            holding: BTreeSet::new(),
            quiet: BTreeSet::new(),
            furthest: Mark::START,
            last_heard: NO_TIME,
            resting: Mark::START,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.splits.len()
    }

    /// The highest time of `split`, and its watermark.
    pub(super) fn get(&self, split: usize) -> Option<(i64, Mark)> {
        self.splits.get(split).map(|track| (track.highest, track.mark))
    }

    pub(super) fn set(&mut self, split: usize, highest: i64, mark: Mark) {
        let track = &mut self.splits[split];
        if track.holds {
            self.holding.remove(&(track.mark.at, split));
            self.holding.insert((mark.at, split));
        }
        (track.highest, track.mark) = (highest, mark);
        if mark.at >= self.furthest.at {
            self.furthest = mark;
        }
    }

    fn set_holding(&mut self, split: usize, holds: bool) {
        let track = &mut self.splits[split];
        match (std::mem::replace(&mut track.holds, holds), holds) {
            (false, true) => _ = self.holding.insert((track.mark.at, split)),
            (true, false) => _ = self.holding.remove(&(track.mark.at, split)),
            _ => {}
        }
    }

    pub(super) fn lowest(&self, except: Option<usize>) -> Option<(usize, Mark)> {
        let &(_, split) = self.holding.iter().find(|&&(_, split)| Some(split) != except)?;
        Some((split, self.splits[split].mark))
    }

    pub(super) fn level(&self) -> Mark {
        self.lowest(None).map_or(self.resting, |(_, mark)| mark)
    }

    /// Makes every split that is new, or has been read from, hold time back.
    pub(super) fn hold(&mut self, splits: &Splits) {
        let known = self.splits.len();
        self.splits.resize_with(splits.all.len(), || Track::NEW);
        for (split, state) in splits.changes() {
            let split = split.index();
            if std::mem::replace(&mut self.splits[split].tenant, state.tenant) != state.tenant {
                self.set(split, NO_TIME, Mark::START);
            }
            if split >= known || state.is_fresh || state.supply == Supply::Backlog {
                self.set_holding(split, true);
            }
        }
    }

    /// Lets go of the splits that have finished or gone idle, and says when the next will go idle.
    pub(super) fn release(&mut self, splits: &Splits, now: i64, idle_after: i64) -> i64 {
        let idle_at = |since: i64| since.saturating_add(idle_after);
        for (split, state) in splits.changes() {
            let split = split.index();
            let Some(track) = self.splits.get_mut(split) else { continue };
            let earlier = std::mem::replace(&mut track.supply, state.supply);
            let holds = match state.supply {
                Supply::Backlog => true,
                Supply::Finished => false,
                Supply::CaughtUp { since } => now < idle_at(since),
            };
            self.set_holding(split, holds);
            if earlier == state.supply {
                continue;
            }
            match earlier {
                Supply::CaughtUp { since } => _ = self.quiet.remove(&(since, split)),
                Supply::Backlog if state.supply == Supply::Finished => self.last_heard = now,
                _ => {}
            }
            if let Supply::CaughtUp { since } = state.supply {
                self.quiet.insert((since, split));
                self.last_heard = self.last_heard.max(since);
            }
        }
        while let Some(&(since, split)) = self.quiet.first() {
            if now < idle_at(since) {
                return idle_at(since);
            }
            self.quiet.pop_first();
            self.set_holding(split, false);
        }
        END
    }
}
