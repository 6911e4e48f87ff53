//! Every file operation of the store, so that tests can fail each one and other backends can stand in.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// Holds a lock until it is dropped, or its process dies.
pub(crate) type Lock = Box<dyn Send>;

/// A file that is made, renamed or removed may not stay so after a power cut until its folder is synced.
pub(crate) trait Storage: Send {
    /// Makes a folder and those above it, durably, unless it exists.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;

    fn is_folder(&self, path: &Path) -> bool;

    /// Gives `None` if another holds the lock, in this process or any other. Where no lock dies with its
    /// process, this takes it from the holder, whose every later sync fails.
    fn try_lock(&self, file: &Path) -> io::Result<Option<Lock>>;

    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Gives fewer than `length` bytes only if the file ends first.
    fn read(&self, file: &Path, offset: u64, length: u64) -> io::Result<Vec<u8>>;

    /// Makes or replaces a file, and syncs its contents.
    fn write(&self, file: &Path, parts: &[&[u8]]) -> io::Result<()>;

    /// Writes a file that appears whole or not at all.
    fn install(&self, temporary: &Path, file: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let written = self.write(temporary, parts).and_then(|()| self.rename(temporary, file));
        if written.is_err() {
            // It may be what fills the disk. If it stays, the next write replaces it.
            let _ = self.remove(temporary);
        }
        written
    }

    /// Is atomic.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    fn remove(&self, file: &Path) -> io::Result<()>;

    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

/// The local file system.
pub(crate) struct Disk;

struct LockedFile(File);

impl Drop for LockedFile {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl Storage for Disk {
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        let folder = std::path::absolute(folder)?;
        let missing = folder.ancestors().take_while(|path| !path.exists()).count();
        fs::create_dir_all(&folder)?;
        folder.ancestors().skip(1).take(missing).try_for_each(|parent| self.sync_folder(parent))
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn try_lock(&self, file: &Path) -> io::Result<Option<Lock>> {
        let file = File::options().write(true).create(true).truncate(false).open(file)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(LockedFile(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn read(&self, file: &Path, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut file = File::open(file)?;
        let length = length.min(file.metadata()?.len().saturating_sub(offset));
        let mut bytes = Vec::with_capacity(usize::try_from(length).map_err(io::Error::other)?);
        file.seek(SeekFrom::Start(offset))?;
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write(&self, file: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let mut writer = BufWriter::new(File::create(file)?);
        parts.iter().try_for_each(|part| writer.write_all(part))?;
        writer.into_inner()?.sync_all()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        fs::remove_file(file)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        // Elsewhere a folder cannot be opened as a file.
        if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    }
}
