//! Decides when an output goes on to its next part.
//!
//! That is only ever just before a record, so no part is empty, and where a part ends by size depends
//! on nothing but the records.

use crate::Error;
use crate::time::Interval;
use serde::{Deserialize, Serialize};
use std::time::{SystemTime, UNIX_EPOCH};

/// The limits of one part.
#[derive(Clone, Copy, Debug, Default)]
pub struct Roll {
    pub(super) size: Option<u64>,
    pub(super) age: Option<Interval>,
}

/// The part that is being written.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Part {
    /// How many bytes have left the buffer for it.
    pub(super) size: u64,
    /// In epoch milliseconds, since a part outlives the process that began it.
    begun: i64,
}

impl Part {
    pub(super) fn begin() -> Self {
        Self { size: 0, begun: now() }
    }
}

impl Roll {
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.size == Some(0) {
            Err(Error::setup("`roll_at_size` needs at least 1 byte"))
        } else if self.age.is_some_and(|age| age.as_millis() <= 0) {
            Err(Error::setup("`roll_every` needs at least 1 ms"))
        } else {
            Ok(())
        }
    }

    /// How many more bytes `part` takes. None, once it is too old.
    pub(super) fn room_in(&self, part: Part) -> u64 {
        if self.age.is_some_and(|age| now() - part.begun >= age.as_millis()) {
            return 0;
        }
        self.size.unwrap_or(u64::MAX).saturating_sub(part.size)
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
