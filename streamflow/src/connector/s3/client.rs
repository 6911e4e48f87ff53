//! Runs requests on threads of its own, so that a job can wait for them inside a tokio application or outside one.
//!
//! Every request is retried through an outage, is given up when the server stays silent, and ends when its job is
//! cancelled. So every request must be safe to repeat.

use super::fault::{self, Verdict};
use super::uploads::{Upload, Uploads};
use crate::Shutdown;
use crate::connector::retry::{Fault, GLANCE, MIN_SILENCE, Outage, Retry};
use crate::control::cancelled;
use crossbeam::channel::{Receiver, bounded};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, Result};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

/// They sign, encrypt and copy.
const MAX_THREADS: usize = 4;
/// Nothing shows how far an upload has got, so each is given the time that it would take at this many bytes a second.
const SLOWEST_RATE: u64 = 64 << 10;
/// How long the server gets for each step of tidying up, which a job that is ending waits for.
pub(super) const TIDYING_PATIENCE: Duration = Duration::from_secs(2);
const MAX_TIDIED_AT_ONCE: usize = 16;

#[derive(Clone)]
pub(super) struct Client {
    link: Arc<Link>,
    threads: Arc<Threads>,
}

pub(super) struct Link {
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) uploads: Box<dyn Uploads>,
    retry: Retry,
    address: String,
    /// Tells this bucket from those of the same name elsewhere.
    identity: String,
}

struct Threads(Option<Runtime>);

impl Drop for Threads {
    /// Waiting for them would panic in an async task.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// One attempt at a request.
pub(super) struct Call {
    link: Arc<Link>,
    signs: Arc<Signs>,
}

#[derive(Default)]
struct Signs {
    has_progressed: AtomicBool,
    lingers: AtomicBool,
}

impl Call {
    /// Notes that the server is still sending.
    pub(super) fn progress(&self) {
        self.signs.has_progressed.store(true, Relaxed);
    }

    /// Lets it go on briefly after the job has ended, since what it leaves behind has to be tidied.
    pub(super) fn linger(&self) {
        self.signs.lingers.store(true, Relaxed);
    }
}

impl std::ops::Deref for Call {
    type Target = Link;

    fn deref(&self) -> &Link {
        &self.link
    }
}

/// A request that is under way, until this is dropped.
pub(super) struct Pending<T> {
    answer: Receiver<io::Result<T>>,
    task: AbortHandle,
}

impl<T> Pending<T> {
    pub(super) fn is_over(&self) -> bool {
        !self.answer.is_empty()
    }

    pub(super) fn wait(self) -> io::Result<T> {
        self.answer.recv().unwrap_or_else(|_| Err(io::Error::other("the store's client panicked")))
    }

    pub(super) fn value_by(self, deadline: Instant) -> Option<T> {
        self.answer.recv_deadline(deadline).ok()?.ok()
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Client {
    pub(super) fn new(
        store: Arc<dyn ObjectStore>,
        uploads: Box<dyn Uploads>,
        retry: Retry,
        address: String,
        identity: String,
    ) -> io::Result<Self> {
        let count = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        let runtime = Builder::new_multi_thread()
            .worker_threads(count)
            .thread_name("streamflow-s3")
            .enable_all()
            .build()?;
        let link = Arc::new(Link { store, uploads, retry, address, identity });
        Ok(Self { link, threads: Arc::new(Threads(Some(runtime))) })
    }

    /// The `weight` of the request that completes `upload`.
    pub(super) fn completion_weight(&self, upload: &Upload) -> u64 {
        upload.length.min(self.link.uploads.max_completion_weight())
    }

    /// What stands for `path` among the files that a job claims.
    pub(super) fn claim_of(&self, path: &str) -> PathBuf {
        format!("{}/{path}", self.link.identity).into()
    }

    fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = io::Result<T>> + Send + 'static,
    ) -> Pending<T> {
        let (sender, answer) = bounded(1);
        let runtime = self.threads.0.as_ref().expect("it is taken only when it is dropped");
        Pending { answer, task: runtime.spawn(async move { drop(sender.send(work.await)) }).abort_handle() }
    }

    /// Starts `attempt` with a copy of `input`. The server has to take in `weight` bytes before it can answer.
    pub(super) fn start<I, T, F>(&self, weight: u64, input: I, attempt: fn(Call, I) -> F) -> Pending<T>
    where
        I: Clone + Send + 'static,
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let link = Arc::clone(&self.link);
        self.spawn(async move { link.persist(weight, move |call| attempt(call, input.clone())).await })
    }

