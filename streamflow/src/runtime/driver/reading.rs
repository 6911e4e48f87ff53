//! Reads the sources in turn, and moves time on by what they give.

use super::saving::Checkpoints;
use super::{Driver, Program, State, turns};
use crate::blame;
use crate::error::{Error, Flow};
use crate::job::Shutdown;
use crate::runtime::morsel::{MAX_STAGED_SIZE, Morsel};
use crate::runtime::pacer::{Mode, Pace};
use crate::runtime::plan::SourcePlan;
use crate::runtime::round::Task;
use crate::source::feed::Relay;
use crate::source::{Origin, Remainder, Request, Status};
use crate::time::Timestamp;
use crate::time::clock::Tide;
use std::time::{Duration, Instant};

pub(super) const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

impl Driver<dyn Program + '_> {
    /// Gives a turn to each source that may be read, and says what is left to do.
    pub(super) fn sweep(&mut self) -> Result<Status, Error> {
        self.heed()?;
        self.keep_processing_time()?;
        let sources = 0..self.job.standings.len();
        for source in sources.clone() {
            if self.may_read(source) {
                self.take_turn(source)?;
            }
        }
        self.tend_checkpoints()?;
        // A later source may have given an earlier async step more to do.
        let is_ready = |source: usize| {
            let has_more = self.job.standings[source].status == Status::More;
            (has_more || self.relay(source).is_some_and(Relay::has_results)) && self.may_read(source)
        };
        // A stop sends no end of input, so nothing ends an async step but having no more to do.
        let is_stopping = self.job.shutdown == Some(Shutdown::Stop);
        let is_done = |source: usize| {
            self.job.standings[source].status == Status::End
                || is_stopping && self.relay(source).is_some_and(|relay| !relay.is_busy())
        };
        Ok(if sources.clone().all(is_done) {
            Status::End
        } else if sources.clone().any(is_ready) {
            Status::More
        } else {
            Status::Quiet
        })
    }

    pub(super) fn may_read(&self, source: usize) -> bool {
        let is_paused =
            self.job.checkpoints.as_ref().is_some_and(Checkpoints::is_awaited) && !self.is_busy(source);
        !is_paused
            && self.room(source) > 0
            && turns::may_read(source, &self.job.standings, self.plan(), self.job.round.now)
    }

    fn relay(&self, source: usize) -> Option<&dyn Relay> {
        self.program.inlets().get(source).relay()
    }

    pub(super) fn is_busy(&self, source: usize) -> bool {
        self.program.inlets().get(source).has_open_calls()
    }

    /// How many more records the async steps after `source` can take.
    fn room(&self, source: usize) -> usize {
        let is_after =
            |other: &SourcePlan| other.relay.as_ref().is_some_and(|relay| relay.sources.contains(&source));
        let relays = self.plan().sources.iter().enumerate().filter(|(_, other)| is_after(other));
        relays.filter_map(|(relay, _)| self.relay(relay).map(Relay::room)).min().unwrap_or(usize::MAX)
    }

    pub(crate) fn has_open_calls(&self) -> bool {
        let mut sources = self.job.standings.iter().enumerate();
        sources.any(|(source, standing)| standing.status != Status::End && self.is_busy(source))
    }

    /// Lets the `chosen` sources give only what they already hold. Async steps end when their input does.
    pub(super) fn close_sources(&mut self, how: Shutdown, chosen: impl Fn(&turns::Standing) -> bool) -> Flow {
        for (index, source) in self.plan().sources.iter().enumerate() {
            let standing = &mut self.job.standings[index];
            if source.relay.is_none() && standing.status != Status::End && chosen(standing) {
                let held =
                    blame::attempt(source.step, || Ok(self.program.inlets_mut().get_mut(index).close(how)))?;
                let quota = if let Remainder::AtMost(records) = held { Some(records) } else { None };
                (standing.quota, standing.status) = (standing.quota.or(quota), Status::More);
            }
        }
        Ok(())
    }

    /// Finishes the async calls that the source of the last round has led to, unless their results would go to
    /// the step that has `failed`.
    pub(super) fn finish_earlier_calls(&mut self, failed: Option<&str>) -> Flow {
        let plan = self.plan();
        let reached = plan.downstream([plan.sources[self.job.round.source].node]);
        let is_owed = |&source: &usize| source != self.job.round.source && reached[plan.sources[source].node];
        let relays: Vec<_> = (0..plan.sources.len()).filter(is_owed).collect();
        let after = plan.downstream(relays.iter().map(|&relay| plan.sources[relay].node));
        if relays.is_empty()
            || plan.steps.iter().zip(after).any(|(step, is_after)| is_after && Some(step.label) == failed)
        {
            return Ok(());
        }
        for (source, standing) in self.job.standings.iter_mut().enumerate() {
            standing.is_preloading = false;
            if !relays.contains(&source) {
                standing.status = Status::End;
            }
        }
        self.job.shutdown = Some(Shutdown::Stop);
        self.run_rounds()
    }

    /// Reads one round of a source, and runs it.
    fn take_turn(&mut self, source: usize) -> Flow {
        let (start, pace) = (Instant::now(), self.job.pacers[source].pace(self.job.round.combines));
        (self.job.round.source, self.job.round.has_long_morsels) = (source, pace.is_long);
        let status = self.read(source, &pace);
        self.restore_splits(source);
        let records = self.job.round.morsels.iter().map(|morsel| morsel.size).sum();
        // Waking a helper for the little that a source has had ready would only delay it.
        let has_caught_up =
            matches!(status, Ok(Status::Quiet)) && !self.job.pacers[source].stages_every_round();
        let mode = self.run_morsels(source, if has_caught_up { Mode::Fused } else { pace.mode });
        self.count_exactly(source);
        let (mode, status, end) = (mode?, status?, Instant::now());
        if records > 0 {
            self.job.standings[source].heard_at = self.job.round.now;
            self.note_change();
            self.job.reporter.note_round(end - start, mode == Mode::Fused);
            if mode == pace.mode {
                self.job.pacers[source].record(records, self.job.round.yielded, end - start);
            }
        }
        self.note_status(source, status)?;
        if self.job.flushed_at.is_some_and(|last| end.duration_since(last) >= FLUSH_INTERVAL) {
            self.flush()?;
            self.report_if_due()?;
        }
        Ok(())
    }

    /// Fills the round's morsels, which are to be run even if this fails.
    pub(super) fn read(&mut self, source: usize, pace: &Pace) -> Result<Status, Error> {
        let share = self.room(source).div_ceil(pace.morsels);
        let State { round, splits, standings, .. } = &mut self.job;
        let (inlet, splits) = (self.program.inlets_mut().get_mut(source), &mut splits[source]);
        let (step, morsels, quota) =
            (round.plan.sources[source].step, &mut round.morsels, &mut standings[source].quota);
        splits.now = round.now;
        morsels.clear();
        let status = loop {
            let index = morsels.len();
            let limit = pace.limit(index).min(share).min(quota.unwrap_or(usize::MAX));
            if limit == 0 {
                break Ok(Status::End);
            }
            let status =
                blame::catch(|| blame::attempt(step, || inlet.read(index, &mut Request { limit, splits })));
            let size = inlet.size(index);
            if size > 0 {
                let (split, number) = splits.count_read(size);
                morsels.push(Morsel { first: Origin { source: source as u32, split, number }, size });
            }
            *quota = quota.map(|quota| quota.saturating_sub(size));
            match status {
                Ok(Status::Quiet) if quota.is_some() => break Ok(Status::End),
                Ok(Status::More) if size > 0 && morsels.len() < pace.morsels => {}
                status => break status,
            }
        };
        round.clocks.iter_mut().for_each(|clock| clock.hold(source, splits));
        status
    }

    /// Returns the mode that was used, which is not `wanted` if the morsels do not suit that.
    fn run_morsels(&mut self, source: usize, wanted: Mode) -> Result<Mode, Error> {
        let morsels = &self.job.round.morsels;
        let is_stageable = morsels.len() > usize::from(!self.job.pacers[source].stages_every_round())
            && morsels.iter().all(|morsel| morsel.size <= MAX_STAGED_SIZE);
        self.job.round.yielded = 0;
        if let (Mode::Staged { threads }, true) = (wanted, is_stageable) {
            return self.stage(source, threads, None).map(|()| wanted);
        }
        (0..morsels.len()).try_for_each(|morsel| self.perform(Task::Fuse { source, morsel }))?;
        Ok(Mode::Fused)
    }

    fn stage(&mut self, source: usize, threads: usize, tide: Option<Tide>) -> Flow {
        self.job.round.threads = threads;
        let flow = self.perform(Task::Stage { source, tide });
        self.job.round.stages.leave();
        flow
    }

    /// Replaces the estimated size of each morsel by the number of records that it gave.
    pub(super) fn count_exactly(&mut self, source: usize) {
        for (index, Morsel { first, size }) in self.job.round.morsels.iter().enumerate() {
            if let Some(given) = self.program.inlets().get(source).given(index) {
                let read = &mut self.job.splits[source].all[first.split.index()].records_read;
                *read = *read + given as u64 - *size as u64;
            }
        }
    }

    /// Moves time on by what became of the source and its splits.
    pub(super) fn note_status(&mut self, source: usize, status: Status) -> Flow {
        let is_busy = self.is_busy(source);
        let (standing, splits) = (&mut self.job.standings[source], &mut self.job.splits[source]);
        standing.status = status;
        if status == Status::End && self.job.shutdown == Some(Shutdown::Stop) {
            standing.is_preloading = false;
            return Ok(());
        }
        // A source that is waiting for a call is not idle.
        splits.apply(if is_busy && status == Status::Quiet { Status::More } else { status });
        standing.awaits_backlog = status == Status::Quiet && !is_busy && splits.furthest_behind().is_some();
        let is_idle = status == Status::Quiet && !is_busy && !standing.awaits_backlog;
        let has_caught_up = is_idle && !standing.is_bounded && splits.has_given_records();
        standing.is_preloading &= status != Status::End && !has_caught_up;
        if let Some((plan, relay)) = self.plan().sources[source].relay.as_ref().zip(self.relay(source)) {
            // Even if the watermark has not risen, the round starts the calls that there is now room for.
            self.advance(source, Tide { clock: plan.clock, mark: relay.mark() })?;
        }
        self.review(source)?;
        if status != Status::End {
            return Ok(());
        }
        tracing::debug!(source = self.plan().sources[source].step, "the source has ended");
        // After the watermarks, since what they release may be on its way to a step that waits for this.
        self.advance(source, Tide::end(source))
    }

    pub(super) fn review(&mut self, source: usize) -> Flow {
        for index in 0..self.job.round.clocks.len() {
            let State { round, splits, .. } = &mut self.job;
            if let Some(tide) = round.clocks[index].review(source, &splits[source], round.now) {
                self.advance(source, tide)?;
            }
        }
        let State { round, splits, standings, .. } = &mut self.job;
        standings[source].progress = round.clocks.iter().filter_map(|clock| clock.level_of(source)).min();
        splits[source].settle(|split| {
            let levels = round.clocks.iter().filter_map(|clock| clock.level_of_split(source, split));
            levels.min().unwrap_or(i64::MIN)
        });
        Ok(())
    }

    pub(super) fn advance(&mut self, source: usize, tide: Tide) -> Flow {
        // There, time moves by what all processes have seen.
        if self.is_in_a_cluster() {
            return Ok(());
        }
        self.job.round.morsels.clear();
        self.note_change();
        match self.job.pacers[source].leading_mode() {
            Mode::Staged { threads } if threads > 1 && tide.is_end() => {
                self.stage(source, threads, Some(tide))
            }
            _ => self.perform(Task::Advance(tide)),
        }
    }

    pub(super) fn read_clock(&mut self) {
        let round = &mut self.job.round;
        if !round.has_manual_clock {
            round.now = round.now.max(Timestamp::now().as_millis());
        }
    }

    pub(super) fn keep_processing_time(&mut self) -> Flow {
        self.read_clock();
        if self.job.round.alarm > self.job.round.now {
            return Ok(());
        }
        self.note_change();
        self.perform(Task::Advance(Tide::TICK))
    }
}
