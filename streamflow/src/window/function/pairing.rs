//! Functions of two inputs: `join`, `left_join` and `co_group`.
//!
//! A join emits each left record's pairs together, with both sides in order of arrival. It asks its
//! outlet as it goes, so the pairs of a crowded window are never all in memory.

use super::listing::Duplicate;
use super::{Cursor, Firing, Function, Replay, Share, Unite};
use crate::error::Error;
use crate::key::Stored;
use crate::operator::{Collector, Either, Emitted, Outlet, with_collector};
use crate::window::TimeWindow;
use std::hint::select_unpredictable;
use std::marker::PhantomData;

/// How many pairs a join emits on one admission.
const PAIRS_AT_ONCE: Cursor = 256;

/// A user's closure over the two sides of a window, in one of its forms.
pub trait Sided<K, L, R>: Sync {
    type Output;

    /// As [`Function::fire`].
    fn run(
        &self,
        key: &K,
        sides: (&[L], &[R]),
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Result<Option<Cursor>, Error>;
}

/// A user's closure over one pair.
pub trait Matcher<L, R>: Sync {
    type Output;
    /// Whether a left record that has no partner gives a result.
    const KEEPS_UNMATCHED: bool;

    /// `right` is `None` only if unmatched records are kept.
    fn pair(&self, left: &L, right: Option<&R>) -> Self::Output;
}

pub struct Inner<F>(pub(crate) F);

impl<L, R, O, F: Fn(&L, &R) -> O + Sync> Matcher<L, R> for Inner<F> {
    type Output = O;
    const KEEPS_UNMATCHED: bool = false;

    #[inline(always)]
    fn pair(&self, left: &L, right: Option<&R>) -> O {
        self.0(left, right.expect("an inner join has only whole pairs"))
    }
}

pub struct Outer<F>(pub(crate) F);

impl<L, R, O, F: Fn(&L, Option<&R>) -> O + Sync> Matcher<L, R> for Outer<F> {
    type Output = O;
    const KEEPS_UNMATCHED: bool = true;

    #[inline(always)]
    fn pair(&self, left: &L, right: Option<&R>) -> O {
        self.0(left, right)
    }
}

/// Runs a [`Matcher`] on every pair.
pub struct Product<M>(pub(crate) M);

impl<K, L, R, M: Matcher<L, R>> Sided<K, L, R> for Product<M> {
    type Output = M::Output;

    fn run(
        &self,
        _: &K,
        (lefts, rights): (&[L], &[R]),
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<M::Output>,
    ) -> Result<Option<Cursor>, Error> {
        let width = rights.len().max(usize::from(M::KEEPS_UNMATCHED));
        let (mut row, mut column) = resume
            .map_or((0, 0), |done| ((done / width as Cursor) as usize, (done % width as Cursor) as usize));
        let (first, total) = (resume.unwrap_or(0), lefts.len() as Cursor * width as Cursor);
        // One flat loop has one unpredictable exit, where two nested ones have one for each row.
        for done in first..total {
            if done.is_multiple_of(PAIRS_AT_ONCE) && done != first && !outlet.admit(firing.rank) {
                return Ok(Some(done));
            }
            outlet.emit(self.0.pair(&lefts[row], rights.get(column)), firing.window.last)?;
            let wraps = column + 1 == width;
            (row, column) = (row + usize::from(wraps), select_unpredictable(wraps, 0, column + 1));
        }
        Ok(None)
    }
}

/// A closure that sees both sides whole, and emits `E`.
pub struct CoGroup<F, E>(pub(crate) F, pub(crate) PhantomData<fn() -> E>);

impl<K, L, R, O, S, S2, F> Sided<K, L, R> for CoGroup<F, Emitted<O, S, S2>>
where
    F: Fn(&K, TimeWindow, &[L], &[R], &mut Collector<'_, O, S, S2>) + Sync,
{
    type Output = Emitted<O, S, S2>;

    #[inline]
    fn run(
        &self,
        key: &K,
        (lefts, rights): (&[L], &[R]),
        firing: Firing,
        _: Option<Cursor>,
        outlet: &mut impl Outlet<Self::Output>,
    ) -> Result<Option<Cursor>, Error> {
        with_collector(
            |mut out| self.0(key, firing.window, lefts, rights, &mut out),
            |result| outlet.emit(result, firing.window.last),
        )?;
        Ok(None)
    }
}

/// Keeps each side's records in order of arrival, for a [`Sided`] closure.
pub struct Pairing<C>(pub(crate) C);

impl<K: Stored, L: Send, R: Send, C: Sided<K::Key, L, R>> Function<K, Either<L, R>> for Pairing<C> {
    type Contents = (Vec<L>, Vec<R>);
    type Output = C::Output;

    #[inline(always)]
    fn empty(&self) -> Self::Contents {
        (Vec::new(), Vec::new())
    }

    #[inline(always)]
    fn add(&self, (lefts, rights): &mut Self::Contents, record: Either<L, R>, _: i64) {
        match record {
            Either::Left(left) => lefts.push(left),
            Either::Right(right) => rights.push(right),
        }
    }

    #[inline]
    fn fire(
        &self,
        key: &K,
        (lefts, rights): &mut Self::Contents,
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<C::Output>,
    ) -> Result<Option<Cursor>, Error> {
        self.0.run(key.key(), (lefts, rights), firing, resume, outlet)
    }
}

impl<K: Stored, L: Send + Duplicate, R: Send + Duplicate, C: Sided<K::Key, L, R>> Share<K, Either<L, R>>
    for Pairing<C>
{
    #[inline(always)]
    fn share(&self, sides: &mut Self::Contents, record: &Either<L, R>, time: i64) {
        Function::<K, _>::add(self, sides, record.clone(), time);
    }
}

impl<K: Stored, L: Send, R: Send, C: Sided<K::Key, L, R>> Unite<K, Either<L, R>> for Pairing<C> {
    fn unite(&self, (lefts, rights): &mut Self::Contents, mut later: Self::Contents) {
        lefts.append(&mut later.0);
        rights.append(&mut later.1);
    }
}

impl<K: Stored, L: Send + Duplicate, R: Send + Duplicate, C: Sided<K::Key, L, R>> Replay<K, Either<L, R>>
    for Pairing<C>
{
    fn replay(
        &self,
        key: &K,
        records: &[Either<L, R>],
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<C::Output>,
    ) -> Result<Option<Cursor>, Error> {
        let mut sides = (Vec::new(), Vec::new());
        records.iter().for_each(|record| Share::<K, _>::share(self, &mut sides, record, firing.window.last));
        self.fire(key, &mut sides, firing, resume, outlet)
    }
}
