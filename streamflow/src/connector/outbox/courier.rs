//! The thread that talks to a destination.
//!
//! Clients block, and some panic on a thread that runs tokio. On a thread of their own they overlap with the job,
//! and the job can give up on one that never answers.

use super::Destination;
use super::batch::Batch;
use crate::Shutdown;
use crate::checkpoint::misfit;
use crate::connector::retry::{Fault, GLANCE, MIN_SILENCE, Outage, Retry};
use crate::control::cancelled;
use crate::error::{Error, Flow};
use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use parking_lot::Mutex;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// A transaction that has waited this long is rolled back, and sent again when it is due. Its locks may be what
/// another sink of the same job is waiting for.
const MAX_IDLE: Duration = Duration::from_secs(1);
/// How long a job that ends waits for its connection to close.
const FAREWELL: Duration = Duration::from_millis(50);

pub(super) type Reply<T> = Receiver<Result<T, Error>>;
type Errand<D> = Box<dyn FnOnce(&mut Shift<D>) + Send>;

struct Shared {
    retry: Retry,
    /// When the server last answered, or the errand began, and what has gone wrong since.
    pulse: Mutex<(Instant, Option<String>)>,
    is_dismissed: AtomicBool,
}

/// Where any thread hands in errands.
pub(super) struct Desk<D> {
    /// `None` ends the thread.
    errands: Sender<Option<Errand<D>>>,
    shared: Arc<Shared>,
}

/// Owns the thread.
pub(super) struct Courier<D> {
    desk: Desk<D>,
    gone: Receiver<()>,
}

/// The thread's own state.
pub(super) struct Shift<D> {
    destination: D,
    writer: String,
    shared: Arc<Shared>,
    /// While a transaction is open: how many chunks of the current batch are in it or before it.
    sent: Option<usize>,
    /// Whether a transaction has been given up, so that sending ahead is likely to be wasted.
    is_discouraged: bool,
    chunk: Vec<u8>,
}

impl<D: Destination> Courier<D> {
    pub(super) fn start(destination: D, retry: Retry, writer: String) -> Result<Self, Error> {
        let pulse = Mutex::new((Instant::now(), None));
        let shared = Arc::new(Shared { retry, pulse, is_dismissed: false.into() });
        let ((errands, inbox), (alive, gone)) = (unbounded(), bounded::<()>(0));
        let desk = Desk { errands, shared: Arc::clone(&shared) };
        let shift =
            Shift { destination, writer, shared, sent: None, is_discouraged: false, chunk: Vec::new() };
        thread::Builder::new().name("streamflow-send".to_owned()).spawn(move || {
            let _alive = alive;
            shift.work(&inbox);
        })?;
        Ok(Self { desk, gone })
    }

    pub(super) fn desk(&self) -> Desk<D> {
        Desk { errands: self.errands.clone(), shared: Arc::clone(&self.shared) }
    }
}

impl<D> Deref for Courier<D> {
    type Target = Desk<D>;

    fn deref(&self) -> &Desk<D> {
        &self.desk
    }
}

impl<D> Drop for Courier<D> {
    /// Nothing can interrupt a client, so the thread is not joined. It ends when its call returns.
    fn drop(&mut self) {
        self.shared.is_dismissed.store(true, Relaxed);
        let _ = self.errands.send(None);
        let _ = self.gone.recv_timeout(FAREWELL);
    }
}

impl<D: Destination> Desk<D> {
    pub(super) fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(&mut Shift<D>) -> Result<T, Error> + Send + 'static,
    ) -> Reply<T> {
        let (answer, reply) = bounded(1);
        // If the thread has died, so does `answer`, which `wait` reports.
        let _ = self.errands.send(Some(Box::new(move |shift| drop(answer.send(errand(shift))))));
        reply
    }

    pub(super) fn wait<T>(&self, reply: Reply<T>) -> Result<T, Error> {
        let (Shared { retry, pulse, .. }, start) = (&*self.shared, Instant::now());
        loop {
            match reply.recv_timeout(GLANCE) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => return Err(retry.error("the client panicked")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let limit = match retry.wish() {
                Some(Shutdown::Cancel) => return Err(cancelled()),
                Some(Shutdown::Stop) => MIN_SILENCE,
                _ => retry.patience().max(MIN_SILENCE),
            };
            let (answered, cause) = &*pulse.lock();
            if start.max(*answered).elapsed() > limit {
                return Err(retry.silence(cause.as_deref(), limit));
            }
        }
    }
}

