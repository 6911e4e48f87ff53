//! A join in windows that do not overlap and fire once.
//!
//! An open window is a log of records with their keys' ids, and has no storage per key. When it
//! closes, a counting sort groups the log by key. A key's id is kept while a log mentions it.

use super::Over;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Domain, Either, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Table, Timeline};
use crate::window::TimeWindow;
use crate::window::assign::Tiling;
use crate::window::clock::{self, Clock};
use crate::window::function::{Cursor, Firing, Matcher, Product};
use std::hint::select_unpredictable;
use std::marker::PhantomData;

const UNGROUPED: u32 = u32::MAX;

pub struct PanedJoin<K, T, A, M> {
    windows: A,
    product: Product<M>,
    over: Over<K, T>,
}

impl<K, T, A, M> PanedJoin<K, T, A, M> {
    #[inline(always)]
    pub(crate) fn new(windows: A, product: Product<M>) -> Self {
        Self { windows, product, over: PhantomData }
    }
}

pub struct State<K, L, R> {
    /// The time of each key's latest record.
    keys: Table<K, i64>,
    closed_until: Option<i64>,
    logs: Timeline<Log<L, R>>,
    closing: Option<Closing<L, R>>,
    grouping: Grouping,
}

struct Log<L, R> {
    lefts: Vec<L>,
    rights: Vec<R>,
    /// For each record of either side: twice its key's id, plus one on the right.
    tags: Vec<u32>,
    stamps: Vec<Stamp>,
}

impl<L, R> Log<L, R> {
    fn new() -> Self {
        Self { lefts: Vec::new(), rights: Vec::new(), tags: Vec::new(), stamps: Vec::new() }
    }

    fn clear(&mut self) {
        self.lefts.clear();
        self.rights.clear();
        self.tags.clear();
        self.stamps.clear();
    }
}

/// A window that is firing, and how far it has got.
struct Closing<L, R> {
    window: TimeWindow,
    log: Box<Log<L, R>>,
    group: usize,
    resume: Option<Cursor>,
}

/// The records of the window that is firing, by key.
#[derive(Default)]
struct Grouping {
    /// By key id. All are `UNGROUPED` between sorts.
    group_of: Vec<u32>,
    /// For each key in order of first arrival, the place of its first record in the log.
    firsts: Vec<u32>,
    /// Where each group's left records end in `order`, and then its right ones.
    ends: Vec<u32>,
    /// Places in the log's `lefts` and `rights`.
    order: Vec<u32>,
}

impl Grouping {
    /// Whether a key is new is a coin toss, so no step of this branches on it.
    fn sort(&mut self, tags: &[u32], keys: usize) {
        assert!(tags.len() < 1 << 31, "a partition joins at most 2^31 records in one window");
        self.group_of.resize(keys, UNGROUPED);
        self.firsts.resize(tags.len().min(keys) + 1, 0);
        self.ends.clear();
        self.ends.resize(self.firsts.len() * 2, 0);
        self.order.resize(tags.len(), 0);
        let (group_of, ends, order) = (&mut self.group_of[..], &mut self.ends[..], &mut self.order[..]);

        let mut groups = 0;
        for (place, &tag) in (0..).zip(tags) {
            let group = &mut group_of[tag as usize / 2];
            let is_new = *group == UNGROUPED;
            *group = select_unpredictable(is_new, groups, *group);
            self.firsts[groups as usize] = place;
            groups += u32::from(is_new);
            ends[(*group * 2 + tag % 2) as usize] += 1;
        }
        self.firsts.truncate(groups as usize);

        let mut before = 0;
        for count in &mut ends[..groups as usize * 2] {
            before += std::mem::replace(count, before);
        }
        let mut rights = 0;
        for (place, &tag) in (0..).zip(tags) {
            let next = &mut ends[(group_of[tag as usize / 2] * 2 + tag % 2) as usize];
            order[*next as usize] = select_unpredictable(tag % 2 == 1, rights, place - rights);
            *next += 1;
            rights += tag % 2;
        }
        for &first in &self.firsts {
            group_of[tags[first as usize] as usize / 2] = UNGROUPED;
        }
    }

    #[inline(always)]
    fn sides(&self, group: usize) -> (&[u32], &[u32]) {
        let start = group.checked_sub(1).map_or(0, |before| self.ends[before * 2 + 1]);
        let (middle, end) = (self.ends[group * 2], self.ends[group * 2 + 1]);
        (&self.order[start as usize..middle as usize], &self.order[middle as usize..end as usize])
    }
}

impl<K, L, R, A: Tiling, M> PanedJoin<K, Either<L, R>, A, M> {
    #[cold]
    #[inline(never)]
    fn open(&self, logs: &mut Timeline<Log<L, R>>, time: i64, passed: i64) -> bool {
        self.windows.open_tile(time, passed).map(|window| logs.open(window, Log::new)).is_some()
    }
}

impl<K: Stored, L: Send, R: Send, A: Tiling, M: Matcher<L, R>> Operator for PanedJoin<K, Either<L, R>, A, M> {
    type Key = K;
    type Input = Either<L, R>;
    type Output = M::Output;
    type State = State<K, L, R>;
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = A::Clock::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.windows.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        let (keys, logs) = (Table::new(seed), Timeline::new(Log::new));
        State { keys, closed_until: None, logs, closing: None, grouping: Grouping::default() }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.keys.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        _: &mut Moment,
    ) -> usize {
        state.keys.find_or_add(key, hash, || i64::MIN, |&latest| Some(latest) <= state.closed_until)
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: Either<L, R>,
        moment: &mut Moment,
        _: impl FnMut(M::Output, i64) -> Flow,
    ) -> Result<Option<Either<L, R>>, Error> {
        let (time, passed) = (A::Clock::time(moment), A::Clock::passed(moment));
        if !state.logs.recall(time) && !self.open(&mut state.logs, time, passed) {
            return Ok(Some(record));
        }
        let (latest, log) = (state.keys.value(id), state.logs.current_mut());
        *latest = time.max(*latest);
        log.tags.push(id as u32 * 2 + u32::from(matches!(record, Either::Right(_))));
        log.stamps.push(moment.stamp());
        match record {
            Either::Left(left) => log.lefts.push(left),
            Either::Right(right) => log.rights.push(right),
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        A::Clock::deadline(state.logs.first_end(), domain)
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<M::Output>) -> Flow {
        let Some(passed) = clock::swept(A::Clock::DOMAIN, sweep) else { return Ok(()) };
        let State { keys, closed_until, logs, closing, grouping } = state;
        loop {
            let next = closing.take().or_else(|| {
                let (window, log) = logs.pop_ended_by(passed, Log::new)?;
                *closed_until = Some(window.last);
                grouping.sort(&log.tags, keys.len());
                Some(Closing { window, log, group: 0, resume: None })
            });
            let Some(Closing { window, mut log, group: first, mut resume }) = next else { return Ok(()) };
            for group in first..grouping.firsts.len() {
                let firing = Firing::at_end(window, log.stamps[grouping.firsts[group] as usize], sweep);
                let (lefts, rights) = grouping.sides(group);
                let lefts = (lefts.len(), |at: usize| &log.lefts[lefts[at] as usize]);
                let rights = (rights.len(), |at: usize| &log.rights[rights[at] as usize]);
                let is_admitted = outlet.admit(firing.rank);
                if is_admitted {
                    resume = self.product.emit(lefts, rights, firing, resume, outlet)?;
                }
                if !is_admitted || resume.is_some() {
                    *closing = Some(Closing { window, log, group, resume });
                    return Ok(());
                }
            }
            log.clear();
            logs.recycle(log);
        }
    }
}
