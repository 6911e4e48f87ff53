//! The files of a checkpoint folder. It knows nothing of what is in them.
//!
//! A checkpoint's file is made durable first, then a [`Marker`] that names it, and only then is anything
//! pruned or published. So wherever a job dies, the marker names a whole checkpoint, and if that is damaged
//! later, the marker still tells whether the one before may stand in.

mod layout;
mod names;
mod recover;
#[cfg(test)]
mod simulated;
pub(crate) mod storage;
#[cfg(test)]
mod tests;

use super::Location;
use crate::control::Watch;
use crate::error::{Error, ErrorKind, Flow};
use layout::{Extent, Index};
use names::Marker;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use storage::{Lock, Storage};

/// Names a piece of state that any number of later checkpoints can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) struct SegmentId {
    /// The number of the checkpoint that wrote it, and its index among the `fresh` segments of that.
    pub(crate) checkpoint: u64,
    pub(crate) index: u32,
}

/// A checkpoint that is to be written.
pub(crate) struct Draft {
    /// From [`Store::next_number`].
    pub(crate) number: u64,
    pub(crate) manifest: Vec<u8>,
    pub(crate) fresh: Vec<Vec<u8>>,
    /// The segments of earlier checkpoints that it needs too. The newest or the one before must have them.
    pub(crate) inherited: Vec<SegmentId>,
    /// Whether output is, or will be, published on the strength of it, so that no earlier one may be restored.
    pub(crate) publishes: bool,
}

/// A checkpoint whose every byte has been verified.
pub(crate) struct Loaded {
    pub(crate) number: u64,
    pub(crate) manifest: Vec<u8>,
    /// Its fresh and its inherited segments.
    pub(crate) segments: BTreeMap<SegmentId, Vec<u8>>,
}

/// A folder that this process alone may use. It is `Send`.
pub(crate) struct Store {
    storage: Box<dyn Storage>,
    folder: PathBuf,
    next_number: u64,
    newest: Option<Index>,
    previous: Option<Index>,
    /// What may stand in for the next checkpoint: the newest, unless a failed one since was to publish.
    fallback: Option<u64>,
    _lock: Lock,
}

impl Store {
    /// Makes or locks the folder, and loads the checkpoint to resume from, if it has ever had one.
    pub(crate) fn open(folder: &Location, watch: &Watch) -> Result<(Self, Option<Loaded>), Error> {
        // The job may change its working directory while it runs.
        let path =
            folder.local().map(std::path::absolute).transpose().map_err(failed_to("find", &folder.path))?;
        Self::open_on(folder.connect(watch)?, path.unwrap_or_else(|| folder.path.clone()))
    }

    fn open_on(storage: Box<dyn Storage>, folder: PathBuf) -> Result<(Self, Option<Loaded>), Error> {
        storage.create_folder(&folder).map_err(failed_to("create", &folder))?;
        let lock = lock(&*storage, &folder)?;
        let listing = recover::list(&*storage, &folder)?;
        let (newest, loaded) = recover::newest(&*storage, &folder, &listing)?.unzip();
        let store = Self {
            storage,
            folder,
            next_number: listing.newest().map_or(1, |newest| newest.saturating_add(1)),
            fallback: newest.as_ref().map(Index::number),
            newest,
            previous: None,
            _lock: lock,
        };
        if let Some(newest) = &store.newest {
            // The last job may have died before this was durable or marked, and this one will publish on it.
            store.sync(&store.folder)?;
            if listing.markers.last().is_none_or(|marker| marker.latest < newest.number()) {
                store.mark(newest.marker)?;
            }
        }
        Ok((store, loaded))
    }

    /// Greater than that of any checkpoint in the folder, a torn one included.
    pub(crate) fn next_number(&self) -> u64 {
        self.next_number
    }

    /// Returns once the checkpoint is durable, and what it has made obsolete is pruned.
    ///
    /// After an error its number is spent, and it may or may not be the one that the folder opens with.
    pub(crate) fn write(&mut self, draft: Draft) -> Flow {
        let Draft { number, manifest, fresh, inherited, publishes } = draft;
        if number < self.next_number {
            return Err(refusal(format!("checkpoint {number} cannot be written: its number is taken")));
        }
        let inherited =
            inherited.iter().map(|&id| Ok((id, self.locate(id)?))).collect::<Result<_, Error>>()?;
        self.next_number = number.saturating_add(1);
        if publishes {
            self.fallback = None;
        }

        let marker = Marker { latest: number, fallback: self.fallback };
        let ids = (0..).map(|index| SegmentId { checkpoint: number, index });
        let held: Vec<_> = ids.zip(fresh.iter().map(Vec::as_slice)).collect();
        let index = Index::lay_out(marker, &manifest, &held, inherited);
        self.install(&self.folder, &names::checkpoint(number), &index, &manifest, &held)?;
        self.mark(marker)?;

        self.fallback = Some(number);
        self.previous = self.newest.replace(index);
        // The checkpoint stands all the same, and the next one prunes what is left.
        if let Err(error) = self.prune(marker) {
            tracing::warn!("{error}");
        }
        Ok(())
    }

