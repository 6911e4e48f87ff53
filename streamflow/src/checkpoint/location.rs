//! Where checkpoints are kept: on a file system, or in a place that stands in for one.

use super::store::storage::{Disk, Storage};
use crate::Error;
use crate::control::Watch;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// A checkpoint folder or a savepoint. Any path converts to one, and with the `s3` feature, so does `s3(..)`.
///
/// ```
/// let folder = streamflow::checkpoint::Location::from("checkpoints");
/// ```
#[derive(Clone)]
pub struct Location {
    /// What it is called, if it is remote.
    pub(crate) path: PathBuf,
    remote: Option<Arc<dyn Remote>>,
}

pub(crate) trait Remote: Send + Sync {
    fn connect(&self, watch: &Watch) -> io::Result<Box<dyn Storage>>;

    /// What is called `name`, if the same settings reach that.
    fn find(&self, name: &str) -> Option<Location>;
}

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().to_owned(), remote: None }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl Location {
    #[cfg(feature = "s3")]
    pub(crate) fn remote(name: PathBuf, remote: impl Remote + 'static) -> Self {
        Self { path: name, remote: Some(Arc::new(remote)) }
    }

    /// Its path, if that is one of this machine.
    pub(crate) fn local(&self) -> Option<&Path> {
        self.remote.is_none().then_some(&self.path)
    }

    /// A job reports its savepoints as paths, which mean something only beside the job's own `folder`.
    pub(crate) fn seen_from(&self, folder: &Self) -> Self {
        let found = self.local().and_then(|path| folder.remote.as_ref()?.find(path.to_str()?));
        found.unwrap_or_else(|| self.clone())
    }

    pub(super) fn connect(&self, watch: &Watch) -> Result<Box<dyn Storage>, Error> {
        let name = self.path.display();
        match &self.remote {
            Some(remote) => {
                remote.connect(watch).map_err(|cause| Error::setup(format!("cannot use {name}: {cause}")))
            }
            None if self.path.to_string_lossy().starts_with("s3://") => Err(Error::setup(format!(
                "{name} is not a path; write `s3(\"{name}\")`, with the `s3` feature"
            ))),
            None => Ok(Box::new(Disk)),
        }
    }
}
