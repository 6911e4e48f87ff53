//! What a connector needs of every place, and of one that it writes to.

use super::pledge::{Chores, Pledge};
use super::roll::Roll;
use crate::sink::JobInfo;
use crate::{Error, ErrorKind};
use std::io;

/// A place, as error messages call it.
pub trait Named {
    fn name(&self) -> String;
}

/// A place that can be written.
pub trait Output: Named {
    /// When its outlet is to [roll](Outlet::roll), if ever.
    fn roll(&self) -> Option<Roll> {
        None
    }

    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>>;

    /// Finishes the commit that `pledge` describes, discards what came after it, and goes on from there.
    fn resume(&self, _job: &JobInfo, _pledge: &Pledge) -> io::Result<Box<dyn Outlet>> {
        Err(other_output())
    }
}

/// An open [`Output`].
pub trait Outlet: Send {
    /// Passes on one or more whole records.
    fn write(&mut self, records: &[u8]) -> io::Result<()>;

    /// Says what the stream began with, for an outlet that may have to begin again.
    fn set_header(&mut self, _header: &[u8]) {}

    /// Whether the output stays out of sight until it is committed. Only such output is prepared.
    fn is_staged(&self) -> bool {
        false
    }

    /// Starts the next part, or the first.
    fn roll(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Says what the next commit will do, and what has to be done before a checkpoint may rely on that.
    fn prepare(&mut self, _pledge: &mut Pledge, _chores: &mut Chores) -> io::Result<()> {
        Ok(())
    }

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
        "the sink's place, whether it rolls, or whether the job is bounded has changed since the checkpoint",
    )
}

/// Adds the place to an I/O error, and keeps its kind.
#[cold]
pub(super) fn cannot(verb: &str, place: &str, cause: &io::Error) -> Error {
    let message = format!("cannot {verb} {place}: {cause}");
    if cause.get_ref().and_then(|cause| cause.downcast_ref()).map(Error::kind) == Some(ErrorKind::Checkpoint)
    {
        let way_out = "put it back as it was, or delete the checkpoint folder to start over";
        return Error::of(ErrorKind::Checkpoint, format!("{message}; {way_out}"));
    }
    Error::of(ErrorKind::Io, io::Error::new(cause.kind(), message))
}
