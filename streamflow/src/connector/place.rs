//! What a connector needs of a place: bytes in, or bytes out.

use crate::sink::JobInfo;
use crate::{Error, ErrorKind};
use std::io::{self, Read, Write};

/// A place, as error messages call it.
pub trait Named {
    fn name(&self) -> String;
}

/// A place that can be read.
pub trait Input: Named {
    fn open(&self) -> io::Result<Stream>;
}

pub type Bytes = Box<dyn Read + Send>;

pub enum Stream {
    /// Never waits for a writer, so workers can read it. It has at most `length` bytes, if that is known.
    Stored { bytes: Bytes, length: Option<u64> },
    /// May wait for ever, even to be opened, so it gets a thread of its own.
    Live(Box<dyn FnOnce() -> io::Result<Bytes> + Send>),
}

/// A place that can be written.
pub trait Output: Named {
    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>>;
}

/// An open [`Output`]. Each `write_all` is given whole records.
pub trait Outlet: Write + Send {
    /// Whether the output stays out of sight until it is committed.
    fn is_staged(&self) -> bool {
        false
    }

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

/// Adds the place to an I/O error, and keeps its kind.
#[cold]
pub(super) fn cannot(verb: &str, place: &str, cause: &io::Error) -> Error {
    Error::of(ErrorKind::Io, io::Error::new(cause.kind(), format!("cannot {verb} {place}: {cause}")))
}
