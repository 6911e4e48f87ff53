//! An aggregate over sliding windows that fire once.
//!
//! An exact aggregate is updated once per record, in the record's *pane*: the stretch between two
//! window edges. Panes move to the [`Stacks`] as windows close. Any other aggregate depends on the
//! order of its records, so [`Overlapped`] updates it in each window.
//!
//! Two open panes at a time are *hot*: their accumulators lie in an array by key id. The rest have
//! tables of their own. Which are hot depends on the other keys, so it must not show in results.

use super::Overlapped;
use super::hot_pane::HotPane;
use super::stacks::Stacks;
use crate::aggregate::fold::{AddRef, Fold};
use crate::error::{Error, Flow};
use crate::key::{ByValue, Found, KeyOf, Part, Probe, Seed, Stored};
use crate::operator::{Domain, Moment, Operator, Outlet, Stamp, Sweep};
use crate::state::{Panes, Table};
use crate::window::clock::{self, Clock};
use crate::window::function::{Firing, Folding, Function, InWindow, Lent, Take};
use crate::window::{TimeWindow, Windowed};

type PerWindow<K, T, C, F> = Overlapped<K, T, C, Folding<F, InWindow, Take>>;

pub struct SlidingFold<K, T, C, F>(pub(crate) PerWindow<K, T, C, F>);

/// The stamp of a key that has no record in any open window.
const ABSENT: Stamp = Stamp::MAX;

pub struct State<K, S> {
    /// Each key's stamp: that of its first record since it was last `ABSENT`.
    keys: Table<K, Stamp>,
    /// By key id.
    seats: Vec<Seat>,
    hot: [HotPane<S>; 2],
    cold: Panes<KeyOf<u32>, S>,
    seed: Seed,
    stacks: Stacks<S>,
    /// The stamps and ids of the keys that have records in the stacks, in order.
    roster: Vec<(Stamp, u32)>,
    /// The next window that holds a record.
    due: Option<TimeWindow>,
    /// How many of its keys have been emitted, once it has begun to fire.
    emitted: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Seat {
    /// The start of the key's latest pane in the stacks, if it is on the roster.
    reach: i64,
    is_on_roster: bool,
    /// How many cold panes hold the key.
    cold: u32,
}

impl<K: Stored, T, C: Clock, F: Fold<T>> SlidingFold<K, T, C, F> {
    #[inline(always)]
    fn fold(&self) -> &F {
        &self.0.function.fold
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
        let State { keys, seats, hot, cold, seed, roster, due, .. } = state;
        let empty = || self.fold().empty();
        seats.resize(keys.len(), Seat::default());
        let mut which = hot.iter().position(|pane| pane.contains(time));
        // Closing a hot pane looks at every id, which must not cost more than the firing does.
        if which.is_none() && time > passed && keys.len() / 64 <= roster.len() + 1024 {
            which = hot.iter().position(|pane| pane.start().is_none());
            if let Some(free) = which {
                hot[free].open(self.open_pane(due, time, passed)?);
            }
        }
        let accumulator = if let Some(which) = which {
            hot[which].reserve(keys.len(), empty);
            hot[which].touch(id)?
        } else {
            cold.select((time, passed), |time, passed| self.open_pane(due, time, passed))?;
            let probe = Found::new(id as u32).part().probe();
            let (hash, mut moment) = (probe.hash(seed), Moment::new(time, passed, 0, stamp));
            let entry = cold.find_or_add(probe, hash, &mut moment, || {
                seats[id].cold += 1;
                empty()
            });
            cold.value(entry)
        };
        *keys.value(id) = stamp.min(*keys.value(id));
        Some(accumulator)
    }

