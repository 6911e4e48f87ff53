//! Presents a row to serde as a struct, map, tuple or single value.
//!
//! A column `value.count` or `value_count` is the field of that name if there is one, and otherwise the field
//! `count` of the field `value`.

use super::cell::{Cell, Misread, Result};
use super::column::{find, listed};
use super::value::{Value, is_null, skip};
use crate::source::BadRecord;
use serde::de::value::StrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::borrow::Cow;
use std::sync::OnceLock;

type Names = &'static [&'static str];

/// The columns of a result.
#[derive(Default)]
pub(super) struct Heading {
    input: String,
    root: Group,
}

/// The columns of a record, or of one nested value in it.
#[derive(Clone, Default)]
struct Group {
    is_nested: bool,
    /// What is left of each name, and the index of its cell.
    columns: Vec<(String, usize)>,
    by_name: OnceLock<(Names, Vec<Member>)>,
    by_position: OnceLock<Vec<Member>>,
}

#[derive(Clone)]
struct Member {
    name: String,
    /// Its only cell, or the first of its group.
    cell: usize,
    group: Option<Box<Group>>,
}

impl Group {
    #[inline]
    fn by_name(&self, fields: Names) -> Cow<'_, [Member]> {
        match self.by_name.get_or_init(|| (fields, self.match_up(fields))) {
            (known, members) if std::ptr::eq(*known, fields) || *known == fields => members.into(),
            _ => self.match_up(fields).into(),
        }
    }

    #[cold]
    fn match_up(&self, fields: Names) -> Vec<Member> {
        let field = |name: &str| find(fields.iter().copied(), name).map(|index| fields[index]);
        let has_a_column = |wanted: &&str| self.columns.iter().any(|(name, _)| field(name) == Some(*wanted));
        self.gather(|name| match field(name) {
            Some(field) => (field, None),
            None => (name.rmatch_indices(['.', '_']))
                .find_map(|(at, _)| {
                    Some((field(&name[..at]).filter(|f| !has_a_column(f))?, Some(&name[at + 1..])))
                })
                .unwrap_or((name, None)),
        })
    }

    /// One member for each column, except that `1.count` and `1.mean` make one.
    #[inline]
    fn by_position(&self) -> &[Member] {
        self.by_position.get_or_init(|| {
            self.gather(|name| match name.split_once('.') {
                Some((head, rest)) if head.parse::<u8>().is_ok() && rest.starts_with(char::is_alphabetic) => {
                    (head, Some(rest))
                }
                _ => (name, None),
            })
        })
    }

    /// `split` gives a column's member, and its name within that if the member is a group.
    fn gather(&self, split: impl Fn(&str) -> (&str, Option<&str>)) -> Vec<Member> {
        let mut members: Vec<Member> = Vec::new();
        for &(ref name, cell) in &self.columns {
            let (name, rest) = split(name);
            let known = members
                .iter()
                .position(|member| rest.and(member.group.as_ref()).is_some() && member.name == name);
            let index = known.unwrap_or(members.len());
            if known.is_none() {
                let group = rest.map(|_| Box::new(Self { is_nested: true, ..Self::default() }));
                members.push(Member { name: name.to_owned(), cell, group });
            }
            if let (Some(group), Some(rest)) = (&mut members[index].group, rest) {
                group.columns.push((rest.to_owned(), cell));
            }
        }
        members
    }
}

impl Heading {
    pub(super) fn new(input: String, names: Vec<String>) -> Self {
        Self { input, root: Group { columns: names.into_iter().zip(0..).collect(), ..Group::default() } }
    }

    pub(super) fn read<'de>(&'de self, values: &'de [u8]) -> Reader<'de> {
        Reader { heading: self, values, cells: vec![&[]; self.root.columns.len()] }
    }
}

/// Reads one row after another.
pub(super) struct Reader<'de> {
    heading: &'de Heading,
    values: &'de [u8],
    /// Where each value of the row starts.
    cells: Vec<&'de [u8]>,
}

