//! How a running job is told to end.

use crate::error::{Error, ErrorKind};
use crate::source::Wake;
use crate::source::bell::Bell;
use crossbeam::channel::{Sender, bounded};
use parking_lot::Mutex;
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// The ways to end a job before its input does. A later one in this list overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shutdown {
    /// Ends the input. What is already waiting in a channel is still read, every open window and timer
    /// fires, and the sinks finish.
    Drain = 1,
    /// The same, except that open windows and timers do not fire.
    Stop,
    /// Ends as if it had failed, with [`ErrorKind::Cancelled`]. It waits for no channel or async call.
    Cancel,
}

/// Shuts a job down, or has it take a savepoint, from any thread. No method waits for the job to end.
///
/// ```
/// use streamflow::prelude::*;
///
/// let job = pipeline! { source(iter(0_u64..)).at_end().count().collect() };
/// let control = job.control();
/// std::thread::spawn(move || control.drain());
/// assert_eq!(job.run()?.len(), 1);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    /// A `Shutdown`, or 0.
    wish: AtomicU8,
    bell: Bell,
    savepoints: Mutex<Savepoints>,
}

#[derive(Debug, Default)]
struct Savepoints {
    askers: Vec<Sender<PathBuf>>,
    are_refused: bool,
}

impl Control {
    /// See [`Shutdown::Drain`].
    pub fn drain(&self) {
        self.shut_down(Shutdown::Drain);
    }

    /// See [`Shutdown::Stop`].
    pub fn stop(&self) {
        self.shut_down(Shutdown::Stop);
    }

    /// See [`Shutdown::Cancel`].
    pub fn cancel(&self) {
        self.shut_down(Shutdown::Cancel);
    }

    /// Shuts the job down in the given way.
    pub fn shut_down(&self, how: Shutdown) {
        self.0.wish.fetch_max(how as u8, Relaxed);
        self.0.bell.ring();
    }

    /// Waits until the job has taken a [checkpoint](crate::checkpoint), and returns the path of a copy of that
    /// which is never pruned.
    ///
    /// # Errors
    ///
    /// If the job has no checkpoints, or ends first.
    pub fn savepoint(&self) -> Result<PathBuf, Error> {
        let (asker, answer) = bounded(1);
        {
            let Savepoints { askers, are_refused } = &mut *self.0.savepoints.lock();
            askers.extend(Some(asker).filter(|_| !*are_refused));
        }
        self.0.bell.ring();
        answer
            .recv()
            .map_err(|_| Error::new("no savepoint was taken: the job has no checkpoints, or has ended"))
    }

    pub(crate) fn wants_a_savepoint(&self) -> bool {
        !self.0.savepoints.lock().askers.is_empty()
    }

    pub(crate) fn take_savepoint_requests(&self) -> Vec<Sender<PathBuf>> {
        std::mem::take(&mut self.0.savepoints.lock().askers)
    }

    pub(crate) fn refuse_savepoints(&self) {
        *self.0.savepoints.lock() = Savepoints { askers: Vec::new(), are_refused: true };
    }

    /// Whether anyone but the job can make a wish.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    #[inline]
    pub(crate) fn wish(&self) -> Option<Shutdown> {
        let wish = self.0.wish.load(Relaxed);
        [Shutdown::Drain, Shutdown::Stop, Shutdown::Cancel].into_iter().find(|&how| how as u8 == wish)
    }

    /// As [`wish`](Self::wish). Only a later one will wake the job.
    pub(crate) fn hear(&self) -> Option<Shutdown> {
        self.0.bell.silence();
        self.wish()
    }

    pub(crate) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.0.bell.wake_on(wake);
    }

    pub(crate) fn watch(&self) -> Watch {
        Watch(Some(Arc::downgrade(&self.0)))
    }

    /// Makes this the job that [`is_cancelled`] asks about, until the guard is dropped.
    pub(crate) fn enter(&self) -> impl Drop + use<> {
        struct Outer(Option<Control>);

        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        Outer(CURRENT.replace(Some(self.clone())))
    }
}

/// A job's own end of its [`Control`]. Nobody waits for a savepoint once that is gone, even if the job never ran.
#[derive(Default)]
pub(crate) struct OwnControl(Control);

impl std::ops::Deref for OwnControl {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.0
    }
}

impl Drop for OwnControl {
    fn drop(&mut self) {
        self.refuse_savepoints();
    }
}

/// Tells any thread of a connector whether its job is to end. Unlike a [`Control`], it cannot make a wish.
#[derive(Clone, Debug)]
pub(crate) struct Watch(Option<Weak<Shared>>);

impl Watch {
    /// Of no job.
    pub(crate) const NONE: Self = Self(None);

    /// A job that is gone counts as cancelled.
    pub(crate) fn wish(&self) -> Option<Shutdown> {
        self.0.as_ref()?.upgrade().map_or(Some(Shutdown::Cancel), |shared| Control(shared).wish())
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Control>> = const { RefCell::new(None) };
}

/// Whether the job that is calling this sink or `for_each` has been cancelled.
///
/// A sink that can wait for long should ask now and then, and give up with any error.
///
/// ```
/// assert!(!streamflow::job::is_cancelled());
/// ```
pub fn is_cancelled() -> bool {
    CURRENT.with_borrow(|job| job.as_ref().is_some_and(|job| job.wish() == Some(Shutdown::Cancel)))
}

pub(crate) fn cancelled() -> Error {
    Error::of(ErrorKind::Cancelled, "the job was cancelled")
}
