//! `at_end` on a stream with no key: one accumulator, and no table.
//!
//! In a staged round, each thread adds to an accumulator of its own if the aggregate is exact.
//! Otherwise the records go to the tail, and are added in order.

use super::ledger::Gate;
use super::{END, Type};
use crate::aggregate::fold::Fold;
use crate::blame;
use crate::error::Flow;
use crate::runtime::plan::Wiring;
use crate::runtime::round::Round;
use crate::time::clock::Tide;
use std::sync::{Mutex, PoisonError};

/// An aggregate of records of type `T`, with its label.
pub struct Folding<T, F> {
    step: &'static str,
    fold: F,
    _records: Type<T>,
}

impl<T, F: Fold<T>> Folding<T, F> {
    pub fn new(records: Type<T>, step: &'static str, fold: F) -> Self {
        Self { step, fold, _records: records }
    }

    #[inline(always)]
    fn add(&self, state: &mut F::State, record: T) {
        blame::watch(
            self.step,
            #[inline(always)]
            || self.fold.add(state, record),
        );
    }
}

/// `None` until the first round.
pub struct Total<S>(Option<(S, Gate)>);

impl<S> Total<S> {
    pub fn empty() -> Self {
        Self(None)
    }

    #[inline]
    pub fn begin<T>(
        &mut self,
        folding: &Folding<T, impl Fold<T, State = S>>,
        wiring: &Wiring,
        round: &mut Round,
    ) {
        self.0.get_or_insert_with(|| {
            round.note_shape(wiring, || folding.fold.shape());
            (blame::watch(wiring.step, || folding.fold.empty()), Gate::new(wiring.clocks))
        });
    }

    pub(super) fn parts(&mut self) -> &mut (S, Gate) {
        self.0.as_mut().expect("a job is checked before it is saved or restored")
    }

    #[inline(always)]
    pub fn add<T>(&mut self, folding: &Folding<T, impl Fold<T, State = S>>, record: T) {
        if let Some((state, _)) = &mut self.0 {
            folding.add(state, record);
        }
    }

    /// Adds what the threads have deposited.
    pub fn collect<T>(&mut self, folding: &Folding<T, impl Fold<T, State = S>>, deposits: &Deposits<S>) {
        if let (Some((state, _)), Some(partial)) = (&mut self.0, deposits.take()) {
            folding.fold.absorb(state, &partial);
        }
    }

    /// Emits the result, if the tide ends the input.
    #[inline]
    pub fn advance<T, F: Fold<T, State = S>>(
        &mut self,
        step: &'static str,
        Folding { fold, .. }: &Folding<T, F>,
        tide: &Tide,
        emit: impl FnOnce(F::Value, i64) -> Flow,
    ) -> Flow {
        let Some((state, gate)) = self.0.as_mut().filter(|_| tide.is_end()) else { return Ok(()) };
        if !gate.is_raised_by(tide) {
            return Ok(());
        }
        let value = blame::attempt(step, || fold.finish(std::mem::replace(state, fold.empty())))?;
        value.map_or(Ok(()), |value| emit(value, END))
    }
}

/// One thread's accumulator, which an aggregate that is not exact does without.
pub struct Subtotal<S>(Option<S>);

impl<S> Subtotal<S> {
    #[inline(always)]
    pub fn new<T, F: Fold<T, State = S>>(folding: &Folding<T, F>) -> Self {
        Self(F::EXACT.then(|| folding.fold.empty()))
    }

    /// Returns the record if it has to go to the tail.
    #[inline(always)]
    pub fn add<T, F: Fold<T, State = S>>(&mut self, folding: &Folding<T, F>, record: T) -> Option<T> {
        if !F::EXACT {
            return Some(record);
        }
        if let Some(state) = &mut self.0 {
            folding.add(state, record);
        }
        None
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<S> {
        self.0.take()
    }
}

/// The sum of a round's subtotals.
pub struct Deposits<S>(Mutex<Option<S>>);

impl<S> Deposits<S> {
    #[cfg(feature = "cluster")]
    pub fn of(subtotal: S) -> Self {
        Self(Mutex::new(Some(subtotal)))
    }

    pub(crate) fn take(&self) -> Option<S> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn new<T>(_: &Folding<T, impl Fold<T, State = S>>) -> Self {
        Self(Mutex::new(None))
    }

    #[inline(never)]
    pub fn add<T>(&self, folding: &Folding<T, impl Fold<T, State = S>>, subtotal: Option<S>) {
        let Some(partial) = subtotal else { return };
        match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(sum) => folding.fold.absorb(sum, &partial),
            none => *none = Some(partial),
        }
    }
}
