//! Reads a [`Timestamp`] from text, or from seconds. A time that names no zone is in UTC.

use super::spelling::{self, Unclear};
use super::{EventTime, Timestamp, millis, secs};
use crate::Error;
use jiff::civil::{DateTime, Time};
use jiff::fmt::{rfc2822, strtime, temporal::Pieces};
use jiff::tz::Offset;
use std::str::FromStr;

impl Timestamp {
    /// The time `seconds` after the epoch. A number that is read as a `Timestamp` counts milliseconds, so read one
    /// that counts seconds as a number, and pass it here.
    ///
    /// ```
    /// use streamflow::time::Timestamp;
    ///
    /// assert_eq!(Timestamp::from_secs(1_700_000_000).to_string(), "2023-11-14T22:13:20Z");
    /// ```
    pub const fn from_secs(seconds: i64) -> Self {
        Self::from_millis(seconds.saturating_mul(1000))
    }

    /// The same for seconds with a fraction, to the nearest millisecond.
    ///
    /// # Panics
    ///
    /// If it is NaN.
    ///
    /// ```
    /// use streamflow::time::Timestamp;
    ///
    /// assert_eq!(Timestamp::from_secs_f64(1_700_000_000.123).as_millis(), 1_700_000_000_123);
    /// ```
    #[track_caller]
    pub fn from_secs_f64(seconds: f64) -> Self {
        assert!(!seconds.is_nan(), "NaN is not a time");
        Self::from_millis((seconds * 1000.0).round() as i64)
    }

    /// Reads `text` in a [strftime format](jiff::fmt::strtime). Without a zone it is UTC, and
    /// without a time of day it is midnight.
    ///
    /// ```
    /// use streamflow::time::Timestamp;
    ///
    /// let time = Timestamp::parse("2016-12-19 20:44:59,210", "%Y-%m-%d %H:%M:%S,%3f")?;
    /// assert_eq!(time.to_string(), "2016-12-19T20:44:59.21Z");
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    pub fn parse(text: &str, format: &str) -> Result<Self, Error> {
        with_format(text, format)
            .map_err(|cause| Error::new(format!("{text:?} is not a time in the format {format:?}: {cause}")))
    }
}

fn with_format(text: &str, format: &str) -> Result<Timestamp, jiff::Error> {
    let parts = strtime::parse(format, text)?;
    if let Some(time) = parts.timestamp() {
        Ok(time.timestamp())
    } else if parts.iana_time_zone().is_some() {
        Ok(EventTime::timestamp(&parts.to_zoned_datetime()?))
    } else {
        Ok(at_offset(parts.to_datetime()?, parts.offset().unwrap_or(Offset::UTC)))
    }
}

fn at_offset(time: DateTime, offset: Offset) -> Timestamp {
    time.timestamp() - secs(offset.seconds().into())
}

/// Reads epoch milliseconds, ISO 8601 (which includes RFC 3339), RFC 2822, or a date that is spelled in another
/// way and can mean only one day, such as `31/01/2013 9:30`, `03.04.2013` or `Apr 3, 2013`.
///
/// ```
/// use streamflow::time::Timestamp;
///
/// let time: Timestamp = "2023-11-14 23:13:20+01:00".parse()?;
/// assert_eq!(time, "1700000000000".parse()?);
/// # Ok::<(), streamflow::Error>(())
/// ```
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim_ascii();
        if let Some(time) = plain_utc(text.as_bytes()).or_else(|| text.parse().ok().map(Self::from_millis)) {
            return Ok(time);
        }
        let unzoned = text.strip_suffix(" UTC").unwrap_or(text);
        let cause = match spelling::to_iso_8601(unzoned) {
            Err(Unclear(what)) => format!("is ambiguous: {what}"),
            Ok(respelled) => match iso_8601(respelled.as_deref().unwrap_or(unzoned)) {
                Ok(time) => return Ok(time),
                Err(cause) => {
                    format!("is neither epoch milliseconds nor a time like 2024-05-17T09:30:00Z ({cause})")
                }
            },
        };
        rfc2822::parse(text).map(|time| EventTime::timestamp(&time)).map_err(|_| {
            Error::new(format!(
                "{text:?} {cause}; give its format to `.time_format(..)` of CSV, or to `Timestamp::parse`"
            ))
        })
    }
}

