//! What a record type asks of its input, learned by watching its `Deserialize`.
//!
//! Each run leads it down one path and stops there with an error. No value of a user's type is ever
//! finished from made-up text, so no conversion or check of theirs meets any.

use crate::time::Timestamp;
use serde::de::value::StrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// How far into a type to look. A recursive one has no end.
const MAX_DEPTH: usize = 4;

pub(super) type Names = &'static [&'static str];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Outline {
    /// It takes any value, or would not say.
    #[default]
    Any,
    Unit,
    Integer,
    Float,
    Time,
    /// Text or a `bool`.
    Word,
    Enum,
    Optional(Box<Outline>),
    List(Box<Outline>),
    Tuple(Vec<Outline>),
    /// All names, aliases included, and the fields that they stand for.
    Struct(Names, Vec<Field>),
    /// A map, or a struct with `flatten`, which shows only the first field that it cannot do without.
    Map(Option<&'static str>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub(super) names: Names,
    pub(super) outline: Outline,
}

impl Outline {
    pub(super) fn of<'de, T: Deserialize<'de>>() -> Self {
        explore(&|probe| T::deserialize(probe).err().and_then(|stop| stop.missing), &mut Vec::new()).0
    }

    pub(super) fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    /// What it is when it is there.
    pub(super) fn present(&self) -> &Self {
        if let Self::Optional(inner) = self { inner.present() } else { self }
    }
}

/// Whether `T` is a [`Timestamp`]. `TypeId` would need `T: 'static`. The comparison is folded to a constant.
#[inline(always)]
pub(super) fn is_time<T>() -> bool {
    type_name::<T>() == type_name::<Timestamp>()
}

/// The outline of what is at `path`, and the identity of the last field on the way there.
fn explore(run: &dyn Fn(Probe<'_>) -> Option<&'static str>, path: &mut Vec<usize>) -> (Outline, Option<u64>) {
    let notes = Notes::default();
    run(Probe { path, notes: &notes });
    let mut child = |index| {
        path.push(index);
        let found = if path.len() > MAX_DEPTH { Default::default() } else { explore(run, path) };
        path.pop();
        found
    };
    let outline = match notes.found.take().unwrap_or_default() {
        Outline::Optional(_) => Outline::Optional(Box::new(child(0).0)),
        Outline::List(_) => Outline::List(Box::new(child(0).0)),
        Outline::Tuple(elements) => Outline::Tuple((0..elements.len()).map(|index| child(index).0).collect()),
        Outline::Struct(names, _) => {
            let (children, mut rest): (Vec<_>, _) = ((0..names.len()).map(child).collect(), names);
            let fields = children.chunk_by(|a, b| a.1.is_some() && a.1 == b.1).map(|aliases| Field {
                names: rest.split_off(..aliases.len()).unwrap_or_default(),
                outline: aliases[0].0.clone(),
            });
            Outline::Struct(names, fields.collect())
        }
        // Only the keys of a struct are identifiers.
        Outline::Map(_) if child(KEY).0 == Outline::Enum && path.is_empty() => {
            Outline::Map(run(Probe { path: &[NO_ENTRY], notes: &Notes::default() }))
        }
        other => other,
    };
    (outline, notes.field.get())
}

/// The steps into a map.
const KEY: usize = 0;
const NO_ENTRY: usize = 1;

#[derive(Default)]
struct Notes {
    found: Cell<Option<Outline>>,
    field: Cell<Option<u64>>,
}

#[derive(Debug, Default)]
struct Stop {
    missing: Option<&'static str>,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("only the outline of the type was wanted")
    }
}

impl std::error::Error for Stop {}

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::default()
    }

    fn missing_field(name: &'static str) -> Self {
        Self { missing: Some(name) }
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [usize],
    notes: &'a Notes,
}

impl Probe<'_> {
    fn found<T>(self, outline: Outline) -> Result<T, Stop> {
        self.notes.found.set(Some(outline));
        Err(Stop::default())
    }

    /// The next step and the probe beyond it, unless this is where `outline` was to be found.
    fn step(self, outline: Outline) -> Result<(usize, Self), Stop> {
        let Some((&index, path)) = self.path.split_first() else { return self.found(outline) };
        Ok((index, Self { path, ..self }))
    }
}

