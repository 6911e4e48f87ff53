//! A job's life: check, open, rounds until every source has ended, finish, commit.
//!
//! Only [`Driver::new`] is generic. The rest works on `dyn Program`, so it is compiled once for all jobs.

#[cfg(feature = "cluster")]
mod member;
mod pushing;
mod reading;
mod reporting;
mod restoring;
mod saving;
mod settings;
mod turns;
mod waiting;

pub use settings::Settings;
#[cfg(feature = "settings")]
pub(crate) use settings::checked_threads;

use super::crew::Crew;
use super::inlet::Inlets;
use super::pacer::{Pacer, Pacing};
use super::plan::{Plan, SourcePlan};
use super::round::{Pools, Round, SinkTask, Task};
use crate::blame;
use crate::control::{OwnControl, cancelled};
use crate::error::{ClosedPipe, Error, ErrorKind, Flow};
use crate::job::durable::Policy;
use crate::job::{Control, Job, Shutdown};
use crate::metrics::Phase;
use crate::operator::END;
use crate::operator::keeping::Keep;
use crate::sink::Claims;
use crate::source::{Origin, Splits, Status};
use crate::time::Timestamp;
use pushing::Pushing;
use reporting::Reporter;
use saving::Checkpoints;
use settings::cpus;
use std::time::Instant;
use turns::Standing;

/// A job's sources and code.
pub trait Program {
    #[doc(hidden)]
    fn plan(&self) -> &'static Plan;
    #[doc(hidden)]
    fn inlets(&self) -> &dyn Inlets;
    #[doc(hidden)]
    fn inlets_mut(&mut self) -> &mut dyn Inlets;
    #[doc(hidden)]
    fn perform(&mut self, round: &mut Round, pools: &Pools) -> Flow;
    /// Visits nothing unless the job has checkpoints.
    #[doc(hidden)]
    fn each_state(&mut self, visit: &mut dyn FnMut(&mut dyn Keep) -> Flow) -> Flow;
}

/// It ends a job as a failure would, so that no checkpoint covers what was not read, but is not reported as one.
fn is_a_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<ClosedPipe>().is_some()
}

pub struct Driver<P: ?Sized> {
    job: State,
    pub(crate) program: P,
}

/// All of a driver but its program.
struct State {
    round: Round,
    pools: Pools,
    splits: Vec<Splits>,
    standings: Vec<Standing>,
    pacers: Vec<Pacer>,
    /// When the sinks were last flushed, if they are open.
    flushed_at: Option<Instant>,
    was_wait_brief: bool,
    control: OwnControl,
    /// The last wish that has been acted on.
    shutdown: Option<Shutdown>,
    #[cfg(feature = "signal")]
    ctrl_c: Option<(crate::job::signal::Listener, Shutdown)>,
    reporter: Reporter,
    pushing: Pushing,
    /// The first until the job is opened, and the second from then on.
    policy: Policy,
    checkpoints: Option<Checkpoints>,
    /// Whether it is the source of another job, whose sinks it knows nothing of.
    is_inner: bool,
    /// The first until the job has joined a cluster of several processes, and the second from then on.
    #[cfg(feature = "cluster")]
    cluster: Option<crate::cluster::Cluster>,
    #[cfg(feature = "cluster")]
    member: Option<Box<member::Member>>,
    /// In such a cluster, for each step, whether it is on another process alone. Otherwise it is empty.
    is_elsewhere: Vec<bool>,
}

impl<J: Job> Driver<J> {
    pub(crate) fn new(mut program: J) -> Result<Self, Error> {
        let settings = std::mem::take(program.settings_mut());
        Ok(Self { job: State::new(&program, settings)?, program })
    }

    pub(crate) fn erased(&mut self) -> &mut Driver<dyn Program + '_> {
        self
    }

    pub(crate) fn erased_ref(&self) -> &Driver<dyn Program + '_> {
        self
    }
}

