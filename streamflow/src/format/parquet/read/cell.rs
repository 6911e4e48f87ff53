//! One value of a decoded column, as serde sees it.
//!
//! A value is converted only where nothing is guessed: to a number that can hold it, to its exact text, or from
//! a time to a [`Timestamp`](crate::time::Timestamp).

use super::fault::{Cause, Fault};
use super::nested::{Elements, Entries, Members};
use super::spelling::{SECONDS_PER_DAY, short_decimal, spell, whole_decimal};
use super::vector::{Values, Vector};
use crate::format::columns::{Columns, Content, Member};
use crate::format::json::read_whole;
use crate::format::outline::{Names, is_time};
use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error, Unexpected, Visitor};
use std::ops::Range;

type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone, Copy)]
pub(super) struct Cell<'r, 'c> {
    pub(super) vector: &'r Vector,
    /// Those of the vector's columns that make up the value, such as `value.count` and `value.mean`, unless all do.
    part: Option<&'c Columns>,
    pub(super) row: usize,
}

impl<'r: 'c, 'c> Cell<'r, 'c> {
    #[inline]
    pub(super) fn new(vector: &'r Vector, row: usize) -> Self {
        Self { vector, part: None, row }
    }

    /// A `member` of this struct, whose columns are `vectors`.
    #[inline]
    pub(super) fn member(self, member: &'c Member, vectors: &'r [Vector]) -> Self {
        match &member.content {
            Content::Cell(index) => Self::new(&vectors[*index], self.row),
            Content::Nested(part) => Self { part: Some(part), ..self },
        }
    }

    #[inline]
    fn columns(self) -> Option<(&'c Columns, &'r [Vector])> {
        match &self.vector.values {
            Values::Struct(all, vectors) | Values::Row(all, vectors) => {
                Some((self.part.unwrap_or(all), vectors))
            }
            _ => None,
        }
    }

    #[inline]
    fn is_none(self) -> bool {
        let is_spread = self.part.is_some() || matches!(self.vector.values, Values::Row(..));
        let are_null = |(columns, vectors): (&Columns, &[Vector])| {
            columns.all.iter().all(|(_, index)| vectors[*index].is_null(self.row))
        };
        self.vector.is_null(self.row) || is_spread && self.columns().is_some_and(are_null)
    }

    #[inline]
    fn present(self) -> Result<&'r Values> {
        if self.vector.is_null(self.row) { Err(Fault::of(Cause::Null)) } else { Ok(&self.vector.values) }
    }

    fn span(self, offsets: &[i32]) -> Range<usize> {
        offsets[self.row] as usize..offsets[self.row + 1] as usize
    }

    fn bytes(self) -> Option<&'r [u8]> {
        match &self.vector.values {
            Values::Text(text) => Some(text.value(self.row).as_bytes()),
            Values::Bytes(bytes) => Some(bytes.value(self.row)),
            Values::Fixed { bytes, .. } => Some(bytes.value(self.row)),
            _ => None,
        }
    }

    /// Its text, if it is stored as that. Some writers do not say that their bytes are text.
    #[inline]
    fn text(self) -> Result<Option<&'r str>> {
        match self.present()? {
            Values::Text(text) => Ok(Some(text.value(self.row))),
            Values::Folder(text) => Ok(Some(text)),
            Values::Fixed { is_uuid: true, .. } => Ok(None),
            _ => self.bytes().map(str::from_utf8).transpose().map_err(Fault::custom),
        }
    }

    /// The usual columns take a short way, which is small enough to be inlined.
    #[inline(always)]
    fn integer<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present()? {
            Values::I32(values) => visitor.visit_i32(values[self.row]),
            Values::I64(values) => visitor.visit_i64(values[self.row]),
            Values::U64(values) => visitor.visit_u64(values[self.row]),
            _ => self.other_integer(visitor),
        }
    }

    #[inline(never)]
    fn other_text<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.text()? {
            Some(text) => visitor.visit_borrowed_str(text),
            None if let Some(text) = spell(&self.vector.values, self.row)? => visitor.visit_string(text),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline(never)]
    fn other_integer<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let whole = self.as_integer()?;
        match whole.map(|whole| (i64::try_from(whole), u64::try_from(whole), whole)) {
            Some((Ok(whole), ..)) => visitor.visit_i64(whole),
            Some((_, Ok(whole), _)) => visitor.visit_u64(whole),
            Some((.., whole)) => visitor.visit_i128(whole),
            None => self.deserialize_any(visitor),
        }
    }

    fn as_integer(self) -> Result<Option<i128>> {
        // pandas keeps integers as floats once one is missing. Beyond these bounds, some have been rounded.
        let whole = |float: f64, bits| {
            (float.fract() == 0.0 && float.abs() <= (1u64 << bits) as f64).then_some(float as i128)
        };
        Ok(match &self.vector.values {
            Values::F32(values) => whole(values[self.row].into(), f32::MANTISSA_DIGITS),
            Values::F64(values) => whole(values[self.row], f64::MANTISSA_DIGITS),
            Values::Decimal { digits, scale } => whole_decimal(digits[self.row], *scale),
            Values::Folder(text) => text.parse().ok(),
            Values::Instant { .. } | Values::Date(_) => {
                return Err(Fault::custom("it is a time, and not a number; read it as a `Timestamp`"));
            }
            _ => None,
        })
    }

    #[inline]
    fn as_float(self) -> Result<Option<f64>> {
        Ok(match self.present()? {
            Values::F64(values) => Some(values[self.row]),
            Values::F32(values) => Some(values[self.row].into()),
            values @ Values::Decimal { digits, scale } => match short_decimal(digits[self.row], *scale) {
                None => spell(values, self.row)?.and_then(|text| text.parse().ok()),
                short => short,
            },
            Values::Folder(text) => text.parse().ok(),
            _ => None,
        })
    }

    /// Rounded down, if it is a time.
    #[inline]
    fn as_millis(self) -> Result<Option<i64>> {
        let too_far = || Fault::custom("the time is out of range");
        Ok(match self.present()? {
            Values::Instant { ticks, per_second, .. } => Some(match per_second {
                1 => ticks[self.row].checked_mul(1000).ok_or_else(too_far)?,
                1_000 => ticks[self.row],
                1_000_000 => ticks[self.row].div_euclid(1_000),
                _ => ticks[self.row].div_euclid(1_000_000),
            }),
            Values::Date(days) => Some(i64::from(days[self.row]) * SECONDS_PER_DAY * 1000),
            _ => None,
        })
    }
}

