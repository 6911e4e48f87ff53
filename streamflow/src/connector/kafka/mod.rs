//! Kafka topics as sources and sinks. It needs the feature `kafka`.
//!
//! ```no_run
//! use streamflow::prelude::*;
//!
//! #[derive(serde::Deserialize)]
//! struct Order<'a> { customer: &'a str, cents: i64 }
//!
//! pipeline! {
//!     source(kafka("localhost:9092", "orders").json::<Order<'_>>())
//!         .key_by(|order| order.customer)
//!         .sum(|order| order.cents)
//!         .sink(kafka("localhost:9092", "balances").json().messages())
//! }
//! .checkpoint("checkpoints", secs(5))
//! .run()?;
//! # Ok::<(), streamflow::Error>(())
//! ```

mod cluster;
mod formats;
mod message;
mod mirror;
#[cfg(test)]
mod model;
mod native;
mod parcel;
mod partition;
mod protocol;
mod reader;
mod scout;
mod sender;
mod sink;
mod source;
mod span;
mod topics;
mod transactions;

pub use formats::Bytes;
pub use message::{Headers, Message, Messages, Outgoing, Values};
pub use topics::{Topics, matching};

use crate::checkpoint::Saved;
use crate::format::{Csv, Json, Lines};
use crate::time::{Length, Timestamp};
use cluster::Cluster;
use formats::Codec;
use span::Point;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

/// Topics of the cluster that `brokers`, such as `"one:9092,two:9092"`, belong to. A sink writes to one.
///
/// Nothing is contacted until the job starts.
///
/// ```
/// use streamflow::prelude::*;
///
/// let log = kafka("localhost:9092", "log").group("alerts").start_at_latest().lines();
/// ```
pub fn kafka(brokers: impl Into<String>, topics: impl Into<Topics>) -> Kafka {
    Kafka {
        cluster: Cluster::new(brokers.into()),
        topics: topics.into(),
        start: Point::Earliest,
        end: None,
        discovery_interval: Duration::from_secs(5),
        is_at_least_once: false,
        progress_topic: None,
    }
}

/// What [`kafka()`] gives. Choosing a format makes it a source or a sink.
///
/// ```
/// use streamflow::prelude::*;
///
/// let orders = kafka("one:9093", "orders").property("sasl.password", "hunter2");
/// assert!(!format!("{orders:?}").contains("hunter2"));
/// ```
#[derive(Clone, Debug)]
#[must_use = "a place needs a format, such as `.lines()`, `.csv()` or `.json()`"]
pub struct Kafka {
    cluster: Cluster,
    topics: Topics,
    start: Point,
    end: Option<Point>,
    discovery_interval: Duration,
    is_at_least_once: bool,
    progress_topic: Option<String>,
}

impl Kafka {
    /// Sets one of librdkafka's properties, such as `security.protocol` or `compression.type`.
    pub fn property(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties([(name, value)])
    }

