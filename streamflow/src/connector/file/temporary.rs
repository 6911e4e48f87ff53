//! The output of a bounded job without checkpoints.

use super::folder::{create_stand_in, folder_of, sync_name};
use super::handle::Handle;
use crate::connector::place::Outlet;
use std::io;
use std::path::PathBuf;
use tempfile::TempPath;

/// A temporary file that replaces its target on commit, and is removed otherwise.
pub(super) struct Temporary {
    handle: Handle,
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
        Ok(Self { handle: Handle::of(file), path: Some(path), target })
    }
}

impl Outlet for Temporary {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.handle.write_for_sync(self.path.as_ref().expect("nothing is written after the commit"), records)
    }

    fn rest(&mut self) -> io::Result<()> {
        self.handle.close();
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.path.iter().try_for_each(|path| self.handle.file(path)?.sync_all())?;
        self.rest()
    }

    fn commit(&mut self) -> io::Result<()> {
        let Some(path) = self.path.take() else { return Ok(()) };
        path.persist(&self.target)?;
        // The rename has happened either way.
        let _ = sync_name(&self.target);
        Ok(())
    }
}
