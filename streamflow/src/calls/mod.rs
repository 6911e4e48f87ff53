//! Async steps: `map_async` and `try_map_async`.
//!
//! Such a step is two nodes. The first queues records, and starts a task for each on the application's
//! runtime. The second is a source, which gives the results. So the job never waits inside a round, the steps
//! after it run in parallel as after any source, and a full queue simply keeps earlier sources from being read.

#[doc(hidden)]
pub mod build;
mod queue;
mod task;

use crate::Error;

/// A record whose async call failed for good, in the stream of `.with_errors()`.
///
/// ```
/// use streamflow::{FailedCall, prelude::*};
///
/// let runtime = tokio::runtime::Runtime::new()?;
/// let (numbers, failed): (_, Vec<FailedCall<&str>>) = pipeline! {
///     let (numbers, failed) = source(["1", "x"])
///         .try_map_async(|text| async move { text.parse::<u32>() })
///         .runtime(runtime.handle())
///         .with_errors();
///     (numbers.collect(), failed.collect())
/// }
/// .run()?;
/// assert_eq!((numbers[0], failed[0].record), (1, "x"));
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct FailedCall<T> {
    /// What the call was given.
    pub record: T,
    /// Why its last try failed: the closure's own error, or [`ErrorKind::Timeout`](crate::ErrorKind::Timeout).
    pub error: Error,
}
