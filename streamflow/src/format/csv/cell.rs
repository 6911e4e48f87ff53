//! Presents one cell to serde. A value with parts is JSON inside the cell.

use crate::format::json::field_named_in;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserializer, Error, Visitor};
use std::fmt;
use std::str::FromStr;

pub(super) type Result<T> = std::result::Result<T, Fault>;

/// Why a row does not fit its type.
#[derive(Debug)]
pub(super) struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: String,
    cell: Option<usize>,
    /// The prefix of the innermost struct that failed.
    prefix: Option<String>,
}

impl Fault {
    #[cold]
    pub(super) fn in_cell(mut self, index: usize) -> Self {
        self.0.cell.get_or_insert(index);
        self
    }

    #[cold]
    pub(super) fn within(mut self, prefix: &str) -> Self {
        self.0.prefix.get_or_insert_with(|| prefix.to_owned());
        self
    }

    /// The cause, and the column at fault.
    #[cold]
    pub(super) fn explain(self, names: &[String]) -> (String, Option<String>) {
        let Details { cause, cell, prefix } = *self.0;
        match (cell, field_named_in(&cause)) {
            (Some(index), _) => (cause, Some(names[index].clone())),
            (None, Some(field)) => {
                (format!("{cause}; the header has {names:?}"), Some(prefix.unwrap_or_default() + field))
            }
            (None, None) => (cause, None),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Fault {}

impl Error for Fault {
    #[cold]
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), cell: None, prefix: None }))
    }
}

pub(super) struct Cell<'de>(pub(super) &'de str);

impl<'de> Cell<'de> {
    #[inline]
    fn parse<T: FromStr>(&self) -> Result<T> {
        self.0.parse().or_else(|_| self.parse_trimmed())
    }

    #[cold]
    fn parse_trimmed<T: FromStr>(&self) -> Result<T> {
        self.0.trim_ascii().parse().map_err(|_| self.is_not(std::any::type_name::<T>()))
    }

    #[cold]
    fn is_not(&self, kind: &str) -> Fault {
        match self.0 {
            "" => {
                Fault::custom(format_args!("expected {kind}, found an empty cell; an `Option` allows that"))
            }
            text => Fault::custom(format_args!("expected {kind}, found {text:?}")),
        }
    }

    fn json<T>(
        self,
        read: impl FnOnce(&mut serde_json::Deserializer<serde_json::de::StrRead<'de>>) -> serde_json::Result<T>,
    ) -> Result<T> {
        let mut json = serde_json::Deserializer::from_str(self.0);
        let value = read(&mut json).and_then(|value| json.end().map(|()| value));
        value.map_err(|cause| Fault::custom(format_args!("expected JSON for a value with parts: {cause}")))
    }
}

macro_rules! parsed {
    ($($method:ident $visit:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.parse()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Fault;

    parsed!(deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32 deserialize_i64 visit_i64);
    parsed!(deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32 deserialize_u64 visit_u64);
    parsed!(deserialize_i128 visit_i128 deserialize_u128 visit_u128);
    parsed!(deserialize_f32 visit_f32 deserialize_f64 visit_f64 deserialize_char visit_char);

    /// Guesses the type, but never so that text is lost: `007` and `nan` stay strings.
    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let text = self.0;
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        if matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]) {
            if let Ok(number) = text.parse() {
                return visitor.visit_u64(number);
            } else if let Ok(number) = text.parse() {
                return visitor.visit_i64(number);
            } else if !digits.iter().all(u8::is_ascii_digit)
                && let Some(number) = text.parse().ok().filter(|number: &f64| number.is_finite())
            {
                return visitor.visit_f64(number);
            }
        }
        match text {
            "" => visitor.visit_unit(),
            "true" | "false" => visitor.visit_bool(text == "true"),
            _ => visitor.visit_borrowed_str(text),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0.trim_ascii() {
            "true" | "True" | "TRUE" | "1" => visitor.visit_bool(true),
            "false" | "False" | "FALSE" | "0" => visitor.visit_bool(false),
            _ => Err(self.is_not("true or false")),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.0)
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(self.0.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.0.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.json(|json| json.deserialize_seq(visitor))
    }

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

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.json(|json| json.deserialize_map(visitor))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.json(|json| json.deserialize_struct(name, fields, visitor))
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.0.starts_with('{') {
            self.json(|json| json.deserialize_enum(name, variants, visitor))
        } else {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
        }
    }
}
