//! Sessions that fire once, at their end.
//!
//! A key's latest session lies in its table entry, where most records just extend it. Only the
//! sessions on the [`Shortlist`] have an alarm. Extending leaves that early, until it comes up.

use super::Over;
use super::scan::Scan;
use super::shortlist::Shortlist;
use super::spans::{Open, Spans, merge_touched};
use crate::cpu;
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Alarm, Listing, Marks, Row, Stock, Table};
use crate::window::Placed;
use crate::window::TimeWindow;
use crate::window::assign::Assign;
use crate::window::clock::{self, Clock};
use crate::window::function::{Firing, Lent, Unite};
use std::convert::Infallible;
use std::marker::PhantomData;
use std::num::NonZeroU32;

pub struct Sessions<K, T, A, F> {
    windows: A,
    function: F,
    over: Over<K, T>,
}

impl<K, T, A, F> Sessions<K, T, A, F> {
    #[inline(always)]
    pub(crate) fn new(windows: A, function: F) -> Self {
        Self { windows, function, over: PhantomData }
    }
}

pub struct State<K, C> {
    keys: Table<K, Latest<C>>,
    earlier: Earlier<C>,
    shortlist: Shortlist,
    scan: Scan,
}

struct Latest<C> {
    /// `NONE` if the key has no session at all.
    window: TimeWindow,
    stamp: Stamp,
    contents: C,
}

/// The sessions before each key's latest. Few keys have any at one time, so they share a small pool.
struct Earlier<C> {
    /// By key id, one more than its index in `pool`.
    places: Vec<Option<NonZeroU32>>,
    /// With the id of the key, unless they are empty.
    pool: Vec<(usize, Spans<C>)>,
    vacant: Vec<NonZeroU32>,
}

impl<C> Earlier<C> {
    #[inline]
    fn get(&mut self, id: usize) -> Option<&mut Spans<C>> {
        Some(&mut self.pool[(*self.places.get(id)?)?.get() as usize - 1].1)
    }

    #[inline]
    fn get_or_add(&mut self, id: usize) -> &mut Spans<C> {
        if self.places.len() <= id {
            self.places.resize(id + 1, None);
        }
        let place = self.places[id].get_or_insert_with(|| {
            self.vacant.pop().unwrap_or_else(|| {
                self.pool.push((id, Spans::default()));
                NonZeroU32::new(self.pool.len() as u32).expect("there are fewer places than keys")
            })
        });
        let (owner, sessions) = &mut self.pool[place.get() as usize - 1];
        *owner = id;
        sessions
    }

    /// Removes one of a key's sessions, which `take` picks.
    #[inline]
    fn remove(
        &mut self,
        id: usize,
        take: impl FnOnce(&mut Spans<C>) -> Option<(i64, Open<C>)>,
    ) -> Option<(i64, Open<C>)> {
        let sessions = self.get(id)?;
        let session = take(sessions);
        if sessions.is_empty() {
            self.vacant.extend(self.places[id].take());
        }
        session
    }
}

impl<K: Stored, C> State<K, C> {
    #[inline(never)]
    fn refill_shortlist(&mut self) {
        let Self { keys, earlier, shortlist, scan } = self;
        let keys = keys.entries();
        let horizon = shortlist.next_horizon(keys.len(), |id| {
            let window = keys[id].1.window;
            (window != TimeWindow::NONE).then_some(window.last)
        });
        shortlist.refill(horizon, keys.len(), |alarms| {
            // Only `NONE` ends at the earliest time, which has always passed, and which this wraps to the latest.
            let ids = scan.select(keys, |latest| latest.window.last.wrapping_sub(1) < horizon);
            alarms.extend(ids.iter().map(|&id| {
                let Latest { window, stamp, .. } = keys[id as usize].1;
                Alarm { time: window.last, stamp, anchor: window.start, id: id as usize }
            }));
            for &mut (id, ref mut sessions) in &mut earlier.pool {
                let Ok(()) =
                    sessions.try_each_in(i64::MIN..=horizon, |anchor, &mut Open { last, stamp, .. }| {
                        alarms.extend((last <= horizon).then_some(Alarm { time: last, stamp, anchor, id }));
                        Ok::<_, Infallible>(())
                    });
            }
        });
    }
}

