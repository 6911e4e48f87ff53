//! `sum`, `min` and `max` of a named field.
//!
//! As in Flink, the result is the first record with that one field replaced. An `Option` field stays
//! `None` until some record has a value in it.

use super::fold::{AddRef, Fold, Merge, Peek, Roll, peek_and_roll_by_cloning, peek_by_cloning};
use super::number::{Number, Scalar};
use super::order::{Goal, Ordered};
use crate::Error;
use std::marker::PhantomData;

/// A field of a record.
pub trait Field<T>: Sync {
    type Value;

    fn of<'a>(&self, record: &'a T) -> &'a Self::Value;
    fn of_mut<'a>(&self, record: &'a mut T) -> &'a mut Self::Value;
}

/// The two closures that reach a field which is a `V`.
pub struct Access<V, G, M>(G, M, PhantomData<fn() -> V>);

impl<V, G, M> Access<V, G, M> {
    #[inline(always)]
    pub(super) fn new(get: G, get_mut: M) -> Self {
        Self(get, get_mut, PhantomData)
    }
}

impl<T, V, G: Fn(&T) -> &V + Sync, M: Fn(&mut T) -> &mut V + Sync> Field<T> for Access<V, G, M> {
    type Value = V;

    #[inline(always)]
    fn of<'a>(&self, record: &'a T) -> &'a V {
        (self.0)(record)
    }

    #[inline(always)]
    fn of_mut<'a>(&self, record: &'a mut T) -> &'a mut V {
        (self.1)(record)
    }
}

/// A number that a sum can be written back to.
pub trait NumberField: Number + From<Self::Sum> {}

impl<N: Number + From<N::Sum>> NumberField for N {}

pub struct SumField<F>(pub(super) F);

impl<F> SumField<F> {
    /// Adds `partial`, the sum of some records of which `sample` has a value if any has.
    #[inline(always)]
    fn add_partial<T, N: NumberField>(
        &self,
        (first, total): &mut (T, <N::Sum as Scalar>::Wide),
        sample: N,
        partial: <N::Sum as Scalar>::Wide,
    ) where
        F: Field<T, Value = N>,
    {
        N::Sum::add_wide(total, partial);
        if N::IS_OPTIONAL && sample.term().is_some() {
            *self.0.of_mut(first) = sample;
        }
    }
}

#[inline(always)]
fn widen<N: Number>(value: N) -> <N::Sum as Scalar>::Wide {
    value.term().unwrap_or_default().widen()
}

impl<T: Send, N: NumberField, F: Field<T, Value = N>> Fold<T> for SumField<F> {
    type State = Option<(T, <N::Sum as Scalar>::Wide)>;
    type Value = T;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        None
    }

    #[inline(always)]
    fn add(&self, state: &mut Self::State, record: T) {
        let total = widen(*self.0.of(&record));
        self.merge(state, Some((record, total)));
    }

    #[inline(always)]
    fn finish(&self, state: Self::State) -> Result<Option<T>, Error> {
        let Some((mut first, total)) = state else { return Ok(None) };
        if self.0.of(&first).term().is_some() {
            *self.0.of_mut(&mut first) = N::Sum::narrow(total)?.into();
        }
        Ok(Some(first))
    }
}

impl<T: Send, N: NumberField, F: Field<T, Value = N>> Merge<T> for SumField<F> {
    #[inline(always)]
    fn merge(&self, state: &mut Self::State, later: Self::State) {
        match (state, later) {
            (Some(state), Some((record, total))) => self.add_partial(state, *self.0.of(&record), total),
            (state @ None, later) => *state = later,
            (_, None) => {}
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, N: NumberField, F: Field<T, Value = N>> AddRef<T> for SumField<F> {
    #[inline(always)]
    fn add_ref(&self, state: &mut Self::State, record: &T) {
        let value = *self.0.of(record);
        match state {
            Some(state) => self.add_partial(state, value, widen(value)),
            None => self.add(state, record.clone()),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, N: NumberField, F: Field<T, Value = N>> Peek<T> for SumField<F> {
    peek_by_cloning!();
}

impl<T: Clone + Send, N: NumberField, F: Field<T, Value = N>> Roll<T> for SumField<F> {
    type Running = Option<T>;

    #[inline(always)]
    fn start(&self) -> Option<T> {
        None
    }

    #[inline(always)]
    fn roll(&self, running: &mut Option<T>, record: T) -> Result<Option<T>, Error> {
        match (&mut *running, self.0.of(&record).term()) {
            (Some(first), Some(term)) => {
                let sum = self.0.of_mut(first);
                *sum = sum.term().unwrap_or_default().plus(term)?.into();
            }
            (Some(_), None) => {}
            (None, _) => *running = Some(record),
        }
        Ok(running.clone())
    }
}

pub struct ExtremeField<G, F>(pub(super) G, pub(super) F);

impl<T: Send, G: Goal, F: Field<T, Value: Ordered>> Fold<T> for ExtremeField<G, F> {
    type State = Option<T>;
    type Value = T;

    #[inline(always)]
    fn empty(&self) -> Option<T> {
        None
    }

    #[inline(always)]
    fn add(&self, state: &mut Option<T>, mut record: T) {
        let Some(first) = state else { return *state = Some(record) };
        if G::displaces(self.1.of(&record), self.1.of(first)) {
            std::mem::swap(self.1.of_mut(first), self.1.of_mut(&mut record));
        }
    }

    #[inline(always)]
    fn finish(&self, state: Option<T>) -> Result<Option<T>, Error> {
        Ok(state)
    }
}

impl<T: Send, G: Goal, F: Field<T, Value: Ordered>> Merge<T> for ExtremeField<G, F> {
    #[inline]
    fn merge(&self, state: &mut Option<T>, later: Option<T>) {
        later.into_iter().for_each(|record| self.add(state, record));
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, G: Goal, F: Field<T, Value: Ordered>> AddRef<T> for ExtremeField<G, F> {
    #[inline(always)]
    fn add_ref(&self, state: &mut Option<T>, record: &T) {
        let Some(first) = state else { return *state = Some(record.clone()) };
        if G::displaces(self.1.of(record), self.1.of(first)) {
            self.1.of_mut(first).clone_from(self.1.of(record));
        }
    }
}

peek_and_roll_by_cloning!([T: Clone + Send, G: Goal, F: Field<T, Value: Ordered>] ExtremeField<G, F>);
