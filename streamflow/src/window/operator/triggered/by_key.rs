//! Windows that overlap or merge, under a trigger. Each key has its open windows in a map.

use super::{Alarms, Note, Pane, PaneOf, Place, Supports, Triggered};
use crate::error::{Error, Flow};
use crate::key::{Moved, Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Sweep};
use crate::state::{Alarm, Listing, Marks, Row, Stock, Table};
use crate::window::assign::Assign;
use crate::window::clock::Clock;
use crate::window::function::Function;
use crate::window::operator::spans::{Open, Spans, merge_touched};
use crate::window::{Action, TimeWindow, Trigger};

pub struct ByKey<'a, K, T, A, G, F>(pub(crate) Triggered<'a, K, T, A, G, F>);

pub struct State<K, C, S> {
    keys: Table<K, Spans<Pane<C, S>>>,
    alarms: Alarms,
}

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> ByKey<'_, K, T, A, G, F>
where
    A: Assign<T, Layout: Supports<K, T, F, G>>,
{
    /// The pane that `alarm` was set for.
    #[inline]
    fn find<P>(spans: &mut Spans<P>, alarm: Alarm) -> Option<(&mut P, TimeWindow)> {
        let (start, Open { last, stamp, value }) = spans.floor(alarm.anchor)?;
        let is_meant = *stamp == alarm.stamp && (A::Layout::MERGES || start == alarm.anchor);
        is_meant.then_some((value, TimeWindow { start, last: *last }))
    }

    fn review(&self, spans: &mut Spans<PaneOf<K, T, G, F>>, alarm: Alarm, domain: Domain) -> Option<Alarm> {
        let (pane, window) = Self::find(spans, alarm)?;
        self.0.review(pane, window.last, alarm, domain)
    }

    /// The start of the window that takes a record of `span`, which is opened unless it has expired.
    #[inline]
    fn place(
        &self,
        spans: &mut Spans<PaneOf<K, T, G, F>>,
        span: TimeWindow,
        moment: &mut Moment,
    ) -> Option<i64> {
        let Self(rules) = self;
        if A::Layout::MERGES {
            let merge =
                |pane: &mut _, later| A::Layout::merge(&rules.function, rules.policy.trigger, pane, later);
            if let Some(start) = merge_touched(spans, span, merge) {
                return Some(start);
            }
        } else if spans.get(span.start).is_some() {
            return Some(span.start);
        }
        (rules.expiry(span.last) > A::Clock::passed(moment)).then(|| {
            spans.insert(span.start, Open { last: span.last, stamp: moment.stamp(), value: Pane::new() });
            span.start
        })
    }
}

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> Operator for ByKey<'_, K, T, A, G, F>
where
    A: Assign<T, Layout: Supports<K, T, F, G>>,
{
    type Key = K;
    type Input = T;
    type Output = F::Output;
    type State = State<K, F::Contents, G::State>;
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = A::Clock::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.0.check()
    }

    fn reads_clock(&self) -> bool {
        self.0.reads_clock()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        State { keys: Table::new(seed), alarms: Alarms::default() }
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
        state.keys.find_or_add(key, hash, Spans::default, Spans::is_empty)
    }

    #[inline]
    fn apply(
        &self,
        State { keys, alarms }: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        mut emit: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        alarms.tidy(|alarm, domain| self.review(keys.value(alarm.id), alarm, domain));
        let (Self(rules), (key, spans), placed_at) = (self, keys.entry(id), A::Clock::time(moment));
        let mut next = rules.windows.latest(placed_at, &record)?;
        let (mut record, mut is_taken) = (Some(record), false);

        while let Some((span, held)) = next.zip(record.as_ref())
            && let Some(start) = self.place(spans, span, moment)
        {
            (next, is_taken) = (rules.windows.earlier(span, placed_at), true);
            let Open { last, stamp, value: pane } = spans.get(start).expect("it was just placed");
            let place = Place { window: TimeWindow { start, last: *last }, stamp: *stamp, id };
            let action = rules.announce(pane, place.window, held, moment);
            let add = |contents: &mut _, time| match &record {
                Some(record) if next.is_some() => A::Layout::share(&rules.function, contents, record, time),
                _ => record.take().into_iter().for_each(|record| rules.function.add(contents, record, time)),
            };
            if !rules.take((key, pane, place), (action, moment, alarms), add, &mut emit)? {
                spans.remove(start);
            }
        }
        // One that falls between two windows is late only if a window around it would have expired.
        Ok(record.filter(|_| !is_taken && rules.expiry(placed_at) <= A::Clock::passed(moment)))
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        state.alarms.deadline(domain)
    }

    fn shape(&self) -> String {
        self.0.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row { key, hash, note: note @ ((start, last, stamp), ..), value, other } in rows {
            let id = state.keys.find_or_add(Moved(key), hash, Spans::default, |_| false);
            let (mut pane, window) = (Pane::restored(note, value, other), TimeWindow { start, last });
            if self.0.settle(&mut pane, Place { window, stamp, id }, Action::Continue, &mut state.alarms) {
                state.keys.value(id).insert(start, Open { last, stamp, value: pane });
            }
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        Census::of(state.keys.values().map(|spans| spans.len()).filter(|&windows| windows > 0))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        let State { keys, alarms } = state;
        loop {
            let ringing = match alarms.paused {
                Some(ringing) if outlet.admit(ringing.alarm.rank()) => ringing,
                Some(_) => return Ok(()),
                None => {
                    let due = alarms
                        .next_due(sweep, |alarm, domain| self.review(keys.value(alarm.id), alarm, domain));
                    let Some(due @ (alarm, domain)) = due.filter(|due| outlet.admit(due.0.rank())) else {
                        return Ok(());
                    };
                    alarms.agendas[domain as usize].dismiss();
                    self.0.ring(
                        Self::find(keys.value(alarm.id), alarm).expect("it was just reviewed"),
                        due,
                        sweep,
                    )
                }
            };
            keys.marks.mark(ringing.alarm.id);
            let (key, spans) = keys.entry(ringing.alarm.id);
            let (pane, window) = Self::find(spans, ringing.alarm).expect("a window outlasts its firing");
            if !self.0.obey((key, pane, window), (ringing, sweep, alarms), outlet)? {
                spans.remove(window.start);
            } else if alarms.paused.is_some() {
                return Ok(());
            }
        }
    }
}

impl<K: Stored, C: Send, S: Send> Stock for State<K, C, S> {
    type Key = K;
    type Note = Note;
    type Value = C;
    type Other = S;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.keys.marks].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        for (_, key, spans) in self.keys.changed() {
            if spans.is_empty() {
                out.gone(key)?;
            }
            for (start, Open { last, stamp, value: pane }) in spans.iter() {
                let note = pane.note(TimeWindow { start, last: *last }, *stamp);
                out.row(key, &note, pane.contents.as_ref(), Some(&pane.trigger))?;
            }
        }
        Ok(())
    }
}
