//! The output of an endless job with checkpoints: a draft for each checkpoint, which its commit copies
//! to the end of the file.
//!
//! A draft is removed only once its copy is durable. So a job that resumes either finds the draft, and
//! writes the same bytes to the same place again, or knows that they are there.

use super::draft::{Action, Contents, Draft};
use super::folder::{if_found, sync_name};
use crate::checkpoint::Saved;
use crate::connector::fingerprint::{Fingerprint, require_length};
use crate::connector::place::{Outlet, changed};
use crate::connector::pledge::{Chores, pledge};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

pub(super) struct Appending {
    /// Made by the first commit that has records, before which a part does not exist.
    target: PathBuf,
    published: Fingerprint,
    /// What came after the last `prepare`.
    open: Option<Draft>,
    /// What the next commit publishes, and its length.
    sealed: Option<(Draft, u64)>,
    /// What the last commit published.
    copied: Option<Copied>,
    has_finished: bool,
    /// Whether a checkpoint covers the finish.
    is_complete: bool,
}

/// A draft whose copy may not be durable yet.
struct Copied {
    draft: Draft,
    target: PathBuf,
}

impl Copied {
    fn settle(self) -> io::Result<()> {
        open(&self.target, false)?.sync_all()?;
        // The file may be new, and its name has to last before the draft's goes.
        sync_name(&self.draft.path)?;
        fs::remove_file(&self.draft.path)?;
        sync_name(&self.draft.path)
    }
}

impl Appending {
    /// `target` is empty or missing.
    pub(super) fn new(target: PathBuf) -> Self {
        Self {
            target,
            published: Fingerprint::default(),
            open: None,
            sealed: None,
            copied: None,
            has_finished: false,
            is_complete: false,
        }
    }

    /// Finishes the commit of a checkpoint. `None` if that completes the file.
    pub(super) fn resume(
        target: PathBuf,
        published: Fingerprint,
        pledged: Contents,
        is_complete: bool,
    ) -> io::Result<Option<Self>> {
        let (start, end) = (published.length, published.length + pledged.fingerprint.length);
        let draft = if end > start { Draft::recover(&target, start, pledged)? } else { None };
        if is_complete && draft.is_none() {
            // Whoever reads it is free to have moved it.
            return Ok(None);
        }
        let mut this = Self::new(target);
        if end > 0 {
            let (subject, mut file) = (this.subject(), open(&this.target, start == 0 && draft.is_some())?);
            published.verify(&mut file, 0, &subject)?;
            this.require_at_most(&file, end)?;
            match draft {
                Some(draft) => this.copy(draft, &mut file, start)?.settle()?,
                None => pledged.fingerprint.verify(&mut file, start, &subject)?,
            }
            this.published = Fingerprint::of(&mut file, 0..end)?;
        } else if let Some(file) = if_found(File::open(&this.target))? {
            this.require_at_most(&file, 0)?;
        }
        Ok((!is_complete).then_some(this))
    }

    fn subject(&self) -> String {
        self.target.display().to_string()
    }

    /// The length of the file. Bytes beyond `most` are not ours to take back, since they may have been read.
    fn require_at_most(&self, file: &File, most: u64) -> io::Result<u64> {
        let length = file.metadata()?.len();
        if length <= most {
            return Ok(length);
        }
        let subject = self.subject();
        Err(changed(format!("{subject} is longer than the checkpoint says ({length} bytes, not {most})")))
    }

    fn copy(&self, draft: Draft, file: &mut File, offset: u64) -> io::Result<Copied> {
        file.seek(SeekFrom::Start(offset))?;
        io::copy(&mut File::open(&draft.path)?, file)?;
        Ok(Copied { draft, target: self.target.clone() })
    }

    fn settle(&mut self) -> io::Result<()> {
        self.copied.take().map_or(Ok(()), Copied::settle)
    }
}

/// The file is opened for each commit, so that many folders do not take many descriptors.
fn open(target: &Path, may_create: bool) -> io::Result<File> {
    let opened = OpenOptions::new().read(true).write(true).create(may_create).open(target);
    if_found(opened)?.ok_or_else(|| changed(format!("{} is gone", target.display())))
}

impl Outlet for Appending {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        let offset = self.published.length + self.sealed.as_ref().map_or(0, |(_, length)| *length);
        match &mut self.open {
            Some(draft) => draft,
            none => none.insert(Draft::create(&self.target, offset)?),
        }
        .write(records)
    }

    fn rest(&mut self) -> io::Result<()> {
        self.open.iter_mut().for_each(Draft::close);
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.has_finished = true;
        self.rest()
    }

    fn prepare(&mut self, _: bool, chores: &mut Chores) -> io::Result<Saved> {
        assert!(self.sealed.is_none(), "a checkpoint is committed before the next is prepared");
        if let Some(copied) = self.copied.take() {
            chores.add(|| copied.settle());
        }
        let mut pledged = Contents::default();
        if let Some(mut draft) = self.open.take() {
            draft.close();
            pledged = draft.pledge(chores)?;
            self.sealed = Some((draft, pledged.fingerprint.length));
        }
        self.is_complete = self.has_finished;
        pledge(&Action::Append { published: self.published, draft: pledged, is_complete: self.is_complete })
    }

    fn commit(&mut self) -> io::Result<()> {
        if let Some((draft, length)) = self.sealed.take() {
            let start = self.published.length;
            let mut file = open(&self.target, start == 0)?;
            require_length(self.require_at_most(&file, start)?, start, &self.subject())?;
            self.copied = Some(self.copy(draft, &mut file, start)?);
            self.published = Fingerprint::of(&mut file, 0..start + length)?;
        }
        // A complete file may be moved away at once, after which its draft must not be found.
        if self.is_complete { self.settle() } else { Ok(()) }
    }

    fn is_spent(&self) -> bool {
        self.is_complete && self.sealed.is_none()
    }
}

/// A job that is stopped has no later checkpoint to tidy up after its last.
impl Drop for Appending {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}
