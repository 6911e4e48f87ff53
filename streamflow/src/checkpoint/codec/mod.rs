//! The encoding of values in a checkpoint.

use crate::Error;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Writes values one after another.
pub struct Encoder(Vec<u8>);

impl Encoder {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        serde_json::to_writer(&mut self.0, value).map_err(Error::new)?;
        self.0.push(b'\n');
        Ok(())
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

/// Reads the values of one [`Encoder`], in order.
pub struct Decoder<'a>(&'a [u8]);

impl<'a> Decoder<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn take<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let line;
        (line, self.0) = self.0.split_at(memchr::memchr(b'\n', self.0).map_or(self.0.len(), |end| end + 1));
        serde_json::from_slice(line).map_err(Error::new)
    }
}
