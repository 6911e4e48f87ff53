//! Presents the scanner to serde. For a line that it accepts, a visitor gets the calls that serde_json
//! would make, except that every string is lent.

use super::key::Key;
use super::number::Number;
use super::scanner::{Declined, Result, Scanner};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

impl<'de> Scanner<'de> {
    #[inline(always)]
    fn visit_number<const SINGLE: bool, V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.number::<SINGLE>()? {
            Number::Unsigned(value) => visitor.visit_u64(value),
            Number::Negative(value) => visitor.visit_i64(value),
            Number::Float(value) => visitor.visit_f64(value),
        }
    }

    #[inline(always)]
    fn nested<T>(
        &mut self,
        [open, close]: [u8; 2],
        read: impl FnOnce(Items<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        self.open(open)?;
        let value = read(Items { scanner: self, is_first: true });
        if value.is_err() || self.close(close).is_err() {
            return self.decline();
        }
        value
    }

    /// Has serde_json read one value of a rare kind, so that the rest of its line can still borrow.
    fn delegate<T>(
        &mut self,
        read: impl FnOnce(&mut serde_json::Deserializer<serde_json::de::StrRead<'de>>) -> serde_json::Result<T>,
    ) -> Result<T> {
        super::read_whole(self.raw_value()?, read).or_else(|_| self.decline())
    }
}

/// Defines methods of a `Deserializer` that all do the same.
macro_rules! methods {
    ($($method:ident)* => |$this:ident, $visitor:ident| $body:expr) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value> {
            let $this = self;
            $body
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Scanner<'de> {
    type Error = Declined;

    methods!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        => |scanner, visitor| scanner.visit_number::<false, V>(visitor));
    methods!(deserialize_f32 => |scanner, visitor| scanner.visit_number::<true, V>(visitor));
    methods!(deserialize_str deserialize_string deserialize_char deserialize_identifier
        => |scanner, visitor| visitor.visit_borrowed_str(scanner.string()?));
    methods!(deserialize_seq => |scanner, visitor| scanner.nested(*b"[]", |items| visitor.visit_seq(items)));
    methods!(deserialize_map => |scanner, visitor| scanner.nested(*b"{}", |items| visitor.visit_map(items)));
    methods!(deserialize_i128 => |scanner, visitor| scanner.delegate(|json| json.deserialize_i128(visitor)));
    methods!(deserialize_u128 => |scanner, visitor| scanner.delegate(|json| json.deserialize_u128(visitor)));
    methods!(deserialize_bytes deserialize_byte_buf => |scanner, visitor| match scanner.peek() {
        b'"' => visitor.visit_borrowed_bytes(scanner.string()?.as_bytes()),
        _ => scanner.deserialize_seq(visitor),
    });

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek() {
            b'-' | b'0'..=b'9' => self.deserialize_f64(visitor),
            b'"' => self.deserialize_str(visitor),
            b'n' => self.deserialize_unit(visitor),
            b'[' => self.deserialize_seq(visitor),
            b'{' => self.deserialize_map(visitor),
            _ => self.deserialize_bool(visitor),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let value = self.peek() == b't';
        if value { self.literal(b"true") } else { self.literal(b"false") }?;
        visitor.visit_bool(value)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.literal(b"null")?;
        visitor.visit_none()
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.peek();
        self.literal(b"null")?;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        // This is how `RawValue` makes itself known to serde_json.
        if name.starts_with("$serde_json") {
            return self.delegate(|json| json.deserialize_newtype_struct(name, visitor));
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        #[cold]
        #[inline(never)]
        fn from_array<'de, V: Visitor<'de>>(scanner: &mut Scanner<'de>, visitor: V) -> Result<V::Value> {
            scanner.deserialize_seq(visitor)
        }
        if self.peek() == b'{' { self.deserialize_map(visitor) } else { from_array(self, visitor) }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.peek() == b'"' {
            visitor.visit_enum(BorrowedStrDeserializer::new(self.string()?))
        } else {
            self.nested(*b"{}", |items| visitor.visit_enum(items))
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.skip_value()?;
        visitor.visit_unit()
    }
}

/// The inside of an array or object.
struct Items<'a, 'de> {
    scanner: &'a mut Scanner<'de>,
    is_first: bool,
}

impl<'de> Items<'_, 'de> {
    #[inline(always)]
    fn key<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let start = self.scanner.at;
        let Some(text) = self.scanner.next_key(std::mem::take(&mut self.is_first))? else { return Ok(None) };
        let key = Key { text, source: self.scanner.text, span: start..self.scanner.at };
        seed.deserialize(key).map(Some).or_else(|_| self.scanner.decline())
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Declined;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let has_next = self.scanner.has_next(std::mem::take(&mut self.is_first), b']')?;
        if has_next { seed.deserialize(&mut *self.scanner).map(Some) } else { Ok(None) }
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Declined;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.key(seed)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.scanner)
    }

    // The provided versions of these two are not always inlined.
    #[inline(always)]
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>> {
        self.next_key_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_value<V: Deserialize<'de>>(&mut self) -> Result<V> {
        V::deserialize(&mut *self.scanner)
    }
}

impl<'de> EnumAccess<'de> for Items<'_, 'de> {
    type Error = Declined;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self)> {
        let Some(variant) = self.key(seed)? else { return self.scanner.decline() };
        Ok((variant, self))
    }
}

impl<'de> VariantAccess<'de> for Items<'_, 'de> {
    type Error = Declined;

    fn unit_variant(self) -> Result<()> {
        <()>::deserialize(self.scanner)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.scanner)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.scanner.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.scanner.deserialize_struct("", fields, visitor)
    }
}