    /// Moves the open panes that start by `time` to the stacks, earliest first.
    fn close_panes(&self, state: &mut State<K, F::State>, time: i64) {
        let settled = state.roster.len();
        while let Some((start, hot)) = state.first_open().filter(|&(start, _)| start <= time) {
            let State { keys, seats, roster, stacks, .. } = state;
            let mut entries = stacks.spare();
            if let Some(which) = hot {
                state.hot[which].close(&mut entries, || self.fold().empty());
            } else {
                let mut closed = state.cold.close_ended_by(time).expect("no pane straddles a window's end");
                while let Some((_, id, partial)) = closed.pop() {
                    seats[*id.key() as usize].cold -= 1;
                    entries.push((id.into_key(), partial));
                }
                state.cold.recycle(closed);
            }
            for &(id, _) in &entries {
                let seat = &mut seats[id as usize];
                if std::mem::replace(&mut seat.is_on_roster, true) {
                    seat.reach = seat.reach.max(start);
                } else {
                    seat.reach = start;
                    roster.push((*keys.value(id as usize), id));
                }
            }
            stacks.push(self.fold(), start, entries, seats.len());
        }
        if state.roster.len() > settled {
            state.roster.sort();
        }
    }

    /// Forgets `window`, which has fired, and finds the next.
    fn slide(&self, state: &mut State<K, F::State>, window: TimeWindow) {
        let next = self.0.windows.after(window);
        state.stacks.drop_before(self.fold(), next.map_or(i64::MAX, |next| next.start));
        state.roster.retain(|&(_, id)| {
            let (id, seat) = (id as usize, &mut state.seats[id as usize]);
            seat.is_on_roster = next.is_some_and(|next| seat.reach >= next.start);
            if !seat.is_on_roster && seat.cold == 0 && !state.hot.iter().any(|pane| pane.holds(id)) {
                *state.keys.value(id) = ABSENT;
            }
            seat.is_on_roster
        });
        state.due = next.filter(|_| !state.roster.is_empty()).or_else(|| {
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
                self.close_panes(state, window.last);
                0
            });
            let State { keys, stacks, roster, .. } = state;
            for (emitted, &(stamp, id)) in roster.iter().enumerate().skip(first) {
                let firing = Firing::of_sliding(window, stamp, sweep);
                if !outlet.admit(firing.rank) {
                    state.emitted = Some(emitted);
                    return Ok(());
                }
                let (key, total) = (Lent::Borrowed(keys.entry(id as usize).0), stacks.total(self.fold(), id));
                self.0.function.finish(key, total, firing, |result, time| outlet.emit(result, time))?;
            }
            self.slide(state, window);
        }
        Ok(())
    }
}

impl<K: Stored, S> State<K, S> {
    /// The start of the earliest open pane, and which of the hot ones it is.
    fn first_open(&self) -> Option<(i64, Option<usize>)> {
        let hot = (0..).zip(&self.hot).filter_map(|(which, pane)| Some((pane.start()?, Some(which))));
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
        let (hot, (seats, roster, due, emitted)) = ([HotPane::new(), HotPane::new()], Default::default());
        (
            State { keys, seats, hot, cold, seed: seed.clone(), stacks, roster, due, emitted },
            self.0.state(seed),
        )
    }

    #[inline(always)]
    fn prefetch(&self, (state, per_window): &Self::State, sooner: u64, later: u64) {
        if F::EXACT {
            state.keys.prefetch_with(sooner, later, |id| state.hot.iter().for_each(|pane| pane.prefetch(id)))
        } else {
            self.0.prefetch(per_window, sooner, later)
        }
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
        state.keys.find_or_add(key, hash, || ABSENT, |&stamp| stamp == ABSENT)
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
        let pane = &mut state.hot[usize::from(state.hot[1].contains(time))];
        if pane.contains(time)
            && *state.keys.value(id) != ABSENT
            && let Some(accumulator) = pane.touch(id)
        {
            self.fold().add(accumulator, record);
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

    fn fire(
        &self,
        (state, per_window): &mut Self::State,
        sweep: Sweep,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Flow {
        if F::EXACT { self.fire_panes(state, sweep, outlet) } else { self.0.fire(per_window, sweep, outlet) }
    }
}
