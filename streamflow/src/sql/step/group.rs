//! `GROUP BY` in a window and without one, and the final table of a changelog.

use super::Input;
use super::accumulator::{Accumulator, Counted};
use crate::aggregate::fold::{AddRef, Fold, Merge};
use crate::key::Stored;
use crate::operator::Type;
use crate::process::standalone::{WithoutTimers, standalone};
use crate::process::{Context, Process};
use crate::sql::identity::{Identity, Like, Map, Same, unknown_row};
use crate::sql::{Change, Outcome};
use serde::{Deserialize, Serialize};

pub struct Accumulators<A, F>(F, Type<A>);

/// The aggregates of a window. `add` takes a row and its weight.
#[inline(always)]
pub fn accumulators<T, A, F: Fn(&mut A, &T, i64) + Sync>(_: Type<T>, add: F) -> Accumulators<A, F> {
    Accumulators(add, Type::UNKNOWN)
}

impl<T, A: Accumulator, F: Fn(&mut A, &T, i64) + Sync> Fold<T> for Accumulators<A, F> {
    type State = A;
    type Value = A::Value;

    const EXACT: bool = A::EXACT;

    fn shape(&self) -> String {
        A::name()
    }

    #[inline(always)]
    fn empty(&self) -> A {
        A::empty()
    }

    #[inline(always)]
    fn add(&self, state: &mut A, row: T) {
        self.add_ref(state, &row);
    }

    #[inline(always)]
    fn absorb(&self, state: &mut A, partial: &A) {
        state.merge(partial);
    }

    #[inline(always)]
    fn finish(&self, state: A) -> Outcome<Option<A::Value>> {
        state.value().map(Some)
    }
}

impl<T, A: Accumulator, F: Fn(&mut A, &T, i64) + Sync> AddRef<T> for Accumulators<A, F> {
    #[inline(always)]
    fn add_ref(&self, state: &mut A, row: &T) {
        (self.0)(state, row, 1);
    }
}

impl<T, A: Accumulator, F: Fn(&mut A, &T, i64) + Sync> Merge<T> for Accumulators<A, F> {
    #[inline]
    fn merge(&self, state: &mut A, later: A) {
        state.absorb(later);
    }
}

pub struct Group<I, A, F>(F, Type<(I, A)>);

/// Keeps each key's row of `(key, values)` up to date.
#[inline(always)]
pub fn group<K: Stored, T, I: Input<T>, A, F: Fn(&mut A, &I::Row, i64) + Sync>(
    _: Type<K>,
    _: Type<T>,
    _: I,
    add: F,
) -> WithoutTimers<K, T, Group<I, A, F>> {
    standalone(Group(add, Type::UNKNOWN))
}

impl<K: Clone, T, I: Input<T>, A, F> Process<K, T> for Group<I, A, F>
where
    A: Accumulator<Value: Identity>,
    F: Fn(&mut A, &I::Row, i64) + Sync,
{
    type State = Counted<A>;
    type Output = Outcome<Change<(K, A::Value)>>;

    fn shape(&self) -> String {
        A::name()
    }

    #[inline(always)]
    fn initial(&self) -> Counted<A> {
        Counted::empty()
    }

    #[inline(always)]
    fn on_record(&self, group: &mut Counted<A>, record: T, ctx: &mut Context<'_, K, Self::Output>) {
        let (before, change) = (group.value(), I::change(record));
        for (row, weight) in [(change.before(), -1), (change.after(), 1)] {
            if let Some(row) = row {
                group.count += weight;
                (self.0)(&mut group.inner, row, weight);
            }
        }
        match (before, group.value()) {
            (Err(error), _) | (_, Err(error)) => ctx.emit(Err(error)),
            _ if group.count < 0 => ctx.emit(Err(unknown_row())),
            (Ok(before), Ok(after)) => {
                if !before.is(&after)
                    && let Some(change) = Change::between(before, after)
                {
                    let key = ctx.key();
                    ctx.emit(Ok(change.map(|values| (key.clone(), values))));
                }
            }
        }
        if group.count == 0 {
            ctx.clear();
        }
    }
}

pub struct FinalTable<T>(Type<T>);

/// Takes `Change`s or `Added` rows.
#[inline(always)]
pub fn final_table<T>(_: Type<T>) -> FinalTable<T> {
    FinalTable(Type::UNKNOWN)
}

/// A row of a table that only grows.
#[derive(Serialize, Deserialize)]
pub struct Added<R>(pub R);

impl<R: Send> Fold<Added<R>> for FinalTable<Added<R>> {
    type State = Vec<R>;
    type Value = Vec<R>;

    fn empty(&self) -> Vec<R> {
        Vec::new()
    }

    #[inline]
    fn add(&self, rows: &mut Vec<R>, Added(row): Added<R>) {
        rows.push(row);
    }

    fn finish(&self, rows: Vec<R>) -> Outcome<Option<Vec<R>>> {
        Ok(Some(rows))
    }
}

/// How often each row is there. A row that was taken back before it came counts less than zero.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "R: Deserialize<'de> + Identity"))]
pub struct Rows<R>(Map<Same<R>, i64>);

impl<R: Identity + Clone + Send> Fold<Change<R>> for FinalTable<Change<R>> {
    type State = Rows<R>;
    type Value = Vec<R>;

    fn empty(&self) -> Rows<R> {
        Rows(Map::default())
    }

    /// The new row is added first, so that it takes the place of the old one.
    #[inline]
    fn add(&self, Rows(rows): &mut Rows<R>, change: Change<R>) {
        let (before, after) = change.into_rows();
        if let Some(row) = after {
            *rows.entry(Same(row)).or_insert(0) += 1;
        }
        let Some(row) = before else { return };
        match rows.get_full_mut(&Like(&row)) {
            Some((index, _, 1)) => _ = rows.swap_remove_index(index),
            Some((_, _, count)) => *count -= 1,
            None => _ = rows.insert(Same(row), -1),
        }
    }

    fn finish(&self, Rows(rows): Rows<R>) -> Outcome<Option<Vec<R>>> {
        let mut table = Vec::with_capacity(rows.len());
        for (Same(row), count) in rows {
            table.extend(std::iter::repeat_n(row, count.try_into().map_err(|_| unknown_row())?));
        }
        Ok(Some(table))
    }
}
