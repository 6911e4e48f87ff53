//! Values as the client has them. The session's time zone is UTC.

use crate::connector::database::value::{DECIMAL, JSON, TEXT, Value, put_bytes, widen};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use mysql::Value as Native;
use mysql::consts::ColumnType;

/// The character set of what is not text.
const BINARY: u16 = 63;

#[inline]
pub(super) fn to_mysql(value: Value<'_>) -> Native {
    let date = |micros: i64| {
        let time = Offset::UTC.to_datetime(jiff::Timestamp::from_microsecond(micros).ok()?);
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::cast_unsigned);
        let micros = time.subsec_nanosecond().cast_unsigned() / 1000;
        Some(Native::Date(time.year().try_into().ok()?, month, day, hour, minute, second, micros))
    };
    match value {
        Value::Null => Native::NULL,
        Value::Bool(truth) => Native::Int(truth.into()),
        Value::Int(n) => Native::Int(n),
        Value::Float(x) => Native::Double(x),
        // Beyond the calendar, a time is as early or as late as one can be.
        Value::Millis(millis) => date(millis.saturating_mul(1000)).unwrap_or(match millis {
            ..0 => Native::Date(0, 1, 1, 0, 0, 0, 0),
            _ => Native::Date(9999, 12, 31, 23, 59, 59, 999_999),
        }),
        Value::Time(micros) | Value::LocalTime(micros) => {
            date(micros).expect("a time has been fitted to its column")
        }
        Value::Decimal(text) => text.parse().map_or_else(|_| text.into(), Native::UInt),
        Value::Text(text) | Value::Word(text) | Value::Json(text) => text.into(),
        Value::Bytes(bytes) => bytes.into(),
    }
}

#[inline]
pub(super) fn put(value: &Native, column: &mysql::Column, out: &mut Vec<u8>) {
    match *value {
        Native::NULL => Value::Null.put(out),
        Native::Int(n) => Value::Int(n).put(out),
        Native::UInt(n) => put_unsigned(n, out),
        Native::Float(x) => Value::Float(widen(x)).put(out),
        Native::Double(x) => Value::Float(x).put(out),
        Native::Bytes(ref bytes) => match column.column_type() {
            ColumnType::MYSQL_TYPE_NEWDECIMAL | ColumnType::MYSQL_TYPE_DECIMAL => {
                put_bytes(DECIMAL, bytes, out)
            }
            ColumnType::MYSQL_TYPE_JSON => put_bytes(JSON, bytes, out),
            ColumnType::MYSQL_TYPE_BIT => {
                put_unsigned(bytes.iter().fold(0, |n, &byte| n << 8 | u64::from(byte)), out)
            }
            _ if column.character_set() == BINARY => Value::Bytes(bytes).put(out),
            _ => put_bytes(TEXT, bytes, out),
        },
        Native::Date(year, month, day, ..) if column.column_type() == ColumnType::MYSQL_TYPE_DATE => {
            Value::Text(&format!("{year:04}-{month:02}-{day:02}")).put(out);
        }
        Native::Date(year, month, day, hour, minute, second, micros) => {
            let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(u8::cast_signed);
            let civil = DateTime::new(
                year.cast_signed(),
                month,
                day,
                hour,
                minute,
                second,
                micros.cast_signed() * 1000,
            );
            let Ok(civil) = civil else {
                return Value::Text(&format!(
                    "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
                ))
                .put(out);
            };
            let micros = civil.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_micros() as i64;
            match column.column_type() {
                ColumnType::MYSQL_TYPE_TIMESTAMP => Value::Time(micros).put(out),
                _ => Value::LocalTime(micros).put(out),
            }
        }
        Native::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hours));
            Value::Text(
                format!("{sign}{hours:02}:{minutes:02}:{seconds:02}.{micros:06}").trim_end_matches(".000000"),
            )
            .put(out);
        }
    }
}

fn put_unsigned(n: u64, out: &mut Vec<u8>) {
    i64::try_from(n).map_or(Value::Decimal(itoa::Buffer::new().format(n)), Value::Int).put(out);
}
