//! Joins whose results change: an outer join, or any join of a table that changes.

use super::{Appends, Input, Updates};
use crate::key::Stored;
use crate::operator::{Collector, Either, Type};
use crate::process::standalone::{WithoutTimers, standalone};
use crate::process::{Context, Process};
use crate::sql::change::row_of;
use crate::sql::identity::{Identity, Like, Map, Same, unknown_row};
use crate::sql::{Change, Outcome};
use serde::{Deserialize, Serialize};

/// One side's rows under one key. Each has a count of its partners.
pub trait Store<R>: Send {
    fn new() -> Self;
    fn is_empty(&self) -> bool;
    fn add(&mut self, row: R, partners: u64);
    fn remove(&mut self, row: &R) -> Outcome<()>;
    /// Each row, how often it is there, and its partners.
    fn rows<'a>(&'a mut self) -> impl Iterator<Item = (&'a R, u64, &'a mut u64)>
    where
        R: 'a;
}

impl<R: Send> Store<R> for Vec<(R, u64)> {
    fn new() -> Self {
        Vec::new()
    }

    fn is_empty(&self) -> bool {
        self.as_slice().is_empty()
    }

    #[inline]
    fn add(&mut self, row: R, partners: u64) {
        // Most keys of most joins have one row.
        self.reserve_exact(usize::from(self.capacity() == 0));
        self.push((row, partners));
    }

    fn remove(&mut self, _: &R) -> Outcome<()> {
        unreachable!("this side only grows")
    }

    #[inline]
    fn rows<'a>(&'a mut self) -> impl Iterator<Item = (&'a R, u64, &'a mut u64)>
    where
        R: 'a,
    {
        self.iter_mut().map(|(row, partners)| (&*row, 1, partners))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "R: Deserialize<'de> + Identity"))]
pub struct Bag<R>(Map<Same<R>, (u64, u64)>);

impl<R: Identity + Send> Store<R> for Bag<R> {
    fn new() -> Self {
        Self(Map::default())
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn add(&mut self, row: R, partners: u64) {
        self.0.entry(Same(row)).or_insert((0, partners)).0 += 1;
    }

    #[inline]
    fn remove(&mut self, row: &R) -> Outcome<()> {
        match self.0.get_full_mut(&Like(row)).ok_or_else(unknown_row)? {
            (index, _, (1, _)) => _ = self.0.swap_remove_index(index),
            (_, _, (copies, _)) => *copies -= 1,
        }
        Ok(())
    }

    #[inline]
    fn rows<'a>(&'a mut self) -> impl Iterator<Item = (&'a R, u64, &'a mut u64)>
    where
        R: 'a,
    {
        self.0.iter_mut().map(|(row, (copies, partners))| (&row.0, *copies, partners))
    }
}

pub trait Side<T>: Input<T> {
    type Store: Store<Self::Row>;
}

impl<R: Send> Side<R> for Appends {
    type Store = Vec<(R, u64)>;
}

impl<R: Identity + Send> Side<Change<R>> for Updates {
    type Store = Bag<R>;
}

pub struct Join<A, B, M, P> {
    /// For each side, whether a row with no partner is in the result.
    keeps: [bool; 2],
    matches: M,
    pair: P,
    _sides: Type<(A, B)>,
}

#[inline(always)]
pub fn join<K: Stored, L, R, A: Input<L>, B: Input<R>, O, M, P>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    _: (A, B),
    keeps: [bool; 2],
    matches: M,
    pair: P,
) -> WithoutTimers<K, Either<L, R>, Join<A, B, M, P>>
where
    M: Fn(&A::Row, &B::Row) -> Outcome<bool> + Sync,
    P: Fn(Option<&A::Row>, Option<&B::Row>) -> O + Sync,
{
    standalone(Join { keeps, matches, pair, _sides: Type::UNKNOWN })
}

/// The join as one side sees it: its own rows come first.
struct View<M, P> {
    keeps: [bool; 2],
    matches: M,
    pair: P,
}

impl<M, P> View<M, P> {
    #[inline(always)]
    fn apply<X, Y, O>(
        &self,
        change: Change<X>,
        (own, others): (&mut impl Store<X>, &mut impl Store<Y>),
        mut emit: impl FnMut(Change<O>),
    ) -> Outcome<()>
    where
        M: Fn(&X, &Y) -> Outcome<bool>,
        P: Fn(Option<&X>, Option<&Y>) -> O,
    {
        let (mut before, after) = change.into_rows();
        before.iter().try_for_each(|row| own.remove(row))?;
        if let (Some(old), Some(new)) = (&before, &after)
            && !self.have_the_same_partners(old, new, others)?
        {
            self.announce(Change::Delete(old), others, &mut emit)?;
            before = None;
        }
        let change = Change::between(before.as_ref(), after.as_ref());
        let partners = change.map_or(Ok(0), |change| self.announce(change, others, &mut emit))?;
        after.into_iter().for_each(|row| own.add(row, partners));
        Ok(())
    }

