//! Any window in time, under any trigger, as Flink's window operator runs it.
//!
//! Each key has its open windows in a map. On each clock, a window has one alarm that is no later
//! than the next thing it waits for: a timer, an early result, its end or the end of its lateness.

use super::Over;
use super::spans::{Open, Spans, merge_touched};
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Sweep};
use crate::state::{Agenda, Alarm, Listing, Marks, Row, Stock, Table};
use crate::time::{Interval, Timestamp};
use crate::window::Placed;
use crate::window::assign::{Assign, Counted, CountedOverlapping, Merging, Overlapping, Tiled};
use crate::window::clock::{self, Clock};
use crate::window::function::{Cursor, Firing, Function, Share, Unite, Unlimited};
use crate::window::trigger::{Early, Timers};
use crate::window::{Action, MergeTrigger, TimeWindow, Trigger, TriggerContext};
use std::marker::PhantomData;

const DOMAINS: [Domain; 2] = [Domain::Event, Domain::Processing];

/// When windows fire, and how long they are kept.
pub struct Policy<'a, G> {
    pub(crate) trigger: &'a G,
    pub(crate) lateness: Interval,
    pub(crate) early: Early,
}

/// What a layout of windows needs of the function `F` and the trigger `G`.
pub trait Supports<K: Stored, T, F: Function<K, T>, G: Trigger<T>> {
    const MERGES: bool = false;

    fn share(_function: &F, _contents: &mut F::Contents, _record: &T, _time: i64) {
        unreachable!("only overlapping windows share a record")
    }

    fn merge(
        _function: &F,
        _trigger: &G,
        _: &mut Pane<F::Contents, G::State>,
        _: Pane<F::Contents, G::State>,
    ) {
        unreachable!("only sessions merge")
    }
}

impl<K: Stored, T, F: Function<K, T>, G: Trigger<T>> Supports<K, T, F, G> for Tiled {}

// Count windows never get here, and `Assign` says why. These two keep rustc from adding a second error.
impl<K: Stored, T, F: Function<K, T>, G: Trigger<T>> Supports<K, T, F, G> for Counted {}
impl<K: Stored, T, F: Function<K, T>, G: Trigger<T>> Supports<K, T, F, G> for CountedOverlapping {}

impl<K: Stored, T, F: Share<K, T>, G: Trigger<T>> Supports<K, T, F, G> for Overlapping {
    #[inline(always)]
    fn share(function: &F, contents: &mut F::Contents, record: &T, time: i64) {
        function.share(contents, record, time);
    }
}

impl<K: Stored, T, F: Unite<K, T>, G: MergeTrigger<T>> Supports<K, T, F, G> for Merging {
    const MERGES: bool = true;

    fn merge(
        function: &F,
        trigger: &G,
        pane: &mut Pane<F::Contents, G::State>,
        later: Pane<F::Contents, G::State>,
    ) {
        match (&mut pane.contents, later.contents) {
            (Some(contents), Some(later)) => function.unite(contents, later),
            (contents @ None, later) => *contents = later,
            (Some(_), None) => {}
        }
        trigger.merge(&mut pane.trigger, later.trigger);
        pane.timers.iter_mut().zip(later.timers).for_each(|(timers, later)| timers.merge(later));
        pane.early = earliest(pane.early, later.early);
    }
}

/// What one key has in one window. Its arrays are by [`Domain`].
pub struct Pane<C, S> {
    /// `None` after a purge.
    contents: Option<C>,
    trigger: S,
    timers: [Timers; 2],
    early: Option<i64>,
    has_ended: bool,
    /// The time of the alarm that stands for it. Any other is obsolete.
    alarms: [Option<i64>; 2],
}

pub struct State<K, C, S> {
    keys: Table<K, Spans<Pane<C, S>>>,
    agendas: [Agenda; 2],
    paused: Option<(Ringing, Cursor)>,
}

/// An alarm whose trigger has spoken.
#[derive(Clone, Copy)]
struct Ringing {
    alarm: Alarm,
    action: Action,
    is_last: bool,
}

pub struct General<'a, K, T, A, G, F> {
    pub(super) windows: A,
    pub(super) function: F,
    policy: Policy<'a, G>,
    /// Whether records have an event time.
    is_timed: bool,
    over: Over<K, T>,
}

