//! An aggregate over sliding windows that fire once.
//!
//! An exact aggregate is updated once per record, in the record's *pane*: the stretch between two
//! window edges. Panes move to the [`Stacks`] as windows close. Any other aggregate depends on the
//! order of its records, so [`General`] updates it in each window.
//!
//! Two open panes at a time are *hot*: their accumulators lie in the keys' table entries. The rest
//! have tables of their own. Which are hot depends on the other keys, so it must not show in results.

use super::General;
use super::stacks::{Entries, Stacks};
use crate::aggregate::fold::{AddRef, Fold};
use crate::error::{Error, Flow};
use crate::key::{ByValue, Found, KeyOf, Part, Probe, Seed, Stored};
use crate::operator::{Domain, Moment, Operator, Outlet, Rank, Stamp, Sweep};
use crate::state::{Panes, Table};
use crate::window::clock::{self, Clock};
use crate::window::function::{Folding, InWindow, Label, Lent, Take};
use crate::window::{EndTrigger, Sliding, TimeWindow, Windowed};

type PerWindow<K, T, C, F> = General<'static, K, T, Sliding<C>, EndTrigger, Folding<F, InWindow, Take>>;

pub struct SlidingFold<K, T, C, F>(pub(crate) PerWindow<K, T, C, F>);

pub struct State<K, S> {
    keys: Table<K, Entry<S>>,
    hot: [Hot; 2],
    cold: Panes<KeyOf<u32>, S>,
    seed: Seed,
    stacks: Stacks<S>,
    roster: Roster,
    /// The next window that holds a record.
    due: Option<TimeWindow>,
    /// How many of its keys have been emitted, once it has begun to fire.
    emitted: Option<usize>,
}

struct Entry<S> {
    hot: [S; 2],
    is_in_hot: [bool; 2],
    /// How many cold panes mention the key, plus one if the roster does.
    holds: u32,
}

#[derive(Default)]
struct Hot {
    start: i64,
    /// Zero while it is free.
    length: u64,
    /// Its keys' ids, with the stamps of their first records.
    arrivals: Vec<(u32, Stamp)>,
}

impl Hot {
    #[inline(always)]
    fn contains(&self, time: i64) -> bool {
        (time.wrapping_sub(self.start) as u64) < self.length
    }
}

/// The keys that have records in the stacks. A key keeps its place while it is in every window.
#[derive(Default)]
struct Roster {
    /// Stamps and ids. The first `settled` are in order; the others have joined for this window.
    members: Vec<(Stamp, u32)>,
    settled: usize,
    /// By key id.
    seats: Vec<Seat>,
}

#[derive(Clone, Copy, Default)]
struct Seat {
    /// The start of the key's latest pane.
    reach: i64,
    /// Zero off the roster. If above `settled`, one more than the key's index in `members`.
    number: usize,
}

impl Roster {
    /// Notes that a key is in the pane at `start` since `stamp`. Returns whether it has just joined.
    #[inline(always)]
    fn note(&mut self, id: u32, start: i64, stamp: Stamp) -> bool {
        let seat = &mut self.seats[id as usize];
        if seat.number == 0 {
            self.members.push((stamp, id));
            *seat = Seat { reach: start, number: self.members.len() };
            return true;
        }
        seat.reach = seat.reach.max(start);
        if seat.number > self.settled {
            let (first, _) = &mut self.members[seat.number - 1];
            *first = stamp.min(*first);
        }
        false
    }

    fn settle(&mut self) {
        if self.settled < self.members.len() {
            self.members[self.settled..].iter().for_each(|&(_, id)| self.seats[id as usize].number = 1);
            self.members.sort();
        }
    }

    /// Removes the keys that have no pane from `start` on, or all of them.
    fn retire(&mut self, start: Option<i64>, mut release: impl FnMut(u32)) {
        self.members.retain(|&(_, id)| {
            let seat = &mut self.seats[id as usize];
            let stays = start.is_some_and(|start| seat.reach >= start);
            if !stays {
                seat.number = 0;
                release(id);
            }
            stays
        });
        self.settled = self.members.len();
    }
}

impl<K: Stored, T, C: Clock, F: Fold<T>> SlidingFold<K, T, C, F> {
    #[inline(always)]
    fn fold(&self) -> &F {
        &self.0.function.fold
    }

    /// The pane of `time`, if an open window holds it. That window is then due in its turn.
    fn open_pane(&self, due: &mut Option<TimeWindow>, time: i64, passed: i64) -> Option<TimeWindow> {
        let first = self.0.windows.earliest_reaching(time.max(passed.saturating_add(1)));
        let first = first.filter(|first| first.start <= time)?;
        *due = Some(due.map_or(first, |due| due.min(first)));
        Some(self.0.windows.pane(time))
    }

