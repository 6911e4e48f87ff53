//! What the driver asks of a job's code, and what it lends it for that.

use super::buffer::Pool;
use super::crew::Crew;
use super::morsel::{Cause, Morsel};
use super::plan::{Plan, Wiring};
use super::stages::Stages;
use super::streak::Streak;
use crate::checkpoint::Saved;
use crate::control::Watch;
use crate::error::{Error, Flow};
use crate::key::Seed;
use crate::metrics::Metrics;
use crate::operator::{Census, END, NO_TIME};
use crate::sink::{Claims, JobInfo, Prepared};
use crate::source::Origin;
use crate::time::clock::{Clock, Crest, Gauge, Tide};
use crate::time::watermark::{Late, Watermark};
use crossbeam::utils::CachePadded;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Check the arguments and make the state. Nothing is open yet.
    Check,
    /// Take in the rows that a checkpoint held.
    Restore,
    /// Leave all state in the partitions, for a checkpoint.
    Settle,
    /// Run one morsel as one loop.
    Fuse {
        source: usize,
        morsel: usize,
    },
    /// Run all the morsels in stages, and then the tide if there is one.
    Stage {
        source: usize,
        tide: Option<Tide>,
    },
    /// Fire what the tide makes due, on this thread.
    Advance(Tide),
    Sinks(SinkTask),
    #[cfg(feature = "cluster")]
    Cluster(super::remote::Duty),
    /// Bring the round's `reports` up to date.
    Report {
        counts_state: bool,
    },
}

/// Which method of [`Sink`](crate::sink::Sink) to call.
#[derive(Clone, Copy, Debug)]
pub enum SinkTask {
    Open,
    Flush,
    Prepare,
    Finish,
    Commit,
}

pub struct Round {
    pub task: Task,
    pub(crate) plan: &'static Plan,
    /// The clock when the round began, in epoch milliseconds. It never goes back.
    pub(crate) now: i64,
    /// Whether `now` may be far behind the real clock, since it is manual or is not read for every push.
    pub(crate) is_now_behind: bool,
    pub(crate) has_manual_clock: bool,
    /// Whether some step or watermark depends on processing time.
    pub(crate) reads_clock: bool,
    /// The source that was last read.
    pub(crate) source: usize,
    /// The earliest processing-time deadline of any step.
    pub(crate) alarm: i64,
    pub(crate) is_bounded: Vec<bool>,
    /// One for each `watermark`.
    pub(crate) clocks: Vec<Clock>,
    pub(crate) morsels: Vec<Morsel>,
    /// How many records the morsels became.
    pub(crate) yielded: u64,
    /// Whether some step combines records within a morsel, and so gains from long ones.
    pub(crate) combines: bool,
    /// Whether these morsels are as long as they will get.
    pub(crate) has_long_morsels: bool,
    pub(crate) partitions: usize,
    pub(crate) threads: usize,
    pub(crate) seed: Seed,
    pub(crate) metrics: Metrics,
    /// One for each step with state.
    pub(crate) reports: Vec<StepReport>,
    /// What the state of each step depends on, by its index in the plan. `None` in a job without checkpoints.
    pub(crate) shapes: Option<BTreeMap<usize, String>>,
    /// What the sinks are to be restored from, and what they have prepared, by the same indexes.
    pub(crate) sink_states: BTreeMap<usize, Saved>,
    pub(crate) prepared: Vec<(usize, Prepared)>,
    pub(super) watch: Watch,
    pub(super) claims: Claims,
    pub(super) checkpoint_folder: Option<std::path::PathBuf>,
    pub(super) stages: Stages,
    pub(super) streak: Streak,
    pub(super) crew: Crew,
    /// `None` unless the job runs on several processes.
    #[cfg(feature = "cluster")]
    pub(crate) depot: Option<Box<super::remote::Depot>>,
}

/// Where a step with state stands, for the metrics.
pub(crate) struct StepReport {
    pub(crate) step: usize,
    pub(crate) watermark: i64,
    pub(crate) slowest_clock: Option<usize>,
    /// In event time, and in processing time.
    pub(crate) deadlines: [i64; 2],
    pub(crate) late: Option<u64>,
    pub(crate) census: Option<Census>,
}

/// What outlives the rounds and is shared by their threads: each worker's buffers, and the job's counters.
pub struct Pools(pub(super) Vec<CachePadded<Pool>>, pub(super) Totals);

pub(super) struct Totals {
    /// One for each of the plan's counters.
    pub(super) counts: Box<[AtomicU64]>,
    /// Where the next dealer starts.
    pub(super) deals: AtomicU64,
}

impl Round {
    pub(super) fn new(plan: &'static Plan, is_bounded: Vec<bool>, crew: Crew, metrics: Metrics) -> Self {
        Self {
            task: Task::Check,
            plan,
            now: i64::MIN,
            is_now_behind: false,
            has_manual_clock: false,
            reads_clock: false,
            source: 0,
            alarm: END,
            is_bounded,
            clocks: Vec::new(),
            morsels: Vec::new(),
            yielded: 0,
            combines: false,
            has_long_morsels: false,
            partitions: crew.size(),
            threads: 1,
            seed: Seed::random(),
            metrics,
            reports: Vec::new(),
            shapes: None,
            sink_states: BTreeMap::new(),
            prepared: Vec::new(),
            watch: Watch::NONE,
            claims: Claims::NONE,
            checkpoint_folder: None,
            stages: Stages::new(plan.stages.len()),
            streak: Streak::default(),
            crew,
            #[cfg(feature = "cluster")]
            depot: None,
        }
    }

