//! What a job hears between its rounds, and what it sleeps on.

use super::{Driver, Program, State, turns};
use crate::control::cancelled;
use crate::error::Flow;
use crate::job::Shutdown;
use crate::operator::END;
use crate::source::{Status, Wake};
use std::time::Duration;

impl Driver<dyn Program + '_> {
    /// Acts on a wish that the job should end.
    pub(super) fn heed(&mut self) -> Flow {
        let wish = self.hear();
        self.obey(wish)
    }

    pub(super) fn hear(&self) -> Option<Shutdown> {
        #[cfg(feature = "signal")]
        if let Some((_, shutdown)) = self.job.ctrl_c.as_ref().filter(|(listener, _)| listener.has_heard()) {
            self.job.control.shut_down(*shutdown);
        }
        self.job.control.hear()
    }

    pub(super) fn obey(&mut self, wish: Option<Shutdown>) -> Flow {
        if wish <= self.job.shutdown {
            return Ok(());
        }
        self.job.shutdown = wish;
        tracing::info!(how = ?wish, "shutting down");
        match wish {
            // What is still read needs all of its rules.
            Some(how @ (Shutdown::Drain | Shutdown::Stop)) => {
                self.close_sources(how, |standing| !(standing.is_preloading && standing.is_bounded))
            }
            _ => Err(cancelled()),
        }
    }

    /// Sleeps until a source may have input, the job is told to end, or time alone has made something due.
    pub(super) fn wait(&mut self) -> Flow {
        self.flush()?;
        self.report_if_due()?;
        let mut wake = Wake::default();
        self.wake_on(&mut wake);
        self.wake_on_wishes(&mut wake);
        self.job.reporter.wake_on(&mut wake);
        self.job.checkpoints.iter().for_each(|checkpoints| checkpoints.wake_on(&mut wake));
        self.job.was_wait_brief = wake.wait_after(self.job.was_wait_brief);
        Ok(())
    }

    pub(super) fn wake_on_wishes<'a>(&'a self, wake: &mut Wake<'a>) {
        self.job.control.wake_on(wake);
        #[cfg(feature = "signal")]
        if self.job.ctrl_c.is_some() {
            wake.after(crate::job::signal::POLL_INTERVAL);
        }
    }

    /// Asks to be woken when a source may have input, or time alone has made something due.
    pub(crate) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        let State { round, standings, .. } = &self.job;
        let mut alarm = round.alarm;
        for source in (0..standings.len()).filter(|&source| standings[source].status != Status::End) {
            if self.may_read(source) {
                self.program.inlets().get(source).wake_on(wake);
                alarm = round.clocks.iter().fold(alarm, |alarm, clock| alarm.min(clock.alarm_of(source)));
            } else {
                alarm = alarm.min(round.now + turns::PATIENCE_MILLIS);
            }
        }
        if alarm < END {
            wake.after(Duration::from_millis(alarm.saturating_sub(round.now).max(1).unsigned_abs()));
        }
    }
}
