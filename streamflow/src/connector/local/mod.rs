//! Reads what is at a path: a file, a folder, or the files that match a pattern.

mod folder;
mod logs;
mod pattern;

use super::input::{Input, Stream};
use super::listing::{Listed, Listing, Object, Scope, Vigil};
use super::place::Named;
use super::{File, Place};
use crate::sink::JobInfo;
use crate::time::Interval;
use folder::Folder;
pub(super) use pattern::Pattern;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The files that match `pattern`, or are in a folder that does. Each is a split, with a watermark of its own.
///
/// `*`, `?` and `[a-z]` match within a name, and `**` matches any number of folders. Hidden and temporary files
/// are left out. It is an error if nothing matches.
///
/// ```
/// let logs = streamflow::connector::files("logs/**/*.log.gz").lines();
/// ```
pub fn files(pattern: impl AsRef<Path>) -> Place<Files> {
    Place(Files { path: pattern.as_ref().to_owned(), is_literal: false })
}

/// The place that [`files`] names.
#[derive(Clone, Debug)]
pub struct Files {
    path: PathBuf,
    is_literal: bool,
}

/// Files that are [watched](Place::watch) or [followed](Place::follow): a source with no end.
#[derive(Clone, Debug)]
pub struct Watched {
    files: Files,
    is_followed: bool,
    vigil: Vigil,
}

impl From<File> for Files {
    fn from(file: File) -> Self {
        Self { path: file.path, is_literal: true }
    }
}

impl<P: Into<Files>> Place<P> {
    /// Reads the files that are there, and then each new one. One that is still being written is read as it grows.
    ///
    /// ```
    /// let orders = streamflow::connector::files("inbox/*.jsonl").watch().json::<(String, i64)>();
    /// ```
    pub fn watch(self) -> Place<Watched> {
        Place(Watched { files: self.0.into(), is_followed: false, vigil: Vigil::default() })
    }

    /// Reads a log from its start, and then each line as it is completed, also when the log is rotated.
    ///
    /// ```
    /// let requests = streamflow::connector::file("access.log").follow().lines();
    /// ```
    pub fn follow(self) -> Place<Watched> {
        Place(Watched { files: self.0.into(), is_followed: true, vigil: Vigil::default() })
    }
}

impl Place<Watched> {
    /// How long a new or rotated file has to stay as it is before a last line with no line end counts as a record.
    /// The default is 5 seconds.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let uploads = files("uploads").watch().settle_after(minutes(2)).lines();
    /// ```
    pub fn settle_after(mut self, quiet: impl Into<Interval>) -> Self {
        self.0.vigil.settle_after = quiet.into();
        self
    }

    /// Logs a warning, and goes on, when a file is removed or truncated before it has been read. By default that is
    /// an error.
    ///
    /// ```
    /// let log = streamflow::connector::file("debug.log").follow().skip_lost_files().lines();
    /// ```
    pub fn skip_lost_files(mut self) -> Self {
        self.0.vigil.skips_lost_files = true;
        self
    }
}

impl Input for File {
    fn can_replay(&self) -> bool {
        // Opening it says better what is wrong with a missing file.
        fs::metadata(&self.path).map_or(true, |found| found.is_file() || found.is_dir())
    }

    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        let metadata = fs::metadata(&self.path)?;
        if metadata.is_dir() {
            return Files::from(self.clone()).open(job);
        }
        if !metadata.is_file() {
            let path = self.path.clone();
            return Ok(Stream::Live(Box::new(|| Ok(Box::new(fs::File::open(path)?)))));
        }
        job.claims.read_file(&self.path);
        let file = fs::File::open(&self.path)?;
        // The files in /proc claim to be empty.
        let length = Some(file.metadata()?.len()).filter(|&length| length > 0);
        Ok(Stream::Stored { bytes: Box::new(file), length })
    }
}

impl Files {
    /// The folder to list, and what is in it now. The job may write none of that.
    fn claim(&self, job: &JobInfo) -> io::Result<(Arc<Folder>, Vec<Object>)> {
        let pattern = Pattern::of(&self.path, self.is_literal)?;
        let folder = Arc::new(Folder::new(pattern, job.checkpoint_folder.as_deref()));
        let objects = folder.list()?;
        objects.iter().for_each(|object| job.claims.read_file(&folder.path_of(&object.key)));
        let pattern = folder.pattern.clone();
        job.claims.read_folder(folder.pattern.start(), &self.name(), move |path| pattern.finds(path));
        Ok((folder, objects))
    }
}

impl Named for Files {
    fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl Input for Files {
    fn can_replay(&self) -> bool {
        true
    }

    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        let (folder, objects) = self.claim(job)?;
        Ok(Stream::Listed(Listed { listing: folder, scope: Scope::Fixed(objects) }))
    }
}

impl Named for Watched {
    fn name(&self) -> String {
        self.files.name()
    }
}

impl Input for Watched {
    fn can_replay(&self) -> bool {
        true
    }

    fn is_bounded(&self) -> bool {
        false
    }

    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        let (folder, _) = self.files.claim(job)?;
        // A log may be between rotations, but a folder that is missing has been misspelled.
        if !self.is_followed && !folder.pattern.has_wildcards() {
            fs::metadata(&self.files.path)?;
        }
        let scope = if self.is_followed {
            Scope::Follow(self.vigil, folder.clone())
        } else {
            Scope::Watch(self.vigil)
        };
        Ok(Stream::Listed(Listed { listing: folder, scope }))
    }
}
