//! A job that runs inside the calls of whoever pushes records into it.

use super::Job;
use super::erased::{BoxedJob, BoxedSendJob, Erasable};
use crate::blame;
use crate::error::{Error, Flow};
use crate::metrics::Snapshot;
use crate::runtime::driver::{Driver, Program};
use crate::runtime::round::{Pools, Round};
use crate::runtime::streak::Push;
use crate::source::Input;
use crate::time::watermark::Length;
use crate::time::{EventTime, Timestamp};
use std::any::Any;
use std::fmt;

/// How many records of [`OpenJob::push_all`] make one round.
const BATCH: usize = 1024;

/// A job that records are pushed into, on the caller's thread. When a call returns, its results have
/// reached the sinks. After an error, every later call fails too.
///
/// ```
/// use streamflow::prelude::*;
///
/// let prices = input::<(char, u32)>();
/// let mut job = pipeline! { source(prices).key_by(|price| price.0).max(|price| price.1).collect() }.open()?;
/// job.push(('a', 7))?;
/// job.push(('a', 5))?;
/// assert_eq!(job.take_output(), [('a', 7), ('a', 7)]);
/// assert_eq!(job.live_keys(), 1);
/// job.finish()?;
/// # Ok::<(), streamflow::Error>(())
/// ```
#[must_use = "an open job does nothing until records are pushed"]
pub struct OpenJob<J: Erasable + ?Sized> {
    driver: Box<Driver<J>>,
}

impl<J: Job> OpenJob<J> {
    pub(super) fn start(job: J) -> Result<Self, Error> {
        let mut driver = Box::new(Driver::new(job.parallelism(1))?);
        driver.erased().start_open()?;
        Ok(Self { driver })
    }

    /// The same job with a type that can be written out, at the cost of an indirect call for each push.
    ///
    /// ```
    /// use streamflow::{BoxedJob, prelude::*};
    ///
    /// struct Meter {
    ///     job: BoxedJob<'static, u32, Vec<u32>>,
    /// }
    ///
    /// let job = pipeline! { source(input::<u32>()).at_end().sum(|n| *n).collect() };
    /// let mut meter = Meter { job: job.open()?.boxed() };
    /// meter.job.push_all([1, 2])?;
    /// assert_eq!(meter.job.finish()?, [3]);
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    pub fn boxed<'a>(self) -> BoxedJob<'a, J::Input, J::Output>
    where
        J: 'a,
    {
        OpenJob { driver: self.driver }
    }

    /// As [`boxed`](Self::boxed), for a job that has to move between threads, such as one in a `Mutex`.
    pub fn boxed_send<'a>(self) -> BoxedSendJob<'a, J::Input, J::Output>
    where
        J: Send + 'a,
    {
        OpenJob { driver: self.driver }
    }
}

impl<J: Erasable<Input: 'static> + ?Sized> OpenJob<J> {
    /// Runs one record through a job that has one source.
    #[inline]
    pub fn push(&mut self, record: J::Input) -> Result<(), Error> {
        self.push_with(0, |program, offset, round, pools| program.push_typed(record, offset, round, pools))
    }

    /// As [`push`](Self::push) for each record, but faster, and with one flush of the sinks for every 1,024.
    pub fn push_all(&mut self, records: impl IntoIterator<Item = J::Input>) -> Result<(), Error> {
        self.push_batches(0, records.into_iter())
    }
}