macro_rules! found {
    ($($outline:ident: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
            self.found(Outline::$outline)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    found! {
        Integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128;
        Integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
        Float: deserialize_f32 deserialize_f64;
        Word: deserialize_bool deserialize_char deserialize_str deserialize_string;
        Enum: deserialize_identifier;
        Unit: deserialize_unit;
        Any: deserialize_bytes deserialize_byte_buf deserialize_ignored_any;
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        self.found(if is_time::<V::Value>() { Outline::Time } else { Outline::Any })
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, _: V) -> Result<V::Value, Stop> {
        self.found(Outline::Unit)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &'static str, _: Names, _: V) -> Result<V::Value, Stop> {
        self.found(Outline::Enum)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_some(self.step(Outline::Optional(Box::default()))?.1)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let (before, probe) = self.step(Outline::List(Box::default()))?;
        visitor.visit_seq(Element { before, probe })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Stop> {
        let (before, probe) = self.step(Outline::Tuple(vec![Outline::Any; length]))?;
        visitor.visit_seq(Element { before, probe })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let (step, probe) = self.step(Outline::Map(None))?;
        visitor.visit_map(FirstKey((step == KEY).then_some(probe)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let (index, probe) = self.step(Outline::Struct(names, Vec::new()))?;
        visitor.visit_map(Entry { name: names.get(index).copied(), probe })
    }
}

/// One field of a struct.
struct Entry<'a> {
    name: Option<&'static str>,
    probe: Probe<'a>,
}

impl<'de> MapAccess<'de> for Entry<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        let key =
            seed.deserialize(StrDeserializer::<Stop>::new(self.name.take().ok_or_else(Stop::default)?))?;
        // A derived key is a small enum, in which a field and its aliases are one variant.
        let variant = BuildHasherDefault::<DefaultHasher>::new().hash_one(std::mem::discriminant(&key));
        self.probe.notes.field.set((size_of_val(&key) <= 2).then_some(variant));
        Ok(Some(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        // A `deserialize_with` function may unwrap the error that stops the run.
        if type_name::<S::Value>().contains("__DeserializeWith") {
            return self.probe.found(Outline::Any);
        }
        seed.deserialize(self.probe)
    }
}

struct FirstKey<'a>(Option<Probe<'a>>);

impl<'de> MapAccess<'de> for FirstKey<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        self.0.take().map(|probe| seed.deserialize(probe)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, _: S) -> Result<S::Value, Stop> {
        Err(Stop::default())
    }
}

/// One element of a sequence. Those `before` it are made up, as long as their types are not the user's.
struct Element<'a> {
    before: usize,
    probe: Probe<'a>,
}

impl<'de> SeqAccess<'de> for Element<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        let name = type_name::<S::Value>();
        if self.before == 0 {
            return seed.deserialize(self.probe).and(Err(Stop::default()));
        }
        self.before -= 1;
        let is_plain =
            !name.contains("::") || name == type_name::<String>() || name.starts_with("core::option::");
        if is_plain || is_time::<S::Value>() {
            seed.deserialize(Zero).map(Some)
        } else {
            Err(Stop::default())
        }
    }
}

struct Zero;

macro_rules! zero {
    ($($method:ident $visit:ident($($value:expr)?))*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Zero {
    type Error = Stop;

    zero!(deserialize_any visit_u8(0) deserialize_bool visit_bool(false) deserialize_option visit_none());
    zero!(deserialize_char visit_char('0') deserialize_str visit_borrowed_str("") deserialize_string visit_str(""));

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 bytes byte_buf unit unit_struct newtype_struct seq tuple
        tuple_struct map struct enum identifier ignored_any
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "only the types matter")]
mod tests {
    use super::Outline::*;
    use super::*;
    use serde::Deserialize;

    #[test]
    fn aliases_are_one_field_and_user_code_is_not_run() {
        #[derive(Deserialize)]
        struct Reading<'a> {
            #[serde(rename = "place", alias = "airport")]
            origin: &'a str,
            gust: Option<f32>,
            #[serde(deserialize_with = "careless")]
            code: u8,
            pair: (String, Timestamp, u8),
        }
        fn careless<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
            Ok(String::deserialize(deserializer).unwrap().parse().unwrap())
        }
        let Struct(_, fields) = Outline::of::<Reading<'_>>() else { panic!("it is a struct") };
        let fields: Vec<_> = fields.into_iter().map(|field| (field.names.len(), field.outline)).collect();
        assert_eq!(
            fields,
            [(2, Word), (1, Optional(Float.into())), (1, Any), (1, Tuple(vec![Word, Time, Integer]))]
        );
    }

    #[test]
    fn flattened_and_recursive_types_show_what_they_can() {
        #[derive(Deserialize)]
        struct Node {
            id: u8,
            next: Option<Box<Node>>,
        }
        #[derive(Deserialize)]
        struct Flat {
            #[serde(flatten)]
            node: Node,
        }
        assert!(matches!(Outline::of::<Node>(), Struct(["id", "next"], _)));
        assert_eq!(Outline::of::<Flat>(), Map(Some("id")));
        assert_eq!(Outline::of::<std::collections::HashMap<String, u8>>(), Map(None));
    }
}
