//! The key of a JSON object, which is a string even where it stands for a number.

use super::scanner::{Declined, Result};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserializer, Visitor};
use std::ops::Range;

pub(super) struct Key<'de> {
    pub(super) text: &'de str,
    /// `source[span]` is the key as it was written, with the punctuation around it.
    pub(super) source: &'de str,
    pub(super) span: Range<usize>,
}

macro_rules! unquoted {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            // serde_json allows neither escapes nor spaces in such a key.
            if self.source[self.span].contains('\\') || self.text.contains(' ') {
                return Err(Declined);
            }
            super::read_whole(self.text, |json| json.$method(visitor)).map_err(|_| Declined)
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Declined;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.text)
    }

    unquoted!(deserialize_bool deserialize_f32 deserialize_f64);
    unquoted!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    unquoted!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.text))
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(self.text.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    serde::forward_to_deserialize_any! {
        char str string unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
