//! Hands tokens to serde's visitors.
//!
//! A visitor judges what fits it, except where serde's own would change the value: they round any number
//! to a float, and fill a struct's fields by position.

use super::mismatch::Mismatch;
use super::reader::{Position, Reader, Token};
use super::tag;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, Expected, MapAccess, SeqAccess, Unexpected,
    VariantAccess, Visitor,
};

type Read<T> = Result<T, Mismatch>;

impl<'de> Reader<'de> {
    /// The next token for a type that is not an `Option`, which reads `Some(x)` as `x`.
    #[inline]
    fn required(&mut self) -> Read<Token<'de>> {
        while self.eat(tag::SOME) {}
        self.token()
    }

    fn visit<V: Visitor<'de>>(&mut self, token: Token<'de>, visitor: V) -> Read<V::Value> {
        match token {
            Token::Some => self.nested(|reader| visitor.visit_some(reader)),
            Token::Sequence => self.visit_sequence(visitor),
            Token::Map => self.visit_map(Keys::Any, visitor),
            // Serde's buffer for untagged and flattened values takes a variant only as a map of one entry.
            Token::Variant(name) => {
                self.nested(|reader| visitor.visit_map(VariantAsMap { reader, name, is_read: false }))
            }
            _ => visit_leaf(token, visitor),
        }
    }

    #[inline]
    fn visit_sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Read<V::Value> {
        self.nested(|reader| {
            let mut elements = Elements { reader, count: 0, has_ended: false };
            let value = visitor.visit_seq(&mut elements)?;
            if elements.has_ended || elements.reader.eat(tag::END) {
                Ok(value)
            } else {
                Err(Mismatch::new(format_args!("more than the {} elements expected", elements.count)))
            }
        })
    }

    #[inline]
    fn visit_map<V: Visitor<'de>>(&mut self, keys: Keys, visitor: V) -> Read<V::Value> {
        self.nested(|reader| {
            let mut entries = Entries { key: reader.position(), reader, keys, has_ended: false };
            let value = visitor.visit_map(&mut entries)?;
            if entries.has_ended || entries.reader.eat(tag::END) {
                Ok(value)
            } else {
                Err(Mismatch::new("more entries than expected"))
            }
        })
    }
}

/// Apart from [`Reader::visit`], so that its locals are not on the stack once for every level.
fn visit_leaf<'de, V: Visitor<'de>>(token: Token<'de>, visitor: V) -> Read<V::Value> {
    match token {
        Token::Unit => visitor.visit_unit(),
        Token::Bool(value) => visitor.visit_bool(value),
        Token::Unsigned(value) => match value.try_into() {
            Ok(value) => visitor.visit_u64(value),
            Err(_) => visitor.visit_u128(value),
        },
        Token::Signed(value) => match value.try_into() {
            Ok(value) => visitor.visit_i64(value),
            Err(_) => visitor.visit_i128(value),
        },
        Token::F32(value) => visitor.visit_f32(value),
        Token::F64(value) => visitor.visit_f64(value),
        Token::Char(value) => visitor.visit_char(value),
        Token::Text(text) | Token::UnitVariant(text) => visitor.visit_borrowed_str(text),
        Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
        Token::None => visitor.visit_none(),
        Token::Some | Token::Sequence | Token::Map | Token::Variant(_) => Err(refuse(token, &visitor)),
    }
}

#[cold]
fn refuse(token: Token<'_>, expected: &dyn Expected) -> Mismatch {
    let found = match token {
        Token::Unit => Unexpected::Unit,
        Token::Bool(value) => Unexpected::Bool(value),
        Token::Unsigned(_) | Token::Signed(_) => Unexpected::Other("integer"),
        Token::F32(_) => Unexpected::Other("f32"),
        Token::F64(_) => Unexpected::Other("f64"),
        Token::Char(value) => Unexpected::Char(value),
        Token::Text(text) => Unexpected::Str(text),
        Token::Bytes(bytes) => Unexpected::Bytes(bytes),
        Token::None | Token::Some => Unexpected::Option,
        Token::Sequence => Unexpected::Seq,
        Token::Map => Unexpected::Map,
        Token::UnitVariant(_) | Token::Variant(_) => Unexpected::Enum,
    };
    Mismatch::invalid_type(found, expected)
}

/// Defines methods that give an integer in the width asked for, if it fits. One that was stored with the `kind` of sign
/// asked for needs no token.
macro_rules! integers {
    ($kind:ident, $decode:expr; $($method:ident => $visit:ident),*) => {$(
        #[inline(always)]
        #[allow(irrefutable_let_patterns, reason = "the widest integers always fit")]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
            #[inline(never)]
            fn by_token<'de, V: Visitor<'de>>(reader: &mut Reader<'de>, visitor: V) -> Read<V::Value> {
                match reader.required()? {
                    Token::Unsigned(value) if let Ok(value) = value.try_into() => visitor.$visit(value),
                    Token::Signed(value) if let Ok(value) = value.try_into() => visitor.$visit(value),
                    token => visit_leaf(token, visitor),
                }
            }
            match self.word(tag::$kind, |word| $decode(word).try_into().ok()) {
                Some(value) => visitor.$visit(value),
                None => by_token(self, visitor),
            }
        }
    )*};
}

#[inline(always)]
fn unzigzag(word: u64) -> i64 {
    (word >> 1) as i64 ^ -((word & 1) as i64)
}

