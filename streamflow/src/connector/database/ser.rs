//! Flattens a record into cells, as CSV does.
//!
//! Structs and tuples spread over cells, unless a column has their name. Sequences, maps and enum variants with
//! data are JSON in one cell, unless the sequence or map is the record itself.

use super::finite::Finite;
use super::layout::{Fields, ROOT};
use super::value::{JSON, TEXT, Value, sized, widen};
use crate::time::Timestamp;
use serde::ser::{self, Impossible, Serialize, Serializer};
use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::io::Write;

type Result<T = ()> = std::result::Result<T, Refusal>;

#[derive(Debug)]
pub(super) enum Refusal {
    /// Asks [`Cells::write`] to start again with JSON.
    NeedsJson,
    Failed(Box<str>),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Failed(cause) = self { cause } else { "the value has no fixed columns" })
    }
}

impl std::error::Error for Refusal {}

impl ser::Error for Refusal {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::Failed(cause.to_string().into())
    }
}

/// The cells of one record.
pub(super) struct Cells {
    pub(super) fields: Fields,
    /// The field that each came from, and where it starts among the bytes.
    pub(super) sources: Vec<usize>,
    pub(super) starts: Vec<usize>,
    pub(super) bytes: Vec<u8>,
}

/// What a value's type says beyond what serde passes on.
#[derive(Clone, Copy, PartialEq)]
enum Hint {
    None,
    Timestamp,
    JsonValue,
}

impl Cells {
    pub(super) fn new(fields: Fields) -> Self {
        Self { fields, sources: Vec::new(), starts: Vec::new(), bytes: Vec::new() }
    }

    #[inline]
    pub(super) fn fill<T: Serialize + ?Sized>(&mut self, record: &T) -> Result {
        self.sources.clear();
        self.starts.clear();
        self.bytes.clear();
        self.write(ROOT, record)
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Value<'_> {
        Value::first(&self.bytes[self.starts[index]..])
    }

    #[inline]
    fn write<T: Serialize + ?Sized>(&mut self, field: usize, value: &T) -> Result {
        // These comparisons are of constants, and a reference has the same ending.
        let hint = match type_name::<T>() {
            name if name.ends_with(type_name::<Timestamp>()) => Hint::Timestamp,
            name if name.ends_with(type_name::<serde_json::Value>()) => Hint::JsonValue,
            _ => Hint::None,
        };
        match value.serialize(Field { cells: self, field, hint }) {
            Err(Refusal::NeedsJson) => self.write_json(field, value),
            written => written,
        }
    }

    fn write_json<T: Serialize + ?Sized>(&mut self, field: usize, value: &T) -> Result {
        let named = |cause| ser::Error::custom(format_args!("field `{}`: {cause}", self.fields.path(field)));
        value.serialize(Finite).map_err(named)?;
        self.spell(field, JSON, |out| serde_json::to_writer(out, value))
    }

    #[inline(always)]
    fn start(&mut self, field: usize) -> &mut Vec<u8> {
        self.sources.push(field);
        self.starts.push(self.bytes.len());
        &mut self.bytes
    }

    fn spell<E: fmt::Display>(
        &mut self,
        field: usize,
        tag: u8,
        write: impl FnOnce(&mut Vec<u8>) -> std::result::Result<(), E>,
    ) -> Result {
        self.start(field).push(tag);
        sized(&mut self.bytes, write).map_err(ser::Error::custom)
    }
}

struct Field<'a> {
    cells: &'a mut Cells,
    field: usize,
    hint: Hint,
}

impl<'a> Field<'a> {
    #[inline(always)]
    fn put(self, value: Value<'_>) -> Result {
        value.put(self.cells.start(self.field));
        Ok(())
    }

    #[inline]
    fn group(self, is_fixed: bool) -> Result<Group<'a>> {
        if (is_fixed || self.field == ROOT) && !self.cells.fields.is_whole(self.field) {
            Ok(Group { cells: self.cells, field: self.field, count: 0, keyed: ROOT })
        } else {
            Err(Refusal::NeedsJson)
        }
    }
}

macro_rules! integers {
    ($($method:ident $type:ty)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            match i64::try_from(value).ok() {
                Some(small) => self.put(Value::Int(small)),
                None => self.put(Value::Decimal(itoa::Buffer::new().format(value))),
            }
        }
    )*};
}

macro_rules! groups {
    ($($method:ident($($argument:ty),*) $is_fixed:literal)*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<Group<'a>> {
            self.group($is_fixed)
        }
    )*};
}

macro_rules! variants {
    ($($method:ident)*) => {$(
        fn $method(self, _: &'static str, _: u32, _: &'static str, _: usize) -> Result<Impossible<(), Refusal>> {
            Err(Refusal::NeedsJson)
        }
    )*};
}

