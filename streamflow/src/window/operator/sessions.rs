//! Sessions that fire once, at their end.
//!
//! A key's latest session lies in its table entry, where most records just extend it. Extending
//! leaves the session's one alarm as it is: that is early, and is moved when it comes up.

use super::Over;
use super::spans::{Open, Spans, merge_touched};
use super::wheel::Wheel;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Domain, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Alarm, Table};
use crate::window::TimeWindow;
use crate::window::assign::Assign;
use crate::window::clock::{self, Clock};
use crate::window::function::{Firing, Lent, Unite};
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
    wheel: Wheel,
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
    pool: Vec<Spans<C>>,
    vacant: Vec<NonZeroU32>,
}

impl<C> Earlier<C> {
    #[inline]
    fn get(&mut self, id: usize) -> Option<&mut Spans<C>> {
        Some(&mut self.pool[(*self.places.get(id)?)?.get() as usize - 1])
    }

    #[inline]
    fn get_or_add(&mut self, id: usize) -> &mut Spans<C> {
        if self.places.len() <= id {
            self.places.resize(id + 1, None);
        }
        let place = self.places[id].get_or_insert_with(|| {
            self.vacant.pop().unwrap_or_else(|| {
                self.pool.push(Spans::default());
                NonZeroU32::new(self.pool.len() as u32).expect("there are fewer places than keys")
            })
        });
        &mut self.pool[place.get() as usize - 1]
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

    /// Takes a record that does not start within its key's latest session, or gives it back if it is late.
    #[inline(never)]
    fn place(
        &self,
        State { keys, earlier, wheel }: &mut State<K, F::Contents>,
        id: usize,
        (span, stamp): (TimeWindow, Stamp),
        record: T,
        passed: i64,
    ) -> Option<T> {
        wheel.tidy(|alarm| review(keys, earlier, alarm));
        let (latest, alarm) = (keys.value(id), Alarm { time: span.last, stamp, anchor: span.start, id });
        let is_last = latest.window == TimeWindow::NONE || latest.window.last.saturating_add(1) < span.start;
        if is_last && span.last <= passed {
            return Some(record);
        }
        let old = std::mem::replace(latest, self.vacant());
        if old.window != TimeWindow::NONE {
            earlier.get_or_add(id).insert(
                old.window.start,
                Open { last: old.window.last, stamp: old.stamp, value: old.contents },
            );
        }
        if is_last {
            (latest.window, latest.stamp) = (span, stamp);
            self.function.add(&mut latest.contents, record, span.start);
            wheel.set(alarm);
            return None;
        }

        let sessions = earlier.get_or_add(id);
        let start = merge_touched(sessions, span, |contents, later| self.function.unite(contents, later));
        let start = start.or_else(|| {
            (span.last > passed).then(|| {
                sessions.insert(span.start, Open { last: span.last, stamp, value: self.function.empty() });
                wheel.set(alarm);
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
        State { keys: Table::new(seed), earlier, wheel: Wheel::new() }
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
            return Ok(self.place(state, id, (span, moment.stamp()), record, A::Clock::passed(moment)));
        }
        latest.window.last = latest.window.last.max(span.last);
        self.function.add(&mut latest.contents, record, span.start);
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        A::Clock::deadline(state.wheel.earliest(), domain)
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        let Some(passed) = clock::swept(A::Clock::DOMAIN, sweep) else { return Ok(()) };
        let State { keys, earlier, wheel } = state;
        while let Some(alarm) = wheel.next_due(passed, |alarm| review(keys, earlier, alarm))
            && outlet.admit(alarm.rank())
        {
            wheel.dismiss(alarm);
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
        Ok(())
    }
}
