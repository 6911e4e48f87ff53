//! Which files a job reads and writes, so that it never writes where it reads, or to one file twice.
//!
//! Files are compared by what they are, so links and other spellings of a path change nothing.

use crate::Error;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, io};

/// Shared by the sources and sinks of a job, and by those of its inner chains.
#[derive(Clone)]
pub(crate) struct Claims(Option<Arc<Mutex<Register>>>);

#[derive(Default)]
struct Register {
    /// Each with the name that the user knows it by.
    read: HashMap<Identity, String>,
    searched: Vec<Search>,
    written: HashMap<Identity, String>,
    /// How many ends of streams still take records.
    ends: usize,
    /// The name of each of those that is a pipe.
    pipes: Vec<String>,
}

struct Search {
    folder: Identity,
    name: String,
    finds: Box<dyn Fn(&Path) -> bool + Send>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    Node { device: u64, number: u64 },
    /// Of a file that does not exist yet, or on a system that does not number its files.
    Path(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(found) = fs::metadata(path) {
            use std::os::unix::fs::MetadataExt;
            return Self::Node { device: found.dev(), number: found.ino() };
        }
        Self::Path(resolve(path))
    }

    /// The same, and what it was before the file was made.
    fn both(path: &Path) -> [Self; 2] {
        [Self::of(path), Self::Path(resolve(path))]
    }
}

/// `path` without links, as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|start| {
        let mut real = fs::canonicalize(start).ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    });
    resolved.unwrap_or(path)
}

fn refusal(problem: String) -> io::Error {
    io::Error::other(Error::setup(problem))
}

impl Claims {
    /// Of no job, so that nothing is refused.
    pub(crate) const NONE: Self = Self(None);

    pub(crate) fn new() -> Self {
        Self(Some(Arc::default()))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Register) -> T) -> Option<T> {
        self.0.as_ref().map(|register| work(&mut register.lock()))
    }

    /// Says that a source reads `path`, which need not exist yet. Only regular files count.
    pub(crate) fn read_file(&self, path: &Path) {
        if fs::metadata(path).map_or(true, |found| found.is_file()) {
            self.with(|register| register.read.insert(Identity::of(path), path.display().to_string()));
        }
    }

    /// Says that a source called `name` reads each file under `folder` whose path from there it `finds`.
    pub(crate) fn read_folder(
        &self,
        folder: &Path,
        name: &str,
        finds: impl Fn(&Path) -> bool + Send + 'static,
    ) {
        let search = Search { folder: Identity::of(folder), name: name.to_owned(), finds: Box::new(finds) };
        self.with(|register| register.searched.push(search));
    }

    /// Refuses a file that the job reads or would find.
    pub(crate) fn check_input(&self, path: &Path) -> io::Result<()> {
        let is_special = fs::metadata(path).is_ok_and(|found| !found.is_file());
        if is_special { Ok(()) } else { self.with(|register| register.check_input(path)).unwrap_or(Ok(())) }
    }

    /// Refuses those too, and one that is [claimed](Self::write_file).
    pub(crate) fn check_output(&self, path: &Path) -> io::Result<()> {
        self.check_input(path)?;
        match self
            .with(|register| Identity::both(path).iter().find_map(|it| register.written.get(it).cloned()))
        {
            Some(Some(output)) => Err(refusal(format!(
                "another sink of the job writes {output}; give each its own path, or `union` their streams"
            ))),
            _ => Ok(()),
        }
    }

    /// Claims `path` for one sink.
    pub(crate) fn write_file(&self, path: &Path) -> io::Result<()> {
        self.check_output(path)?;
        self.with(|register| {
            register.written.extend(Identity::both(path).map(|it| (it, path.display().to_string())))
        });
        Ok(())
    }

    /// Counts the `ends` of a job's streams.
    pub(crate) fn add_ends(&self, ends: usize) {
        self.with(|register| register.ends += ends);
    }

    /// Says that one of those ends is the pipe called `name`.
    pub(crate) fn write_pipe(&self, name: &str) {
        self.with(|register| register.pipes.push(name.to_owned()));
    }

    /// Notes that nobody reads the pipe called `name`, and says whether the job has any other end.
    pub(crate) fn close_pipe(&self, name: &str) -> bool {
        let has_others = self.with(|Register { ends, pipes, .. }| {
            *ends = ends.saturating_sub(pipes.extract_if(.., |pipe| pipe == name).count());
            *ends > 0
        });
        has_others == Some(true)
    }
}

impl Register {
    fn check_input(&self, path: &Path) -> io::Result<()> {
        if self.read.is_empty() && self.searched.is_empty() {
            return Ok(());
        }
        if let Some(input) = Identity::both(path).iter().find_map(|identity| self.read.get(identity)) {
            return Err(refusal(format!(
                "it is the job's own input, {input}; write to another file, and rename that afterwards"
            )));
        }
        // A source that follows a link into another folder knows the file by the path that it was given.
        let (real, given) = (resolve(path), std::path::absolute(path)?);
        for (search, path) in self.searched.iter().flat_map(|search| [(search, &real), (search, &given)]) {
            let finds = |folder: &Path| {
                (Identity::of(folder) == search.folder || Identity::Path(folder.to_owned()) == search.folder)
                    && path
                        .strip_prefix(folder)
                        .is_ok_and(|rest| !rest.starts_with("..") && (search.finds)(rest))
            };
            if path.ancestors().skip(1).any(finds) {
                return Err(refusal(format!(
                    "the job reads {}, where it would find its own output; write to another folder",
                    search.name
                )));
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Claims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Claims").finish_non_exhaustive()
    }
}
