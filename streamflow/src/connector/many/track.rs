//! What is known of one of many files.

use super::head::Head;
use crate::connector::bookmark::Bookmark;
use crate::connector::listing::Object;
use crate::connector::tickets::Tickets;
use crate::source::Split;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::time::Instant;

/// Tracks are numbered in the order they were found.
pub(super) type Id = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// It has something to read.
    Due,
    /// All that has been written so far is read.
    Dry,
    Done,
    /// Done, and its last record had no line end. That record was wrong if the file grows.
    Torn,
    /// A log that had been rotated before it was followed.
    Ignored,
}

impl Phase {
    pub(super) fn is_over(self) -> bool {
        !matches!(self, Self::Due | Self::Dry)
    }
}

/// Why a file is not read until the next listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    Changed,
    /// One listing lacked it, as any may during a rename.
    Missing,
}

/// What a checkpoint keeps of a [`Track`].
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Memo {
    pub(super) object: Object,
    pub(super) phase: Phase,
    pub(super) split: Option<u32>,
    pub(super) mark: Option<Bookmark>,
    pub(super) lineage: Option<Box<Lineage>>,
}

/// How a file belongs to a log.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lineage {
    pub(super) log: OsString,
    pub(super) head: Head,
    /// The inode that its lines were written to, and a hash of the first line that was.
    pub(super) home: Option<u64>,
    pub(super) first_line: u64,
}

pub(super) struct Track<F> {
    pub(super) memo: Memo,
    /// From its first turn until it is done.
    pub(super) tickets: Option<Tickets<F>>,
    pub(super) doubt: Option<Doubt>,
    /// Whether it waits for an older file of its log.
    pub(super) is_held: bool,
    /// Whether it has no name any more, but is still open.
    pub(super) is_unlisted: bool,
    /// Whether it is due only to be ended.
    pub(super) is_ending: bool,
    /// Whether it may have changed while the job was not running.
    pub(super) is_restored: bool,
    pub(super) is_queued: bool,
    pub(super) changed_at: Instant,
    pub(super) turns: u32,
    /// Its watermark before its last turn.
    pub(super) earlier_progress: i64,
    /// How many stored bytes have been read.
    pub(super) extent: u64,
}

impl<F> Track<F> {
    pub(super) fn new(memo: Memo) -> Self {
        Self {
            extent: memo.mark.as_ref().map_or(0, |mark| mark.extent),
            memo,
            tickets: None,
            doubt: None,
            is_held: false,
            is_unlisted: false,
            is_ending: false,
            is_restored: false,
            is_queued: false,
            changed_at: Instant::now(),
            turns: 0,
            earlier_progress: i64::MIN,
        }
    }

    pub(super) fn split(&self) -> Option<Split> {
        self.memo.split.map(Split)
    }

    pub(super) fn can_be_read(&self) -> bool {
        self.memo.phase == Phase::Due && self.doubt.is_none() && !self.is_held
    }

    pub(super) fn has_fragment(&self) -> bool {
        self.memo.mark.as_ref().is_some_and(Bookmark::has_fragment)
    }
}

impl Memo {
    pub(super) fn of(object: Object) -> Self {
        Self { object, phase: Phase::Due, split: None, mark: None, lineage: None }
    }
}
