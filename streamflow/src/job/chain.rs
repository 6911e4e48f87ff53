//! One pipeline as the source of another.

use super::{Job, Shutdown};
use crate::checkpoint::Saved;
use crate::error::Error;
use crate::metrics::Metrics;
use crate::runtime::driver::Driver;
use crate::sink::JobInfo;
use crate::source::{Remainder, Request, Source, Splits, Status, Wake};
use crate::time::Timestamp;

/// The [`Source`] that a pipeline ending in `into_source()` is. It runs a round whenever it is read, with the
/// settings and the clock of the job that reads it. Records arrive without their timestamps. It can
/// replay if its sources can, and it has no state, async step or `sink`.
///
/// ```
/// use streamflow::prelude::*;
///
/// fn squares(limit: u32) -> impl Source<Record = u32> {
///     pipeline!(move || { source(1..=limit).map(|n| n * n).into_source() })
/// }
///
/// assert_eq!(pipeline! { source(squares(4)).filter(|n| n % 2 == 0).collect() }.run()?, [4, 16]);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Chain<J> {
    /// The job until it is opened, and its driver from then on.
    job: Option<J>,
    driver: Option<Box<Driver<J>>>,
    is_bounded: bool,
    can_replay: bool,
    restored: Option<Saved>,
    is_in_checkpoints: bool,
}

pub fn into_source<J: Job>(job: J) -> Chain<J> {
    let is_bounded = (0..job.plan().sources.len()).all(|source| job.inlets().get(source).is_bounded());
    let plan = job.plan();
    let replays =
        |source: usize| plan.sources[source].relay.is_none() && job.inlets().get(source).can_replay();
    // Its own output is always kept, and is empty between two reads.
    let can_replay = plan.kept.len() == 1 && plan.sinks.is_empty() && (0..plan.sources.len()).all(replays);
    Chain { job: Some(job), driver: None, is_bounded, can_replay, restored: None, is_in_checkpoints: false }
}

impl<T: Send, J: Job<Output = Vec<T>>> Source for Chain<J> {
    type Record = T;
    type Batch = Vec<T>;

    fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    fn open(&mut self, splits: &mut Splits, outer: &JobInfo) -> Result<(), Error> {
        let Some(job) = self.job.take() else { return Ok(()) };
        let mut job = job.parallelism(outer.parallelism).manual_clock(Timestamp::from_millis(splits.now));
        job.settings_mut().pool.clone_from(&outer.pool);
        job.settings_mut().claims = Some(outer.claims.clone());
        job.settings_mut().metrics = Metrics::within(outer.metrics.clone());
        let driver = self.driver.insert(Box::new(Driver::new(job)?)).erased();
        self.is_in_checkpoints = self.can_replay && outer.has_checkpoints;
        if self.is_in_checkpoints {
            driver.join_checkpoints(self.restored.take())?;
        }
        driver.start()
    }

    fn can_replay(&self) -> bool {
        self.can_replay
    }

    fn position(&mut self) -> Result<Saved, Error> {
        self.driver.as_mut().ok_or_else(|| Error::new("it has not been opened"))?.erased().position()
    }

    fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.restored = Some(position);
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        match &mut self.driver {
            Some(driver) if self.is_in_checkpoints => driver.erased().commit_sources(),
            _ => Ok(()),
        }
    }

    fn read(&mut self, batch: &mut Vec<T>, request: &mut Request<'_>) -> Result<Status, Error> {
        let Some(driver) = &mut self.driver else { return Ok(Status::End) };
        let status = driver.erased().poll(request.splits.now);
        *batch = driver.program.take_output();
        status
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.driver.iter().for_each(|driver| driver.erased_ref().wake_on(wake));
    }

    fn close(&mut self, how: Shutdown) -> Remainder {
        self.driver.iter().for_each(|driver| driver.erased_ref().control().shut_down(how));
        Remainder::All
    }

    fn progress(&self) -> Option<f64> {
        self.driver.as_ref()?.erased_ref().progress()
    }

    fn has_open_calls(&self) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.erased_ref().has_open_calls())
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }
}

#[cfg(feature = "cluster")]
impl<J: Job> crate::cluster::division::Divisible for Chain<J> {
    fn strays(&mut self) -> Status {
        let Some(job) = &mut self.job else { return Status::End };
        let each = (0..job.plan().sources.len())
            .filter_map(|source| Some(job.inlets_mut().get_mut(source).divisible()?.strays()));
        each.max_by_key(|&status| (status == Status::More, status == Status::Quiet)).unwrap_or(Status::End)
    }
}

impl<J> std::fmt::Debug for Chain<J> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chain").finish_non_exhaustive()
    }
}
