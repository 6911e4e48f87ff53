//! Lists the files of this machine that match a pattern.

use super::pattern::{Pattern, Reach};
use crate::connector::input::Seekable;
use crate::connector::listing::{Listing, Object};
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

pub(super) struct Folder {
    pub(super) pattern: Pattern,
    /// The inode of the job's checkpoint folder, which is never input.
    checkpoints: Option<u64>,
}

/// A folder that has yet to be listed.
struct Branch {
    key: PathBuf,
    reach: Reach,
    /// The real paths of the folders in which a link was followed on the way to it.
    links: Vec<PathBuf>,
}

impl Folder {
    pub(super) fn new(pattern: Pattern, checkpoints: Option<&Path>) -> Self {
        Self { pattern, checkpoints: checkpoints.and_then(|folder| inode(&fs::metadata(folder).ok()?)) }
    }

    pub(super) fn path_of(&self, key: impl AsRef<Path>) -> PathBuf {
        if key.as_ref().as_os_str().is_empty() {
            self.pattern.start().to_owned()
        } else {
            self.pattern.root.join(key)
        }
    }

    /// The names in the folder `key`, of which there are none if it has just been removed.
    pub(super) fn names_in(&self, key: &Path) -> io::Result<Vec<OsString>> {
        let path = self.path_of(key);
        match fs::read_dir(&path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect()) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            names => names.map_err(|cause| at(&path, &cause)),
        }
    }

    /// What `key` leads to, if anything, and whether it is a link.
    pub(super) fn look_at(&self, key: &Path) -> io::Result<Option<(Metadata, bool)>> {
        let path = self.path_of(key);
        match fs::symlink_metadata(&path) {
            Ok(found) if !found.is_symlink() => Ok(Some((found, false))),
            Ok(_) => match fs::metadata(&path) {
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Err(at(&path, &cause)),
                // A link that dangles or loops has no data behind it.
                target => Ok(target.ok().map(|target| (target, true))),
            },
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(cause) => Err(at(&path, &cause)),
        }
    }

    /// The links on the way to the linked folder `key`, unless it leads back to somewhere on that way.
    fn links_to(&self, key: &Path, parent: &Branch) -> Option<Vec<PathBuf>> {
        let real = |key: &Path| fs::canonicalize(self.path_of(key)).ok();
        let (target, links) = (real(key)?, [&parent.links[..], &[real(&parent.key)?]].concat());
        links.iter().all(|passed| !passed.starts_with(&target)).then_some(links)
    }
}

impl Listing for Folder {
    fn list(&self) -> io::Result<Vec<Object>> {
        fs::metadata(self.pattern.start())?;
        let (mut objects, mut linked) = (Vec::new(), Vec::new());
        let mut branches =
            vec![Branch { key: PathBuf::new(), reach: self.pattern.first_reach(), links: Vec::new() }];
        while let Some(branch) = branches.pop() {
            let names = match self.pattern.only_name(&branch.reach) {
                Some(name) => vec![name.to_owned()],
                None => self.names_in(&branch.key)?,
            };
            for name in names {
                let Some(reach) = self.pattern.enter(&branch.reach, &name) else { continue };
                let key = branch.key.join(&name);
                let Some((found, is_link)) = self.look_at(&key)? else { continue };
                if found.is_dir() && (self.checkpoints.is_none() || inode(&found) != self.checkpoints) {
                    let links =
                        if is_link { self.links_to(&key, &branch) } else { Some(branch.links.clone()) };
                    branches.extend(links.map(|links| Branch { key, reach, links }));
                } else if found.is_file() && self.pattern.takes(&branch.reach, &name) {
                    let list = if is_link || !branch.links.is_empty() { &mut linked } else { &mut objects };
                    list.push(object(key, &found));
                }
            }
        }
        // A link such as `latest.csv` must not make a file count twice.
        if !linked.is_empty() {
            let mut seen: HashSet<_> = objects.iter().filter_map(|object| object.inode).collect();
            linked.sort_unstable_by(|one, other| one.key.cmp(&other.key));
            objects.extend(
                linked.into_iter().filter(|object| object.inode.is_none_or(|inode| seen.insert(inode))),
            );
        }
        Ok(objects)
    }

    fn open(&self, object: &Object) -> io::Result<Box<dyn Seekable>> {
        let file = fs::File::open(self.path_of(&object.key))?;
        if inode(&file.metadata()?) != object.inode {
            return Err(io::Error::new(ErrorKind::NotFound, "it has been replaced since it was listed"));
        }
        Ok(Box::new(file))
    }

    fn name(&self, key: &OsStr) -> String {
        self.path_of(key).display().to_string()
    }

    fn can_grow(&self) -> bool {
        true
    }
}

pub(super) fn object(key: PathBuf, found: &Metadata) -> Object {
    let (length, modified) = (found.len(), nanoseconds(found.modified()));
    Object { key: key.into(), length, modified, tag: None, inode: inode(found) }
}

fn nanoseconds(time: io::Result<SystemTime>) -> i64 {
    time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_nanos() as i64)
}

/// The time of creation is part of it, since a new file often gets the number of one just deleted.
#[cfg(unix)]
fn inode(found: &Metadata) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    let parts = [found.dev(), found.ino(), nanoseconds(found.created()) as u64].map(u64::to_le_bytes);
    Some(twox_hash::XxHash3_64::oneshot(parts.as_flattened()))
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> Option<u64> {
    None
}

fn at(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}
