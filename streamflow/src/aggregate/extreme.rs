//! `min` and `max` of a value.

use super::fold::{AddRef, Fold, Merge, peek_and_roll_by_cloning};
use super::order::{Goal, Ordered};
use crate::Error;

pub struct Extreme<G, F>(pub(super) G, pub(super) F);

#[inline(always)]
fn is_better<G: Goal, V: Ordered>(value: &V, best: &Option<V>) -> bool {
    best.as_ref().is_none_or(|best| G::displaces(value, best))
}

impl<T, G: Goal, V: Ordered, F: Fn(&T) -> V + Sync> Fold<T> for Extreme<G, F> {
    type State = Option<V>;
    type Value = V;

    const EXACT: bool = V::EXACT;

    #[inline(always)]
    fn empty(&self) -> Option<V> {
        None
    }

    #[inline(always)]
    fn add(&self, best: &mut Option<V>, record: T) {
        self.add_ref(best, &record);
    }

    #[inline(always)]
    fn absorb(&self, best: &mut Option<V>, partial: &Option<V>) {
        if partial.as_ref().is_some_and(|value| is_better::<G, V>(value, best)) {
            best.clone_from(partial);
        }
    }

    #[inline(always)]
    fn finish(&self, best: Option<V>) -> Result<Option<V>, Error> {
        Ok(best)
    }
}

impl<T, G: Goal, V: Ordered, F: Fn(&T) -> V + Sync> AddRef<T> for Extreme<G, F> {
    #[inline(always)]
    fn add_ref(&self, best: &mut Option<V>, record: &T) {
        self.merge(best, Some((self.1)(record)));
    }
}

impl<T, G: Goal, V: Ordered, F: Fn(&T) -> V + Sync> Merge<T> for Extreme<G, F> {
    #[inline(always)]
    fn merge(&self, best: &mut Option<V>, later: Option<V>) {
        if later.as_ref().is_some_and(|value| is_better::<G, V>(value, best)) {
            *best = later;
        }
    }
}

peek_and_roll_by_cloning!([T, G: Goal, V: Ordered, F: Fn(&T) -> V + Sync] Extreme<G, F>);
