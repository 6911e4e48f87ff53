//! One file, or anything else that has a path.

use super::Place;
use super::place::{Input, Named, Outlet, Output, Stream};
use crate::sink::JobInfo;
use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The file at `path`. Nothing is opened until the job starts.
///
/// A source reads the file up to the length it had then. A bounded job replaces its output file
/// only once it has succeeded; an endless job empties the file and writes as it goes.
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
    path: PathBuf,
}

impl Named for File {
    fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl Input for File {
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

impl Output for File {
    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        let existing = match fs::metadata(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let is_regular = existing.as_ref().is_none_or(fs::Metadata::is_file);
        Ok(match follow_links(&self.path)? {
            Some(target) if is_regular && job.is_bounded => {
                Box::new(Staged::beside(target, existing.map(|file| file.permissions()))?)
            }
            Some(_) => Box::new(fs::File::create(&self.path)?),
            None => Box::new(OpenOptions::new().append(true).open(&self.path)?),
        })
    }
}

impl Outlet for fs::File {}

/// Where `path` leads, whether or not a file is there. `None` for a name of an open descriptor,
/// such as `/dev/stdout`, whose file is not ours to replace.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    while !path.starts_with("/proc") && !path.starts_with("/dev/fd") {
        let Ok(link) = fs::read_link(&path) else { return Ok(Some(path)) };
        path.pop();
        path.push(link);
    }
    Ok(None)
}

/// A temporary file that replaces its target on commit, and is removed otherwise.
struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    fn beside(target: PathBuf, existing: Option<Permissions>) -> io::Result<Self> {
        if existing.is_some() {
            // A rename would replace even a file that we may not write.
            OpenOptions::new().write(true).open(&target)?;
        }
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if existing.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let folder = target.parent().unwrap_or(&target);
        let file = tempfile::Builder::new()
            .prefix(".streamflow-")
            .suffix(".tmp")
            .make_in(folder, |path| options.open(path))?;
        if let Some(permissions) = existing {
            file.as_file().set_permissions(permissions)?;
        }
        Ok(Self { file, target })
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Outlet for Staged {
    fn is_staged(&self) -> bool {
        true
    }

    fn finish(&mut self) -> io::Result<()> {
        self.file.as_file().sync_all()
    }

    fn commit(self: Box<Self>) -> io::Result<()> {
        self.file.persist(&self.target)?;
        // This makes the rename durable where folders can be synced. It has happened either way.
        if let Some(Ok(folder)) = self.target.parent().map(fs::File::open) {
            let _ = folder.sync_all();
        }
        Ok(())
    }
}
