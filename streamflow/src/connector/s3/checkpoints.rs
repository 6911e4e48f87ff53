//! A checkpoint folder in a bucket.
//!
//! Its files are those that the [`Ledger`] lists, and writing that is what syncs it. The object of a checkpoint has
//! its writer's epoch after its name, so that no two jobs ever write the same one. Savepoints are plain objects.

use super::S3;
use super::bucket::{join, key};
use super::client::Client;
use super::download::{Crowd, Download, Version};
use super::draft::{Desk, Draft, PART_SIZE};
use super::fault::unless;
use super::ledger::{self, Ledger};
use crate::checkpoint::store::storage::{Lock, Storage};
use crate::checkpoint::{Location, Remote, misfit};
use crate::connector::Place;
use crate::connector::place::Named;
use crate::control::Watch;
use object_store::path::Path as Key;
use object_store::{ObjectStoreExt, PutPayload};
use parking_lot::Mutex;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const ENDING: &str = ".sfc";

impl From<Place<S3>> for Location {
    fn from(Place(place): Place<S3>) -> Self {
        Self::remote(place.name().into(), place)
    }
}

impl Remote for S3 {
    fn connect(&self, watch: &Watch) -> io::Result<Box<dyn Storage>> {
        let root = key(&self.path)?;
        let client = self.bucket.connect(root.as_ref(), watch)?;
        let ledger = Mutex::new(Ledger::new(&client, &root));
        Ok(Box::new(Folder { client, name: self.name().into(), root, ledger }))
    }

    fn find(&self, name: &str) -> Option<Location> {
        let (bucket, path) = self.bucket.find(name)?;
        Some(Place(Self { bucket, path: path.to_owned() }).into())
    }
}

struct Folder {
    client: Client,
    /// What the paths that it is given start with, and the key which that stands for.
    name: PathBuf,
    root: Key,
    ledger: Mutex<Ledger>,
}

/// The epoch of the job that wrote the checkpoint object `name`. A copy of a file has none, which comes first.
fn epoch_of(name: &str) -> Option<u64> {
    let (_, rest) = name.strip_prefix("checkpoint-")?.split_once(ENDING)?;
    if rest.is_empty() { Some(0) } else { rest.strip_prefix('.')?.parse().ok() }
}

/// Whether an object belongs to a checkpoint folder, and so is not for a source that reads a folder above that.
pub(super) fn is_ours(name: &str) -> bool {
    name == ledger::NAME
        || epoch_of(name).is_some()
        || name.starts_with("savepoint-") && name.ends_with(ENDING)
}

impl Folder {
    fn key_of(&self, path: &Path) -> io::Result<Key> {
        let rest = path.strip_prefix(&self.name).map_err(|_| ErrorKind::NotFound)?;
        key(&rest.iter().fold(self.root.to_string(), |path, name| join(&path, &name.to_string_lossy())))
    }

    /// The name of `file` in the ledger, if it belongs there.
    fn entry_of<'a>(&self, file: &'a Path) -> Option<&'a str> {
        file.file_name()?.to_str().filter(|_| file.parent() == Some(&self.name))
    }

    fn object(&self, name: &str) -> Key {
        self.root.clone().join(name)
    }

    fn put(&self, key: Key, parts: &[&[u8]]) -> io::Result<()> {
        let length = parts.iter().map(|part| part.len()).sum::<usize>();
        if length <= PART_SIZE {
            let input = (key, PutPayload::from(parts.concat()));
            let putting = self.client.start(length as u64, input, |call, (key, bytes)| async move {
                call.store.put(&key, bytes).await.map(drop)
            });
            return putting.wait();
        }
        let mut draft = Draft::new(&Desk::new(self.client.clone()), key.into(), false);
        parts.iter().try_for_each(|part| draft.write(part))?;
        draft.finish()?;
        draft.publish()
    }

    /// Removes what earlier jobs wrote, or began to, and never entered.
    fn sweep(&self, ledger: &Ledger, mut names: Vec<String>) {
        let is_earlier =
            |name: &str| epoch_of(name).is_some_and(|epoch| (1..ledger.entries.epoch).contains(&epoch));
        names.retain(|name| {
            is_earlier(name) && !ledger.entries.files.values().flatten().any(|kept| kept == name)
        });
        let keys = names.iter().map(|name| self.object(name)).collect();
        self.client.tidy(keys, |link, key| async move { link.store.delete(&key).await });

        let uploads = self.client.start(0, (), |call, ()| async move { call.uploads.unfinished().await });
        let mut uploads = uploads.wait().unwrap_or_default();
        uploads.retain(|it| {
            it.key
                .rsplit('/')
                .next()
                .is_some_and(|name| is_earlier(name) && self.object(name).as_ref() == it.key)
        });
        Desk::new(self.client.clone()).abort(uploads);
    }
}

impl Storage for Folder {
    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn is_folder(&self, path: &Path) -> bool {
        !path.to_string_lossy().ends_with(ENDING)
    }

    fn try_lock(&self, _: &Path) -> io::Result<Option<Lock>> {
        let ledger = &mut *self.ledger.lock();
        ledger.reload()?;
        let names = self.client.names_in(&self.root)?;
        if !ledger.exists() && names.iter().any(|name| epoch_of(name).is_some()) {
            let problem =
                format!("it has checkpoints but no {}; put that back, or empty the folder", ledger::NAME);
            return Err(io::Error::other(misfit(problem)));
        }
        ledger.take_over()?;
        self.sweep(ledger, names);
        Ok(Some(Box::new(())))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        if folder != self.name {
            return self.client.names_in(&self.key_of(folder)?);
        }
        let mut ledger = self.ledger.lock();
        if !ledger.is_owned {
            ledger.reload()?;
        }
        Ok(ledger.entries.files.keys().cloned().collect())
    }

    fn read(&self, file: &Path, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let key = match self.entry_of(file) {
            Some(name) => {
                let object = self.ledger.lock().entries.files.get(name).cloned().flatten();
                self.object(&object.ok_or(ErrorKind::NotFound)?)
            }
            None => self.key_of(file)?,
        };
        let mut version = Version::from(self.client.head(&key)?);
        version.length = version.length.min(offset.saturating_add(length));
        let mut bytes =
            vec![0; usize::try_from(version.length.saturating_sub(offset)).map_err(io::Error::other)?];
        let mut download = Download::new(&self.client, version, None, &Crowd::default());
        download.seek(SeekFrom::Start(offset))?;
        download.read_exact(&mut bytes).map(|()| bytes)
    }

    fn write(&self, file: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let Some(name) = self.entry_of(file) else { return self.put(self.key_of(file)?, parts) };
        let entries = &mut self.ledger.lock().entries;
        let object = (!parts.is_empty()).then(|| format!("{name}.{}", entries.epoch));
        object.iter().try_for_each(|object| self.put(self.object(object), parts))?;
        entries.files.insert(name.to_owned(), object);
        Ok(())
    }

    /// An object appears whole or not at all as it is.
    fn install(&self, _temporary: &Path, file: &Path, parts: &[&[u8]]) -> io::Result<()> {
        self.write(file, parts)
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        let object = self.entry_of(file).and_then(|name| self.ledger.lock().entries.files.remove(name)?);
        let Some(key) = object.map(|object| self.object(&object)) else { return Ok(()) };
        let removing = self.client.start(0, key, |call, key| async move { call.store.delete(&key).await });
        unless(ErrorKind::NotFound, removing.wait()).map(drop)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.ledger.lock().write()
    }
}
