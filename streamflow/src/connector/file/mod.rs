//! One file, or anything else that has a path.

mod appending;
mod disk;
mod draft;
mod folder;
mod handle;
mod lock;
mod replacing;
mod temporary;

use super::Place;
use super::place::{Layout, Named, Outlet, Output, Store};
use super::roll::Stored;
use crate::sink::JobInfo;
use disk::Disk;
use folder::{follow_links, if_found, name_of};
use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The file at `path`. Nothing is opened until the job starts.
///
/// A source reads the file up to the length it had then. A bounded job replaces its output file
/// only once it has succeeded; an endless job empties the file and writes as it goes. With
/// checkpoints, a source resumes where it was, and a sink writes each record exactly once.
/// A sink compresses a file whose name ends in `.gz`, or with the feature `zstd`, in `.zst`.
///
/// ```
/// let log = streamflow::connector::file("server.log").lines();
/// ```
pub fn file(path: impl AsRef<Path>) -> Place<File> {
    Place(File { path: path.as_ref().to_owned() })
}

/// The place that [`file()`] names.
#[derive(Clone, Debug)]
pub struct File {
    pub(super) path: PathBuf,
}

impl Named for File {
    fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl Stored for File {}

impl Output for File {
    fn file_name(&self) -> &OsStr {
        name_of(&self.path)
    }

    fn is_pipe(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|found| !found.is_file() && !found.is_dir())
    }

    fn store(&self, job: &JobInfo, layout: Layout) -> io::Result<Option<Box<dyn Store>>> {
        if layout != Layout::default() {
            return Ok(Some(Box::new(Disk::of_many(&self.path, job, layout)?)));
        }
        let is_regular = if_found(fs::metadata(&self.path))?.is_none_or(|existing| existing.is_file());
        let Some(target) = follow_links(&self.path)?.filter(|_| is_regular) else { return Ok(None) };
        job.claims.check_input(&self.path)?;
        Ok(Some(Box::new(Disk::of_one(target, job)?)))
    }

    /// A pipe, a device, or a name of an open descriptor, whose file is not ours to empty.
    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        job.claims.check_input(&self.path)?;
        let is_descriptor = follow_links(&self.path)?.is_none();
        Ok(Box::new(OpenOptions::new().write(true).append(is_descriptor).open(&self.path)?))
    }
}

impl Outlet for fs::File {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.write_all(records)
    }
}
