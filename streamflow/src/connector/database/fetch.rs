//! Runs a query on a thread of its own, and cuts its result into blocks.
//!
//! After an outage or a restore the query runs again. The rows that the job has had are skipped, and a hash shows
//! whether they were the same. If so, the job gets exactly the new result; if not, it fails.

use super::client::{Access, Interrupter, Server};
use super::de::Heading;
use super::value::Value;
use crate::checkpoint::misfit;
use crate::connector::retry::{Fault, MIN_SILENCE, Outage, Retry};
use crate::control::cancelled;
use crate::error::{Error, Flow};
use crossbeam::channel::{Receiver, Sender, TryRecvError, bounded};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::hash::Hasher;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;
use std::{mem, thread};
use twox_hash::XxHash3_64;

const BLOCK_BYTES: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 8;

/// How many rows have been read, and their hash.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub(super) rows: u64,
    hash: u64,
}

pub(super) struct Block {
    pub(super) heading: Arc<Heading>,
    pub(super) values: Vec<u8>,
    pub(super) rows: usize,
    pub(super) end: Position,
}

/// `None` is the end of the result, which a thread that died must not be mistaken for.
type Message = Result<Option<Block>, Error>;

enum Phase {
    /// Since when, and what has gone wrong so far.
    Connecting(Instant, Option<String>),
    Reading(Option<Interrupter>),
    Over,
}

/// The job's end of the thread.
pub(super) struct Fetch {
    pub(super) blocks: Receiver<Message>,
    phase: Arc<Mutex<Phase>>,
    retry: Retry,
}

/// Takes a result from a client.
pub(super) struct Fetcher {
    /// Where the client puts the values of a row.
    pub(super) values: Vec<u8>,
    input: String,
    heading: Arc<Heading>,
    /// Of this run of the query, up to the last row and up to the last block.
    seen: u64,
    cut_at: u64,
    hasher: XxHash3_64,
    delivered: Position,
    blocks: Sender<Message>,
    retry: Retry,
}

impl Fetch {
    pub(super) fn start(
        server: Arc<dyn Server>,
        (sql, parameters): (String, Vec<u8>),
        from: Position,
        retry: Retry,
    ) -> Result<Self, Error> {
        let (sender, blocks) = bounded(BLOCKS_AHEAD);
        let phase = Arc::new(Mutex::new(Phase::Connecting(Instant::now(), None)));
        let mut fetcher = Fetcher {
            values: Vec::new(),
            input: format!("the query on {}", server.address()),
            heading: Arc::default(),
            seen: 0,
            cut_at: 0,
            hasher: XxHash3_64::new(),
            delivered: from,
            blocks: sender,
            retry: retry.clone(),
        };
        let shared = Arc::clone(&phase);
        thread::Builder::new().name("streamflow-query".to_owned()).spawn(move || {
            let outcome = fetcher.run(&*server, &sql, &Value::all(&parameters).collect::<Vec<_>>(), &shared);
            *shared.lock() = Phase::Over;
            let _ = fetcher.blocks.send(outcome.map(|()| None));
        })?;
        Ok(Self { blocks, phase, retry })
    }

    /// A query may take as long as it likes, but connecting may not.
    pub(super) fn poll(&self) -> Result<Poll<Option<Block>>, Error> {
        let limit = self.retry.patience().max(MIN_SILENCE);
        match self.blocks.try_recv() {
            Ok(message) => message.map(Poll::Ready),
            Err(TryRecvError::Disconnected) => Err(self.retry.error("the client panicked")),
            Err(TryRecvError::Empty) => match &*self.phase.lock() {
                Phase::Connecting(since, cause) if since.elapsed() > limit => {
                    Err(self.retry.silence(cause.as_deref(), limit))
                }
                _ => Ok(Poll::Pending),
            },
        }
    }
}

impl Drop for Fetch {
    /// The thread is not joined. It ends with its query, or with the next block that it cannot deliver.
    fn drop(&mut self) {
        if let Phase::Reading(Some(interrupt)) = mem::replace(&mut *self.phase.lock(), Phase::Over) {
            let _ = thread::Builder::new().name("streamflow-query".to_owned()).spawn(interrupt);
        }
    }
}

impl Fetcher {
    fn run(
        &mut self,
        server: &dyn Server,
        sql: &str,
        parameters: &[Value<'_>],
        phase: &Mutex<Phase>,
    ) -> Flow {
        let enter = |next| match &mut *phase.lock() {
            Phase::Over => Err(cancelled()),
            current => {
                *current = next;
                Ok(())
            }
        };
        let (mut outage, mut since) = (Outage::default(), Instant::now());
        loop {
            let before = self.delivered.rows;
            let outcome = server.connect(Access::Read).and_then(|mut client| {
                enter(Phase::Reading(client.interrupter()))?;
                let outcome = client.read(sql, parameters, self);
                since = Instant::now();
                outcome
            });
            let Err(fault) = outcome else { break };
            if self.delivered.rows > before {
                outage = Outage::default();
            }
            enter(Phase::Connecting(since, fault.passing_cause()))?;
            self.retry.sit_out(&mut outage, fault)?;
        }
        self.cut()?;
        if self.seen < self.delivered.rows { Err(self.changed()) } else { Ok(()) }
    }

    /// Starts the result, which has columns of these names.
    pub(super) fn begin(&mut self, names: Vec<String>) -> Result<(), Fault> {
        if names.is_empty() {
            return Err(Fault::Fatal("the statement gives no columns".to_owned()));
        }
        self.heading = Arc::new(Heading::new(self.input.clone(), names));
        (self.seen, self.cut_at, self.hasher) = (0, 0, XxHash3_64::new());
        self.values.clear();
        Ok(())
    }

    #[inline]
    pub(super) fn end_row(&mut self) -> Flow {
        self.seen += 1;
        if self.values.len() >= BLOCK_BYTES || self.seen == self.delivered.rows { self.cut() } else { Ok(()) }
    }

    #[cold]
    fn cut(&mut self) -> Flow {
        self.hasher.write(&self.values);
        let end = Position { rows: self.seen, hash: self.hasher.finish() };
        let rows = (self.seen - mem::replace(&mut self.cut_at, self.seen)) as usize;
        if end.rows <= self.delivered.rows {
            self.values.clear();
            let differs = rows > 0 && end.rows == self.delivered.rows && end.hash != self.delivered.hash;
            return if differs { Err(self.changed()) } else { Ok(()) };
        }
        self.delivered = end;
        let values = mem::replace(&mut self.values, Vec::with_capacity(BLOCK_BYTES + BLOCK_BYTES / 8));
        let block = Block { heading: Arc::clone(&self.heading), values, rows, end };
        self.blocks.send(Ok(Some(block))).map_err(|_| cancelled())
    }

    fn changed(&self) -> Error {
        misfit(self.retry.cannot(format_args!(
            "the query was interrupted after {} rows, and does not start with the same rows again. Only one with \
             a total `ORDER BY`, over rows that do not change, can go on; this job has to start over, without its \
             checkpoints if it has any",
            self.delivered.rows
        )))
    }
}
