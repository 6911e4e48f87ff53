//! A job that runs inside the calls of whoever pushes records into it.

use super::Job;
use crate::error::Error;
use crate::metrics::Snapshot;
use crate::runtime::driver::{Driver, Program};
use crate::source::Input;
use crate::time::watermark::Length;
use crate::time::{EventTime, Timestamp};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;

/// How many records of [`OpenJob::push_all`] make one round.
const BATCH: usize = 1024;

/// A job that records are pushed into, on the caller's thread. When a call returns, its results have
/// reached the sinks. After an error, every later call fails too.
///
/// ```
/// use streamflow::{OpenJob, prelude::*};
///
/// let prices = input::<(char, u32)>();
/// let mut job: OpenJob<'_, (char, u32), Vec<(char, u32)>> =
///     pipeline! { source(prices).key_by(|price| price.0).max(|price| price.1).collect() }.open()?;
/// job.push(('a', 7))?;
/// job.push(('a', 5))?;
/// assert_eq!(job.take_output(), [('a', 7), ('a', 7)]);
/// assert_eq!(job.live_keys(), 1);
/// job.finish()?;
/// # Ok::<(), streamflow::Error>(())
/// ```
#[must_use = "an open job does nothing until records are pushed"]
pub struct OpenJob<'a, In, Output = (), M: Mobility = OneThread> {
    driver: Box<Driver<M::Program<'a, Output>>>,
    input: PhantomData<fn(In)>,
}

/// A job without its type.
pub trait Yielding<Output>: Program {
    fn output_so_far(&mut self) -> Output;
}

impl<J: Job> Yielding<J::Output> for J {
    fn output_so_far(&mut self) -> J::Output {
        self.take_output()
    }
}

/// Whether an [`OpenJob`] is `Send`: [`OneThread`] or [`AnyThread`].
pub trait Mobility {
    #[doc(hidden)]
    type Program<'a, Output>: Yielding<Output> + ?Sized;

    #[doc(hidden)]
    fn erase<'d, 'a, Output>(
        driver: &'d mut Driver<Self::Program<'a, Output>>,
    ) -> &'d mut Driver<dyn Program + 'a>;
}

macro_rules! mobility {
    ($(#[$doc:meta])+ $name:ident $($bound:ident)?) => {
        $(#[$doc])+
        #[derive(Debug)]
        pub enum $name {}

        impl Mobility for $name {
            type Program<'a, Output> = dyn Yielding<Output> $(+ $bound)? + 'a;

            #[inline(always)]
            fn erase<'d, 'a, Output>(
                driver: &'d mut Driver<Self::Program<'a, Output>>,
            ) -> &'d mut Driver<dyn Program + 'a> {
                driver
            }
        }
    };
}

mobility! {
    /// A job from [`Job::open`], which can borrow anything and stays on its thread.
    OneThread
}

mobility! {
    /// A job from [`Job::open_send`], which is `Send`.
    AnyThread Send
}

impl<'a, In: 'static, Output, M: Mobility> OpenJob<'a, In, Output, M> {
    /// Runs one record through a job that has one source.
    #[inline]
    pub fn push(&mut self, record: In) -> Result<(), Error> {
        self.driver().push(0, &mut Some(record), 1)
    }

    /// As [`push`](Self::push) for each record, but faster, and with one flush of the sinks for every 1,024.
    pub fn push_all(&mut self, records: impl IntoIterator<Item = In>) -> Result<(), Error> {
        self.push_batches(0, records.into_iter())
    }
}

impl<'a, In, Output, M: Mobility> OpenJob<'a, In, Output, M> {
    pub(super) fn start(driver: Box<Driver<M::Program<'a, Output>>>) -> Result<Self, Error> {
        let mut job = Self { driver, input: PhantomData };
        job.driver().start_open()?;
        Ok(job)
    }

    #[inline(always)]
    fn driver(&mut self) -> &mut Driver<dyn Program + 'a> {
        M::erase(&mut self.driver)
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
        self.driver().push(source, &mut Some(record), 1)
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
            let mut batch: Vec<T> = self.driver().take_spare(source);
            batch.extend(records.by_ref().take(BATCH));
            let count = batch.len();
            self.driver().push(source, &mut batch, count)?;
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

    /// Takes what `collect` has gathered since the last call.
    pub fn take_output(&mut self) -> Output {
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

    /// How many timers are set, over all steps. Each key's open window counts as one.
    pub fn live_timers(&mut self) -> u64 {
        self.snapshot().steps.iter().filter_map(|step| step.timers).sum()
    }

    /// Ends the input, which closes every window, and finishes the sinks. It returns the output that has
    /// not been taken. A job that is dropped without this ends as if it had been cancelled.
    pub fn finish(mut self) -> Result<Output, Error> {
        self.driver().finish_open()?;
        Ok(self.take_output())
    }
}

impl<In, Output, M: Mobility> fmt::Debug for OpenJob<'_, In, Output, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenJob").finish_non_exhaustive()
    }
}
