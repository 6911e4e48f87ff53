//! A job's life: check, open, rounds until every source has ended, finish, commit.
//!
//! Nothing here is generic, so it is compiled once for all jobs.

use super::blame;
use super::inlet::Inlets;
use super::morsel::{MAX_STAGED_SIZE, Morsel};
use super::pacer::{Mode, Pace, Pacer, Pacing};
use super::plan::Plan;
use super::round::{Pools, Round, SinkTask, Task};
use super::turns::{self, Standing};
use crate::error::{Error, Flow};
use crate::metrics::Metrics;
use crate::operator::END;
use crate::source::{Origin, Request, Splits, Status, Wake};
use crate::time::Timestamp;
use crate::time::clock::Tide;
use std::num::NonZero;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
const MAX_PARALLELISM: usize = 1024;

/// A job's sources and code.
pub(crate) trait Program {
    fn inlets(&mut self) -> &mut dyn Inlets;
    fn perform(&mut self, round: &mut Round, pools: &Pools) -> Flow;
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) parallelism: Option<usize>,
    pub(crate) pacing: Pacing,
    pub(crate) metrics: Metrics,
}

/// How many CPUs the process may use. Asking reads several files, which takes longer than a small job.
fn cpus() -> usize {
    static CPUS: OnceLock<usize> = OnceLock::new();
    *CPUS.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_PARALLELISM))
}

pub(crate) fn run(program: &mut dyn Program, plan: &'static Plan, settings: Settings) -> Flow {
    let parallelism = settings.parallelism.unwrap_or_else(cpus);
    if !(1..=MAX_PARALLELISM).contains(&parallelism) {
        return Err(Error::setup(format!(
            "parallelism must be from 1 to {MAX_PARALLELISM}, not {parallelism}"
        )));
    }
    if settings.pacing.batch_size == Some(0) {
        return Err(Error::setup("the batch size must be at least 1"));
    }
    let mut driver = Driver::new(program, plan, parallelism, settings);
    blame::catch(|| driver.run()).map_err(|error| driver.fail(error))
}

struct Driver<'a> {
    program: &'a mut dyn Program,
    round: Round,
    pools: Pools,
    splits: Vec<Splits>,
    standings: Vec<Standing>,
    pacers: Vec<Pacer>,
    /// When the sinks were last flushed, if they are open.
    flushed_at: Option<Instant>,
}

impl<'a> Driver<'a> {
    fn new(
        program: &'a mut dyn Program,
        plan: &'static Plan,
        parallelism: usize,
        settings: Settings,
    ) -> Self {
        // Fewer threads than asked for may be faster: with more than the CPUs, only closures that block gain.
        let mut threads = vec![parallelism.min(cpus()), parallelism, 1];
        threads.dedup();
        let standings: Vec<_> = (plan.sources.iter().enumerate())
            .map(|(index, source)| Standing {
                status: Status::More,
                is_bounded: program.inlets().get(index).is_bounded(),
                is_preloading: source.is_preloaded,
                heard_at: Timestamp::now().as_millis(),
                progress: None,
            })
            .collect();
        let is_bounded = standings.iter().map(|standing| standing.is_bounded).collect();
        let pacer = |is_serial| Pacer::new(settings.pacing, if is_serial { &[] } else { &threads });
        Self {
            program,
            pacers: plan.sources.iter().map(|source| pacer(source.is_serial)).collect(),
            round: Round::new(plan, is_bounded, parallelism, settings.metrics),
            pools: Pools::new(parallelism),
            splits: plan.sources.iter().map(|_| Splits::default()).collect(),
            standings,
            flushed_at: None,
        }
    }

