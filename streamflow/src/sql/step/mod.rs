//! What the steps of a query keep: folds for the window steps, and process functions for tables that change.

pub(super) mod accumulator;
pub(super) mod distinct;
pub(super) mod group;
pub(super) mod interval;
pub(super) mod join;
pub(super) mod rank;
pub(super) mod sum;
mod top;

use super::Change;

/// Whether the records of an `Input` are rows or changes.
pub struct Appends;
pub struct Updates;

pub trait Input<T> {
    type Row;

    const UPDATES: bool;

    fn change(record: T) -> Change<Self::Row>;
}

impl<T> Input<T> for Appends {
    type Row = T;

    const UPDATES: bool = false;

    #[inline(always)]
    fn change(row: T) -> Change<T> {
        Change::Insert(row)
    }
}

impl<T> Input<Change<T>> for Updates {
    type Row = T;

    const UPDATES: bool = true;

    #[inline(always)]
    fn change(change: Change<T>) -> Change<T> {
        change
    }
}
