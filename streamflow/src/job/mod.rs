//! What `pipeline!` returns, and the three ways to run it: [`run`](Job::run), [`spawn`](Job::spawn)
//! and [`open`](Job::open).

#[allow(missing_docs, reason = "its constructor is public only for emitted code")]
pub(crate) mod chain;
pub(crate) mod durable;
mod erased;
mod handle;
mod open;
#[cfg(feature = "settings")]
mod options;
pub(crate) mod pipeline;
pub(crate) mod restart;
#[cfg(feature = "signal")]
pub(crate) mod signal;

pub use crate::control::{Control, Shutdown, is_cancelled};
pub use crate::source::feed::UsePushTo;
pub use chain::Chain;
pub use erased::{BoxedJob, BoxedSendJob};
pub use handle::JobHandle;
pub use open::OpenJob;
#[cfg(feature = "settings")]
pub use options::JobOptions;
pub use pipeline::Pipeline;

use crate::error::{Error, Flow};
use crate::metrics::{Metrics, Observer};
use crate::runtime::driver::{Driver, Program, Settings};
use crate::runtime::round::{Pools, Round};
use crate::runtime::streak::Push;
use crate::time::Timestamp;
use std::sync::Arc;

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
pub trait Job: Program + Sized {
    /// The value of the pipeline's last expression: a `Vec` for `collect`, and `()` for other sinks.
    type Output;

    /// What [`OpenJob::push`] takes: the records of the job's source, if it has just one, and otherwise [`UsePushTo`].
    type Input;

    #[doc(hidden)]
    fn settings(&self) -> &Settings;

    #[doc(hidden)]
    fn settings_mut(&mut self) -> &mut Settings;

    #[doc(hidden)]
    fn take_output(&mut self) -> Self::Output;

