//! Decides when an output goes on to its next part.
//!
//! That is only ever just before a record, so no part is empty, and where a part ends by size depends
//! on nothing but the records.

use super::Place;
use super::file::File;
use super::place::{Layout, Named, Output, Store};
use crate::Error;
use crate::sink::JobInfo;
use crate::time::Interval;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

/// The limits of one part. The default has none.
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

/// A place that keeps files by name, and so can [roll](Place::roll_at_size) and be [partitioned](Place::partitioned).
pub trait Stored: Output {}

/// The place that [`roll_at_size`](Place::roll_at_size) and [`roll_every`](Place::roll_every) make of a file.
#[derive(Clone, Debug)]
pub struct Parts<P = File> {
    place: P,
    roll: Roll,
}

/// A place that can be given limits.
pub trait Rolls {
    type Rolled;

    fn rolled(self, limit: impl FnOnce(&mut Roll)) -> Self::Rolled;
}

impl<P: Stored> Rolls for P {
    type Rolled = Parts<P>;

    fn rolled(self, limit: impl FnOnce(&mut Roll)) -> Parts<P> {
        Parts { place: self, roll: Roll::default() }.rolled(limit)
    }
}

impl<P> Rolls for Parts<P> {
    type Rolled = Self;

    fn rolled(mut self, limit: impl FnOnce(&mut Roll)) -> Self {
        limit(&mut self.roll);
        self
    }
}

impl<P: Rolls> Place<P> {
    /// Writes numbered parts in place of one file, ending each with the record that brings it to `bytes`
    /// before any compression.
    ///
    /// The parts of `totals.csv` are `totals-0000000000.csv`, `totals-0000000001.csv` and so on. Parts that
    /// are there already are kept, and the numbers go on after them.
    ///
    /// ```
    /// let totals = streamflow::connector::file("totals.csv").roll_at_size(64 << 20);
    /// ```
    pub fn roll_at_size(self, bytes: u64) -> Place<P::Rolled> {
        Place(self.0.rolled(|roll| roll.size = Some(bytes)))
    }

    /// Writes [numbered parts](Self::roll_at_size), starting the next with the first record that comes
    /// `age` or more after the start of the last, by the clock.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let log = file("alerts.log").roll_every(hours(1)).roll_at_size(1 << 30).lines();
    /// ```
    pub fn roll_every(self, age: impl Into<Interval>) -> Place<P::Rolled> {
        Place(self.0.rolled(|roll| roll.age = Some(age.into())))
    }
}

impl<P: Named> Named for Parts<P> {
    fn name(&self) -> String {
        self.place.name()
    }
}

impl<P: Output> Output for Parts<P> {
    fn file_name(&self) -> &OsStr {
        self.place.file_name()
    }

    fn roll(&self) -> Option<Roll> {
        Some(self.roll)
    }

    fn can_append(&self) -> bool {
        self.place.can_append()
    }

    fn store(&self, job: &JobInfo, layout: Layout) -> io::Result<Option<Box<dyn Store>>> {
        self.place.store(job, layout)
    }
}
