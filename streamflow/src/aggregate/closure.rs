//! `reduce` and `fold`, whose closures see a key's records in order of arrival, as on an iterator.

use super::fold::{AddRef, Fold, Merge, peek_and_roll_by_cloning};
use crate::Error;

pub struct Reduce<F>(pub(super) F);

impl<T: Send, F: Fn(T, T) -> T + Sync> Fold<T> for Reduce<F> {
    type State = Option<T>;
    type Value = T;

    #[inline(always)]
    fn empty(&self) -> Option<T> {
        None
    }

    #[inline(always)]
    fn add(&self, state: &mut Option<T>, record: T) {
        *state = Some(match state.take() {
            Some(so_far) => (self.0)(so_far, record),
            None => record,
        });
    }

    #[inline(always)]
    fn finish(&self, state: Option<T>) -> Result<Option<T>, Error> {
        Ok(state)
    }
}

impl<T: Send, F: Fn(T, T) -> T + Sync> Merge<T> for Reduce<F> {
    #[inline]
    fn merge(&self, state: &mut Option<T>, later: Option<T>) {
        later.into_iter().for_each(|record| self.add(state, record));
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, F: Fn(T, T) -> T + Sync> AddRef<T> for Reduce<F> {
    #[inline(always)]
    fn add_ref(&self, state: &mut Option<T>, record: &T) {
        self.add(state, record.clone());
    }
}

peek_and_roll_by_cloning!([T: Clone + Send, F: Fn(T, T) -> T + Sync] Reduce<F>);

pub struct FoldFrom<'a, A, F>(pub(super) &'a A, pub(super) F);

impl<T, A: Clone + Send + Sync, F: Fn(A, T) -> A + Sync> Fold<T> for FoldFrom<'_, A, F> {
    /// `None` stands for the initial value.
    type State = Option<A>;
    type Value = A;

    #[inline(always)]
    fn empty(&self) -> Option<A> {
        None
    }

    #[inline(always)]
    fn add(&self, state: &mut Option<A>, record: T) {
        *state = Some((self.1)(state.take().unwrap_or_else(|| self.0.clone()), record));
    }

    #[inline(always)]
    fn finish(&self, state: Option<A>) -> Result<Option<A>, Error> {
        Ok(state.or_else(|| Some(self.0.clone())))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone, A: Clone + Send + Sync, F: Fn(A, T) -> A + Sync> AddRef<T> for FoldFrom<'_, A, F> {
    #[inline(always)]
    fn add_ref(&self, state: &mut Option<A>, record: &T) {
        self.add(state, record.clone());
    }
}

peek_and_roll_by_cloning!([T, A: Clone + Send + Sync, F: Fn(A, T) -> A + Sync] FoldFrom<'_, A, F>);
