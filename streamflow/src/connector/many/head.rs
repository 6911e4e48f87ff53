//! The first bytes of a log's file, by which it is known when it has been copied or compressed.

use crate::connector::decode::unpack;
use crate::connector::listing::{Listing, Object};
use serde::{Deserialize, Serialize};
use std::io::{self, ErrorKind, Read};

pub(super) const HEAD_SIZE: usize = 4096;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Head {
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
    /// Whether they are stored as they are, and not compressed.
    pub(super) is_plain: bool,
}

pub(super) fn head_of(object: &Object, listing: &dyn Listing) -> io::Result<Head> {
    let text = unpack(Box::new(listing.open(object)?), &object.key.to_string_lossy())?;
    let mut bytes = Vec::new();
    match text.bytes.take(HEAD_SIZE as u64).read_to_end(&mut bytes) {
        // It is still being compressed.
        Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {}
        outcome => _ = outcome?,
    }
    Ok(Head { bytes, is_plain: text.is_plain })
}
