//! Top-N without a window.
//!
//! One change to the input makes at most one row leave the top and one enter. The rows between them move up or
//! down one by one, each into a place that is free, so no two rows ever have one number.

use super::top::Top;
use super::{Appends, Input, Updates};
use crate::key::Stored;
use crate::operator::Type;
use crate::process::standalone::{WithoutTimers, standalone};
use crate::process::{Context, Process};
use crate::sql::identity::{Identity, Like, Map, Same, unknown_row};
use crate::sql::number::Integer;
use crate::sql::{Change, Outcome};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The `n` of a top-N.
pub fn limit(n: impl Integer) -> usize {
    n.convert().unwrap_or(if n.float() < 0.0 { 0 } else { usize::MAX })
}

/// Finds when a row arrived, which settles its ties.
pub trait Arrivals<R>: Default + Send {
    fn add(&mut self, row: &R, arrival: i64);
    fn remove(&mut self, row: &R) -> Option<i64>;
}

impl<R> Arrivals<R> for () {
    fn add(&mut self, _: &R, _: i64) {}

    fn remove(&mut self, _: &R) -> Option<i64> {
        None
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "R: Deserialize<'de> + Identity"))]
pub struct Register<R>(Map<Same<R>, Vec<i64>>);

impl<R> Default for Register<R> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<R: Identity + Clone + Send> Arrivals<R> for Register<R> {
    fn add(&mut self, row: &R, arrival: i64) {
        self.0.entry(Same(row.clone())).or_default().push(arrival);
    }

    fn remove(&mut self, row: &R) -> Option<i64> {
        let (index, _, arrivals) = self.0.get_full_mut(&Like(row))?;
        let last = arrivals.pop();
        if arrivals.is_empty() {
            self.0.swap_remove_index(index);
        }
        last
    }
}

pub trait Ranked<T>: Input<T> {
    type Arrivals: Arrivals<Self::Row>;
}

impl<R> Ranked<R> for Appends {
    type Arrivals = ();
}

impl<R: Identity + Clone + Send> Ranked<Change<R>> for Updates {
    type Arrivals = Register<R>;
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "S: Deserialize<'de> + Ord, R: Deserialize<'de>, A: Deserialize<'de>"))]
pub struct Standings<S, R, A> {
    /// In order of the sort key, and then of arrival.
    top: Top<(S, i64), R>,
    /// Kept only if rows can be taken back.
    rest: BTreeMap<(S, i64), R>,
    arrivals: A,
    last_arrival: i64,
}

pub struct Rank<I, F> {
    limit: usize,
    /// Whether the result shows each row's number, and so has to follow it.
    is_numbered: bool,
    later_wins: bool,
    order: F,
    _input: Type<I>,
}

/// Keeps each key's first `limit` rows up to date, as `(row, number)`.
#[inline(always)]
pub fn rank<K: Stored, T, I: Input<T>, S, F: Fn(&I::Row) -> S + Sync>(
    _: Type<K>,
    _: Type<T>,
    _: I,
    (&limit, is_numbered, later_wins): (&usize, bool, bool),
    order: F,
) -> WithoutTimers<K, T, Rank<I, F>> {
    standalone(Rank { limit, is_numbered, later_wins, order, _input: Type::UNKNOWN })
}

/// The row that has left the top with its old index, and the one that has entered with its new.
type Moves<R> = [Option<(usize, R)>; 2];

impl<I, F> Rank<I, F> {
    #[inline(always)]
    fn settle<T, S: Ord, R: Clone>(
        &self,
        Standings { top, rest, arrivals, last_arrival }: &mut Standings<S, R, I::Arrivals>,
        record: T,
    ) -> Outcome<Moves<R>>
    where
        I: Ranked<T, Row = R>,
        F: Fn(&R) -> S,
    {
        let (before, after) = I::change(record).into_rows();
        let (mut left, mut vacated, mut entering) = (None, None, None);
        if let Some(row) = before {
            let place = ((self.order)(&row), arrivals.remove(&row).ok_or_else(unknown_row)?);
            left = top.remove(&place);
            if left.is_none() {
                rest.remove(&place);
            }
            vacated = Some(place);
        }
        if let Some(row) = after {
            let order = (self.order)(&row);
            *last_arrival += if self.later_wins { -1 } else { 1 };
            let arrival = vacated.filter(|old| old.0 == order).map_or(*last_arrival, |old| old.1);
            arrivals.add(&row, arrival);
            let place = (order, arrival);
            let has_room = top.len() < self.limit;
            if has_room && rest.is_empty() || top.last_place().is_some_and(|last| place < *last) {
                entering = Some((place, row));
            } else if I::UPDATES {
                rest.insert(place, row);
            }
        }
        if entering.is_none() && left.is_some() {
            entering = rest.pop_first();
        }
        let Some((place, row)) = entering else { return Ok([left, None]) };
        if top.len() == self.limit
            && let Some((place, row)) = top.pop_last()
        {
            rest.extend(I::UPDATES.then(|| (place, row.clone())));
            left = Some((top.len(), row));
        }
        Ok([left, Some((top.insert(place, row.clone()), row))])
    }
}