    /// Sets several, such as those of a configuration file.
    pub fn properties(
        mut self,
        all: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.cluster.properties.extend(all.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// How long the cluster may be out of reach before the job fails. The default is 30 seconds.
    pub fn retry_for(mut self, patience: impl Length) -> Self {
        self.cluster.patience = patience.into();
        self
    }

    /// Commits the offsets of finished work to this consumer group. The job still reads every partition itself.
    pub fn group(self, name: impl Into<String>) -> Self {
        self.property("group.id", name)
    }

    /// Reads only messages that come after the job has started. The default is to start at the earliest.
    ///
    /// A job that resumes from a checkpoint starts there, whatever it is told.
    pub fn start_at_latest(self) -> Self {
        Self { start: Point::Latest, ..self }
    }

    /// Starts each partition at its first message with this timestamp or a later one, or else at its end.
    pub fn start_at(self, time: Timestamp) -> Self {
        Self { start: Point::Time(time), ..self }
    }

    /// Starts at the offsets of the [`group`](Self::group), and at the earliest where it has none.
    pub fn start_at_group_offsets(self) -> Self {
        Self { start: Point::Group, ..self }
    }

    /// Makes the source bounded: it ends where the partitions did when the job first started.
    pub fn end_at_latest(self) -> Self {
        Self { end: Some(Point::Latest), ..self }
    }

    /// Makes the source bounded: each partition ends before its first message with this timestamp or a later
    /// one, or else as for [`end_at_latest`](Self::end_at_latest).
    pub fn end_at(self, time: Timestamp) -> Self {
        Self { end: Some(Point::Time(time)), ..self }
    }

    /// How often an endless source looks for new partitions and topics. The default is 5 seconds, and the
    /// least 10 ms.
    pub fn discover_every(self, interval: impl Length) -> Self {
        let millis = interval.into().as_millis().max(10).unsigned_abs();
        Self { discovery_interval: Duration::from_millis(millis), ..self }
    }

    /// Makes a sink send at once and without transactions, even if the job takes checkpoints. After a crash,
    /// it repeats what came after the last.
    pub fn at_least_once(self) -> Self {
        Self { is_at_least_once: true, ..self }
    }

    /// Names the compacted topic in which an exactly-once sink notes how far it has come. The default is the
    /// name of its own topic, followed by `-streamflow-progress`.
    pub fn progress_topic(self, name: impl Into<String>) -> Self {
        Self { progress_topic: Some(name.into()), ..self }
    }

    /// Reads each value as a `&str`, or writes `Display` records. No line ending is removed or added.
    pub fn lines(self) -> Topic<Lines> {
        Topic::new(self, Lines)
    }

    /// Reads or writes one JSON value a message. Name the record type to read; leave it out to write.
    pub fn json<T>(self) -> Topic<Json, T> {
        Topic::new(self, Json::default())
    }

    /// Reads or writes one CSV row a message, with no header: its cells are the record's fields, in order.
    /// Name the record type to read; leave it out to write.
    pub fn csv<T>(self) -> Topic<Csv, T> {
        Topic::new(self, Csv::default())
    }

    /// Reads each value as a `&[u8]`, or writes `AsRef<[u8]>` records, for formats such as Avro or Protobuf.
    pub fn bytes(self) -> Topic<Bytes> {
        Topic::new(self, Bytes)
    }
}

/// [`Kafka`] with a format: a source of `T`, or with `T` left out, a sink.
///
/// ```
/// use streamflow::connector::kafka::{Topic, kafka};
/// use streamflow::format::Json;
///
/// let prices: Topic<Json, f64> = kafka("localhost:9092", "prices").json();
/// ```
#[must_use = "a connector does nothing until it is given to `source(..)` or `.sink(..)`"]
pub struct Topic<F: Codec, T = (), S = Values> {
    format: F,
    reader: reader::Reader,
    /// What a sink is restored from, until it is opened.
    prepared: Option<Saved>,
    writer: Option<(sink::Writer, F::Encoder)>,
    record: PhantomData<fn() -> (T, S)>,
}

impl<F: Codec, T, S> fmt::Debug for Topic<F, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Topic").field(&self.reader.kafka).finish()
    }
}

impl<F: Codec, T, S> Topic<F, T, S> {
    fn new(kafka: Kafka, format: F) -> Self {
        Self { format, reader: reader::Reader::new(kafka), prepared: None, writer: None, record: PhantomData }
    }

    fn retyped<U, Z>(self) -> Topic<F, U, Z> {
        Topic::new(self.reader.kafka, self.format)
    }
}

impl<F: Codec, T> Topic<F, T> {
    /// Makes the records whole messages. A source gives [`Message`]s. A sink takes those, [`Outgoing`]s, or
    /// `(key, value)` pairs whose key is text or bytes.
    pub fn messages(self) -> Topic<F, T, Messages> {
        self.retyped()
    }
}