    #[inline]
    pub fn seed(&self) -> Seed {
        self.seed.clone()
    }

    pub(crate) fn job_info(&self) -> JobInfo {
        JobInfo {
            is_bounded: self.is_bounded.iter().all(|&is_bounded| is_bounded),
            has_checkpoints: self.shapes.is_some(),
            parallelism: self.partitions,
            pool: self.crew.borrowed(),
            metrics: Some(self.metrics.clone()),
            watch: self.watch.clone(),
            claims: self.claims.clone(),
            checkpoint_folder: self.checkpoint_folder.clone(),
        }
    }

    pub(crate) fn note_shape(&mut self, wiring: &Wiring, settings: impl FnOnce() -> String) {
        if let Some(shapes) = &mut self.shapes {
            let words = format!("{} {}", wiring.shape, settings());
            shapes.insert(wiring.node, Vec::from_iter(words.split_whitespace()).join(" "));
        }
    }

    /// Starts or resumes a stage of a staged round.
    pub fn enter_stage(&self, stage: usize) {
        self.stages.enter(stage);
    }

    /// How many threads the stage that is running may use.
    pub(super) fn threads(&self) -> usize {
        self.threads.min(self.stages.limit())
    }

    /// Applies a step's `parallelism` to its stage, if this is the round for that.
    #[inline]
    pub fn declare_limit(&mut self, step: &'static str, stage: usize, threads: &usize) -> Flow {
        match (self.task, threads) {
            (Task::Check, 0) => return Err(Error::setup("its parallelism must be at least 1").in_step(step)),
            (Task::Check, &threads) => self.stages.restrict(stage, threads),
            _ => {}
        }
        Ok(())
    }

    /// The report of the plan's `step`th step.
    pub(crate) fn report_of(&mut self, step: usize) -> &mut StepReport {
        let index = self.reports.iter().position(|report| report.step == step).unwrap_or_else(|| {
            let (watermark, deadlines) = (NO_TIME, [END; 2]);
            self.reports.push(StepReport {
                step,
                watermark,
                slowest_clock: None,
                deadlines,
                late: None,
                census: None,
            });
            self.reports.len() - 1
        });
        &mut self.reports[index]
    }

    /// Sets up the next `watermark` of the plan, if this is the round for that.
    #[inline]
    pub fn declare_watermark(&mut self, settings: impl FnOnce() -> Watermark) -> Flow {
        if let Task::Check = self.task {
            let plan = &self.plan.watermarks[self.clocks.len()];
            let id = self.plan.sources.len() + self.clocks.len();
            let settings = settings().checked().map_err(|error| error.in_step(plan.step))?;
            self.reads_clock |= settings.follows_the_clock();
            self.clocks.push(Clock::new(id, plan, settings));
        }
        Ok(())
    }

    /// Starts measuring a morsel against a clock. [`keep`](Self::keep) ends that.
    pub fn gauge(&mut self, clock: usize, morsel: usize) -> Gauge {
        self.clocks[clock - self.plan.sources.len()]
            .gauge(self.morsels[morsel].first, (self.now, self.is_now_behind))
    }

    pub fn keep(&mut self, gauge: Gauge) {
        self.clocks[gauge.clock() - self.plan.sources.len()].keep(&gauge);
    }

    /// Finds the records of a morsel that might move a clock, without knowing the morsels before it.
    pub fn crest(&self, clock: usize) -> Crest {
        self.clocks[clock - self.plan.sources.len()].crest((self.now, self.is_now_behind))
    }

    /// Whether this round may end some step's input.
    pub(crate) fn is_closing(&self) -> bool {
        matches!(self.task, Task::Advance(tide) | Task::Stage { tide: Some(tide), .. } if tide.is_end())
    }

    /// Dropping a record needs the consent of every watermark that it came through.
    pub(crate) fn late_policy(&self, clocks: &[usize]) -> Late {
        let clocks = self.plan.roots(clocks);
        let watermarks = clocks.iter().filter_map(|clock| clock.checked_sub(self.plan.sources.len()));
        let mut policies = watermarks.map(|index| self.clocks[index].policy()).peekable();
        if policies.peek().is_some() && policies.all(|policy| policy == Late::Drop) {
            Late::Drop
        } else {
            Late::Fail
        }
    }

    /// Refuses a step that would wait forever for one of `clocks`.
    pub(crate) fn require_progress(&self, clocks: &[usize]) -> Flow {
        match self.plan.roots(clocks).iter().find(|&&clock| self.is_bounded.get(clock) == Some(&false)) {
            None => Ok(()),
            Some(&source) => Err(Error::setup(format!(
                "it waits for event time, but {} has no end and no watermark, so it would wait forever; \
                 add `.watermark(delay, Late::Fail)` after the last `.event_time(..)`",
                self.plan.sources[source].step
            ))),
        }
    }

    pub(super) fn origin(&self, cause: Cause) -> Option<Origin> {
        Some(self.morsels.get(cause.morsel())?.first.plus(cause.offset()))
    }
}

impl Pools {
    pub(super) fn new(workers: usize, plan: &Plan) -> Self {
        let counters = plan.counters.iter().map(|_| AtomicU64::new(0));
        Self(
            (0..workers).map(|_| CachePadded::default()).collect(),
            Totals { counts: counters.collect(), deals: AtomicU64::new(0) },
        )
    }

    pub(super) fn each(&self) -> impl Iterator<Item = &Pool> {
        self.0.iter().map(|pool| &**pool)
    }

    pub(super) fn counts(&self) -> impl Iterator<Item = u64> {
        self.1.counts.iter().map(|count| count.load(Relaxed))
    }
}
