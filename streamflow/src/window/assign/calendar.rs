//! One window per date in a time zone.
//!
//! A day runs from its first midnight to the next day's, so days never overlap, even where clocks
//! go back across midnight. The times before and after the calendar form one window each.

use super::{Assign, Tiled, Tiling, Window, assign_tiles};
use crate::error::{Error, Flow};
use crate::window::TimeWindow;
use crate::window::clock::{ByEventTime, ByProcessingTime, Clock};
use crate::window::function::InWindow;
use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use std::marker::PhantomData;

/// One window per date in `zone`. Where daylight saving starts or ends, it is not 24 hours long.
///
/// An unknown zone stops the job before any input is read.
///
/// ```
/// use streamflow::window::calendar_days;
///
/// let trading_days = calendar_days("America/New_York");
/// ```
pub fn calendar_days(zone: impl Into<Zone>) -> CalendarDays {
    CalendarDays { zone: zone.into(), clock: PhantomData }
}

/// What [`calendar_days`] takes: an IANA name such as `"Europe/Paris"`, or a jiff `TimeZone`.
#[derive(Clone, Debug)]
pub struct Zone(pub(crate) Result<TimeZone, jiff::Error>);

impl From<TimeZone> for Zone {
    fn from(zone: TimeZone) -> Self {
        Self(Ok(zone))
    }
}

impl From<&str> for Zone {
    fn from(name: &str) -> Self {
        Self(TimeZone::get(name))
    }
}

impl From<&String> for Zone {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<String> for Zone {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

/// The windows of [`calendar_days`].
#[derive(Clone, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct CalendarDays<C = ByEventTime> {
    zone: Zone,
    clock: PhantomData<C>,
}

impl<C> CalendarDays<C> {
    /// Goes by the system clock instead of event time.
    pub fn processing_time(self) -> CalendarDays<ByProcessingTime> {
        CalendarDays { zone: self.zone, clock: PhantomData }
    }
}

impl<C: Clock> Window for CalendarDays<C> {
    type Clock = C;
    type Layout = Tiled;
    type Label<S> = InWindow;

    fn describe(&self) -> String {
        let zone = self.zone.0.as_ref().ok();
        let name = zone.and_then(|zone| {
            zone.iana_name().map(str::to_owned).or_else(|| Some(zone.to_fixed_offset().ok()?.to_string()))
        });
        format!("calendar days of {}", name.as_deref().unwrap_or("a zone without a name"))
    }

    fn check(&self) -> Flow {
        match &self.zone.0 {
            Ok(_) => Ok(()),
            Err(cause) => {
                Err(Error::setup(format!("`calendar_days` needs a zone such as \"Europe/Paris\": {cause}")))
            }
        }
    }
}

impl<C: Clock> Tiling for CalendarDays<C> {
    fn tile(&self, time: i64) -> TimeWindow {
        let zone = self.zone.0.as_ref().expect("the zone has been checked");
        day_of(zone, time).expect("the calendar has a year to spare at each end")
    }
}

assign_tiles!(CalendarDays<C>, C);

fn day_of(zone: &TimeZone, time: i64) -> Result<TimeWindow, jiff::Error> {
    let midnight = |day: Date| zone.to_timestamp(day.at(0, 0, 0, 0)).map(jiff::Timestamp::as_millisecond);
    // Most times are within a few thousand years of the epoch, and need not look up the limits.
    if time.unsigned_abs() > 1 << 47 {
        let (first, end) = (midnight(date(-9998, 1, 1))?, midnight(date(9999, 1, 1))?);
        if time < first {
            return Ok(TimeWindow { start: i64::MIN, last: first - 1 });
        } else if time >= end {
            return Ok(TimeWindow { start: end, last: i64::MAX });
        }
    }
    let mut day = zone.to_datetime(jiff::Timestamp::from_millisecond(time)?).date();
    loop {
        let (start, end) = (midnight(day)?, midnight(day.tomorrow()?)?);
        day = match time {
            _ if time < start => day.yesterday()?,
            _ if time >= end => day.tomorrow()?,
            _ => return Ok(TimeWindow { start, last: end - 1 }),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::hours;

    fn days(rule: &str) -> CalendarDays {
        calendar_days(TimeZone::posix(rule).unwrap())
    }

    #[test]
    fn days_are_short_and_long_across_daylight_saving() {
        let paris = days("CET-1CEST,M3.5.0,M10.5.0/3");
        let day = |text: &str| paris.tile(text.parse::<jiff::Timestamp>().unwrap().as_millisecond());
        let (spring, autumn) = (day("2024-03-31T12:00Z"), day("2024-10-27T12:00Z"));
        assert_eq!(spring.start().to_string(), "2024-03-30T23:00:00Z");
        assert_eq!((spring.end() - spring.start(), autumn.end() - autumn.start()), (hours(23), hours(25)));
    }

    #[test]
    fn days_tile_time_where_clocks_change_around_midnight() {
        for rule in ["AAA3BBB,M10.3.0/0,M2.3.0/0", "AAA3BBB,M3.2.0/23:30,M11.1.0/0:01"] {
            let days = days(rule);
            let mut day = days.tile(0);
            for time in (0..400 * 24 * 3).map(|n| n * 1_200_000) {
                let next = days.tile(time);
                assert!(next.contains(time) && (next == day || next.start == day.last + 1));
                day = next;
            }
            let (before, after) = (days.tile(i64::MIN), days.tile(i64::MAX));
            assert_eq!(days.tile(before.last + 1).start, before.last + 1);
            assert_eq!(days.tile(after.start - 1).last, after.start - 1);
        }
    }

    #[test]
    fn an_unknown_zone_is_refused_by_name() {
        assert!(
            calendar_days("Europe/Atlantis").check().unwrap_err().to_string().contains("Europe/Atlantis")
        );
    }
}
