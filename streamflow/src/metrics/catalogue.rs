//! The name, help text and labels of every metric, for the `metrics` crate and the status page alike.
//!
//! Times that add up are gauges, since the `metrics` crate's counters hold only whole numbers.
//! Everything is numbered from 1, as in `explain`.

use super::{Hold, Phase, Snapshot, SourceMetrics, SplitMetrics, SplitStatus, StageMetrics, StepMetrics};
use crate::time::Timestamp;

/// One metric, with a series for each subject that it applies to.
pub(super) struct Family {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    read: Read,
}

enum Read {
    Phases,
    Job(fn(&Snapshot) -> Option<f64>),
    Source(fn(&SourceMetrics) -> Option<f64>),
    Split(fn(&SplitMetrics) -> Option<f64>),
    Stage(fn(&StageMetrics) -> Option<f64>),
    Step(fn(&StepMetrics) -> Option<f64>),
}

/// What a series is about. It stays the same for the life of a job.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Job,
    Phase(&'static str),
    Source(usize),
    Split { source: usize, split: usize },
    Stage(usize),
    Step(usize),
}

pub(super) const FAMILIES: &[Family] = &[
    Family {
        name: "streamflow_job_phase",
        help: "1 for the phase that the job is in, and 0 for the others.",
        read: Read::Phases,
    },
    Family {
        name: "streamflow_job_elapsed_seconds",
        help: "Time since the job started.",
        read: Read::Job(|job| Some(job.elapsed.as_secs_f64())),
    },
    Family {
        name: "streamflow_job_busy_seconds",
        help: "Time spent on rounds of records.",
        read: Read::Job(|job| Some(job.busy.as_secs_f64())),
    },
    Family {
        name: "streamflow_job_busy_fused_seconds",
        help: "Time spent on rounds that ran every stage as one loop.",
        read: Read::Job(|job| Some(job.busy_fused.as_secs_f64())),
    },
    Family {
        name: "streamflow_job_busy_shared_seconds",
        help: "Time in which there was work for several threads.",
        read: Read::Job(|job| Some(job.busy_shared.as_secs_f64())),
    },
    Family {
        name: "streamflow_job_progress_ratio",
        help: "Share of the input that has been read.",
        read: Read::Job(Snapshot::progress),
    },
    Family {
        name: "streamflow_checkpoint_taken_total",
        help: "Checkpoints that have been begun.",
        read: Read::Job(|job| job.checkpoints.if_any(job.checkpoints.taken as f64)),
    },
    Family {
        name: "streamflow_checkpoint_last_bytes",
        help: "How much state the last checkpoint had to write.",
        read: Read::Job(|job| job.checkpoints.if_any(job.checkpoints.last_bytes as f64)),
    },
    Family {
        name: "streamflow_checkpoint_last_pause_seconds",
        help: "How long the job stood still for the last checkpoint.",
        read: Read::Job(|job| job.checkpoints.if_any(job.checkpoints.last_pause.as_secs_f64())),
    },
    Family {
        name: "streamflow_source_records_total",
        help: "Records that the source has given, bad ones included.",
        read: Read::Source(|source| Some(source.records as f64)),
    },
    Family {
        name: "streamflow_source_progress_ratio",
        help: "Share of the source that has been read.",
        read: Read::Source(|source| source.progress),
    },
    Family {
        name: "streamflow_split_records_total",
        help: "Records that the split has given.",
        read: Read::Split(|split| Some(split.records as f64)),
    },
    Family {
        name: "streamflow_split_watermark_timestamp_seconds",
        help: "The split's own watermark.",
        read: Read::Split(|split| split.watermark.map(seconds)),
    },
    Family {
        name: "streamflow_split_quiet_since_timestamp_seconds",
        help: "When the split ran out of records, while it is quiet.",
        read: Read::Split(|split| match split.status {
            SplitStatus::Quiet(since) => Some(seconds(since)),
            SplitStatus::Backlog | SplitStatus::Finished => None,
        }),
    },
    Family {
        name: "streamflow_split_finished",
        help: "1 once the split has ended.",
        read: Read::Split(|split| Some(f64::from(split.status == SplitStatus::Finished))),
    },
    Family {
        name: "streamflow_stage_records_in_total",
        help: "Records that the stage has had from sources and earlier stages.",
        read: Read::Stage(|stage| Some(stage.records_in as f64)),
    },
    Family {
        name: "streamflow_stage_records_out_total",
        help: "Records that the stage has given to later stages and its sinks.",
        read: Read::Stage(|stage| Some(stage.records_out as f64)),
    },
    Family {
        name: "streamflow_stage_busy_seconds",
        help: "Time that the stage has run in rounds that went stage by stage.",
        read: Read::Stage(|stage| Some(stage.busy.as_secs_f64())),
    },
    Family {
        name: "streamflow_step_records_in_total",
        help: "Records that the step has had.",
        read: Read::Step(|step| Some(step.records_in? as f64)),
    },
    Family {
        name: "streamflow_step_bad_records_total",
        help: "Records that the step has sent to its with_errors stream.",
        read: Read::Step(|step| Some(step.bad_records? as f64)),
    },
    Family {
        name: "streamflow_step_late_records_total",
        help: "Late records that the step has dropped.",
        read: Read::Step(|step| Some(step.late_records? as f64)),
    },
    Family {
        name: "streamflow_step_keys",
        help: "Keys that hold state, or async calls that are unfinished.",
        read: Read::Step(|step| Some(step.keys? as f64)),
    },
    Family {
        name: "streamflow_step_timers",
        help: "Timers that are set, and windows that are open.",
        read: Read::Step(|step| Some(step.timers? as f64)),
    },
    Family {
        name: "streamflow_step_watermark_timestamp_seconds",
        help: "The step's watermark.",
        read: Read::Step(|step| step.watermark.map(seconds)),
    },
    Family {
        name: "streamflow_step_awaited_watermark_timestamp_seconds",
        help: "The watermark that the step next has work at.",
        read: Read::Step(|step| step.awaits_watermark.map(seconds)),
    },
    Family {
        name: "streamflow_step_awaited_clock_timestamp_seconds",
        help: "The processing time that the step next has work at.",
        read: Read::Step(|step| step.awaits_clock.map(seconds)),
    },
    Family {
        name: "streamflow_step_held_by_source",
        help: "The number of the source that holds the step's watermark back.",
        read: Read::Step(|step| match step.held_by? {
            Hold::EndOf { source } | Hold::Split { source, .. } => Some((source + 1) as f64),
            Hold::Calls { .. } => None,
        }),
    },
    Family {
        name: "streamflow_step_held_by_split",
        help: "The number of the split of that source that is furthest behind.",
        read: Read::Step(|step| match step.held_by? {
            Hold::Split { split, .. } => Some((split + 1) as f64),
            Hold::EndOf { .. } | Hold::Calls { .. } => None,
        }),
    },
    Family {
        name: "streamflow_step_held_by_calls",
        help: "The number of the async step whose calls hold the step's watermark back.",
        read: Read::Step(|step| match step.held_by? {
            Hold::Calls { step } => Some((step + 1) as f64),
            Hold::EndOf { .. } | Hold::Split { .. } => None,
        }),
    },
];

