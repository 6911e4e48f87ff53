//! What a connector needs of every place, and of one that it writes to.

use super::pledge::{Chores, pledge};
use super::roll::Roll;
use crate::checkpoint::Saved;
use crate::sink::JobInfo;
use crate::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

/// A place, as error messages call it.
pub trait Named {
    fn name(&self) -> String;
}

/// A place that can be written: one stream, which it [creates](Self::create), or a [store](Self::store) of files.
///
/// Rolling, partitioning, compression, writing behind and the order of a commit are the sink's work.
pub trait Output: Named {
    /// The last part of its path. That chooses the compression, and parts are named after it.
    fn file_name(&self) -> &OsStr {
        OsStr::new("")
    }

    /// The limits of a part, if it has been told to roll.
    fn roll(&self) -> Option<Roll> {
        None
    }

    /// Whether a file can grow once it is visible. If not, an endless job ends a part at each checkpoint.
    fn can_append(&self) -> bool {
        true
    }

    /// Whether its reader is free to leave, which is then no failure.
    fn is_pipe(&self) -> bool {
        false
    }

    /// Where its files go, unless it is a stream.
    fn store(&self, _job: &JobInfo, _layout: Layout) -> io::Result<Option<Box<dyn Store>>> {
        Ok(None)
    }

    /// Opens the stream of a place that has no store.
    fn create(&self, _job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Which files an output has. With neither, it is the one that its place names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Numbered parts stand in for the file.
    pub is_numbered: bool,
    /// Each key has a folder.
    pub is_partitioned: bool,
}

/// Keeps the files of one sink. Paths start in the folder of its place, and a `folder` has `/` between its levels.
pub trait Store: Send {
    /// Whether what is written stays out of sight until it is committed. Only such output is prepared.
    fn is_staged(&self) -> bool;

    /// Whether a write waits for no reader or server, so that workers can do it.
    fn is_local(&self) -> bool {
        false
    }

    /// Comes before any file of `folder` is begun. Discards what a killed job staged there for a name that
    /// `is_ours`, except for the files that have just been `resumed`.
    fn enter(
        &mut self,
        _folder: &str,
        _is_ours: &dyn Fn(&str) -> bool,
        _resumed: &[PathBuf],
    ) -> io::Result<()> {
        Ok(())
    }

    /// The names of the visible files in `folder`.
    fn list(&mut self, folder: &str) -> io::Result<Vec<String>>;

    fn begin(&mut self, file: &Path) -> io::Result<Box<dyn Outlet>>;

    /// Finishes the commit that [`Outlet::prepare`] pledged, however far it had got, and discards what came
    /// after it. `None` if that completes the file.
    fn resume(&mut self, file: &Path, pledge: &Saved, is_last: bool) -> io::Result<Option<Box<dyn Outlet>>>;
}

/// One open stream or file. It is called on any thread, one call at a time.
pub trait Outlet: Send {
    /// Passes on bytes: one or more whole records, unless they are compressed.
    fn write(&mut self, records: &[u8]) -> io::Result<()>;

    /// Learns what its stream began with, in case it has to begin again. Comes after the write of that.
    fn set_header(&mut self, _header: &[u8]) {}

    /// Gives up its descriptor or buffer until the next write, since the sink has too many files open.
    fn rest(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Nothing more is written. Does everything that can fail, short of publishing what is staged.
    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Says what the next commit will do, and what has to be done before a checkpoint may rely on that.
    /// A bounded job publishes only with the checkpoint that `is_last`.
    fn prepare(&mut self, _is_last: bool, _chores: &mut Chores) -> io::Result<Saved> {
        pledge(&())
    }

    /// Publishes what was last prepared. A job without checkpoints calls it once, to publish everything.
    fn commit(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Whether it is finished and published, so that no later checkpoint needs to know of it.
    fn is_spent(&self) -> bool {
        false
    }
}

/// The error for a place that is not as a checkpoint left it.
#[cold]
pub(super) fn changed(how: impl Into<String>) -> io::Error {
    io::Error::other(Error::of(ErrorKind::Checkpoint, how.into()))
}

/// The error for a pledge that another kind of output made.
pub(super) fn other_output() -> io::Error {
    changed(
        "the sink's place, whether it rolls or is partitioned, or whether the job is bounded has changed since the checkpoint",
    )
}

/// Adds the place to an I/O error, and keeps its kind.
#[cold]
pub(super) fn cannot(verb: &str, place: &str, cause: &io::Error) -> Error {
    let message = format!("cannot {verb} {place}: {cause}");
    match cause.get_ref().and_then(|cause| cause.downcast_ref()).map(Error::kind) {
        Some(ErrorKind::Checkpoint) => {
            let way_out = "put it back as it was, name the step and `.drop_state(..)` it, or delete the \
                           checkpoint folder to start over";
            Error::of(ErrorKind::Checkpoint, format!("{message}; {way_out}"))
        }
        Some(ErrorKind::Setup) => Error::setup(message),
        _ => Error::of(ErrorKind::Io, io::Error::new(cause.kind(), message)),
    }
}
