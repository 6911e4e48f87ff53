//! The output of a bounded job with checkpoints: one draft, which the last commit renames.
//!
//! The rename is atomic, so a draft that is gone after the last checkpoint has been published.

use super::draft::{Action, Contents, Draft};
use super::folder::{if_found, sync_name};
use crate::checkpoint::Saved;
use crate::connector::place::{Outlet, changed};
use crate::connector::pledge::{Chores, pledge};
use std::path::PathBuf;
use std::{fs, io, mem};

pub(super) struct Replacing {
    target: PathBuf,
    draft: Draft,
    /// Whether the next commit is that of the last checkpoint.
    is_due: bool,
}

impl Replacing {
    pub(super) fn create(target: PathBuf) -> io::Result<Self> {
        Ok(Self { draft: Draft::create(&target, 0)?, target, is_due: false })
    }

    /// Finishes the commit of a checkpoint. `None` if that completes the file.
    pub(super) fn resume(target: PathBuf, pledged: Contents, is_last: bool) -> io::Result<Option<Self>> {
        match Draft::recover(&target, 0, pledged)? {
            Some(draft) if is_last => Self { target, draft, is_due: true }.commit().map(|()| None),
            Some(draft) => Ok(Some(Self { target, draft, is_due: false })),
            // The job may have been killed just after the rename, and its folder moved since.
            None if is_last => if_found(sync_name(&target)).map(|_| None),
            None => {
                Err(changed(format!("its staged file {} is gone", Draft::path_for(&target, 0).display())))
            }
        }
    }
}

impl Outlet for Replacing {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.draft.write(records)
    }

    fn rest(&mut self) -> io::Result<()> {
        self.draft.close();
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.rest()
    }

    fn prepare(&mut self, is_last: bool, chores: &mut Chores) -> io::Result<Saved> {
        self.is_due = is_last;
        pledge(&Action::Replace { draft: self.draft.pledge(chores)? })
    }

    fn commit(&mut self) -> io::Result<()> {
        if !mem::take(&mut self.is_due) {
            return Ok(());
        }
        fs::rename(&self.draft.path, &self.target)?;
        sync_name(&self.target)
    }
}
