//! Named objects that can be listed, and opened at any offset: the files of a folder, or of a bucket.
//!
//! A place that gives a [`Listed`] gets the rest from [`many`](super::many): a split for each object, decoding, a
//! limit on what is open, watching and checkpoints.

use super::input::Seekable;
use crate::time::{Interval, secs};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// A file, as it was when it was listed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// Its path from the root of the listing, so that a checkpoint outlasts a move of the root.
    pub key: OsString,
    pub length: u64,
    /// In nanoseconds since 1970, or 0 if that is not known.
    pub modified: i64,
    /// What identifies its content, such as an ETag. Without one, samples of the content are read.
    pub tag: Option<String>,
    /// What it keeps when it is renamed or written to.
    pub inode: Option<u64>,
}

impl Object {
    /// Whether nothing has been written since it was listed as `earlier`.
    pub(super) fn is_as(&self, earlier: &Self) -> bool {
        (self.length, self.modified, &self.tag) == (earlier.length, earlier.modified, &earlier.tag)
    }
}

pub trait Listing: Send + Sync {
    /// The objects that are there now, in any order. It runs on the job's thread.
    fn list(&self) -> io::Result<Vec<Object>>;

    /// Opens `object`, or says `NotFound` if it has been removed or replaced.
    ///
    /// Workers read it from start to end in small pieces, so a store with latency should read ahead.
    fn open(&self, object: &Object) -> io::Result<Box<dyn Seekable>>;

    /// The name of an object in errors and metrics.
    fn name(&self, key: &OsStr) -> String;

    /// Says that `object` is among the next few to be opened. It must not wait.
    fn prefetch(&self, _object: &Object) {}

    /// Whether an object can be seen before all of it has been written.
    fn can_grow(&self) -> bool {
        false
    }

    /// The least time between two listings, when it is watched.
    fn poll_interval(&self) -> Duration {
        Duration::from_millis(100)
    }
}

/// A file that a log is written to, or has been rotated to.
pub struct Generation {
    pub object: Object,
    /// The key of the file that is being written.
    pub log: OsString,
    /// Whether the user has asked for it. Otherwise it is read only if it appears after the log did.
    pub is_wanted: bool,
}

/// The part of a [`Listing`] that finds rotated logs.
pub trait Rotations: Send + Sync {
    /// The files of the listed logs and of the `known` ones, with those of each log from old to new.
    fn generations(&self, known: &BTreeSet<OsString>) -> io::Result<Vec<Generation>>;

    /// Every file beside `log`, for when one of its files has been given a name that does not tell.
    fn neighbours(&self, log: &OsStr) -> io::Result<Vec<Object>>;
}

pub struct Listed {
    pub listing: Arc<dyn Listing>,
    pub scope: Scope,
}

/// What a source reads of a listing.
pub enum Scope {
    /// These, which the place has just listed.
    Fixed(Vec<Object>),
    /// Every object that is or will be there.
    Watch(Vigil),
    /// Every line that is or will be in its logs.
    Follow(Vigil, Arc<dyn Rotations>),
}

/// The options of a source that waits for more.
#[derive(Clone, Copy, Debug)]
pub struct Vigil {
    /// How long a file has to stay as it is to count as complete.
    pub settle_after: Interval,
    pub skips_lost_files: bool,
}

impl Default for Vigil {
    fn default() -> Self {
        Self { settle_after: secs(5), skips_lost_files: false }
    }
}
