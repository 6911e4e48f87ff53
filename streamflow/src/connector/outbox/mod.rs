//! Exactly-once output to anything with transactions.
//!
//! Output is cut into numbered *chunks*, and a *batch* of them is kept until a transaction has published it.
//! That transaction also moves a progress record that belongs to this writer alone. So after a crash, an outage
//! or a commit whose answer was lost, the record says which chunks are still to be sent.
//!
//! | Job | A batch is | Published |
//! |---|---|---|
//! | with checkpoints | the output of one checkpoint, and stored with it | once that is durable |
//! | bounded, without | all output | when the job has succeeded |
//! | endless, without | what has come while the last was being sent | at once |
//!
//! A writer's name is drawn at random and kept in the checkpoint. Nothing is published before one is durable,
//! so the name lasts exactly as long as the checkpoint folder does.

mod batch;
mod courier;
mod spill;
#[cfg(test)]
mod tests;

use super::retry::{Fault, Retry};
use crate::checkpoint::{Saved, misfit};
use crate::error::{Error, Flow};
use crate::sink::{JobInfo, Prepared};
use batch::{Batch, Pledge, Progress};
use courier::{Courier, Reply, Shift};
use serde::{Deserialize, Serialize};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, mem};

/// A chunk ends with the record that brings it to this size.
pub(crate) const CHUNK_BYTES: usize = 256 << 10;
/// How far the job may always get ahead of a destination that is being sent to.
const LEAD_BYTES: u64 = 16 << 20;
/// Where in the checkpoint folder large batches wait.
const FOLDER: &str = "output";

