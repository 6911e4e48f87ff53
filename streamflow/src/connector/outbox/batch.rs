//! Chunks that are published together. The first few are in memory, and the rest in a file.

use super::random;
use super::spill::{append, read_at};
use crate::checkpoint::misfit;
use crate::error::{Error, Flow};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, mem};
use twox_hash::XxHash3_64;

const EXTENSION: &str = "sfo";

/// How many chunks a writer has published, and which run of the job made the last.
///
/// Two jobs that go on from one savepoint count alike. The run keeps one from taking the other's work for its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Progress {
    chunks: u64,
    run: u64,
}

impl Progress {
    pub(super) const START: Self = Self { chunks: 0, run: 0 };

    fn parse(text: &str) -> Option<Self> {
        let Some((chunks, run)) = text.split_once('/') else { return text.is_empty().then_some(Self::START) };
        Some(Self { chunks: chunks.parse().ok()?, run: u64::from_str_radix(run, 16).ok()? })
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{:016x}", self.chunks, self.run)
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum Chunk {
    Held(ByteBuf),
    Spilled { offset: u64, length: usize, hash: u64 },
}

/// What a checkpoint keeps of a batch.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pledge {
    after: Progress,
    run: u64,
    /// Names the file.
    id: u64,
    chunks: Vec<Chunk>,
}

/// The job adds to it while the courier reads it. Neither holds the lock while it uses the file.
pub(super) struct Batch {
    /// Without one, the file has no name and dies with the process.
    folder: Option<PathBuf>,
    contents: Mutex<Contents>,
}

struct Contents {
    pledge: Pledge,
    /// How many more bytes may be held in memory.
    room: u64,
    file: Option<Arc<File>>,
    /// Whether a checkpoint may need the file.
    is_kept: bool,
}

pub(super) fn is_spill(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

impl Batch {
    pub(super) fn new(after: Progress, run: u64, folder: Option<PathBuf>, memory: u64) -> Self {
        let pledge = Pledge { after, run, id: random(), chunks: Vec::new() };
        Self { folder, contents: Mutex::new(Contents { pledge, room: memory, file: None, is_kept: false }) }
    }

    /// The file is opened only if it is needed: it is gone once the batch has been published.
    pub(super) fn restore(pledge: Pledge, folder: Option<PathBuf>) -> Self {
        Self { folder, contents: Mutex::new(Contents { pledge, room: 0, file: None, is_kept: true }) }
    }

    pub(super) fn successor(&self, folder: Option<PathBuf>, memory: u64) -> Self {
        let run = self.contents.lock().pledge.run;
        Self::new(self.end(), run, folder, memory)
    }

    pub(super) fn pledge(&self) -> Pledge {
        self.contents.lock().pledge.clone()
    }

    pub(super) fn len(&self) -> usize {
        self.contents.lock().pledge.chunks.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The progress of a writer that has published `count` of these chunks.
    pub(super) fn progress(&self, count: usize) -> Progress {
        let Pledge { after, run, .. } = self.contents.lock().pledge;
        if count == 0 { after } else { Progress { chunks: after.chunks + count as u64, run } }
    }

    pub(super) fn end(&self) -> Progress {
        self.progress(self.len())
    }

    /// How many of these chunks are published, going by a progress record, or why that cannot be ours.
    pub(super) fn published(&self, record: &str) -> Result<usize, &'static str> {
        let progress = Progress::parse(record).ok_or("its progress record is damaged")?;
        let count = progress.chunks.checked_sub(self.progress(0).chunks).ok_or(
            "it has lost output that this job had published, so it has been replaced or restored from a backup",
        )?;
        let count = usize::try_from(count).ok().filter(|&count| count <= self.len());
        count.filter(|&count| self.progress(count) == progress).ok_or(
            "it has output of this job that the checkpoint knows nothing of, so the checkpoint is an old one, or \
             a copy of the job has gone on from it",
        )
    }

    /// Takes the contents of `bytes`.
    pub(super) fn add(&self, bytes: &mut Vec<u8>) -> Flow {
        let room = self.contents.lock().room.checked_sub(bytes.len() as u64);
        let chunk = if room.is_some() {
            Chunk::Held(mem::replace(bytes, Vec::with_capacity(bytes.len() + bytes.len() / 8)).into())
        } else {
            let offset = self.file(Self::create).and_then(|file| append(&file, bytes));
            let offset = offset.map_err(|cause| self.cannot_keep(&cause))?;
            Chunk::Spilled { offset, length: bytes.len(), hash: XxHash3_64::oneshot(bytes) }
        };
        bytes.clear();
        let contents = &mut *self.contents.lock();
        contents.room = room.unwrap_or(0);
        contents.pledge.chunks.push(chunk);
        Ok(())
    }

    fn file(&self, open: impl FnOnce(Option<PathBuf>) -> io::Result<File>) -> io::Result<Arc<File>> {
        let Contents { pledge, file, .. } = &mut *self.contents.lock();
        let opened = file.take().map_or_else(|| open(self.path(pledge)).map(Arc::new), Ok)?;
        Ok(Arc::clone(file.insert(opened)))
    }

    fn create(path: Option<PathBuf>) -> io::Result<File> {
        let Some(path) = path else { return tempfile::tempfile() };
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create_new(path)
    }

    pub(super) fn read(&self, index: usize, bytes: &mut Vec<u8>) -> Flow {
        let (offset, length, hash) = match self.contents.lock().pledge.chunks[index] {
            Chunk::Held(ref held) => {
                bytes.clone_from(held);
                return Ok(());
            }
            Chunk::Spilled { offset, length, hash } => (offset, length, hash),
        };
        bytes.resize(length, 0);
        let mut read = || {
            read_at(&*self.file(|path| File::open(path.unwrap_or_default()))?, offset, bytes)?;
            if XxHash3_64::oneshot(bytes) == hash { Ok(()) } else { Err(io::Error::other("it is damaged")) }
        };
        read().map_err(|cause| {
            let path = self.path(&self.contents.lock().pledge).unwrap_or_else(std::env::temp_dir);
            misfit(format!("cannot read unpublished output from {}: {cause}", path.display()))
        })
    }

    /// Makes the file durable, along with its name and that of its folder.
    pub(super) fn sync(&self) -> Flow {
        let file = self.contents.lock().file.clone();
        let Some(file) = file else { return Ok(()) };
        let mut folders =
            self.folder.iter().flat_map(|folder| folder.ancestors().take(2)).filter(|_| cfg!(unix));
        let synced =
            file.sync_data().and_then(|()| folders.try_for_each(|folder| File::open(folder)?.sync_all()));
        synced.map_err(|cause| self.cannot_keep(&cause))
    }

    /// A checkpoint is about to rely on the file.
    pub(super) fn keep(&self) {
        self.contents.lock().is_kept = true;
    }

    /// Removes the file of a batch that is published.
    pub(super) fn discard(&self) {
        let contents = &mut *self.contents.lock();
        if contents.file.take().is_some() {
            // The next run of the job removes what is left.
            let _ = self.path(&contents.pledge).map(fs::remove_file);
        }
    }

    fn path(&self, pledge: &Pledge) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:016x}.{EXTENSION}", pledge.id)))
    }

    fn cannot_keep(&self, cause: &io::Error) -> Error {
        let folder = self.folder.clone().unwrap_or_else(std::env::temp_dir);
        let message = format!("cannot keep unpublished output in {}: {cause}", folder.display());
        io::Error::new(cause.kind(), message).into()
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        if !self.contents.get_mut().is_kept {
            self.discard();
        }
    }
}
