//! The objects that a path names, as a [`Listing`].

use super::bucket::{Bucket, key};
use super::client::Client;
use super::download::{Crowd, Download, Fetch, Version};
use super::{S3, WatchedObjects, checkpoints};
use crate::connector::input::{Input, Seekable, Stream};
use crate::connector::listing::{Listed, Listing, Object, Scope, Vigil};
use crate::connector::local::Pattern;
use crate::connector::place::Named;
use crate::sink::JobInfo;
use object_store::ObjectMeta;
use object_store::path::Path as Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// How much of an object is fetched before its turn, and of how many.
const PREFETCH_SIZE: u64 = 1 << 20;
const MAX_PREFETCHED: usize = 48;

struct Search {
    prefetched: Mutex<VecDeque<(Version, Fetch)>>,
    client: Client,
    bucket: Bucket,
    /// The object that the path names as it stands, which is then the only one.
    exact: Option<Key>,
    /// The folder before the first wildcard, which is the one that is listed.
    root: String,
    pattern: Arc<Pattern>,
    crowd: Crowd,
    pause: Duration,
}

impl Search {
    fn open(S3 { bucket, path }: &S3, job: &JobInfo, pause: Duration) -> io::Result<Self> {
        let names: Vec<_> = path.split_terminator('/').collect();
        let fixed = names.iter().take_while(|name| !name.contains(['*', '?', '['])).count();
        let root = names[..fixed].join("/");
        let (whole, client) = (key(path)?, bucket.connect(&root, &job.watch)?);
        let pattern = Arc::new(match Pattern::of_names(&names[fixed..]) {
            // A key that exists need not be a pattern.
            Err(_) if client.look_at(&whole)?.is_some() => Pattern::of_names(&Vec::from_iter(
                names[fixed..].iter().map(|name| glob::Pattern::escape(name)),
            ))?,
            pattern => pattern?,
        });
        let exact = (!path.is_empty() && !path.ends_with('/')).then_some(whole);
        exact.iter().for_each(|_| job.claims.read_file(&client.claim_of(path)));
        let claimed = Arc::clone(&pattern);
        job.claims
            .read_folder(&client.claim_of(&root), &bucket.name_of(path), move |path| claimed.finds(path));
        let (prefetched, crowd) = Default::default();
        Ok(Self { prefetched, client, bucket: bucket.clone(), exact, root, pattern, crowd, pause })
    }

    fn find(&self) -> io::Result<Vec<ObjectMeta>> {
        let exact = self.exact.as_ref().map_or(Ok(None), |exact| self.client.look_at(exact))?;
        if exact.as_ref().is_some_and(|object| object.size > 0) {
            return Ok(Vec::from_iter(exact));
        }
        let (root, pattern) = (self.root.len(), Arc::clone(&self.pattern));
        let mut found = self.client.list(&key(&self.root)?, move |key| {
            key.as_ref()
                .get(root..)
                .is_some_and(|rest| pattern.finds(Path::new(rest.trim_start_matches('/'))))
        })?;
        found.retain(|object| !object.location.filename().is_some_and(checkpoints::is_ours));
        // Consoles and some servers show a folder as an empty object.
        if found.iter().any(|object| object.size > 0) {
            found.retain(|object| object.size > 0);
        }
        Ok(if found.is_empty() { Vec::from_iter(exact) } else { found })
    }

    fn version_of(object: &Object) -> io::Result<Version> {
        Ok(Version {
            key: key(&object.key.to_string_lossy())?,
            tag: object.tag.clone(),
            length: object.length,
        })
    }
}

impl Listing for Search {
    fn list(&self) -> io::Result<Vec<Object>> {
        let object = |found: ObjectMeta| Object {
            key: found.location.as_ref().into(),
            length: found.size,
            // An upload that is repeated changes the time alone, and must not be read twice.
            modified: found
                .last_modified
                .timestamp_nanos_opt()
                .filter(|_| found.e_tag.is_none())
                .unwrap_or(0),
            tag: found.e_tag,
            inode: None,
        };
        Ok(self.find()?.into_iter().map(object).collect())
    }

    fn open(&self, object: &Object) -> io::Result<Box<dyn Seekable>> {
        let (version, mut prefetched) = (Self::version_of(object)?, self.prefetched.lock());
        let first = prefetched.iter().position(|(of, _)| *of == version).and_then(|at| prefetched.remove(at));
        Ok(Box::new(Download::new(&self.client, version, first.map(|(_, fetch)| fetch), &self.crowd)))
    }

    fn name(&self, key: &OsStr) -> String {
        self.bucket.name_of(&key.to_string_lossy())
    }

    fn prefetch(&self, object: &Object) {
        let Ok(version @ Version { length: 1.., .. }) = Self::version_of(object) else { return };
        let fetch = Fetch::start(&self.client, &version, 0..version.length.min(PREFETCH_SIZE));
        let mut prefetched = self.prefetched.lock();
        if prefetched.len() == MAX_PREFETCHED {
            prefetched.pop_front();
        }
        prefetched.push_back((version, fetch));
    }

    fn poll_interval(&self) -> Duration {
        self.pause
    }
}

impl Input for S3 {
    fn can_replay(&self) -> bool {
        true
    }

    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        let search = Search::open(self, job, Duration::ZERO)?;
        Ok(Stream::Listed(Listed { scope: Scope::Fixed(search.list()?), listing: Arc::new(search) }))
    }
}

impl Named for WatchedObjects {
    fn name(&self) -> String {
        self.place.name()
    }
}

impl Input for WatchedObjects {
    fn can_replay(&self) -> bool {
        true
    }

    fn is_bounded(&self) -> bool {
        false
    }

    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        let pause = Duration::from_millis(self.every.as_millis().max(1).unsigned_abs());
        let listing = Arc::new(Search::open(&self.place, job, pause)?);
        Ok(Stream::Listed(Listed { listing, scope: Scope::Watch(Vigil::default()) }))
    }
}
