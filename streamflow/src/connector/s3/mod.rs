//! Objects in S3, or in any other [`ObjectStore`], as a source, a sink and a home for checkpoints.
//!
//! ```
//! use streamflow::connector::s3::{objects, object_store::memory::InMemory};
//! use streamflow::prelude::*;
//!
//! let store = std::sync::Arc::new(InMemory::new());
//! pipeline! { source(1..4).sink(objects(store.clone(), "out/numbers.txt.gz").lines()) }.run()?;
//!
//! let numbers = pipeline! { source(objects(store, "out/*.gz").lines()).map(str::to_owned).collect() };
//! assert_eq!(numbers.run()?, ["1", "2", "3"]);
//! # Ok::<(), streamflow::Error>(())
//! ```

mod bucket;
mod checkpoints;
mod client;
mod download;
mod draft;
mod fault;
mod ledger;
mod sink;
mod source;
mod spill;
mod uploads;

pub use object_store;

use super::Place;
use super::place::Named;
use super::retry::DEFAULT_PATIENCE;
use crate::time::{Interval, Length};
use bucket::{Backend, Bucket};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::{ObjectStore, StaticCredentialProvider};
use std::fmt;
use std::sync::Arc;

/// What is at `s3://bucket/path`: one object, all that are in a folder, or those that match a pattern, as with
/// [`files`](super::files).
///
/// The `AWS_*` environment variables say where the server is and who is asking, unless a method does.
///
/// ```no_run
/// use streamflow::prelude::*;
///
/// let orders = s3("s3://shop/orders/2025-*/*.jsonl.gz").json::<(String, i64)>();
/// ```
pub fn s3(url: impl AsRef<str>) -> Place<S3> {
    let (name, path) = bucket::split(url.as_ref());
    S3::place(Backend::Amazon { name, settings: Vec::new() }, path)
}

/// The same as [`s3`], for a `path` in any `store`.
///
/// Output is staged as hidden objects, which a commit joins.
///
/// ```
/// use streamflow::connector::s3::{objects, object_store::memory::InMemory};
///
/// let logs = objects(std::sync::Arc::new(InMemory::new()), "logs/").lines();
/// ```
pub fn objects(store: Arc<dyn ObjectStore>, path: impl AsRef<str>) -> Place<S3> {
    S3::place(Backend::Given(store), path.as_ref())
}

/// The place that [`s3`] and [`objects`] name.
#[derive(Clone)]
pub struct S3 {
    bucket: Bucket,
    path: String,
}

/// The objects of an [`S3`] that is [watched](Place::<S3>::watch): a source with no end.
#[derive(Clone, Debug)]
pub struct WatchedObjects {
    place: S3,
    every: Interval,
}

impl S3 {
    fn place(backend: Backend, path: &str) -> Place<Self> {
        let bucket = Bucket { backend, patience: DEFAULT_PATIENCE };
        Place(Self { bucket, path: path.trim_start_matches('/').to_owned() })
    }
}

impl Named for S3 {
    fn name(&self) -> String {
        self.bucket.name_of(&self.path)
    }
}

impl fmt::Debug for S3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("S3").field(&self.name()).finish()
    }
}

impl Place<S3> {
    /// Uses a server other than Amazon's. With `http://`, nothing is encrypted.
    ///
    /// ```
    /// let local = streamflow::prelude::s3("s3://test/in").endpoint("http://127.0.0.1:9000").credentials("id", "key");
    /// ```
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        let url = url.into();
        // This one outranks the others that the environment can set.
        self.configure(move |client| {
            client
                .with_config(AmazonS3ConfigKey::S3Endpoint, &url)
                .with_allow_http(url.starts_with("http://"))
        })
    }

    /// Says which region the bucket is in.
    ///
    /// ```no_run
    /// let sales = streamflow::prelude::s3("s3://shop/sales.csv").region("eu-west-3");
    /// ```
    pub fn region(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.configure(move |client| client.with_region(&name))
    }

    /// Signs requests with this access key, whatever the environment has.
    ///
    /// ```
    /// let local = streamflow::prelude::s3("s3://test/in").endpoint("http://127.0.0.1:9000").credentials("id", "key");
    /// ```
    pub fn credentials(self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        // As a whole, so that no token from the environment is added to it.
        let key = AwsCredential { key_id: id.into(), secret_key: secret.into(), token: None };
        let provider = Arc::new(StaticCredentialProvider::new(key));
        self.configure(move |client| client.with_credentials(provider.clone()))
    }

    /// Sets anything else that the client has. The client of a store given to [`objects`] is made already, so this
    /// and the three methods above are refused there.
    ///
    /// ```no_run
    /// let public = streamflow::prelude::s3("s3://open-data/").configure(|client| client.with_skip_signature(true));
    /// ```
    pub fn configure(
        mut self,
        change: impl Fn(AmazonS3Builder) -> AmazonS3Builder + Send + Sync + 'static,
    ) -> Self {
        match &mut self.0.bucket.backend {
            Backend::Amazon { settings, .. } => settings.push(Arc::new(change)),
            given => *given = Backend::Misconfigured(given.label()),
        }
        self
    }

    /// How long an outage may last before the job fails. The default is 30 seconds.
    ///
    /// ```no_run
    /// use streamflow::prelude::*;
    ///
    /// let archive = s3("s3://shop/archive.csv").retry_for(minutes(5));
    /// ```
    pub fn retry_for(mut self, patience: impl Length) -> Self {
        self.0.bucket.patience = patience.into();
        self
    }

    /// Reads the objects that are there, and then each that is added or given other content.
    ///
    /// ```no_run
    /// let orders = streamflow::prelude::s3("s3://shop/inbox/").watch().json::<(String, i64)>();
    /// ```
    pub fn watch(self) -> Place<WatchedObjects> {
        Place(WatchedObjects { place: self.0, every: crate::time::secs(5) })
    }
}

impl Place<WatchedObjects> {
    /// The least time between two listings. The default is 5 seconds.
    ///
    /// ```no_run
    /// use streamflow::prelude::*;
    ///
    /// let reports = s3("s3://shop/reports/").watch().list_every(minutes(1)).lines();
    /// ```
    pub fn list_every(mut self, pause: impl Length) -> Self {
        self.0.every = pause.into();
        self
    }
}

/// A name that no other process draws.
fn unique_name() -> String {
    use std::hash::{BuildHasher, RandomState};
    let half = || RandomState::new().hash_one(std::time::SystemTime::now());
    format!("{:016x}{:016x}", half(), half())
}