    /// Copies the newest checkpoint to a savepoint that needs no other file and is never pruned.
    pub(crate) fn save(&mut self) -> Result<PathBuf, Error> {
        let newest = self.newest.as_ref().ok_or_else(|| no_checkpoint(&self.folder))?;
        let (_, Loaded { number, manifest, segments }) =
            recover::checkpoint(&*self.storage, &self.folder, newest.number())?;
        let held: Vec<_> = segments.iter().map(|(&id, bytes)| (id, bytes.as_slice())).collect();
        let index =
            Index::lay_out(Marker { latest: number, fallback: None }, &manifest, &held, BTreeMap::new());

        let folder = self.folder.join(names::SAVEPOINTS);
        self.storage.create_folder(&folder).map_err(failed_to("create", &folder))?;
        let taken = self.storage.list(&folder).map_err(failed_to("list", &folder))?;
        let mut names = (1..).map(|copy| names::savepoint(number, copy));
        let name = names.find(|name| !taken.contains(name)).expect("there are more names than files");
        self.install(&folder, &name, &index, &manifest, &held)?;
        Ok(folder.join(name))
    }

    fn kept(&self) -> impl Iterator<Item = &Index> {
        self.newest.iter().chain(&self.previous)
    }

    fn locate(&self, id: SegmentId) -> Result<Extent, Error> {
        let extent = self.kept().find_map(|index| index.segments.get(&id).copied());
        extent.ok_or_else(|| refusal(format!("no checkpoint kept in {} has {id:?}", self.folder.display())))
    }

    /// Writes a file that appears whole or not at all.
    fn install(
        &self,
        folder: &Path,
        name: &str,
        index: &Index,
        manifest: &[u8],
        held: &[(SegmentId, &[u8])],
    ) -> Flow {
        let (temporary, file) = (self.folder.join(names::TEMPORARY), folder.join(name));
        let head = index.encode();
        let parts: Vec<_> =
            [&head[..], manifest].into_iter().chain(held.iter().map(|&(_, bytes)| bytes)).collect();
        self.storage.install(&temporary, &file, &parts).map_err(failed_to("write", &file))?;
        self.sync(folder)
    }

    fn mark(&self, marker: Marker) -> Flow {
        let file = self.folder.join(marker.name());
        self.storage.write(&file, &[]).map_err(failed_to("write", &file))?;
        self.sync(&self.folder)
    }

    fn sync(&self, folder: &Path) -> Flow {
        self.storage.sync_folder(folder).map_err(failed_to("sync", folder))
    }

    /// Removes all it can, even after a failure.
    fn prune(&self, current: Marker) -> Flow {
        let listing = recover::list(&*self.storage, &self.folder)?;
        let needed: BTreeSet<u64> = self.kept().flat_map(Index::holders).collect();
        let markers = listing.markers.into_iter().filter(|&marker| marker != current).map(Marker::name);
        let checkpoints = listing.checkpoints.into_iter().filter(|number| !needed.contains(number));
        let mut outcome = Ok(());
        for file in markers.chain(checkpoints.map(names::checkpoint)).map(|name| self.folder.join(name)) {
            outcome = outcome.and(self.storage.remove(&file).map_err(failed_to("remove", &file)));
        }
        outcome
    }
}

/// Loads a savepoint, or the newest checkpoint of a folder, without locking or changing anything.
pub(crate) fn load(location: &Location, watch: &Watch) -> Result<Loaded, Error> {
    load_from(&*location.connect(watch)?, &location.path)
}

fn load_from(storage: &dyn Storage, path: &Path) -> Result<Loaded, Error> {
    if !storage.is_folder(path) {
        return Ok(recover::file(storage, path)?.1);
    }
    let mut listing = recover::list(storage, path)?;
    loop {
        let error = match recover::newest(storage, path, &listing) {
            Ok(Some((_, loaded))) => return Ok(loaded),
            Ok(None) => no_checkpoint(path),
            Err(error) => error,
        };
        // A running job may have pruned the checkpoint while it was being read.
        let earlier = std::mem::replace(&mut listing, recover::list(storage, path)?);
        if earlier == listing {
            return Err(error);
        }
    }
}

fn lock(storage: &dyn Storage, folder: &Path) -> Result<Lock, Error> {
    storage.try_lock(&folder.join(names::LOCK)).map_err(failed_to("lock", folder))?.ok_or_else(|| {
        refusal(format!(
            "the checkpoint folder {} is in use by another job\n\
             help: stop that job, or give this one a folder of its own",
            folder.display()
        ))
    })
}

fn refusal(message: String) -> Error {
    Error::of(ErrorKind::Checkpoint, message)
}

fn no_checkpoint(folder: &Path) -> Error {
    refusal(format!("{} holds no checkpoint", folder.display()))
}

/// Names the file in an I/O error, or in a refusal of the storage's own.
fn failed_to(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| {
        let message = format!("cannot {action} {}: {error}", path.display());
        match error.get_ref().and_then(|cause| cause.downcast_ref()).map(Error::kind) {
            Some(ErrorKind::Checkpoint) => refusal(message),
            _ => io::Error::new(error.kind(), message).into(),
        }
    }
}
