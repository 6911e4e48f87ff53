//! Aggregates that users write. They are never split into partial results, so they need not be exact.

use super::fold::{AddRef, Fold, Merge, Peek, Roll, roll_by_peeking};
use crate::Error;

/// An aggregate of your own, for the `aggregate` step: Flink's `AggregateFunction`.
///
/// Each key, or each window of a key, has one `State`, to which its records are added in order of
/// arrival.
///
/// ```
/// use std::collections::BTreeSet;
/// use streamflow::aggregate::Aggregate;
///
/// /// How many different pages a user has seen.
/// struct DistinctPages;
///
/// impl Aggregate<(char, u32)> for DistinctPages {
///     type State = BTreeSet<u32>;
///     type Value = usize;
///
///     fn empty(&self) -> Self::State {
///         BTreeSet::new()
///     }
///
///     fn add(&self, pages: &mut Self::State, (_user, page): &(char, u32)) {
///         pages.insert(*page);
///     }
///
///     fn merge(&self, pages: &mut Self::State, later: Self::State) {
///         pages.extend(later);
///     }
///
///     fn result(&self, pages: &Self::State) -> usize {
///         pages.len()
///     }
/// }
/// ```
pub trait Aggregate<T>: Sync {
    /// What is kept between records.
    type State: Clone + Send;
    /// What is emitted.
    type Value;

    /// The state before any record.
    fn empty(&self) -> Self::State;

    /// Takes in one record.
    fn add(&self, state: &mut Self::State, record: &T);

    /// Joins two states when session windows merge. `state` is the one whose first record came first.
    fn merge(&self, state: &mut Self::State, later: Self::State);

    /// The value so far. It is asked for only once a record has been added.
    fn result(&self, state: &Self::State) -> Self::Value;
}

pub struct Custom<'a, A>(pub(super) &'a A);

impl<T, A: Aggregate<T>> Fold<T> for Custom<'_, A> {
    type State = Option<A::State>;
    type Value = A::Value;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        None
    }

    #[inline(always)]
    fn add(&self, state: &mut Self::State, record: T) {
        self.add_ref(state, &record);
    }

    #[inline(always)]
    fn finish(&self, state: Self::State) -> Result<Option<A::Value>, Error> {
        self.peek(&state)
    }
}

impl<T, A: Aggregate<T>> AddRef<T> for Custom<'_, A> {
    #[inline(always)]
    fn add_ref(&self, state: &mut Self::State, record: &T) {
        self.0.add(state.get_or_insert_with(|| self.0.empty()), record);
    }
}

impl<T, A: Aggregate<T>> Merge<T> for Custom<'_, A> {
    #[inline]
    fn merge(&self, state: &mut Self::State, later: Self::State) {
        match (state, later) {
            (Some(state), Some(later)) => self.0.merge(state, later),
            (state @ None, later) => *state = later,
            (_, None) => {}
        }
    }
}

impl<T, A: Aggregate<T>> Peek<T> for Custom<'_, A> {
    #[inline(always)]
    fn peek(&self, state: &Self::State) -> Result<Option<A::Value>, Error> {
        Ok(state.as_ref().map(|state| self.0.result(state)))
    }
}

impl<T, A: Aggregate<T>> Roll<T> for Custom<'_, A> {
    roll_by_peeking!(T);
}
