//! Maps serde's data model onto tags. Tuples are sequences, structs are maps, and newtypes leave no trace.

use super::mismatch::Mismatch;
use super::tag;
use super::writer::Writer;
use serde::ser::{self, Serialize, Serializer};

type Written = Result<(), Mismatch>;

/// Defines the methods of narrow integers by that of the widest of their sign.
macro_rules! widen {
    ($wide:ident: $($method:ident($narrow:ty)),*) => {$(
        #[inline]
        fn $method(self, value: $narrow) -> Written {
            self.$wide(value.into())
        }
    )*};
}

impl<'w> Serializer for &'w mut Writer {
    type Ok = ();
    type Error = Mismatch;
    type SerializeSeq = Container<'w>;
    type SerializeTuple = Container<'w>;
    type SerializeTupleStruct = Container<'w>;
    type SerializeTupleVariant = Container<'w>;
    type SerializeMap = Container<'w>;
    type SerializeStruct = Container<'w>;
    type SerializeStructVariant = Container<'w>;

    widen!(serialize_u64: serialize_u8(u8), serialize_u16(u16), serialize_u32(u32));
    widen!(serialize_i64: serialize_i8(i8), serialize_i16(i16), serialize_i32(i32));

    #[inline]
    fn serialize_u64(self, value: u64) -> Written {
        self.number(tag::UNSIGNED, value);
        Ok(())
    }

    #[inline]
    fn serialize_i64(self, value: i64) -> Written {
        self.number(tag::SIGNED, ((value << 1) ^ (value >> 63)) as u64);
        Ok(())
    }

    #[inline]
    fn serialize_u128(self, value: u128) -> Written {
        self.number_128(tag::UNSIGNED, value);
        Ok(())
    }

    #[inline]
    fn serialize_i128(self, value: i128) -> Written {
        self.number_128(tag::SIGNED, ((value << 1) ^ (value >> 127)) as u128);
        Ok(())
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Written {
        self.tag(if value { tag::TRUE } else { tag::FALSE });
        Ok(())
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Written {
        self.tag(tag::F32);
        self.raw(&value.to_le_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Written {
        self.tag(tag::F64);
        self.raw(&value.to_le_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_char(self, value: char) -> Written {
        self.tag(tag::CHAR);
        self.serialize_u32(value.into())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Written {
        self.text(value);
        Ok(())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Written {
        self.tag(tag::BYTES);
        self.number(tag::UNSIGNED, value.len() as u64);
        self.raw(value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Written {
        self.tag(tag::NONE);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        self.enter(tag::SOME)?;
        value.serialize(&mut *self)?;
        self.leave(1);
        Ok(())
    }

    #[inline]
    fn serialize_unit(self) -> Written {
        self.tag(tag::UNIT);
        Ok(())
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Written {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        self.tag(tag::UNIT_VARIANT);
        self.name(variant);
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Written {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        self.enter(tag::VARIANT)?;
        self.name(variant);
        value.serialize(&mut *self).map_err(|mismatch| mismatch.under(variant))?;
        self.leave(1);
        Ok(())
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Container<'w>, Mismatch> {
        Container::open(self, tag::SEQUENCE)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Container<'w>, Mismatch> {
        Container::open(self, tag::SEQUENCE)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Container<'w>, Mismatch> {
        Container::open(self, tag::SEQUENCE)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Container<'w>, Mismatch> {
        Container::open_in_variant(self, variant, tag::SEQUENCE)
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Result<Container<'w>, Mismatch> {
        // This is how a struct with a flattened field arrives.
        let keys_are_names = length.is_none();
        Ok(Container { keys_are_names, ..Container::open(self, tag::MAP)? })
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Container<'w>, Mismatch> {
        Container::open(self, tag::MAP)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Container<'w>, Mismatch> {
        Container::open_in_variant(self, variant, tag::MAP)
    }
}

/// A sequence or a map that is being written.
pub(super) struct Container<'w> {
    writer: &'w mut Writer,
    /// Two if it is the content of a variant, which ends with it.
    levels: usize,
    keys_are_names: bool,
}

impl<'w> Container<'w> {
    #[inline]
    fn open(writer: &'w mut Writer, tag: u8) -> Result<Self, Mismatch> {
        writer.enter(tag)?;
        Ok(Self { writer, levels: 1, keys_are_names: false })
    }

    #[inline]
    fn open_in_variant(writer: &'w mut Writer, variant: &str, tag: u8) -> Result<Self, Mismatch> {
        writer.enter(tag::VARIANT)?;
        writer.name(variant);
        Ok(Self { levels: 2, ..Self::open(writer, tag)? })
    }

    #[inline]
    fn close(self) -> Written {
        self.writer.tag(tag::END);
        self.writer.leave(self.levels);
        Ok(())
    }
}

/// Implements serde's traits for containers, which differ only in how they add a part.
macro_rules! containers {
    ($($($kind:ident),+ => $methods:tt)*) => {$($(containers!(@one $kind $methods);)+)*};
    (@one $kind:ident { $($methods:tt)* }) => {
        impl ser::$kind for Container<'_> {
            type Ok = ();
            type Error = Mismatch;

            $($methods)*

            #[inline]
            fn end(self) -> Written {
                self.close()
            }
        }
    };
}

containers! {
    SerializeSeq, SerializeTuple => {
        #[inline]
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
            value.serialize(&mut *self.writer)
        }
    }
    SerializeTupleStruct, SerializeTupleVariant => {
        #[inline]
        fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
            value.serialize(&mut *self.writer)
        }
    }
    SerializeStruct, SerializeStructVariant => {
        #[inline]
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Written {
            self.writer.name(name);
            value.serialize(&mut *self.writer).map_err(|mismatch| mismatch.under(name))
        }
    }
    SerializeMap => {
        #[inline]
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written {
            let start = self.writer.position();
            key.serialize(&mut *self.writer)?;
            if self.keys_are_names {
                self.writer.turn_into_name(start);
            }
            Ok(())
        }

        #[inline]
        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
            value.serialize(&mut *self.writer)
        }
    }
}
