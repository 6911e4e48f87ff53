//! `CAST` and `TRY_CAST`.

use super::Function;
use super::time::{Instant, civil};
use crate::Error;
use crate::sql::number::{Integer, Number};
use crate::sql::value::{Never, Other};
use crate::sql::{Date, Outcome};
use crate::time::Timestamp;
use std::fmt::{Display, LowerExp};

pub struct ToNumber<N>(N);

names!(ToText ToBoolean ToTime ToDate);

/// `F`, or NULL where it fails.
pub struct Try<F>(F);

impl<A, F: Function<A>> Function<A> for Try<F> {
    type Output = Option<F::Output>;

    #[inline(always)]
    fn call(arguments: A) -> Outcome<Self::Output> {
        Ok(F::call(arguments).ok())
    }
}

#[cold]
fn is_not(text: &str, what: &str) -> Error {
    Error::new(format!("{:?} is not {what}", &text[..text.floor_char_boundary(100)]))
}

/// An integer may have a fraction, which is cut off.
fn parse_number<N: Number>(given: &str) -> Outcome<N> {
    let text = given.trim_ascii();
    if N::IS_FLOAT {
        return text.parse::<f64>().map_err(|_| is_not(given, "a number"))?.convert();
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    match whole.parse::<i128>() {
        _ if !fraction.bytes().all(|digit| digit.is_ascii_digit()) => Err(is_not(given, "an integer")),
        Ok(integer) => integer.convert(),
        Err(_) if matches!(whole, "" | "-" | "+") && !fraction.is_empty() => Ok(N::default()),
        Err(_) => Err(is_not(given, "an integer")),
    }
}

/// As a `Timestamp` is parsed anywhere, except that a bare number is not a time.
pub(super) fn parse_time(text: &str) -> Outcome<Timestamp> {
    if text.trim_ascii().parse::<i64>().is_ok() { Err(is_not(text, "a date")) } else { text.parse() }
}

/// As Java writes it.
fn spell_float<F: Number + LowerExp>(float: F) -> String {
    let with_point = |digits: &str| format!("{digits}{}", if digits.contains('.') { "" } else { ".0" });
    let size = float.float().abs();
    match format!("{float:e}").split_once('e') {
        None => float.to_string().replace("inf", "Infinity"),
        Some(_) if size == 0.0 || (1e-3..1e7).contains(&size) => with_point(&float.to_string()),
        Some((digits, exponent)) => format!("{}E{exponent}", with_point(digits)),
    }
}

functions! {
    [A: Number, N: Number] ToNumber<N>: (number: A) -> N { number.convert()? }
    [N: Number] ToNumber<N>: (truth: bool) -> N { u8::from(truth).convert()? }
    [N: Number] ToNumber<N>: (text: &str) -> N { parse_number(text)? }

    [I: Integer] ToText: (integer: I) -> String { integer.to_string() }
    ToText: (float: f32) -> String { spell_float(float) }
    ToText: (float: f64) -> String { spell_float(float) }
    ToText: (truth: bool) -> String { if truth { "TRUE" } else { "FALSE" }.to_owned() }
    ToText: (text: &str) -> String { text.to_owned() }
    ToText: (time: Timestamp) -> String { civil(time)?.strftime("%Y-%m-%d %H:%M:%S.%3f").to_string() }
    ToText: (date: Date) -> String { date.to_string() }
    [T: Display, const H: bool] ToText: (other: Other<'_, T, H>) -> String { other.0.to_string() }

    ToBoolean: (truth: bool) -> bool { truth }
    [N: Number] ToBoolean: (number: N) -> bool { number != N::default() }
    ToBoolean: (text: &str) -> bool {
        let is_one_of = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let truth = is_one_of(["t", "true", "y", "yes", "1"]);
        if !truth && !is_one_of(["f", "false", "n", "no", "0"]) {
            return Err(is_not(text, "a boolean"));
        }
        truth
    }

    [T: Instant] ToTime: (time: T) -> Timestamp { time.time() }
    ToTime: (text: &str) -> Timestamp { parse_time(text)? }
    [T: Instant] ToDate: (time: T) -> Date { civil(time)?.date() }
    ToDate: (text: &str) -> Date { civil(parse_time(text)?)?.date() }
}

macro_rules! of_null {
    ($([$($generics:tt)*] $name:ty: $output:ty,)+) => {$(
        impl<$($generics)*> Function<(Never,)> for $name {
            type Output = $output;

            fn call((never,): (Never,)) -> Outcome<$output> {
                match never {}
            }
        }
    )+};
}

of_null!([N] ToNumber<N>: N, [] ToText: String, [] ToBoolean: bool, [] ToTime: Timestamp, [] ToDate: Date,);
