//! The edges that the recorded queries of `tests/sql` do not reach.

use super::cast::{ToNumber, ToText, Try};
use super::logic::{Equal, Less};
use super::maths::{Abs, Divide, Minus, Modulo, Plus, Round, Times};
use super::text::{Like, PadStart, Repeat};
use super::time::{Between, FloorTime, Months, hops};
use super::{Function, Strict};
use crate::ErrorKind;
use crate::time::{Timestamp, secs};

#[test]
fn integers_of_any_two_types_are_computed_exactly() {
    assert_eq!(Minus::call((3u64, 5u8)).unwrap(), -2i64);
    assert_eq!(Modulo::call((u64::MAX, 10)).unwrap(), 5i64);
    assert_eq!(Modulo::call((i64::MIN, -1)).unwrap(), 0i64);
    assert_eq!(Plus::call((200u8, 100u8)).unwrap(), 300i16);
    assert_eq!(Strict::<Plus>::call((Some(1), 0.5f32)).unwrap(), Some(1.5f32));
    assert!(Less::call((-1, u128::MAX)).unwrap() && !Equal::call((-1i64, u64::MAX)).unwrap());
}

#[test]
fn overflow_and_division_by_zero_are_errors() {
    let overflows = [
        Plus::call((i32::MAX, 1)).unwrap_err(),
        Divide::call((i64::MIN, -1)).unwrap_err(),
        Times::call((1e300, 1e300)).unwrap_err(),
        Abs::call((i8::MIN,)).unwrap_err(),
        Round::call((i8::MAX, -1)).unwrap_err(),
        ToNumber::<i8>::call(("128",)).unwrap_err(),
    ];
    assert_eq!(overflows.map(|error| error.kind()), [ErrorKind::Overflow; 6]);
    assert_eq!(Divide::call((1.0, -0.0)).unwrap_err().to_string(), "division by zero");
    assert_eq!(Try::<ToNumber<i8>>::call(("128",)).unwrap(), None);
}

#[test]
fn extreme_floats_are_rounded_and_spelled() {
    for float in [f64::MAX, f64::INFINITY, 1e20] {
        assert_eq!(Round::call((float, 300)).unwrap(), float);
    }
    assert_eq!(Round::call((-f64::MIN_POSITIVE / 1e10, 2)).unwrap().to_bits(), 0);
    assert_eq!(Round::call((2.675f32, 2)).unwrap(), 2.68);
    assert!(Round::call((f64::NAN, 2)).unwrap().is_nan());
    let spelled = [f64::NEG_INFINITY, f64::NAN, 1e-4, -0.0].map(|float| ToText::call((float,)).unwrap());
    assert_eq!(spelled, ["-Infinity", "NaN", "1.0E-4", "-0.0"]);
}

#[test]
fn like_agrees_with_a_search_of_every_way_to_match() {
    fn search(text: &[u8], pattern: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'%', rest @ ..] => (0..=text.len()).any(|skip| search(&text[skip..], rest)),
            [wanted, rest @ ..] => {
                text.first().is_some_and(|first| first == wanted || *wanted == b'_')
                    && search(&text[1..], rest)
            }
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |letters: &str| -> String {
        (0..random.usize(..7)).filter_map(|_| random.choice(letters.as_bytes())).map(|&b| b as char).collect()
    };
    for _ in 0..5000 {
        let (text, pattern) = (word("ab"), word("ab%%_"));
        assert_eq!(Like::call((&*text, &*pattern)).unwrap(), search(text.as_bytes(), pattern.as_bytes()));
    }
}

#[test]
fn a_text_too_long_to_make_is_refused() {
    assert!(Repeat::call(("ab", i64::MAX)).is_err() && PadStart::call(("a", i64::MAX, " ")).is_err());
}

#[test]
fn months_follow_the_calendar() {
    let time = |text: &str| text.parse::<Timestamp>().unwrap();
    assert_eq!(FloorTime::call((time("1969-08-31 10:00"), Months(3))).unwrap(), time("1969-07-01"));
    assert_eq!(Minus::call((time("2024-03-31"), Months(1))).unwrap(), time("2024-02-29"));
    assert_eq!(Between::call((Months(1), time("2024-03-15"), time("2024-01-16"))).unwrap(), -1);
}

#[test]
fn a_row_between_two_windows_is_in_none() {
    let at = Timestamp::from_millis;
    assert_eq!(hops((at(7000), at(5000), secs(2), secs(5)), ()).count(), 0);
    assert!(hops((at(5500), at(4000), secs(4), secs(2)), ()).map(|hop| hop.0).eq([at(2000), at(4000)]));
}
