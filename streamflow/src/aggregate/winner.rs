//! `min_by` and `max_by`, which keep the whole record that wins.
//!
//! A closure runs once for each record, and its result is kept beside the winner. A field is compared
//! where it lies.

use super::fold::{AddRef, Fold, Merge, Peek, Roll, roll_by_peeking};
use super::order::{Goal, Ordered};
use crate::Error;
use std::marker::PhantomData;

/// What records are compared by.
pub trait Measure<T>: Sync {
    type Value: Ordered;
    /// What is kept beside a record, so that it can be compared again.
    type Note: Send;

    fn note(&self, record: &T) -> Self::Note;
    fn value<'a>(&self, record: &'a T, note: &'a Self::Note) -> &'a Self::Value;
}

pub struct Computed<F>(pub(super) F);

impl<T, V: Ordered, F: Fn(&T) -> V + Sync> Measure<T> for Computed<F> {
    type Value = V;
    type Note = V;

    #[inline(always)]
    fn note(&self, record: &T) -> V {
        (self.0)(record)
    }

    #[inline(always)]
    fn value<'a>(&self, _: &'a T, note: &'a V) -> &'a V {
        note
    }
}

pub struct InField<V, F>(pub(super) F, pub(super) PhantomData<fn() -> V>);

impl<T, V: Ordered, F: Fn(&T) -> &V + Sync> Measure<T> for InField<V, F> {
    type Value = V;
    type Note = ();

    #[inline(always)]
    fn note(&self, _: &T) {}

    #[inline(always)]
    fn value<'a>(&self, record: &'a T, (): &'a ()) -> &'a V {
        (self.0)(record)
    }
}

pub struct Winner<G, M>(pub(super) G, pub(super) M);

impl<G: Goal, M> Winner<G, M> {
    #[inline(always)]
    fn wins<T>(&self, record: &T, note: &M::Note, leader: &Option<(T, M::Note)>) -> bool
    where
        M: Measure<T>,
    {
        let value = self.1.value(record, note);
        leader.as_ref().is_none_or(|(leader, note)| G::displaces(value, self.1.value(leader, note)))
    }
}

impl<T: Send, G: Goal, M: Measure<T>> Fold<T> for Winner<G, M> {
    type State = Option<(T, M::Note)>;
    type Value = T;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        None
    }

    #[inline(always)]
    fn add(&self, leader: &mut Self::State, record: T) {
        let note = self.1.note(&record);
        self.merge(leader, Some((record, note)));
    }

    #[inline(always)]
    fn finish(&self, leader: Self::State) -> Result<Option<T>, Error> {
        Ok(leader.map(|(record, _)| record))
    }
}

impl<T: Send, G: Goal, M: Measure<T>> Merge<T> for Winner<G, M> {
    #[inline(always)]
    fn merge(&self, leader: &mut Self::State, later: Self::State) {
        if later.as_ref().is_some_and(|(record, note)| self.wins(record, note, leader)) {
            *leader = later;
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, G: Goal, M: Measure<T>> AddRef<T> for Winner<G, M> {
    #[inline(always)]
    fn add_ref(&self, leader: &mut Self::State, record: &T) {
        let note = self.1.note(record);
        if self.wins(record, &note, leader) {
            *leader = Some((record.clone(), note));
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, G: Goal, M: Measure<T>> Peek<T> for Winner<G, M> {
    #[inline(always)]
    fn peek(&self, leader: &Self::State) -> Result<Option<T>, Error> {
        Ok(leader.as_ref().map(|(record, _)| record.clone()))
    }
}

impl<T: Clone + Send, G: Goal, M: Measure<T>> Roll<T> for Winner<G, M> {
    roll_by_peeking!(T);
}
