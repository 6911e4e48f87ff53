//! Presents one cell to serde. A value with parts is JSON inside the cell.

use super::fault::{Fault, Result};
use super::heading::Heading;
use super::missing::word_in;
use super::number::{Decimal, Notation, Unread};
use crate::format::json::read_whole;
use crate::format::outline::is_time;
use crate::time::Timestamp;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserializer, Error, Visitor};
use std::any::type_name;
use std::str::FromStr;

/// One try at reading a row.
pub(super) struct Attempt<'a, 'de> {
    pub(super) cells: &'a [&'de str],
    pub(super) heading: &'a Heading,
    pub(super) notation: Notation,
    /// The cells that earlier tries have shown not to be text.
    pub(super) not_text: &'a [usize],
    /// Set when a cell has turned out to be missing, so that the row has to be read again.
    pub(super) is_outdated: std::cell::Cell<bool>,
}

impl<'de> Attempt<'_, 'de> {
    #[inline(always)]
    pub(super) fn cell(&self, index: usize) -> Cell<'_, 'de> {
        Cell { text: self.cells[index], index, row: self }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a, 'de> {
    text: &'de str,
    index: usize,
    row: &'a Attempt<'a, 'de>,
}

impl<'de> Cell<'_, 'de> {
    #[inline(always)]
    fn integer<T: FromStr>(self) -> Result<T> {
        self.text.parse().or_else(|_| self.spelled_out(true))
    }

    #[inline(always)]
    fn double(self) -> Result<f64> {
        self.row.notation.short_decimal(self.text).map_or_else(|| self.float(), Ok)
    }

    #[inline]
    fn float<T: FromStr>(self) -> Result<T> {
        match self.row.notation.is_plain().then(|| self.text.parse()) {
            Some(Ok(number)) => Ok(number),
            _ => self.spelled_out(false),
        }
    }

    #[inline(never)]
    fn spelled_out<T: FromStr>(self, is_integer: bool) -> Result<T> {
        let text = self.text;
        let number = match self.row.notation.read(text, is_integer) {
            Ok(plain) => plain.parse(),
            // This is for `inf`, `NaN`, and numbers with very many digits.
            Err(Unread::NoNumber) => text.trim_ascii().parse(),
            Err(Unread::Ambiguous) => {
                return Err(Fault::custom(format_args!(
                    "{text:?} is ambiguous, since its mark may set off decimals or thousands; \
                     name the decimal mark with `.decimal('.')` or `.decimal(',')`"
                )));
            }
            Err(Unread::Contradicts(decimal)) => {
                let mark = if decimal == Decimal::Point { "point" } else { "comma" };
                return Err(Fault::custom(format_args!(
                    "expected {} with a decimal {mark}, found {text:?}; `.decimal(..)` sets the mark of an input",
                    type_name::<T>()
                )));
            }
        };
        number.map_err(|_| self.is_not(type_name::<T>()))
    }

    #[cold]
    fn is_not(self, kind: &str) -> Fault {
        let advice =
            if self.is_missing() || self.word().is_some() { "; an `Option` allows that" } else { "" };
        match self.text {
            "" => Fault::custom(format_args!("expected {kind}, found an empty cell{advice}")),
            text => Fault::custom(format_args!("expected {kind}, found {text:?}{advice}")),
        }
    }

    /// Whether it is `None`, whatever the type.
    #[inline]
    pub(super) fn is_missing(self) -> bool {
        self.text.is_empty()
            || self.row.heading.format.missing.as_deref().is_some_and(|words| self.is_among(words))
    }

    #[inline(never)]
    fn is_among(self, words: &[String]) -> bool {
        words.iter().any(|word| word == self.text.trim_ascii())
    }

    /// The word that makes it `None` if its type cannot read it.
    #[inline]
    fn word(self) -> Option<u32> {
        word_in(self.text).filter(|_| self.row.heading.format.missing.is_none())
    }

    /// Reads an `Option` that is `None` if this cell is missing, and else holds `value`.
    #[inline]
    pub(super) fn optional<V: Visitor<'de>>(
        self,
        value: impl Deserializer<'de, Error = Fault>,
        visitor: V,
    ) -> Result<V::Value> {
        let (word, rejections) = (self.word(), &self.row.heading.rejections);
        if self.is_missing() || word.is_some_and(|word| rejections.has(self.index, word)) {
            return visitor.visit_none();
        }
        visitor.visit_some(value).inspect_err(|_| {
            if let Some(word) = word {
                rejections.add(self.index, word);
                self.row.is_outdated.set(true);
            }
        })
    }

    #[inline]
    fn time(self) -> Result<Timestamp> {
        let time = match &self.row.heading.format.time_format {
            Some(format) => Timestamp::parse(self.text.trim_ascii(), format),
            None => self.text.parse(),
        };
        time.or_else(|cause| match () {
            () if self.is_missing() || self.word().is_some() => Err(self.is_not("a time")),
            // pandas writes the integers of a column with gaps as `1.0`.
            () if self.row.heading.format.time_format.is_none() => {
                self.spelled_out(true).map(Timestamp::from_millis).map_err(|_| Fault::custom(cause))
            }
            () => Err(Fault::custom(cause)),
        })
    }

    #[inline]
    fn boolean(self) -> Option<bool> {
        let is_true = self.text == "true";
        if is_true | (self.text == "false") { Some(is_true) } else { self.any_boolean() }
    }

    fn any_boolean(self) -> Option<bool> {
        let is_among =
            |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(self.text.trim_ascii()));
        let is_true = is_among(["true", "1", "t", "yes", "y"]);
        (is_true || is_among(["false", "0", "f", "no", "n"])).then_some(is_true)
    }

    /// Presents a cell whose type is known only not to be text.
    #[cold]
    fn other_than_text<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match (self.spelled_out::<f64>(false), self.spelled_out(true), self.boolean()) {
            _ if self.is_missing() => visitor.visit_unit(),
            (Ok(_), Ok(integer), _) => visitor.visit_i64(integer),
            (Ok(float), ..) => visitor.visit_f64(float),
            (.., Some(boolean)) => visitor.visit_bool(boolean),
            _ if self.word().is_some() => visitor.visit_unit(),
            (Err(fault), ..) => Err(fault),
        }
    }

    fn json<T>(
        self,
        read: impl FnOnce(&mut serde_json::Deserializer<serde_json::de::StrRead<'de>>) -> serde_json::Result<T>,
    ) -> Result<T> {
        read_whole(self.text, read)
            .map_err(|cause| Fault::custom(format_args!("expected JSON for a value with parts: {cause}")))
    }
}

