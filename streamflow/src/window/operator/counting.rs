//! Count windows, which fire as a key's records come and need no clock.
//!
//! A key fires after every `every` records. What is unfinished at the end of input fires then, in
//! order of each key's first record since it last fired.

use super::Over;
use super::tally::Tally;
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, END, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Listing, Marks, Row, Stock, Table};
use crate::window::function::Firing;
use crate::window::{SlidingCount, TimeWindow, Window};
use std::cmp::Reverse;
use std::marker::PhantomData;

pub struct Counting<K, T, Y> {
    windows: SlidingCount,
    tally: Y,
    over: Over<K, T>,
}

impl<K, T, Y> Counting<K, T, Y> {
    #[inline(always)]
    pub(crate) fn new(windows: SlidingCount, tally: Y) -> Self {
        Self { windows, tally, over: PhantomData }
    }
}

pub struct State<K, R> {
    keys: Table<K, Counter<R>>,
    /// The keys whose remainders have yet to fire, last first, once the input has ended.
    remainders: Option<Vec<(Stamp, usize)>>,
}

struct Counter<R> {
    /// How many records have come since the key last fired.
    pending: usize,
    /// When the first of those arrived.
    stamp: Stamp,
    recent: R,
}

impl<K: Stored, T, Y: Tally<K, T>> Operator for Counting<K, T, Y> {
    type Key = K;
    type Input = T;
    type Output = Y::Output;
    type State = State<K, Y::Recent>;
    type Slot = usize;

    const FIRES: bool = true;

    fn check(&self) -> Flow {
        self.windows.check()
    }

    fn reads_clock(&self) -> bool {
        false
    }

    fn state(&self, seed: &Seed) -> Self::State {
        State { keys: Table::new(seed), remainders: None }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.keys.prefetch_through(sooner, later, |counter| Y::prefetch(&counter.recent));
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        _: &mut Moment,
    ) -> usize {
        let make = || Counter { pending: 0, stamp: 0, recent: self.tally.empty() };
        state.keys.find_or_add(key, hash, make, |counter| counter.pending == 0 && !self.windows.overlap())
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(Y::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        let (key, counter) = state.keys.entry(id);
        if counter.pending == 0 {
            counter.stamp = moment.stamp();
        }
        self.tally.push(self.windows, &mut counter.recent, counter.pending, record);
        counter.pending += 1;
        if counter.pending == self.windows.every {
            let firing = Firing::by_record(TimeWindow::ALL, moment);
            self.tally.fire(self.windows, key, &mut counter.recent, counter.pending, firing, emit)?;
            counter.pending = 0;
        }
        Ok(None)
    }

    fn shape(&self) -> String {
        format!("{} {}", self.windows.describe(), self.tally.shape())
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row { key, hash, note: (pending, stamp), value, .. } in rows {
            if let Some(recent) = value.filter(|_| pending > 0 || self.windows.overlap()) {
                state.keys.find_or_add(Moved(key), hash, || Counter { pending, stamp, recent }, |_| false);
            }
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        let alive = state.keys.values().filter(|counter| counter.pending > 0 || self.windows.overlap());
        Census::of(alive.map(|counter| usize::from(counter.pending > 0)))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<Y::Output>) -> Flow {
        if sweep.watermark < END || !self.windows.emits_remainder {
            return Ok(());
        }
        state.keys.marks.give_up();
        let remainders = state.remainders.get_or_insert_with(|| {
            let unfinished = state.keys.values().enumerate().filter(|(_, counter)| counter.pending > 0);
            let mut remainders: Vec<_> = unfinished.map(|(id, counter)| (counter.stamp, id)).collect();
            remainders.sort_unstable_by_key(|&(stamp, _)| Reverse(stamp));
            remainders
        });
        let firing = |stamp| Firing::at_end(TimeWindow::ALL, stamp, sweep);
        while let Some((stamp, id)) = remainders.pop_if(|&mut (stamp, _)| outlet.admit(firing(stamp).rank)) {
            let (key, Counter { pending, recent, .. }) = state.keys.entry(id);
            let emit = |result, time| outlet.emit(result, time);
            self.tally.fire(self.windows, key, recent, std::mem::take(pending), firing(stamp), emit)?;
        }
        Ok(())
    }
}

impl<K: Stored, R: Send> Stock for State<K, R> {
    type Key = K;
    /// `pending` and `stamp`.
    type Note = (usize, Stamp);
    type Value = R;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.keys.marks].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.keys.changed().try_for_each(|(_, key, counter)| {
            out.row(key, &(counter.pending, counter.stamp), Some(&counter.recent), None)
        })
    }
}
