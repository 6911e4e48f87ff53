//! `join` with neither a window nor a `state_ttl`.
//!
//! Nothing expires and everything under a key matches, so a key's records lie side by side. In a queue that all keys
//! share, each pair would cost a cache miss once the queue is large.

use crate::error::{Error, Flow};
use crate::key::{Moved, Probe, Seed, Stored};
use crate::operator::{Census, Either, Moment, Operator, Sweep, Type};
use crate::state::{Listing, Marks, Row, Stock, Table};
use smallvec::SmallVec;
use std::marker::PhantomData;

/// A key's records of one stream, with their times, in order of arrival. A unique key needs no allocation.
type Side<T> = SmallVec<[(i64, T); 1]>;

pub struct Kept<K, L, R>(Table<K, (Side<L>, Side<R>)>);

impl<K: Stored, L: Send, R: Send> Stock for Kept<K, L, R> {
    type Key = K;
    /// The record's time.
    type Note = i64;
    type Value = L;
    type Other = R;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [&mut self.0.marks].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.0.changed().try_for_each(|(_, key, (lefts, rights))| {
            lefts.iter().try_for_each(|(time, left)| out.row(key, time, Some(left), None))?;
            rights.iter().try_for_each(|(time, right)| out.row(key, time, None, Some(right)))
        })
    }
}

pub struct LastingJoin<K, L, R, F>(F, PhantomData<fn(K, L, R)>);

/// Pairs all records that share a key.
#[inline]
pub fn lasting_join<K, L, R, O, F: Fn(&L, &R) -> O + Sync>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    pair: F,
) -> LastingJoin<K, L, R, F> {
    LastingJoin(pair, PhantomData)
}

impl<K: Stored, L: Send, R: Send, O, F: Fn(&L, &R) -> O + Sync> Operator for LastingJoin<K, L, R, F> {
    type Key = K;
    type Input = Either<L, R>;
    type Output = O;
    type State = Kept<K, L, R>;
    type Slot = usize;

    fn state(&self, seed: &Seed) -> Self::State {
        Kept(Table::new(seed))
    }

    #[inline(always)]
    fn prefetch(&self, Kept(keys): &Self::State, sooner: u64, later: u64) {
        keys.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        Kept(keys): &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        _: &mut Moment,
    ) -> usize {
        keys.find_or_add(key, hash, Default::default, |_| false)
    }

    #[inline(always)]
    fn apply(
        &self,
        Kept(keys): &mut Self::State,
        id: usize,
        input: Either<L, R>,
        moment: &mut Moment,
        mut emit: impl FnMut(O, i64) -> Flow,
    ) -> Result<Option<Either<L, R>>, Error> {
        let ((lefts, rights), time) = (keys.value(id), moment.time);
        match input {
            Either::Left(left) => {
                rights
                    .iter()
                    .try_for_each(|(other, right)| emit((self.0)(&left, right), time.max(*other)))?;
                lefts.push((time, left));
            }
            Either::Right(right) => {
                lefts.iter().try_for_each(|(other, left)| emit((self.0)(left, &right), time.max(*other)))?;
                rights.push((time, right));
            }
        }
        Ok(None)
    }

    fn shape(&self) -> String {
        String::new()
    }

    fn restore(&self, Kept(keys): &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for row in rows {
            let id = keys.find_or_add(Moved(row.key), row.hash, Default::default, |_| false);
            let (lefts, rights) = keys.value(id);
            lefts.extend(row.value.map(|left| (row.note, left)));
            rights.extend(row.other.map(|right| (row.note, right)));
        }
    }

    fn census(&self, Kept(keys): &mut Self::State, _: Sweep) -> Census {
        Census::of(keys.values().map(|_| 0))
    }
}
