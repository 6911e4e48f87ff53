//! Windows that do not overlap, under a trigger. Each open window has a table of its panes.
//!
//! A window's end is one walk through its table, and its expiry gives the table up whole. So only a trigger's timers
//! and early results need alarms.

use super::{Alarms, Note, Pane, PaneOf, Place, Triggered};
use crate::error::{Error, Flow};
use crate::key::{Moved, Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Alarm, Listing, Marks, Row, Stock, Table, Timeline};
use crate::window::assign::{Assign, Tiled, Tiling};
use crate::window::clock::{self, Clock};
use crate::window::function::Function;
use crate::window::{Action, TimeWindow, Trigger};
use std::collections::{BTreeSet, HashSet};

pub struct ByWindow<'a, K, T, A, G, F>(pub(crate) Triggered<'a, K, T, A, G, F>);

/// Each pane with the stamp of its first record. One that is void stands for none.
type Windows<K, P> = Timeline<Table<K, (Stamp, P)>>;

pub struct State<K, C, S> {
    windows: Windows<K, Pane<C, S>>,
    /// Those whose end has not been walked through.
    unended: BTreeSet<TimeWindow>,
    /// During the walk through the first of those, the stamps and ids that are left, the last first.
    walk: Option<Vec<(Stamp, usize)>>,
    alarms: Alarms,
    /// It marks nothing, and gives up when a window expires.
    expiries: Marks,
    seed: Seed,
}

/// The pane that `alarm` was set for.
#[inline]
fn find<K: Stored, P>(windows: &mut Windows<K, P>, alarm: Alarm) -> Option<(&K, &mut P, TimeWindow)> {
    let (window, table) = windows.get(alarm.anchor)?;
    let (key, (stamp, pane)) = table.entry(alarm.id);
    (*stamp == alarm.stamp).then_some((key, pane, window))
}

impl<K: Stored, C, S: Default + PartialEq> State<K, C, S> {
    /// Makes `window` the current one.
    fn open(&mut self, window: TimeWindow) {
        self.windows.open(window, || Table::new(&self.seed));
        if self.windows.current().len() == 0 {
            self.unended.insert(window);
        }
    }

    /// The next pane whose window ends by `passed`, as an alarm for that end. It stays next until it has ended.
    #[inline]
    fn next_to_end(&mut self, passed: i64) -> Option<Alarm> {
        loop {
            let window = *self.unended.first().filter(|window| window.last <= passed)?;
            let (_, table) = self.windows.get(window.start).expect("a window ends before it expires");
            let walk = self.walk.get_or_insert_with(|| {
                let mut walk =
                    Vec::from_iter(table.values().enumerate().map(|(id, (stamp, _))| (*stamp, id)));
                // They are in order already, unless some key has come back after a purge.
                walk.sort_unstable();
                walk.reverse();
                walk
            });
            while let Some(&(stamp, id)) = walk.last() {
                let (_, pane) = table.value(id);
                if !pane.has_ended && !pane.is_void() {
                    return Some(Place { window, stamp, id }.alarm(window.last));
                }
                walk.pop();
            }
            (_, self.walk) = (self.unended.pop_first(), None);
        }
    }

