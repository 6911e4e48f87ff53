//! Output that is not yet published, in a hidden file that a resumed job finds again.
//!
//! The draft of what goes into `totals.csv` from byte 120 on is `.totals.csv.streamflow-120`, beside it.

use super::folder::{create_stand_in, if_found, name_of, neighbours, sync_name};
use crate::connector::fingerprint::Fingerprint;
use crate::connector::pledge::Chores;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const MARKER: &str = ".streamflow-";

pub(super) struct Draft {
    pub(super) path: PathBuf,
    file: Option<File>,
    length: u64,
    /// What a checkpoint may know of it. Until then, it is removed when it is dropped.
    pledged: Option<Fingerprint>,
}

impl Draft {
    pub(super) fn path_for(target: &Path, offset: u64) -> PathBuf {
        let mut name = OsString::from(".");
        name.push(name_of(target));
        name.push(format!("{MARKER}{offset}"));
        target.with_file_name(name)
    }

    pub(super) fn create(target: &Path, offset: u64) -> io::Result<Self> {
        let path = Self::path_for(target, offset);
        if_found(fs::remove_file(&path))?;
        Ok(Self { file: Some(create_stand_in(&path, target)?), path, length: 0, pledged: None })
    }

    /// The draft as it was pledged, without what was written since. `None` if it is gone.
    pub(super) fn recover(target: &Path, offset: u64, pledged: Fingerprint) -> io::Result<Option<Self>> {
        let path = Self::path_for(target, offset);
        let Some(mut file) = if_found(OpenOptions::new().read(true).write(true).open(&path))? else {
            return Ok(None);
        };
        pledged.verify(&mut file, 0, &format!("its staged file {}", path.display()))?;
        file.set_len(pledged.length)?;
        Ok(Some(Self { path, file: None, length: pledged.length, pledged: Some(pledged) }))
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(OpenOptions::new().append(true).open(&self.path)?),
        };
        self.length += bytes.len() as u64;
        file.write_all(bytes)
    }

    /// Gives up the descriptor, so that many parts do not take many.
    pub(super) fn close(&mut self) {
        self.file = None;
    }

    /// Has what is written so far made durable.
    pub(super) fn pledge(&mut self, chores: &mut Chores) -> io::Result<Fingerprint> {
        if let Some(unchanged) = self.pledged.filter(|pledged| pledged.length == self.length) {
            return Ok(unchanged);
        }
        let fingerprint = Fingerprint::of(&mut File::open(&self.path)?, 0..self.length)?;
        let (path, is_new) = (self.path.clone(), self.pledged.replace(fingerprint).is_none());
        chores.add(move || {
            OpenOptions::new().write(true).open(&path)?.sync_all()?;
            if is_new { sync_name(&path) } else { Ok(()) }
        });
        Ok(fingerprint)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.pledged.is_none() {
            self.close();
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Removes the drafts beside `file` that a killed job left for any target whose name `is_ours`.
pub(super) fn sweep(
    file: &Path,
    is_ours: impl Fn(&str) -> bool,
    in_use: &HashSet<PathBuf>,
) -> io::Result<()> {
    for path in neighbours(file)? {
        let name = name_of(&path).to_string_lossy();
        if let Some((target, offset)) = name.strip_prefix('.').and_then(|name| name.rsplit_once(MARKER))
            && offset.parse::<u64>().is_ok()
            && is_ours(target)
            && !in_use.contains(&path)
        {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}
