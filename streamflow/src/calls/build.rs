//! What emitted code calls to set up an async step.

pub use super::queue::Calls;

use super::FailedCall;
use crate::error::{Error, Flow};
use crate::operator::Type;
use crate::operator::stateless::Failure;
use crate::time::watermark::Length;
use crate::time::{Interval, millis, minutes};
use std::borrow::Borrow;
use std::time::Duration;
use tokio::runtime::Handle;

/// The longest pause before a retry, unless the first is longer.
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// The user's closure, and what makes a `Result` of the value `R` of its futures.
pub struct Caller<F, R, U> {
    pub(super) function: F,
    pub(super) judge: fn(R) -> Result<U, Error>,
}

/// A step, and the types of its two outputs.
type Bound<T, F, R, U> = (Caller<F, R, U>, Type<U>, Type<FailedCall<T>>);

pub fn map_async<T, U, C: Future<Output = U> + Send + 'static, F: Fn(T) -> C>(
    _: Type<T>,
    function: F,
) -> Bound<T, F, U, U> {
    (Caller { function, judge: Ok }, Type::UNKNOWN, Type::UNKNOWN)
}

pub fn try_map_async<T, U, E: Failure, C: Future<Output = Result<U, E>> + Send + 'static, F: Fn(T) -> C>(
    _: Type<T>,
    function: F,
) -> Bound<T, F, Result<U, E>, U> {
    (Caller { function, judge: |result| result.map_err(Failure::into_error) }, Type::UNKNOWN, Type::UNKNOWN)
}

/// The modifiers of an async step.
pub struct Options<T> {
    pub(super) capacity: usize,
    pub(super) timeout: Interval,
    pub(super) retries: u32,
    pub(super) backoff: Interval,
    pub(super) is_ordered: bool,
    pub(super) has_error_stream: bool,
    pub(super) runtime: Option<Handle>,
    pub(super) copy: Option<fn(&T) -> T>,
}

impl<T> Options<T> {
    pub fn new(_: Type<T>) -> Self {
        Self {
            capacity: 100,
            timeout: minutes(1),
            retries: 0,
            backoff: millis(100),
            is_ordered: true,
            has_error_stream: false,
            runtime: None,
            copy: None,
        }
    }

    pub fn capacity(self, &capacity: &usize) -> Self {
        Self { capacity, ..self }
    }

    pub fn timeout(self, length: &impl Length) -> Self {
        Self { timeout: (*length).into(), ..self }
    }

    pub fn retry(self, &retries: &u32) -> Self
    where
        T: Kept,
    {
        Self { retries, copy: Some(T::clone), ..self }
    }

    pub fn backoff(self, length: &impl Length) -> Self {
        Self { backoff: (*length).into(), ..self }
    }

    pub fn unordered(self) -> Self {
        Self { is_ordered: false, ..self }
    }

    pub fn with_errors(self) -> Self
    where
        T: Kept,
    {
        Self { has_error_stream: true, copy: Some(T::clone), ..self }
    }

    pub fn runtime(self, handle: &impl Borrow<Handle>) -> Self {
        Self { runtime: Some(handle.borrow().clone()), ..self }
    }

    pub(super) fn check(&self) -> Flow {
        let problem = if self.capacity == 0 {
            "its capacity must be at least 1".to_owned()
        } else if self.timeout.as_millis() <= 0 {
            format!("its timeout must be positive, but is {}", self.timeout)
        } else if self.backoff.as_millis() < 0 {
            format!("its backoff cannot be negative, but is {}", self.backoff)
        } else {
            return Ok(());
        };
        Err(Error::setup(problem))
    }

    /// The pause after a call has failed for the `tries`th time. Each is twice the last.
    pub(super) fn pause(&self, tries: u32) -> Duration {
        let first = self.backoff.to_duration();
        first.saturating_mul(2_u32.saturating_pow(tries - 1)).min(MAX_BACKOFF.max(first))
    }
}

#[diagnostic::on_unimplemented(
    message = "records of type `{Self}` must be `Clone` for this",
    label = "this keeps a copy of each record while its call runs",
    note = "derive `Clone` on the record"
)]
pub trait Kept: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Kept for T {}