    fn run(&mut self) -> Flow {
        self.open()?;
        let sources = 0..self.standings.len();
        while self.standings.iter().any(|standing| standing.status != Status::End) {
            for source in sources.clone() {
                if self.may_read(source) {
                    self.take_turn(source)?;
                }
            }
            let is_ready =
                |source: usize| self.standings[source].status == Status::More && self.may_read(source);
            if !sources.clone().any(is_ready) {
                self.wait()?;
            }
        }
        self.flushed_at = None;
        self.perform(Task::Sinks(SinkTask::Finish))?;
        self.perform(Task::Sinks(SinkTask::Commit))
    }

    fn open(&mut self) -> Flow {
        self.read_the_clock();
        self.perform(Task::Check)?;
        for (index, splits) in self.splits.iter_mut().enumerate() {
            splits.now = self.round.now;
            let inlet = self.program.inlets().get_mut(index);
            blame::attempt(self.round.plan.sources[index].step, || inlet.open(splits))?;
            if splits.all.is_empty() {
                splits.add_nameless();
            }
            self.round.clocks.iter_mut().for_each(|clock| clock.hold(index, splits));
        }
        self.perform(Task::Sinks(SinkTask::Open))?;
        self.flushed_at = Some(Instant::now());
        Ok(())
    }

    /// Passes on what came before the failure, and puts its places into words.
    fn fail(&mut self, error: Error) -> Error {
        if self.flushed_at.is_some() {
            // The first failure is the cause, and any other follows from it.
            let _ = blame::catch(|| self.flush());
        }
        let inlets = self.program.inlets();
        error.describe_origins(|Origin { source, split, number }| {
            let name = &self.splits[source as usize].all[split.index()].name;
            let place = inlets.get(source as usize).describe(name, number);
            match self.round.plan.sources {
                [_] => place,
                several => format!("{place} ({})", several[source as usize].step),
            }
        })
    }

    fn perform(&mut self, task: Task) -> Flow {
        (self.round.task, self.round.alarm, self.round.combines) = (task, END, false);
        self.program.perform(&mut self.round, &self.pools)
    }

    fn flush(&mut self) -> Flow {
        self.flushed_at = Some(Instant::now());
        self.perform(Task::Sinks(SinkTask::Flush))
    }

    fn read_the_clock(&mut self) {
        self.round.now = self.round.now.max(Timestamp::now().as_millis());
    }

    fn may_read(&self, source: usize) -> bool {
        turns::may_read(source, &self.standings, self.round.plan, self.round.now)
    }

    /// Reads one round of a source, and runs it.
    fn take_turn(&mut self, source: usize) -> Flow {
        self.keep_processing_time()?;
        let (start, pace) = (Instant::now(), self.pacers[source].pace(self.round.combines));
        self.round.has_long_morsels = pace.is_long;
        let status = self.read(source, &pace);
        let records = self.round.morsels.iter().map(|morsel| morsel.size).sum();
        let mode = self.run_morsels(source, pace.mode)?;
        let (status, end) = (status?, Instant::now());
        if records > 0 {
            self.standings[source].heard_at = self.round.now;
            if mode == pace.mode {
                self.pacers[source].record(records, self.round.yielded, end - start);
            }
        }
        self.note_status(source, status)?;
        if self.flushed_at.is_some_and(|last| end.duration_since(last) >= FLUSH_INTERVAL) {
            self.flush()?;
        }
        Ok(())
    }

    /// Fills the round's morsels, which are to be run even if this fails.
    fn read(&mut self, source: usize, pace: &Pace) -> Result<Status, Error> {
        let (inlet, splits) = (self.program.inlets().get_mut(source), &mut self.splits[source]);
        let (step, morsels) = (self.round.plan.sources[source].step, &mut self.round.morsels);
        splits.now = self.round.now;
        morsels.clear();
        loop {
            let (index, mut request) = (morsels.len(), Request { limit: pace.limit(morsels.len()), splits });
            let status = blame::catch(|| blame::attempt(step, || inlet.read(index, &mut request)));
            let size = inlet.size(index);
            if size > 0 {
                let (split, number) = splits.count_read(size);
                morsels.push(Morsel { first: Origin { source: source as u32, split, number }, size });
            }
            if size == 0 || morsels.len() == pace.morsels || !matches!(status, Ok(Status::More)) {
                self.round.clocks.iter_mut().for_each(|clock| clock.hold(source, splits));
                return status;
            }
        }
    }

