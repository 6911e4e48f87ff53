//! What each process tells all of them about its part of an epoch.

use crate::checkpoint::Saved;
use crate::checkpoint::codec::Decoder;
use crate::error::Error;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) now: i64,
    pub(super) wants_to_drain: bool,
    pub(super) wants_to_stop: bool,
    pub(super) wants_checkpoint: bool,
    pub(super) wants_savepoint: bool,
    /// How many checkpoints of this run have been written.
    pub(super) durable: u64,
    /// Whether it has sent records, or has a timer that is due.
    pub(super) has_work: bool,
    pub(super) has_failed: bool,
    pub(super) sources: Vec<News>,
    /// In input order.
    pub(super) morsels: Vec<MorselNote>,
    /// The source, index and name of each split that it has read from.
    pub(super) splits: Vec<(usize, u32, String)>,
    /// A head for each rise of one source's watermark, tagged with its clock.
    #[serde(with = "serde_bytes")]
    pub(super) rises: Vec<u8>,
}

/// How a source stands on one process, at the end of the epoch.
#[derive(Serialize, Deserialize)]
pub(super) struct News {
    pub(super) has_more: bool,
    /// Whether it is read no further, and whether that is the end of its input.
    pub(super) is_done: bool,
    pub(super) has_ended: bool,
    pub(super) awaits_backlog: bool,
    pub(super) has_given_records: bool,
    /// About how many records each lane has read.
    pub(super) size: usize,
    /// How many one lane could take in the time of an epoch, if there is news of that.
    pub(super) stripe: Option<usize>,
    /// For each `watermark` that it reaches: where that stands, and whether a split holds it there.
    pub(super) levels: Vec<Option<(i64, bool)>>,
}

/// Its id, its source and split, the number of its first row, and how many numbers it has used.
#[derive(Serialize, Deserialize)]
pub(super) struct MorselNote(
    pub(super) u32,
    pub(super) usize,
    pub(super) u32,
    pub(super) u64,
    pub(super) u64,
);

impl Header {
    pub(super) fn encode(&self) -> Result<Vec<u8>, Error> {
        Ok(Saved::of(self)?.0)
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        Decoder::new(bytes).take()
    }
}
