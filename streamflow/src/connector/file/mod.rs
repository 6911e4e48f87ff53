//! One file, or anything else that has a path.

mod appending;
mod draft;
mod folder;
mod parts;
mod replacing;
mod temporary;

pub use parts::Parts;

use super::Place;
use super::place::{Named, Outlet, Output, changed, other_output};
use super::pledge::{Action, Chores, FilePledge, Pledge};
use crate::sink::JobInfo;
use appending::Appending;
use draft::Draft;
use folder::{follow_links, if_found, name_of};
use replacing::Replacing;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use temporary::Temporary;

/// The file at `path`. Nothing is opened until the job starts.
///
/// A source reads the file up to the length it had then. A bounded job replaces its output file
/// only once it has succeeded; an endless job empties the file and writes as it goes. With
/// checkpoints, a source resumes where it was, and a sink writes each record exactly once.
///
/// ```
/// let log = streamflow::connector::file("server.log").lines();
/// ```
pub fn file(path: impl AsRef<Path>) -> Place<File> {
    Place(File { path: path.as_ref().to_owned() })
}

/// The place that [`file()`] names.
#[derive(Clone, Debug)]
pub struct File {
    pub(super) path: PathBuf,
}

impl Named for File {
    fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl Output for File {
    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        let target = match self.destination()? {
            Destination::Regular(target) => target,
            Destination::Device => return Ok(Box::new(fs::File::create(&self.path)?)),
            Destination::Descriptor => {
                return Ok(Box::new(OpenOptions::new().append(true).open(&self.path)?));
            }
        };
        if job.has_checkpoints {
            sweep(&target, None)?;
            if !job.is_bounded {
                fs::File::create(&target)?.sync_all()?;
            }
        }
        begin(target, job)
    }

    fn resume(&self, job: &JobInfo, pledge: &Pledge) -> io::Result<Box<dyn Outlet>> {
        let (target, action) = match (self.destination()?, &pledge.files[..]) {
            (Destination::Regular(target), &[FilePledge { part: None, action }]) => (target, action),
            (Destination::Regular(_), []) if pledge.is_last => return Ok(Box::new(Finished)),
            _ => return Err(other_output()),
        };
        let Some(outlet) = resume(target.clone(), job, action, pledge.is_last)? else {
            return Ok(Box::new(Finished));
        };
        sweep(&target, job.is_bounded.then(|| Draft::path_for(&target, 0)))?;
        Ok(outlet)
    }
}

enum Destination {
    /// A file, or nothing yet, at the end of any links.
    Regular(PathBuf),
    Device,
    Descriptor,
}

impl File {
    fn destination(&self) -> io::Result<Destination> {
        let is_regular = if_found(fs::metadata(&self.path))?.is_none_or(|existing| existing.is_file());
        Ok(match follow_links(&self.path)? {
            Some(target) if is_regular => Destination::Regular(target),
            Some(_) => Destination::Device,
            None => Destination::Descriptor,
        })
    }
}

/// Starts on a regular file, in the way that suits the job.
fn begin(target: PathBuf, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
    Ok(match (job.is_bounded, job.has_checkpoints) {
        (true, false) => Box::new(Temporary::beside(target)?),
        (true, true) => Box::new(Replacing::create(target)?),
        (false, false) => Box::new(fs::File::create(target)?),
        (false, true) => Box::new(Appending::new(target)),
    })
}

/// Finishes the commit of a regular file, and goes on with it unless that completes it.
fn resume(
    target: PathBuf,
    job: &JobInfo,
    action: Action,
    is_last: bool,
) -> io::Result<Option<Box<dyn Outlet>>> {
    Ok(match action {
        Action::Replace { draft } if job.is_bounded => {
            Replacing::resume(target, draft, is_last)?.map(|outlet| Box::new(outlet) as _)
        }
        Action::Append { published, draft, is_complete } if !job.is_bounded => {
            Appending::resume(target, published, draft, is_complete)?.map(|outlet| Box::new(outlet) as _)
        }
        _ => return Err(other_output()),
    })
}

fn sweep(target: &Path, in_use: Option<PathBuf>) -> io::Result<()> {
    draft::sweep(target, |name| name == name_of(target).to_string_lossy(), &in_use.into_iter().collect())
}

impl Outlet for fs::File {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.write_all(records)
    }
}

/// The output of a job that had finished before this run. It is no longer ours to look at.
struct Finished;

impl Outlet for Finished {
    fn write(&mut self, _: &[u8]) -> io::Result<()> {
        Err(changed("the job had finished, and has been changed to write more"))
    }

    fn is_staged(&self) -> bool {
        true
    }

    fn prepare(&mut self, pledge: &mut Pledge, _: &mut Chores) -> io::Result<()> {
        pledge.is_last = true;
        Ok(())
    }
}