    /// `None` if there is no such object, or if the server will not say.
    pub(super) fn look_at(&self, key: &Key) -> io::Result<Option<ObjectMeta>> {
        match self.head(key) {
            // The answer to this request never has a reason. That to the next will.
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    pub(super) fn head(&self, key: &Key) -> io::Result<ObjectMeta> {
        self.start(0, key.clone(), |call, key| async move { call.store.head(&key).await }).wait()
    }

    /// The objects at any depth in `folder` that are `wanted`.
    pub(super) fn list(
        &self,
        folder: &Key,
        wanted: impl Fn(&Key) -> bool + Clone + Send + Sync + 'static,
    ) -> io::Result<Vec<ObjectMeta>> {
        let listing = self.start(0, (folder.clone(), wanted), |call, (folder, wanted)| async move {
            let all = call.store.list(Some(&folder)).inspect(|_| call.progress());
            all.try_filter(|object| std::future::ready(wanted(&object.location))).try_collect().await
        });
        listing.wait()
    }

    /// The names of the objects in `folder` itself.
    pub(super) fn names_in(&self, folder: &Key) -> io::Result<Vec<String>> {
        // All of its pages come as one answer.
        const WEIGHT: u64 = 16 << 20;
        let listing = self.start(WEIGHT, folder.clone(), |call, folder| async move {
            call.store.list_with_delimiter(Some(&folder)).await
        });
        Ok(listing
            .wait()?
            .objects
            .iter()
            .filter_map(|it| it.location.filename())
            .map(str::to_owned)
            .collect())
    }

    /// Tries each of `items` once, even for a job that is cancelled. A failure is only logged, and ends the rest.
    pub(super) fn tidy<I, F>(&self, items: Vec<I>, remove: fn(Arc<Link>, I) -> F)
    where
        I: Send + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        if items.is_empty() {
            return;
        }
        let link = Arc::clone(&self.link);
        let steps = stream::iter(items).map(Ok).try_for_each_concurrent(MAX_TIDIED_AT_ONCE, move |item| {
            let step = remove(Arc::clone(&link), item);
            async move {
                match timeout(TIDYING_PATIENCE, step).await? {
                    Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
                    Err(cause) => Err(io::Error::other(fault::describe(&cause))),
                }
            }
        });
        if let Err(cause) = self.spawn(steps).wait() {
            tracing::warn!("cannot remove unused data from {}: {cause}", self.link.address);
        }
    }
}

impl Link {
    async fn persist<T, F>(self: Arc<Self>, weight: u64, mut attempt: impl FnMut(Call) -> F) -> io::Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut outage, mut silence) = (Outage::default(), Duration::ZERO);
        let allowance = Duration::from_secs(weight / SLOWEST_RATE);
        loop {
            let signs = Arc::<Signs>::default();
            let call = Call { link: Arc::clone(&self), signs: Arc::clone(&signs) };
            let cause = match self.watch_over(attempt(call), allowance, &signs).await? {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(cause)) => match fault::judge(&cause) {
                    Verdict::Passing => fault::describe(&cause),
                    Verdict::Final(kind) => {
                        let problem = format!("{} answers: {}", self.address, fault::describe(&cause));
                        return Err(io::Error::new(kind, problem));
                    }
                },
                Err(waited) => {
                    // An upload's extra time does not count, or one dead connection would spend all the patience.
                    silence += waited.saturating_sub(allowance);
                    if silence >= self.retry.patience() || self.retry.wish() == Some(Shutdown::Stop) {
                        let long = Duration::from_secs((silence + allowance).as_secs());
                        return Err(io::Error::other(self.retry.silence(None, long)));
                    }
                    "it does not answer".to_owned()
                }
            };
            let pause =
                self.retry.pause_after(&mut outage, Fault::Transient(cause)).map_err(io::Error::other)?;
            let due = Instant::now() + pause;
            while Instant::now() < due && self.retry.wish() < Some(Shutdown::Stop) {
                sleep(GLANCE.min(pause)).await;
            }
        }
    }

    /// The outcome of `attempt`, or else for how long nothing has come of it.
    async fn watch_over<T>(
        &self,
        attempt: impl Future<Output = T>,
        allowance: Duration,
        signs: &Signs,
    ) -> io::Result<Result<T, Duration>> {
        let (mut attempt, mut since) = (std::pin::pin!(attempt), Instant::now());
        loop {
            if let Ok(outcome) = timeout(GLANCE, &mut attempt).await {
                return Ok(Ok(outcome));
            }
            // One connection may be dead while the server is well, so the patience has room for three.
            let limit = match self.retry.wish() {
                Some(Shutdown::Cancel) => {
                    let grace = if signs.lingers.load(Relaxed) { TIDYING_PATIENCE } else { Duration::ZERO };
                    return timeout(grace, attempt).await.map(Ok).map_err(|_| io::Error::other(cancelled()));
                }
                Some(Shutdown::Stop) => MIN_SILENCE,
                _ => MIN_SILENCE.max(self.retry.patience() / 3),
            };
            if signs.has_progressed.swap(false, Relaxed) {
                since = Instant::now();
            } else if since.elapsed() >= limit + allowance {
                return Ok(Err(since.elapsed()));
            }
        }
    }
}
