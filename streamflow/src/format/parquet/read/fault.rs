//! Why a row does not fit the record type.

use super::cell::Cell;
use crate::source::BadRecord;
use serde::{Deserialize, de};
use std::fmt;

#[derive(Debug)]
pub(super) struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: Cause,
    /// Such as `.items[1].id`.
    path: String,
}

#[derive(Debug)]
pub(super) enum Cause {
    Null,
    Missing(&'static str),
    /// A null was offered that will be left out the next time.
    Retry,
    Other(String),
}

impl Fault {
    #[cold]
    pub(super) fn of(cause: Cause) -> Self {
        Self(Box::new(Details { cause, path: String::new() }))
    }

    /// The cause, if it lies with the value itself and not with a part of it.
    pub(super) fn own_cause(&self) -> Option<&Cause> {
        self.0.path.is_empty().then_some(&self.0.cause)
    }

    pub(super) fn asks_for_retry(&self) -> bool {
        matches!(self.0.cause, Cause::Retry)
    }

    #[cold]
    pub(super) fn in_column(mut self, name: &str) -> Self {
        self.0.path.insert_str(0, &format!(".{name}"));
        self
    }

    #[cold]
    pub(super) fn in_element(mut self, index: usize) -> Self {
        self.0.path.insert_str(0, &format!("[{index}]"));
        self
    }

    /// Its bytes are the columns that were read of the `row`, as JSON.
    #[cold]
    pub(super) fn into_bad_record(self, file: &str, number: u64, row: Cell<'_, '_>) -> BadRecord {
        let json = serde_json::Value::deserialize(row).map(|row| row.to_string()).unwrap_or_default();
        let bad = BadRecord::new(file, number, json.as_bytes(), &self).counting("row");
        match self.0.path.strip_prefix('.').unwrap_or(&self.0.path) {
            "" => bad,
            field => bad.in_field(field),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Cause::Null | Cause::Retry => f.write_str("it is null; an `Option` allows that"),
            Cause::Missing(name) => write!(f, "there is no column for the field `{name}`"),
            Cause::Other(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    #[cold]
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::of(Cause::Other(cause.to_string()))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::of(Cause::Missing(name))
    }
}
