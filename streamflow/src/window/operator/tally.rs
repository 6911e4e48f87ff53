//! What a key keeps of its recent records under a count window.
//!
//! A key's windows end after each `every` records and hold the `size` before that. `pending` counts
//! the records since the last end, so it is below `every` in a firing only for the remainder.

use crate::aggregate::fold::{AddRef, Peek};
use crate::cpu;
use crate::error::Flow;
use crate::key::Stored;
use crate::operator::NO_TIME;
use crate::window::SlidingCount;
use crate::window::function::{Firing, Folding, Function, Label, Lent, Replay, Take, Unlimited};
use std::collections::VecDeque;

pub trait Tally<K: Stored, T>: Sync {
    /// After a firing of windows that do not overlap, it is as good as new.
    type Recent: Send;
    type Output;

    /// For `Operator::shape`: the settings that `Recent` depends on.
    fn shape(&self) -> String {
        String::new()
    }

    fn empty(&self) -> Self::Recent;

    /// Starts loading what `recent` points to.
    #[inline(always)]
    fn prefetch(_recent: &Self::Recent) {}

    /// Adds the record that comes after `pending` others.
    fn push(&self, windows: SlidingCount, recent: &mut Self::Recent, pending: usize, record: T);

    /// Emits the results of the key's next window.
    fn fire(
        &self,
        windows: SlidingCount,
        key: &K,
        recent: &mut Self::Recent,
        pending: usize,
        firing: Firing,
        emit: impl FnMut(Self::Output, i64) -> Flow,
    ) -> Flow;
}

/// The contents of the one open window, for back-to-back windows.
pub struct Single<F>(pub(crate) F);

impl<K: Stored, T, F: Function<K, T>> Tally<K, T> for Single<F> {
    type Recent = F::Contents;
    type Output = F::Output;

    fn shape(&self) -> String {
        self.0.shape()
    }

    #[inline(always)]
    fn empty(&self) -> F::Contents {
        self.0.empty()
    }

    #[inline(always)]
    fn push(&self, _: SlidingCount, contents: &mut F::Contents, _: usize, record: T) {
        self.0.add(contents, record, NO_TIME);
    }

    #[inline]
    fn fire(
        &self,
        _: SlidingCount,
        key: &K,
        contents: &mut F::Contents,
        _: usize,
        firing: Firing,
        emit: impl FnMut(F::Output, i64) -> Flow,
    ) -> Flow {
        self.0.finish(Lent::Borrowed(key), std::mem::replace(contents, self.0.empty()), firing, emit)
    }
}

/// The last records themselves, once each, for a function that needs them all.
pub struct Buffered<F>(pub(crate) F);

impl<K: Stored, T: Send, F: Replay<K, T>> Tally<K, T> for Buffered<F> {
    type Recent = Vec<T>;
    type Output = F::Output;

    #[inline]
    fn empty(&self) -> Vec<T> {
        Vec::new()
    }

    #[inline]
    fn push(&self, windows: SlidingCount, records: &mut Vec<T>, _: usize, record: T) {
        if records.len() / 2 >= windows.size {
            records.drain(..records.len() - windows.size);
        }
        records.push(record);
    }

    fn fire(
        &self,
        windows: SlidingCount,
        key: &K,
        records: &mut Vec<T>,
        pending: usize,
        firing: Firing,
        emit: impl FnMut(F::Output, i64) -> Flow,
    ) -> Flow {
        let held = windows.size.saturating_sub(windows.every - pending).min(records.len());
        if held > 0 {
            self.0.replay(key, &records[records.len() - held..], firing, None, &mut Unlimited(emit))?;
        }
        if !windows.overlap() {
            records.clear();
        }
        Ok(())
    }
}

/// One accumulator per open window. The windows that reach back to the key's first record share one.
///
/// An exact aggregate updates only the newest, and the others form a two-stacks queue.
pub struct Staggered<F>(pub(crate) F);

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Accumulators<S> {
    /// Oldest first.
    open: VecDeque<S>,
    seen: u64,
    /// For an exact aggregate: each of this many oldest accumulators includes the later ones among them.
    front: usize,
    /// For an exact aggregate: the total of those between the front and the newest.
    back: S,
}

impl<K: Stored, T, F: AddRef<T> + Peek<T>, L: Label<K, F::Value>> Tally<K, T>
    for Staggered<Folding<F, L, Take>>
{
    type Recent = Accumulators<F::State>;
    type Output = L::Output;

    fn shape(&self) -> String {
        format!("{} {}", self.0.fold.shape(), if F::EXACT { "by pane" } else { "" })
    }

    #[inline]
    fn empty(&self) -> Self::Recent {
        Accumulators { open: VecDeque::new(), seen: 0, front: 0, back: self.0.fold.empty() }
    }

    #[inline(always)]
    fn prefetch(Accumulators { open, .. }: &Self::Recent) {
        [open.front(), open.back()].into_iter().flatten().for_each(|end| cpu::prefetch_lines(end, cpu::LINE));
    }

    #[inline]
    fn push(&self, windows: SlidingCount, recent: &mut Self::Recent, pending: usize, record: T) {
        let (fold, Accumulators { open, seen, back, .. }) = (&self.0.fold, recent);
        if pending == windows.phase || (*seen == 0 && windows.overlap()) {
            if let Some(newest) = open.back().filter(|_| F::EXACT) {
                fold.absorb(back, newest);
            }
            open.push_back(fold.empty());
        }
        *seen += 1;
        let mut open = open.iter_mut();
        let Some(newest) = open.next_back() else { return };
        if !F::EXACT {
            open.for_each(|state| fold.add_ref(state, &record));
        }
        fold.add(newest, record);
    }

    #[inline]
    fn fire(
        &self,
        windows: SlidingCount,
        key: &K,
        recent: &mut Self::Recent,
        _: usize,
        firing: Firing,
        emit: impl FnMut(L::Output, i64) -> Flow,
    ) -> Flow {
        let (fold, Accumulators { open, seen, front, back }) = (&self.0.fold, recent);
        let (Some(oldest), Some(newest)) = (open.front(), open.back()) else { return Ok(()) };
        let value = if F::EXACT {
            let mut total = fold.empty();
            let parts = [(*front > 0).then_some(oldest), Some(back), Some(newest)];
            parts.into_iter().flatten().for_each(|part| fold.absorb(&mut total, part));
            fold.finish(total)?
        } else {
            fold.peek(oldest)?
        };
        if seen.saturating_add(windows.every as u64) > windows.size as u64 {
            if F::EXACT && *front == 0 {
                (*front, *back) = (open.len() - 1, fold.empty());
                open.range_mut(..*front).rev().reduce(|later, state| {
                    fold.absorb(state, later);
                    state
                });
            }
            *front = front.saturating_sub(1);
            open.pop_front();
        }
        L::emit(Lent::Borrowed(key), firing.window, value, emit)
    }
}
