//! The life of an open job, which has no thread to wait on and so works inside its caller's calls.
//!
//! A push is a fused round. Reading the clock would take longer than that, so a job does nothing else on a
//! push unless it is *attentive*: it uses processing time, has other sources, or is being watched.

use super::{Driver, Program, State};
use crate::error::{Error, Flow};
use crate::job::control::cancelled;
use crate::metrics::Phase;
use crate::operator::{END, NO_TIME};
use crate::runtime::morsel::Morsel;
use crate::source::{InputId, Origin, Split, Status};
use crate::time::clock::{Mark, Tide};
use crate::time::{Interval, Timestamp};
use std::any::Any;

#[derive(Default)]
pub(super) struct Pushing {
    /// Each with its source.
    inputs: Vec<(usize, InputId)>,
    is_attentive: bool,
    /// Whether a push is a round and nothing more.
    is_bare: bool,
    advanced_to: Option<i64>,
}

impl Driver<dyn Program + '_> {
    pub(super) fn inputs(&self) -> Vec<(usize, InputId)> {
        let input = |source| Some((source, self.program.inlets().get(source).input_id()?));
        (0..self.plan().sources.len()).filter_map(input).collect()
    }

    pub(crate) fn start_open(&mut self) -> Flow {
        self.guarded(|driver| {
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
            let State { round, reporter, .. } = &mut driver.job;
            let is_attentive = round.reads_clock || reporter.is_watched() || inputs.len() < round.plan.sources.len();
            round.is_now_behind = true;
            let is_bare = !is_attentive && !round.plan.needs_flushing;
            driver.job.pushing = Pushing { inputs, is_attentive, is_bare, advanced_to: None };
            driver.settle()
        })
    }

    #[inline]
    pub(crate) fn source_of(&self, input: InputId) -> Result<usize, Error> {
        let found = self.job.pushing.inputs.iter().find(|(_, id)| *id == input);
        found.map(|&(source, _)| source).ok_or_else(|| Error::setup("this job has no `source` of that input"))
    }

    /// The empty buffer of an input, for [`push`](Self::push) to give back.
    pub(crate) fn take_spare<T: Any>(&mut self, source: usize) -> Vec<T> {
        let mut spare = Vec::new();
        self.program.inlets_mut().accept(source, &mut spare);
        spare
    }

    /// `records` is an `Option` or a `Vec` of `count` records.
    #[inline(always)]
    pub(crate) fn push(&mut self, source: usize, records: &mut dyn Any, count: usize) -> Flow {
        if self.job.pushing.is_bare {
            self.guarded(
                #[inline(always)]
                |driver| driver.run_pushed(source, records, count),
            )
        } else {
            self.push_attentively(source, records, count)
        }
    }

    #[inline(never)]
    fn push_attentively(&mut self, source: usize, records: &mut dyn Any, count: usize) -> Flow {
        if self.program.inlets().get(source).input_id().is_none() {
            return Err(Error::setup(
                "this job's source is not an `input`, so nothing can be pushed into it",
            ));
        }
        self.call(|driver| {
            if driver.job.pushing.is_attentive {
                driver.keep_processing_time()?;
                let State { round, splits, .. } = &mut driver.job;
                splits[source].now = round.now;
                splits[source].count_read(0);
                round.clocks.iter_mut().for_each(|clock| clock.hold(source, &splits[source]));
                (round.source, round.alarm) = (source, END);
            }
            driver.run_pushed(source, records, count)
        })
    }

    #[inline(always)]
    fn run_pushed(&mut self, source: usize, records: &mut dyn Any, size: usize) -> Flow {
        let State { round, pools, splits, .. } = &mut self.job;
        let read = &mut splits[source].all[0].records_read;
        let first = Origin { source: source as u32, split: Split::default(), number: *read + 1 };
        *read += size as u64;
        round.morsels.clear();
        round.morsels.push(Morsel { first, size });
        self.program.push(source, records, round, pools)
    }

    /// Does `work` and all that follows from it, unless the job has failed.
    fn call(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.require_running()?;
        self.guarded(|driver| {
            work(driver)?;
            driver.job.reporter.note_change();
            driver.settle()
        })
    }

    fn require_running(&self) -> Flow {
        match self.job.reporter.phase() {
            Phase::Failed(cause) => Err(Error::new(format!("the job has already stopped: {cause}"))),
            Phase::Cancelled => Err(cancelled()),
            _ => Ok(()),
        }
    }

    /// Reads what the other sources have ready, waits for async calls, and flushes the sinks.
    fn settle(&mut self) -> Flow {
        if self.job.pushing.is_attentive {
            loop {
                match self.sweep()? {
                    Status::More => {}
                    Status::Quiet if self.has_open_calls() => self.wait()?,
                    _ => break,
                }
            }
            self.report_if_due()?;
        }
        self.flush_quietly()
    }

    /// No later push may take the short way, past the check that the job is still running.
    pub(super) fn refuse_pushes(&mut self) {
        self.job.pushing.is_bare = false;
    }

    pub(crate) fn tick(&mut self) -> Flow {
        self.call(|_| Ok(()))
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
            for index in 0..driver.job.pushing.inputs.len() {
                let source = driver.job.pushing.inputs[index].0;
                driver.job.round.clocks.iter_mut().for_each(|clock| clock.lift(source, at));
                driver.review(source)?;
                driver.advance(source, Tide { clock: source, mark: Mark::unmoved(at) })?;
            }
            Ok(())
        })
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
                driver.keep_processing_time()?;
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
        self.require_running()?;
        self.guarded(|driver| {
            driver.close_sources(|standing| !standing.is_bounded)?;
            for &(source, _) in &driver.job.pushing.inputs {
                driver.job.standings[source].quota = Some(0);
            }
            driver.run_rounds()?;
            driver.finish()
        })
    }
}
