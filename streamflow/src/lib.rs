//! Flink's DataStream API as a Rust library.
//!
//! [`pipeline!`] checks a dataflow at compile time, and turns it into loops that run in your process.
//!
//! ```
//! use streamflow::prelude::*;
//!
//! let readings = [("oslo", 1_000_i64, 4), ("rome", 2_000, 19), ("oslo", 61_000, 5), ("oslo", 3_000, 6)];
//! let highs = pipeline! {
//!     source(readings)
//!         .event_time(|reading| reading.1)
//!         .key_by(|reading| reading.0)
//!         .window(tumbling(minutes(1)))
//!         .max(|reading| reading.2)
//!         .map(|high| format!("{} {}", high.key, high.value))
//!         .collect()
//! }
//! .run()?;
//! assert_eq!(highs, ["oslo 6", "rome 19", "oslo 5"]);
//! # Ok::<(), streamflow::Error>(())
//! ```
//!
//! A job gives the same output, in the same order, on any number of threads.
//!
//! | For | See |
//! |---|---|
//! | the steps of a chain | [`pipeline!`] |
//! | running a job, to its end, in the background or record by record | [`Job`] |
//! | files, sockets and servers | [`connector`] |
//! | surviving a crash | [`checkpoint`] |
//! | parts of your own | [`Source`](source::Source), [`Sink`](sink::Sink), [`Aggregate`](aggregate::Aggregate), [`Process`](process::Process), [`Trigger`](window::Trigger) |
//!
//! The manual is in the repository, and starts at `docs/guide.md`.
//!
#![doc = include_str!("features.md")]

/// Calls a macro with the type parameters and indexes of each size of tuple.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!(A 0);
        $implement!(A 0 B 1);
        $implement!(A 0 B 1 C 2);
        $implement!(A 0 B 1 C 2 D 3);
        $implement!(A 0 B 1 C 2 D 3 E 4);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod aggregate;
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
mod blame;
#[cfg(feature = "tokio")]
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
mod calls;
pub mod checkpoint;
#[cfg(feature = "cluster")]
pub mod cluster;
pub mod connector;
mod control;
mod cpu;
mod error;
mod explain;
pub mod format;
mod gate;
pub mod job;
mod join;
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
mod key;
pub mod metrics;
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
mod operator;
pub mod prelude;
pub mod process;
mod query;
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
mod runtime;
pub mod sink;
pub mod source;
#[cfg(feature = "sql")]
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
pub mod sql;
mod state;
pub mod text;
pub mod time;
pub mod window;

#[cfg(feature = "tokio")]
pub use calls::FailedCall;
pub use error::{Error, ErrorKind};
#[cfg(feature = "settings")]
pub use job::JobOptions;
pub use job::{BoxedJob, BoxedSendJob, Control, Job, JobHandle, OpenJob, Pipeline, Shutdown};
pub use join::excluded;
pub use key::Key;
pub use metrics::Metrics;
pub use operator::{Collector, Either, NoSideOutput};
pub use query::{Queryable, queryable};

/// Compiles a dataflow into a [`Job`].
///
/// A chain starts at `source(..)` and ends in a sink. `let` names a stream, using a name twice forks
/// it, and the last expression is what [`run`](Job::run) returns.
///
/// ```
/// use streamflow::prelude::*;
///
/// let limit = 3;
/// let (small, total) = pipeline! {
///     let (small, large) = source(1..=5).partition(|n| *n < limit);
///     (small.collect(), large.at_end().sum(|n| *n).collect())
/// }
/// .run()?;
/// assert_eq!((small, total), (vec![1, 2], vec![12]));
/// # Ok::<(), streamflow::Error>(())
/// ```
///
/// Closures borrow what they use, and `pipeline!(move || { .. })` makes the job own it. They may run on
/// any thread, except those of `for_each` and `try_for_each`. Arguments other than closures and paths
/// are evaluated once, when the job is made. Written as `pipeline!({ .. })`, the body is formatted by
/// rustfmt.
///
#[doc = include_str!("steps.md")]
#[macro_export]
macro_rules! pipeline {
    ($($body:tt)*) => {
        $crate::__private::compile! { $crate; $($body)* }
    };
}
