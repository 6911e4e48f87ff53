//! `count`, `sum` and `mean`.
//!
//! A sum that gives one result checks for overflow when it finishes. A rolling sum gives every
//! partial sum as a result, so it keeps just the number, and fails at the record that overflows it.

use super::fold::{AddRef, Fold, Merge, Peek, Roll, peek_and_roll_by_cloning, peek_by_cloning};
use super::number::{Average, Number, Scalar};
use crate::Error;
use std::marker::PhantomData;

type Wide<N> = <<N as Number>::Sum as Scalar>::Wide;
type ForMean<N> = <<N as Number>::Sum as Scalar>::ForMean;

/// The item of a [`Merge`] for which it does not matter which state came first.
macro_rules! merge_by_absorbing {
    () => {
        #[inline(always)]
        fn merge(&self, state: &mut Self::State, later: Self::State) {
            self.absorb(state, &later);
        }
    };
}

pub struct Count<T>(pub(super) PhantomData<fn(T)>);

impl<T> Fold<T> for Count<T> {
    type State = u64;
    type Value = u64;

    const EXACT: bool = true;

    #[inline(always)]
    fn empty(&self) -> u64 {
        0
    }

    #[inline(always)]
    fn add(&self, count: &mut u64, record: T) {
        self.add_ref(count, &record);
    }

    #[inline(always)]
    fn absorb(&self, count: &mut u64, partial: &u64) {
        *count += partial;
    }

    #[inline(always)]
    fn finish(&self, count: u64) -> Result<Option<u64>, Error> {
        Ok(Some(count))
    }
}

impl<T> AddRef<T> for Count<T> {
    #[inline(always)]
    fn add_ref(&self, count: &mut u64, _: &T) {
        *count += 1;
    }
}

impl<T> Merge<T> for Count<T> {
    merge_by_absorbing!();
}

peek_and_roll_by_cloning!([T] Count<T>);

pub struct Sum<F>(pub(super) F);

impl<T, N: Number, F: Fn(&T) -> N + Sync> Fold<T> for Sum<F> {
    type State = Wide<N>;
    type Value = N::Sum;

    const EXACT: bool = N::Sum::EXACT;

    #[inline(always)]
    fn empty(&self) -> Wide<N> {
        Default::default()
    }

    #[inline(always)]
    fn add(&self, total: &mut Wide<N>, record: T) {
        self.add_ref(total, &record);
    }

    #[inline(always)]
    fn absorb(&self, total: &mut Wide<N>, partial: &Wide<N>) {
        N::Sum::add_wide(total, *partial);
    }

    #[inline(always)]
    fn finish(&self, total: Wide<N>) -> Result<Option<N::Sum>, Error> {
        N::Sum::narrow(total).map(Some)
    }
}

impl<T, N: Number, F: Fn(&T) -> N + Sync> AddRef<T> for Sum<F> {
    #[inline(always)]
    fn add_ref(&self, total: &mut Wide<N>, record: &T) {
        N::Sum::add_wide(total, (self.0)(record).term().unwrap_or_default().widen());
    }
}

impl<T, N: Number, F: Fn(&T) -> N + Sync> Roll<T> for Sum<F> {
    type Running = N::Sum;

    #[inline(always)]
    fn start(&self) -> N::Sum {
        Default::default()
    }

    #[inline(always)]
    fn roll(&self, sum: &mut N::Sum, record: T) -> Result<Option<N::Sum>, Error> {
        *sum = sum.plus((self.0)(&record).term().unwrap_or_default())?;
        Ok(Some(*sum))
    }
}

impl<T, N: Number, F: Fn(&T) -> N + Sync> Merge<T> for Sum<F> {
    merge_by_absorbing!();
}

impl<T, N: Number, F: Fn(&T) -> N + Sync> Peek<T> for Sum<F> {
    peek_by_cloning!();
}

pub struct Mean<F>(pub(super) F);

impl<T, N: Number, F: Fn(&T) -> N + Sync> Fold<T> for Mean<F> {
    /// The sum of the terms, and their number.
    type State = (<ForMean<N> as Scalar>::Wide, u64);
    type Value = f64;

    const EXACT: bool = ForMean::<N>::EXACT;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        Default::default()
    }

    #[inline(always)]
    fn add(&self, state: &mut Self::State, record: T) {
        self.add_ref(state, &record);
    }

    #[inline(always)]
    fn absorb(&self, (total, count): &mut Self::State, partial: &Self::State) {
        ForMean::<N>::add_wide(total, partial.0);
        *count += partial.1;
    }

    #[inline(always)]
    fn finish(&self, state: Self::State) -> Result<Option<f64>, Error> {
        Ok(mean_of::<N>(state))
    }
}

/// Records that all hold `None` give NaN, so that their key or window still has its row.
#[inline(always)]
pub(super) fn mean_of<N: Number>((total, count): (<ForMean<N> as Scalar>::Wide, u64)) -> Option<f64> {
    (count > 0 || N::IS_OPTIONAL).then(|| ForMean::<N>::to_float(total) / count as f64)
}

impl<T, N: Number, F: Fn(&T) -> N + Sync> AddRef<T> for Mean<F> {
    #[inline(always)]
    fn add_ref(&self, state: &mut Self::State, record: &T) {
        if let Some(term) = (self.0)(record).term() {
            self.absorb(state, &(term.for_mean().widen(), 1));
        }
    }
}

impl<T, N: Number, F: Fn(&T) -> N + Sync> Merge<T> for Mean<F> {
    merge_by_absorbing!();
}

peek_and_roll_by_cloning!([T, N: Number, F: Fn(&T) -> N + Sync] Mean<F>);