macro_rules! same_as {
    ($other:ident: $($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )*};
}

impl<'r: 'c, 'c> Deserializer<'r> for Cell<'r, 'c> {
    type Error = Fault;

    same_as!(integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    same_as!(integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    same_as!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);
    same_as!(deserialize_bytes: deserialize_byte_buf);

    #[inline]
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if is_time::<V::Value>()
            && let Some(millis) = self.as_millis()?
        {
            return visitor.visit_i64(millis);
        }
        let Ok(values) = self.present() else { return visitor.visit_unit() };
        match values {
            Values::Bool(values) => visitor.visit_bool(values.value(self.row)),
            Values::I32(values) => visitor.visit_i32(values[self.row]),
            Values::I64(values) => visitor.visit_i64(values[self.row]),
            Values::U64(values) => visitor.visit_u64(values[self.row]),
            Values::F32(values) => visitor.visit_f32(values[self.row]),
            Values::F64(values) => visitor.visit_f64(values[self.row]),
            Values::Text(text) => visitor.visit_borrowed_str(text.value(self.row)),
            Values::Folder(text) => visitor.visit_borrowed_str(text),
            Values::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes.value(self.row)),
            Values::Fixed { bytes, is_uuid: false } => visitor.visit_borrowed_bytes(bytes.value(self.row)),
            Values::List(offsets, elements) => visitor.visit_seq(Elements::new(elements, self.span(offsets))),
            Values::Map(offsets, entries) => visitor.visit_map(Entries::new(entries, self.span(offsets))),
            Values::Struct(all, vectors) | Values::Row(all, vectors) => {
                visitor.visit_map(Members::new(self, self.part.unwrap_or(all).by_name(&[]).iter(), vectors))
            }
            Values::Unsupported(kind) => Err(Fault::custom(format_args!("the type {kind} is not supported"))),
            Values::Decimal { digits, scale: 0 }
                if let Some(whole) = digits[self.row].to_i128().and_then(|it| it.try_into().ok()) =>
            {
                visitor.visit_i64(whole)
            }
            Values::Decimal { digits, scale }
                if let Some(float) = short_decimal(digits[self.row], *scale) =>
            {
                visitor.visit_f64(float)
            }
            _ => visitor.visit_string(spell(values, self.row)?.unwrap_or_default()),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present()? {
            Values::Bool(values) => visitor.visit_bool(values.value(self.row)),
            Values::Folder(text) if let Ok(value) = text.to_lowercase().parse() => visitor.visit_bool(value),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.as_float()? {
            Some(float) if float.is_finite() && (float as f32).is_infinite() => {
                Err(Fault::invalid_value(Unexpected::Float(float), &visitor))
            }
            Some(float) => visitor.visit_f32(float as f32),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.as_float()? {
            Some(float) => visitor.visit_f64(float),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present()? {
            Values::Text(text) => visitor.visit_borrowed_str(text.value(self.row)),
            _ => self.other_text(visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present().map(|_| self.bytes())? {
            Some(bytes) => visitor.visit_borrowed_bytes(bytes),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if self.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_any(visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'r>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        self.deserialize_any(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'r>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match (self.present()?, self.columns()) {
            (Values::Bytes(_) | Values::Fixed { .. }, _) => {
                SeqDeserializer::new(self.bytes().unwrap_or_default().iter().copied())
                    .deserialize_any(visitor)
            }
            (_, Some((columns, vectors))) => {
                visitor.visit_seq(Members::new(self, columns.by_position().iter(), vectors))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'r>>(self, length: usize, visitor: V) -> Result<V::Value> {
        match (self.present()?, self.columns()) {
            (_, Some((columns, vectors))) => {
                visitor.visit_seq(Members::new(self, columns.for_tuple(length).iter(), vectors))
            }
            (Values::List(offsets, _), _) if self.span(offsets).len() != length => {
                Err(Fault::invalid_length(self.span(offsets).len(), &visitor))
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'r>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        match self.present().map(|_| self.columns())? {
            Some((columns, vectors)) => {
                visitor.visit_map(Members::new(self, columns.by_name(&[]).iter(), vectors).with_defaults())
            }
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'r>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value> {
        let values = self.present()?;
        let Some((columns, vectors)) = self.columns() else {
            return match values {
                Values::Map(offsets, entries) => visitor.visit_map(Entries::new(entries, self.span(offsets))),
                _ => Err(Fault::invalid_type(Unexpected::Other("a column without fields"), &visitor)),
            };
        };
        let members = columns.by_name(fields);
        visitor.visit_map(Members::new(self, members.iter(), vectors).with_defaults()).map_err(|fault| {
            match fault.own_cause() {
                Some(Cause::Missing(name)) if members.iter().any(|member| member.name == *name) => {
                    Fault::of(Cause::Null).in_column(name)
                }
                _ => fault,
            }
        })
    }

    /// A variant is its name, or JSON if it has data.
    #[inline]
    fn deserialize_enum<V: Visitor<'r>>(
        self,
        name: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value> {
        match self.text()? {
            Some(json) if json.starts_with('{') && !variants.contains(&json) => {
                read_whole(json, |json| json.deserialize_enum(name, variants, visitor)).map_err(Fault::custom)
            }
            Some(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}
