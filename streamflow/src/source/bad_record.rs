//! A piece of input that is not a record.

use crate::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;

/// Input that did not parse. It stops the job, unless `with_errors` routes it to a stream.
///
/// ```
/// use streamflow::source::BadRecord;
///
/// let bad = BadRecord::new("orders.csv", 7, b"ann,lots", "not a number").in_field("cents");
/// assert_eq!(bad.to_string(), "orders.csv, line 7, field `cents`: not a number");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadRecord(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Details {
    input: String,
    line: u64,
    /// What `line` counts.
    unit: Cow<'static, str>,
    /// The topic, partition and offset of a message.
    message: Option<(String, i32, i64)>,
    field: Option<String>,
    cause: String,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl BadRecord {
    /// Describes the `bytes` that start at `line` of `input`.
    #[cold]
    pub fn new(input: impl Into<String>, line: u64, bytes: &[u8], cause: impl fmt::Display) -> Self {
        let (input, cause) = (input.into(), cause.to_string());
        Self(Box::new(Details {
            input,
            line,
            unit: "line".into(),
            message: None,
            field: None,
            cause,
            bytes: bytes.to_vec(),
        }))
    }

    /// Names the field that is at fault.
    #[must_use]
    pub fn in_field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(field.into());
        self
    }

    /// Makes it about the message with the value `bytes`.
    #[cfg(feature = "kafka")]
    pub(crate) fn in_message(mut self, topic: &str, partition: i32, offset: i64, bytes: &[u8]) -> Self {
        let Details { input, line, message, bytes: own_bytes, .. } = &mut *self.0;
        (*input, *line) = (format!("topic {topic}, partition {partition}"), offset.unsigned_abs());
        (*message, *own_bytes) = (Some((topic.to_owned(), partition, offset)), bytes.to_vec());
        self.counting("offset")
    }

    #[allow(dead_code, reason = "it depends on the features")]
    pub(crate) fn counting(mut self, unit: &'static str) -> Self {
        self.0.unit = unit.into();
        self
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn add_lines(&mut self, lines: u64) {
        self.0.line += lines;
    }

    /// The topic, partition and offset of the record, if it is a Kafka message.
    pub fn message(&self) -> Option<(&str, i32, i64)> {
        self.0.message.as_ref().map(|(topic, partition, offset)| (topic.as_str(), *partition, *offset))
    }

    /// The path of the file, or the name of the other input that held the record.
    pub fn input(&self) -> &str {
        &self.0.input
    }

    /// The line that the record starts on, from 1, its row in the result of a query, or the offset of a message.
    pub fn line(&self) -> u64 {
        self.0.line
    }

    /// The field that is at fault, if it is just one.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The record as it was read, without its line ending.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} {}", self.input(), self.0.unit, self.line())?;
        if let Some(field) = self.field() {
            write!(f, ", field `{field}`")?;
        }
        write!(f, ": {}", self.cause())
    }
}

impl std::error::Error for BadRecord {}

impl From<BadRecord> for Error {
    fn from(bad: BadRecord) -> Self {
        Self::of(ErrorKind::BadRecord, bad)
    }
}
