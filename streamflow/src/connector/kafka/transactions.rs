//! The steps of the [protocol](super::protocol), as librdkafka takes them.

use super::cluster::{Cluster, Consumer, Detached, Link, Witness, code_of, is_lasting};
use super::native::{Handle, Haul, Queue};
use super::parcel::Parcel;
use super::protocol::Transactions;
use super::reader::fetcher;
use super::sender::Sender;
use crate::Error;
use crate::connector::retry::{Fault, Retry};
use crate::source::Wake;
use crate::source::bell::Bell;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::Producer as _;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

const CREATION_TIMEOUT: Duration = Duration::from_secs(5);
const ABORT_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Transactor {
    pub(super) cluster: Cluster,
    pub(super) topic: String,
    /// Its first partition holds the notes.
    pub(super) progress_topic: String,
    pub(super) retry: Retry,
    pub(super) session: Option<Session>,
}

pub(super) struct Session {
    sender: Sender,
    notes: Handle,
    is_in_transaction: bool,
}

impl Transactor {
    /// Less than the job's patience, so that an attempt can say what went wrong before that ends.
    fn timeout(&self) -> Duration {
        (self.retry.patience() / 2).clamp(Duration::from_secs(2), Duration::from_secs(20))
    }

    fn session(&mut self) -> &mut Session {
        self.session.as_mut().expect("a writer fences before anything else")
    }
}

impl Session {
    fn outcome(&self, step: &str, outcome: KafkaResult<()>) -> Result<(), Fault> {
        let producer = &self.sender.producer;
        outcome.map_err(|error| match error {
            KafkaError::Transaction(error) => {
                producer.listen();
                let cause = producer.witness().explain(format_args!("{step}: {error}"));
                let may_pass = !error.is_fatal() && !is_lasting(error.code());
                if may_pass { Fault::Transient(cause) } else { Fault::Fatal(cause) }
            }
            error => producer.fault(step, code_of(&error)),
        })
    }
}

impl Transactions for Transactor {
    /// Well within `transaction.timeout.ms`, even on a slow link.
    const MAX_BYTES: u64 = 32 << 20;

    fn topic(&self) -> &str {
        &self.topic
    }

    fn fence(&mut self, writer: &str) -> Result<(), Fault> {
        // The user's id is a prefix, for the sake of access rules. Only the writer's own name is sure to be unique.
        let prefix = self.cluster.property("transactional.id").map(|prefix| format!("{prefix}-"));
        let id = prefix.unwrap_or_default() + writer;
        let sender = Sender::new(&self.cluster, &self.topic, &self.retry, Some(&id))?;
        let notes =
            Handle::new(&sender.producer, &self.progress_topic).map_err(|code| self.retry.error(code))?;
        let fenced = sender.producer.init_transactions(self.timeout());
        self.session.insert(Session { sender, notes, is_in_transaction: false }).outcome("fencing", fenced)
    }

    fn begin(&mut self) -> Result<(), Fault> {
        let session = self.session();
        session.is_in_transaction = true;
        session.outcome("beginning a transaction", session.sender.producer.begin_transaction())
    }

    fn send(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        self.session().sender.send_all(chunk)
    }

    fn note(&mut self, key: &str, value: &str) -> Result<(), Fault> {
        let Session { sender, notes, .. } = self.session();
        // So that a server without isolation could repeat output, but not lose it.
        sender.flush()?;
        sender.send_to(notes, Some(0), &Parcel::of(key, value))
    }

    fn commit(&mut self) -> Result<(), Fault> {
        let (timeout, session) = (self.timeout(), self.session());
        session.sender.flush()?;
        session.outcome("committing a transaction", session.sender.producer.commit_transaction(timeout))?;
        session.is_in_transaction = false;
        Ok(())
    }

