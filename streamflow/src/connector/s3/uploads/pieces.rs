//! Uploads for any store, made of hidden objects: a note that holds the key, and a piece for each part.
//!
//! The note is written first and removed first, so a piece without one is rubbish.

use super::{Answer, Upload, Uploads};
use futures_util::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutPayload, Result};
use std::collections::BTreeMap;
use std::hash::Hasher;
use std::sync::Arc;
use twox_hash::XxHash3_64;

const FOLDER: &str = ".streamflow-uploads";

pub(in crate::connector::s3) struct Pieces {
    store: Arc<dyn ObjectStore>,
    folder: Key,
}

impl Pieces {
    pub(in crate::connector::s3) fn new(store: &Arc<dyn ObjectStore>, root: Key) -> Self {
        Self { store: Arc::clone(store), folder: root.join(FOLDER) }
    }

    fn at(&self, name: &str) -> Key {
        self.folder.clone().join(name)
    }

    async fn join(&self, upload: &Upload) -> Result<()> {
        if let [sole] = &upload.parts[..] {
            return self.store.copy(&self.at(sole), &upload.key()?).await;
        }
        let mut whole = self.store.put_multipart(&upload.key()?).await?;
        let joined = async {
            for piece in &upload.parts {
                let bytes = self.store.get(&self.at(piece)).await?.bytes().await?;
                whole.put_part(bytes.into()).await?;
            }
            whole.complete().await.map(drop)
        };
        let outcome = joined.await;
        if outcome.is_err() {
            let _ = whole.abort().await;
        }
        outcome
    }
}

impl Uploads for Pieces {
    fn create<'a>(&'a self, upload: &'a Upload) -> Answer<'a, String> {
        Box::pin(async {
            self.store.put(&self.at(&upload.token), upload.key.clone().into()).await?;
            Ok(upload.token.clone())
        })
    }

    fn put<'a>(&'a self, upload: &'a Upload, index: usize, part: PutPayload) -> Answer<'a, String> {
        Box::pin(async move {
            // A job that has been fenced off may still be writing the same part.
            let mut hash = XxHash3_64::new();
            part.iter().for_each(|bytes| hash.write(bytes));
            let name = format!("{}.{index}.{:016x}", upload.id, hash.finish());
            self.store.put(&self.at(&name), part).await.map(|_| name)
        })
    }

    fn complete<'a>(&'a self, upload: &'a Upload) -> Answer<'a, ()> {
        Box::pin(async {
            self.store.head(&self.at(&upload.id)).await?;
            self.join(upload).await?;
            self.abort(upload).await
        })
    }

    fn is_published<'a>(&'a self, upload: &'a Upload) -> Answer<'a, bool> {
        Box::pin(async {
            match self.store.head(&self.at(&upload.id)).await {
                Err(Error::NotFound { .. }) => {
                    Ok(self.store.head(&upload.key()?).await?.size == upload.length)
                }
                note => note.map(|_| false),
            }
        })
    }

    fn abort<'a>(&'a self, upload: &'a Upload) -> Answer<'a, ()> {
        Box::pin(async {
            for name in std::iter::once(&upload.id).chain(&upload.parts) {
                match self.store.delete(&self.at(name)).await {
                    Ok(()) | Err(Error::NotFound { .. }) => {}
                    Err(cause) => return Err(cause),
                }
            }
            Ok(())
        })
    }

    fn unfinished(&self) -> Answer<'_, Vec<Upload>> {
        Box::pin(async {
            let (mut listing, mut found) =
                (self.store.list(Some(&self.folder)), BTreeMap::<_, Vec<_>>::new());
            while let Some(object) = listing.try_next().await? {
                let name = object.location.filename().unwrap_or_default();
                let (id, piece) = name.split_once('.').map_or((name, None), |(id, _)| (id, Some(name)));
                found.entry(id.to_owned()).or_default().extend(piece.map(str::to_owned));
            }
            let mut uploads = Vec::new();
            for (id, parts) in found {
                let upload = Upload { id, parts, ..Upload::default() };
                match self.store.get(&self.at(&upload.id)).await {
                    Err(Error::NotFound { .. }) => self.abort(&upload).await?,
                    note => {
                        let key = String::from_utf8_lossy(&note?.bytes().await?).into_owned();
                        uploads.push(Upload { key, ..upload });
                    }
                }
            }
            Ok(uploads)
        })
    }
}