/// Defines methods that leave it to the visitor to judge the value.
macro_rules! as_stored {
    ($($method:ident($($hint:ty),*)),*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $hint,)* visitor: V) -> Read<V::Value> {
            let token = self.required()?;
            self.visit(token, visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Mismatch;

    integers! {
        UNSIGNED, std::convert::identity::<u64>;
        deserialize_u8 => visit_u8, deserialize_u16 => visit_u16, deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64, deserialize_u128 => visit_u128
    }

    integers! {
        SIGNED, unzigzag;
        deserialize_i8 => visit_i8, deserialize_i16 => visit_i16, deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64, deserialize_i128 => visit_i128
    }

    as_stored! {
        deserialize_bool(), deserialize_char(), deserialize_str(), deserialize_string(), deserialize_bytes(),
        deserialize_byte_buf(), deserialize_unit(), deserialize_unit_struct(&'static str), deserialize_seq(),
        deserialize_tuple_struct(&'static str, usize)
    }

    /// With one way to the visitor's loop, that is inlined.
    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        while self.eat(tag::SOME) {}
        if self.eat(tag::SEQUENCE) {
            self.visit_sequence(visitor)
        } else {
            visit_leaf(self.token()?, visitor)
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let (ignored, token) = (self.ignored, self.required()?);
        let value = self.visit(token, visitor);
        self.ignored = ignored + 1;
        value
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let token = self.token()?;
        self.visit(token, visitor)
    }

    /// The keys of a flattened map come this way too, so it is not always text.
    #[inline]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_any(visitor)
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.required()? {
            Token::F32(value) => visitor.visit_f32(value),
            token => Err(refuse(token, &visitor)),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.required()? {
            Token::F32(value) => visitor.visit_f32(value),
            Token::F64(value) => visitor.visit_f64(value),
            token => Err(refuse(token, &visitor)),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.eat(tag::NONE) {
            return visitor.visit_none();
        }
        // A value that was not an `Option` has no such tag, and reads as `Some` all the same.
        self.eat(tag::SOME);
        self.nested(|reader| visitor.visit_some(reader))
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.required()? {
            Token::Map => self.visit_map(Keys::Any, visitor),
            token => Err(refuse(token, &visitor)),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        match self.required()? {
            Token::Map => self.visit_map(Keys::Fields, visitor),
            token => Err(refuse(token, &visitor)),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        match self.required()? {
            // A handwritten `Serialize` often gives a unit variant as text.
            Token::UnitVariant(name) | Token::Text(name) => visitor.visit_enum(identifier(name)),
            Token::Variant(name) => self.nested(|reader| visitor.visit_enum(Variant { reader, name })),
            token => Err(refuse(token, &visitor)),
        }
    }
}

fn identifier(name: &str) -> BorrowedStrDeserializer<'_, Mismatch> {
    BorrowedStrDeserializer::new(name)
}

struct Elements<'r, 'de> {
    reader: &'r mut Reader<'de>,
    count: usize,
    has_ended: bool,
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Mismatch;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.has_ended = self.has_ended || self.reader.eat(tag::END);
        if self.has_ended {
            return Ok(None);
        }
        let index = self.count;
        self.count += 1;
        seed.deserialize(&mut *self.reader).map(Some).map_err(|mismatch| mismatch.at_index(index))
    }
}

#[derive(PartialEq)]
enum Keys {
    Any,
    /// Text only, since serde would take a number for the index of a field.
    Fields,
}

struct Entries<'r, 'de> {
    reader: &'r mut Reader<'de>,
    keys: Keys,
    /// Where the latest key starts.
    key: Position<'de>,
    has_ended: bool,
}

impl Entries<'_, '_> {
    #[cold]
    fn blame_key(&self, mismatch: Mismatch) -> Mismatch {
        let mut reader = self.reader.clone();
        reader.rewind(self.key);
        match reader.required() {
            Ok(Token::Text(name) | Token::UnitVariant(name)) => mismatch.under(name),
            Ok(Token::Unsigned(key)) => mismatch.under(key),
            Ok(Token::Signed(key)) => mismatch.under(key),
            _ => mismatch.under('?'),
        }
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.has_ended = self.has_ended || self.reader.eat(tag::END);
        if self.has_ended {
            return Ok(None);
        }
        if self.keys == Keys::Fields && !self.reader.is_at_text() {
            return Err(refuse(self.reader.token()?, &"the name of a field"));
        }
        self.key = self.reader.position();
        seed.deserialize(&mut *self.reader).map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        seed.deserialize(&mut *self.reader).map_err(|mismatch| self.blame_key(mismatch))
    }
}

/// A variant that has content.
struct Variant<'r, 'de> {
    reader: &'r mut Reader<'de>,
    name: &'de str,
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<(S::Value, Self)> {
        Ok((seed.deserialize(identifier(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Mismatch;

    fn unit_variant(self) -> Read<()> {
        Err(refuse(self.reader.token()?, &"a unit variant").under(self.name))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<S::Value> {
        seed.deserialize(self.reader).map_err(|mismatch| mismatch.under(self.name))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Read<V::Value> {
        self.reader.deserialize_tuple(length, visitor).map_err(|mismatch| mismatch.under(self.name))
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Read<V::Value> {
        self.reader.deserialize_struct("", fields, visitor).map_err(|mismatch| mismatch.under(self.name))
    }
}

struct VariantAsMap<'r, 'de> {
    reader: &'r mut Reader<'de>,
    name: &'de str,
    is_read: bool,
}

impl<'de> MapAccess<'de> for VariantAsMap<'_, 'de> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        (!self.is_read).then(|| seed.deserialize(identifier(self.name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        self.is_read = true;
        seed.deserialize(&mut *self.reader).map_err(|mismatch| mismatch.under(self.name))
    }
}
