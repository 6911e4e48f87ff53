//! The output of a bounded job without checkpoints.

use super::folder::{create_stand_in, folder_of, sync_name};
use crate::connector::place::Outlet;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use tempfile::TempPath;

/// A temporary file that replaces its target on commit, and is removed otherwise.
pub(super) struct Temporary {
    /// Until it is finished, so that many parts do not take many descriptors.
    file: Option<File>,
    path: Option<TempPath>,
    target: PathBuf,
}

impl Temporary {
    pub(super) fn beside(target: PathBuf) -> io::Result<Self> {
        let (file, path) = tempfile::Builder::new()
            .prefix(".streamflow-")
            .suffix(".tmp")
            .make_in(folder_of(&target), |path| create_stand_in(path, &target))?
            .into_parts();
        Ok(Self { file: Some(file), path: Some(path), target })
    }
}

impl Outlet for Temporary {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.file.as_mut().expect("nothing is written after the finish").write_all(records)
    }

    fn is_staged(&self) -> bool {
        true
    }

    fn finish(&mut self) -> io::Result<()> {
        self.file.take().map_or(Ok(()), |file| file.sync_all())
    }

    fn commit(&mut self) -> io::Result<()> {
        let Some(path) = self.path.take() else { return Ok(()) };
        path.persist(&self.target)?;
        // The rename has happened either way.
        let _ = sync_name(&self.target);
        Ok(())
    }
}
