//! A place in the text of a file, and the means to tell that it is still the same file.

use super::fingerprint::{Fingerprint, require_length};
use super::input::Seekable;
use super::place::changed;
use crate::checkpoint::Saved;
use crate::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use std::io::{self, SeekFrom};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Bookmark {
    /// How many stored bytes have been read, and the means to recognize them, unless the file has a tag.
    pub(super) extent: u64,
    pub(super) read: Fingerprint,
    pub(super) sample_size: u64,
    /// How long the file was to be.
    pub(super) length: u64,
    /// How much text has been read, and the end of that which is not a whole record yet.
    pub(super) offset: u64,
    #[serde(with = "serde_bytes")]
    pub(super) carry: Vec<u8>,
    /// The cutter before the carry, unless that is at its start or no longer matters.
    pub(super) seam: Option<Saved>,
}

impl Bookmark {
    /// Refuses a file that is shorter, or differs in what has been read.
    pub(super) fn verify(&self, bytes: &mut Box<dyn Seekable>) -> io::Result<()> {
        if self.length.max(self.read.length) > 0 {
            require_length(bytes.seek(SeekFrom::End(0))?, self.length.max(self.read.length), "it")?;
        }
        if Fingerprint::sampling(bytes, 0..self.read.length, self.sample_size)? == self.read {
            Ok(())
        } else {
            Err(changed("it has been replaced or edited"))
        }
    }

    pub(super) fn is_in(&self, bytes: &mut Box<dyn Seekable>) -> io::Result<bool> {
        match self.verify(bytes) {
            Err(error) if is_change(&error) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Whether it is in the middle of a record.
    pub(super) fn has_fragment(&self) -> bool {
        !self.carry.is_empty() || self.offset == 0 && self.extent > 0
    }

    /// The same place in the text, for a file that stores it in another way.
    pub(super) fn detached(self) -> Self {
        Self { extent: 0, read: Fingerprint::default(), length: 0, ..self }
    }
}

/// Whether `error` says that a file is not as it was.
pub(super) fn is_change(error: &io::Error) -> bool {
    error.get_ref().and_then(|cause| cause.downcast_ref()).map(Error::kind) == Some(ErrorKind::Checkpoint)
}
