//! What the serializers of tables have in common.

use serde::Serialize;
use std::borrow::Cow;

/// The methods of a `Serializer` that no table does in a way of its own.
///
/// A variant with data has no fixed columns, so it is refused with `$needs_json`, and written again as JSON.
macro_rules! columnar_methods {
    ($needs_json:expr) => {
        type SerializeTupleVariant = serde::ser::Impossible<Self::Ok, Self::Error>;
        type SerializeStructVariant = Self::SerializeTupleVariant;

        fn serialize_char(self, value: char) -> Result {
            self.serialize_str(value.encode_utf8(&mut [0; 4]))
        }

        #[inline]
        fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
            value.serialize(self)
        }

        fn serialize_unit_struct(self, _: &'static str) -> Result {
            self.serialize_unit()
        }

        #[inline]
        fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
            self.serialize_str(variant)
        }

        #[inline]
        fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<Self::SerializeTuple> {
            self.serialize_tuple(length)
        }

        fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Result {
            Err($needs_json)
        }

        fn serialize_tuple_variant(
            self,
            _: &str,
            _: u32,
            _: &str,
            _: usize,
        ) -> Result<Self::SerializeTupleVariant> {
            Err($needs_json)
        }

        fn serialize_struct_variant(
            self,
            _: &str,
            _: u32,
            _: &str,
            _: usize,
        ) -> Result<Self::SerializeTupleVariant> {
            Err($needs_json)
        }
    };
}
pub(super) use columnar_methods;

/// The name of the column for the `key` of a map. It is spelled out after the end of `space`, to save an allocation.
pub(super) fn name_of_key<'a>(
    key: &(impl Serialize + ?Sized),
    space: &'a mut Vec<u8>,
) -> serde_json::Result<Cow<'a, str>> {
    let start = space.len();
    serde_json::to_writer(&mut *space, key)?;
    let json = &space[start..];
    let text = serde_json::from_slice(json).map(Cow::Borrowed);
    Ok(text
        .or_else(|_| serde_json::from_slice(json).map(Cow::Owned))
        .unwrap_or_else(|_| String::from_utf8_lossy(json)))
}
