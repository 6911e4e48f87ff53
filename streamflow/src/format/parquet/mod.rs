//! Apache Parquet. The `parquet` crate codes pages and footers; this turns its columns into records and back.

mod read;
mod write;

pub(crate) use read::{Portion, Table};
pub(crate) use write::{TIMESTAMP, is_serializer};

use super::outline::Outline;
use super::{Format, Lines};
use serde::Deserialize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// The format of [`Place::parquet`](crate::connector::Place::parquet).
#[derive(Clone, Debug, Default)]
pub struct Parquet {
    record: Arc<Outline>,
}

impl Parquet {
    /// Learns the record type, whose fields tell which columns to read.
    pub(crate) fn expect<'de, T: Deserialize<'de>>(&mut self) {
        self.record = Arc::new(Outline::of::<T>());
    }
}

impl Format for Parquet {
    /// Never used: a file is read through its footer, and not cut as a stream is.
    type Framing = <Lines as Format>::Framing;
    type Encoder = write::RowGroups;

    fn framing(&self) -> Self::Framing {
        Lines.framing()
    }

    fn encoder(&self) -> Self::Encoder {
        write::RowGroups::default()
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Runs code of the `parquet` crate, which answers some damaged files with a panic.
fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|cause| {
            let wrappers = ["Parquet argument error: ", "Parquet error: ", "External: "];
            wrappers.iter().fold(cause.to_string(), |message, wrapper| message.replace(wrapper, ""))
        }),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            Err(message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it makes no sense").to_owned())
        }
    }
}