impl<J: Erasable + ?Sized> OpenJob<J> {
    #[inline(always)]
    fn driver(&mut self) -> &mut Driver<dyn Program + '_> {
        J::erase(&mut self.driver)
    }

    /// Runs one record of `input` through the job.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let (names, numbers) = (input::<&str>(), input::<usize>());
    /// let mut job = pipeline! { source(names).map(str::len).union(source(numbers)).collect() }.open()?;
    /// job.push_to(names, "four")?;
    /// job.push_all_to(numbers, [5, 6])?;
    /// assert_eq!(job.finish()?, [4, 5, 6]);
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    #[inline]
    pub fn push_to<T: 'static>(&mut self, input: Input<T>, record: T) -> Result<(), Error> {
        let source = self.driver().source_of(input.id())?;
        self.push_with(source, |program, offset, round, pools| {
            program.push_any(Push { source, record: &mut Some(record), offset }, round, pools)
        })
    }

    #[inline(always)]
    fn push_with(
        &mut self,
        source: usize,
        push: impl FnOnce(&mut J, u32, &mut Round, &Pools) -> Flow,
    ) -> Flow {
        let offset = match self.driver.extend_streak(source) {
            Some(offset) => offset,
            None => self.driver().begin_streak(source).map(|()| 0)?,
        };
        let (program, round, pools) = self.driver.parts();
        blame::catch_inline(|| push(program, offset, round, pools))
            .map_err(|error| self.driver().fail_push(error))?;
        if offset == 0 { self.driver().attend() } else { Ok(()) }
    }

    /// As [`push_all`](Self::push_all), for one of several inputs.
    pub fn push_all_to<T: 'static>(
        &mut self,
        input: Input<T>,
        records: impl IntoIterator<Item = T>,
    ) -> Result<(), Error> {
        let source = self.driver().source_of(input.id())?;
        self.push_batches(source, records.into_iter())
    }

    fn push_batches<T: Any>(
        &mut self,
        source: usize,
        mut records: impl Iterator<Item = T>,
    ) -> Result<(), Error> {
        loop {
            let mut batch = Vec::<T>::new();
            self.driver().swap_buffer(source, &mut batch);
            batch.clear();
            batch.extend(records.by_ref().take(BATCH));
            let count = batch.len();
            self.driver().push_buffer(source, &mut batch, count)?;
            if count < BATCH {
                return Ok(());
            }
        }
    }

    /// Raises the watermark of every input to `time`, and so fires the windows and timers that are due by then.
    pub fn advance_to(&mut self, time: impl EventTime) -> Result<(), Error> {
        self.driver().advance_to(time.timestamp())
    }

    /// Moves the [manual clock](Job::manual_clock) on, and fires what processing time makes due.
    ///
    /// # Errors
    ///
    /// Also if the job has no manual clock, or `length` is negative. The job can then go on.
    pub fn advance_clock(&mut self, length: impl Length) -> Result<(), Error> {
        self.driver().advance_clock(length.into())
    }

    /// The job's processing time.
    pub fn now(&mut self) -> Timestamp {
        self.driver().now()
    }

    /// Does what needs no record: fires what processing time has made due, reads the sources that are not
    /// inputs, and brings the metrics up to date. Call it now and then while there is nothing to push.
    pub fn tick(&mut self) -> Result<(), Error> {
        self.driver().tick()
    }

    /// How many records `input` has had, those before the checkpoint that the job resumed from included. After a
    /// restart, push again from there.
    pub fn pushed<T>(&mut self, input: Input<T>) -> Result<u64, Error> {
        let source = self.driver().source_of(input.id())?;
        self.driver().pushed(source)
    }

    /// Takes a [checkpoint](crate::checkpoint) now, and returns once it is durable and the sinks have published.
    pub fn checkpoint_now(&mut self) -> Result<(), Error> {
        self.driver().save_open(false).map(drop)
    }

    /// As [`checkpoint_now`](Self::checkpoint_now), and returns the path of a copy that is never pruned.
    pub fn savepoint(&mut self) -> Result<std::path::PathBuf, Error> {
        self.driver().save_open(true).map(Option::unwrap_or_default)
    }

    /// Takes what `collect` has gathered since the last call.
    pub fn take_output(&mut self) -> J::Output {
        self.driver.program.output_so_far()
    }

    /// The job's metrics as of now. It counts all state, which takes time in proportion to that.
    pub fn snapshot(&mut self) -> Snapshot {
        self.driver().snapshot()
    }

    /// How many keys hold state, over all steps.
    pub fn live_keys(&mut self) -> u64 {
        self.snapshot().steps.iter().filter_map(|step| step.keys).sum()
    }

    /// How many [timers and open windows](crate::metrics::StepMetrics::timers) there are, over all steps.
    pub fn live_timers(&mut self) -> u64 {
        self.snapshot().steps.iter().filter_map(|step| step.timers).sum()
    }

    /// Ends the input, which closes every window, and finishes the sinks. It returns the output that has
    /// not been taken. A job that is dropped without this ends as if it had been cancelled.
    pub fn finish(mut self) -> Result<J::Output, Error> {
        self.driver().finish_open()?;
        Ok(self.take_output())
    }
}

impl<J: Erasable + ?Sized> fmt::Debug for OpenJob<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenJob").finish_non_exhaustive()
    }
}
