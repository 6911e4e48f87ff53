//! Reads what is at a path.

use super::File;
use super::input::{Input, Stream};
use std::fs;
use std::io::{self, Read};

impl Input for File {
    fn can_replay(&self) -> bool {
        // Opening it says better what is wrong with a folder or a missing file.
        fs::metadata(&self.path).map_or(true, |found| found.is_file() || found.is_dir())
    }

    fn open(&self) -> io::Result<Stream> {
        let metadata = fs::metadata(&self.path)?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if !metadata.is_file() {
            let path = self.path.clone();
            return Ok(Stream::Live(Box::new(|| Ok(Box::new(fs::File::open(path)?)))));
        }
        let file = fs::File::open(&self.path)?;
        Ok(match file.metadata()?.len() {
            // The files in /proc claim to be empty.
            0 => Stream::Stored { bytes: Box::new(file), length: None },
            length => Stream::Stored { bytes: Box::new(file.take(length)), length: Some(length) },
        })
    }
}
