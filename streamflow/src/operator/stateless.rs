//! The steps that keep nothing.
//!
//! A constructor takes the [`Type`] of its input first, so that its closure is checked knowing that,
//! as on an iterator. It returns the closure with its label, and the types of its outputs.

use super::{Collector, Emitted, Type, with_collector};
use crate::blame;
use crate::error::{Cause, Error, Flow};
use crate::runtime::pacer;
use crate::time::EventTime;

/// A user's closure, and the label that its failures get.
pub struct Step<F> {
    label: &'static str,
    function: F,
}

pub fn map<T, U, F: Fn(T) -> U + Sync>(_: Type<T>, label: &'static str, function: F) -> (Step<F>, Type<U>) {
    (Step { label, function }, Type::UNKNOWN)
}

pub fn filter<T, F: Fn(&T) -> bool + Sync>(
    t: Type<T>,
    label: &'static str,
    function: F,
) -> (Step<F>, Type<T>) {
    (Step { label, function }, t)
}

pub fn inspect<T, F: Fn(&T) + Sync>(t: Type<T>, label: &'static str, function: F) -> (Step<F>, Type<T>) {
    (Step { label, function }, t)
}

pub fn event_time<T, E: EventTime, F: Fn(&T) -> E + Sync>(
    t: Type<T>,
    label: &'static str,
    function: F,
) -> (Step<F>, Type<T>) {
    (Step { label, function }, t)
}

pub fn filter_map<T, U, F: Fn(T) -> Option<U> + Sync>(
    _: Type<T>,
    label: &'static str,
    function: F,
) -> (Step<F>, Type<U>) {
    (Step { label, function }, Type::UNKNOWN)
}

pub fn flat_map<T, I: IntoIterator, F: Fn(T) -> I + Sync>(
    _: Type<T>,
    label: &'static str,
    function: F,
) -> (Step<F>, Type<I::Item>) {
    (Step { label, function }, Type::UNKNOWN)
}

pub fn collecting<T, U, S, R, F: Fn(T, &mut Collector<'_, U, S, R>) + Sync>(
    _: Type<T>,
    label: &'static str,
    function: F,
) -> (Step<F>, Type<Emitted<U, S, R>>) {
    (Step { label, function }, Type::UNKNOWN)
}

pub fn try_map<T, U, E, F: Fn(T) -> Result<U, E> + Sync>(
    _: Type<T>,
    label: &'static str,
    function: F,
) -> (Step<F>, Type<U>, Type<E>) {
    (Step { label, function }, Type::UNKNOWN, Type::UNKNOWN)
}

pub fn broadcast<T, B, F: Fn(&mut B, T) + Sync>(
    _: Type<T>,
    label: &'static str,
    _: &B,
    function: F,
) -> Step<F> {
    Step { label, function }
}

/// An error that can stop a job.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a job",
    label = "this closure fails with `{Self}`",
    note = "return a `String` or any `std::error::Error + Send + Sync`, or follow `try_map` with `.with_errors()` \
            to take the errors as a stream"
)]
pub trait Failure {
    fn into_error(self) -> Error;
}

#[diagnostic::do_not_recommend]
impl<E: Into<Cause>> Failure for E {
    #[cold]
    fn into_error(self) -> Error {
        Error::new(self)
    }
}

impl<F> Step<F> {
    #[inline(always)]
    pub fn call<T, U>(&self, record: T) -> U
    where
        F: Fn(T) -> U,
    {
        blame::watch_by_reference(
            &self.label,
            #[inline(always)]
            || (self.function)(record),
        )
    }

    #[inline(always)]
    pub fn time_of<T, E: EventTime>(&self, record: &T) -> i64
    where
        F: Fn(&T) -> E,
    {
        self.call(record).timestamp().as_millis()
    }

    pub fn fail(&self, failure: impl Failure) -> Error {
        failure.into_error().in_step(self.label)
    }

    pub fn update<B, T>(&self, state: &mut B, record: T)
    where
        F: Fn(&mut B, T),
    {
        blame::watch_by_reference(&self.label, || (self.function)(state, record));
    }

    #[inline(always)]
    pub fn flatten<T, I: IntoIterator>(&self, record: T, mut downstream: impl FnMut(I::Item) -> Flow) -> Flow
    where
        F: Fn(T) -> I,
    {
        blame::watch_by_reference(
            &self.label,
            #[inline(always)]
            || {
                let mut count = 0;
                for item in (self.function)(record) {
                    count += 1;
                    downstream(item)?;
                }
                pacer::note_fan_out(count);
                Ok(())
            },
        )
    }

    #[inline(always)]
    pub fn collect<T, U, S, R>(&self, record: T, mut downstream: impl FnMut(Emitted<U, S, R>) -> Flow) -> Flow
    where
        F: Fn(T, &mut Collector<'_, U, S, R>),
    {
        let mut count = 0;
        with_collector(
            #[inline(always)]
            |mut out| blame::watch_by_reference(&self.label, || (self.function)(record, &mut out)),
            #[inline(always)]
            |emitted| {
                count += 1;
                downstream(emitted)
            },
        )?;
        pacer::note_fan_out(count);
        Ok(())
    }
}
