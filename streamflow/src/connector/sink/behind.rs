//! Runs a shelf's errands in order, behind the job: one thread writes, and others compress.
//!
//! Threads start only once a whole block is waiting. So a small job, a quiet stream and a job with a
//! parallelism of 1 do their own writing. What is under way is bounded, so a slow place slows the job.

use super::block::{BLOCK_SIZE, Block};
use super::compress::Pressed;
use super::shelf::{Cargo, Errand, Shelf};
use crate::Shutdown;
use crate::job::control::Watch;
use crate::sink::JobInfo;
use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

const MAX_COMPRESSING_THREADS: usize = 16;
/// What an errand counts as, however little it carries.
const LEAST_WEIGHT: usize = 1 << 10;
/// How long a cancelled job waits for a place that takes nothing.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Behind {
    shelf: Arc<Mutex<Shelf>>,
    parallelism: usize,
    watch: Watch,
    is_staged: bool,
    threads: Option<Threads>,
    /// The weight of the errands that have not been answered.
    under_way: usize,
    /// How many bytes have been sent since the job last waited for all of them.
    unsettled: usize,
    /// Whether the writing thread may never return.
    is_stuck: bool,
}

struct Threads {
    errands: Sender<(Arc<str>, Errand, usize)>,
    /// The weight of each errand that is done, up to the first failure.
    answers: Receiver<io::Result<usize>>,
    presses: Option<Sender<(Block, Sender<io::Result<Pressed>>)>>,
    /// The most that may be under way.
    capacity: usize,
    handles: Vec<JoinHandle<()>>,
}

impl Behind {
    pub(super) fn new(shelf: Shelf, job: &JobInfo) -> Self {
        Self {
            is_staged: shelf.is_staged(),
            shelf: Arc::new(Mutex::new(shelf)),
            parallelism: job.parallelism,
            watch: job.watch.clone(),
            threads: None,
            under_way: 0,
            unsettled: 0,
            is_stuck: false,
        }
    }

    /// A failure may be that of an earlier errand. Nothing may be sent after one.
    pub(super) fn send(&mut self, folder: &Arc<str>, mut errand: Errand) -> io::Result<()> {
        let size =
            if let Errand::Write { cargo: Cargo::Plain(block), .. } = &errand { block.size } else { 0 };
        self.unsettled = self.unsettled.saturating_add(size);
        if self.unsettled < BLOCK_SIZE || self.parallelism == 1 {
            return self.shelf.lock().perform(folder, errand);
        }
        let threads = match &mut self.threads {
            Some(threads) => threads,
            none => none.insert(Threads::start(&self.shelf, self.parallelism)?),
        };
        if let (Errand::Write { cargo, .. }, Some(presses)) = (&mut errand, &threads.presses) {
            let (answer, pressed) = bounded(1);
            if let Cargo::Plain(block) = mem::replace(cargo, Cargo::Pressing(pressed)) {
                let _ = presses.send((block, answer));
            }
        }
        // A thread that has gone has left its reason among the answers.
        let (weight, capacity) = (size.max(LEAST_WEIGHT), threads.capacity);
        let _ = threads.errands.send((Arc::clone(folder), errand, weight));
        self.under_way += weight;
        self.wait_until(capacity)
    }

    /// The shelf, once every errand is done.
    pub(super) fn settle(&mut self) -> io::Result<MutexGuard<'_, Shelf>> {
        self.wait_until(0)?;
        self.unsettled = 0;
        Ok(self.shelf.lock())
    }

    /// Takes the answers that have come, and waits for more while over `most` is under way.
    fn wait_until(&mut self, most: usize) -> io::Result<()> {
        let Some(Threads { answers, .. }) = &self.threads else { return Ok(()) };
        while self.under_way > most || !answers.is_empty() {
            match answers.recv_timeout(PATIENCE) {
                Ok(answer) => self.under_way -= answer?,
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("writing it panicked")),
                Err(RecvTimeoutError::Timeout) if self.watch.wish() == Some(Shutdown::Cancel) => {
                    // A store has staged files to remove, so its thread is waited for.
                    self.is_stuck = !self.is_staged;
                    return Err(io::Error::other("the job was cancelled"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(())
    }
}

impl Threads {
    fn start(shelf: &Arc<Mutex<Shelf>>, parallelism: usize) -> io::Result<Self> {
        let ((errands, inbox), (answer, answers)) = (unbounded(), unbounded());
        let mut threads =
            Self { errands, answers, presses: None, capacity: 4 * BLOCK_SIZE, handles: Vec::new() };
        let (compression, spares) = {
            let shelf = shelf.lock();
            (shelf.compression, shelf.spares.clone())
        };
        if let Some(compression) = compression {
            let (presses, blocks) = unbounded::<(Block, Sender<_>)>();
            threads.presses = Some(presses);
            for _ in 0..parallelism.min(MAX_COMPRESSING_THREADS) {
                let (blocks, spares) = (blocks.clone(), spares.clone());
                threads.capacity += BLOCK_SIZE;
                threads.spawn("streamflow-press", move || {
                    for (block, answer) in blocks {
                        // Nobody waits for the rest after a failure.
                        if answer.send(compression.press(&block)).is_err() {
                            return;
                        }
                        spares.keep(block.pieces);
                    }
                })?;
            }
        }
        let shelf = Arc::clone(shelf);
        threads.spawn("streamflow-write", move || {
            for (folder, errand, weight) in inbox {
                let outcome = shelf.lock().perform(&folder, errand);
                let has_failed = outcome.is_err();
                if answer.send(outcome.map(|()| weight)).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(threads)
    }

    fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        thread::Builder::new().name(name.to_owned()).spawn(work).map(|handle| self.handles.push(handle))
    }
}

impl Drop for Behind {
    /// What is still under way is abandoned: a job that wants it has flushed.
    fn drop(&mut self) {
        let handles = self.threads.take().map(|threads| threads.handles).filter(|_| !self.is_stuck);
        handles.into_iter().flatten().for_each(|handle| drop(handle.join()));
    }
}
