//! Finds NaN and the infinities, which `serde_json` would write as `null`.

use super::ser::Refusal;
use serde::ser::{self, Error, Serialize, Serializer};
use std::fmt::Display;

type Result<T = ()> = std::result::Result<T, Refusal>;

/// A serializer that writes nothing, and fails on a float that is not finite.
#[derive(Clone, Copy)]
pub(super) struct Finite;

macro_rules! accept {
    ($outcome:ty = $value:expr; $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<$outcome> {
            Ok($value)
        }
    )*};
}

macro_rules! look_into {
    ($($method:ident($receiver:ty $(, $argument:ty)*))*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $argument,)* value: &T) -> Result {
            value.serialize(Self)
        }
    )*};
}

impl Serializer for Finite {
    type Ok = ();
    type Error = Refusal;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept! { () = ();
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8]) serialize_none()
        serialize_unit() serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
    }
    accept! { Self = Self;
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_tuple_struct(&str, usize)
        serialize_map(Option<usize>) serialize_struct(&str, usize)
        serialize_tuple_variant(&str, u32, &str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }
    look_into! {
        serialize_some(Self) serialize_newtype_struct(Self, &str) serialize_newtype_variant(Self, &str, u32, &str)
    }

    fn serialize_f32(self, value: f32) -> Result {
        self.serialize_f64(value.into())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        if value.is_finite() { Ok(()) } else { Err(Error::custom(format_args!("JSON has no {value}"))) }
    }

    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Result {
        Ok(())
    }
}

macro_rules! members {
    ($($trait:ident { $($methods:tt)* })*) => {$(
        impl ser::$trait for Finite {
            type Ok = ();
            type Error = Refusal;

            look_into!($($methods)*);
            accept!(() = (); end());
        }
    )*};
}

members! {
    SerializeSeq { serialize_element(&mut Self) }
    SerializeTuple { serialize_element(&mut Self) }
    SerializeTupleStruct { serialize_field(&mut Self) }
    SerializeTupleVariant { serialize_field(&mut Self) }
    SerializeMap { serialize_key(&mut Self) serialize_value(&mut Self) }
    SerializeStruct { serialize_field(&mut Self, &str) }
    SerializeStructVariant { serialize_field(&mut Self, &str) }
}