impl Family {
    /// As Prometheus has it, the names of counters end in `_total`, and no others do.
    pub(super) fn is_counter(&self) -> bool {
        self.name.ends_with("_total")
    }

    /// Each subject's value, or `None` where it has none at the moment.
    pub(super) fn samples(&self, now: &Snapshot) -> Vec<(Subject, Option<f64>)> {
        use Phase::{Cancelled, Created, Failed, Finished, Running, Stopped};
        match self.read {
            Read::Phases => [Created, Running, Finished, Stopped, Cancelled, Failed(String::new())]
                .map(|phase| {
                    (Subject::Phase(phase.name()), Some(f64::from(phase.name() == now.phase.name())))
                })
                .into(),
            Read::Job(read) => vec![(Subject::Job, read(now))],
            Read::Source(read) => each(&now.sources, Subject::Source, read).collect(),
            Read::Split(read) => (now.sources.iter().enumerate())
                .flat_map(|(source, all)| {
                    each(&all.splits, move |split| Subject::Split { source, split }, read)
                })
                .collect(),
            Read::Stage(read) => each(&now.stages, Subject::Stage, read).collect(),
            Read::Step(read) => each(&now.steps, Subject::Step, read).collect(),
        }
    }
}

fn each<T>(
    items: &[T],
    subject: impl Fn(usize) -> Subject,
    read: fn(&T) -> Option<f64>,
) -> impl Iterator<Item = (Subject, Option<f64>)> {
    items.iter().enumerate().map(move |(index, item)| (subject(index), read(item)))
}

impl Subject {
    /// Names need not be unique, so each comes with a number that is.
    pub(super) fn labels(self, now: &Snapshot) -> Vec<(&'static str, String)> {
        let number = |index: usize| (index + 1).to_string();
        let name =
            |step: usize| ("name", now.steps[step].name.unwrap_or(now.steps[step].operation).to_owned());
        match self {
            Self::Job => Vec::new(),
            Self::Phase(phase) => vec![("phase", phase.to_owned())],
            Self::Source(source) => vec![("source", number(source)), name(now.sources[source].step)],
            Self::Split { source, split } => {
                let own = [
                    ("split", number(split)),
                    ("split_name", now.sources[source].splits[split].name.clone()),
                ];
                Self::Source(source).labels(now).into_iter().chain(own).collect()
            }
            Self::Stage(stage) => vec![("stage", number(stage))],
            Self::Step(step) => vec![("step", number(step)), name(step)],
        }
    }
}

fn seconds(time: Timestamp) -> f64 {
    if time == Timestamp::MAX { f64::INFINITY } else { time.as_millis() as f64 / 1000.0 }
}