    #[doc(hidden)]
    fn push(&mut self, push: Push<'_>, round: &mut Round, pools: &Pools) -> Flow;

    /// Uses at most `threads`, from 1 to 1,024, the caller's included. The default is the number of
    /// CPUs that the process may use. A job uses fewer whenever that measures faster.
    fn parallelism(mut self, threads: usize) -> Self {
        self.settings_mut().parallelism = Some(threads);
        self
    }

    /// Borrows helpers from `pool`, and starts none of its own. A helper goes back to the pool when it has
    /// been idle for a millisecond, and lets the pool's other tasks go first every 10 ms.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let pool = std::sync::Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    /// let sum = pipeline! { source(0..100).at_end().sum(|n| *n).collect() }.thread_pool(pool).run()?;
    /// assert_eq!(sum, [4950]);
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    fn thread_pool(mut self, pool: Arc<rayon::ThreadPool>) -> Self {
        self.settings_mut().pool = Some(pool);
        self
    }

    /// Reads about `records` at a time, and always uses every thread. By default, a job measures its
    /// speed and chooses both. The output is the same either way, so this is mainly for tests.
    fn batch_size(mut self, records: usize) -> Self {
        self.settings_mut().pacing.batch_size = Some(records);
        self
    }

    /// Runs as one process of `cluster`. The body of the pipeline has to start with `#![cluster]`: see
    /// [`cluster`](crate::cluster).
    #[cfg(feature = "cluster")]
    fn cluster(mut self, cluster: &crate::cluster::Cluster) -> Self {
        self.settings_mut().cluster = Some(cluster.clone());
        self
    }

    /// Changes between fused and staged rounds after every round, to test that nothing depends on it.
    #[doc(hidden)]
    fn rotate_modes(mut self) -> Self {
        self.settings_mut().pacing.rotates = true;
        self
    }

    /// Stops processing time at `start`, until [`OpenJob::advance_clock`] moves it.
    fn manual_clock(mut self, start: Timestamp) -> Self {
        self.settings_mut().manual_clock = Some(start);
        self
    }

    /// Shuts the job down on Ctrl-C or `SIGTERM`. A second one ends the process at once.
    ///
    /// Signal handlers belong to the whole process. These do what the system would while no job wants them.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// pipeline! { source(0..3).print() }.on_ctrl_c(Shutdown::Drain).run()?;
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    #[cfg(feature = "signal")]
    fn on_ctrl_c(mut self, shutdown: Shutdown) -> Self {
        self.settings_mut().on_ctrl_c = Some(shutdown);
        self
    }

    /// Shows the job's metrics to `observer` while it runs.
    fn observe(mut self, observer: impl Observer + 'static) -> Self {
        self.settings_mut().observers.push(Box::new(observer));
        self
    }

    /// Applies those of `options` that are set, over whatever was set before. See [`JobOptions`].
    #[cfg(feature = "settings")]
    fn options(self, options: &JobOptions) -> Self {
        options.apply(self)
    }

    /// Shows the records read, their rate and the time left on stderr, if that is a terminal.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// pipeline! { source(0..1000).discard() }.progress_bar().run()?;
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    #[cfg(feature = "progress")]
    fn progress_bar(self) -> Self {
        with_only(self, crate::metrics::progress::Progress::on_terminal())
    }

    /// Gives the job's figures to the application's recorder for the `metrics` crate,
    /// labelled with `job_name`. Counters go on from where an earlier job of that name left them.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// pipeline! { source(0..1000).discard() }.record_metrics("orders").run()?;
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    #[cfg(feature = "metrics")]
    fn record_metrics(self, job_name: impl Into<String>) -> Self {
        with_only(self, Some(crate::metrics::recording::Recording::new(job_name.into())))
    }

    /// Shows the job on `page`. See [`StatusPage`](crate::metrics::StatusPage).
    #[cfg(feature = "status")]
    fn status_page(self, page: crate::metrics::StatusPage) -> Self {
        with_only(self, Some(crate::metrics::status::Publisher::Bound(page)))
    }

    /// A way to shut the job down from any thread, once it is [run](Job::run) or [spawned](Job::spawn).
    fn control(&self) -> Control {
        self.settings().control.clone()
    }

    /// The job's counters, which any thread can read while it runs, and afterwards.
    fn metrics(&self) -> Metrics {
        self.settings().metrics.clone()
    }

    /// The plan as text: which steps share a loop, and where records change threads.
    fn explain(&self) -> String {
        crate::explain::text(self.plan())
    }

    /// The plan as a [Mermaid](https://mermaid.js.org) flowchart.
    fn explain_mermaid(&self) -> String {
        crate::explain::mermaid(self.plan())
    }

    /// Runs until every source has ended. Sinks and `for_each` are called on this thread.
    ///
    /// # Errors
    ///
    /// The first failure or panic in input order. By then, every thread of the job has ended.
    fn run(self) -> Result<Self::Output, Error> {
        let mut driver = Driver::new(self)?;
        driver.erased().start()?;
        driver.erased().run()?;
        Ok(driver.program.take_output())
    }

    /// Runs the job on a thread of its own, and returns once its sources and sinks are open.
    ///
    /// The job must own what it uses: write it as `pipeline!(move || { .. })`.
    ///
    /// # Errors
    ///
    /// If an argument cannot work, or a source or sink cannot be opened.
    fn spawn(self) -> Result<JobHandle<Self::Output>, Error>
    where
        Self: Send + 'static,
        Self::Output: Send + 'static,
    {
        JobHandle::spawn(self)
    }

    /// Readies the job for records to be pushed into its [`input`](crate::source::input)s. It starts no thread.
    ///
    /// # Errors
    ///
    /// If an argument cannot work, or a source or sink cannot be opened.
    fn open(self) -> Result<OpenJob<Self>, Error> {
        OpenJob::start(self)
    }
}

/// Leaves `job` with no observer of type `O` but `observer`, so that a later setting overrides an earlier one.
#[cfg(any(feature = "metrics", feature = "progress", feature = "status"))]
fn with_only<J: Job, O: Observer>(mut job: J, observer: Option<O>) -> J {
    job.settings_mut().observers.retain(|other| !<dyn std::any::Any>::is::<O>(&**other));
    observer.into_iter().fold(job, J::observe)
}