    fn drop_first(&mut self) {
        if let Some((_, mut table)) = self.windows.pop_ended_by(i64::MAX, || Table::new(&self.seed)) {
            let entries = table.take_entries();
            table.restock(entries);
            self.windows.recycle(table);
            self.expiries.give_up();
        }
    }
}

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> ByWindow<'_, K, T, A, G, F>
where
    A: Assign<T, Layout = Tiled> + Tiling,
{
    fn review(
        &self,
        windows: &mut Windows<K, PaneOf<K, T, G, F>>,
        alarm: Alarm,
        domain: Domain,
    ) -> Option<Alarm> {
        let (_, pane, window) = find(windows, alarm)?;
        self.0.review(pane, window.last, alarm, domain)
    }

    /// Makes the window of `time` the current one, unless it has expired.
    #[cold]
    #[inline(never)]
    fn open(&self, state: &mut State<K, F::Contents, G::State>, time: i64, passed: i64) -> Option<()> {
        let window = self.0.windows.tile(time);
        (self.0.expiry(window.last) > passed).then(|| state.open(window))
    }

    /// What `sweep` makes due first, once the windows that expire before it are gone, and whether an agenda holds it.
    #[inline]
    fn next_due(
        &self,
        state: &mut State<K, F::Contents, G::State>,
        sweep: Sweep,
    ) -> Option<((Alarm, Domain), bool)> {
        loop {
            let set =
                state.alarms.next_due(sweep, |alarm, domain| self.review(&mut state.windows, alarm, domain));
            let set = set.map(|due| (due, true));
            let Some(passed) = clock::swept(A::Clock::DOMAIN, sweep) else { return set };
            let end = state.next_to_end(passed).map(|alarm| ((alarm, A::Clock::DOMAIN), false));
            let first = set.into_iter().chain(end).min_by_key(|&((alarm, _), _)| alarm);
            let expiry = state.windows.first_end().map(|last| self.0.expiry(last));
            if !expiry
                .is_some_and(|expiry| expiry <= passed && first.is_none_or(|(due, _)| expiry < due.0.time))
            {
                return first;
            }
            state.drop_first();
        }
    }

    /// Goes on with the walk through a window that has ended, for as long as no alarm comes between its panes.
    /// Says whether the outlet takes more.
    #[inline]
    fn walk_on(
        &self,
        State { windows, unended, walk, alarms, .. }: &mut State<K, F::Contents, G::State>,
        sweep: Sweep,
        outlet: &mut impl Outlet<F::Output>,
    ) -> Result<bool, Error> {
        let has_ended = |window: &&TimeWindow| clock::swept(A::Clock::DOMAIN, sweep) >= Some(window.last);
        let (Some(walk), Some(&window)) = (walk, unended.first().filter(has_ended)) else {
            return Ok(alarms.paused.is_none());
        };
        let (_, table) = windows.get(window.start).expect("a window ends before it expires");
        while alarms.paused.is_none()
            && alarms.are_all_after(window.last)
            && let Some(&(stamp, id)) = walk.last()
        {
            let ((key, (_, pane)), alarm) = (table.entry(id), Place { window, stamp, id }.alarm(window.last));
            if !pane.has_ended && !pane.is_void() {
                if !outlet.admit(alarm.rank()) {
                    return Ok(false);
                }
                let ringing = self.0.ring((pane, window), (alarm, A::Clock::DOMAIN), sweep);
                if !self.0.obey((key, pane, window), (ringing, sweep, alarms), outlet)? {
                    *pane = Pane::new();
                }
                table.marks.mark(id);
            }
            walk.pop();
        }
        Ok(alarms.paused.is_none())
    }
}

