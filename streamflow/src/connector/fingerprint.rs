//! Recognizes a stretch of a file by its content, so that a copy passes and a namesake does not.
//!
//! Only its two ends are read, which keeps the cost of a checkpoint apart from the size of the file.

use super::place::changed;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use twox_hash::XxHash3_64;

pub(super) const SAMPLE_SIZE: u64 = 16 << 10;

/// The default is that of an empty stretch.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub(super) length: u64,
    hash: u64,
}

impl Fingerprint {
    /// Leaves the cursor of `file` at the end of `range`.
    pub(super) fn of(file: &mut (impl Read + Seek), range: Range<u64>) -> io::Result<Self> {
        Self::sampling(file, range, SAMPLE_SIZE)
    }

    /// From `size` bytes at each end.
    pub(super) fn sampling(file: &mut (impl Read + Seek), range: Range<u64>, size: u64) -> io::Result<Self> {
        let length = range.end - range.start;
        let size = length.min(size);
        let (mut sample, mut hash) = (vec![0; size as usize], 0);
        for start in [range.start, range.end - size] {
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut sample).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => changed("it has been truncated"),
                _ => error,
            })?;
            hash = XxHash3_64::oneshot_with_seed(hash, &sample);
        }
        Ok(if length == 0 { Self::default() } else { Self { length, hash } })
    }

    /// Checks that `file`, called `subject`, has the stretch at `start`, and leaves its cursor after that.
    pub(super) fn verify(&self, file: &mut (impl Read + Seek), start: u64, subject: &str) -> io::Result<()> {
        let end = start + self.length;
        require_length(file.seek(SeekFrom::End(0))?, end, subject)?;
        if Self::of(file, start..end)? == *self {
            Ok(())
        } else {
            Err(changed(format!("{subject} has been replaced or edited")))
        }
    }
}

pub(super) fn require_length(length: u64, least: u64, subject: &str) -> io::Result<()> {
    if length >= least {
        return Ok(());
    }
    Err(changed(format!("{subject} is shorter than the checkpoint says ({length} bytes, not {least})")))
}
