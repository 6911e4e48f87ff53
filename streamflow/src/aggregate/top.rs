//! `top`: the `n` records with the greatest values, greatest first, and the earlier of two equals first.
//!
//! Candidates pile up unsorted until there are `2n`, and are then cut back to `n`. So a record costs
//! `O(log n)` amortized in any order of arrival, and most are turned away by one comparison. A few
//! are simply kept in order.

use super::fold::{AddRef, Fold, Merge, Peek, Roll};
use super::order::Ordered;
use crate::Error;

/// Up to this `n`, moving a newcomer to its place costs less than the cache that a pile takes.
const FEW: usize = 16;

pub struct Top<F>(pub(super) usize, pub(super) F);

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Candidates<T, V> {
    /// Those with equal values are in order of arrival.
    all: Vec<(V, T)>,
    /// Whether the first `n` are sorted, so that a newcomer must beat the last of them.
    has_bar: bool,
    n: usize,
}

impl<T, V: Ordered> Candidates<T, V> {
    #[inline(always)]
    fn offer(&mut self, value: V, record: impl FnOnce() -> T) {
        let n = self.n;
        if n == 0 || value.is_missing() || self.has_bar && value.order(&self.all[n - 1].0).is_le() {
            return;
        }
        if n <= FEW && self.has_bar && self.all.len() == n {
            let place =
                self.all.iter().rposition(|(other, _)| value.order(other).is_le()).map_or(0, |at| at + 1);
            self.all.pop();
            return self.all.insert(place, (value, record()));
        }
        if self.all.is_empty() {
            self.all.reserve_exact(n.min(4));
        }
        self.all.push((value, record()));
        if self.all.len() >= if n <= FEW { n } else { n.saturating_mul(2) } {
            self.cut();
        }
    }

    fn cut(&mut self) {
        self.all.sort_by(|(this, _), (other, _)| other.order(this));
        self.all.truncate(self.n);
        self.has_bar = self.all.len() == self.n;
    }

    pub(super) fn ranked(&self) -> Vec<T>
    where
        T: Clone,
    {
        let mut ranked: Vec<_> = self.all.iter().collect();
        ranked.sort_by(|(this, _), (other, _)| other.order(this));
        ranked.into_iter().take(self.n).map(|(_, record)| record.clone()).collect()
    }
}

impl<T: Send, V: Ordered, F: Fn(&T) -> V + Sync> Fold<T> for Top<F> {
    type State = Candidates<T, V>;
    type Value = Vec<T>;

    fn shape(&self) -> String {
        format!("(top {})", self.0)
    }

    #[inline(always)]
    fn empty(&self) -> Self::State {
        Candidates { all: Vec::new(), has_bar: false, n: self.0 }
    }

    #[inline(always)]
    fn add(&self, candidates: &mut Self::State, record: T) {
        candidates.offer((self.1)(&record), || record);
    }

    fn finish(&self, mut candidates: Self::State) -> Result<Option<Vec<T>>, Error> {
        candidates.cut();
        Ok(Some(candidates.all.into_iter().map(|(_, record)| record).collect()))
    }
}

impl<T: Send, V: Ordered, F: Fn(&T) -> V + Sync> Merge<T> for Top<F> {
    fn merge(&self, candidates: &mut Self::State, later: Self::State) {
        later.all.into_iter().for_each(|(value, record)| candidates.offer(value, || record));
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, V: Ordered, F: Fn(&T) -> V + Sync> AddRef<T> for Top<F> {
    #[inline(always)]
    fn add_ref(&self, candidates: &mut Self::State, record: &T) {
        candidates.offer((self.1)(record), || record.clone());
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send, V: Ordered, F: Fn(&T) -> V + Sync> Peek<T> for Top<F> {
    fn peek(&self, candidates: &Self::State) -> Result<Option<Vec<T>>, Error> {
        Ok(Some(candidates.ranked()))
    }
}

impl<T: Clone + Send, V: Ordered, F: Fn(&T) -> V + Sync> Roll<T> for Top<F> {
    type Running = Self::State;

    #[inline(always)]
    fn start(&self) -> Self::State {
        self.empty()
    }

    #[inline]
    fn roll(&self, candidates: &mut Self::State, record: T) -> Result<Option<Vec<T>>, Error> {
        let before = candidates.all.len();
        self.add(candidates, record);
        if candidates.all.len() != before {
            candidates.cut();
        }
        Ok(Some(candidates.all.iter().map(|(_, record)| record.clone()).collect()))
    }
}
