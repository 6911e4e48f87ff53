//! Output that is not yet published, in a hidden file that a resumed job finds again.
//!
//! The draft of what goes into `totals.csv` from byte 120 on is `.totals.csv.streamflow-120`, beside it.

use super::folder::{create_stand_in, if_found, name_of, names_in, sync_name};
use super::handle::Handle;
use crate::connector::fingerprint::Fingerprint;
use crate::connector::place::changed;
use crate::connector::pledge::Chores;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

const MARKER: &str = ".streamflow-";

pub(super) struct Draft {
    pub(super) path: PathBuf,
    handle: Handle,
    length: u64,
    checksum: crc32fast::Hasher,
    /// What a checkpoint may know of it. Until then, it is removed when it is dropped.
    pledged: Option<Contents>,
}

/// What a checkpoint knows of a draft. The default is that of an empty one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) fingerprint: Fingerprint,
    /// Of every byte, since a draft is published unread.
    checksum: u32,
}

/// What the commit of a checkpoint will do with a draft.
#[derive(Serialize, Deserialize)]
pub(super) enum Action {
    /// It replaces the file, if the checkpoint is the last.
    Replace { draft: Contents },
    /// It goes after what is published, and may be empty.
    Append { published: Fingerprint, draft: Contents, is_complete: bool },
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
        let handle = Handle::of(create_stand_in(&path, target)?);
        Ok(Self { handle, path, length: 0, checksum: crc32fast::Hasher::new(), pledged: None })
    }

    /// The draft as it was pledged, without what was written since. `None` if it is gone.
    pub(super) fn recover(target: &Path, offset: u64, pledged: Contents) -> io::Result<Option<Self>> {
        let path = Self::path_for(target, offset);
        let Some(mut file) = if_found(OpenOptions::new().read(true).write(true).open(&path))? else {
            return Ok(None);
        };
        let (subject, length) = (format!("its staged file {}", path.display()), pledged.fingerprint.length);
        pledged.fingerprint.verify(&mut file, 0, &subject)?;
        file.rewind()?;
        let checksum = checksum_of((&file).take(length))?;
        if checksum.clone().finalize() != pledged.checksum {
            return Err(changed(format!("{subject} is damaged")));
        }
        file.set_len(length)?;
        Ok(Some(Self { path, handle: Handle::default(), length, checksum, pledged: Some(pledged) }))
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.length += bytes.len() as u64;
        self.checksum.update(bytes);
        self.handle.write_for_sync(&self.path, bytes)
    }

    /// Gives up the descriptor, so that many parts do not take many.
    pub(super) fn close(&mut self) {
        self.handle.close();
    }

    /// Has what is written so far made durable.
    pub(super) fn pledge(&mut self, chores: &mut Chores) -> io::Result<Contents> {
        if let Some(unchanged) = self.pledged.filter(|pledged| pledged.fingerprint.length == self.length) {
            return Ok(unchanged);
        }
        let fingerprint = Fingerprint::of(&mut File::open(&self.path)?, 0..self.length)?;
        let contents = Contents { fingerprint, checksum: self.checksum.clone().finalize() };
        let (path, is_new) = (self.path.clone(), self.pledged.replace(contents).is_none());
        chores.add(move || {
            OpenOptions::new().write(true).open(&path)?.sync_all()?;
            if is_new { sync_name(&path) } else { Ok(()) }
        });
        Ok(contents)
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

fn checksum_of(bytes: impl Read) -> io::Result<crc32fast::Hasher> {
    let (mut bytes, mut checksum) = (BufReader::with_capacity(64 << 10, bytes), crc32fast::Hasher::new());
    while let chunk @ [_, ..] = bytes.fill_buf()? {
        checksum.update(chunk);
        let length = chunk.len();
        bytes.consume(length);
    }
    Ok(checksum)
}

/// Removes the drafts in `folder` that a killed job left for any target whose name `is_ours`.
pub(super) fn sweep(
    folder: &Path,
    is_ours: &dyn Fn(&str) -> bool,
    in_use: &HashSet<PathBuf>,
) -> io::Result<()> {
    for name in names_in(folder)? {
        let (path, name) = (folder.join(&name), name.to_string_lossy());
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
