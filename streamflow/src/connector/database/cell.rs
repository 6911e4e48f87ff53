//! Presents one value to serde. A value with parts is JSON.

use super::value::Value;
use crate::time::Timestamp;
use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error, Visitor};
use std::any::type_name;
use std::fmt;

pub(super) type Result<T> = std::result::Result<T, Misread>;
type Json<'de> = serde_json::Deserializer<serde_json::de::StrRead<'de>>;
type Names = &'static [&'static str];

/// Why a row does not fit its type, and the cell that is at fault.
#[derive(Debug)]
pub(super) struct Misread(pub(super) Box<(String, Option<usize>)>);

impl Misread {
    #[cold]
    pub(super) fn in_cell(mut self, cell: usize) -> Self {
        self.0.1.get_or_insert(cell);
        self
    }
}

impl Error for Misread {
    #[cold]
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Box::new((cause.to_string(), None)))
    }
}

impl std::error::Error for Misread {}

impl fmt::Display for Misread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(f)
    }
}

pub(super) struct Cell<'de>(pub(super) Value<'de>);

impl<'de> Cell<'de> {
    /// Such a visitor is spared the way through text. The comparison is of constants.
    #[inline(always)]
    pub(super) fn wants_a_timestamp<V: Visitor<'de>>() -> bool {
        type_name::<V::Value>() == type_name::<Timestamp>()
    }

    #[cold]
    fn is_not<V: Visitor<'de>>(&self, visitor: &V) -> Misread {
        let hint = if self.0 == Value::Null { "; an `Option` allows that" } else { "" };
        let expected: &dyn serde::de::Expected = visitor;
        Misread::custom(format_args!("expected {expected}, found {}{hint}", self.0.describe()))
    }

    #[inline]
    fn integer<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Value::Int(n) = self.0 { visitor.visit_i64(n) } else { self.unusual_integer(visitor) }
    }

    /// A sum is often a decimal, and SQLite holds large numbers as text.
    #[inline(never)]
    fn unusual_integer<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let digits = match self.0 {
            Value::Float(x) if x.fract() == 0.0 && x.abs() < i64::MAX as f64 => {
                return visitor.visit_i64(x as i64);
            }
            Value::Decimal(text) | Value::Text(text) | Value::Json(text) => whole_part(text),
            _ => "",
        };
        if let Ok(n) = digits.parse() {
            visitor.visit_i64(n)
        } else if let Ok(n) = digits.parse() {
            visitor.visit_u64(n)
        } else if let Ok(n) = digits.parse() {
            visitor.visit_i128(n)
        } else {
            digits.parse().map_err(|_| self.is_not(&visitor)).and_then(|n| visitor.visit_u128(n))
        }
    }

    #[inline]
    fn float<V: Visitor<'de>>(&self, visitor: &V) -> Result<f64> {
        match self.0 {
            Value::Float(x) => Ok(x),
            Value::Int(n) => Ok(n as f64),
            Value::Decimal(text) | Value::Text(text) | Value::Json(text) => {
                text.parse().map_err(|_| self.is_not(visitor))
            }
            _ => Err(self.is_not(visitor)),
        }
    }

    #[inline]
    fn text<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Text(text) | Value::Decimal(text) | Value::Json(text) => visitor.visit_borrowed_str(text),
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::Null => Err(self.is_not(&visitor)),
            other => visitor.visit_string(other.to_string()),
        }
    }

    fn json<V: Visitor<'de>>(
        self,
        visitor: V,
        read: impl FnOnce(&mut Json<'de>, V) -> serde_json::Result<V::Value>,
    ) -> Result<V::Value> {
        let (Value::Json(text) | Value::Text(text)) = self.0 else { return Err(self.is_not(&visitor)) };
        let json = &mut serde_json::Deserializer::from_str(text);
        read(json, visitor)
            .and_then(|value| json.end().map(|()| value))
            .map_err(|cause| Misread::custom(format_args!("as JSON: {cause}")))
    }
}

/// Without a fraction that is all zeros.
fn whole_part(number: &str) -> &str {
    number
        .split_once('.')
        .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'))
        .map_or(number, |parts| parts.0)
}

macro_rules! forward {
    ($to:ident: $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value> {
            self.$to(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Misread;

    forward!(integer: deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128());
    forward!(integer: deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128());
    forward!(text: deserialize_str() deserialize_string() deserialize_char() deserialize_identifier());
    forward!(text: deserialize_bytes() deserialize_byte_buf());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&str, usize));
    forward!(deserialize_unit: deserialize_unit_struct(&str) deserialize_ignored_any());

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Time(micros) | Value::LocalTime(micros) if Self::wants_a_timestamp::<V>() => {
                visitor.visit_i64(micros.div_euclid(1000))
            }
            Value::Null if !Self::wants_a_timestamp::<V>() => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(truth),
            Value::Int(n) => visitor.visit_i64(n),
            Value::Float(x) => visitor.visit_f64(x),
            Value::Decimal(text)
                if whole_part(text).parse::<i64>().is_ok() || text.parse::<u64>().is_ok() =>
            {
                self.integer(visitor)
            }
            // A double holds 15 digits for certain. A longer number stays text.
            Value::Decimal(text) if text.trim_start_matches('-').trim_matches(['0', '.']).len() <= 16 => {
                self.deserialize_f64(visitor)
            }
            Value::Json(_) => self.json(visitor, |json, visitor| json.deserialize_any(visitor)),
            _ => self.text(visitor),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Bool(true) | Value::Int(1) | Value::Text("true") | Value::Json("true") => {
                visitor.visit_bool(true)
            }
            Value::Bool(false) | Value::Int(0) | Value::Text("false") | Value::Json("false") => {
                visitor.visit_bool(false)
            }
            _ => Err(self.is_not(&visitor)),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.float(&visitor).and_then(|x| visitor.visit_f64(x))
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.float(&visitor)? {
            x if x.is_finite() && (x as f32).is_infinite() => Err(self.is_not(&visitor)),
            x => visitor.visit_f32(x as f32),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if matches!(self.0, Value::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            _ => self.json(visitor, |json, visitor| json.deserialize_seq(visitor)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.json(visitor, |json, visitor| json.deserialize_map(visitor))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value> {
        self.json(visitor, |json, visitor| json.deserialize_struct(name, fields, visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value> {
        match self.0 {
            Value::Text(text) if !text.starts_with(['{', '"']) => {
                visitor.visit_enum(BorrowedStrDeserializer::new(text))
            }
            _ => self.json(visitor, |json, visitor| json.deserialize_enum(name, variants, visitor)),
        }
    }
}