impl<'de> Reader<'de> {
    #[inline]
    pub(super) fn next<T: Deserialize<'de>>(&mut self, number: u64) -> std::result::Result<T, BadRecord> {
        for cell in &mut self.cells {
            (*cell, self.values) = (self.values, skip(self.values));
        }
        T::deserialize(Part { group: &self.heading.root, cells: &self.cells })
            .map_err(|misread| self.bad(number, misread))
    }

    /// Its bytes are its values, with tabs between.
    #[cold]
    fn bad(&self, number: u64, misread: Misread) -> BadRecord {
        let Heading { input, root } = self.heading;
        let row = self.cells.iter().map(|cell| Value::first(cell).to_string()).collect::<Vec<_>>().join("\t");
        let bad = |cause| BadRecord::new(input, number, row.as_bytes(), cause).counting("row");
        match *misread.0 {
            (cause, Some(cell)) => bad(cause).in_field(&root.columns[cell].0),
            (cause, None) => bad(format!(
                "{cause}; the query gives {}",
                listed(root.columns.iter().map(|column| &*column.0))
            )),
        }
    }
}

/// Some columns of one row.
#[derive(Clone, Copy)]
struct Part<'a, 'de> {
    group: &'a Group,
    cells: &'a [&'de [u8]],
}

impl<'de> Part<'_, 'de> {
    #[inline]
    fn single<T>(self, read: impl FnOnce(Cell<'de>) -> Result<T>) -> Result<T> {
        match (&self.group.columns[..], self.group.is_nested) {
            (&[(_, cell)], false) => {
                read(Cell(Value::first(self.cells[cell]))).map_err(|misread| misread.in_cell(cell))
            }
            (all, false) => Err(Misread::custom(format_args!("expected one column, found {}", all.len()))),
            (all, true) => {
                Err(Misread::custom("this is named like a part of a field that has none").in_cell(all[0].1))
            }
        }
    }
}

macro_rules! single {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value> {
            self.single(|cell| cell.$method($($argument,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Part<'_, 'de> {
    type Error = Misread;

    single!(deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128());
    single!(deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128());
    single!(deserialize_bool() deserialize_f32() deserialize_f64() deserialize_char() deserialize_identifier());
    single!(deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_unit());
    single!(deserialize_unit_struct(name: &'static str) deserialize_enum(name: &'static str, variants: Names));

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if Cell::wants_a_timestamp::<V>() {
            self.single(|cell| cell.deserialize_any(visitor))
        } else {
            self.deserialize_map(visitor)
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_map(Members { rest: &self.group.by_name(fields), cells: self.cells })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let mut members = Members { rest: self.group.by_position(), cells: self.cells };
        let value = visitor.visit_seq(&mut members)?;
        match members.rest.first() {
            Some(extra) => {
                Err(Misread::custom("the tuple has no element for this column").in_cell(extra.cell))
            }
            None => Ok(value),
        }
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let has_a_value = self.group.columns.iter().any(|column| !is_null(self.cells[column.1]));
        if has_a_value { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }
}

struct Members<'a, 'de> {
    rest: &'a [Member],
    cells: &'a [&'de [u8]],
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Misread;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.rest.first().map(|member| seed.deserialize(StrDeserializer::new(&member.name))).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let &Member { cell, ref group, .. } =
            self.rest.split_off_first().expect("a value is read after its key");
        match group {
            None => seed
                .deserialize(Cell(Value::first(self.cells[cell])))
                .map_err(|misread| misread.in_cell(cell)),
            Some(group) => nested(seed, Part { group, cells: self.cells }),
        }
    }
}

#[inline(never)]
fn nested<'de, S: DeserializeSeed<'de>>(seed: S, part: Part<'_, 'de>) -> Result<S::Value> {
    seed.deserialize(part)
}

impl<'de> SeqAccess<'de> for Members<'_, 'de> {
    type Error = Misread;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        (!self.rest.is_empty()).then(|| self.next_value_seed(seed)).transpose()
    }
}