impl<K: Stored, T, A, G: Trigger<T>, F: Function<K, T>> Operator for ByWindow<'_, K, T, A, G, F>
where
    A: Assign<T, Layout = Tiled> + Tiling,
{
    type Key = K;
    type Input = T;
    type Output = F::Output;
    type State = State<K, F::Contents, G::State>;
    /// The key's id in the current window, or `None` for a late record.
    type Slot = Option<usize>;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = A::Clock::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.0.check()
    }

    fn reads_clock(&self) -> bool {
        self.0.reads_clock()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        let (unended, walk, alarms, expiries) = Default::default();
        State {
            windows: Timeline::new(|| Table::new(seed)),
            unended,
            walk,
            alarms,
            expiries,
            seed: seed.clone(),
        }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.windows.current().prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> Self::Slot {
        let time = A::Clock::time(moment);
        if !state.windows.recall(time) {
            self.open(state, time, A::Clock::passed(moment))?;
        }
        Some(state.windows.current_mut().find_or_add(
            key,
            hash,
            || (0, Pane::new()),
            |(_, pane)| pane.is_void(),
        ))
    }

    #[inline(always)]
    fn apply(
        &self,
        State { windows, alarms, .. }: &mut Self::State,
        slot: Self::Slot,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        let (Self(rules), Some(id)) = (self, slot) else { return Ok(Some(record)) };
        let window = windows.current_span();
        let (key, (stamp, pane)) = windows.current_mut().entry(id);
        if pane.is_void() {
            (*stamp, *pane) = (moment.stamp(), Pane::new());
        }
        let action = rules.announce(pane, window, &record, moment);
        let (may_set_an_alarm, place) = (pane.is_stale, Place { window, stamp: *stamp, id });
        let add = |contents: &mut _, time| rules.function.add(contents, record, time);
        rules.take((key, pane, place), (action, moment, alarms), add, emit)?;
        if may_set_an_alarm {
            alarms.tidy(|alarm, domain| self.review(windows, alarm, domain));
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        let expiry = state.windows.first_end().map(|last| self.0.expiry(last));
        let next = super::earliest(state.unended.first().map(|window| window.last), expiry);
        state.alarms.deadline(domain).min(A::Clock::deadline(next, domain))
    }

    fn shape(&self) -> String {
        self.0.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row { key, hash, note: note @ ((start, last, stamp), ..), value, other } in rows {
            let (pane, window) = (Pane::restored(note, value, other), TimeWindow { start, last });
            if pane.is_void() {
                continue;
            }
            state.open(window);
            let table = state.windows.current_mut();
            let id = table.find_or_add(Moved(key), hash, || (stamp, pane), |_| false);
            self.0.settle(
                &mut table.value(id).1,
                Place { window, stamp, id },
                Action::Continue,
                &mut state.alarms,
            );
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        let entries = state.windows.iter().flat_map(|(_, table)| table.entries());
        let hashes = entries.filter(|(_, (_, pane))| !pane.is_void()).map(|(key, _)| key.hash(&state.seed));
        let hashes = Vec::from_iter(hashes);
        Census { timers: hashes.len(), keys: HashSet::<_>::from_iter(hashes).len() }
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        loop {
            let ringing = match state.alarms.paused {
                Some(ringing) if outlet.admit(ringing.alarm.rank()) => ringing,
                Some(_) => return Ok(()),
                None => {
                    let due =
                        self.next_due(state, sweep).filter(|((alarm, _), _)| outlet.admit(alarm.rank()));
                    let Some((due @ (alarm, domain), is_set)) = due else { return Ok(()) };
                    if is_set {
                        state.alarms.agendas[domain as usize].dismiss();
                    }
                    let (_, pane, window) = find(&mut state.windows, alarm).expect("it was just seen");
                    self.0.ring((pane, window), due, sweep)
                }
            };
            state
                .windows
                .get(ringing.alarm.anchor)
                .into_iter()
                .for_each(|(_, table)| table.marks.mark(ringing.alarm.id));
            let found = find(&mut state.windows, ringing.alarm).expect("a window outlasts its firing");
            if !self.0.obey((found.0, &mut *found.1, found.2), (ringing, sweep, &mut state.alarms), outlet)? {
                *found.1 = Pane::new();
            }
            if !self.walk_on(state, sweep, outlet)? {
                return Ok(());
            }
        }
    }
}

impl<K: Stored, C: Send, S: Send + Default + PartialEq> Stock for State<K, C, S> {
    type Key = K;
    type Note = Note;
    type Value = C;
    type Other = S;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        self.windows.values().map(|table| &mut table.marks).chain([&mut self.expiries])
    }

    /// A void pane is listed only where it may replace an older row.
    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        for (window, table) in self.windows.iter() {
            for (_, key, (stamp, pane)) in table.changed() {
                if table.marks.is_on() || !pane.is_void() {
                    out.row(key, &pane.note(window, *stamp), pane.contents.as_ref(), Some(&pane.trigger))?;
                }
            }
        }
        Ok(())
    }

    fn scope(&((start, ..), ..): &Note) -> i64 {
        start
    }
}
