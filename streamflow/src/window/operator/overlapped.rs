//! Sliding windows that fire once, for a function that must see each record in each window.
//!
//! A key's windows lie side by side, so a record updates a run of them. Each open window lists its
//! keys in order of first arrival, and windows close in order, so no key needs an alarm.

use super::Over;
use crate::cpu;
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Listing, Marks, Row, Stock, Table, TimeMap};
use crate::window::Placed;
use crate::window::assign::Assign;
use crate::window::clock::{self, Clock};
use crate::window::function::{Cursor, Firing, Share};
use crate::window::{Sliding, TimeWindow, Window};
use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::marker::PhantomData;

/// How many keys ahead of a firing their windows are loaded.
const LOOK_AHEAD: usize = 8;

pub struct Overlapped<K, T, C, F> {
    pub(super) windows: Sliding<C>,
    pub(super) function: F,
    over: Over<K, T>,
}

impl<K, T, C, F> Overlapped<K, T, C, F> {
    #[inline(always)]
    pub(crate) fn new(windows: Sliding<C>, function: F) -> Self {
        Self { windows, function, over: PhantomData }
    }
}

pub struct State<K, S> {
    /// Each key's windows, by their start.
    keys: Table<K, TimeMap<S, 0>>,
    /// Each window's keys, as stamps and ids.
    rosters: BTreeMap<TimeWindow, VecDeque<(Stamp, usize)>>,
    /// The last millisecond of the first window.
    first_end: Option<i64>,
    /// How far the first key's firing has got, if the outlet has interrupted it.
    resume: Option<Cursor>,
}

#[inline(always)]
fn prefetch_windows<S>(open: &TimeMap<S, 0>) {
    open.first().into_iter().for_each(|(_, first)| cpu::prefetch_lines(first, 2 * cpu::LINE));
}

impl<K: Stored, T, C: Clock, F: Share<K, T>> Operator for Overlapped<K, T, C, F> {
    type Key = K;
    type Input = T;
    type Output = F::Output;
    type State = State<K, F::Contents>;
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = C::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.windows.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        State { keys: Table::new(seed), rosters: BTreeMap::new(), first_end: None, resume: None }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.keys.prefetch_through(sooner, later, prefetch_windows);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        _: &mut Moment,
    ) -> usize {
        state.keys.find_or_add(key, hash, TimeMap::default, TimeMap::is_empty)
    }

    #[inline]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        _: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        let (time, passed) = (C::time(moment), C::passed(moment));
        let Some(first) = self.windows.first_open(time, passed) else {
            return Ok((time <= passed).then_some(record));
        };
        let (open, mut missing) = (state.keys.value(id), self.windows.count_from(first, time));
        let Ok(()) = open.try_each_in(first.start..=time, |_, contents| {
            self.function.share(contents, &record, time);
            missing -= 1;
            Ok::<_, Infallible>(())
        });
        if missing > 0 {
            let earlier = |&window: &TimeWindow| Assign::<T>::earlier(&self.windows, window, time);
            let mut windows = std::iter::successors(self.windows.latest_at(time), earlier);
            for _ in 0..missing {
                let window = windows.find(|window| open.get(window.start).is_none()).expect("one is missing");
                let mut contents = self.function.empty();
                self.function.share(&mut contents, &record, time);
                open.insert(window.start, contents);
                state.rosters.entry(window).or_default().push_back((moment.stamp(), id));
            }
            state.first_end = Some(state.first_end.map_or(first.last, |end| end.min(first.last)));
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        C::deadline(state.first_end, domain)
    }

    fn shape(&self) -> String {
        format!("{} {}", self.windows.shape(), self.function.shape())
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        state.restore(
            rows.into_iter().filter_map(|row| Some((row.note, (row.key, row.hash), row.value?))).collect(),
        );
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        Census::of(state.keys.values().filter(|open| !open.is_empty()).map(|_| 1))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        let Some(passed) = clock::swept(C::DOMAIN, sweep) else { return Ok(()) };
        while let Some(mut roster) = state.rosters.first_entry().filter(|first| first.key().last <= passed) {
            state.keys.marks.give_up();
            while let Some(&(stamp, id)) = roster.get().front() {
                let firing = Firing::of_sliding(*roster.key(), stamp, sweep);
                if !outlet.admit(firing.rank) {
                    return Ok(());
                }
                let id_at = |ahead| roster.get().get(ahead).map_or(id, |&(_, id)| id);
                cpu::prefetch(state.keys.entries(), id_at(2 * LOOK_AHEAD));
                prefetch_windows(&state.keys.entries()[id_at(LOOK_AHEAD)].1);
                let (key, open) = state.keys.entry(id);
                let contents = open.get(firing.window.start).expect("the roster lists the window's keys");
                state.resume = self.function.fire(key, contents, firing, state.resume, outlet)?;
                if state.resume.is_some() {
                    return Ok(());
                }
                open.pop_first();
                roster.get_mut().pop_front();
            }
            roster.remove();
            state.first_end = state.rosters.first_key_value().map(|(window, _)| window.last);
        }
        Ok(())
    }
}

impl<K: Stored, S> State<K, S> {
    pub(super) fn marks_mut(&mut self) -> &mut Marks {
        &mut self.keys.marks
    }

    /// Each window of the keys that have changed.
    pub(super) fn changed(&self) -> impl Iterator<Item = (&K, Placed, Option<&S>)> {
        let listed =
            self.rosters.iter().flat_map(|(window, roster)| roster.iter().map(move |entry| (window, entry)));
        listed.filter(|&(_, &(_, id))| self.keys.marks.has(id)).map(|(window, &(stamp, id))| {
            let (key, open) = &self.keys.entries()[id];
            (key, (window.start, window.last, stamp), open.at(window.start))
        })
    }

    pub(super) fn restore(&mut self, mut windows: Vec<(Placed, (K, u64), S)>) {
        windows.sort_by_key(|window| window.0);
        self.first_end = windows.first().map(|&((_, last, _), ..)| last);
        for ((start, last, stamp), (key, hash), contents) in windows {
            let id = self.keys.find_or_add(Moved(key), hash, TimeMap::default, |_| false);
            self.keys.value(id).insert(start, contents);
            self.rosters.entry(TimeWindow { start, last }).or_default().push_back((stamp, id));
        }
    }
}

impl<K: Stored, S: Send> Stock for State<K, S> {
    type Key = K;
    type Note = Placed;
    type Value = S;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [self.marks_mut()].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.changed().try_for_each(|(key, window, contents)| out.row(key, &window, contents, None))
    }
}
