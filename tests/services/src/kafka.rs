//! librdkafka's mock cluster, on loopback, with a plain client to fill and read it.
//!
//! It keeps only the newest 5 MiB of a partition, and dies with its process.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use std::io::{self, Read};
use std::process::Command;
use std::sync::{RwLock, mpsc};
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(60);

/// A broker that goes down binds its port again, and aborts if a process that is starting has a copy of the socket.
static FORKS: RwLock<()> = RwLock::new(());

/// Keeps brokers from going down until `command` has printed something, which is discarded.
pub fn before_spawning(command: &mut Command) {
    let ((mut output, writer), (held, is_held)) = (io::pipe().unwrap(), mpsc::channel());
    command.stdout(writer);
    std::thread::spawn(move || {
        let guard = FORKS.read();
        held.send(()).unwrap();
        let _started_or_dead = output.read(&mut [0]);
        drop(guard);
        io::copy(&mut output, &mut io::sink())
    });
    is_held.recv().unwrap();
}

pub fn output_of(command: &mut Command) -> String {
    let _guard = FORKS.read();
    crate::output_of(command)
}

pub struct Mock {
    pub cluster: MockCluster<'static, DefaultProducerContext>,
    pub brokers: String,
}

impl Mock {
    /// Brokers 1 to 3, which lead the partitions of each topic in turn.
    pub fn with_topics(topics: &[(&str, i32)]) -> Self {
        let cluster = MockCluster::new(3).unwrap();
        let mock = Self { brokers: cluster.bootstrap_servers(), cluster };
        topics.iter().for_each(|&(topic, partitions)| mock.create(topic, partitions));
        mock
    }

    pub fn create(&self, topic: &str, partitions: i32) {
        self.cluster.create_topic(topic, partitions, 3).unwrap();
        for partition in 0..partitions {
            self.cluster.partition_leader(topic, partition, Some(1 + partition % 3)).unwrap();
        }
    }

    /// A test binary that does this must start its processes through [`output_of`] or [`before_spawning`].
    pub fn take_down(&self, broker: i32) {
        let _alone = FORKS.write().unwrap();
        self.cluster.broker_down(broker).unwrap();
    }

    pub fn go_down(&self) {
        (1..=3).for_each(|broker| self.take_down(broker));
    }

    pub fn come_up(&self) {
        (1..=3).for_each(|broker| self.cluster.broker_up(broker).unwrap());
    }

    /// Sends each value to its partition.
    pub fn fill(&self, topic: &str, values: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>) {
        let producer = producer(&self.brokers);
        for (partition, value) in values {
            let mut record = BaseRecord::<(), _>::to(topic).partition(partition).payload(value.as_ref());
            while let Err((_, refused)) = producer.send(record) {
                record = refused;
                producer.poll(Duration::from_millis(1));
            }
        }
        flush(&producer);
    }

    /// The offsets of `group` in the first `partitions` of `topic`.
    pub fn committed(&self, group: &str, topic: &str, partitions: i32) -> Vec<Option<i64>> {
        let consumer: BaseConsumer = config(&self.brokers).set("group.id", group).create().unwrap();
        let mut list = TopicPartitionList::new();
        list.add_partition_range(topic, 0, partitions - 1);
        let list = consumer.committed_offsets(list, TIMEOUT).unwrap();
        list.elements()
            .iter()
            .map(|element| element.offset().to_raw().filter(|&offset| offset >= 0))
            .collect()
    }
}

pub fn config(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set("reconnect.backoff.ms", "20");
    config
}

pub fn producer(brokers: &str) -> BaseProducer {
    config(brokers).set("delivery.report.only.error", "true").set("batch.size", "100000").create().unwrap()
}

pub fn flush(producer: &BaseProducer) {
    wait_until("messages are delivered", || {
        producer.poll(Duration::ZERO);
        producer.in_flight_count() == 0
    });
}

/// Every committed message of `topic`, by partition and offset.
pub fn contents(brokers: &str, topic: &str) -> Vec<OwnedMessage> {
    let mut config = config(brokers);
    config.set("group.id", "contents").set("enable.auto.commit", "false").set("enable.partition.eof", "true");
    let consumer: BaseConsumer = config.set("fetch.wait.max.ms", "10").create().unwrap();
    let mut open = consumer.fetch_metadata(Some(topic), TIMEOUT).unwrap().topics()[0].partitions().len();
    let mut list = TopicPartitionList::new();
    list.add_partition_range(topic, 0, open as i32 - 1);
    list.set_all_offsets(Offset::Beginning).unwrap();
    consumer.assign(&list).unwrap();
    let (mut messages, start) = (Vec::new(), Instant::now());
    while open > 0 {
        assert!(start.elapsed() < TIMEOUT, "{topic} cannot be read");
        match consumer.poll(Duration::from_millis(100)) {
            Some(Ok(message)) => messages.push(message.detach()),
            Some(Err(KafkaError::PartitionEOF(_))) => open -= 1,
            _ => {}
        }
    }
    messages.sort_by_key(|message| (message.partition(), message.offset()));
    messages
}

pub fn values(brokers: &str, topic: &str) -> Vec<String> {
    let text = |message: &OwnedMessage| String::from_utf8_lossy(message.payload().unwrap()).into_owned();
    contents(brokers, topic).iter().map(text).collect()
}

pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < TIMEOUT, "it never happens that {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
