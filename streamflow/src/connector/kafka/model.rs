//! The exactly-once protocol against a model of Kafka's transactions, with a mishap at every step.
//!
//! The model has what librdkafka's mock lacks. Readers see nothing from the first open transaction on, and
//! never what was aborted. Fencing aborts an open transaction, completes one that was being committed, and shuts
//! out older producers. A request whose answer is lost takes effect at once, or only when the next fence is near.

use super::protocol::{Protocol, Transactions};
use crate::checkpoint::Saved;
use crate::connector::outbox::{CHUNK_BYTES, Outbox};
use crate::connector::retry::{Fault, Retry};
use crate::connector::testing::{ENDLESS, durable};
use crate::sink::JobInfo;
use crate::time::hours;
use crate::{Error, ErrorKind};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Open,
    /// The coordinator has decided, but the partitions have yet to hear.
    Committing,
    Committed,
    Aborted,
}

/// What becomes of a request. After each but `Lost` and `Unanswered`, the process is dead.
#[derive(Clone, Copy, Debug)]
enum Mishap {
    CrashBefore,
    CrashAfter,
    Lost,
    Unanswered,
}

#[derive(Default)]
struct Kafka {
    transactions: Vec<State>,
    /// Each with its transaction.
    records: Vec<(usize, u32)>,
    notes: Vec<(usize, (String, String))>,
    /// The epoch and the last transaction of each id.
    producers: BTreeMap<String, (u32, Option<usize>)>,
    steps: usize,
    mishaps: BTreeMap<usize, Mishap>,
}

impl Kafka {
    fn visible<'a, T>(&'a self, log: &'a [(usize, T)]) -> impl Iterator<Item = &'a T> {
        let state = |&(transaction, _): &(usize, T)| self.transactions[transaction];
        let stable =
            log.iter().take_while(move |entry| matches!(state(entry), State::Committed | State::Aborted));
        stable.filter(move |entry| state(entry) == State::Committed).map(|(_, item)| item)
    }

    fn output(&self) -> Vec<u32> {
        self.visible(&self.records).copied().collect()
    }

    /// Time passes: commits reach their partitions, and the transactions of other writers time out.
    fn settle(&mut self, reader: &str) {
        let others = self.producers.iter().filter(|(id, _)| *id != reader).filter_map(|(_, (_, last))| *last);
        others.for_each(|last| {
            if self.transactions[last] == State::Open {
                self.transactions[last] = State::Aborted;
            }
        });
        let decided = self.transactions.iter_mut().filter(|state| **state == State::Committing);
        decided.for_each(|state| *state = State::Committed);
    }

    /// Keeps only the last committed note of each key.
    fn compact(&mut self) {
        let is_committed = |transaction: usize| self.transactions[transaction] == State::Committed;
        let committed = self.notes.iter().filter(|(transaction, _)| is_committed(*transaction));
        let last: BTreeMap<_, _> =
            committed.map(|(transaction, (key, _))| (key.clone(), *transaction)).collect();
        self.notes.retain(|(transaction, (key, _))| !is_committed(*transaction) || last[key] == *transaction);
    }
}

type Shared = Arc<Mutex<Kafka>>;

struct Client {
    kafka: Shared,
    id: String,
    epoch: u32,
    transaction: usize,
}

impl Client {
    fn request(&mut self, effect: impl FnOnce(&mut Self, &mut Kafka)) -> Result<(), Fault> {
        let shared = Arc::clone(&self.kafka);
        let kafka = &mut *shared.lock();
        kafka.steps += 1;
        let mishap = kafka.mishaps.get(&kafka.steps).copied();
        if self.epoch > 0 && kafka.producers[&self.id].0 != self.epoch {
            return Err(Fault::Fatal("fenced".to_owned()));
        }
        if !matches!(mishap, Some(Mishap::CrashBefore | Mishap::Lost)) {
            effect(self, kafka);
        }
        match mishap {
            None => Ok(()),
            Some(Mishap::Lost | Mishap::Unanswered) => Err(Fault::Transient("timed out".to_owned())),
            Some(Mishap::CrashBefore | Mishap::CrashAfter) => Err(Fault::Fatal("crashed".to_owned())),
        }
    }
}

impl Transactions for Client {
    const MAX_BYTES: u64 = 2 * CHUNK_BYTES as u64;

    fn topic(&self) -> &str {
        "t"
    }

    fn fence(&mut self, writer: &str) -> Result<(), Fault> {
        (self.id, self.epoch) = (writer.to_owned(), 0);
        self.request(|client, kafka| {
            let (epoch, last) = kafka.producers.entry(writer.to_owned()).or_default();
            if let Some(state) =
                last.map(|last| &mut kafka.transactions[last]).filter(|state| **state == State::Open)
            {
                *state = State::Aborted;
            }
            *epoch += 1;
            client.epoch = *epoch;
        })
    }

    fn begin(&mut self) -> Result<(), Fault> {
        self.request(|client, kafka| {
            client.transaction = kafka.transactions.len();
            kafka.transactions.push(State::Open);
            let earlier = kafka.producers.insert(client.id.clone(), (client.epoch, Some(client.transaction)));
            assert!(
                earlier.and_then(|(_, last)| last).is_none_or(|last| kafka.transactions[last] != State::Open)
            );
        })
    }

