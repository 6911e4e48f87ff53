//! Uploads that stay out of sight until they are completed, which another process can do.

mod multipart;
mod pieces;

pub(super) use multipart::{Multipart, SharedConnector};
pub(super) use pieces::Pieces;

use futures_util::future::BoxFuture;
use object_store::path::Path as Key;
use object_store::{PutPayload, Result};
use serde::{Deserialize, Serialize};

pub(super) type Answer<'a, T> = BoxFuture<'a, Result<T>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Upload {
    pub(super) key: String,
    /// What the store calls it, and what we do.
    pub(super) id: String,
    pub(super) token: String,
    /// The receipts of its parts, and their length together.
    pub(super) parts: Vec<String>,
    pub(super) length: u64,
}

impl Upload {
    fn key(&self) -> Result<Key> {
        Ok(Key::parse(&self.key)?)
    }
}

/// Any call may be repeated.
pub(super) trait Uploads: Send + Sync {
    /// Gives the `id`.
    fn create<'a>(&'a self, upload: &'a Upload) -> Answer<'a, String>;

    /// Gives a receipt.
    fn put<'a>(&'a self, upload: &'a Upload, index: usize, part: PutPayload) -> Answer<'a, String>;

    /// Makes the object appear, whole. It may say `NotFound` the second time.
    fn complete<'a>(&'a self, upload: &'a Upload) -> Answer<'a, ()>;

    /// Completing takes no longer than sending the object, or so many bytes of it.
    fn max_completion_weight(&self) -> u64 {
        u64::MAX
    }

    /// Whether the object that has its key came from it.
    fn is_published<'a>(&'a self, upload: &'a Upload) -> Answer<'a, bool>;

    fn abort<'a>(&'a self, upload: &'a Upload) -> Answer<'a, ()>;

    /// The unfinished uploads of anybody in the client's folder, with enough to abort them.
    fn unfinished(&self) -> Answer<'_, Vec<Upload>>;
}
