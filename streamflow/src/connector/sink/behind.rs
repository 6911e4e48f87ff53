//! Runs a shelf's errands in order, behind the job: one thread [writes](super::backlog), and others compress.
//!
//! Threads start only once a whole block is waiting. So a small job, a quiet stream and a job with a
//! parallelism of 1 do their own writing. What is under way is bounded, so a slow place slows the job.

use super::backlog::Backlog;
use super::block::{BLOCK_SIZE, Block};
use super::compress::Pressed;
use super::shelf::{Cargo, Errand, Shelf};
use crate::Shutdown;
use crate::control::Watch;
use crate::sink::JobInfo;
use crossbeam::channel::{Receiver, Sender, bounded, unbounded};
use parking_lot::MutexGuard;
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
    pub(super) backlog: Arc<Backlog>,
    /// The weight of each errand that is done, up to the first failure.
    answers: Receiver<io::Result<usize>>,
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
    /// Has the writing thread clear the backlog.
    bell: Sender<()>,
    presses: Option<Sender<(Block, Sender<io::Result<Pressed>>)>>,
    /// The most that may be under way.
    capacity: usize,
    handles: Vec<JoinHandle<()>>,
}

impl Behind {
    pub(super) fn new(shelf: Shelf, job: &JobInfo) -> Self {
        let (answer, answers) = unbounded();
        Self {
            is_staged: shelf.is_staged(),
            backlog: Arc::new(Backlog::new(shelf, answer)),
            answers,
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
        let size = errand.size();
        self.unsettled = self.unsettled.saturating_add(size);
        if self.unsettled < BLOCK_SIZE || self.parallelism == 1 {
            return self.backlog.shelf.lock().perform(folder, errand);
        }
        let threads = match &mut self.threads {
            Some(threads) => threads,
            none => none.insert(Threads::start(&self.backlog, self.parallelism)?),
        };
        if let (Errand::Write { cargo, .. }, Some(presses)) = (&mut errand, &threads.presses) {
            let (answer, pressed) = bounded(1);
            if let Cargo::Plain(block) = mem::replace(cargo, Cargo::Pressing(pressed)) {
                let _ = presses.send((block, answer));
            }
        }
        let (weight, capacity) = (size.max(LEAST_WEIGHT), threads.capacity);
        if self.backlog.add(Arc::clone(folder), errand, weight) {
            let _ = threads.bell.try_send(());
        }
        self.under_way += weight;
        self.wait_until(capacity)
    }

    /// The shelf, once every errand is done.
    pub(super) fn settle(&mut self) -> io::Result<MutexGuard<'_, Shelf>> {
        self.wait_until(0)?;
        self.unsettled = 0;
        Ok(self.backlog.shelf.lock())
    }

    /// Takes the answers that have come, and waits for more while over `most` is under way.
    fn wait_until(&mut self, most: usize) -> io::Result<()> {
        let Some(Threads { bell, .. }) = &self.threads else { return Ok(()) };
        while self.under_way > most || !self.answers.is_empty() {
            if self.answers.is_empty() {
                let _ = bell.try_send(());
            }
            if let Ok(answer) = self.answers.recv_timeout(PATIENCE) {
                self.under_way -= answer?;
            } else if self.watch.wish() == Some(Shutdown::Cancel) {
                // A store has staged files to remove, so its thread is waited for.
                self.is_stuck = !self.is_staged;
                return Err(io::Error::other("the job was cancelled"));
            }
        }
        Ok(())
    }
}

impl Threads {
    fn start(backlog: &Arc<Backlog>, parallelism: usize) -> io::Result<Self> {
        let (bell, rings) = bounded(1);
        let mut threads = Self { bell, presses: None, capacity: 6 * BLOCK_SIZE, handles: Vec::new() };
        let (compression, spares) = {
            let shelf = backlog.shelf.lock();
            (shelf.compression, shelf.spares.clone())
        };
        if let Some(compression) = compression {
            let ((presses, blocks), count) =
                (unbounded::<(Block, Sender<_>)>(), parallelism.min(MAX_COMPRESSING_THREADS));
            // No more than keeps them busy, since a job that is stopped has to wait for it.
            (threads.presses, threads.capacity) = (Some(presses), 2 * count * BLOCK_SIZE);
            for _ in 0..count {
                let (blocks, spares) = (blocks.clone(), spares.clone());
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
        let backlog = Arc::clone(backlog);
        threads.spawn("streamflow-write", move || rings.iter().for_each(|()| backlog.clear()))?;
        Ok(threads)
    }

    fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        thread::Builder::new().name(name.to_owned()).spawn(work).map(|handle| self.handles.push(handle))
    }
}

impl Drop for Behind {
    /// What is still under way is abandoned: a job that wants it has flushed.
    fn drop(&mut self) {
        self.backlog.close();
        let handles = self.threads.take().map(|threads| threads.handles).filter(|_| !self.is_stuck);
        handles.into_iter().flatten().for_each(|handle| drop(handle.join()));
    }
}