    /// The accumulator for a record that is in no hot pane, if any window takes it.
    #[inline(never)]
    fn accumulator_elsewhere<'s>(
        &self,
        state: &'s mut State<K, F::State>,
        id: usize,
        mut moment: Moment,
    ) -> Option<&'s mut F::State> {
        let State { keys, hot, cold, seed, due, .. } = state;
        let (time, passed, entry) = (C::time(&moment), C::passed(&moment), keys.value(id));
        if let Some(free) = hot.iter().position(|hot| hot.length == 0).filter(|_| time > passed) {
            let pane = self.open_pane(due, time, passed)?;
            (hot[free].start, hot[free].length) = (pane.start, pane.last.abs_diff(pane.start) + 1);
            hot[free].arrivals.push((id as u32, moment.stamp()));
            entry.is_in_hot[free] = true;
            return Some(&mut entry.hot[free]);
        }
        let pane = cold.pane_of(time, || self.open_pane(due, time, passed))?;
        let probe = Found::new(id as u32).part().probe();
        let hash = probe.hash(seed);
        let id = cold.find_or_add(pane, probe, hash, &mut moment, || {
            entry.holds += 1;
            self.fold().empty()
        });
        Some(cold.value(pane, id))
    }

    /// Moves the open panes that start by `time` to the stacks, earliest first.
    fn close_panes(&self, state: &mut State<K, F::State>, time: i64) {
        state.roster.seats.resize(state.keys.len(), Seat::default());
        while let Some((start, hot)) = state.first_open().filter(|&(start, _)| start <= time) {
            let State { keys, roster, stacks, .. } = state;
            let mut entries: Entries<F::State> = stacks.spare();
            if let Some(which) = hot {
                state.hot[which].length = 0;
                entries.extend(state.hot[which].arrivals.drain(..).map(|(id, stamp)| {
                    let entry = keys.value(id as usize);
                    entry.is_in_hot[which] = false;
                    entry.holds += u32::from(roster.note(id, start, stamp));
                    (id, std::mem::replace(&mut entry.hot[which], self.fold().empty()))
                }));
            } else {
                let mut closed = state.cold.close_ended_by(time).expect("no pane straddles a window's end");
                while let Some((stamp, id, partial)) = closed.pop() {
                    let id = id.into_key();
                    keys.value(id as usize).holds -= u32::from(!roster.note(id, start, stamp));
                    entries.push((id, partial));
                }
                state.cold.recycle(closed);
            }
            stacks.push(self.fold(), start, entries, keys.len());
        }
        state.roster.settle();
    }

    fn fire_panes(
        &self,
        state: &mut State<K, F::State>,
        passed: i64,
        outlet: &mut impl Outlet<Windowed<K::Key, F::Value>>,
    ) -> Flow {
        while let Some(window) = state.due.filter(|window| window.last <= passed) {
            let first = state.emitted.take().unwrap_or_else(|| {
                self.close_panes(state, window.last);
                0
            });
            let State { keys, stacks, roster, .. } = state;
            for (emitted, &(stamp, id)) in roster.members.iter().enumerate().skip(first) {
                // By its start, since the windows at the end of time all have the same last millisecond.
                if !outlet.admit(Rank { time: window.start, stamp }) {
                    state.emitted = Some(emitted);
                    return Ok(());
                }
                let value = self.fold().finish(stacks.total(self.fold(), id))?;
                let key = Lent::Borrowed(keys.entry(id as usize).0);
                InWindow::emit(key, window, value, |result, time| outlet.emit(result, time))?;
            }

            let next = self.0.windows.after(window);
            roster.retire(next.map(|next| next.start), |id| keys.value(id as usize).holds -= 1);
            stacks.drop_before(self.fold(), next.map_or(i64::MAX, |next| next.start));
            state.due = next.filter(|_| !roster.members.is_empty()).or_else(|| {
                let (start, _) = state.first_open()?;
                self.0.windows.earliest_reaching(start)
            });
        }
        Ok(())
    }
}

impl<K: Stored, S> State<K, S> {
    /// The start of the earliest open pane, and which of the hot ones it is.
    fn first_open(&self) -> Option<(i64, Option<usize>)> {
        let hot = self.hot.iter().enumerate().filter(|(_, hot)| hot.length > 0);
        let cold = self.cold.first().map(|pane| (pane.start, None));
        hot.map(|(which, hot)| (hot.start, Some(which))).chain(cold).min()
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
        let (hot, roster, due, emitted) = Default::default();
        (State { keys, hot, cold, seed: seed.clone(), stacks, roster, due, emitted }, self.0.state(seed))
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
        let make =
            || Entry { hot: [self.fold().empty(), self.fold().empty()], is_in_hot: [false; 2], holds: 0 };
        state.keys.find_or_add(key, hash, make, |entry| entry.is_in_hot == [false; 2] && entry.holds == 0)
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
        let (time, stamp) = (C::time(moment), moment.stamp());
        let which = usize::from(state.hot[1].contains(time));
        let hot = &mut state.hot[which];
        if hot.contains(time) {
            let entry = state.keys.value(id);
            // Whether the key is new to the pane cannot be predicted, so this does not branch on it.
            let is_known = std::mem::replace(&mut entry.is_in_hot[which], true);
            hot.arrivals.push((id as u32, stamp));
            hot.arrivals.truncate(hot.arrivals.len() - usize::from(is_known));
            self.fold().add(&mut entry.hot[which], record);
            return Ok(None);
        }
        // A copy, so that the caller's can stay in registers.
        let copy = Moment::new(moment.time, moment.watermark, moment.now, stamp);
        match self.accumulator_elsewhere(state, id, copy) {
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

    fn fire(
        &self,
        (state, per_window): &mut Self::State,
        sweep: Sweep,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Flow {
        if F::EXACT {
            clock::swept(C::DOMAIN, sweep).map_or(Ok(()), |passed| self.fire_panes(state, passed, outlet))
        } else {
            self.0.fire(per_window, sweep, outlet)
        }
    }
}
