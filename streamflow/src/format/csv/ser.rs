//! Flattens a record into cells, checking each field against the shape of the table.
//!
//! Structs and tuples spread over columns. Sequences, maps and enum variants with data vary from
//! row to row, so they are JSON in one cell, unless the sequence or map is the record itself.

use super::encoder::Table;
use super::shape::{Kind, Shape};
use crate::format::columnar::{columnar_methods, name_of_key};
use crate::format::encode::Utf8;
use serde::ser::{self, Serialize, Serializer};
use std::borrow::Cow;
use std::fmt::{self, Write};

type Result<T = ()> = std::result::Result<T, Refusal>;

#[derive(Debug)]
pub(super) enum Refusal {
    /// Asks [`Field::write`] to start again with JSON.
    NeedsJson,
    /// Asks it whether a unit, the first value of its field, is `()` or a JSON `null`.
    FirstUnit,
    Failed(crate::Error),
}

impl Refusal {
    pub(super) fn into_error(self) -> crate::Error {
        match self {
            Self::Failed(error) => error,
            Self::NeedsJson | Self::FirstUnit => crate::Error::new(self.to_string()),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeedsJson | Self::FirstUnit => f.write_str("the value has no fixed columns"),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}

impl ser::Error for Refusal {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::Failed(crate::Error::new(cause.to_string()))
    }
}

/// Writes the value of one node of the shape.
pub(super) struct Field<'a> {
    pub(super) table: &'a mut Table,
    pub(super) out: &'a mut Vec<u8>,
    pub(super) node: usize,
}

impl<'a> Field<'a> {
    #[inline]
    pub(super) fn write<T: Serialize + ?Sized>(mut self, value: &T) -> Result {
        match value.serialize(self.at(self.node)) {
            Err(Refusal::NeedsJson) => {
                self.text(|out| serde_json::to_writer(out, value).map_err(ser::Error::custom))
            }
            Err(Refusal::FirstUnit) => {
                if !std::any::type_name::<T>().contains("serde_json::") {
                    self.is(Kind::Group)?;
                }
                self.serialize_none()
            }
            written => written,
        }
    }

    #[inline]
    fn at(&mut self, node: usize) -> Field<'_> {
        Field { table: self.table, out: self.out, node }
    }

    /// Checks that the node is of this `kind`, and says whether that is news.
    #[inline]
    fn is(&mut self, kind: Kind) -> Result<bool> {
        let known = &mut self.table.shape.nodes[self.node].kind;
        if *known == kind {
            Ok(false)
        } else if *known == Kind::Unknown {
            *known = kind;
            Ok(true)
        } else {
            Err(self.mismatch())
        }
    }

    #[cold]
    fn mismatch(&self) -> Refusal {
        let shape = &self.table.shape;
        let what =
            if self.node == Shape::ROOT { "it".to_owned() } else { format!("`{}`", shape.path(self.node)) };
        ser::Error::custom(format_args!(
            "{what} has other fields than in the earlier records, which set the header (a value that was \
             always `None` got one column); give every record the same fields in the same order, or use `.json()`"
        ))
    }

    #[inline]
    fn plain(mut self, cell: &str) -> Result {
        self.is(Kind::Cell)?;
        self.out.extend_from_slice(cell.as_bytes());
        self.out.push(self.table.separator);
        Ok(())
    }

    #[inline]
    fn text(mut self, write: impl FnOnce(&mut Vec<u8>) -> Result) -> Result {
        self.is(Kind::Cell)?;
        let start = self.out.len();
        write(self.out)?;
        self.table.end_text(self.out, start);
        Ok(())
    }

    #[inline]
    fn group(mut self) -> Result<Fields<'a>> {
        Ok(Fields { is_new: self.is(Kind::Group)?, group: self, count: 0, keyed: 0 })
    }

    fn group_if_root(self) -> Result<Fields<'a>> {
        if self.node == Shape::ROOT { self.group() } else { Err(Refusal::NeedsJson) }
    }
}

macro_rules! numbers {
    ($buffer:ty: $($method:ident $type:ty)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            self.plain(<$buffer>::new().format(value))
        }
    )*};
}

