//! A join in windows that do not overlap and fire once.
//!
//! An open window is a log of records with their keys' ids, and has no storage per key. When it
//! closes, [`Pairs`] matches the two sides. A key's id is kept while a log mentions it.

use super::Over;
use super::pairs::Pairs;
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Either, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Listing, Marks, Row, Stock, Table, Timeline};
use crate::window::Placed;
use crate::window::TimeWindow;
use crate::window::assign::Tiling;
use crate::window::clock::{self, Clock};
use crate::window::function::{Firing, Matcher};
use std::marker::PhantomData;

pub struct PanedJoin<K, T, A, M> {
    windows: A,
    matcher: M,
    over: Over<K, T>,
}

impl<K, T, A, M> PanedJoin<K, T, A, M> {
    #[inline(always)]
    pub(crate) fn new(windows: A, matcher: M) -> Self {
        Self { windows, matcher, over: PhantomData }
    }
}

pub struct State<K, L, R> {
    /// The time of each key's latest record.
    keys: Table<K, i64>,
    closed_until: Option<i64>,
    logs: Timeline<Log<L, R>>,
    /// The window that is firing, whose `pairs` those are.
    closing: Option<(TimeWindow, Box<Log<L, R>>)>,
    pairs: Pairs,
}

/// Each side's records in order of arrival, with the ids of their keys.
struct Log<L, R> {
    lefts: Vec<(u32, (Stamp, L))>,
    rights: Vec<(u32, R)>,
}

impl<L, R> Log<L, R> {
    fn new() -> Self {
        Self { lefts: Vec::new(), rights: Vec::new() }
    }
}

impl<K, L, R, A: Tiling, M> PanedJoin<K, Either<L, R>, A, M> {
    #[cold]
    #[inline(never)]
    fn open<'a>(
        &self,
        logs: &'a mut Timeline<Log<L, R>>,
        time: i64,
        passed: i64,
    ) -> Option<&'a mut Log<L, R>> {
        logs.open(self.windows.open_tile(time, passed)?, Log::new);
        Some(logs.current_mut())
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
        State { keys, closed_until: None, logs, closing: None, pairs: Pairs::default() }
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
        let log = match state.logs.at_hand(time) {
            None => self.open(&mut state.logs, time, passed),
            log => log,
        };
        let Some(log) = log else { return Ok(Some(record)) };
        let latest = state.keys.value(id);
        *latest = time.max(*latest);
        match record {
            Either::Left(left) => log.lefts.push((id as u32, (moment.stamp(), left))),
            Either::Right(right) => log.rights.push((id as u32, right)),
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        A::Clock::deadline(state.logs.first_end(), domain)
    }

    fn shape(&self) -> String {
        self.windows.shape()
    }

    fn restore(&self, state: &mut Self::State, mut rows: Vec<Row<Self::State>>, _: Sweep) {
        rows.sort_by_key(|row| row.note);
        for Row { key, hash, note: (start, last, stamp), value, other } in rows {
            let id = state.keys.find_or_add(Moved(key), hash, || last, |_| false);
            *state.keys.value(id) = last;
            state.logs.open(TimeWindow { start, last }, Log::new);
            let log = state.logs.current_mut();
            log.lefts.extend(value.map(|left| (id as u32, (stamp, left))));
            log.rights.extend(other.map(|right| (id as u32, right)));
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        // For each key, how many windows it is in, and the last of those.
        let mut windows = vec![(0, None); state.keys.len()];
        for (window, Log { lefts, rights }) in state.logs.iter() {
            for &id in lefts.iter().map(|(id, _)| id).chain(rights.iter().map(|(id, _)| id)) {
                let (count, last) = &mut windows[id as usize];
                *count += usize::from(last.replace(window) != Some(window));
            }
        }
        Census::of(windows.into_iter().map(|(count, _)| count).filter(|&count| count > 0))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<M::Output>) -> Flow {
        let Some(passed) = clock::swept(A::Clock::DOMAIN, sweep) else { return Ok(()) };
        let State { keys, closed_until, logs, closing, pairs } = state;
        loop {
            let next = closing.take().or_else(|| {
                let (window, log) = logs.pop_ended_by(passed, Log::new)?;
                keys.marks.give_up();
                *closed_until = Some(window.last);
                pairs.plan(&log.lefts, &log.rights, keys.len(), M::KEEPS_UNMATCHED);
                Some((window, log))
            });
            let Some((window, mut log)) = next else { return Ok(()) };
            let (lefts, rights) = (&log.lefts[..], &log.rights[..]);
            let is_done = pairs.try_each(
                #[inline(always)]
                |left, partners| {
                    let (_, (stamp, left)) = &lefts[left];
                    if !outlet.admit(Firing::at_end(window, *stamp, sweep).rank) {
                        return Ok(false);
                    }
                    for &right in partners {
                        outlet.emit(
                            self.matcher.pair(left, rights.get(right as usize).map(|(_, right)| right)),
                            window.last,
                        )?;
                    }
                    Ok::<_, Error>(true)
                },
            )?;
            if !is_done {
                *closing = Some((window, log));
                return Ok(());
            }
            log.lefts.clear();
            log.rights.clear();
            logs.recycle(log);
        }
    }
}

impl<K: Stored, L: Send, R: Send> Stock for State<K, L, R> {
    type Key = K;
    /// Right records need no stamp, and have 0.
    type Note = Placed;
    type Value = L;
    type Other = R;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.keys.marks].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        let mut row = |id: u32, note, left, right| match self.keys.marks.has(id as usize) {
            true => out.row(&self.keys.entries()[id as usize].0, &note, left, right),
            false => Ok(()),
        };
        self.logs.iter().try_for_each(|(TimeWindow { start, last }, Log { lefts, rights })| {
            lefts
                .iter()
                .try_for_each(|(id, (stamp, left))| row(*id, (start, last, *stamp), Some(left), None))?;
            rights.iter().try_for_each(|(id, right)| row(*id, (start, last, 0), None, Some(right)))
        })
    }
}