    fn read_notes(&mut self, mut is_last: impl FnMut(&[u8], &[u8]) -> bool) -> Result<(), Fault> {
        let (mut cluster, name, timeout) = (self.cluster.clone(), &self.progress_topic, self.timeout());
        // The first would show notes that were aborted, and the second skip some.
        cluster.properties.insert("isolation.level".to_owned(), "read_committed".to_owned());
        cluster.properties.insert("auto.offset.reset".to_owned(), "error".to_owned());
        let (reader, bell) = (Detached::new(fetcher(&cluster, 1, true)?), Arc::new(Bell::default()));
        let fault = |code| reader.fault(format_args!("reading topic `{name}`"), code);
        let (low, _) = reader.fetch_watermarks(name, 0, timeout).map_err(|error| fault(code_of(&error)))?;
        let handle = Arc::new(Handle::new(&reader, name).map_err(fault)?);
        let (mut queue, mut haul) = (Queue::start(&handle, 0, low, &bell).map_err(fault)?, Haul::default());
        let mut heard = Instant::now();
        loop {
            bell.silence();
            match queue.peek().map(|next| (next.is_event(), next.code())) {
                Some((true, Code::PartitionEOF)) => queue.skip(),
                Some((true, code)) => return Err(fault(code)),
                Some((false, _)) => {
                    queue.take_while(&mut haul, |_| true);
                    let mut notes = haul.messages().iter();
                    if notes
                        .any(|note| is_last(note.key().unwrap_or_default(), note.value().unwrap_or_default()))
                    {
                        return Ok(());
                    }
                    heard = Instant::now();
                }
                None if heard.elapsed() < timeout => {
                    sleep_until_rung(&bell, timeout - heard.elapsed().min(timeout))
                }
                None => {
                    reader.listen();
                    let cause =
                        format!("topic `{name}` is held up, perhaps by an open transaction of another job");
                    return Err(Fault::Transient(reader.witness().explain(cause)));
                }
            }
        }
    }

    fn hang_up(&mut self) {
        if let Some(session) = self.session.take().filter(|session| session.is_in_transaction) {
            // Readers would otherwise wait for the next run, or for the transaction to time out.
            let _ = session.sender.producer.abort_transaction(ABORT_TIMEOUT);
        }
    }
}

fn sleep_until_rung(bell: &Bell, limit: Duration) {
    let mut wake = Wake::default();
    bell.wake_on(&mut wake);
    wake.after(limit);
    wake.wait();
}

/// Creates the topic for notes, unless it exists. It is compacted, so a writer's last note never expires.
pub(super) fn create_progress_topic(cluster: &Cluster, name: &str, retry: &Retry) -> Result<(), Error> {
    // Unlike a producer, a consumer does not create what it asks about.
    let asker: Arc<Detached<Consumer>> = Detached::new(fetcher(cluster, 1, true)?);
    let exists = asker.persist(retry, true, |timeout| {
        let mut missed = None;
        let count = asker.partition_count(name, timeout, &mut missed);
        if missed.is_some() { Ok(false) } else { count.map(|_| true) }
    })?;
    if exists {
        return Ok(());
    }
    let admin: AdminClient<Witness> = cluster.client(cluster.config(&[]).remove("transactional.id"))?;
    // Only closed segments are compacted, and every start reads the rest.
    let topic = NewTopic::new(name, 1, TopicReplication::Fixed(-1))
        .set("cleanup.policy", "compact")
        .set("segment.ms", "14400000");
    let options = AdminOptions::new().request_timeout(Some(CREATION_TIMEOUT));
    let (mut creation, bell) =
        (std::pin::pin!(admin.create_topics([&topic], &options)), Arc::new(Bell::default()));
    let outcome = loop {
        bell.silence();
        match creation.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::clone(&bell)))) {
            Poll::Ready(outcome) => break outcome,
            Poll::Pending => sleep_until_rung(&bell, CREATION_TIMEOUT),
        }
    };
    let refusal =
        outcome.map_or_else(|error| Some(code_of(&error)), |mut all| all.pop()?.err().map(|(_, code)| code));
    if let Some(code) = refusal.filter(|&code| code != Code::TopicAlreadyExists) {
        tracing::warn!(
            "cannot create Kafka topic `{name}`, which should have `cleanup.policy=compact`: {code}"
        );
    }
    Ok(())
}
