//! An aggregate over sliding windows that fire once.
//!
//! An exact aggregate is updated once per record, in the record's *pane*: the stretch between two
//! window edges. Panes move to the [`Stacks`] as windows close. Any other aggregate depends on the
//! order of its records, so [`Overlapped`] updates it in each window.
//!
//! Two open panes at a time are *hot*: every key has an accumulator ready for each, so that a record
//! never asks whether its key is new to the pane. That is a coin toss, and costs more than the update.
//! The other panes have tables of their own. Which are hot depends on the other keys, so it must not
//! show in results.

use super::lineup::Lineup;
use super::scan::Scan;
use super::stacks::{Extent, Stacks};
use super::{Overlapped, overlapped};
use crate::aggregate::fold::{AddRef, Fold};
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{ByValue, Found, KeyOf, Part, Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Listing, Marks, Panes, Row, Stock, Table};
use crate::window::Placed;
use crate::window::clock::{self, Clock};
use crate::window::function::{Firing, Folding, Function, InWindow, Lent, Take};
use crate::window::{TimeWindow, Windowed};

type PerWindow<K, T, C, F> = Overlapped<K, T, C, Folding<F, InWindow, Take>>;

pub struct SlidingFold<K, T, C, F>(pub(crate) PerWindow<K, T, C, F>);

/// The stamp of a key that has no record in any open window.
const ABSENT: Stamp = Stamp::MAX;

pub struct State<K, S> {
    keys: Table<K, Seat<S>>,
    hot: [HotPane; 2],
    cold: Panes<KeyOf<u32>, S>,
    seed: Seed,
    stacks: Stacks<S>,
    /// The keys that have records in the stacks.
    lineup: Lineup,
    /// The next window that holds a record.
    due: Option<TimeWindow>,
    /// How many of its keys have been emitted, once it has begun to fire.
    emitted: Option<usize>,
    scan: Scan,
}

/// What is kept of a key. With a `u64` key and sum, it fills one cache line.
struct Seat<S> {
    /// That of its first record since it was last `ABSENT`.
    stamp: Stamp,
    /// Its accumulator in each hot pane, and whether that has had a record.
    partials: [S; 2],
    is_in_hot: [bool; 2],
    /// How many cold panes hold it.
    cold: u32,
    is_lined_up: bool,
    /// The start of its latest pane in the stacks, if it is lined up.
    reach: i64,
}

impl<S> Seat<S> {
    #[inline(always)]
    fn partial(&mut self, hot: usize) -> &mut S {
        self.is_in_hot[hot] = true;
        &mut self.partials[hot]
    }

    /// Notes that the key has a record in the pane from `start`, which is joining the stacks.
    #[inline(always)]
    fn enrol(&mut self, id: u32, start: i64, lineup: &mut Lineup) {
        if self.is_lined_up {
            self.reach = self.reach.max(start);
        } else {
            (self.is_lined_up, self.reach) = (true, start);
            lineup.joiners.push((self.stamp, id));
        }
    }

