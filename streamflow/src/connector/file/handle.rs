//! A descriptor that can be given up between writes.

use crate::connector::place::Outlet;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// How much is written between two requests that the disk start on it.
const WRITE_BACK_SIZE: usize = 1 << 20;

/// Appends to the file at the path that each call is given.
#[derive(Default)]
pub(super) struct Handle {
    file: Option<File>,
    unsent: usize,
}

impl Handle {
    pub(super) fn of(file: File) -> Self {
        Self { file: Some(file), unsent: 0 }
    }

    pub(super) fn file(&mut self, path: &Path) -> io::Result<&mut File> {
        Ok(match &mut self.file {
            Some(file) => file,
            closed => closed.insert(OpenOptions::new().append(true).open(path)?),
        })
    }

    /// Writes to a file that will be synced. The disk starts early, so that little is left to wait for then.
    pub(super) fn write_for_sync(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.file(path)?.write_all(bytes)?;
        self.unsent += bytes.len();
        if self.unsent >= WRITE_BACK_SIZE {
            self.unsent = 0;
            start_writing_back(self.file(path)?);
        }
        Ok(())
    }

    pub(super) fn close(&mut self) {
        self.file = None;
    }
}

/// Only a hint: the sync reports whatever goes wrong.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn start_writing_back(file: &File) {
    // SAFETY: the call takes no pointer, and the descriptor is open.
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE)
    };
}

#[cfg(not(target_os = "linux"))]
fn start_writing_back(_: &File) {}

/// The output of an endless job without checkpoints: the file itself.
pub(super) struct Growing {
    path: PathBuf,
    handle: Handle,
}

impl Growing {
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        Ok(Self { handle: Handle::of(File::create(&path)?), path })
    }
}

impl Outlet for Growing {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.handle.file(&self.path)?.write_all(records)
    }

    fn rest(&mut self) -> io::Result<()> {
        self.handle.close();
        Ok(())
    }
}
