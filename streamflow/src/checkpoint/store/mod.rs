//! The files of a checkpoint folder. It knows nothing of what is in them.

use crate::error::{Error, Flow};
use std::path::{Path, PathBuf};

/// Names a piece of state that any number of later checkpoints can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) struct SegmentId {
    /// The number of the checkpoint that wrote it, and its index among the `fresh` segments of that.
    pub(crate) checkpoint: u64,
    pub(crate) index: u32,
}

/// A checkpoint that is to be written.
pub(crate) struct Draft {
    /// From [`Store::next_number`].
    pub(crate) number: u64,
    pub(crate) manifest: Vec<u8>,
    pub(crate) fresh: Vec<Vec<u8>>,
    /// The segments of earlier checkpoints that it needs too.
    pub(crate) inherited: Vec<SegmentId>,
    /// Whether output is, or will be, published on the strength of it, so that no earlier one may be restored.
    pub(crate) publishes: bool,
}

/// A checkpoint whose every byte has been verified.
pub(crate) struct Loaded {
    pub(crate) number: u64,
    pub(crate) manifest: Vec<u8>,
    /// Its fresh and its inherited segments.
    pub(crate) segments: std::collections::BTreeMap<SegmentId, Vec<u8>>,
}

/// A folder that this process alone may use. It is `Send`.
pub(crate) struct Store {}

impl Store {
    /// Makes or locks the folder, and loads the checkpoint to resume from, if it has ever had one.
    pub(crate) fn open(_folder: &Path) -> Result<(Self, Option<Loaded>), Error> {
        unimplemented!()
    }

    /// Greater than that of any checkpoint in the folder, a torn one included.
    pub(crate) fn next_number(&self) -> u64 {
        unimplemented!()
    }

    /// Returns once the checkpoint is durable, and what it has made obsolete is pruned.
    pub(crate) fn write(&mut self, _draft: Draft) -> Flow {
        unimplemented!()
    }

    /// Copies the newest checkpoint to a savepoint that needs no other file and is never pruned.
    pub(crate) fn save(&mut self) -> Result<PathBuf, Error> {
        unimplemented!()
    }
}

/// Loads a savepoint, or the newest checkpoint of a folder, without locking or changing anything.
pub(crate) fn load(_path: &Path) -> Result<Loaded, Error> {
    unimplemented!()
}
