//! What a connector needs of a place that it reads.

use super::place::Named;
use std::io::{self, Read, Seek};

/// A place that can be read.
pub trait Input: Named {
    fn open(&self) -> io::Result<Stream>;

    /// Whether it opens as a [`Stream::Stored`].
    fn can_replay(&self) -> bool {
        false
    }
}

pub type Bytes = Box<dyn Read + Send>;

pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub enum Stream {
    /// Never waits for a writer, so workers can read it. It has at most `length` bytes, if that is known.
    Stored { bytes: Box<dyn Seekable>, length: Option<u64> },
    /// May wait for ever, even to be opened, so it gets a thread of its own.
    Live(Box<dyn FnOnce() -> io::Result<Bytes> + Send>),
}
