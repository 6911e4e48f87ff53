//! The objects of one sink. Each is uploaded as it is written, and appears when its upload is completed.
//!
//! A checkpoint holds the upload, so that a job that dies before the commit leaves that to its next run.

use super::S3;
use super::bucket::{join, key, refusal};
use super::draft::{Desk, Draft, Progress};
use super::uploads::Upload;
use crate::checkpoint::Saved;
use crate::connector::place::{Layout, Outlet, Output, Store, other_output};
use crate::connector::pledge::{Chores, pledge};
use crate::connector::roll::Stored;
use crate::connector::sink::Names;
use crate::sink::JobInfo;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

fn folder_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn path_in(root: &str, file: &Path) -> String {
    file.iter().fold(root.to_owned(), |path, name| join(&path, &name.to_string_lossy()))
}

impl Stored for S3 {}

impl Output for S3 {
    fn file_name(&self) -> &OsStr {
        OsStr::new(folder_and_name(&self.path).1)
    }

    fn can_append(&self) -> bool {
        false
    }

    fn store(&self, job: &JobInfo, layout: Layout) -> io::Result<Option<Box<dyn Store>>> {
        let (root, name) = folder_and_name(&self.path);
        let client = self.bucket.connect(root, &job.watch)?;
        if name.is_empty() {
            return Err(refusal("it is a folder; add the name of an object, such as `totals.csv`"));
        } else if !job.is_bounded && !layout.is_numbered {
            return Err(refusal(
                "an object appears only when it is complete, and this job has no end. Add `.roll_every(..)` to the \
                 place or `.checkpoint(..)` to the job, to publish numbered parts",
            ));
        }
        // No object has this number or this key, so they stand for all.
        let (folder, part) = (if layout.is_partitioned { "@any" } else { "" }, Names::LAST_NUMBER);
        let typical = Names::new(self.file_name()).path(folder, layout.is_numbered.then_some(part));
        job.claims.write_file(&client.claim_of(&path_in(root, &typical)))?;
        // A server that is away is noticed now, however long the first record takes.
        client.look_at(&key(&self.path)?)?;
        let mut objects = Objects {
            desk: Desk::new(client),
            job: job.clone(),
            layout,
            root: root.to_owned(),
            leftovers: HashMap::new(),
        };
        if job.has_checkpoints {
            objects.find_leftovers();
        }
        Ok(Some(Box::new(objects)))
    }
}

struct Objects {
    desk: Arc<Desk>,
    job: JobInfo,
    layout: Layout,
    root: String,
    /// The uploads that each folder had when the job began. Later ones may be those of a job that has taken over.
    leftovers: HashMap<String, Vec<Upload>>,
}

impl Objects {
    fn find_leftovers(&mut self) {
        match self.desk.client.start(0, (), |call, ()| async move { call.uploads.unfinished().await }).wait()
        {
            Ok(uploads) => uploads.into_iter().for_each(|upload| {
                self.leftovers.entry(folder_and_name(&upload.key).0.to_owned()).or_default().push(upload);
            }),
            Err(cause) => {
                tracing::warn!("cannot look for uploads that an earlier run has abandoned: {cause}")
            }
        }
    }

    fn outlet(&self, draft: Draft, is_finished: bool) -> Box<dyn Outlet> {
        let release = match (self.job.has_checkpoints, self.job.is_bounded) {
            (true, true) => Release::AtTheLastCheckpoint,
            (true, false) => Release::AtTheNextCheckpoint,
            (false, true) => Release::AtTheCommit,
            (false, false) => Release::WhenFinished,
        };
        let is_due = release == Release::AtTheCommit;
        Box::new(Staged { draft, release, is_finished, is_due, is_published: false })
    }
}

impl Store for Objects {
    fn is_staged(&self) -> bool {
        self.job.is_bounded || self.job.has_checkpoints
    }

    fn enter(&mut self, folder: &str, is_ours: &dyn Fn(&str) -> bool, _: &[PathBuf]) -> io::Result<()> {
        let mut leftovers = self.leftovers.remove(&join(&self.root, folder)).unwrap_or_default();
        leftovers.retain(|upload| is_ours(folder_and_name(&upload.key).1));
        self.desk.abort(leftovers);
        Ok(())
    }

    fn list(&mut self, folder: &str) -> io::Result<Vec<String>> {
        self.desk.client.names_in(&key(&join(&self.root, folder))?)
    }

    fn begin(&mut self, file: &Path) -> io::Result<Box<dyn Outlet>> {
        let (path, is_sole) = (path_in(&self.root, file), self.layout == Layout::default());
        if !is_sole {
            self.job.claims.check_output(&self.desk.client.claim_of(&path))?;
        }
        let mut draft = Draft::new(&self.desk, path, self.layout.is_numbered);
        if is_sole {
            // A missing bucket or permission should not wait for the end of the job.
            draft.create()?;
        }
        Ok(self.outlet(draft, false))
    }

    fn resume(&mut self, file: &Path, pledge: &Saved, is_last: bool) -> io::Result<Option<Box<dyn Outlet>>> {
        let (progress, is_finished): (Progress, bool) = pledge.get().map_err(|_| other_output())?;
        let Upload { key, id, .. } = &progress.upload;
        if *key != path_in(&self.root, file) {
            return Err(other_output());
        }
        let leftovers = self.leftovers.get_mut(folder_and_name(key).0);
        leftovers.into_iter().for_each(|leftovers| leftovers.retain(|upload| upload.id != *id));
        let mut draft = Draft::resume(&self.desk, progress, self.layout.is_numbered);
        if is_finished && (is_last || !self.job.is_bounded) {
            return draft.publish().map(|()| None);
        }
        Ok(Some(self.outlet(draft, is_finished)))
    }
}

/// When a finished object appears.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    WhenFinished,
    AtTheCommit,
    AtTheNextCheckpoint,
    AtTheLastCheckpoint,
}

struct Staged {
    draft: Draft,
    release: Release,
    is_finished: bool,
    /// Whether the next commit publishes it.
    is_due: bool,
    is_published: bool,
}

impl Outlet for Staged {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.draft.write(records)
    }

    fn rest(&mut self) -> io::Result<()> {
        self.draft.rest()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.draft.finish()?;
        self.is_finished = true;
        if self.release == Release::WhenFinished { self.draft.publish() } else { Ok(()) }
    }

    fn prepare(&mut self, is_last: bool, _: &mut Chores) -> io::Result<Saved> {
        self.is_due = self.is_finished && (is_last || self.release == Release::AtTheNextCheckpoint);
        pledge(&(self.draft.progress()?, self.is_finished))
    }

    fn commit(&mut self) -> io::Result<()> {
        if self.is_due && self.is_finished && !self.is_published {
            self.draft.publish()?;
            self.is_published = true;
        }
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.is_published
    }
}