impl<'a> Serializer for Field<'a> {
    type Ok = ();
    type Error = Refusal;
    type SerializeSeq = Group<'a>;
    type SerializeTuple = Group<'a>;
    type SerializeTupleStruct = Group<'a>;
    type SerializeMap = Group<'a>;
    type SerializeStruct = Group<'a>;
    type SerializeTupleVariant = Impossible<(), Refusal>;
    type SerializeStructVariant = Impossible<(), Refusal>;

    integers!(serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i128 i128);
    integers!(serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128);
    groups!(serialize_seq(Option<usize>) false serialize_map(Option<usize>) false serialize_tuple(usize) true);
    groups!(serialize_tuple_struct(&'static str, usize) true serialize_struct(&'static str, usize) true);
    variants!(serialize_tuple_variant serialize_struct_variant);

    /// A `Timestamp` then gives its milliseconds.
    #[inline]
    fn is_human_readable(&self) -> bool {
        self.hint != Hint::Timestamp
    }

    #[inline]
    fn serialize_i64(self, value: i64) -> Result {
        if self.hint == Hint::Timestamp {
            self.put(Value::Millis(value))
        } else {
            self.put(Value::Int(value))
        }
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.put(Value::Bool(value))
    }

    fn serialize_f32(self, value: f32) -> Result {
        self.put(Value::Float(widen(value)))
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        self.put(Value::Float(value))
    }

    fn serialize_char(self, value: char) -> Result {
        self.put(Value::Word(value.encode_utf8(&mut [0; 4])))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        if self.hint == Hint::JsonValue { self.put(Value::Word(value)) } else { self.put(Value::Text(value)) }
    }

    fn collect_str<T: fmt::Display + ?Sized>(self, value: &T) -> Result {
        self.cells.spell(self.field, TEXT, |out| write!(out, "{value}"))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.put(Value::Bytes(value))
    }

    #[inline]
    fn serialize_none(self) -> Result {
        self.put(Value::Null)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.cells.write(self.field, value)
    }

    /// `()` needs no column, but a JSON `null` is a value.
    fn serialize_unit(self) -> Result {
        let is_value = self.hint == Hint::JsonValue || self.cells.fields.is_whole(self.field);
        if is_value { self.serialize_none() } else { Ok(()) }
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        self.put(Value::Word(variant))
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        self.serialize_some(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Result {
        Err(Refusal::NeedsJson)
    }
}

/// Writes the members of a struct, tuple, sequence or map.
struct Group<'a> {
    cells: &'a mut Cells,
    field: usize,
    count: usize,
    /// The field that the latest key of a map named.
    keyed: usize,
}

impl Group<'_> {
    #[inline(always)]
    fn next(&mut self, name: Option<&str>, keep: impl FnOnce() -> Cow<'static, str>) -> Result<usize> {
        self.count += 1;
        self.cells.fields.member(self.field, self.count - 1, name, keep).map_err(ser::Error::custom)
    }
}

macro_rules! members {
    ($($trait:ident { $($methods:tt)* })*) => {$(
        impl ser::$trait for Group<'_> {
            type Ok = ();
            type Error = Refusal;

            $($methods)*

            #[inline]
            fn end(self) -> Result {
                Ok(())
            }
        }
    )*};
}

macro_rules! element {
    ($method:ident) => {
        #[inline]
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
            let index = self.count;
            let field = self.next(None, || index.to_string().into())?;
            self.cells.write(field, value)
        }
    };
}

members! {
    SerializeSeq { element!(serialize_element); }
    SerializeTuple { element!(serialize_element); }
    SerializeTupleStruct { element!(serialize_field); }

    SerializeStruct {
        #[inline]
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
            let field = self.next(Some(name), || name.into())?;
            self.cells.write(field, value)
        }

        fn skip_field(&mut self, name: &'static str) -> Result {
            self.serialize_field(name, &None::<()>)
        }
    }

    SerializeMap {
        /// The key is written as a cell and taken back, to save an allocation.
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
            let count = self.cells.starts.len();
            self.cells.write(self.field, key)?;
            let Cells { fields, sources, starts, bytes } = &mut *self.cells;
            let [start] = starts[count..] else { return Err(ser::Error::custom("a key with parts names no column")) };
            let name: Cow<'_, str> = match Value::first(&bytes[start..]) {
                Value::Text(name) | Value::Word(name) => name.into(),
                other => other.to_string().into(),
            };
            let field = fields.member(self.field, self.count, Some(&name), || name.to_string().into());
            (self.keyed, self.count) = (field.map_err(<Refusal as ser::Error>::custom)?, self.count + 1);
            sources.truncate(count);
            starts.truncate(count);
            bytes.truncate(start);
            Ok(())
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
            self.cells.write(self.keyed, value)
        }
    }
}
