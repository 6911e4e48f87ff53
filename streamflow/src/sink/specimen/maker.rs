//! Builds a value of any `Deserialize` type, by giving it whatever it asks for.
//!
//! Every `Option` is `Some`, so that its columns show. A type may refuse what it is given, as a date refuses
//! `"1"`. The value is then built again with the next choice there, or at last with `None` around it.

use serde::de::value::{Error, MapDeserializer, U32Deserializer};
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, SeqAccess, VariantAccess, Visitor,
};
use std::any::type_name;

type Result<T> = std::result::Result<T, Error>;

const MAX_TRIES: usize = 4096;
/// Something for each common type that is parsed from text.
const TEXTS: [&str; 12] = [
    "1",
    "1970-01-01T00:00:00Z",
    "1970-01-01T00:00:00",
    "1970-01-01 00:00:00",
    "1970-01-01",
    "00:00:00",
    "1970-01-01T00:00:00+00:00[UTC]",
    "PT1S",
    "0.0.0.0",
    "0.0.0.0:0",
    "00000000-0000-0000-0000-000000000000",
    "file:///",
];

pub(super) fn make<'de, T: Deserialize<'de>>() -> Option<T> {
    let mut choices = Vec::new();
    for _ in 0..MAX_TRIES {
        let mut maker = Maker { choices, made: 0, enclosing: None, within: Vec::new() };
        if let Ok(value) = T::deserialize(&mut maker) {
            return Some(value);
        }
        choices = maker.choices;
        choices.truncate(maker.made);
        if choices.last()?.is_last() {
            choices.truncate(maker.enclosing? + 1);
        }
        choices.last_mut()?.chosen += 1;
    }
    None
}

struct Choice {
    chosen: usize,
    count: usize,
}

impl Choice {
    fn is_last(&self) -> bool {
        self.chosen + 1 >= self.count
    }
}

struct Maker {
    /// In the order in which they come up. One that is not listed yet takes the first way.
    choices: Vec<Choice>,
    made: usize,
    /// The choice of the innermost `Some` that failed.
    enclosing: Option<usize>,
    /// The options and enums that are being built, so that a type which contains itself ends.
    within: Vec<&'static str>,
}

impl Maker {
    fn choose(&mut self, count: usize) -> usize {
        if self.made == self.choices.len() {
            self.choices.push(Choice { chosen: 0, count });
        }
        self.made += 1;
        self.choices[self.made - 1].chosen
    }

    fn inside<T>(&mut self, name: &'static str, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.within.push(name);
        let built = build(self);
        self.within.pop();
        built
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit((self.choose(2) == 0).into())
        }
    )*};
}

macro_rules! same_as {
    ($other:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Maker {
    type Error = Error;

    numbers!(deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32 deserialize_i64 visit_i64);
    numbers!(deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32 deserialize_u64 visit_u64);
    numbers!(deserialize_i128 visit_i128 deserialize_u128 visit_u128 deserialize_bool visit_bool);
    numbers!(deserialize_f32 visit_f32 deserialize_f64 visit_f64);
    same_as!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);
    same_as!(deserialize_bytes: deserialize_byte_buf);
    same_as!(deserialize_unit: deserialize_ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match TEXTS.get(self.choose(TEXTS.len() + 1).wrapping_sub(1)) {
            Some(text) => visitor.visit_borrowed_str(text),
            None => visitor.visit_u64(1),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(TEXTS.get(self.choose(TEXTS.len())).unwrap_or(&""))
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(b"1")
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let choice = self.made;
        if self.within.contains(&type_name::<V>()) || self.choose(2) > 0 {
            return visitor.visit_none();
        }
        let built = self.inside(type_name::<V>(), |maker| visitor.visit_some(maker));
        built.inspect_err(|_| _ = self.enclosing.get_or_insert(choice))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(0, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Elements { maker: self, left: length })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    /// By position, since `fields` lists aliases too.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.within.contains(&type_name::<V>()) {
            return Err(de::Error::custom("it contains itself"));
        }
        let index = self.choose(variants.len()) as u32;
        self.inside(type_name::<V>(), |maker| visitor.visit_enum(Variant { maker, index }))
    }
}

struct Elements<'a> {
    maker: &'a mut Maker,
    left: usize,
}

impl<'de> SeqAccess<'de> for Elements<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.maker).map(Some)
    }
}

struct Variant<'a> {
    maker: &'a mut Maker,
    index: u32,
}

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(U32Deserializer::new(self.index))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.maker)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.maker.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.maker.deserialize_tuple(fields.len(), visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::{Deserialize, Serialize};
    use std::net::{IpAddr, Ipv6Addr};
    use std::num::NonZero;

    #[derive(Serialize, Deserialize)]
    enum Sum {
        Of(Box<Sum>, Box<Sum>),
        Number(NonZero<u8>),
    }

    #[derive(Serialize, Deserialize)]
    struct Fussy<'a> {
        #[serde(alias = "title", rename(serialize = "Name"))]
        name: &'a str,
        address: IpAddr,
        unmakeable: Option<(u8, Ipv6Addr)>,
        sum: Sum,
        #[serde(borrow)]
        next: Option<Box<Fussy<'a>>>,
    }

    #[test]
    fn makes_types_that_are_fussy_or_contain_themselves() {
        let fields = r#""Name":"1","address":"0.0.0.0","unmakeable":null,"sum":{"Number":1},"next""#;
        let made = serde_json::to_string(&make::<Fussy<'_>>().unwrap()).unwrap();
        assert_eq!(made, format!("{{{fields}:{{{fields}:null}}}}"));
        assert!(make::<(u8, Ipv6Addr)>().is_none());
    }
}
