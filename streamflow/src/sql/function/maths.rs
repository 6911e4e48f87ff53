//! Arithmetic. Integers are computed exactly, and it is an error if the result does not fit its type.

use crate::Error;
use crate::sql::Outcome;
use crate::sql::number::{Integer, Number, Wider, Widest, overflow};
use arrayvec::ArrayString;
use std::fmt::Write;

names!(Plus Minus Times Divide Modulo Negate Positive Abs Sign Floor Ceil Round Truncate Power Log Atan2);

#[inline(always)]
fn compute<A: Number, B: Number, N: Number>(
    (a, b): (A, B),
    short: impl Fn(i64, i64) -> Option<i64>,
    long: fn(i128, i128) -> Option<i128>,
    float: impl Fn(f64, f64) -> f64,
) -> Outcome<N> {
    let result = if N::IS_FLOAT {
        let (a, b) = (a.convert::<N>()?.float(), b.convert::<N>()?.float());
        Some(float(a, b))
            .filter(|c| c.is_finite() || !a.is_finite() || !b.is_finite())
            .and_then(N::from_float)
    } else if let (Some(a), Some(b)) = (i64::from_wide(a.wide()), i64::from_wide(b.wide()))
        && let Some(result) = short(a, b)
    {
        N::from_wide(result.wide())
    } else {
        std::hint::cold_path();
        long(a.convert()?, b.convert()?).and_then(|result| N::from_wide(result.wide()))
    };
    result.ok_or_else(|| overflow::<N>(format_args!("the result for {a} and {b}")))
}

#[inline(always)]
fn divisor<N: Number>(number: N) -> Outcome<N> {
    if number == N::default() { Err(Error::new("division by zero")) } else { Ok(number) }
}

macro_rules! arithmetic {
    ($($name:ident: $checked:ident $operator:tt $($check:ident)?,)+) => {
        functions! {$(
            [A: Number<Signed: Wider<B::Signed>>, B: Number] $name: (a: A, b: B) -> Widest<A::Signed, B::Signed> {
                $($check(b)?;)?
                compute((a, b), i64::$checked, i128::$checked, |a, b| a $operator b)?
            }
        )+}
    };
}

arithmetic! {
    Plus: checked_add +,
    Minus: checked_sub -,
    Times: checked_mul *,
    Divide: checked_div / divisor,
    Modulo: checked_rem % divisor,
}

#[inline(always)]
fn on_float<N: Number>(number: N, function: impl Fn(f64) -> f64) -> N {
    if N::IS_FLOAT { N::from_float(function(number.float())).unwrap_or(number) } else { number }
}

#[inline(always)]
fn negate<A: Number, N: Number>(number: A) -> Outcome<N> {
    compute((0i8, number), i64::checked_sub, i128::checked_sub, |_, number| -number)
}

/// Moves the point in the shortest decimal text of `number`, so that 2.675 becomes 267.5 and not just less.
fn shift(number: impl Number, places: i64) -> f64 {
    let mut text = ArrayString::<384>::new();
    write!(text, "{number}e{places}").expect("no float is that long");
    text.parse().unwrap_or(number.float())
}

/// Keeps `places` digits after the point, and rounds half away from zero or else cuts off the rest.
fn cut<N: Number>(number: N, places: i64, rounds: bool) -> Outcome<N> {
    let places = places.clamp(-400, 400);
    if N::IS_FLOAT {
        let shifted = shift(number, places);
        let whole = if rounds { shifted.round() } else { shifted.trunc() };
        return if whole == shifted && whole != 0.0 {
            Ok(number)
        } else {
            (shift(whole, -places) + 0.0).convert()
        };
    } else if places >= 0 {
        return Ok(number);
    }
    let Some(unit) = 10i128.checked_pow(places.unsigned_abs() as u32) else { return Ok(N::default()) };
    let exact = number.convert::<i128>()?;
    let carry = if rounds && (exact % unit).abs() >= unit / 2 { exact.signum() } else { 0 };
    (exact / unit + carry).checked_mul(unit).ok_or_else(|| overflow::<N>("the rounded number"))?.convert()
}

functions! {
    [N: Number] Positive: (number: N) -> N { number }
    [N: Number] Negate: (number: N) -> N::Signed { negate(number)? }
    [N: Number] Abs: (number: N) -> N {
        if number < N::default() { negate(number)? } else { on_float(number, f64::abs) }
    }
    [N: Number] Sign: (number: N) -> N {
        number.partial_cmp(&N::default()).and_then(|sign| N::from_wide((sign as i8).wide())).unwrap_or(number)
    }
    [N: Number] Floor: (number: N) -> N { on_float(number, f64::floor) }
    [N: Number] Ceil: (number: N) -> N { on_float(number, f64::ceil) }
    [N: Number] Round: (number: N) -> N { on_float(number, |float| float.round() + 0.0) }
    [N: Number] Truncate: (number: N) -> N { on_float(number, |float| float.trunc() + 0.0) }
    [N: Number, P: Integer] Round: (number: N, places: P) -> N { cut(number, places.convert()?, true)? }
    [N: Number, P: Integer] Truncate: (number: N, places: P) -> N { cut(number, places.convert()?, false)? }
    [A: Number, B: Number] Power: (base: A, exponent: B) -> f64 { base.float().powf(exponent.float()) }
    [N: Number] Log: (number: N) -> f64 { number.float().ln() }
    [A: Number, B: Number] Log: (base: A, number: B) -> f64 { number.float().ln() / base.float().ln() }
    [A: Number, B: Number] Atan2: (y: A, x: B) -> f64 { y.float().atan2(x.float()) }
}

macro_rules! real {
    ($($name:ident $method:ident,)+) => {
        names!($($name)+);
        functions!($([N: Number] $name: (number: N) -> f64 { number.float().$method() })+);
    };
}

real! {
    Sqrt sqrt, Exp exp, Log10 log10, Log2 log2, Degrees to_degrees, Radians to_radians,
    Sin sin, Cos cos, Tan tan, Asin asin, Acos acos, Atan atan,
}
