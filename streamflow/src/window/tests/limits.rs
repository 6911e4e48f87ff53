//! Settings that are refused, and memory.

use super::{RECORD, Record, key};
use crate::ErrorKind;
use crate::aggregate::build::count;
use crate::aggregate::fold::Bare;
use crate::key::KeyOf;
use crate::operator::harness::Harness;
use crate::operator::{Either, Operator, Timed, Type};
use crate::time::{millis, secs};
use crate::window::build::{aggregate, join, windowing, windowing_by};
use crate::window::*;
use std::cell::Cell;

#[test]
fn settings_that_cannot_work_are_refused_before_any_input() {
    macro_rules! assert_refused {
        ($windowing:expr, $message:literal) => {
            let error = aggregate(key(), RECORD, $windowing, count(RECORD), Bare).check().unwrap_err();
            assert!(error.kind() == ErrorKind::Setup && error.to_string().contains($message), "{error}");
        };
    }
    let (zero, plain) = (millis(0), || windowing(Timed, &tumbling(secs(1))));
    assert_refused!(windowing(Timed, &tumbling(zero).offset(secs(1))), "size of a tumbling window");
    assert_refused!(windowing(Timed, &sliding(secs(-1), secs(1))), "above zero, but is -1 s");
    assert_refused!(windowing(Timed, &sliding(secs(1), zero)), "slide of a sliding window");
    assert_refused!(windowing(Timed, &session(zero)), "gap of a session");
    assert_refused!(windowing(Timed, &count_window(0)), "size of a count window");
    assert_refused!(windowing(Timed, &sliding_count(1, 0)), "slide of a count window");
    assert_refused!(plain().allowed_lateness(&secs(-1)), "`allowed_lateness`");
    assert_refused!(plain().early(&zero), "`early`");
    assert_refused!(plain().trigger(&purging(count_trigger(0))), "count of a trigger");
    assert_refused!(plain().trigger(&continuous_trigger(zero)), "continuous trigger");
    assert_refused!(plain().evictor(&time_evictor(zero).after_function()), "time evictor");
}

#[test]
fn a_gap_of_zero_from_a_record_is_an_error() {
    let sessions = windowing_by(Timed, RECORD, |record| millis(record.time));
    let mut harness = Harness::new(aggregate(key(), RECORD, sessions, count(RECORD), Bare));
    let error = harness.keyed(0, Record { id: 0, key: 0, time: 0 }, 0).unwrap_err();
    assert_eq!(error.to_string(), "`session_by` must return a gap above zero, but returned 0 ms");
}

thread_local!(static LIVE_KEYS: Cell<usize> = const { Cell::new(0) });

/// A key that knows how many of its kind exist.
#[derive(PartialEq, Eq, Hash)]
struct Counted(i64);

impl Counted {
    fn new(key: i64) -> Self {
        LIVE_KEYS.set(LIVE_KEYS.get() + 1);
        Self(key)
    }
}

impl Clone for Counted {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        LIVE_KEYS.set(LIVE_KEYS.get() - 1);
    }
}

#[test]
fn keys_that_never_come_back_are_forgotten() {
    fn check<O: Operator<Key = KeyOf<Counted>>>(operator: O, input: impl Fn(i64) -> O::Input) {
        let mut harness = Harness::new(operator);
        for time in 0..20_000 {
            harness.keyed(Counted::new(time / 2), input(time), time).unwrap();
            harness.watermark(time - 30).unwrap();
            harness.take();
        }
        assert!(LIVE_KEYS.get() <= 256, "{} keys are kept", LIVE_KEYS.get());
    }
    let side = |time: i64| if time % 2 == 0 { Either::Left(()) } else { Either::Right(()) };
    macro_rules! check {
        ($windowing:expr) => {
            check(aggregate(Type::UNKNOWN, Type::UNKNOWN, $windowing, count(Type::UNKNOWN), Bare), |_| ());
            check(join(Type::UNKNOWN, Type::UNKNOWN, Type::UNKNOWN, $windowing, |(), ()| ()), side);
        };
    }
    check!(windowing(Timed, &tumbling(millis(10))));
    check!(windowing(Timed, &tumbling(millis(10))).allowed_lateness(&millis(20)));
    check!(windowing(Timed, &sliding(millis(40), millis(10))));
    check!(windowing(Timed, &session(millis(10))));
    check!(windowing(Timed, &count_window(2)));
    check!(windowing(Timed, &sliding_count(1, 2)));
    check!(windowing(Timed, &global()).trigger(&purging(count_trigger(2))));
}
