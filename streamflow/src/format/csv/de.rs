//! Presents the cells of a row to serde as a struct, map, tuple or single value.

use super::cell::{Attempt, Cell};
use super::fault::{Fault, Result};
use crate::format::columns::{Columns, Content, Member};
use crate::format::outline::is_time;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::marker::PhantomData;

/// Some columns of one row.
#[derive(Clone, Copy)]
pub(super) struct Group<'a, 'de> {
    pub(super) columns: &'a Columns,
    pub(super) row: &'a Attempt<'a, 'de>,
}

impl<'de> Group<'_, 'de> {
    fn single<T>(self, read: impl FnOnce(Cell<'_, 'de>) -> Result<T>) -> Result<T> {
        match self.columns.all[..] {
            [(_, index)] => read(self.row.cell(index)).map_err(|fault| fault.in_cell(index)),
            ref all => Err(Fault::custom(format_args!("expected one column, found {}", all.len()))),
        }
    }

    #[inline(always)]
    fn visit_by_name<V: Visitor<'de>>(self, members: &[Member], visitor: V) -> Result<V::Value> {
        let value = visitor.visit_map(Members { rest: members, row: self.row });
        value.map_err(|fault| fault.within(&self.columns.prefix))
    }
}

macro_rules! single {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.single(|cell| cell.$method(visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Group<'_, 'de> {
    type Error = Fault;

    single!(deserialize_bool deserialize_f32 deserialize_f64 deserialize_char deserialize_identifier);
    single!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    single!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    single!(deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf);

    /// A lone column called `value` is how a record without fields is written.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.columns.all[..] {
            [(name, _)] if name == "value" => self.single(|cell| cell.deserialize_any(visitor)),
            _ if is_time::<V::Value>() => self.single(|cell| cell.deserialize_any(visitor)),
            _ => self.deserialize_map(visitor),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.visit_by_name(&self.columns.by_name(fields), visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.columns.all.is_empty() {
            return Err(Fault::custom(
                "this type needs the names of the columns; give them with `.columns(..)`",
            ));
        }
        // Separators at the end of each row make no entries.
        let is_padding = |member: &Member| {
            member.name.is_empty()
                && matches!(member.content, Content::Cell(index) if self.row.cells[index].is_empty())
        };
        let members = self.columns.by_name(&[]);
        self.visit_by_name(
            &members[..members.iter().rposition(|it| !is_padding(it)).map_or(members.len(), |last| last + 1)],
            visitor,
        )
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.columns.all.is_empty() {
            return visitor.visit_seq(Unnamed { next: 0, row: self.row });
        }
        visitor.visit_seq(Members { rest: self.columns.by_position(), row: self.row })
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Members { rest: &self.columns.for_tuple(length), row: self.row })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.columns.all[..] {
            [(_, index)] if self.columns.prefix.is_empty() => self.row.cell(index).optional(self, visitor),
            ref all if !all.is_empty() && all.iter().all(|&(_, index)| self.row.cell(index).is_missing()) => {
                visitor.visit_none()
            }
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.single(|cell| cell.deserialize_enum(name, variants, visitor))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

struct Members<'a, 'de> {
    rest: &'a [Member],
    row: &'a Attempt<'a, 'de>,
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let name = self.rest.first().map(|member| serde::de::value::StrDeserializer::new(&member.name));
        name.map(|name| seed.deserialize(name)).transpose()
    }

    // The provided versions of these two are not always inlined.
    #[inline(always)]
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>> {
        self.next_key_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value<V: Deserialize<'de>>(&mut self) -> Result<V> {
        self.next_value_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        match &self.rest.split_off_first().expect("a value is read after its key").content {
            &Content::Cell(index) => {
                seed.deserialize(self.row.cell(index)).map_err(|fault| fault.in_cell(index))
            }
            Content::Nested(columns) => nested(seed, Group { columns, row: self.row }),
        }
    }
}

/// Out of line, so that flat records are read by compact code.
#[inline(never)]
fn nested<'de, S: DeserializeSeed<'de>>(seed: S, group: Group<'_, 'de>) -> Result<S::Value> {
    seed.deserialize(group)
}

impl<'de> SeqAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.rest.is_empty() { Ok(None) } else { self.next_value_seed(seed).map(Some) }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

/// The cells of a row whose columns have no names.
struct Unnamed<'a, 'de> {
    next: usize,
    row: &'a Attempt<'a, 'de>,
}

impl<'de> SeqAccess<'de> for Unnamed<'_, 'de> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let index = self.next;
        self.next += 1;
        let cell = (index < self.row.cells.len()).then(|| self.row.cell(index));
        cell.map(|cell| seed.deserialize(cell).map_err(|fault| fault.in_cell(index))).transpose()
    }
}