impl<D: Destination> Shift<D> {
    fn work(mut self, inbox: &Receiver<Option<Errand<D>>>) {
        loop {
            match inbox.recv_timeout(if self.sent.is_some() { MAX_IDLE } else { Duration::MAX }) {
                Ok(Some(errand)) => {
                    self.beat();
                    errand(&mut self);
                }
                Err(RecvTimeoutError::Timeout) => self.abandon(true),
                Ok(None) | Err(RecvTimeoutError::Disconnected) => return self.abandon(true),
            }
        }
    }

    pub(super) fn consult<T>(
        &mut self,
        mut question: impl FnMut(&mut D) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        let mut outage = Outage::default();
        loop {
            match question(&mut self.destination) {
                Ok(answer) => return Ok(answer),
                Err(fault) => self.recover(&mut outage, fault)?,
            }
        }
    }

    /// Rehearses a batch that is still growing.
    pub(super) fn send_ahead(&mut self, batch: &Batch) -> Flow {
        if self.is_discouraged { Ok(()) } else { self.rehearse(batch) }
    }

    /// Sends the batch without committing it. It waits for no outage, and fails only on what will not pass.
    pub(super) fn rehearse(&mut self, batch: &Batch) -> Flow {
        if !D::REHEARSES || batch.is_empty() {
            return Ok(());
        }
        // The first attempt may only find that the connection died while it was idle.
        for _ in 0..2 {
            let Err(fault) = self.fill(batch) else { break };
            self.recover(&mut Outage::default(), fault)?;
        }
        Ok(())
    }

    pub(super) fn publish(&mut self, batch: &Batch) -> Flow {
        let (mut outage, mut furthest) = (Outage::default(), 0);
        loop {
            match self.transact(batch) {
                Ok(count) if count == batch.len() => break,
                Ok(_) => outage = Outage::default(),
                Err(fault) => {
                    // An attempt that got further than any before has met a new outage.
                    if let Some(sent) = self.sent.filter(|&sent| sent > furthest) {
                        (outage, furthest) = (Outage::default(), sent);
                    }
                    self.recover(&mut outage, fault)?;
                }
            }
        }
        batch.discard();
        Ok(())
    }

    pub(super) fn retire(&mut self) -> Flow {
        self.destination.forget(&self.writer);
        Ok(())
    }

    /// Makes one transaction, and says how many chunks are published after it.
    fn transact(&mut self, batch: &Batch) -> Result<usize, Fault> {
        let Some(sent) = self.fill(batch)? else { return Ok(batch.len()) };
        self.destination.commit(&self.writer, &batch.progress(sent).to_string())?;
        self.sent = None;
        self.beat();
        Ok(sent)
    }

    /// Brings a transaction as far as it can go, unless the whole batch turns out to be published.
    fn fill(&mut self, batch: &Batch) -> Result<Option<usize>, Fault> {
        let mut sent = match self.sent {
            Some(sent) => sent,
            None => {
                let record = self.destination.begin(&self.writer)?;
                let published = batch.published(&record).map_err(|how| self.disagreement(how))?;
                if published == batch.len() {
                    self.destination.abandon(true);
                    return Ok(None);
                }
                published
            }
        };
        let mut bytes = 0;
        loop {
            self.sent = Some(sent);
            self.beat();
            self.require_interest()?;
            if sent == batch.len() || bytes >= D::MAX_TRANSACTION_BYTES {
                return self.destination.flush().map(|()| Some(sent));
            }
            batch.read(sent, &mut self.chunk)?;
            self.destination.send(&self.chunk)?;
            (sent, bytes) = (sent + 1, bytes + self.chunk.len() as u64);
        }
    }

    /// Returns when the next attempt is due.
    fn recover(&mut self, outage: &mut Outage, fault: Fault) -> Flow {
        self.shared.pulse.lock().1 = fault.passing_cause();
        self.abandon(false);
        self.shared.retry.sit_out(outage, fault)?;
        self.require_interest()
    }

    fn abandon(&mut self, is_sound: bool) {
        if self.sent.take().is_some() || !is_sound {
            self.is_discouraged = true;
            self.destination.abandon(is_sound);
        }
    }

    fn beat(&self) {
        *self.shared.pulse.lock() = (Instant::now(), None);
    }

    fn require_interest(&self) -> Flow {
        let Shared { retry, is_dismissed, .. } = &*self.shared;
        if is_dismissed.load(Relaxed) || retry.wish() == Some(Shutdown::Cancel) {
            Err(cancelled())
        } else {
            Ok(())
        }
    }

    fn disagreement(&self, how: &str) -> Error {
        misfit(self.shared.retry.cannot(format_args!(
            "{how} (the writer is {}); use the checkpoint that goes with it, or delete the checkpoint folder to \
             start over, which may repeat output",
            self.writer
        )))
    }
}
