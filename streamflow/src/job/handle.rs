//! A job on a thread of its own.

use super::{Control, Job};
use crate::blame;
use crate::error::Error;
use crate::metrics::Metrics;
use crate::runtime::crew::STACK_SIZE;
use crate::runtime::driver::Driver;
use crossbeam::channel::bounded;
use parking_lot::Mutex;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};

/// A job that is running in the background. [`join`](Self::join) it or `.await` it for its result.
///
/// Dropping it waits until every thread of the job has ended, after [cancelling](Self::cancel) the job
/// unless that was already shutting down. Giving up on an `.await`, as a timeout does, always cancels it.
///
/// ```
/// use streamflow::{JobHandle, prelude::*};
///
/// let (sender, receiver) = crossbeam::channel::unbounded::<u32>();
/// let job: JobHandle<Vec<u32>> =
///     pipeline!(move || { source(receiver).at_end().sum(|n| *n).collect() }).spawn()?;
/// sender.send(3).unwrap();
/// sender.send(4).unwrap();
/// job.drain();
/// assert_eq!(job.join()?, [7]);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[must_use = "dropping the handle cancels the job"]
pub struct JobHandle<Output = ()> {
    /// `None` once it has been joined.
    thread: Option<JoinHandle<Result<Output, Error>>>,
    ending: Arc<Mutex<Ending>>,
    control: Control,
    metrics: Metrics,
}

#[derive(Default)]
struct Ending {
    has_come: bool,
    /// The task to wake when it does.
    awaiter: Option<Waker>,
}

impl<Output: Send + 'static> JobHandle<Output> {
    pub(super) fn spawn(job: impl Job<Output = Output> + Send + 'static) -> Result<Self, Error> {
        let (control, metrics, ending) = (job.control(), job.metrics(), Arc::<Mutex<Ending>>::default());
        let (mut driver, (started, start)) = (Box::new(Driver::new(job)?), bounded(1));
        let announcer = Arc::clone(&ending);
        let work = move || {
            // Dropping the job runs the user's code too.
            let result = blame::catch(move || {
                driver.erased().start()?;
                let _ = started.send(());
                driver.erased().run()?;
                Ok(driver.program.take_output())
            });
            let before = std::mem::replace(&mut *announcer.lock(), Ending { has_come: true, awaiter: None });
            before.awaiter.into_iter().for_each(Waker::wake);
            result
        };
        let thread =
            thread::Builder::new().name("streamflow".to_owned()).stack_size(STACK_SIZE).spawn(work)?;
        let mut handle = Self { thread: Some(thread), ending, control, metrics };
        if start.recv().is_err() {
            handle.wait()?;
        }
        Ok(handle)
    }
}

impl<Output> JobHandle<Output> {
    /// Waits until the job and all of its threads have ended.
    ///
    /// # Errors
    ///
    /// As [`Job::run`].
    pub fn join(mut self) -> Result<Output, Error> {
        self.wait()
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.ending.lock().has_come
    }

    /// Ends the input, and so closes every window: see [`Shutdown::Drain`](super::Shutdown::Drain).
    pub fn drain(&self) {
        self.control.drain();
    }

    /// Takes no more input, and leaves windows open: see [`Shutdown::Stop`](super::Shutdown::Stop).
    pub fn stop(&self) {
        self.control.stop();
    }

    /// Gives up: see [`Shutdown::Cancel`](super::Shutdown::Cancel).
    pub fn cancel(&self) {
        self.control.cancel();
    }

    /// Waits for a savepoint, and returns its path: see [`Control::savepoint`].
    pub fn savepoint(&self) -> Result<std::path::PathBuf, Error> {
        self.control.savepoint()
    }

    /// A way to shut the job down while something else is waiting on this handle.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// The job's counters.
    pub fn metrics(&self) -> Metrics {
        self.metrics.clone()
    }

    fn wait(&mut self) -> Result<Output, Error> {
        let thread = self.thread.take().ok_or_else(|| Error::new("the job's result was already taken"))?;
        thread.join().unwrap_or_else(|_| Err(Error::new("the job's thread panicked")))
    }
}

impl<Output> Future for JobHandle<Output> {
    type Output = Result<Output, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Ending { has_come: false, awaiter } = &mut *self.ending.lock() {
            *awaiter = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(self.wait())
    }
}

impl<Output> Drop for JobHandle<Output> {
    fn drop(&mut self) {
        let was_awaited = self.ending.lock().awaiter.is_some();
        if was_awaited || self.control.wish().is_none() {
            self.cancel();
        }
        // The job itself may hold the last owner of its handle.
        if self.thread.as_ref().is_some_and(|thread| thread.thread().id() != thread::current().id()) {
            let _logged_and_in_the_metrics = self.wait();
        }
    }
}

impl<Output> fmt::Debug for JobHandle<Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobHandle").field("is_finished", &self.is_finished()).finish_non_exhaustive()
    }
}
