//! Whole messages, for when the value is not enough.

use super::native::Fetched;
use crate::time::Timestamp;
use std::borrow::Cow;
use std::fmt;

/// The records of a [`Topic`](super::Topic) are the values of its messages.
#[derive(Clone, Copy, Debug)]
pub enum Values {}

/// The records of a [`Topic`](super::Topic) are whole [messages](super::Topic::messages).
#[derive(Clone, Copy, Debug)]
pub enum Messages {}

/// A message that has been read. It borrows from the fetch, so copy what is to be kept.
///
/// ```no_run
/// use streamflow::prelude::*;
///
/// pipeline! {
///     source(kafka("localhost:9092", "prices").json::<f64>().messages())
///         .filter(|message| message.value.is_none())
///         .for_each(|message| println!("{:?} was deleted at {}", message.key, message.timestamp))
/// }
/// .run()?;
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Message<'a, V> {
    /// The topic that it is in.
    pub topic: &'a str,
    /// The partition that it is in.
    pub partition: i32,
    /// Its place in that.
    pub offset: i64,
    /// When it was made, or when the broker took it, as the topic is configured. It is -1 ms if there is none.
    pub timestamp: Timestamp,
    /// Its key.
    pub key: Option<&'a [u8]>,
    /// Its headers.
    pub headers: Headers<'a>,
    /// `None` for a tombstone.
    pub value: Option<V>,
}

/// The headers of a [`Message`], in order. A name may repeat, and may have no value.
///
/// ```
/// fn is_traced(message: &streamflow::connector::kafka::Message<'_, &str>) -> bool {
///     message.headers.get("traceparent").is_some()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Headers<'a>(pub(super) &'a Fetched);

impl<'a> Headers<'a> {
    /// Each name with its value.
    pub fn iter(self) -> impl Iterator<Item = (Cow<'a, str>, Option<&'a [u8]>)> {
        self.raw().map(|(name, value)| (String::from_utf8_lossy(name), value))
    }

    /// The value of the last header of that `name`.
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        self.raw().filter(|(own, _)| *own == name.as_bytes()).last()?.1
    }

    pub(super) fn raw(self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> {
        (0..).map_while(move |index| self.0.header(index))
    }
}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A message to write, for a sink with [`messages`](super::Topic::messages).
///
/// ```
/// use streamflow::connector::kafka::Outgoing;
///
/// fn update(customer: &str, balance: i64) -> Outgoing<i64, &str> {
///     match balance {
///         0 => Outgoing::tombstone(customer),
///         _ => Outgoing::new(balance).key(customer).header("currency", "EUR"),
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a message is written by a sink"]
pub struct Outgoing<V, K = Vec<u8>> {
    pub(super) key: Option<K>,
    pub(super) value: Option<V>,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) headers: Vec<(Cow<'static, str>, Vec<u8>)>,
}

impl<V> Outgoing<V> {
    /// A message without a key.
    pub fn new(value: V) -> Self {
        Self { key: None, value: Some(value), timestamp: None, headers: Vec::new() }
    }
}

impl<V, K: AsRef<[u8]>> Outgoing<V, K> {
    /// A message without a value, which deletes `key` from a compacted topic.
    pub fn tombstone(key: K) -> Self {
        Self { key: Some(key), value: None, timestamp: None, headers: Vec::new() }
    }

    /// Sets the key, whose bytes choose the partition as they do for Java clients.
    pub fn key<New: AsRef<[u8]>>(self, key: New) -> Outgoing<V, New> {
        Outgoing { key: Some(key), value: self.value, timestamp: self.timestamp, headers: self.headers }
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the timestamp, which must be after the start of 1970. By default it is the time of sending.
    pub fn timestamp(self, time: Timestamp) -> Self {
        Self { timestamp: Some(time), ..self }
    }
}