    fn send(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        let record = u32::from_le_bytes(*chunk.first_chunk().unwrap());
        self.request(|client, kafka| kafka.records.push((client.transaction, record)))
    }

    fn note(&mut self, key: &str, value: &str) -> Result<(), Fault> {
        self.request(|client, kafka| {
            kafka.notes.push((client.transaction, (key.to_owned(), value.to_owned())))
        })
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.request(|client, kafka| kafka.transactions[client.transaction] = State::Committing)
    }

    fn read_notes(&mut self, mut is_last: impl FnMut(&[u8], &[u8]) -> bool) -> Result<(), Fault> {
        self.request(|client, kafka| {
            // What is visible at first may be out of date. A reader that stops there is wrong.
            for _ in 0..2 {
                kafka.compact();
                if kafka.visible(&kafka.notes).any(|(key, value)| is_last(key.as_bytes(), value.as_bytes())) {
                    return;
                }
                kafka.settle(&client.id);
            }
            panic!("the reader waits for ever");
        })
    }

    /// The abort never arrives.
    fn hang_up(&mut self) {}
}

type Writer = Outbox<Protocol<Client>>;

fn open(kafka: &Shared, folder: &Path, saved: Option<Saved>) -> Result<Writer, Error> {
    let job = JobInfo { checkpoint_folder: Some(folder.into()), ..durable(&ENDLESS) };
    let client = Client { kafka: Arc::clone(kafka), id: String::new(), epoch: 0, transaction: 0 };
    Outbox::open(Protocol::new(client), Retry::new("write to", "it", hours(1), &job), &job, saved)
}

/// Each record is a chunk.
fn checkpoint(writer: &mut Writer, records: impl IntoIterator<Item = u32>) -> Option<Saved> {
    for record in records {
        let written = writer.write(|chunk| {
            *chunk = vec![0; CHUNK_BYTES];
            chunk[..4].copy_from_slice(&record.to_le_bytes());
            Ok(())
        });
        written.unwrap();
    }
    let prepared = writer.prepare().unwrap();
    prepared.sync.map_or(Ok(()), |sync| sync()).unwrap();
    prepared.saved
}

/// Runs a job until it ends, again after each crash, and says how many requests that took.
fn run(mishaps: &[(usize, Mishap)]) -> usize {
    // The second checkpoint has no output, and the third needs two transactions.
    const ENDS: [u32; 4] = [1, 1, 4, 5];
    let folder = tempfile::tempdir().unwrap();
    let kafka =
        Arc::new(Mutex::new(Kafka { mishaps: mishaps.iter().copied().collect(), ..Kafka::default() }));
    let (mut saved, mut done) = (None, 0_usize);
    let covered = |done: usize| done.checked_sub(1).map_or(0, |last| ENDS[last]);
    loop {
        let outcome = open(&kafka, folder.path(), saved.clone()).and_then(|mut writer| {
            while let Some(&end) = ENDS.get(done) {
                saved = checkpoint(&mut writer, covered(done)..end);
                done += 1;
                writer.commit()?;
            }
            Ok(())
        });
        let output = kafka.lock().output();
        let is_a_prefix = output.iter().copied().eq(0..output.len() as u32);
        assert!(is_a_prefix && output.len() as u32 <= covered(done), "{output:?} after {mishaps:?}");
        match outcome {
            Ok(()) => break,
            Err(error) => assert!(error.to_string().ends_with("crashed"), "{error} after {mishaps:?}"),
        }
    }
    let kafka = &mut *kafka.lock();
    kafka.settle("");
    assert_eq!(kafka.output(), [0, 1, 2, 3, 4], "after {mishaps:?}");
    kafka.steps
}

const MISHAPS: [Mishap; 4] = [Mishap::CrashBefore, Mishap::CrashAfter, Mishap::Lost, Mishap::Unanswered];

#[test]
fn a_mishap_at_any_step_loses_and_repeats_nothing() {
    let steps = run(&[]);
    assert!(steps > 20);
    for step in 1..=steps {
        MISHAPS.into_iter().for_each(|mishap| _ = run(&[(step, mishap)]));
    }
}

#[test]
fn neither_does_another_at_any_step_of_the_recovery() {
    let mut random = fastrand::Rng::with_seed(1);
    for first in 1..=run(&[]) {
        for second in first + 1..=first + 10 {
            run(&[first, second].map(|step| (step, MISHAPS[random.usize(..4)])));
        }
    }
}

#[test]
fn a_writer_that_was_thought_dead_is_fenced() {
    let (folder, kafka) = (tempfile::tempdir().unwrap(), Shared::default());
    let mut zombie = open(&kafka, folder.path(), None).unwrap();
    checkpoint(&mut zombie, [0]);
    zombie.commit().unwrap();
    let saved = checkpoint(&mut zombie, [1]);
    let mut successor = open(&kafka, folder.path(), saved.clone()).unwrap();
    assert!(zombie.commit().unwrap_err().to_string().ends_with("fenced"));
    checkpoint(&mut successor, [2]);
    successor.commit().unwrap();

    let error = open(&kafka, folder.path(), saved).err().unwrap();
    assert!(error.kind() == ErrorKind::Checkpoint && error.to_string().contains("an old one"), "{error}");
    assert_eq!(kafka.lock().output(), [0, 1, 2]);
}
