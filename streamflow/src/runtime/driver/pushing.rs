//! The life of an open job, which has no thread to wait on and so works inside its caller's calls.
//!
//! A single push joins a [streak](crate::runtime::streak) and does nothing else, as far as the job's
//! [`Attention`] allows. Every other call ends the streak, does its work, and then all that is due.

use super::saving::Checkpoints;
use super::{Driver, Program, State};
use crate::control::cancelled;
use crate::error::{Error, Flow};
use crate::job::Shutdown;
use crate::metrics::Phase;
use crate::operator::{END, NO_TIME};
use crate::runtime::morsel::Morsel;
use crate::runtime::round::{Pools, Round, Task};
use crate::source::{InputId, Origin, Status};
use crate::time::clock::{Mark, Tide};
use crate::time::{Interval, Timestamp};
use std::any::Any;
use std::path::PathBuf;

/// The turns that one call gives to endless sources, which may always have more.
const MAX_ENDLESS_TURNS: usize = 1024;

/// How often an open job has more to do than to run the records that are pushed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Attention {
    /// Not even reading the clock, which takes longer than a push.
    #[default]
    Never,
    /// It uses processing time, checkpoints or `on_ctrl_c`, or its metrics are being watched.
    EachMillisecond,
    /// It has other sources or async steps, a manual clock, or a `Control`.
    EachPush,
}

#[derive(Default)]
pub(super) struct Pushing {
    /// Each with its source.
    inputs: Vec<(usize, InputId)>,
    attention: Attention,
    /// The first record of the streak, if there is one, and how long that is.
    first: Option<Origin>,
    length: u32,
    advanced_to: Option<i64>,
}

impl Pushing {
    /// Whether no caller can push, and so has to be told that the job has ended.
    pub(super) fn is_unused(&self) -> bool {
        self.inputs.is_empty()
    }
}

impl<P: ?Sized> Driver<P> {
    /// Takes the next offset in the streak, unless a push into `source` has to begin a new one.
    #[inline(always)]
    pub(crate) fn extend_streak(&mut self, source: usize) -> Option<u32> {
        let State { pushing, round, .. } = &mut self.job;
        let offset = pushing.length;
        pushing.first.filter(|first| first.source == source as u32)?;
        if pushing.attention != Attention::Never && Timestamp::now().as_millis() > round.now {
            return None;
        }
        pushing.length = offset.checked_add(1)?;
        Some(offset)
    }

    #[inline(always)]
    pub(crate) fn parts(&mut self) -> (&mut P, &mut Round, &Pools) {
        (&mut self.program, &mut self.job.round, &self.job.pools)
    }
}