fn iso_8601(text: &str) -> Result<Timestamp, jiff::Error> {
    let pieces = Pieces::parse(text)?;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    if let Some(offset) = pieces.to_numeric_offset() {
        return Ok(at_offset(time, offset));
    }
    Ok(match pieces.to_time_zone()? {
        Some(zone) => zone.to_timestamp(time)?.timestamp(),
        None => time.timestamp(),
    })
}

/// A short cut for the usual spelling, `2024-05-17T09:30:00.250Z`, with or without fraction and `Z`.
fn plain_utc(text: &[u8]) -> Option<Timestamp> {
    let number = |digits: &[u8]| {
        digits
            .iter()
            .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i16::from(digit - b'0')))
    };
    let (head, rest) = text.split_first_chunk::<19>()?;
    if !matches!([head[4], head[7], head[10], head[13], head[16]], [b'-', b'-', b'T' | b' ', b':', b':']) {
        return None;
    }
    let fraction = match rest.strip_suffix(b"Z").unwrap_or(rest) {
        [] => 0,
        [b'.', digits @ ..] if digits.len() == 3 => number(digits)?,
        _ => return None,
    };
    let pair = |at: usize| number(&head[at..at + 2]).map(|n| n as i8);
    let time = DateTime::new(number(&head[..4])?, pair(5)?, pair(8)?, pair(11)?, pair(14)?, pair(17)?, 0);
    Some(time.ok()?.timestamp() + millis(fraction.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIME: Timestamp = Timestamp::from_millis(1_700_000_000_000);

    #[test]
    fn reads_the_usual_spellings() {
        for text in [
            "1700000000000",
            "2023-11-14T22:13:20Z",
            "2023-11-14 22:13:20",
            " 2023-11-14 22:13:20 UTC",
            "2023-11-14T22:13:20.000999Z",
            "2023-11-14T17:13:20-05:00",
            "2023-11-14T17:13:20-0500",
            "Tue, 14 Nov 2023 22:13:20 GMT",
            "14 Nov 2023 17:13:20 EST",
            "14 Nov 23 22:13:20 +0000",
            "2023-11-14 23:13:20 +0100",
            "2023-11-14 22:13:20,000",
            "2023/11/14 22:13:20",
            "14.11.2023 22:13:20",
            "14/11/2023, 22:13:20",
            "11/14/2023 10:13:20 PM",
            "11-14-2023 5:13:20 pm -05:00",
            "14-NOV-2023 22:13:20 GMT",
            "14/Nov/2023:23:13:20 +0100",
            "November 14, 2023 22:13:20Z",
            "Tuesday, November 14th, 2023 10:13:20 PM",
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap(), TIME, "{text}");
        }
        assert_eq!("1970-01-02".parse::<Timestamp>().unwrap().as_millis(), 86_400_000);
        for text in ["", "soon", "2023-02-30T00:00:00Z", "01/02/2023", "2023-11-14 22:13:20 EST", "1.5"] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }

    #[test]
    fn reads_a_date_only_if_it_can_mean_one_day() {
        let read =
            |text: &str| text.parse::<Timestamp>().map(|time| time.to_string()).map_err(|e| e.to_string());
        for text in ["03.04.2013", "3 Apr 2013", "2013-4-3", "Apr 3, 2013 12:00 AM", "3. April 2013"] {
            assert_eq!(read(text).unwrap(), "2013-04-03T00:00:00Z");
        }
        assert_eq!(read("4/4/2013 12:05 PM").unwrap(), "2013-04-04T12:05:00Z");
        for text in ["03/04/2013", "3-4-2013 10:00", "13/04/13", "03.04.13", "3-Apr-13"] {
            assert!(
                read(text).is_err_and(|e| e.contains("ambiguous") && e.contains("time_format")),
                "{text}"
            );
        }
        for text in ["13/13/2013", "31.02.2013", "4/4/2013 13:00 PM", "3 Apx 2013", "1.2.3.4", "4/4/2013 9"] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn reads_formats() {
        assert_eq!(Timestamp::parse("14/Nov/2023:23:13:20 +0100", "%d/%b/%Y:%T %z").unwrap(), TIME);
        assert_eq!(Timestamp::parse("1700000000", "%s").unwrap(), TIME);
        assert_eq!(Timestamp::parse("02.01.1970", "%d.%m.%Y").unwrap().as_millis(), 86_400_000);
        assert!(Timestamp::parse("soon", "%F").unwrap_err().to_string().contains("\"soon\" is not a time"));
    }
}
