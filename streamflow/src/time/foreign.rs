//! Event times from jiff and chrono. A time without a zone is taken as UTC.

use super::{EventTime, Timestamp};

fn since_epoch(duration: jiff::SignedDuration) -> Timestamp {
    // The fraction is negative before 1970, and must round down there too.
    Timestamp::from_millis(
        duration.as_secs() * 1000 + i64::from(duration.subsec_nanos().div_euclid(1_000_000)),
    )
}

impl EventTime for jiff::Timestamp {
    fn timestamp(&self) -> Timestamp {
        since_epoch(self.as_duration())
    }
}

impl EventTime for jiff::ZonedDateTime {
    fn timestamp(&self) -> Timestamp {
        since_epoch(jiff::ZonedDateTime::timestamp(self).as_duration())
    }
}

impl EventTime for jiff::civil::DateTime {
    fn timestamp(&self) -> Timestamp {
        since_epoch(self.duration_since(jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0)))
    }
}

#[cfg(feature = "chrono")]
impl<Zone: chrono::TimeZone> EventTime for chrono::DateTime<Zone> {
    fn timestamp(&self) -> Timestamp {
        Timestamp::from_millis(self.timestamp_millis())
    }
}

#[cfg(feature = "chrono")]
impl EventTime for chrono::NaiveDateTime {
    fn timestamp(&self) -> Timestamp {
        Timestamp::from_millis(self.and_utc().timestamp_millis())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_round_down_on_both_sides_of_1970() {
        for (nanos, millis) in [(1_999_999, 1), (-1, -1), (-1_000_000, -1), (-1_000_000_001, -1001)] {
            let time = jiff::Timestamp::from_nanosecond(nanos).unwrap();
            let zoned = time.to_zoned_datetime(jiff::tz::TimeZone::UTC);
            for time in [&time as &dyn EventTime, &zoned, &zoned.datetime(), &&time] {
                assert_eq!(time.timestamp().as_millis(), millis);
            }
            #[cfg(feature = "chrono")]
            {
                let time = chrono::DateTime::from_timestamp_nanos(nanos as i64);
                assert_eq!(EventTime::timestamp(&time).as_millis(), millis);
                assert_eq!(EventTime::timestamp(&time.naive_utc()).as_millis(), millis);
            }
        }
    }
}
