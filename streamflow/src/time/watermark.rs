//! What a user says about how far out of order a stream may be.

use super::{Interval, hours, minutes};
use crate::Error;

/// What becomes of a record whose window has already closed.
///
/// `with_late` overrides it for one step, and gives that step's late records as a stream.
///
/// ```
/// use streamflow::prelude::*;
///
/// let job = pipeline! {
///     source([1_000_i64, 9_000, 2_000])
///         .event_time(|time| *time)
///         .watermark(secs(1), Late::Drop)
///         .window_all(tumbling(secs(5)))
///         .count()
///         .discard()
/// };
/// let metrics = job.metrics();
/// job.run()?;
/// assert_eq!(metrics.late_records_dropped(), 1);
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Late {
    /// The job stops, with an error that names the record and the one that closed its window.
    Fail,
    /// The record is dropped, and counted in the job's [`Metrics`](crate::Metrics).
    Drop,
}

/// The arguments of `watermark` and of the steps that may follow it.
#[derive(Clone, Copy)]
pub struct Watermark {
    pub(super) delay: Interval,
    pub(super) policy: Late,
    pub(super) idle_after: Interval,
    pub(super) max_ahead: Interval,
    pub(super) advances_when_quiet: bool,
}

/// A length of time that is given to a step.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a length of time",
    label = "expected a length of time",
    note = "write `millis(n)`, `secs(n)`, `minutes(n)`, `hours(n)` or `days(n)`, or give a `Duration`"
)]
pub trait Length: Copy + Into<Interval> {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Into<Interval>> Length for T {}

impl Watermark {
    pub fn new(delay: &impl Length, policy: Late) -> Self {
        let delay = (*delay).into();
        Self { delay, policy, idle_after: minutes(1), max_ahead: hours(1), advances_when_quiet: false }
    }

    pub fn idle_after(self, quiet: &impl Length) -> Self {
        Self { idle_after: (*quiet).into(), ..self }
    }

    pub fn max_ahead(self, limit: &impl Length) -> Self {
        Self { max_ahead: (*limit).into(), ..self }
    }

    pub fn advance_when_quiet(self) -> Self {
        Self { advances_when_quiet: true, ..self }
    }

    pub(crate) fn follows_the_clock(&self) -> bool {
        self.advances_when_quiet
    }

    pub(crate) fn checked(self) -> Result<Self, Error> {
        let lengths =
            [("the delay", self.delay), ("`idle_after`", self.idle_after), ("`max_ahead`", self.max_ahead)];
        match lengths.into_iter().find(|(_, length)| length.as_millis() < 0) {
            Some((name, length)) => Err(Error::setup(format!("{name} cannot be negative, but is {length}"))),
            None => Ok(self),
        }
    }
}
