//! One try of one call, as a task that reports back however it ends.

use crate::blame;
use crate::error::Error;
use crossbeam::channel::Sender;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

pub(super) enum Outcome<U> {
    /// The call returned or timed out.
    Tried(Result<U, Error>),
    /// The pause before a retry is over.
    Rested,
    /// It panicked, or the runtime is gone. No retry helps with that.
    Broken(Error),
}

/// Where tasks run, and where they report to, by the number of their call.
pub(super) struct Spawner<U> {
    pub(super) runtime: Handle,
    pub(super) reports: Sender<(u64, Outcome<U>)>,
    pub(super) has_run_any: Arc<AtomicBool>,
}

/// Aborts its task when it is dropped.
pub(super) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Sends its outcome when it is dropped, so also if the runtime drops the task.
struct Report<U>(Sender<(u64, Outcome<U>)>, u64, Option<Outcome<U>>);

impl<U> Drop for Report<U> {
    fn drop(&mut self) {
        let gone = || Outcome::Broken(Error::new("its tokio runtime has shut down"));
        let _job_is_gone = self.0.send((self.1, self.2.take().unwrap_or_else(gone)));
    }
}

impl<U: Send + 'static> Spawner<U> {
    pub(super) fn spawn(&self, call: u64, work: impl Future<Output = Outcome<U>> + Send + 'static) -> Task {
        let (report, has_run_any) = (Report(self.reports.clone(), call, None), Arc::clone(&self.has_run_any));
        let task = self.runtime.spawn(async move {
            let (mut report, mut work) = (report, pin!(work));
            has_run_any.store(true, Relaxed);
            let caught = poll_fn(|context| {
                blame::catch(|| Ok(work.as_mut().poll(context)))
                    .unwrap_or_else(|panic| Poll::Ready(Outcome::Broken(panic)))
            });
            report.2 = Some(caught.await);
        });
        Task(task.abort_handle())
    }
}
