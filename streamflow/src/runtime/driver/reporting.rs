//! Gathers a job's figures into a [`Snapshot`], and decides how often that is worth doing.

use super::{Driver, Program, State};
use crate::blame;
use crate::error::Flow;
use crate::metrics::{CheckpointMetrics, Hold, Observer, Phase, Snapshot};
use crate::metrics::{SourceMetrics, SplitMetrics, SplitStatus, StageMetrics, StepMetrics};
use crate::operator::{END, NO_TIME};
use crate::runtime::plan::{Counter, StepPlan};
use crate::runtime::round::Task;
use crate::source::{Status, Supply, Wake};
use crate::time::Timestamp;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(100);
/// How much longer than the last report took, the next one waits. A job may have very many splits.
const REPORT_PAUSE: u32 = 10;
/// How much longer than counting the state took, it is left uncounted.
const CENSUS_PAUSE: u32 = 100;

pub(super) struct Reporter {
    observers: Vec<Box<dyn Observer>>,
    is_watched: bool,
    phase: Phase,
    started: Instant,
    busy: Duration,
    busy_fused: Duration,
    checkpoints: CheckpointMetrics,
    /// When the figures, and the counts of state among them, may next be published.
    next_report: Instant,
    next_census: Instant,
    has_changed: bool,
    is_census_stale: bool,
}

impl Reporter {
    pub(super) fn new(observers: Vec<Box<dyn Observer>>, are_metrics_shared: bool) -> Self {
        let now = Instant::now();
        Self {
            is_watched: are_metrics_shared || !observers.is_empty(),
            observers,
            phase: Phase::Created,
            started: now,
            busy: Duration::ZERO,
            busy_fused: Duration::ZERO,
            checkpoints: CheckpointMetrics::default(),
            next_report: now,
            next_census: now,
            has_changed: false,
            is_census_stale: false,
        }
    }

    pub(super) fn is_watched(&self) -> bool {
        self.is_watched
    }

    pub(super) fn phase(&self) -> &Phase {
        &self.phase
    }

    pub(super) fn note_change(&mut self) {
        self.has_changed = true;
    }

    pub(super) fn note_round(&mut self, time: Duration, is_fused: bool) {
        self.note_change();
        self.busy += time;
        self.busy_fused += if is_fused { time } else { Duration::ZERO };
    }

    pub(super) fn note_checkpoint(&mut self, last_bytes: u64, last_pause: Duration) {
        self.note_change();
        self.checkpoints = CheckpointMetrics { taken: self.checkpoints.taken + 1, last_bytes, last_pause };
    }

    fn due(&self) -> Option<Instant> {
        let census = self.is_census_stale.then(|| self.next_report.max(self.next_census));
        self.has_changed.then_some(self.next_report).or(census).filter(|_| self.is_watched)
    }

    pub(super) fn wake_on(&self, wake: &mut Wake<'_>) {
        if let Some(due) = self.due() {
            wake.after(due.saturating_duration_since(Instant::now()));
        }
    }
}

impl Drop for State {
    /// An open job or an inner chain can be dropped while it runs.
    fn drop(&mut self) {
        if self.reporter.phase == Phase::Running && self.reporter.is_watched {
            let last = Snapshot { phase: Phase::Cancelled, ..self.round.metrics.snapshot() };
            self.round.metrics.publish(last.clone());
            let _ = blame::catch(|| {
                self.reporter.observers.iter_mut().for_each(|observer| observer.update(&last));
                Ok(())
            });
        }
    }
}

fn time(millis: i64) -> Option<Timestamp> {
    (millis != NO_TIME).then(|| Timestamp::from_millis(millis))
}

fn deadline(millis: i64) -> Option<Timestamp> {
    (millis != END).then(|| Timestamp::from_millis(millis))
}