impl<'a, K, T, A, G, F> General<'a, K, T, A, G, F> {
    #[inline(always)]
    pub(crate) fn new(windows: A, policy: Policy<'a, G>, function: F, is_timed: bool) -> Self {
        Self { windows, function, policy, is_timed, over: PhantomData }
    }
}

fn earliest(a: Option<i64>, b: Option<i64>) -> Option<i64> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}

type PaneOf<K, T, G, F> = Pane<<F as Function<K, T>>::Contents, <G as Trigger<T>>::State>;
type OpenOf<K, T, G, F> = Open<PaneOf<K, T, G, F>>;
type SpansOf<K, T, G, F> = Spans<PaneOf<K, T, G, F>>;

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> General<'_, K, T, A, G, F>
where
    A: Assign<T, Layout: Supports<K, T, F, G>>,
{
    fn repeats_by(&self) -> Domain {
        if self.is_timed { A::Clock::DOMAIN } else { Domain::Processing }
    }

    /// The millisecond whose passing removes a window that ends with `last`.
    #[inline]
    fn expiry(&self, last: i64) -> i64 {
        match A::Clock::DOMAIN {
            Domain::Event => last.saturating_add(self.policy.lateness.as_millis()),
            Domain::Processing => last,
        }
    }

    #[inline]
    fn context<'t>(
        &self,
        window: TimeWindow,
        (time, watermark, now): (i64, i64, i64),
        timers: &'t mut [Timers; 2],
    ) -> TriggerContext<'t> {
        let (ends_by, repeats_by) = (A::Clock::DOMAIN, self.repeats_by());
        TriggerContext { window, ends_by, repeats_by, time, watermark, now, timers }
    }

    /// When a window next needs attention in `domain`.
    #[inline]
    fn due(&self, open: &OpenOf<K, T, G, F>, domain: Domain) -> Option<i64> {
        let end = if open.value.has_ended { self.expiry(open.last) } else { open.last };
        let early = open.value.early.filter(|_| domain == self.repeats_by());
        let timer = open.value.timers[domain as usize].first();
        earliest(earliest(timer, early), (domain == A::Clock::DOMAIN).then_some(end))
    }

    /// The window that `alarm` was set for, and its start.
    #[inline]
    fn find<V>(spans: &mut Spans<V>, alarm: Alarm) -> Option<(i64, &mut Open<V>)> {
        let (start, open) = spans.floor(alarm.anchor)?;
        (open.stamp == alarm.stamp && (A::Layout::MERGES || start == alarm.anchor)).then_some((start, open))
    }

    fn review(&self, spans: &mut SpansOf<K, T, G, F>, alarm: Alarm, domain: Domain) -> Option<Alarm> {
        let (_, open) = Self::find(spans, alarm)?;
        open.value.alarms[domain as usize].filter(|&time| time == alarm.time)?;
        open.value.alarms[domain as usize] = self.due(open, domain);
        Some(Alarm { time: open.value.alarms[domain as usize]?, ..alarm })
    }

    /// The start of the window that takes a record of `span`, which is opened unless it has expired.
    #[inline]
    fn place(&self, spans: &mut SpansOf<K, T, G, F>, span: TimeWindow, moment: &mut Moment) -> Option<i64> {
        if A::Layout::MERGES {
            let merge =
                |pane: &mut _, later| A::Layout::merge(&self.function, self.policy.trigger, pane, later);
            if let Some(start) = merge_touched(spans, span, merge) {
                return Some(start);
            }
        } else if spans.get(span.start).is_some() {
            return Some(span.start);
        }
        (self.expiry(span.last) > A::Clock::passed(moment)).then(|| {
            let (contents, trigger, timers, early, has_ended, alarms) = Default::default();
            let value = Pane { contents, trigger, timers, early, has_ended, alarms };
            spans.insert(span.start, Open { last: span.last, stamp: moment.stamp(), value });
            span.start
        })
    }

    /// Tells the trigger of all that is due by the time of `alarm`.
    fn ring(&self, spans: &mut SpansOf<K, T, G, F>, alarm: Alarm, domain: Domain, sweep: Sweep) -> Ringing {
        let (start, Open { last, value: pane, .. }) = Self::find(spans, alarm).expect("it was just reviewed");
        let (trigger, time, is_own) = (self.policy.trigger, alarm.time, domain == A::Clock::DOMAIN);
        let window = TimeWindow { start, last: *last };
        let mut ctx = self.context(window, (time, sweep.watermark, sweep.now), &mut pane.timers);
        let mut action = Action::Continue;
        if ctx.timers[domain as usize].first() == Some(time) {
            ctx.timers[domain as usize].remove(time);
            let time = Timestamp::from_millis(time);
            action = match domain {
                Domain::Event => trigger.on_timer(&mut pane.trigger, time, &mut ctx),
                Domain::Processing => trigger.on_processing_timer(&mut pane.trigger, time, &mut ctx),
            };
        }
        if domain == ctx.repeats_by && pane.early.take_if(|early| *early == time).is_some() {
            action = action | Early::on_due(&ctx);
        }
        if is_own && time == window.last && !std::mem::replace(&mut pane.has_ended, true) {
            action = action | trigger.on_end(&mut pane.trigger, &mut ctx);
        }
        pane.alarms[domain as usize] = None;
        Ringing { alarm, action, is_last: is_own && time == self.expiry(window.last) }
    }

    /// Completes `action` on a window and sets the alarms it lacks. Returns whether it has anything left.
    #[inline]
    fn settle(
        &self,
        open: &mut OpenOf<K, T, G, F>,
        action: Action,
        (id, anchor): (usize, i64),
        agendas: &mut [Agenda; 2],
    ) -> bool {
        let pane = &mut open.value;
        if action != Action::Continue {
            pane.early = None;
            pane.contents.take_if(|contents| action.purges() || self.function.is_spent(contents));
        }
        // An empty session still joins the records on either side of it.
        if pane.contents.is_none()
            && !A::Layout::MERGES
            && pane.timers.iter().all(|timers| timers.first().is_none())
            && pane.trigger == G::State::default()
        {
            return false;
        }
        for domain in DOMAINS {
            if let Some(time) = self.due(open, domain)
                && open.value.alarms[domain as usize].is_none_or(|set| time < set)
            {
                open.value.alarms[domain as usize] = Some(time);
                agendas[domain as usize].set(Alarm { time, stamp: open.stamp, anchor, id });
            }
        }
        true
    }

    /// The first alarm that `sweep` passes, on either clock. It stays set.
    fn next_due(&self, state: &mut State<K, F::Contents, G::State>, sweep: Sweep) -> Option<(Alarm, Domain)> {
        let due = DOMAINS.into_iter().filter_map(|domain| {
            let review = |alarm: Alarm| self.review(state.keys.value(alarm.id), alarm, domain);
            Some((state.agendas[domain as usize].next_due(clock::swept(domain, sweep)?, review)?, domain))
        });
        due.min_by_key(|&(alarm, _)| alarm)
    }
}

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> Operator for General<'_, K, T, A, G, F>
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
        let Policy { trigger, lateness, early } = self.policy;
        self.windows.check()?;
        if lateness.as_millis() < 0 {
            return Err(Error::setup(format!("`allowed_lateness` must not be negative, but is {lateness}")));
        }
        trigger.check()?;
        early.check()?;
        self.function.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        State { keys: Table::new(seed), agendas: Default::default(), paused: None }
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
        State { keys, agendas, .. }: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        for domain in DOMAINS {
            agendas[domain as usize].tidy(|alarm| self.review(keys.value(alarm.id), alarm, domain));
        }
        let (key, spans) = keys.entry(id);
        let (placed_at, time) =
            (A::Clock::time(moment), if self.is_timed { moment.time } else { moment.now });
        let mut next = self.windows.latest(placed_at, &record)?;
        let (mut record, mut is_taken, mut outlet) = (Some(record), false, Unlimited(emit));

        while let Some((span, held)) = next.zip(record.as_ref())
            && let Some(start) = self.place(spans, span, moment)
        {
            next = self.windows.earlier(span, placed_at);
            is_taken = true;
            let open = spans.get(start).expect("it was just placed");
            let (window, pane) = (TimeWindow { start, last: open.last }, &mut open.value);
            let mut ctx = self.context(window, (time, moment.watermark, moment.now), &mut pane.timers);
            let action = self.policy.trigger.on_record(&mut pane.trigger, held, &mut ctx);
            pane.has_ended = ctx.has_ended();
            pane.early = earliest(pane.early, self.policy.early.due(&ctx));

            let contents = pane.contents.get_or_insert_with(|| self.function.empty());
            if next.is_some() {
                A::Layout::share(&self.function, contents, held, time);
            } else if let Some(record) = record.take() {
                self.function.add(contents, record, time);
            }
            if action.fires() {
                self.function.fire(key, contents, Firing::by_record(window, moment), None, &mut outlet)?;
            }
            if !self.settle(open, action, (id, start), agendas) {
                spans.remove(start);
            }
        }
        // One that falls between two windows is late only if a window around it would have expired.
        Ok(record.filter(|_| !is_taken && self.expiry(placed_at) <= A::Clock::passed(moment)))
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        clock::deadline(state.agendas[domain as usize].earliest(), domain)
    }

    fn shape(&self) -> String {
        // With more lateness, a window that has been forgotten would open again without its records.
        let (windows, function) = (self.windows.shape(), self.function.shape());
        let (trigger, lateness) = (self.policy.trigger.shape(), self.policy.lateness.as_millis());
        format!("{windows} {function} under {trigger}, with a lateness of {lateness} ms")
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row {
            key,
            hash,
            note: ((start, last, stamp), listed, early, has_ended),
            value: contents,
            other,
        } in rows
        {
            let id = state.keys.find_or_add(Moved(key), hash, Spans::default, |_| false);
            let (trigger, timers) = (other.unwrap_or_default(), listed.map(Timers::from_iter));
            let mut open = Open {
                last,
                stamp,
                value: Pane { contents, trigger, timers, early, has_ended, alarms: [None; 2] },
            };
            if self.settle(&mut open, Action::Continue, (id, start), &mut state.agendas) {
                state.keys.value(id).insert(start, open);
            }
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        Census::of(state.keys.values().map(|spans| spans.len()).filter(|&windows| windows > 0))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        loop {
            let (ringing, resume) = if let Some((ringing, cursor)) = state.paused {
                if !outlet.admit(ringing.alarm.rank()) {
                    return Ok(());
                }
                state.paused = None;
                (ringing, Some(cursor))
            } else {
                let admitted = self.next_due(state, sweep).filter(|(alarm, _)| outlet.admit(alarm.rank()));
                let Some((alarm, domain)) = admitted else { return Ok(()) };
                state.agendas[domain as usize].dismiss();
                (self.ring(state.keys.value(alarm.id), alarm, domain, sweep), None)
            };

            let Ringing { alarm, action, is_last } = ringing;
            state.keys.marks.mark(alarm.id);
            let (key, spans) = state.keys.entry(alarm.id);
            let (start, open) = Self::find(spans, alarm).expect("a window outlasts its firing");
            if let Some(contents) = open.value.contents.as_mut().filter(|_| action.fires()) {
                let window = TimeWindow { start, last: open.last };
                let firing = Firing { rank: alarm.rank(), ..Firing::at_end(window, alarm.stamp, sweep) };
                if let Some(cursor) = self.function.fire(key, contents, firing, resume, outlet)? {
                    state.paused = Some((ringing, cursor));
                    return Ok(());
                }
            }
            if is_last || !self.settle(open, action, (alarm.id, start), &mut state.agendas) {
                spans.remove(start);
            }
        }
    }
}

impl<K: Stored, C: Send, S: Send> Stock for State<K, C, S> {
    type Key = K;
    /// With the window's `timers`, `early` and `has_ended`.
    type Note = (Placed, [Vec<i64>; 2], Option<i64>, bool);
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
                let note = (
                    (start, *last, *stamp),
                    pane.timers.each_ref().map(Timers::list),
                    pane.early,
                    pane.has_ended,
                );
                out.row(key, &note, pane.contents.as_ref(), Some(&pane.trigger))?;
            }
        }
        Ok(())
    }
}