    fn leave(&mut self) {
        self.is_lined_up = false;
        if self.cold == 0 && self.is_in_hot == [false; 2] {
            self.stamp = ABSENT;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct HotPane {
    start: i64,
    /// Zero while it is closed.
    length: u64,
}

impl HotPane {
    #[inline(always)]
    fn contains(self, time: i64) -> bool {
        (time.wrapping_sub(self.start) as u64) < self.length
    }
}

impl<K: Stored, T, C: Clock, F: Fold<T>> SlidingFold<K, T, C, F> {
    #[inline(always)]
    fn fold(&self) -> &F {
        &self.0.function.fold
    }

    #[inline(always)]
    fn absent(&self) -> Seat<F::State> {
        Seat {
            stamp: ABSENT,
            partials: [self.fold().empty(), self.fold().empty()],
            is_in_hot: [false; 2],
            cold: 0,
            is_lined_up: false,
            reach: 0,
        }
    }

    /// The pane of `time`, if an open window holds it. That window is then due in its turn.
    fn open_pane(&self, due: &mut Option<TimeWindow>, time: i64, passed: i64) -> Option<TimeWindow> {
        let first = self.0.windows.first_open(time, passed)?;
        *due = Some(due.map_or(first, |due| due.min(first)));
        Some(self.0.windows.pane(time))
    }

    /// The accumulator for a record whose key is absent or whose pane is not hot, if any window takes it.
    #[inline(never)]
    fn accumulator<'s>(
        &self,
        state: &'s mut State<K, F::State>,
        id: usize,
        (time, passed, stamp): (i64, i64, Stamp),
    ) -> Option<&'s mut F::State> {
        let State { keys, hot, cold, seed, lineup, due, .. } = state;
        let mut which = hot.iter().position(|pane| pane.contains(time));
        // Closing a hot pane looks at every key, which must not cost more than the firing does.
        if which.is_none() && time > passed && keys.len() / 8 <= lineup.members.len() + 8192 {
            which = hot.iter().position(|pane| pane.length == 0);
            if let Some(free) = which {
                let TimeWindow { start, last } = self.open_pane(due, time, passed)?;
                hot[free] = HotPane { start, length: last.abs_diff(start) + 1 };
            }
        }
        if which.is_none() {
            cold.select((time, passed), |time, passed| self.open_pane(due, time, passed))?;
        }
        let seat = keys.value(id);
        seat.stamp = seat.stamp.min(stamp);
        if let Some(which) = which {
            return Some(seat.partial(which));
        }
        let probe = Found::new(id as u32).part().probe();
        let (hash, mut moment) = (probe.hash(seed), Moment::new(time, passed, 0, stamp));
        let entry = cold.find_or_add(probe, hash, &mut moment, || {
            seat.cold += 1;
            self.fold().empty()
        });
        Some(cold.value(entry))
    }

    /// Moves the open panes that start by `time` to the stacks, earliest first.
    fn close_panes(&self, state: &mut State<K, F::State>, time: i64) {
        while let Some((start, which)) = state.first_open().filter(|&(start, _)| start <= time) {
            let State { keys, hot, cold, lineup, stacks, scan, .. } = state;
            let mut entries = stacks.spare();
            if let Some(which) = which {
                hot[which] = HotPane::default();
                let ids = scan.select(keys.entries(), |seat| seat.is_in_hot[which]);
                entries.reserve_exact(ids.len());
                entries.extend(ids.iter().map(|&id| {
                    let seat = keys.value(id as usize);
                    seat.is_in_hot[which] = false;
                    seat.enrol(id, start, lineup);
                    (id, std::mem::replace(&mut seat.partials[which], self.fold().empty()))
                }));
            } else {
                let mut closed = cold.close_ended_by(time).expect("no pane straddles a window's end");
                while let Some((_, id, partial)) = closed.pop() {
                    let (seat, id) = (keys.value(*id.key() as usize), id.into_key());
                    seat.cold -= 1;
                    seat.enrol(id, start, lineup);
                    entries.push((id, partial));
                }
                cold.recycle(closed);
            }
            stacks.push(self.fold(), start, entries, keys.len());
        }
        state.lineup.admit_joiners();
    }

    /// Forgets the window that has fired, and finds the first from `next` on that holds a record.
    fn slide(&self, state: &mut State<K, F::State>, next: Option<TimeWindow>) {
        state.stacks.drop_before(self.fold(), next.map_or(i64::MAX, |next| next.start));
        state.lineup.dismiss_leavers(|id| state.keys.value(id as usize).leave());
        state.due = next.filter(|_| !state.lineup.members.is_empty()).or_else(|| {
            let (start, _) = state.first_open()?;
            self.0.windows.earliest_reaching(start)
        });
    }

    fn fire_panes(
        &self,
        state: &mut State<K, F::State>,
        sweep: Sweep,
        outlet: &mut impl Outlet<Windowed<K::Key, F::Value>>,
    ) -> Flow {
        let Some(passed) = clock::swept(C::DOMAIN, sweep) else { return Ok(()) };
        while let Some(window) = state.due.filter(|window| window.last <= passed) {
            let first = state.emitted.take().unwrap_or_else(|| {
                state.keys.marks.give_up();
                self.close_panes(state, window.last);
                0
            });
            let next = self.0.windows.after(window);
            let (keys, stacks) = (state.keys.entries(), state.stacks.totals());
            let before_next = next.map_or(i64::MAX, |next| next.start - 1);
            let members = &state.lineup.members[..];
            for (place, &(stamp, id)) in (first..).zip(&members[first..]) {
                let firing = Firing::of_sliding(window, stamp, sweep);
                if !outlet.admit(firing.rank) {
                    state.emitted = Some(place);
                    return Ok(());
                }
                let (key, seat) = &keys[id as usize];
                if seat.reach <= before_next {
                    std::hint::cold_path();
                    state.lineup.leavers.push(place);
                }
                let (key, total) = (Lent::Borrowed(key), stacks.of(self.fold(), id));
                self.0.function.finish(key, total, firing, |result, time| outlet.emit(result, time))?;
            }
            self.slide(state, next);
        }
        Ok(())
    }
}

impl<K: Stored, S> State<K, S> {
    /// The start of the earliest open pane, and which of the hot ones it is.
    fn first_open(&self) -> Option<(i64, Option<usize>)> {
        let hot = (0..)
            .zip(&self.hot)
            .filter(|(_, pane)| pane.length > 0)
            .map(|(which, pane)| (pane.start, Some(which)));
        hot.chain(self.cold.first().map(|pane| (pane.start, None))).min()
    }
}

impl<K: Stored, T, C: Clock, F: AddRef<T>> Operator for SlidingFold<K, T, C, F> {
    type Key = K;
    type Input = T;
    type Output = Windowed<K::Key, F::Value>;
    /// For an exact aggregate, and for any other. One of the two stays empty.
    type State = (State<K, F::State>, <PerWindow<K, T, C, F> as Operator>::State);
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = C::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.0.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        let (keys, cold, stacks) = (Table::new(seed), Panes::new(seed), Stacks::new());
        let (hot, lineup, due, emitted, scan) = Default::default();
        (
            State { keys, hot, cold, seed: seed.clone(), stacks, lineup, due, emitted, scan },
            self.0.state(seed),
        )
    }

