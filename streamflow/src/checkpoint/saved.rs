//! What a source or a sink keeps in a checkpoint.

use super::codec::{Decoder, Encoder};
use crate::Error;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Any serde value, as a checkpoint stores it: a source's position, or what a sink has yet to publish.
///
/// ```
/// use streamflow::checkpoint::Saved;
///
/// assert_eq!(Saved::of(&(7_u64, "log.txt"))?.get::<(u64, String)>()?.0, 7);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Saved(#[serde(with = "serde_bytes")] pub(crate) Vec<u8>);

impl Saved {
    /// Encodes `value`.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        let mut encoder = Encoder::new();
        encoder.put(value)?;
        Ok(Self(encoder.into_bytes()))
    }

    /// Decodes it, as the type that it was made from or one that has since gained optional fields.
    pub fn get<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Decoder::new(&self.0).take()
    }
}