/// Moves `alarm` to the end of its session, unless that has merged into an older one.
#[inline(always)]
fn review<K: Stored, C>(
    keys: &mut Table<K, Latest<C>>,
    earlier: &mut Earlier<C>,
    alarm: Alarm,
) -> Option<Alarm> {
    let latest = keys.value(alarm.id);
    let time = if latest.stamp == alarm.stamp && latest.window.contains(alarm.anchor) {
        latest.window.last
    } else {
        let (_, session) = earlier.get(alarm.id)?.floor(alarm.anchor)?;
        (session.stamp == alarm.stamp).then_some(session.last)?
    };
    Some(Alarm { time, ..alarm })
}

impl<K: Stored, T, A: Assign<T>, F: Unite<K, T>> Sessions<K, T, A, F> {
    fn vacant(&self) -> Latest<F::Contents> {
        Latest { window: TimeWindow::NONE, stamp: 0, contents: self.function.empty() }
    }

    /// Starts a session for a key that has none, or gives the record back if it is late.
    #[inline(always)]
    fn begin(
        &self,
        (latest, shortlist): (&mut Latest<F::Contents>, &mut Shortlist),
        alarm: Alarm,
        record: T,
        passed: i64,
    ) -> Option<T> {
        if alarm.time <= passed {
            return Some(record);
        }
        (latest.window, latest.stamp) = (TimeWindow { start: alarm.anchor, last: alarm.time }, alarm.stamp);
        self.function.add(&mut latest.contents, record, alarm.anchor);
        shortlist.set(alarm);
        None
    }

    /// Takes a record that starts outside its key's latest session, or gives it back if it is late.
    #[inline(never)]
    fn place(
        &self,
        State { keys, earlier, shortlist, .. }: &mut State<K, F::Contents>,
        alarm @ Alarm { id, stamp, .. }: Alarm,
        record: T,
        passed: i64,
    ) -> Option<T> {
        let (latest, span) = (keys.value(id), TimeWindow { start: alarm.anchor, last: alarm.time });
        let Latest { window, stamp: first, contents } = std::mem::replace(latest, self.vacant());
        let sessions = earlier.get_or_add(id);
        sessions.insert(window.start, Open { last: window.last, stamp: first, value: contents });
        // The latest has not passed, so this is not late.
        if window.last.saturating_add(1) < span.start {
            return self.begin((latest, shortlist), alarm, record, passed);
        }

        let start = merge_touched(sessions, span, |contents, later| self.function.unite(contents, later));
        let start = start.or_else(|| {
            (span.last > passed).then(|| {
                sessions.insert(span.start, Open { last: span.last, stamp, value: self.function.empty() });
                shortlist.set(alarm);
                span.start
            })
        });
        let mut late = None;
        match start.and_then(|start| sessions.get(start)) {
            Some(session) => self.function.add(&mut session.value, record, span.start),
            None => late = Some(record),
        }
        let (start, Open { last, stamp, value }) =
            earlier.remove(id, Spans::pop_last).expect("the latest is among them");
        *latest = Latest { window: TimeWindow { start, last }, stamp, contents: value };
        late
    }
}

