//! What a connector needs of a place that it reads.

use super::listing::Listed;
use super::place::Named;
use super::socket::Dialer;
use crate::sink::JobInfo;
use std::io::{self, Read};

pub(crate) use crate::format::Seekable;

/// A place that can be read.
pub trait Input: Named {
    fn open(&self, job: &JobInfo) -> io::Result<Stream>;

    /// Whether it opens as a [`Stream::Stored`] or a [`Stream::Listed`].
    fn can_replay(&self) -> bool {
        false
    }

    fn is_bounded(&self) -> bool {
        true
    }

    /// See `Divisible::strays`.
    #[cfg(feature = "cluster")]
    fn strays(&self) -> crate::source::Status {
        crate::source::Status::End
    }
}

pub type Bytes = Box<dyn Read + Send>;

pub enum Stream {
    /// Never waits for a writer, so workers can read it. It is read up to `length`, if that is known.
    Stored { bytes: Box<dyn Seekable>, length: Option<u64> },
    /// Any number of those, each a split.
    Listed(Listed),
    /// May wait for ever, even to be opened, so it gets a thread of its own.
    Live(Box<dyn FnOnce() -> io::Result<Bytes> + Send>),
    /// One connection after another.
    Dialed(Dialer),
}
