//! The encoding of values in a checkpoint: binary, self-describing, and exact for every serde value.
//!
//! Values carry their kinds and their field and variant names, so they can be read by a type that has
//! changed since. What does not fit is an error, never a different value. `docs/checkpoint-format.md`
//! gives the bytes.
//!
//! The format calls itself human-readable, though it is not. Serde buffers untagged, internally tagged
//! and flattened values in a deserializer that always says so, and a type such as `IpAddr` can be read
//! there only if it was told the same when it was written.

mod de;
mod mismatch;
mod reader;
mod ser;
mod tag;
#[cfg(test)]
mod tests;
mod writer;

use crate::Error;
use reader::Reader;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use std::any::type_name;
use writer::Writer;

/// How many sequences, maps, structs, variants and `Some`s may enclose a value.
const MAX_DEPTH: usize = 256;

/// Writes values one after another.
pub struct Encoder(Writer);

impl Encoder {
    pub(crate) fn new() -> Self {
        Self(Writer::default())
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self(Writer::with_capacity(bytes))
    }

    /// Appends `value`, or nothing if it fails.
    #[inline]
    pub(crate) fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let start = self.0.position();
        value.serialize(&mut self.0).map_err(|mismatch| {
            self.0.rewind(start);
            mismatch.into_error()
        })
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

/// Reads the values of one [`Encoder`], in order.
pub struct Decoder<'a>(Reader<'a>);

impl<'a> Decoder<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(Reader::new(bytes))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reads the next value. One that is not a `T` stays, so that another type can be tried.
    #[inline]
    pub(crate) fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Error> {
        let start = self.0.position();
        T::deserialize(&mut self.0).map_err(|mismatch| {
            self.0.rewind(start);
            mismatch.into_error()
        })
    }

    /// Reads the next value, unless `T` has lost a field of it: values that differed could then be equal.
    pub(crate) fn take_in_full<T: Serialize + DeserializeOwned>(&mut self) -> Result<T, Error> {
        let (value, ignored) = self.take_counting::<T>()?;
        if ignored > 0 {
            // Some types write a field that they never read, such as the tag of a struct.
            let mut again = Encoder::new();
            again.put(&value)?;
            if ignored > Decoder::new(&again.into_bytes()).take_counting::<T>()?.1 {
                return Err(Error::new("it has a field that its type no longer has"));
            }
        }
        Ok(value)
    }

    fn take_counting<T: DeserializeOwned>(&mut self) -> Result<(T, usize), Error> {
        self.0.ignored = 0;
        Ok((self.take()?, self.0.ignored))
    }
}

/// Whether `S` writes to a checkpoint, for a type that reads both its text and a faster form.
#[inline]
pub(crate) fn is_encoder<S: Serializer>() -> bool {
    // `TypeId` would need `S: 'static`. The comparison is folded to a constant.
    type_name::<S>() == type_name::<&mut Writer>()
}