    #[inline(always)]
    fn prefetch(&self, (state, per_window): &Self::State, sooner: u64, later: u64) {
        if F::EXACT { state.keys.prefetch(sooner, later) } else { self.0.prefetch(per_window, sooner, later) }
    }

    #[inline(always)]
    fn locate(
        &self,
        (state, per_window): &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> usize {
        if !F::EXACT {
            return self.0.locate(per_window, key, hash, moment);
        }
        state.keys.find_or_add(key, hash, || self.absent(), |seat| seat.stamp == ABSENT)
    }

    #[inline(always)]
    fn apply(
        &self,
        (state, per_window): &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(Self::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        if !F::EXACT {
            return self.0.apply(per_window, id, record, moment, emit);
        }
        let time = C::time(moment);
        let (which, seat) = (usize::from(state.hot[1].contains(time)), state.keys.value(id));
        if state.hot[which].contains(time) && seat.stamp != ABSENT {
            self.fold().add(seat.partial(which), record);
            return Ok(None);
        }
        match self.accumulator(state, id, (time, C::passed(moment), moment.stamp())) {
            Some(accumulator) => self.fold().add(accumulator, record),
            None => return Ok((time <= C::passed(moment)).then_some(record)),
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, (state, per_window): &Self::State, domain: Domain) -> i64 {
        if F::EXACT {
            C::deadline(state.due.map(|window| window.last), domain)
        } else {
            self.0.deadline(per_window, domain)
        }
    }

    fn shape(&self) -> String {
        format!("{} {}", self.0.shape(), if F::EXACT { "by pane" } else { "" })
    }

    fn restore(&self, (state, per_window): &mut Self::State, rows: Vec<Row<Self::State>>, reached: Sweep) {
        let (mut windows, mut stacked) = (Vec::new(), Vec::new());
        let passed = clock::passed(C::DOMAIN, reached.watermark, reached.now);
        for Row { key, hash, note, value, .. } in rows {
            let value = value.unwrap_or_else(|| self.fold().empty());
            let (start, stamp, extent) = match note {
                Note::Window(window) => {
                    windows.push((window, (key, hash), value));
                    continue;
                }
                Note::Pane(start, stamp, extent) => (start, stamp, extent),
            };
            let id = state.keys.find_or_add(Moved(key), hash, || self.absent(), |_| false);
            if let Some(extent) = extent {
                state.keys.value(id).stamp = stamp;
                state.keys.value(id).enrol(id as u32, start, &mut state.lineup);
                stacked.push((id as u32, start, extent, value));
            } else if let Some(accumulator) = self.accumulator(state, id, (start, passed, stamp)) {
                self.fold().absorb(accumulator, &value);
            }
        }
        if !stacked.is_empty() {
            state.due = self.0.windows.earliest_reaching(passed.saturating_add(1));
        }
        state.stacks.restore(self.fold(), stacked, state.keys.len());
        state.lineup.admit_joiners();
        per_window.restore(windows);
    }

    fn census(&self, (state, per_window): &mut Self::State, reached: Sweep) -> Census {
        if !F::EXACT {
            return self.0.census(per_window, reached);
        }
        Census::of(state.keys.values().filter(|seat| seat.stamp != ABSENT).map(|_| 1))
    }

    fn fire(
        &self,
        (state, per_window): &mut Self::State,
        sweep: Sweep,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Flow {
        if F::EXACT { self.fire_panes(state, sweep, outlet) } else { self.0.fire(per_window, sweep, outlet) }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub enum Note {
    Window(Placed),
    /// Its start, the stamp of its key, and its extent in the stacks unless it is open.
    Pane(i64, Stamp, Option<Extent>),
}

impl<K: Stored, S: Send> Stock for (State<K, S>, overlapped::State<K, S>) {
    type Key = K;
    type Note = Note;
    type Value = S;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.0.keys.marks, self.1.marks_mut()].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        let (State { keys, hot, cold, stacks, .. }, per_window) = self;
        per_window
            .changed()
            .try_for_each(|(key, window, value)| out.row(key, &Note::Window(window), value, None))?;
        let mut row = |id: usize, start, extent, value: &S| {
            let (key, seat) = &keys.entries()[id];
            if keys.marks.has(id) {
                out.row(key, &Note::Pane(start, seat.stamp, extent), Some(value), None)
            } else {
                Ok(())
            }
        };
        stacks.try_each(|id, start, extent, value| row(id as usize, start, Some(extent), value))?;
        cold.changed()
            .try_for_each(|(pane, _, id, value)| row(*id.key() as usize, pane.start, None, value))?;
        for (id, _, seat) in keys.changed() {
            (0..2)
                .filter(|&which| seat.is_in_hot[which])
                .try_for_each(|which| row(id, hot[which].start, None, &seat.partials[which]))?;
        }
        Ok(())
    }
}