/// The transactions of a server. It is called on a thread of its own, and connects whenever it has to.
pub(crate) trait Destination: Send + 'static {
    /// A transaction ends with the chunk that brings it to this size, and the batch goes on in the next.
    const MAX_TRANSACTION_BYTES: u64 = u64::MAX;
    /// Whether to send a batch ahead of its commit, so that a record that the server refuses fails the job
    /// before a checkpoint holds it. Only for a destination that has no limit on a transaction.
    const REHEARSES: bool = false;

    /// Begins a transaction, and gives what `writer` last committed as its progress, or "" if nothing.
    ///
    /// Every earlier transaction of `writer` must be settled by then, and no other may commit unless this fails.
    fn begin(&mut self, writer: &str) -> Result<String, Fault>;

    /// What it writes to, such as "topic `totals`", without the server's address, which may change.
    fn target(&self) -> String;

    /// Adds whole records to the transaction. They may have been encoded by an earlier run of the job.
    fn send(&mut self, chunk: &[u8]) -> Result<(), Fault>;

    /// Waits for the outcome of what has been sent. It comes before each commit and each pause in sending.
    fn flush(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    /// Commits the transaction, with `progress` as that of `writer`. Both are ASCII of at most 64 bytes.
    fn commit(&mut self, writer: &str, progress: &str) -> Result<(), Fault>;

    /// Rolls back the transaction if there is one. After a fault, `is_sound` is false: start afresh next time.
    fn abandon(&mut self, is_sound: bool);

    /// Tries to remove the progress of a writer that will never be back.
    fn forget(&mut self, _writer: &str) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Publishing {
    AtCheckpoints,
    AtTheEnd,
    AsItGoes,
}

/// What a checkpoint keeps: the writer's name, what it owes, and its [`Destination::target`].
#[derive(Serialize, Deserialize)]
struct Kept(String, Pledge, #[serde(default)] Option<String>);

/// The transactional half of a sink, which forwards the methods of `Sink` to those of the same name.
pub(crate) struct Outbox<D> {
    courier: Courier<D>,
    publishing: Publishing,
    /// Whether a batch is sent before its checkpoint is taken. An endless job would never let go of its locks.
    sends_ahead: bool,
    writer: String,
    target: String,
    folder: Option<PathBuf>,
    /// The files of earlier runs. Any sink may need its own until all are open.
    leftovers: Vec<PathBuf>,
    chunk: Vec<u8>,
    /// Where the last whole record of the chunk ends. An error or panic in encoding leaves more behind it.
    whole: usize,
    batch: Arc<Batch>,
    prepared: Option<Arc<Batch>>,
    /// What the courier was last asked without waiting, and how much output has come since.
    errand: Option<Reply<()>>,
    lead: u64,
    has_failed: bool,
}

fn random() -> u64 {
    RandomState::new().hash_one(std::time::SystemTime::now())
}

impl<D: Destination> Outbox<D> {
    /// Publishes what `restored`, from `Sink::restore`, still owes. Without that, the server is not contacted.
    pub(crate) fn open(
        destination: D,
        retry: Retry,
        job: &JobInfo,
        restored: Option<Saved>,
    ) -> Result<Self, Error> {
        let folder = job.checkpoint_folder.as_ref().map(|folder| folder.join(FOLDER));
        let target = destination.target();
        let (writer, owed) = match restored.as_ref().map(Saved::get).transpose()? {
            Some(Kept(_, _, Some(earlier))) if earlier != target => {
                return Err(misfit(retry.cannot(format_args!(
                    "the checkpoint is of a sink that wrote to {earlier}. Put that sink back, or name this one and \
                     `.drop_state(..)` it, which gives up the output that was not yet published"
                ))));
            }
            Some(Kept(writer, pledge, _)) => (writer, Some(Arc::new(Batch::restore(pledge, folder.clone())))),
            None => (format!("streamflow-{:016x}{:016x}", random(), random()), None),
        };
        let courier = Courier::start(destination, retry, writer.clone())?;
        let after = owed.as_ref().map_or(Progress::START, |owed| owed.end());
        if let Some(owed) = owed {
            courier.wait(courier.ask(move |shift| shift.publish(&owed)))?;
        }
        let leftovers = folder.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let publishing = match (job.has_checkpoints, job.is_bounded) {
            (true, _) => Publishing::AtCheckpoints,
            (false, true) => Publishing::AtTheEnd,
            (false, false) => Publishing::AsItGoes,
        };
        Ok(Self {
            courier,
            publishing,
            sends_ahead: D::REHEARSES && job.is_bounded,
            writer,
            target,
            leftovers: leftovers.filter(|path| batch::is_spill(path)).collect(),
            batch: Arc::new(Batch::new(after, random(), folder.clone(), publishing.memory(folder.is_some()))),
            folder,
            chunk: Vec::new(),
            whole: 0,
            prepared: None,
            errand: None,
            lead: 0,
            has_failed: false,
        })
    }

    /// Runs `question` on the destination's thread until it succeeds. For use before the first record.
    pub(crate) fn consult<T: Send + 'static>(
        &self,
        question: impl FnMut(&mut D) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Error> {
        self.courier.wait(self.courier.ask(|shift| shift.consult(question)))
    }

    /// Lets `encode` append one record to the chunk, which is empty if the record is its first.
    #[inline]
    pub(crate) fn write(&mut self, encode: impl FnOnce(&mut Vec<u8>) -> Flow) -> Flow {
        self.chunk.truncate(self.whole);
        encode(&mut self.chunk)?;
        self.whole = self.chunk.len();
        if self.whole >= CHUNK_BYTES { self.pass_on() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Flow {
        match self.publishing {
            Publishing::AsItGoes => self.guarded(Self::publish_all),
            _ => Ok(()),
        }
    }

    pub(crate) fn finish(&mut self) -> Flow {
        if self.publishing != Publishing::AtTheEnd {
            return self.flush();
        }
        self.guarded(|outbox| {
            outbox.end_chunk()?;
            let batch = Arc::clone(&outbox.batch);
            outbox.send(move |shift| shift.rehearse(&batch))?;
            outbox.settle()
        })
    }

    pub(crate) fn prepare(&mut self) -> Result<Prepared, Error> {
        self.guarded(Self::end_chunk)?;
        let batch = self.end_batch();
        let prepared =
            Prepared::keeping(&Kept(self.writer.clone(), batch.pledge(), Some(self.target.clone())))?;
        if batch.is_empty() {
            return Ok(prepared);
        }
        self.prepared = Some(Arc::clone(&batch));
        let desk = self.courier.desk();
        Ok(prepared.with_sync(move || {
            let rehearsed = Arc::clone(&batch);
            let rehearsal = desk.ask(move |shift| shift.rehearse(&rehearsed));
            batch.sync()?;
            desk.wait(rehearsal)?;
            batch.keep();
            Ok(())
        }))
    }

    pub(crate) fn commit(&mut self) -> Flow {
        self.guarded(|outbox| {
            if outbox.publishing == Publishing::AtCheckpoints {
                let Some(batch) = outbox.prepared.take() else { return Ok(()) };
                outbox.send(move |shift| shift.publish(&batch))?;
                return outbox.settle();
            }
            outbox.publish_all()?;
            if outbox.batch.end() != Progress::START {
                // The output is published, whatever becomes of this.
                let _ = outbox.courier.wait(outbox.courier.ask(Shift::retire));
            }
            Ok(())
        })
    }

    /// After a failure nothing more is tried: a job that fails still flushes, and must not wait again.
    fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if mem::replace(&mut self.has_failed, true) {
            return Err(Error::new("an earlier write failed"));
        }
        work(self).map(|()| self.has_failed = false)
    }

    /// Ends a full chunk, and keeps the courier busy and the job from running away.
    #[cold]
    fn pass_on(&mut self) -> Flow {
        self.guarded(|outbox| {
            outbox.end_chunk()?;
            // A batch as large as the one being sent keeps both sides busy, and cannot grow without end.
            let sending = outbox.prepared.as_ref().map_or(0, |batch| batch.len() * CHUNK_BYTES);
            let must_wait = outbox.lead >= LEAD_BYTES.max(sending as u64);
            let is_busy = outbox.errand.as_ref().is_some_and(Reply::is_empty);
            match outbox.publishing {
                Publishing::AtCheckpoints if must_wait && outbox.prepared.is_some() => {
                    outbox.courier.wait(outbox.courier.ask(|_| Ok(())))
                }
                Publishing::AtCheckpoints if is_busy || outbox.prepared.is_some() || !outbox.sends_ahead => {
                    Ok(())
                }
                _ if is_busy && !must_wait => Ok(()),
                Publishing::AtCheckpoints | Publishing::AtTheEnd => {
                    let batch = Arc::clone(&outbox.batch);
                    outbox.send(move |shift| shift.send_ahead(&batch))
                }
                Publishing::AsItGoes => outbox.publish_batch(),
            }
        })
    }

    fn end_chunk(&mut self) -> Flow {
        self.leftovers.drain(..).for_each(|path| drop(fs::remove_file(path)));
        self.chunk.truncate(self.whole);
        self.lead += mem::take(&mut self.whole) as u64;
        if self.chunk.is_empty() { Ok(()) } else { self.batch.add(&mut self.chunk) }
    }

    fn end_batch(&mut self) -> Arc<Batch> {
        let next = self.batch.successor(self.folder.clone(), self.publishing.memory(self.folder.is_some()));
        self.lead = 0;
        mem::replace(&mut self.batch, Arc::new(next))
    }

    fn publish_batch(&mut self) -> Flow {
        if self.batch.is_empty() {
            return Ok(());
        }
        let batch = self.end_batch();
        self.send(move |shift| shift.publish(&batch))
    }

    fn publish_all(&mut self) -> Flow {
        self.end_chunk()?;
        self.publish_batch()?;
        self.settle()
    }

    /// Gives the courier its next errand, once the last has succeeded.
    fn send(&mut self, errand: impl FnOnce(&mut Shift<D>) -> Flow + Send + 'static) -> Flow {
        self.settle()?;
        (self.errand, self.lead) = (Some(self.courier.ask(errand)), 0);
        Ok(())
    }

    fn settle(&mut self) -> Flow {
        self.errand.take().map_or(Ok(()), |reply| self.courier.wait(reply))
    }
}

impl Publishing {
    /// How much of a batch stays in memory. The rest goes to a file.
    fn memory(self, has_folder: bool) -> u64 {
        match self {
            // A checkpoint that is not on this machine cannot rely on a file that is.
            Self::AtCheckpoints if !has_folder => u64::MAX,
            Self::AtCheckpoints => CHUNK_BYTES as u64,
            Self::AtTheEnd => LEAD_BYTES,
            Self::AsItGoes => u64::MAX,
        }
    }
}
