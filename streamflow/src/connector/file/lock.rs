//! Keeps a second job from writing an output, which would mix or replace the records of the first.
//!
//! The system holds the lock, so it dies with its process. Its file is hidden beside the output, which itself may
//! not exist yet, and is removed at the end.

use crate::Error;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use twox_hash::XxHash3_64;

pub(super) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Of the output in `folder` that has, or could have, a file at `typical` from there.
    ///
    /// `None` if the folder takes no lock. Whether it takes the output is for the writing to find out.
    pub(super) fn take(folder: &Path, typical: &Path) -> io::Result<Option<Self>> {
        // A hash, since the output's name may be as long as a name can be.
        let hash = XxHash3_64::oneshot(typical.as_os_str().as_encoded_bytes());
        let path = folder.join(format!(".streamflow-{hash:016x}.lock"));
        let Ok(file) = File::options().write(true).create(true).truncate(false).open(&path) else {
            return Ok(None);
        };
        match file.try_lock() {
            Ok(()) if file.metadata()?.len() == 0 => Ok(Some(Self { file, path })),
            Ok(()) | Err(TryLockError::WouldBlock) => Err(io::Error::other(Error::setup(
                "another job is writing it; wait for that to end, or give each job its own path",
            ))),
            Err(TryLockError::Error(_)) => {
                let _ = fs::remove_file(path);
                Ok(None)
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A job that has just opened the file must not take it for the lock once it has no name.
        let _ = fs::remove_file(&self.path).and_then(|()| self.file.set_len(1));
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.file.unlock();
    }
}