    /// Returns the mode that was used, which is not `wanted` if the morsels do not suit that.
    fn run_morsels(&mut self, source: usize, wanted: Mode) -> Result<Mode, Error> {
        let morsels = &self.round.morsels;
        let is_stageable = morsels.len() > usize::from(!self.pacers[source].is_fixed())
            && morsels.iter().all(|morsel| morsel.size <= MAX_STAGED_SIZE);
        self.round.yielded = 0;
        if let (Mode::Staged { threads }, true) = (wanted, is_stageable) {
            self.round.threads = threads;
            return self.perform(Task::Stage { source, tide: None }).map(|()| wanted);
        }
        (0..morsels.len()).try_for_each(|morsel| self.perform(Task::Fuse { source, morsel }))?;
        Ok(Mode::Fused)
    }

    /// Moves time on by what became of the source and its splits.
    fn note_status(&mut self, source: usize, status: Status) -> Flow {
        let (standing, splits) = (&mut self.standings[source], &mut self.splits[source]);
        splits.apply(status);
        standing.status = status;
        let has_caught_up = status == Status::Quiet && !standing.is_bounded && splits.has_given_records();
        standing.is_preloading &= status != Status::End && !has_caught_up;
        for index in 0..self.round.clocks.len() {
            let clock = &mut self.round.clocks[index];
            if let Some(tide) = clock.review(source, &self.splits[source], self.round.now) {
                self.advance(source, tide)?;
            }
        }
        let clocks = &self.round.clocks;
        self.standings[source].progress = clocks.iter().filter_map(|clock| clock.level_of(source)).min();
        for (index, split) in self.splits[source].all.iter_mut().enumerate() {
            let levels = clocks.iter().filter_map(|clock| clock.level_of_split(source, index));
            split.progress = levels.min().unwrap_or(i64::MIN);
        }
        // After the watermarks, since what they release may be on its way to a step that waits for this.
        if status == Status::End { self.advance(source, Tide::end(source)) } else { Ok(()) }
    }

    fn advance(&mut self, source: usize, tide: Tide) -> Flow {
        self.round.morsels.clear();
        match self.pacers[source].leading_mode() {
            Mode::Staged { threads } if threads > 1 && tide.is_end() => {
                self.round.threads = threads;
                self.perform(Task::Stage { source, tide: Some(tide) })
            }
            _ => self.perform(Task::Advance(tide)),
        }
    }

    fn keep_processing_time(&mut self) -> Flow {
        self.read_the_clock();
        if self.round.alarm <= self.round.now { self.perform(Task::Advance(Tide::TICK)) } else { Ok(()) }
    }

    /// Sleeps until a source may have input, or time alone has made something due.
    fn wait(&mut self) -> Flow {
        if self.standings.iter().all(|standing| standing.status == Status::End) {
            return Ok(());
        }
        self.flush()?;
        let readable: Vec<_> = (0..self.standings.len()).filter(|&source| self.may_read(source)).collect();
        let mut alarm =
            self.round.clocks.iter().fold(self.round.alarm, |alarm, clock| alarm.min(clock.alarm()));
        if self.standings.iter().filter(|standing| standing.status != Status::End).count() > readable.len() {
            alarm = alarm.min(self.round.now + turns::PATIENCE_MILLIS);
        }
        let (inlets, mut wake) = (&*self.program.inlets(), Wake::default());
        readable.into_iter().for_each(|source| inlets.get(source).wake_on(&mut wake));
        if alarm < END {
            wake.after(Duration::from_millis(alarm.saturating_sub(self.round.now).max(1).unsigned_abs()));
        }
        wake.wait();
        self.keep_processing_time()
    }
}
