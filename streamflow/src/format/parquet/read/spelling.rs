//! Times, decimals and UUIDs as text, which is how the types of other crates take them.

use super::fault::Fault;
use super::vector::Values;
use arrow_buffer::i256;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use serde::de::Error;

pub(super) const SECONDS_PER_DAY: i64 = 86_400;

/// `None` for the values that have no such spelling.
pub(super) fn spell(values: &Values, row: usize) -> Result<Option<String>, Fault> {
    Ok(Some(match values {
        Values::Instant { ticks, per_second, is_utc: true } => {
            format!("{}Z", civil(ticks[row], *per_second)?)
        }
        Values::Instant { ticks, per_second, .. } => civil(ticks[row], *per_second)?.to_string(),
        Values::Date(days) => civil(i64::from(days[row]) * SECONDS_PER_DAY, 1)?.date().to_string(),
        Values::TimeOfDay { ticks, per_second } => civil(ticks[row], *per_second)?.time().to_string(),
        Values::Decimal { digits, scale } => decimal(digits[row], *scale),
        Values::Fixed { bytes, is_uuid: true } => {
            let hex =
                format!("{:032x}", u128::from_be_bytes(bytes.value(row).try_into().map_err(Fault::custom)?));
            [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
        }
        _ => return Ok(None),
    }))
}

/// Unlike an instant, this reaches 9999-12-31, which often stands for "never".
fn civil(ticks: i64, per_second: i64) -> Result<DateTime, Fault> {
    let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
    let since_1970 = SignedDuration::new(ticks.div_euclid(per_second), nanos as i32);
    let time = date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since_1970);
    time.map_err(|_| Fault::custom("its year has more than four digits; read it as a `Timestamp`"))
}

fn decimal(digits: i256, scale: u8) -> String {
    let (digits, scale) = (digits.to_string(), usize::from(scale));
    let (sign, digits) = digits.split_at(usize::from(digits.starts_with('-')));
    let digits = format!("{digits:0>0$}", scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
}

/// The nearest `f64`, if that tells the decimal from all others. One division is then rounded correctly.
#[inline]
pub(super) fn short_decimal(digits: i256, scale: u8) -> Option<f64> {
    let digits = digits.to_i128().filter(|digits| digits.unsigned_abs() < 10u128.pow(f64::DIGITS))?;
    Some(digits as i64 as f64 / 10i64.checked_pow(scale.into())? as f64)
}

/// The decimal as an integer, if it is one.
pub(super) fn whole_decimal(digits: i256, scale: u8) -> Option<i128> {
    let one = i256::from_i128(10).checked_pow(scale.into())?;
    digits.checked_div(one).filter(|_| digits.checked_rem(one) == Some(i256::ZERO))?.to_i128()
}
