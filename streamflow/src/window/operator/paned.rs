//! Windows that do not overlap and fire once: tumbling windows, calendar days and `at_end`.
//!
//! Each open window has a table of its own, which is given up whole when it closes. So there is no
//! timer and no removal per key, and a record finds its window by comparison, not division.

use super::Over;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Sweep};
use crate::state::{Closed, Excerpt, Listing, Marks, Panes, Row, Stock};
use crate::window::assign::Tiling;
use crate::window::clock::{self, Clock};
use crate::window::function::{Firing, Function, Lent};
use crate::window::{Placed, TimeWindow};
use std::marker::PhantomData;

pub struct Paned<K, T, A, F> {
    windows: A,
    function: F,
    over: Over<K, T>,
}

impl<K, T, A, F> Paned<K, T, A, F> {
    #[inline(always)]
    pub(crate) fn new(windows: A, function: F) -> Self {
        Self { windows, function, over: PhantomData }
    }
}

pub struct State<K, C> {
    panes: Panes<K, C>,
    /// The window whose firing the outlet has interrupted.
    closing: Option<Closed<K, C>>,
    /// All that a letter holds. They stay when they have been absorbed, for their memory.
    excerpts: Vec<Excerpt<K, C>>,
}

impl<K: Stored, T, A: Tiling, F: Function<K, T>> Operator for Paned<K, T, A, F> {
    type Key = K;
    type Input = T;
    type Output = F::Output;
    type State = State<K, F::Contents>;
    /// The key's id in the current pane, or `None` for a late record.
    type Slot = Option<usize>;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = A::Clock::AWAITS_WATERMARK;
    const COMBINES: bool = F::IS_EXACT;

    fn check(&self) -> Flow {
        self.windows.check()
    }

    fn reads_clock(&self) -> bool {
        A::Clock::DOMAIN == Domain::Processing
    }

    fn state(&self, seed: &Seed) -> Self::State {
        State { panes: Panes::new(seed), closing: None, excerpts: Vec::new() }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.panes.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> Self::Slot {
        let (time, passed) = (A::Clock::time(moment), A::Clock::passed(moment));
        state.panes.select((time, passed), |time, passed| self.windows.open_tile(time, passed))?;
        Some(state.panes.find_or_add(key, hash, moment, || self.function.empty()))
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        slot: Self::Slot,
        record: T,
        moment: &mut Moment,
        _: impl FnMut(F::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        let Some(id) = slot else { return Ok(Some(record)) };
        self.function.add(state.panes.value(id), record, moment.time);
        Ok(None)
    }

    fn seal(&self, draft: &mut Self::State, time: i64, letter: &mut Self::State, partitions: usize) {
        draft.panes.move_ended_by(time, &mut letter.excerpts, partitions);
    }

    fn absorb(
        &self,
        state: &mut Self::State,
        letter: &mut Self::State,
        partition: usize,
        reached: Sweep,
    ) -> u64 {
        let passed = clock::passed(A::Clock::DOMAIN, reached.watermark, reached.now);
        let mut late = 0;
        for excerpt in &mut letter.excerpts {
            if excerpt.span.last <= passed {
                late += excerpt.discard(partition);
            } else {
                state.panes.absorb(excerpt, partition, |sum, part| self.function.absorb(sum, part));
            }
        }
        late
    }

    #[cfg(feature = "cluster")]
    fn export(
        &self,
        draft: &mut Self::State,
        time: i64,
        mut send: impl FnMut((&K, &F::Contents, u64), crate::operator::Stamp) -> Flow,
    ) -> Flow {
        while let Some(mut closed) = draft.panes.close_ended_by(time) {
            let (first, mut records) = (closed.next_stamp().unwrap_or(0), closed.records());
            while let Some((_, key, contents)) = closed.pop() {
                send((&key, &contents, std::mem::take(&mut records)), first)?;
            }
            draft.panes.recycle(closed);
        }
        Ok(())
    }

    #[cfg(feature = "cluster")]
    #[inline]
    fn import(&self, state: &mut Self::State, slot: Self::Slot, partial: &F::Contents) -> bool {
        slot.map(|id| self.function.absorb(state.panes.value(id), partial)).is_some()
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        A::Clock::deadline(state.panes.first_end(), domain)
    }

    fn shape(&self) -> String {
        format!("{} {}", self.windows.shape(), self.function.shape())
    }

    fn restore(&self, state: &mut Self::State, mut rows: Vec<Row<Self::State>>, _: Sweep) {
        rows.sort_by_key(|row| row.note);
        for Row { key, hash, note: (start, last, stamp), value, .. } in rows {
            state.panes.restore(
                TimeWindow { start, last },
                stamp,
                (key, hash),
                value.unwrap_or_else(|| self.function.empty()),
            );
        }
    }

    fn census(&self, state: &mut Self::State, _: Sweep) -> Census {
        state.panes.census()
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<F::Output>) -> Flow {
        let Some(passed) = clock::swept(A::Clock::DOMAIN, sweep) else { return Ok(()) };
        while let Some(mut closed) = state.closing.take().or_else(|| state.panes.close_ended_by(passed)) {
            while let Some(stamp) = closed.next_stamp() {
                let firing = Firing::at_end(closed.span, stamp, sweep);
                if !outlet.admit(firing.rank) {
                    state.closing = Some(closed);
                    return Ok(());
                }
                let (_, key, contents) = closed.pop().expect("each stamp has an entry");
                self.function
                    .finish(Lent::Given(key), contents, firing, |result, time| outlet.emit(result, time))?;
            }
            state.panes.recycle(closed);
        }
        Ok(())
    }
}

impl<K: Stored, C: Send> Stock for State<K, C> {
    type Key = K;
    type Note = Placed;
    type Value = C;
    type Other = ();

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        self.panes.marks()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.panes.changed().try_for_each(|(window, stamp, key, contents)| {
            out.row(key, &(window.start, window.last, stamp), Some(contents), None)
        })
    }

    fn scope(&(start, ..): &Placed) -> i64 {
        start
    }
}
