//! Counters that a job keeps, and anyone may read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A job's counters. Take them with [`Job::metrics`](crate::Job::metrics) before it runs, and read
/// them from any thread, at any time. They are brought up to date after each round.
///
/// ```
/// use streamflow::prelude::*;
///
/// let job = pipeline! { source(0..10).discard() };
/// let metrics = job.metrics();
/// job.run()?;
/// assert_eq!(metrics.late_records_dropped(), 0);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Metrics(Arc<Counters>);

#[derive(Debug, Default)]
struct Counters {
    late: AtomicU64,
}

impl Metrics {
    /// How many records `Late::Drop` has dropped. One that two steps dropped counts twice.
    ///
    /// After a failure, it may include records that other threads had reached beyond the one that failed.
    pub fn late_records_dropped(&self) -> u64 {
        self.0.late.load(Relaxed)
    }

    pub(crate) fn count_late(&self, records: u64) {
        self.0.late.fetch_add(records, Relaxed);
    }
}