impl<'a> Serializer for Field<'a> {
    type Ok = ();
    type Error = Refusal;
    type SerializeSeq = Fields<'a>;
    type SerializeTuple = Fields<'a>;
    type SerializeTupleStruct = Fields<'a>;
    type SerializeMap = Fields<'a>;
    type SerializeStruct = Fields<'a>;

    columnar_methods!(Refusal::NeedsJson);
    numbers!(itoa::Buffer: serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128);
    numbers!(itoa::Buffer: serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128);
    numbers!(ryu::Buffer: serialize_f32 f32 serialize_f64 f64);

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.plain(if value { "true" } else { "false" })
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.text(|out| Utf8(out).write_str(value).map_err(ser::Error::custom))
    }

    fn collect_str<T: fmt::Display + ?Sized>(self, value: &T) -> Result {
        self.text(|out| write!(Utf8(out), "{value}").map_err(ser::Error::custom))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.serialize_str(str::from_utf8(value).map_err(<Refusal as ser::Error>::custom)?)
    }

    #[inline]
    fn serialize_none(self) -> Result {
        self.table.gap(self.node, self.out);
        Ok(())
    }

    /// `()` has no column, but a JSON `null` is an empty cell.
    fn serialize_unit(self) -> Result {
        let is_first = self.table.shape.nodes[self.node].kind == Kind::Unknown;
        if is_first { Err(Refusal::FirstUnit) } else { self.serialize_none() }
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Fields<'a>> {
        self.group_if_root()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Fields<'a>> {
        self.group_if_root()
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Fields<'a>> {
        self.group()
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Fields<'a>> {
        self.group()
    }
}

/// Writes the fields of a group.
pub(super) struct Fields<'a> {
    group: Field<'a>,
    /// Whether this value is the first of its node, and so decides what the fields are.
    is_new: bool,
    count: usize,
    /// The node that the latest key of a map named.
    keyed: usize,
}

impl Fields<'_> {
    /// The node of the next field.
    #[inline]
    fn next(
        &mut self,
        is_named: impl FnOnce(&str) -> bool,
        name: impl FnOnce() -> Cow<'static, str>,
    ) -> Result<usize> {
        let (shape, parent) = (&mut self.group.table.shape, self.group.node);
        self.count += 1;
        match shape.nodes[parent].children.get(self.count - 1) {
            Some(&node) if is_named(&shape.nodes[node].name) => Ok(node),
            None if self.is_new => Ok(shape.add(parent, name())),
            _ => Err(self.group.mismatch()),
        }
    }

    #[inline]
    fn finish(self) -> Result {
        let expected = self.group.table.shape.nodes[self.group.node].children.len();
        if self.count == expected { Ok(()) } else { Err(self.group.mismatch()) }
    }
}

macro_rules! positional {
    ($($trait:ident $method:ident)*) => {$(
        impl ser::$trait for Fields<'_> {
            type Ok = ();
            type Error = Refusal;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
                let index = self.count;
                let is_index = |name: &str| name.as_bytes().first().is_some_and(u8::is_ascii_digit);
                let node = self.next(is_index, || index.to_string().into())?;
                self.group.at(node).write(value)
            }

            #[inline]
            fn end(self) -> Result {
                self.finish()
            }
        }
    )*};
}

positional!(SerializeSeq serialize_element SerializeTuple serialize_element SerializeTupleStruct serialize_field);

impl ser::SerializeStruct for Fields<'_> {
    type Ok = ();
    type Error = Refusal;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
        let node = self.next(|known| known == name, || name.into())?;
        self.group.at(node).write(value)
    }

    fn skip_field(&mut self, name: &'static str) -> Result {
        self.serialize_field(name, &None::<()>)
    }

    #[inline]
    fn end(self) -> Result {
        self.finish()
    }
}

impl ser::SerializeMap for Fields<'_> {
    type Ok = ();
    type Error = Refusal;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        let (start, mut out) = (self.group.out.len(), std::mem::take(self.group.out));
        let name = name_of_key(key, &mut out).map_err(ser::Error::custom);
        let node = name.and_then(|name| self.next(|known| known == name, || name.to_string().into()));
        out.truncate(start);
        *self.group.out = out;
        self.keyed = node?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.group.at(self.keyed).write(value)
    }

    fn end(self) -> Result {
        self.finish()
    }
}
