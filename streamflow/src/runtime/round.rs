//! What the driver asks of a job's code, and what it lends it for that.

use super::buffer::Pool;
use super::crew::Crew;
use super::morsel::{Cause, Morsel};
use super::plan::Plan;
use crate::error::{Error, Flow};
use crate::key::Seed;
use crate::metrics::Metrics;
use crate::operator::END;
use crate::source::Origin;
use crate::time::clock::{Clock, Crest, Gauge, Tide};
use crate::time::watermark::{Late, Watermark};
use crossbeam::utils::CachePadded;

#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Check the arguments and make the state. Nothing is open yet.
    Check,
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
}

/// Which method of [`Sink`](crate::sink::Sink) to call.
#[derive(Clone, Copy, Debug)]
pub enum SinkTask {
    Open,
    Flush,
    Finish,
    Commit,
}

pub struct Round {
    pub task: Task,
    pub(crate) plan: &'static Plan,
    /// The clock when the round began, in epoch milliseconds. It never goes back.
    pub(crate) now: i64,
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
    pub(super) crew: Crew,
}

/// The buffers of each worker, which outlive the rounds.
pub struct Pools(pub(super) Vec<CachePadded<Pool>>);

impl Round {
    pub(crate) fn new(
        plan: &'static Plan,
        is_bounded: Vec<bool>,
        partitions: usize,
        metrics: Metrics,
    ) -> Self {
        Self {
            task: Task::Check,
            plan,
            now: i64::MIN,
            alarm: END,
            is_bounded,
            clocks: Vec::new(),
            morsels: Vec::new(),
            yielded: 0,
            combines: false,
            has_long_morsels: false,
            partitions,
            threads: 1,
            seed: Seed::random(),
            metrics,
            crew: Crew::new(partitions),
        }
    }

    #[inline]
    pub fn seed(&self) -> Seed {
        self.seed.clone()
    }

    /// Sets up the next `watermark` of the plan, if this is the round for that.
    #[inline]
    pub fn declare_watermark(&mut self, settings: impl FnOnce() -> Watermark) -> Flow {
        if let Task::Check = self.task {
            let plan = &self.plan.watermarks[self.clocks.len()];
            let id = self.plan.sources.len() + self.clocks.len();
            let settings = settings().checked().map_err(|error| error.in_step(plan.step))?;
            self.clocks.push(Clock::new(id, plan, settings));
        }
        Ok(())
    }

    /// Starts measuring a morsel against a clock. [`keep`](Self::keep) ends that.
    pub fn gauge(&mut self, clock: usize, morsel: usize) -> Gauge {
        self.clocks[clock - self.plan.sources.len()].gauge(self.morsels[morsel].first, self.now)
    }

    pub fn keep(&mut self, gauge: Gauge) {
        self.clocks[gauge.clock() - self.plan.sources.len()].keep(&gauge);
    }

    /// Finds the records of a morsel that might move a clock, without knowing the morsels before it.
    pub fn crest(&self, clock: usize) -> Crest {
        self.clocks[clock - self.plan.sources.len()].crest(self.now)
    }

    /// Whether this round may end some step's input.
    pub(crate) fn is_closing(&self) -> bool {
        matches!(self.task, Task::Advance(tide) | Task::Stage { tide: Some(tide), .. } if tide.is_end())
    }

    /// Dropping a record needs the consent of every watermark that it came through.
    pub(crate) fn late_policy(&self, clocks: &[usize]) -> Late {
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
        match clocks.iter().find(|&&clock| self.is_bounded.get(clock) == Some(&false)) {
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
    pub(crate) fn new(workers: usize) -> Self {
        Self((0..workers).map(|_| CachePadded::default()).collect())
    }
}