impl State {
    fn new(program: &dyn Program, settings: Settings) -> Result<Self, Error> {
        let (plan, parallelism) = (program.plan(), settings.checked_parallelism()?);
        // Fewer threads than asked for may be faster: with more than the CPUs, only closures that block gain.
        let mut threads = vec![parallelism.min(cpus()), parallelism, 1];
        threads.dedup();
        let pacer = |source: &SourcePlan| {
            let pacing = Pacing { is_pinned: source.is_cut && parallelism > 1, ..settings.pacing };
            Pacer::new(pacing, if source.is_serial { &[] } else { &threads })
        };
        let mut is_bounded = Vec::new();
        for (index, source) in plan.sources.iter().enumerate() {
            is_bounded.push(match &source.relay {
                Some(relay) => relay.sources.iter().all(|&source| is_bounded[source]),
                None => program.inlets().get(index).is_bounded(),
            });
        }
        let now = settings.manual_clock.unwrap_or_else(Timestamp::now).as_millis();
        let standings = (plan.sources.iter().zip(&is_bounded))
            .map(|(source, &is_bounded)| Standing::new(is_bounded, source.is_preloaded, now))
            .collect();
        let reporter = Reporter::new(settings.observers, settings.metrics.is_shared());
        let mut round = Round::new(plan, is_bounded, Crew::new(parallelism, settings.pool), settings.metrics);
        (round.now, round.has_manual_clock) = (now, settings.manual_clock.is_some());
        match settings.checkpoints.schedule {
            Some(_) => round.shapes = Some(Default::default()),
            None => settings.control.refuse_savepoints(),
        }
        round.is_now_behind = round.has_manual_clock;
        round.watch = settings.control.watch();
        round.claims = settings.claims.unwrap_or_else(Claims::new);
        round.claims.add_ends(plan.ends());
        Ok(Self {
            round,
            pools: Pools::new(parallelism, plan),
            splits: plan.sources.iter().map(|_| Splits::default()).collect(),
            standings,
            pacers: plan.sources.iter().map(pacer).collect(),
            flushed_at: None,
            was_wait_brief: false,
            control: settings.control,
            shutdown: None,
            #[cfg(feature = "signal")]
            ctrl_c: match settings.on_ctrl_c {
                Some(shutdown) => Some((crate::job::signal::Listener::new()?, shutdown)),
                None => None,
            },
            reporter,
            pushing: Pushing::default(),
            policy: settings.checkpoints,
            checkpoints: None,
            is_inner: false,
            #[cfg(feature = "cluster")]
            cluster: settings.cluster.filter(|cluster| cluster.hosts.len() > 1),
            #[cfg(feature = "cluster")]
            member: None,
            is_elsewhere: Vec::new(),
        })
    }
}