impl<K: Stored, T, A: Assign<T>, F: Unite<K, T>> Operator for Sessions<K, T, A, F> {
    type Key = K;
    type Input = T;
    type Output = F::Output;
    type State = State<K, F::Contents>;
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = A::Clock::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.windows.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        let earlier = Earlier { places: Vec::new(), pool: Vec::new(), vacant: Vec::new() };
        State { keys: Table::new(seed), earlier, shortlist: Shortlist::new(), scan: Scan::default() }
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
        state.keys.find_or_add(key, hash, || self.vacant(), |latest| latest.window == TimeWindow::NONE)
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        _: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        let span =
            self.windows.latest(A::Clock::time(moment), &record)?.expect("each record opens a session");
        let latest = state.keys.value(id);
        if !latest.window.contains(span.start) {
            let alarm = Alarm { time: span.last, stamp: moment.stamp(), anchor: span.start, id };
            let passed = A::Clock::passed(moment);
            return Ok(if latest.window == TimeWindow::NONE {
                self.begin((latest, &mut state.shortlist), alarm, record, passed)
            } else {
                self.place(state, alarm, record, passed)
            });
        }
        latest.window.last = latest.window.last.max(span.last);
        self.function.add(&mut latest.contents, record, span.start);
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        A::Clock::deadline(state.shortlist.earliest(), domain)
    }

    fn shape(&self) -> String {
        format!("{} {}", self.windows.shape(), self.function.shape())
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row { key, hash, note: (start, last, stamp), value, .. } in rows {
            let id = state.keys.find_or_add(Moved(key), hash, || self.vacant(), |_| false);
            let contents = value.unwrap_or_else(|| self.function.empty());
            let earlier = std::mem::replace(
                state.keys.value(id),
                Latest { window: TimeWindow { start, last }, stamp, contents },
            );
            if earlier.window != TimeWindow::NONE {
                let session =
                    Open { last: earlier.window.last, stamp: earlier.stamp, value: earlier.contents };
                state.earlier.get_or_add(id).insert(earlier.window.start, session);
            }
            state.shortlist.set(Alarm { time: last, stamp, anchor: start, id });
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        let keys = state.keys.values().filter(|latest| latest.window != TimeWindow::NONE).count();
        Census {
            keys,
            timers: keys + state.earlier.pool.iter().map(|(_, sessions)| sessions.len()).sum::<usize>(),
        }
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        let Some(passed) = clock::swept(A::Clock::DOMAIN, sweep) else { return Ok(()) };
        loop {
            let State { keys, earlier, shortlist, .. } = state;
            let Some(alarm) = shortlist.next_due(passed, |alarm| review(keys, earlier, alarm)) else {
                if shortlist.covers(passed) {
                    return Ok(());
                }
                state.refill_shortlist();
                continue;
            };
            if !outlet.admit(alarm.rank()) {
                return Ok(());
            }
            if let Some(upcoming) = shortlist.dismiss() {
                cpu::prefetch(keys.entries(), upcoming);
            }
            keys.marks.mark(alarm.id);
            let (key, latest) = keys.entry(alarm.id);
            let (start, contents) = if latest.stamp == alarm.stamp {
                let Latest { window, contents, .. } = std::mem::replace(latest, self.vacant());
                (window.start, contents)
            } else {
                let (start, first) =
                    earlier.remove(alarm.id, Spans::pop_first).expect("a key's sessions end in order");
                (start, first.value)
            };
            let firing = Firing::at_end(TimeWindow { start, last: alarm.time }, alarm.stamp, sweep);
            self.function
                .finish(Lent::Borrowed(key), contents, firing, |result, time| outlet.emit(result, time))?;
        }
    }
}

impl<K: Stored, C: Send> Stock for State<K, C> {
    type Key = K;
    type Note = Placed;
    type Value = C;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.keys.marks].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        for (id, key, Latest { window, stamp, contents }) in self.keys.changed() {
            let place = self.earlier.places.get(id).copied().flatten();
            for (start, session) in
                place.into_iter().flat_map(|place| self.earlier.pool[place.get() as usize - 1].1.iter())
            {
                out.row(key, &(start, session.last, session.stamp), Some(&session.value), None)?;
            }
            match *window {
                TimeWindow::NONE => out.gone(key)?,
                TimeWindow { start, last } => out.row(key, &(start, last, *stamp), Some(contents), None)?,
            }
        }
        Ok(())
    }
}
