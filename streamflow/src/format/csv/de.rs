//! Presents the cells of a row to serde as a struct, map, tuple or single value.

use super::cell::{Cell, Fault, Result};
use super::columns::{Columns, Content, Member};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Some columns of one row.
#[derive(Clone, Copy)]
pub(super) struct Group<'a, 'de> {
    pub(super) columns: &'a Columns,
    pub(super) cells: &'a [&'de str],
}

impl<'de> Group<'_, 'de> {
    fn single<T>(self, read: impl FnOnce(Cell<'de>) -> Result<T>) -> Result<T> {
        match self.columns.all[..] {
            [(_, index)] => read(Cell(self.cells[index])).map_err(|fault| fault.in_cell(index)),
            ref all => Err(Fault::custom(format_args!("expected one column, found {}", all.len()))),
        }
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
        let members = self.columns.by_name(fields);
        let value = visitor.visit_map(Members { rest: &members, cells: self.cells });
        value.map_err(|fault| fault.within(&self.columns.prefix))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Members { rest: self.columns.by_position(), cells: self.cells })
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let is_empty = self.columns.all.iter().all(|&(_, index)| self.cells[index].is_empty());
        if is_empty { visitor.visit_none() } else { visitor.visit_some(self) }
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
    cells: &'a [&'de str],
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let name = self.rest.first().map(|member| serde::de::value::StrDeserializer::new(&member.name));
        name.map(|name| seed.deserialize(name)).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        match &self.rest.split_off_first().expect("a value is read after its key").content {
            &Content::Cell(index) => {
                seed.deserialize(Cell(self.cells[index])).map_err(|fault| fault.in_cell(index))
            }
            Content::Nested(columns) => nested(seed, Group { columns, cells: self.cells }),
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