impl<K, T, I: Ranked<T, Row: Clone + Send>, S: Ord + Send, F: Fn(&I::Row) -> S + Sync> Process<K, T>
    for Rank<I, F>
{
    type State = Standings<S, I::Row, I::Arrivals>;
    type Output = Outcome<Change<(I::Row, i64)>>;

    fn shape(&self) -> String {
        format!("{}{}", self.limit, if self.is_numbered { ", numbered" } else { "" })
    }

    fn initial(&self) -> Self::State {
        Standings {
            top: Top::new(self.limit, self.is_numbered),
            rest: BTreeMap::new(),
            arrivals: Default::default(),
            last_arrival: 0,
        }
    }

    #[inline]
    fn on_record(&self, standings: &mut Self::State, record: T, ctx: &mut Context<'_, K, Self::Output>) {
        let [left, entered] = match self.settle(standings, record) {
            Ok(moves) => moves,
            Err(error) => return ctx.emit(Err(error)),
        };
        let top = &standings.top;
        if top.len() == 0 && standings.rest.is_empty() {
            ctx.clear();
        }
        let end = top.len().saturating_sub(usize::from(entered.is_some()));
        let [from, to] = [&left, &entered].map(|row| row.as_ref().map_or(end, |row| row.0));
        let number = |index: usize| if self.is_numbered { index as i64 + 1 } else { 0 };
        let [old, new] = [left, entered].map(|row| row.map(|(index, row)| (row, number(index))));
        let mut emit =
            |before, after| Change::between(before, after).map_or((), |change| ctx.emit(Ok(change)));
        if from == to || !self.is_numbered {
            return emit(old, new);
        }
        emit(old, None);
        let moves = (from..to)
            .map(|index| (index + 1, index))
            .chain((to..from).rev().map(|index| (index, index + 1)));
        for (was, is) in moves {
            let row = top.row(is);
            emit(Some((row.clone(), number(was))), Some((row.clone(), number(is))));
        }
        emit(None, new);
    }
}

pub struct BestRow<F> {
    later_wins: bool,
    order: F,
}

/// Keeps each key's first row in `order` up to date, for a table that only grows.
#[inline(always)]
pub fn best_row<K: Stored, T, S, F: Fn(&T) -> S + Sync>(
    _: Type<K>,
    _: Type<T>,
    later_wins: bool,
    order: F,
) -> WithoutTimers<K, T, BestRow<F>> {
    standalone(BestRow { later_wins, order })
}

impl<K, T: Clone + Send, S: Ord + Send, F: Fn(&T) -> S + Sync> Process<K, T> for BestRow<F> {
    type State = Option<(S, T)>;
    type Output = Change<T>;

    fn initial(&self) -> Self::State {
        None
    }

    #[inline(always)]
    fn on_record(&self, best: &mut Self::State, row: T, ctx: &mut Context<'_, K, Change<T>>) {
        let order = (self.order)(&row);
        if best.as_ref().is_none_or(|best| if self.later_wins { order <= best.0 } else { order < best.0 }) {
            ctx.emit(match best.replace((order, row.clone())) {
                Some((_, before)) => Change::Update { before, after: row },
                None => Change::Insert(row),
            });
        }
    }
}

pub struct FirstRows(usize);

/// Each key's first `limit` rows to arrive, as `(row, number)`.
#[inline(always)]
pub fn first_rows<K: Stored, T>(_: Type<K>, _: Type<T>, limit: &usize) -> WithoutTimers<K, T, FirstRows> {
    standalone(FirstRows(*limit))
}

impl<K, T> Process<K, T> for FirstRows {
    type State = usize;
    type Output = (T, i64);

    fn initial(&self) -> usize {
        0
    }

    #[inline(always)]
    fn on_record(&self, count: &mut usize, row: T, ctx: &mut Context<'_, K, (T, i64)>) {
        if *count < self.0 {
            *count += 1;
            ctx.emit((row, *count as i64));
        }
    }
}