impl Driver<dyn Program + '_> {
    /// Checks the job, and opens its sources and sinks.
    pub(crate) fn start(&mut self) -> Flow {
        self.guarded(|driver| {
            if let Some(&(source, _)) = driver.inputs().first() {
                let problem = "records can be pushed into an `input` only after `.open()`; to feed a job that is \
                               run or spawned, read a channel";
                return Err(Error::setup(problem).in_step(driver.plan().sources[source].step));
            }
            #[cfg(feature = "cluster")]
            if let Some(cluster) = driver.job.cluster.take() {
                return driver.join(cluster);
            }
            driver.open()
        })
    }

    /// Runs a job that has been started to its end.
    pub(crate) fn run(&mut self) -> Flow {
        let _current = self.job.control.enter();
        let flow = self.guarded(|driver| {
            #[cfg(feature = "cluster")]
            if driver.is_in_a_cluster() {
                return driver.run_as_member();
            }
            driver.run_rounds()?;
            driver.finish()
        });
        flow.or_else(|error| if is_a_closed_pipe(&error) { Ok(()) } else { Err(error) })
    }

    /// Gives each source that is ready one turn at the time `now`, and finishes the job if that was the last.
    pub(crate) fn poll(&mut self, now: i64) -> Result<Status, Error> {
        self.job.round.now = self.job.round.now.max(now);
        self.job.is_inner = true;
        self.guarded(|driver| {
            let status = driver.sweep()?;
            match status {
                Status::More => {}
                Status::Quiet => driver.flush()?,
                Status::End => driver.finish()?,
            }
            Ok(status)
        })
    }

    pub(crate) fn control(&self) -> &Control {
        &self.job.control
    }

    fn plan(&self) -> &'static Plan {
        self.job.round.plan
    }

    fn is_in_a_cluster(&self) -> bool {
        cfg!(feature = "cluster") && !self.job.is_elsewhere.is_empty()
    }

    fn is_elsewhere(&self, step: usize) -> bool {
        self.job.is_elsewhere.get(step) == Some(&true)
    }

    fn guarded<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R, Error>) -> Result<R, Error> {
        blame::catch(|| work(self)).map_err(|error| self.fail(error))
    }

    fn open(&mut self) -> Flow {
        self.perform(Task::Check)?;
        self.resume_from_checkpoint()?;
        self.start_observers()?;
        for index in 0..self.job.splits.len() {
            self.open_source(index)?;
            let (round, splits) = (&mut self.job.round, &mut self.job.splits[index]);
            if splits.all.is_empty() {
                splits.add_sole("");
            }
            round.clocks.iter_mut().for_each(|clock| clock.hold(index, splits));
        }
        self.perform(Task::Sinks(SinkTask::Open))?;
        self.job.flushed_at = Some(Instant::now());
        if self.job.checkpoints.is_some() {
            let sources = 0..self.job.splits.len();
            sources.clone().for_each(|source| self.restore_splits(source));
            // Steps with several clocks have kept only the lowest.
            sources.into_iter().try_for_each(|source| self.review(source))?;
        }
        self.enter(Phase::Running)
    }

    fn open_source(&mut self, index: usize) -> Flow {
        let (round, splits) = (&self.job.round, &mut self.job.splits[index]);
        splits.now = round.now;
        splits.is_timed = round.clocks.iter().any(|clock| clock.level_of(index).is_some());
        let inlet = self.program.inlets_mut().get_mut(index);
        blame::attempt(round.plan.sources[index].step, || inlet.open(splits, &round.job_info()))
    }

    fn run_rounds(&mut self) -> Flow {
        loop {
            match self.sweep()? {
                Status::More => {}
                Status::Quiet => self.wait()?,
                Status::End => return Ok(()),
            }
        }
    }

    fn finish(&mut self) -> Flow {
        let is_stopped = self.job.shutdown == Some(Shutdown::Stop);
        self.complete_checkpoint()?;
        self.job.flushed_at = None;
        if self.job.checkpoints.is_none() {
            self.perform(Task::Sinks(SinkTask::Finish))?;
            self.perform(Task::Sinks(SinkTask::Commit))?;
            let has_dropped_results = is_stopped && self.plan().holds_records();
            if !self.job.is_inner && !has_dropped_results {
                self.commit_sources()?;
            }
        } else if is_stopped {
            self.save()?;
        } else {
            self.perform(Task::Sinks(SinkTask::Finish))?;
            self.checkpoint_now()?;
        }
        self.end(if is_stopped { Phase::Stopped } else { Phase::Finished });
        Ok(())
    }

    /// The outcome is settled by now, so an observer that panics does not change it.
    fn end(&mut self, phase: Phase) {
        self.job.checkpoints = None;
        self.job.control.refuse_savepoints();
        if !self.job.reporter.phase().has_ended() {
            let _ = blame::catch(|| self.enter(phase));
        }
    }

    /// Passes on what came before the failure, and puts its places into words.
    #[cold]
    fn fail(&mut self, mut error: Error) -> Error {
        if self.job.control.wish() == Some(Shutdown::Cancel) {
            error = cancelled();
        }
        if self.job.flushed_at.is_some() {
            // Whatever happens from here on must never be part of a checkpoint.
            let had_checkpoints = self.job.checkpoints.take().is_some();
            if !had_checkpoints && !matches!(error.kind(), ErrorKind::Panic | ErrorKind::Cancelled) {
                // Those calls are for earlier records, so a failure among them is the first.
                error = blame::catch(|| self.finish_earlier_calls(error.step())).err().unwrap_or(error);
            }
            // The first failure is the cause, and any other follows from it. This round also hands in late counts.
            let _ = blame::catch(|| self.perform(Task::Sinks(SinkTask::Flush)));
        }
        let error = error.describe_origins(|Origin { source, split, number }| {
            let name = &self.job.splits[source as usize].all[split.index()].name;
            self.describe(source as usize, name, number)
        });
        #[cfg(feature = "cluster")]
        self.job.member.take().into_iter().for_each(|member| member.mesh.fail(&error));
        let phase = match error.kind() {
            ErrorKind::Cancelled => Phase::Cancelled,
            _ if is_a_closed_pipe(&error) && self.job.pushing.is_unused() => Phase::Stopped,
            _ => Phase::Failed(error.to_string()),
        };
        self.end(phase);
        error
    }

    fn describe(&self, source: usize, split: &str, number: u64) -> String {
        let place = self.program.inlets().get(source).describe(split, number);
        match self.plan().sources {
            [_] => place,
            several => format!("{place} ({})", several[source].step),
        }
    }

    /// The job has done something that its metrics and its last checkpoint do not show.
    fn note_change(&mut self) {
        self.job.reporter.note_change();
        self.job.checkpoints.iter_mut().for_each(Checkpoints::note_change);
    }

    #[inline]
    fn perform(&mut self, task: Task) -> Flow {
        let State { round, pools, .. } = &mut self.job;
        (round.task, round.alarm, round.combines) = (task, END, false);
        self.program.perform(round, pools)
    }

    fn flush(&mut self) -> Flow {
        self.job.flushed_at = Some(Instant::now());
        let plan = self.plan();
        if plan.needs_flushing {
            self.perform(Task::Sinks(SinkTask::Flush))?;
        }
        // A `sink` need not have published what it has flushed.
        let is_settled = self.job.checkpoints.is_none() && plan.sinks.is_empty() && !plan.holds_records();
        if is_settled && !self.job.is_inner && !self.is_in_a_cluster() {
            self.commit_sources()
        } else {
            Ok(())
        }
    }
}