impl Driver<dyn Program + '_> {
    pub(super) fn inputs(&self) -> Vec<(usize, InputId)> {
        let input = |source| Some((source, self.program.inlets().get(source).input_id()?));
        (0..self.plan().sources.len()).filter_map(input).collect()
    }

    pub(crate) fn start_open(&mut self) -> Flow {
        self.guarded(|driver| {
            #[cfg(feature = "cluster")]
            if driver.job.cluster.is_some() {
                return Err(Error::setup("a job in a cluster cannot be opened; `run` or `spawn` it, and feed it by a channel"));
            }
            let inputs = driver.inputs();
            for (index, &(source, id)) in inputs.iter().enumerate() {
                if inputs[..index].iter().any(|earlier| earlier.1 == id) {
                    let problem = "its input is already read by another `source`; name that stream with `let`, \
                                   and use the name twice";
                    return Err(Error::setup(problem).in_step(driver.plan().sources[source].step));
                }
                driver.job.standings[source].hold_nobody_back();
            }
            driver.open()?;
            (driver.job.pushing.inputs, driver.job.round.is_now_behind) = (inputs, true);
            driver.settle()
        })
    }

    #[inline]
    pub(crate) fn source_of(&self, input: InputId) -> Result<usize, Error> {
        let found = self.job.pushing.inputs.iter().find(|(_, id)| *id == input);
        found.map(|&(source, _)| source).ok_or_else(|| Error::setup("this job has no `source` of that input"))
    }

    /// Begins a streak, with its first record counted.
    pub(crate) fn begin_streak(&mut self, source: usize) -> Flow {
        let first = self.announce(source)?;
        if self.job.round.reads_clock {
            // Steps learn the time at the start of a round.
            self.guarded(|driver| driver.perform(Task::Advance(Tide::SLACK)))?;
        }
        self.job.round.begin_streak(first);
        (self.job.pushing.first, self.job.pushing.length) = (Some(first), 1);
        Ok(())
    }

    /// Follows the first push of a streak.
    pub(crate) fn attend(&mut self) -> Flow {
        if self.job.pushing.attention == Attention::EachPush { self.tick() } else { Ok(()) }
    }

    /// Stops the job for the failure of the last push.
    #[cold]
    pub(crate) fn fail_push(&mut self, error: Error) -> Error {
        let origin = self.job.pushing.first.map(|first| first.plus(self.job.pushing.length - 1));
        self.end_streak();
        self.fail(error.at(origin))
    }

    /// Says whether there was one.
    fn end_streak(&mut self) -> bool {
        let State { pushing, round, pools, splits, .. } = &mut self.job;
        let Some(first) = pushing.first.take() else { return false };
        round.end_streak(pools);
        splits[first.source as usize].count_read(pushing.length as usize);
        self.note_change();
        true
    }

    /// Does what is due before records are pushed into `source`, and returns the origin of the first.
    fn announce(&mut self, source: usize) -> Result<Origin, Error> {
        if self.job.pushing.inputs.iter().all(|input| input.0 != source) {
            return Err(Error::setup(
                "this job's source is not an `input`, so nothing can be pushed into it",
            ));
        }
        if self.job.pushing.attention != Attention::Never || self.job.reporter.phase().has_ended() {
            self.tick()?;
        }
        self.end_streak();
        if self.job.standings[source].status == Status::End {
            return Err(Error::new("the job has been shut down, and takes no more records"));
        }
        let State { round, splits, .. } = &mut self.job;
        let (split, number) = splits[source].count_read(0);
        round.clocks.iter_mut().for_each(|clock| clock.hold(source, &splits[source]));
        round.source = source;
        Ok(Origin { source: source as u32, split, number })
    }

    /// Swaps the buffer of an input for `records`, which is a `Vec` of its record type.
    pub(crate) fn swap_buffer(&mut self, source: usize, records: &mut dyn Any) {
        self.program.inlets_mut().get_mut(source).swap_buffer(records);
    }

    /// Runs `records`, which is a `Vec` of `size` of an input's records, and leaves it as the input's buffer.
    pub(crate) fn push_buffer(&mut self, source: usize, records: &mut dyn Any, size: usize) -> Flow {
        // This may read the input, which must still be empty then.
        let first = self.announce(source)?;
        self.swap_buffer(source, records);
        self.call(|driver| {
            driver.note_change();
            driver.job.splits[source].count_read(size);
            driver.job.round.morsels.clear();
            driver.job.round.morsels.push(Morsel { first, size });
            driver.perform(Task::Fuse { source, morsel: 0 })
        })
    }

    /// Does `work` and all that follows from it, unless the job has failed.
    fn call(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.resume()?;
        self.guarded(|driver| {
            work(driver)?;
            driver.job.reporter.note_change();
            driver.settle()
        })
    }

    /// Leaves the job between two rounds.
    pub(crate) fn resume(&mut self) -> Flow {
        match self.job.reporter.phase() {
            Phase::Failed(cause) => return Err(Error::new(format!("the job has already stopped: {cause}"))),
            Phase::Cancelled => return Err(cancelled()),
            _ => {}
        }
        // Only the end of a round learns of the timers that the streak has set.
        if self.end_streak() {
            self.guarded(|driver| driver.perform(Task::Advance(Tide::SLACK)))
        } else {
            Ok(())
        }
    }

    /// Whether some source that `is_bounded` or not, and is no async step, has more to be read now.
    fn has_more(&self, is_bounded: bool) -> bool {
        self.job.standings.iter().zip(self.plan().sources).enumerate().any(|(source, (standing, plan))| {
            let is_of_kind = standing.is_bounded == is_bounded && plan.relay.is_none();
            is_of_kind && standing.status == Status::More && self.may_read(source)
        })
    }

    /// Reads what the other sources have ready, waits for async calls, and flushes the sinks.
    fn settle(&mut self) -> Flow {
        let mut endless_turns = 0;
        loop {
            match self.sweep()? {
                Status::More if self.has_more(true) || !self.has_more(false) => {}
                Status::More if endless_turns < MAX_ENDLESS_TURNS => endless_turns += 1,
                Status::Quiet if self.has_open_calls() => self.wait()?,
                _ => break,
            }
        }
        #[cfg(feature = "signal")]
        let hears_signals = self.job.ctrl_c.is_some();
        #[cfg(not(feature = "signal"))]
        let hears_signals = false;
        let State { pushing, round, standings, reporter, control, checkpoints, .. } = &mut self.job;
        let live_sources = standings.iter().filter(|standing| standing.status != Status::End).count();
        let saves_each_push = checkpoints.as_ref().is_some_and(Checkpoints::follows_every_round);
        pushing.attention = if saves_each_push
            || round.has_manual_clock
            || control.is_shared()
            || live_sources > pushing.inputs.len()
        {
            Attention::EachPush
        } else if round.reads_clock || reporter.is_watched() || checkpoints.is_some() || hears_signals {
            Attention::EachMillisecond
        } else {
            Attention::Never
        };
        self.report_if_due()?;
        self.flush()
    }

    pub(crate) fn tick(&mut self) -> Flow {
        self.call(|_| Ok(()))
    }

    pub(crate) fn pushed(&mut self, source: usize) -> Result<u64, Error> {
        self.resume().map(|()| self.job.splits[source].all[0].records_read)
    }

    /// Takes a checkpoint, and if it is to be `kept` a savepoint, whose path is returned.
    pub(crate) fn save_open(&mut self, is_kept: bool) -> Result<Option<PathBuf>, Error> {
        self.tick()?;
        if self.job.checkpoints.is_none() {
            return Err(Error::setup("the job has no `.checkpoint(folder, every)`"));
        }
        self.guarded(
            |driver| if is_kept { driver.save().map(Some) } else { driver.checkpoint_now().map(|()| None) },
        )
    }

    pub(crate) fn advance_to(&mut self, time: Timestamp) -> Flow {
        // Only `finish` ends the input.
        let at = time.as_millis().min(END - 1);
        self.call(|driver| {
            if at <= driver.job.pushing.advanced_to.unwrap_or(NO_TIME) {
                return Ok(());
            }
            driver.job.pushing.advanced_to = Some(at);
            driver.keep_processing_time()?;
            // The sources whose time is the caller's: inputs, and async steps on those that have no watermark yet.
            let mut led: Vec<_> = driver.job.pushing.inputs.iter().map(|input| input.0).collect();
            for (source, plan) in driver.plan().sources.iter().enumerate() {
                let follows = |before: &usize| led.contains(before) && !driver.has_watermark(*before);
                if plan.relay.as_ref().is_some_and(|relay| relay.sources.iter().all(follows)) {
                    driver.settle()?;
                    led.push(source);
                }
                if led.contains(&source) {
                    driver.lift(source, at)?;
                }
            }
            Ok(())
        })
    }

    fn has_watermark(&self, source: usize) -> bool {
        self.plan().watermarks.iter().any(|watermark| watermark.sources.contains(&source))
    }

    fn lift(&mut self, source: usize, at: i64) -> Flow {
        if !self.has_watermark(source) {
            return self.advance(source, Tide { clock: source, mark: Mark::unmoved(at) });
        }
        self.job.round.clocks.iter_mut().for_each(|clock| clock.lift(source, at));
        self.review(source)
    }

    pub(crate) fn advance_clock(&mut self, length: Interval) -> Flow {
        if !self.job.round.has_manual_clock {
            return Err(Error::setup("`advance_clock` needs `.manual_clock(start)` before `.open()`"));
        }
        if length.as_millis() < 0 {
            return Err(Error::setup(format!("the clock cannot go back, but was advanced by {length}")));
        }
        let goal = self.job.round.now.saturating_add(length.as_millis()).min(END - 1);
        self.call(|driver| {
            // Each deadline is met at its own time, so a timer that sets the next sees the clock it expects.
            while driver.job.round.now < goal {
                let round = &mut driver.job.round;
                round.now = round.alarm.clamp(round.now + 1, goal);
                driver.settle()?;
            }
            Ok(())
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        if self.job.round.has_manual_clock {
            Timestamp::from_millis(self.job.round.now)
        } else {
            Timestamp::now()
        }
    }

    pub(crate) fn finish_open(&mut self) -> Flow {
        self.resume()?;
        self.guarded(|driver| {
            driver.close_sources(Shutdown::Drain, |standing| !standing.is_bounded)?;
            for &(source, _) in &driver.job.pushing.inputs {
                driver.job.standings[source].quota = Some(0);
            }
            driver.run_rounds()?;
            driver.finish()
        })
    }
}
