//! A producer. librdkafka retries each message, in order and without repeating it, until the patience is spent.

use super::cluster::{Cluster, Detached, Link, Witness};
use super::native::{Handle, MAX_PRODUCED, Owner};
use super::parcel::{Parcel, unpack};
use crate::connector::retry::{Fault, GLANCE, Retry};
use crate::control::cancelled;
use crate::{Error, Shutdown};
use arrayvec::ArrayVec;
use rdkafka::client::{Client, ClientContext};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{BaseProducer, DeliveryResult, Producer as _, ProducerContext};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a job that has been stopped waits for a delivery.
const LAST_CHANCE: Duration = Duration::from_secs(3);
const QUEUE_KBYTES: usize = 64 << 10;

pub(super) type Producer = BaseProducer<Witness>;

impl ProducerContext for Witness {
    type DeliveryOpaque = ();

    fn delivery(&self, report: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = report {
            self.heard.lock().undelivered.get_or_insert(super::cluster::code_of(error));
        }
    }
}

impl Owner for Producer {
    fn client(&self) -> &Client<impl ClientContext> {
        rdkafka::producer::Producer::client(self)
    }
}

impl Link for Producer {
    fn witness(&self) -> &Witness {
        self.context()
    }

    fn listen(&self) {
        while self.has_events() {
            self.poll(Duration::ZERO);
        }
    }
}

/// The size of the longest message, and the property that sets it. One that the queue cannot hold would wait for ever.
pub(super) fn size_limit(cluster: &Cluster) -> (usize, &'static str) {
    let limit = |name, default, unit| {
        (cluster.property(name).and_then(|text| text.parse().ok()).unwrap_or(default) * unit, name)
    };
    limit("message.max.bytes", 1_000_000, 1).min(limit("queue.buffering.max.kbytes", QUEUE_KBYTES, 1024))
}

pub(super) struct Sender {
    topic: Handle,
    pub(super) producer: Arc<Detached<Producer>>,
    retry: Retry,
}

impl Sender {
    pub(super) fn new(
        cluster: &Cluster,
        topic: &str,
        retry: &Retry,
        transactional_id: Option<&str>,
    ) -> Result<Self, Error> {
        // A transaction may not outlive its own timeout, which is a minute.
        let most = Duration::from_secs(if transactional_id.is_some() { 30 } else { 24 * 3600 });
        let timeout = retry.patience().clamp(Duration::from_secs(1), most).as_millis();
        let acks = cluster.property("acks").or(cluster.property("request.required.acks"));
        let waits_for_all = matches!(acks, None | Some("all" | "-1"));
        let mut config = cluster.config(&[
            ("enable.idempotence", &waits_for_all),
            ("partitioner", &"murmur2_random"),
            ("delivery.report.only.error", &true),
            ("queue.buffering.max.kbytes", &QUEUE_KBYTES),
            ("message.timeout.ms|delivery.timeout.ms|transaction.timeout.ms", &timeout),
        ]);
        config.extend(transactional_id.map(|id| ("transactional.id".to_owned(), id.to_owned())));
        let producer = Detached::new(cluster.client(&config)?);
        let topic = Handle::new(&producer, topic).map_err(|code| retry.error(code))?;
        Ok(Self { topic, producer, retry: retry.clone() })
    }

    /// Waits until the cluster has `topic`, which it may create on being asked.
    pub(super) fn require(&self, topic: &str) -> Result<(), Error> {
        let mut missed = None;
        let count = |timeout| self.producer.partition_count(topic, timeout, &mut missed);
        self.producer.persist(&self.retry, true, count).map(drop)
    }

    /// Waits only while the producer's queue is full.
    pub(super) fn send_all(&self, chunk: &[u8]) -> Result<(), Fault> {
        let mut plain = ArrayVec::<_, MAX_PRODUCED>::new();
        for parcel in unpack(chunk) {
            if plain.is_full() || !parcel.is_plain() {
                self.send_plain(&plain)?;
                plain.clear();
            }
            if parcel.is_plain() {
                plain.push([parcel.key, parcel.value]);
            } else {
                self.send_to(&self.topic, None, &parcel)?;
            }
        }
        self.send_plain(&plain)
    }

    fn send_plain(&self, mut messages: &[[Option<&[u8]>; 2]]) -> Result<(), Fault> {
        let mut stopped = None;
        while !messages.is_empty()
            && let Err((taken, code)) = self.topic.produce_all(messages)
        {
            messages = &messages[taken..];
            self.make_room(code, &mut stopped)?;
        }
        Ok(())
    }

    pub(super) fn send_to(
        &self,
        topic: &Handle,
        partition: Option<i32>,
        parcel: &Parcel<'_>,
    ) -> Result<(), Fault> {
        let mut stopped = None;
        while let Err(code) =
            topic.produce(partition, parcel.timestamp, [parcel.key, parcel.value], parcel.headers())
        {
            self.make_room(code, &mut stopped)?;
        }
        Ok(())
    }

    /// Waits a moment if the `refusal` of a message is for a full queue, and otherwise fails.
    #[cold]
    fn make_room(&self, refusal: Code, stopped: &mut Option<Instant>) -> Result<(), Fault> {
        if refusal != Code::QueueFull {
            return self.check().and(Err(self.fault(refusal)));
        }
        self.producer.flush_for(Duration::from_millis(1));
        self.may_wait(stopped)
    }

    /// Waits until the brokers have every message so far.
    pub(super) fn flush(&self) -> Result<(), Fault> {
        let mut stopped = None;
        while !self.producer.flush_for(GLANCE) {
            self.may_wait(&mut stopped)?;
        }
        self.check()
    }

    /// Fails if any message so far was not delivered.
    pub(super) fn check(&self) -> Result<(), Fault> {
        self.producer.listen();
        let undelivered = self.producer.witness().heard.lock().undelivered;
        undelivered.map_or(Ok(()), |code| Err(self.fault(code)))
    }

    fn may_wait(&self, stopped: &mut Option<Instant>) -> Result<(), Fault> {
        self.check()?;
        match self.retry.wish() {
            Some(Shutdown::Cancel) => Err(cancelled().into()),
            Some(Shutdown::Stop) if stopped.get_or_insert_with(Instant::now).elapsed() > LAST_CHANCE => {
                Err(Fault::Fatal(
                    self.producer.witness().explain("the job was stopped before its output was delivered"),
                ))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn fault(&self, code: Code) -> Fault {
        let code = rdkafka::producer::Producer::client(&**self.producer)
            .fatal_error()
            .map_or(code, |(code, _)| code);
        self.producer.fault(format_args!("a message for topic `{}` was not delivered", self.topic.name), code)
    }
}
