//! Adds a value to its column. Each method says about how much memory that has taken.

use super::column::{Column, Kind};
use super::parts::Parts;
use crate::format::columnar::columnar_methods;
use crate::format::encode::Utf8;
use serde::ser::{self, Serialize, Serializer};
use std::any::type_name;
use std::fmt::{self, Write};

/// The name of the newtype in which a [`Timestamp`](crate::time::Timestamp) shows its milliseconds.
pub(crate) const TIMESTAMP: &str = "streamflow::Timestamp";
const WORD_SIZE: usize = size_of::<u64>();

/// Whether `S` writes Parquet. The comparison is folded to a constant.
#[inline]
pub(crate) fn is_serializer<S: Serializer>() -> bool {
    type_name::<S>() == type_name::<Slot<'_>>()
}

pub(super) type Result<T = usize> = std::result::Result<T, Refusal>;

#[derive(Debug)]
pub(super) struct Refusal(Option<Box<(String, String)>>);

impl Refusal {
    /// Asks [`Slot::write`] to start again with JSON. The others have the path of a column, and a cause.
    const NEEDS_JSON: Self = Self(None);

    #[cold]
    fn within(mut self, name: &str) -> Self {
        if let Some((path, _)) = self.0.as_deref_mut() {
            *path = if path.is_empty() { name.to_owned() } else { format!("{name}.{path}") };
        }
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_deref() {
            Some((path, cause)) if path.is_empty() => f.write_str(cause),
            Some((path, cause)) => write!(f, "column `{path}`: {cause}"),
            None => f.write_str("the variant has data"),
        }
    }
}

impl std::error::Error for Refusal {}

impl ser::Error for Refusal {
    #[cold]
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Some(Box::new((String::new(), cause.to_string()))))
    }
}

pub(super) fn refusal(cause: impl fmt::Display) -> Refusal {
    ser::Error::custom(cause)
}

/// The next row of a column.
pub(super) struct Slot<'a> {
    column: &'a mut Column,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Record,
    Part,
    Millis,
}

pub(super) fn write_record(columns: &mut Column, record: &impl Serialize) -> Result {
    Slot { column: columns, role: Role::Record }.write(record)
}

#[inline]
pub(super) fn write_part<T: Serialize + ?Sized>(column: &mut Column, value: &T) -> Result {
    Slot { column, role: Role::Part }.write(value).map_err(|refusal| refusal.within(&column.name))
}

impl<'a> Slot<'a> {
    #[inline]
    fn write<T: Serialize + ?Sized>(self, value: &T) -> Result {
        match value.serialize(Slot { column: self.column, role: self.role }) {
            Err(Refusal(None)) => {
                self.bytes(Kind::Text, |out| serde_json::to_writer(out, value).map_err(refusal))
            }
            written => written,
        }
    }

    #[inline]
    fn of(self, kind: Kind) -> Result<&'a mut Column> {
        #[cold]
        fn settle(column: &mut Column, kind: Kind) -> Result<()> {
            if column.kind.is_known() {
                return Err(refusal(format_args!(
                    "it is {kind:?} here and {:?} before, but a column has one type; give it one, or use `.json()`",
                    column.kind
                )));
            }
            column.settle(kind);
            Ok(())
        }
        if self.column.kind != kind {
            settle(self.column, kind)?;
        }
        Ok(self.column)
    }

    #[inline]
    fn word(self, kind: Kind, bits: u64) -> Result {
        let column = self.of(kind)?;
        column.words.push(bits);
        column.length += 1;
        Ok(WORD_SIZE)
    }

    #[inline]
    fn bytes(self, kind: Kind, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result {
        let column = self.of(kind)?;
        let start = column.bytes.len();
        write(&mut column.bytes)?;
        Ok(end_row(column, column.bytes.len())? + column.bytes.len() - start)
    }

    #[inline]
    fn parts(self, kind: Kind) -> Result<Parts<'a>> {
        self.of(kind).map(Parts::new)
    }
}

#[inline]
pub(super) fn end_row(column: &mut Column, end: usize) -> Result {
    column.ends.push(end.try_into().map_err(|_| refusal("it is over 2 GiB"))?);
    column.length += 1;
    Ok(size_of::<i32>())
}

macro_rules! integers {
    ($($method:ident $type:ty, $kind:ident;)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            self.word(Kind::$kind, value as u64)
        }
    )*};
}

impl<'a> Serializer for Slot<'a> {
    type Ok = usize;
    type Error = Refusal;
    type SerializeSeq = Parts<'a>;
    type SerializeTuple = Parts<'a>;
    type SerializeTupleStruct = Parts<'a>;
    type SerializeMap = Parts<'a>;
    type SerializeStruct = Parts<'a>;

    columnar_methods!(Refusal::NEEDS_JSON);
    integers!(serialize_i8 i8, I8; serialize_i16 i16, I16; serialize_i32 i32, I32; serialize_bool bool, Bool;);
    integers!(serialize_u8 u8, U8; serialize_u16 u16, U16; serialize_u32 u32, U32; serialize_u64 u64, U64;);

    #[inline]
    fn serialize_i64(self, value: i64) -> Result {
        let kind = if self.role == Role::Millis { Kind::Timestamp } else { Kind::I64 };
        self.word(kind, value as u64)
    }

    fn serialize_i128(self, value: i128) -> Result {
        if value.unsigned_abs() >= 10u128.pow(38) {
            return Err(refusal("a decimal column holds at most 38 digits"));
        }
        let column = self.of(Kind::I128)?;
        column.words.extend([value as u64, (value >> 64) as u64]);
        column.length += 1;
        Ok(2 * WORD_SIZE)
    }

    fn serialize_u128(self, value: u128) -> Result {
        self.serialize_i128(value.try_into().unwrap_or(i128::MAX))
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result {
        self.word(Kind::F32, value.to_bits().into())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        self.word(Kind::F64, value.to_bits())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.bytes(Kind::Text, |out| Utf8(out).write_str(value).map_err(refusal))
    }

    fn collect_str<T: fmt::Display + ?Sized>(self, value: &T) -> Result {
        self.bytes(Kind::Text, |out| write!(Utf8(out), "{value}").map_err(refusal))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.bytes(Kind::Bytes, |out| std::io::Write::write_all(out, value).map_err(refusal))
    }

    #[inline]
    fn serialize_none(self) -> Result {
        Ok(self.column.push_null())
    }

    fn serialize_unit(self) -> Result {
        if self.column.kind == Kind::Unknown {
            self.column.kind = Kind::Unit;
        }
        self.serialize_none()
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result {
        value.serialize(if name == TIMESTAMP { Self { role: Role::Millis, ..self } } else { self })
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Parts<'a>> {
        self.parts(Kind::List)
    }

    /// A struct with `flatten` comes as a map of no stated length.
    fn serialize_map(self, length: Option<usize>) -> Result<Parts<'a>> {
        let has_fields = self.role == Role::Record || length.is_none();
        self.parts(if has_fields { Kind::Struct } else { Kind::Map })
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Parts<'a>> {
        self.parts(Kind::Tuple)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Parts<'a>> {
        self.parts(Kind::Struct)
    }
}
