//! What `pipeline!` returns, and how it is run.

use crate::error::{Error, Flow};
use crate::metrics::Metrics;
use crate::runtime::driver::{self, Program, Settings};
use crate::runtime::inlet::Inlets;
use crate::runtime::plan::Plan;
use crate::runtime::round::{Pools, Round};

/// A dataflow that is ready to run.
///
/// A function can return one as `impl Job`, if it is written `pipeline!(move || { .. })`.
///
/// ```
/// use streamflow::prelude::*;
///
/// fn multiples(factor: u32) -> impl Job<Output = Vec<u32>> {
///     pipeline!(move || { source(1..4).map(|n| n * factor).collect() })
/// }
///
/// assert_eq!(multiples(7).parallelism(2).run()?, [7, 14, 21]);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[must_use = "a job does nothing until it is run"]
pub trait Job: Sized {
    /// The value of the pipeline's last expression: a `Vec` for `collect`, and `()` for other sinks.
    type Output;

    /// Uses at most `threads`, from 1 to 1,024, the caller's included. The default is the number of
    /// CPUs that the process may use. A job uses fewer whenever that measures faster.
    fn parallelism(self, threads: usize) -> Self;

    /// Reads about `records` at a time, and always uses every thread. By default, a job measures its
    /// speed and chooses both. The output is the same either way, so this is mainly for tests.
    fn batch_size(self, records: usize) -> Self;

    /// Changes between fused and staged rounds after every round, to test that nothing depends on it.
    #[doc(hidden)]
    fn rotate_modes(self) -> Self;

    /// The job's counters.
    fn metrics(&self) -> Metrics;

    /// The plan as text: which steps share a loop, and where records change threads.
    fn explain(&self) -> String;

    /// Runs until every source has ended. Sinks and `for_each` are called on this thread.
    ///
    /// # Errors
    ///
    /// The first failure or panic in input order. By then, every thread of the job has ended.
    fn run(self) -> Result<Self::Output, Error>;
}

/// The [`Job`] that `pipeline!` makes. Its type holds closures, so it cannot be written out.
#[must_use = "a job does nothing until it is run: add `.run()`"]
pub struct Pipeline<I, S, F, O> {
    plan: &'static Plan,
    settings: Settings,
    code: Code<I, S, F>,
    results: fn(S) -> O,
}

struct Code<I, S, F> {
    inlets: I,
    state: S,
    round: F,
}

/// `round` performs one [`Round`], and `results` picks the output from the final state.
pub fn assemble<I, S, F: FnMut(&mut I, &mut S, &mut Round, &Pools) -> Flow, O>(
    plan: &'static Plan,
    inlets: I,
    state: S,
    round: F,
    results: fn(S) -> O,
) -> Pipeline<I, S, F, O> {
    Pipeline { plan, settings: Settings::default(), code: Code { inlets, state, round }, results }
}

impl<I: Inlets, S, F: FnMut(&mut I, &mut S, &mut Round, &Pools) -> Flow> Program for Code<I, S, F> {
    fn inlets(&mut self) -> &mut dyn Inlets {
        &mut self.inlets
    }

    fn perform(&mut self, round: &mut Round, pools: &Pools) -> Flow {
        (self.round)(&mut self.inlets, &mut self.state, round, pools)
    }
}

impl<I: Inlets, S, F: FnMut(&mut I, &mut S, &mut Round, &Pools) -> Flow, O> Job for Pipeline<I, S, F, O> {
    type Output = O;

    fn parallelism(mut self, threads: usize) -> Self {
        self.settings.parallelism = Some(threads);
        self
    }

    fn batch_size(mut self, records: usize) -> Self {
        self.settings.pacing.batch_size = Some(records);
        self
    }

    fn rotate_modes(mut self) -> Self {
        self.settings.pacing.rotates = true;
        self
    }

    fn metrics(&self) -> Metrics {
        self.settings.metrics.clone()
    }

    fn explain(&self) -> String {
        self.plan.explanation.to_owned()
    }

    fn run(mut self) -> Result<O, Error> {
        driver::run(&mut self.code, self.plan, self.settings)?;
        Ok((self.results)(self.code.state))
    }
}