macro_rules! parsed {
    ($parse:ident: $($method:ident $visit:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.$parse()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_, 'de> {
    type Error = Fault;

    parsed!(integer: deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32);
    parsed!(integer: deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32);
    parsed!(integer: deserialize_i64 visit_i64 deserialize_i128 visit_i128);
    parsed!(integer: deserialize_u64 visit_u64 deserialize_u128 visit_u128);
    parsed!(float: deserialize_f32 visit_f32);
    parsed!(double: deserialize_f64 visit_f64);

    /// Guesses the type, but never so that text is lost: `007` and `nan` stay strings.
    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if is_time::<V::Value>() {
            return visitor.visit_i64(self.time()?.as_millis());
        } else if self.row.not_text.contains(&self.index) {
            return self.other_than_text(visitor);
        }
        let (text, notation) = (self.text, self.row.notation);
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        if matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]) {
            if let Ok(number) = text.parse() {
                return visitor.visit_u64(number);
            } else if let Ok(number) = text.parse() {
                return visitor.visit_i64(number);
            } else if !digits.iter().all(u8::is_ascii_digit)
                && let Some(number) = text.parse().ok().filter(|number: &f64| number.is_finite())
                && (notation.is_plain()
                    || notation.read(text, false).is_ok_and(|plain| plain.as_str() == text))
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
        visitor.visit_bool(self.boolean().ok_or_else(|| self.is_not("true or false"))?)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let letter = self.text.parse().or_else(|_| self.text.trim_ascii().parse());
        visitor.visit_char(letter.map_err(|_| self.is_not("char"))?)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.text)
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(self.text.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.optional(self, visitor)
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
        if self.text.starts_with('{') {
            self.json(|json| json.deserialize_enum(name, variants, visitor))
        } else {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.text))
        }
    }
}
