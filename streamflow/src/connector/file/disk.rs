//! The files of one sink on a file system, each written in the way that suits the job.

use super::appending::Appending;
use super::draft::{self, Action, Draft};
use super::folder::{folder_of, name_of, names_in, sync_name};
use super::handle::Growing;
use super::lock::Lock;
use super::replacing::Replacing;
use super::temporary::Temporary;
use crate::checkpoint::Saved;
use crate::connector::place::{Layout, Outlet, Store, other_output};
use crate::connector::sink::Names;
use crate::sink::JobInfo;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub(super) struct Disk {
    job: JobInfo,
    root: PathBuf,
    /// Where the links lead, of an output that is one file.
    sole: Option<PathBuf>,
    /// The folders that a bounded job has made, and takes back if it leaves them empty.
    made: Vec<PathBuf>,
    _lock: Option<Lock>,
}

impl Disk {
    pub(super) fn of_one(target: PathBuf, job: &JobInfo) -> io::Result<Self> {
        job.claims.write_file(&target)?;
        Ok(Self {
            job: job.clone(),
            root: folder_of(&target).to_owned(),
            _lock: Lock::take(folder_of(&target), name_of(&target).as_ref())?,
            sole: Some(target),
            made: Vec::new(),
        })
    }

    /// For the parts or folders of `path`.
    pub(super) fn of_many(path: &Path, job: &JobInfo, layout: Layout) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let root = folder_of(&path);
        // No file has this number or this key, so they stand for all.
        let (key, part) = (if layout.is_partitioned { "@any" } else { "" }, Names::LAST_NUMBER);
        let typical = Names::new(name_of(&path)).path(key, layout.is_numbered.then_some(part));
        job.claims.write_file(&root.join(&typical))?;
        if layout.is_partitioned {
            fs::create_dir_all(root)?;
        }
        // Such jobs only ever replace whole files, so each may write the folders of its own keys.
        let may_share = job.is_bounded && !job.has_checkpoints && !layout.is_numbered;
        let _lock = if may_share { None } else { Lock::take(root, &typical)? };
        Ok(Self { job: job.clone(), root: fs::canonicalize(root)?, sole: None, made: Vec::new(), _lock })
    }

    fn target(&self, file: &Path) -> PathBuf {
        self.sole.clone().unwrap_or_else(|| self.root.join(file))
    }

    /// Makes `folder` level by level, so that no link can lead it out of the root.
    fn make(&mut self, folder: &str) -> io::Result<PathBuf> {
        let mut path = self.root.clone();
        for level in folder.split_terminator('/') {
            path.push(level);
            match fs::create_dir(&path) {
                Ok(()) => {
                    self.made.extend(self.job.is_bounded.then(|| path.clone()));
                    if self.job.has_checkpoints {
                        sync_name(&path)?;
                    }
                }
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) => match fs::canonicalize(&path)? {
                    real if real == path => {}
                    real => {
                        return Err(io::Error::other(format!(
                            "it leads to {}: it is a link, or this file system cannot tell the two names apart",
                            real.display()
                        )));
                    }
                },
            }
        }
        Ok(path)
    }
}

impl Store for Disk {
    fn is_staged(&self) -> bool {
        self.job.is_bounded || self.job.has_checkpoints
    }

    fn is_local(&self) -> bool {
        true
    }

    fn enter(&mut self, folder: &str, is_ours: &dyn Fn(&str) -> bool, resumed: &[PathBuf]) -> io::Result<()> {
        let folder = self.make(folder)?;
        if !self.job.has_checkpoints {
            return Ok(());
        }
        // An endless job has just published the drafts that it resumed.
        let staged = resumed.iter().filter(|_| self.job.is_bounded);
        let in_use = staged.map(|file| Draft::path_for(&self.target(file), 0)).collect();
        match &self.sole {
            Some(target) => draft::sweep(&folder, &|name| name == name_of(target).to_string_lossy(), &in_use),
            None => draft::sweep(&folder, is_ours, &in_use),
        }
    }

    fn list(&mut self, folder: &str) -> io::Result<Vec<String>> {
        Ok(names_in(&self.root.join(folder))?
            .iter()
            .map(|name| name.to_string_lossy().into_owned())
            .collect())
    }

    fn begin(&mut self, file: &Path) -> io::Result<Box<dyn Outlet>> {
        let target = self.target(file);
        if self.sole.is_none() {
            self.job.claims.check_output(&target)?;
        }
        Ok(match (self.job.is_bounded, self.job.has_checkpoints) {
            (true, false) => Box::new(Temporary::beside(target)?),
            (true, true) => Box::new(Replacing::create(target)?),
            (false, false) => Box::new(Growing::create(target)?),
            (false, true) => {
                if self.sole.is_some() {
                    fs::File::create(&target)?.sync_all()?;
                }
                Box::new(Appending::new(target))
            }
        })
    }

    fn resume(&mut self, file: &Path, pledge: &Saved, is_last: bool) -> io::Result<Option<Box<dyn Outlet>>> {
        let target = self.target(file);
        Ok(match pledge.get().map_err(|_| other_output())? {
            Action::Replace { draft } => {
                Replacing::resume(target, draft, is_last)?.map(|it| Box::new(it) as _)
            }
            Action::Append { published, draft, is_complete } => {
                Appending::resume(target, published, draft, is_complete)?.map(|it| Box::new(it) as _)
            }
        })
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.made.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
