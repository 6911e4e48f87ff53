//! Gives a value the type of its column, if nothing is lost by that.
//!
//! Databases round, cut and convert without a word, each in its own way. So a value is checked here, while its
//! record can still be named and no checkpoint holds it.

use super::column::Kind;
use super::value::{self, TEXT, Value, sized, widen};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::de::IgnoredAny;
use std::io::Write;

/// Why a value does not fit.
pub(super) type Reason = &'static str;

const OTHER_TYPE: Reason = "that is another type";
const OUT_OF_RANGE: Reason = "it is out of range";
const ROUNDED: Reason = "it would be rounded";
const TOO_LONG: Reason = "it is too long";

/// Appends `value` as the column is to get it.
#[inline]
pub(super) fn fit(value: Value<'_>, kind: &Kind, out: &mut Vec<u8>) -> Result<(), Reason> {
    use Value::{Bool, Bytes, Decimal, Float, Int, Json, Millis, Null, Text, Time, Word};
    let fitted = match (kind, value) {
        (_, Null) => Null,
        (Kind::Integer(range), Int(n) | Millis(n)) => {
            range.contains(&n.into()).then_some(Int(n)).ok_or(OUT_OF_RANGE)?
        }
        (Kind::Integer(range), Decimal(text)) => {
            text.parse().is_ok_and(|n| range.contains(&n)).then_some(value).ok_or(OUT_OF_RANGE)?
        }
        (Kind::Integer(_), Float(x)) if x.fract() != 0.0 => return Err(ROUNDED),
        (Kind::Integer(_), Float(x)) => return fit_integer(x as i128, kind, out),
        (Kind::Integer(_) | Kind::Any { .. }, Bool(truth)) => return fit_integer(truth.into(), kind, out),
        (Kind::Bool, Bool(_)) => value,
        (Kind::Bool, Int(n @ 0..=1)) => Bool(n == 1),

        (&Kind::Float { is_single, has_infinity, has_nan }, Float(_) | Int(_) | Decimal(_)) => {
            let x = exact_float(value).ok_or(ROUNDED)?;
            if x.is_nan() && !has_nan || x.is_infinite() && !has_infinity {
                return Err(OUT_OF_RANGE);
            } else if is_single && !x.is_nan() && f64::from(x as f32) != x && widen(x as f32) != x {
                return Err("it would be rounded; an `f32` fits");
            }
            Float(x)
        }
        (&Kind::Decimal(limits), Decimal(text) | Text(text) | Word(text)) => decimal(text, limits)?,
        (&Kind::Decimal(limits), Int(n)) => {
            return decimal(itoa::Buffer::new().format(n), limits).map(|n| n.put(out));
        }
        (&Kind::Decimal(limits), Float(x)) => {
            return decimal(ryu::Buffer::new().format(x), limits).map(|x| x.put(out));
        }

        (
            Kind::Text { .. } | Kind::Parsed { .. } | Kind::Any { .. },
            Text(text) | Word(text) | Json(text),
        ) => check_text(text, kind).map(|()| Text(text))?,
        (Kind::Any { .. }, Float(x)) if x.is_nan() => return Err("it would become NULL"),
        (Kind::Any { .. }, Int(_) | Float(_) | Bytes(_)) => value,
        (Kind::Any { .. }, Decimal(_)) => return Err("it is out of range; a TEXT column can hold it"),
        (
            Kind::Text { .. } | Kind::Parsed { .. } | Kind::Any { .. },
            Bool(_) | Int(_) | Float(_) | Decimal(_) | Millis(_),
        ) => {
            return spell(value, out).map_or(Err(OTHER_TYPE), |text| check_text(text, kind));
        }

        (&Kind::Bytes(most), Bytes(bytes)) => (bytes.len() <= most).then_some(value).ok_or(TOO_LONG)?,
        (Kind::Bytes(_), Text(text) | Word(text)) => return fit_again(Bytes(text.as_bytes()), kind, out),
        // To serde, a `Vec<u8>` is a list like any other.
        (Kind::Bytes(_), Json(list)) => {
            return fit_again(
                Bytes(&serde_json::from_str::<Vec<u8>>(list).map_err(|_| OTHER_TYPE)?),
                kind,
                out,
            );
        }

        (Kind::Time { step, range }, Millis(_) | Text(_) | Word(_)) => {
            let micros = micros_of(value)?;
            if !range.contains(&micros) {
                return Err(OUT_OF_RANGE);
            }
            (*step <= 1 || micros % step == 0).then_some(Time(micros)).ok_or(ROUNDED)?
        }

        (Kind::Json { converts: true }, Json(text)) if is_a_long_number(text) => {
            return Err("SQLite would round it; a TEXT column keeps it as it is");
        }
        (Kind::Json { .. }, Json(_)) => value,
        (Kind::Json { .. }, Text(text)) => {
            serde_json::from_str::<IgnoredAny>(text).map_err(|_| "it is not JSON")?;
            return fit_again(Json(text), kind, out);
        }
        (Kind::Json { .. }, Word(_) | Millis(_)) => {
            return fit_again(Json(&serde_json::Value::from(value.to_string()).to_string()), kind, out);
        }
        (Kind::Json { .. }, Float(x)) if !x.is_finite() => return Err("it is not JSON"),
        (Kind::Json { converts: true }, Int(_) | Float(_)) => value,
        (Kind::Json { .. }, Bool(_) | Int(_) | Float(_) | Decimal(_)) => {
            return fit_again(Json(&value.to_string()), kind, out);
        }

        (Kind::Array(element), Json(list)) => {
            let mut literal = String::new();
            return array_literal(list, element, &mut literal).map(|()| Text(&literal).put(out));
        }
        _ => return Err(OTHER_TYPE),
    };
    fitted.put(out);
    Ok(())
}

