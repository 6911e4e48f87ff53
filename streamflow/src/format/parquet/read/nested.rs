//! The parts of a struct, a list or a map.

use super::cell::Cell;
use super::fault::{Cause, Fault};
use super::vector::Vector;
use crate::format::columns::Member;
use serde::de::value::StrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, Error, MapAccess, SeqAccess};
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

type Result<T> = std::result::Result<T, Fault>;

fn no_key() -> Fault {
    Fault::custom("a value was asked for before its key")
}

/// The columns of a struct or a row, by name or by position.
pub(super) struct Members<'r, 'c> {
    whole: Cell<'r, 'c>,
    members: slice::Iter<'c, Member>,
    vectors: &'r [Vector],
    /// The one whose key was given last.
    keyed: Option<&'c Member>,
    /// Whether a member that is left out may have a default.
    has_defaults: bool,
}

impl<'r: 'c, 'c> Members<'r, 'c> {
    #[inline]
    pub(super) fn new(whole: Cell<'r, 'c>, members: slice::Iter<'c, Member>, vectors: &'r [Vector]) -> Self {
        Self { whole, members, vectors, keyed: None, has_defaults: false }
    }

    #[inline]
    pub(super) fn with_defaults(self) -> Self {
        Self { has_defaults: true, ..self }
    }

    #[inline(always)]
    fn read<S: DeserializeSeed<'r>>(&self, member: &'c Member, seed: S) -> Result<S::Value> {
        let cell = self.whole.member(member, self.vectors);
        seed.deserialize(cell).map_err(|fault| Self::blame(fault, cell, &member.name, self.has_defaults))
    }

    #[cold]
    fn blame(fault: Fault, cell: Cell<'_, '_>, name: &str, has_defaults: bool) -> Fault {
        if has_defaults && matches!(fault.own_cause(), Some(Cause::Null)) && cell.vector.is_null(cell.row) {
            cell.vector.omits_nulls.store(true, Relaxed);
            return Fault::of(Cause::Retry);
        }
        fault.in_column(name)
    }
}

impl<'r: 'c, 'c> MapAccess<'r> for Members<'r, 'c> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.keyed = self.members.find(|member| {
            let Cell { vector, row, .. } = self.whole.member(member, self.vectors);
            !(vector.omits_nulls.load(Relaxed) && self.has_defaults && vector.is_null(row))
        });
        self.keyed.map(|member| seed.deserialize(StrDeserializer::new(&member.name))).transpose()
    }

    // The provided versions of these two are not always inlined.
    #[inline(always)]
    fn next_key<K: Deserialize<'r>>(&mut self) -> Result<Option<K>> {
        self.next_key_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value<V: Deserialize<'r>>(&mut self) -> Result<V> {
        self.next_value_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<S::Value> {
        self.read(self.keyed.ok_or_else(no_key)?, seed)
    }
}

impl<'r: 'c, 'c> SeqAccess<'r> for Members<'r, 'c> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.members.next().map(|member| self.read(member, seed)).transpose()
    }
}

pub(super) struct Elements<'r> {
    vector: &'r Vector,
    first: usize,
    rows: Range<usize>,
}

impl<'r> Elements<'r> {
    #[inline]
    pub(super) fn new(vector: &'r Vector, rows: Range<usize>) -> Self {
        Self { vector, first: rows.start, rows }
    }
}

impl<'r> SeqAccess<'r> for Elements<'r> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(row) = self.rows.next() else { return Ok(None) };
        seed.deserialize(Cell::new(self.vector, row)).map(Some).map_err(|it| it.in_element(row - self.first))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rows.len())
    }
}

pub(super) struct Entries<'r> {
    keys: Elements<'r>,
    values: Elements<'r>,
}

impl<'r> Entries<'r> {
    pub(super) fn new([keys, values]: &'r [Vector; 2], rows: Range<usize>) -> Self {
        Self { keys: Elements::new(keys, rows.clone()), values: Elements::new(values, rows) }
    }
}

impl<'r> MapAccess<'r> for Entries<'r> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.keys.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<S::Value> {
        self.values.next_element_seed(seed)?.ok_or_else(no_key)
    }

    fn size_hint(&self) -> Option<usize> {
        self.keys.size_hint()
    }
}
