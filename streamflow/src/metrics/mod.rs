//! What a running job is doing.
//!
//! A job counts in local variables, adds those up after each batch, and publishes a [`Snapshot`] ten times a
//! second for as long as anyone is looking.

#[cfg(any(feature = "metrics", feature = "status"))]
mod catalogue;
mod diagnosis;
#[cfg(feature = "progress")]
pub(crate) mod progress;
#[cfg(feature = "metrics")]
pub(crate) mod recording;
mod snapshot;
#[cfg(feature = "status")]
pub(crate) mod status;

pub use snapshot::{
    CheckpointMetrics, Hold, Phase, Snapshot, SourceMetrics, SplitMetrics, SplitStatus, StageMetrics,
    StepMetrics,
};
#[cfg(feature = "status")]
pub use status::{StatusAddress, StatusPage};

use crate::Error;
use parking_lot::Mutex;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A job's counters. Take them with [`Job::metrics`](crate::Job::metrics) before it runs, and read
/// them from any thread, at any time.
///
/// ```
/// use streamflow::prelude::*;
///
/// let job = pipeline! { source(0..10).filter(|n| n % 2 == 0).discard() };
/// let metrics = job.metrics();
/// job.run()?;
/// let stage = &metrics.snapshot().stages[0];
/// assert_eq!((stage.records_in, stage.records_out), (10, 5));
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Metrics(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    late: AtomicU64,
    /// Those of the job that this one is a source of.
    outer: Option<Metrics>,
    latest: Mutex<Snapshot>,
}

impl Metrics {
    /// The latest figures, which are final once the job has ended. Between rounds they are at most 100 ms old,
    /// unless publishing them that often would take a tenth of the job's time.
    pub fn snapshot(&self) -> Snapshot {
        self.0.latest.lock().clone()
    }

    /// How many records `Late::Drop` has dropped, as of the last round. One that two steps dropped counts twice.
    ///
    /// After a failure, it may include records that other threads had reached beyond the one that failed.
    pub fn late_records_dropped(&self) -> u64 {
        self.0.late.load(Relaxed)
    }

    pub(crate) fn count_late(&self, records: u64) {
        self.0.late.fetch_add(records, Relaxed);
        self.0.outer.iter().for_each(|outer| outer.count_late(records));
    }

    pub(crate) fn within(outer: Option<Self>) -> Self {
        Self(Arc::new(Shared { outer, ..Shared::default() }))
    }

    /// Whether anyone but the job can read them. If not, nobody ever will.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(crate) fn publish(&self, snapshot: Snapshot) {
        *self.0.latest.lock() = snapshot;
    }
}

/// Something that is shown a job's metrics while it runs, for [`Job::observe`](crate::Job::observe).
///
/// It is called on the job's thread, between rounds, and dropped with the job. A closure is one.
///
/// ```
/// use streamflow::metrics::Snapshot;
/// use streamflow::prelude::*;
///
/// let job = pipeline! { source(0..10).discard() };
/// job.observe(|now: &Snapshot| eprintln!("{:?}: {} records", now.phase, now.sources[0].records)).run()?;
/// # Ok::<(), streamflow::Error>(())
/// ```
pub trait Observer: Any + Send {
    /// Comes before any source is opened. An error stops the job.
    fn start(&mut self, _metrics: &Metrics) -> Result<(), Error> {
        Ok(())
    }

    /// Comes when the job has started, up to ten times a second while it has work, and when it has ended.
    fn update(&mut self, snapshot: &Snapshot);
}

impl<F: FnMut(&Snapshot) + Send + 'static> Observer for F {
    fn update(&mut self, snapshot: &Snapshot) {
        self(snapshot);
    }
}