/// Lets [`fit`] be inlined, though it calls itself.
#[inline(never)]
fn fit_again(value: Value<'_>, kind: &Kind, out: &mut Vec<u8>) -> Result<(), Reason> {
    fit(value, kind, out)
}

fn fit_integer(n: i128, kind: &Kind, out: &mut Vec<u8>) -> Result<(), Reason> {
    match i64::try_from(n) {
        Ok(n) => fit_again(Value::Int(n), kind, out),
        Err(_) => fit_again(Value::Decimal(itoa::Buffer::new().format(n)), kind, out),
    }
}

#[inline]
fn exact_float(value: Value<'_>) -> Option<f64> {
    let n = match value {
        Value::Float(x) => return Some(x),
        Value::Int(n) => i128::from(n),
        Value::Decimal(text) => text.parse().ok().filter(|&n| n != i128::MAX)?,
        _ => return None,
    };
    Some(n as f64).filter(|&x| x as i128 == n)
}

/// Appends `value` as text, and returns that.
fn spell<'a>(value: Value<'_>, out: &'a mut Vec<u8>) -> Option<&'a str> {
    let start = out.len();
    out.push(TEXT);
    sized(out, |out| write!(out, "{value}")).ok()?;
    str::from_utf8(value::take_sized(&mut &out[start + 1..])).ok()
}

#[inline(always)]
fn check_text(text: &str, kind: &Kind) -> Result<(), Reason> {
    match *kind {
        Kind::Text { chars, bytes, .. }
            if text.len() > bytes || text.len() > chars && text.chars().count() > chars =>
        {
            Err(TOO_LONG)
        }
        Kind::Text { has_nul: false, .. } | Kind::Parsed { .. } if text.as_bytes().contains(&0) => {
            Err("it has a NUL character")
        }
        Kind::Parsed { digits } if digits < usize::MAX => {
            let length = |rest: &str| {
                let end = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len());
                rest[..end].trim_end_matches('0').len()
            };
            if text.split('.').skip(1).any(|rest| length(rest) > digits) { Err(ROUNDED) } else { Ok(()) }
        }
        Kind::Any { converts: true } if significant_places(text.trim_matches(is_sql_space)).is_some() => {
            Err("SQLite would make a number of it; a TEXT column keeps it as it is")
        }
        _ => Ok(()),
    }
}

fn is_sql_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// How many places a decimal number takes before the point and after it, if it is one. Either may be negative.
fn significant_places(text: &str) -> Option<(i64, i64)> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let magnitude = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    let count = (whole.len() + fraction.len()) as i64;
    if count == 0 || magnitude.is_empty() || ![whole, fraction, magnitude].into_iter().all(is_digits) {
        return None;
    }
    let digits = || whole.bytes().chain(fraction.bytes());
    let (Some(first), Some(zeros)) =
        (digits().position(|d| d != b'0'), digits().rev().position(|d| d != b'0'))
    else {
        return Some((i64::MIN, i64::MIN));
    };
    let point = whole.len() as i64 + i64::from(exponent.parse().unwrap_or(i32::MAX));
    Some((point - first as i64, count - zeros as i64 - point))
}

