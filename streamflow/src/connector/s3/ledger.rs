//! The one object that says which job owns a checkpoint folder, and which files the folder has.
//!
//! No lock dies with a process here, so a job that starts takes the folder over. The ledger is only ever replaced on
//! the condition that it is as its writer last saw it. So from then on, nothing that the earlier job writes becomes
//! part of the folder, however late it arrives, and that job fails before it can publish anything on it.

use super::client::Client;
use super::fault::unless;
use crate::checkpoint::misfit;
use object_store::path::Path as Key;
use object_store::{ObjectStoreExt, PutMode, PutPayload, UpdateVersion};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

pub(super) const NAME: &str = "streamflow.json";
/// How often a job tries for a folder whose owner keeps getting in first.
const MAX_TRIES: usize = 100;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entries {
    owner: String,
    /// How many owners there have been.
    pub(super) epoch: u64,
    /// Makes each version differ from the last, since a tag may be no more than a hash of the content.
    serial: u64,
    /// The name of the object that holds each file, unless it is empty.
    pub(super) files: BTreeMap<String, Option<String>>,
}

pub(super) struct Ledger {
    client: Client,
    key: Key,
    pub(super) entries: Entries,
    /// `None` if the store has no ledger.
    version: Option<UpdateVersion>,
    pub(super) is_owned: bool,
}

fn refusal(problem: &str) -> io::Error {
    io::Error::other(misfit(problem))
}

fn unfenced() -> io::Error {
    refusal("the store does not honour conditional writes, so two jobs could use the folder at once")
}

impl Ledger {
    pub(super) fn new(client: &Client, folder: &Key) -> Self {
        let key = folder.clone().join(NAME);
        Self { client: client.clone(), key, entries: Entries::default(), version: None, is_owned: false }
    }

    pub(super) fn exists(&self) -> bool {
        self.version.is_some()
    }

    pub(super) fn reload(&mut self) -> io::Result<()> {
        (self.entries, self.version) = self.fetch()?;
        Ok(())
    }

    fn fetch(&self) -> io::Result<(Entries, Option<UpdateVersion>)> {
        let fetching = self.client.start(0, self.key.clone(), |call, key| async move {
            let found = call.store.get(&key).await?;
            let version =
                UpdateVersion { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() };
            Ok((found.bytes().await?, version))
        });
        let Some((bytes, version)) = unless(ErrorKind::NotFound, fetching.wait())? else {
            return Ok(Default::default());
        };
        let entries = serde_json::from_slice(&bytes)
            .map_err(|cause| refusal(&format!("{NAME} is damaged: {cause}")))?;
        Ok((entries, Some(version)))
    }

    /// `None` if the ledger is not as `mode` expects.
    fn put(&self, mode: PutMode) -> io::Result<Option<UpdateVersion>> {
        let input = (self.key.clone(), PutPayload::from(serde_json::to_vec_pretty(&self.entries)?), mode);
        let putting = self.client.start(0, input, |call, (key, text, mode)| async move {
            call.store.put_opts(&key, text, mode.into()).await.map(UpdateVersion::from)
        });
        unless(ErrorKind::Unsupported, unless(ErrorKind::AlreadyExists, putting.wait()))?.ok_or_else(unfenced)
    }

    /// Writes the entries, unless somebody else has written since they were read.
    fn try_to_write(&mut self) -> io::Result<bool> {
        self.entries.serial += 1;
        let written = match self.put(self.version.clone().map_or(PutMode::Create, PutMode::Update))? {
            // The answer to an attempt that succeeded may have been lost.
            None => Some(self.fetch()?)
                .filter(|(found, _)| *found == self.entries)
                .and_then(|(_, version)| version),
            written => written,
        };
        Ok(written.map(|version| self.version = Some(version)).is_some())
    }

    /// Comes after a [`reload`](Self::reload).
    pub(super) fn take_over(&mut self) -> io::Result<()> {
        for _ in 0..MAX_TRIES {
            (self.entries.owner, self.entries.epoch) = (super::unique_name(), self.entries.epoch + 1);
            if self.try_to_write()? {
                self.is_owned = true;
                let outdated =
                    UpdateVersion { e_tag: Some("\"outdated\"".to_owned()), version: Some("1".to_owned()) };
                return self.put(PutMode::Update(outdated))?.map_or(Ok(()), |_| Err(unfenced()));
            }
            self.reload()?;
        }
        Err(refusal("it is in use by another job"))
    }

    /// Makes the changes to the entries part of the folder.
    pub(super) fn write(&mut self) -> io::Result<()> {
        self.try_to_write()?.then_some(()).ok_or_else(|| {
            refusal("another job has taken it over\nhelp: run one job at a time, or give each a folder of its own")
        })
    }
}