    #[inline(always)]
    fn have_the_same_partners<X, Y>(&self, old: &X, new: &X, others: &mut impl Store<Y>) -> Outcome<bool>
    where
        M: Fn(&X, &Y) -> Outcome<bool>,
    {
        for (other, ..) in others.rows() {
            if (self.matches)(old, other)? != (self.matches)(new, other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Emits what a change does to the result, and counts the partners that its rows share.
    #[inline]
    fn announce<X, Y, O>(
        &self,
        change: Change<&X>,
        others: &mut impl Store<Y>,
        emit: &mut impl FnMut(Change<O>),
    ) -> Outcome<u64>
    where
        M: Fn(&X, &Y) -> Outcome<bool>,
        P: Fn(Option<&X>, Option<&Y>) -> O,
    {
        let mut count = 0;
        for (other, copies, partners) in others.rows() {
            if !(self.matches)(*row_of(&change), other)? {
                continue;
            }
            let had = *partners;
            *partners = had + u64::from(change.after().is_some()) - u64::from(change.before().is_some());
            let change = match change {
                Change::Insert(row) if self.keeps[1] && had == 0 => {
                    Change::Update { before: None, after: Some(row) }
                }
                Change::Delete(row) if self.keeps[1] && had == 1 => {
                    Change::Update { before: Some(row), after: None }
                }
                change => change.map(Some),
            };
            (0..copies).for_each(|_| emit(change.map(|row| (self.pair)(row, Some(other)))));
            count += copies;
        }
        if self.keeps[0] && count == 0 {
            emit(change.map(|row| (self.pair)(Some(row), None)));
        }
        Ok(count)
    }
}

impl<K, L, R, A: Side<L>, B: Side<R>, O, M, P> Process<K, Either<L, R>> for Join<A, B, M, P>
where
    M: Fn(&A::Row, &B::Row) -> Outcome<bool> + Sync,
    P: Fn(Option<&A::Row>, Option<&B::Row>) -> O + Sync,
{
    type State = (A::Store, B::Store);
    type Output = Outcome<Change<O>>;

    fn shape(&self) -> String {
        let kinds = [["inner", "right"], ["left", "full"]];
        kinds[usize::from(self.keeps[0])][usize::from(self.keeps[1])].to_owned()
    }

    fn initial(&self) -> Self::State {
        (Store::new(), Store::new())
    }

    #[inline]
    fn on_record(
        &self,
        state: &mut Self::State,
        record: Either<L, R>,
        ctx: &mut Context<'_, K, Self::Output>,
    ) {
        let (Self { keeps: [left, right], matches, pair, .. }, (lefts, rights)) = (self, state);
        let emit = |change| ctx.emit(Ok(change));
        let outcome = match record {
            Either::Left(record) => {
                View { keeps: [*left, *right], matches, pair }.apply(A::change(record), (lefts, rights), emit)
            }
            Either::Right(record) => {
                let matches = |right: &B::Row, left: &A::Row| matches(left, right);
                let pair = |right: Option<&B::Row>, left: Option<&A::Row>| pair(left, right);
                View { keeps: [*right, *left], matches, pair }.apply(B::change(record), (rights, lefts), emit)
            }
        };
        if let Err(error) = outcome {
            ctx.emit(Err(error));
        } else if lefts.is_empty() && rights.is_empty() {
            ctx.clear();
        }
    }
}

/// A left join of one key's rows in one window, for a condition that is more than the key.
#[inline]
pub fn pad_window<L, R, O>(
    (lefts, rights): (&[L], &[R]),
    out: &mut Collector<'_, Outcome<O>>,
    matches: impl Fn(&L, &R) -> Outcome<bool>,
    pair: impl Fn(&L, Option<&R>) -> O,
) {
    for left in lefts {
        let mut is_alone = true;
        for right in rights {
            if let Some(row) =
                matches(left, right).map(|fits| fits.then(|| pair(left, Some(right)))).transpose()
            {
                is_alone = false;
                out.emit(row);
            }
        }
        if is_alone {
            out.emit(Ok(pair(left, None)));
        }
    }
}