/// Whether `text` is a number that neither an `i64` nor an `f64` gives back.
fn is_a_long_number(text: &str) -> bool {
    let text = text.trim_ascii();
    let is_kept =
        |x: f64| text.parse::<i64>().is_ok() || digits_of(ryu::Buffer::new().format(x)).eq(digits_of(text));
    text.parse().is_ok_and(|x| !is_kept(x))
}

/// From the first that is not zero to the last, without the exponent.
fn digits_of(number: &str) -> impl Iterator<Item = u8> {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}

fn decimal(text: &str, limits: Option<(i64, i64)>) -> Result<Value<'_>, Reason> {
    let (before, after) = significant_places(text).ok_or("it is not a number")?;
    // With no limits of its own, a column has those of PostgreSQL.
    let (precision, scale) = limits.unwrap_or((131_072 + 16_383, 16_383));
    if before > precision - scale {
        Err(OUT_OF_RANGE)
    } else if after > scale {
        Err(ROUNDED)
    } else {
        Ok(Value::Decimal(text))
    }
}

/// Text is what the types of jiff and chrono give. Without an offset it is in UTC.
#[inline]
fn micros_of(value: Value<'_>) -> Result<i64, Reason> {
    let text = match value {
        Value::Millis(millis) => return millis.checked_mul(1000).ok_or(OUT_OF_RANGE),
        Value::Text(text) | Value::Word(text) => text,
        _ => return Err(OTHER_TYPE),
    };
    let pieces = Pieces::parse(text).ok();
    let pieces = pieces.filter(|pieces| pieces.offset().is_some() || pieces.time_zone_annotation().is_none());
    let pieces = pieces.ok_or("it is not a time like 2024-05-17T09:30:00Z")?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let time =
        pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(civil).map_err(|_| OUT_OF_RANGE)?;
    if time.subsec_nanosecond() % 1000 == 0 { Ok(time.as_microsecond()) } else { Err(ROUNDED) }
}

/// Spells a `list`, as `serde_json` writes it, as PostgreSQL reads an array.
///
/// Its items are taken as text, since a `serde_json::Value` would round an integer of more than 64 bits.
fn array_literal(list: &str, element: &Kind, out: &mut String) -> Result<(), Reason> {
    let mut rest = list.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).ok_or(OTHER_TYPE)?;
    out.push('{');
    let mut fitted = Vec::new();
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(',') {
            out.push(',');
            rest = after;
        }
        let mut items = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        items.next().and_then(Result::ok).ok_or(OTHER_TYPE)?;
        let (item, word): (_, String);
        (item, rest) = rest.split_at(items.byte_offset());
        let value = match item.as_bytes()[0] {
            b'n' => {
                out.push_str("NULL");
                continue;
            }
            b'[' if !matches!(element, Kind::Json { .. } | Kind::Bytes(_)) => {
                array_literal(item, element, out)?;
                continue;
            }
            b'[' | b'{' => Value::Json(item),
            b't' | b'f' => Value::Bool(item == "true"),
            b'"' => {
                word = serde_json::from_str(item).map_err(|_| OTHER_TYPE)?;
                Value::Word(&word)
            }
            _ if item.contains(['.', 'e']) => Value::Float(item.parse().map_err(|_| OTHER_TYPE)?),
            _ => item.parse().map_or(Value::Decimal(item), Value::Int),
        };
        fitted.clear();
        fit_again(value, element, &mut fitted)?;
        out.extend([
            "\"",
            &Value::first(&fitted).to_string().replace('\\', r"\\").replace('"', "\\\""),
            "\"",
        ]);
    }
    out.push('}');
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_fits_by_its_significant_digits() {
        let outcome = |text| decimal(text, Some((5, 2))).err();
        for text in ["0", "-0.000", "999.99", "000999.990", "9.9999e2", "1e-2", ".5", "5."] {
            assert_eq!(outcome(text), None, "{text}");
        }
        assert_eq!(["1000", "1e3", "1e99999999999"].map(outcome), [Some(OUT_OF_RANGE); 3]);
        assert_eq!(["0.001", "1e-3", "12.345"].map(outcome), [Some(ROUNDED); 3]);
        assert_eq!(["", ".", "1e", "1 ", "NaN", "0x1"].map(outcome), [Some("it is not a number"); 6]);
        assert_eq!(
            [decimal("1200", Some((2, -2))).err(), decimal("1210", Some((2, -2))).err()],
            [None, Some(ROUNDED)]
        );
    }
}