impl Driver<dyn Program + '_> {
    pub(super) fn start_observers(&mut self) -> Flow {
        let State { reporter, round, .. } = &mut self.job;
        reporter.observers.iter_mut().try_for_each(|observer| observer.start(&round.metrics))
    }

    /// Moves on to the next phase of the job's life, and says so.
    pub(super) fn enter(&mut self, phase: Phase) -> Flow {
        let (elapsed, threads) = (self.job.reporter.started.elapsed(), self.job.round.partitions);
        match &phase {
            Phase::Running => tracing::info!(threads, steps = self.plan().steps.len(), "the job has started"),
            Phase::Failed(cause) => tracing::error!(cause, ?elapsed, "the job has failed"),
            how => tracing::info!(?how, ?elapsed, "the job has ended"),
        }
        self.job.reporter.phase = phase;
        if self.job.reporter.is_watched {
            self.report(true)?;
            // The first read may find the sources quiet, which no round would tell.
            self.job.reporter.has_changed = self.job.reporter.phase == Phase::Running;
        }
        Ok(())
    }

    pub(super) fn report_if_due(&mut self) -> Flow {
        let Some(due) = self.job.reporter.due() else { return Ok(()) };
        let now = Instant::now();
        if now >= due { self.report(now >= self.job.reporter.next_census) } else { Ok(()) }
    }

    /// The figures as of now, which are also published.
    pub(crate) fn snapshot(&mut self) -> Snapshot {
        let _in_the_phase = (self.resume(), self.guarded(|driver| driver.report(true)));
        self.job.round.metrics.snapshot()
    }

    fn report(&mut self, counts_state: bool) -> Flow {
        let start = Instant::now();
        // After a failure, state may be half changed, or may never have been made.
        if !matches!(self.job.reporter.phase, Phase::Failed(_) | Phase::Cancelled) {
            self.perform(Task::Report { counts_state })?;
        }
        let (counted, snapshot) = (Instant::now(), self.gather());
        let State { reporter, round, .. } = &mut self.job;
        (reporter.has_changed, reporter.is_census_stale) = (false, !counts_state);
        if counts_state {
            reporter.next_census = counted + (counted - start) * CENSUS_PAUSE;
        }
        round.metrics.publish(snapshot.clone());
        blame::watch("an observer", || {
            reporter.observers.iter_mut().for_each(|observer| observer.update(&snapshot))
        });
        reporter.next_report = Instant::now() + INTERVAL.max(counted.elapsed() * REPORT_PAUSE);
        Ok(())
    }

    fn gather(&self) -> Snapshot {
        let State { round, pools, reporter, .. } = &self.job;
        let plan = round.plan;
        let mut steps: Vec<_> = plan.steps.iter().map(blank).collect();
        let mut stages: Vec<_> = (plan.stages.iter().enumerate())
            .map(|(index, kind)| StageMetrics {
                description: kind.description(),
                records_in: 0,
                records_out: 0,
                busy: round.stages.busy(index),
            })
            .collect();
        let sources: Vec<_> = (0..plan.sources.len()).map(|source| self.source_metrics(source)).collect();
        for source in &sources {
            steps[source.step].records_in = Some(source.records);
            stages[plan.steps[source.step].stage].records_in += source.records;
        }
        for (counter, count) in plan.counters.iter().zip(pools.counts()) {
            match *counter {
                Counter::Errors { step } => steps[step].bad_records = Some(count),
                Counter::Edge { from, to, is_to_a_sink } => {
                    *steps[to].records_in.get_or_insert(0) += count;
                    let (from, to) = (plan.steps[from].stage, plan.steps[to].stage);
                    stages[from].records_out += if from == to { 0 } else { count };
                    stages[to].records_in += if from == to { 0 } else { count };
                    stages[to].records_out += if is_to_a_sink { count } else { 0 };
                }
            }
        }
        for report in &round.reports {
            let step = &mut steps[report.step];
            (step.keys, step.timers) =
                report.census.map(|census| (census.keys as u64, census.timers as u64)).unzip();
            (step.late_records, step.watermark) = (report.late, time(report.watermark));
            (step.awaits_watermark, step.awaits_clock) =
                (deadline(report.deadlines[0]), deadline(report.deadlines[1]));
            step.held_by =
                report.slowest_clock.filter(|_| report.watermark != END).and_then(|clock| self.hold(clock));
        }
        let Reporter { busy, busy_fused, .. } = *reporter;
        let (phase, elapsed) = (reporter.phase.clone(), reporter.started.elapsed());
        Snapshot {
            phase,
            elapsed,
            busy,
            busy_fused,
            busy_shared: round.crew.time_shared(),
            checkpoints: reporter.checkpoints,
            sources,
            stages,
            steps,
        }
    }

    fn source_metrics(&self, source: usize) -> SourceMetrics {
        let clocks = &self.job.round.clocks;
        let splits: Vec<_> = (self.job.splits[source].all.iter().enumerate())
            .map(|(index, split)| SplitMetrics {
                name: split.name.clone(),
                records: split.records_read,
                watermark: clocks
                    .iter()
                    .filter_map(|clock| clock.level_of_split(source, index))
                    .min()
                    .and_then(time),
                status: match split.supply {
                    Supply::Backlog => SplitStatus::Backlog,
                    Supply::CaughtUp { since } => SplitStatus::Quiet(Timestamp::from_millis(since)),
                    Supply::Finished => SplitStatus::Finished,
                },
            })
            .collect();
        let step = self.plan().sources[source].node;
        let records =
            splits.iter().map(|split| split.records).sum::<u64>() + self.job.splits[source].retired_records;
        SourceMetrics { step, records, progress: self.progress_of(source), splits }
    }

    fn progress_of(&self, source: usize) -> Option<f64> {
        match &self.plan().sources[source].relay {
            Some(relay) => mean(relay.sources.iter().map(|&source| self.progress_of(source))),
            None if self.job.standings[source].status == Status::End && self.job.shutdown.is_none() => {
                Some(1.0)
            }
            None => self.program.inlets().get(source).progress().map(|share| share.clamp(0.0, 1.0)),
        }
    }

    pub(crate) fn progress(&self) -> Option<f64> {
        mean((0..self.plan().sources.len()).map(|source| self.progress_of(source)))
    }

    fn hold(&self, clock: usize) -> Option<Hold> {
        let (plan, round) = (self.plan(), &self.job.round);
        if let Some((source, _)) = plan.relay_of(clock) {
            let step = plan.steps[plan.sources[source].node].inputs[0];
            let before = round.reports.iter().find(|report| report.step == step)?;
            let is_busy = self.is_busy(source);
            return if is_busy { Some(Hold::Calls { step }) } else { self.hold(before.slowest_clock?) };
        }
        match clock.checked_sub(plan.sources.len()) {
            None => Some(Hold::EndOf { source: clock }),
            Some(index) => round.clocks[index].hold_up(),
        }
    }
}

fn mean(shares: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = shares.len() as f64;
    shares.sum::<Option<f64>>().map(|sum| sum / count)
}

fn blank(step: &StepPlan) -> StepMetrics {
    StepMetrics {
        operation: step.operation,
        name: step.name,
        label: step.label,
        stage: step.stage,
        inputs: step.inputs.to_vec(),
        feedback: step.feedback,
        notes: step.notes,
        records_in: None,
        bad_records: None,
        late_records: None,
        keys: None,
        timers: None,
        watermark: None,
        awaits_watermark: None,
        awaits_clock: None,
        held_by: None,
    }
}
