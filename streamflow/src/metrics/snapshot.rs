//! A job's figures at one moment, as plain data.

use crate::time::{Interval, Timestamp};
use std::time::Duration;

/// A job's figures between two rounds. Its lists are empty until the job has started.
///
/// ```
/// use streamflow::prelude::*;
///
/// let job = pipeline! { source(["a", "b", "a"]).key_by(|word| *word).count().name("words").discard() };
/// let metrics = job.metrics();
/// job.run()?;
/// assert_eq!(metrics.snapshot().step("words").unwrap().keys, Some(2));
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// How far the job is in its life.
    pub phase: Phase,
    /// The time since it started.
    pub elapsed: Duration,
    /// How much of that went on rounds of records. An open job does not time its pushes.
    pub busy: Duration,
    /// How much of `busy` went on rounds that ran every stage as one loop, which no stage can be charged for.
    pub busy_fused: Duration,
    /// How much of the time had work for several threads. More threads would shorten only that.
    pub busy_shared: Duration,
    /// All zero in a job without checkpoints.
    pub checkpoints: CheckpointMetrics,
    /// One for each `source(..)`.
    pub sources: Vec<SourceMetrics>,
    /// In the order of [`explain`](crate::Job::explain).
    pub stages: Vec<StageMetrics>,
    /// Every step, each after its inputs.
    pub steps: Vec<StepMetrics>,
}

impl Snapshot {
    /// The step that was given this `name`.
    pub fn step(&self, name: &str) -> Option<&StepMetrics> {
        self.steps.iter().find(|step| step.name == Some(name))
    }

    /// How much of the input has been read, from 0 to 1, if every source can tell.
    pub fn progress(&self) -> Option<f64> {
        let sum: f64 = self.sources.iter().map(|source| source.progress).sum::<Option<_>>()?;
        (!self.sources.is_empty()).then(|| sum / self.sources.len() as f64)
    }
}

/// How far a job is in its life.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It has not been run yet.
    #[default]
    Created,
    /// It is reading its sources, or waiting for them.
    Running,
    /// Its input ended, or was drained.
    Finished,
    /// It was stopped with its windows open.
    Stopped,
    /// It was cancelled, or its handle was dropped.
    Cancelled,
    /// It failed with this message.
    Failed(String),
}

impl Phase {
    /// Whether the job is over, so that its figures are final.
    pub fn has_ended(&self) -> bool {
        !matches!(self, Self::Created | Self::Running)
    }

    /// The phase as one lowercase word, such as `running`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Stopped => "stopped",
            Self::Cancelled => "cancelled",
            Self::Failed(_) => "failed",
        }
    }
}

/// The figures of a job's checkpoints, since it started or resumed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CheckpointMetrics {
    /// How many have been begun.
    pub taken: u64,
    /// How much state the last one had to write.
    pub last_bytes: u64,
    /// How long the job stood still for it.
    pub last_pause: Duration,
}

impl CheckpointMetrics {
    #[cfg(any(feature = "metrics", feature = "status"))]
    pub(super) fn if_any(&self, figure: f64) -> Option<f64> {
        (self.taken > 0).then_some(figure)
    }
}

/// The figures of one `source(..)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceMetrics {
    /// Its index in [`Snapshot::steps`].
    pub step: usize,
    /// How many records it has given, bad ones included.
    pub records: u64,
    /// How much of it has been read, from 0 to 1, if it can tell.
    pub progress: Option<f64>,
    /// Its parts. A source that declares none has one without a name.
    pub splits: Vec<SplitMetrics>,
}

/// The figures of one part of a source, such as a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitMetrics {
    /// The name that the source gave it. It can hold any text.
    pub name: String,
    /// How many records it has given.
    pub records: u64,
    /// Its own watermark, once it has one.
    pub watermark: Option<Timestamp>,
    /// Whether more is to be read.
    pub status: SplitStatus,
}

/// Whether a split has more to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitStatus {
    /// It has records that have not been read.
    Backlog,
    /// It has had nothing to read since this time.
    Quiet(Timestamp),
    /// It has ended.
    Finished,
}

/// The figures of one stage: steps that share a loop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageMetrics {
    /// How it runs, such as "in parallel by key, after an exchange".
    pub description: &'static str,
    /// How many records it has had from sources and earlier stages.
    pub records_in: u64,
    /// How many it has given to later stages and to its sinks.
    pub records_out: u64,
    /// How long it has run in rounds that went stage by stage. See also [`Snapshot::busy_fused`].
    pub busy: Duration,
}

/// The figures of one step. Those that do not apply to it are `None`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepMetrics {
    /// The method that was called, such as `sum`.
    pub operation: &'static str,
    /// What `.name(..)` called it.
    pub name: Option<&'static str>,
    /// How errors call it, such as `` `sum` at src/main.rs:12 ``.
    pub label: &'static str,
    /// Its index in [`Snapshot::stages`].
    pub stage: usize,
    /// The indexes in [`Snapshot::steps`] of the steps that it reads.
    pub inputs: Vec<usize>,
    /// The index of the step whose records come back to it, if it is an `iterate`.
    pub feedback: Option<usize>,
    /// What else [`explain`](crate::Job::explain) says of it, such as that it has a combiner.
    pub notes: &'static [&'static str],
    /// How many records it has had. Steps that are fused with the one before them do not count.
    pub records_in: Option<u64>,
    /// How many records it has sent to its `with_errors` stream.
    pub bad_records: Option<u64>,
    /// How many late records it has dropped.
    pub late_records: Option<u64>,
    /// How many keys hold state, or how many async calls are unfinished.
    ///
    /// Counting state takes time, so this and `timers` are refreshed only as often as costs 1% of it.
    pub keys: Option<u64>,
    /// How many timers are set. Each key's open window counts as one, and so does each unmatched record of a
    /// `left_join`. Sliding windows without a modifier count once for each key.
    pub timers: Option<u64>,
    /// Its watermark, once it has one. At the end of input that is [`Timestamp::MAX`].
    pub watermark: Option<Timestamp>,
    /// The watermark that it next has work at.
    pub awaits_watermark: Option<Timestamp>,
    /// The processing time that it next has work at.
    pub awaits_clock: Option<Timestamp>,
    /// What keeps its watermark from rising.
    pub held_by: Option<Hold>,
}

/// What keeps a watermark where it is. A `source` is an index in [`Snapshot::sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hold {
    /// No `watermark` step comes between this source and the step, so it waits for the source to end.
    EndOf {
        /// The source.
        source: usize,
    },
    /// This split is the furthest behind.
    Split {
        /// The source.
        source: usize,
        /// An index in the source's `splits`.
        split: usize,
        /// The delay of the `watermark` step.
        delay: Interval,
    },
    /// The watermark waits for calls of this async step, which began before it.
    Calls {
        /// An index in [`Snapshot::steps`].
        step: usize,
    },
}
