//! Turns a panic into an error that names its step, at no cost while nothing panics.

use crate::error::{Error, ErrorKind};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    /// The innermost step that the current panic has unwound through.
    static CULPRIT: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Only ever dropped by unwinding.
struct Suspect<'a>(&'a &'static str);

impl Drop for Suspect<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        accuse(self.0);
    }
}

#[cold]
fn accuse(step: &'static str) {
    CULPRIT.set(CULPRIT.get().or(Some(step)));
}

/// Runs `work`, and blames `step` if it panics.
#[inline(always)]
pub(crate) fn watch<R>(step: &'static str, work: impl FnOnce() -> R) -> R {
    watch_by_reference(&step, work)
}

/// As [`watch`], for a label in memory, which is then read only after a panic.
#[inline(always)]
pub(crate) fn watch_by_reference<R>(step: &&'static str, work: impl FnOnce() -> R) -> R {
    let suspect = Suspect(step);
    let result = work();
    std::mem::forget(suspect);
    result
}

/// Runs `work`, and blames `step` if it panics or fails.
#[inline(always)]
pub(crate) fn attempt<R>(step: &'static str, work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    watch(step, work).map_err(|error| error.in_step(step))
}

/// Runs `work`, and returns a panic as an error. The job stops, so broken state is never used.
pub(crate) fn catch<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    catch_inline(work)
}

/// As [`catch`], for work that is too short to pay for a call.
#[inline(always)]
pub(crate) fn catch_inline<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(panic_error(&*payload)))
}

#[cold]
fn panic_error(payload: &(dyn std::any::Any + Send)) -> Error {
    let text = payload.downcast_ref::<&str>().copied();
    let message = match text.or_else(|| payload.downcast_ref::<String>().map(String::as_str)) {
        Some(text) => format!("panicked: {text}"),
        None => "panicked".to_owned(),
    };
    let error = Error::of(ErrorKind::Panic, message);
    match CULPRIT.take() {
        Some(step) => error.in_step(step),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_step_is_blamed_once() {
        let nested = catch::<()>(|| watch("outer", || watch("inner", || panic!("no {}", 7)))).unwrap_err();
        assert_eq!(nested.to_string(), "inner failed: panicked: no 7");
        assert_eq!(catch::<()>(|| panic!("again")).unwrap_err().step(), None);
    }
}
