//! Functions of time. The calendar is that of UTC.

use super::maths::{Minus, Negate, Plus, Times};
use crate::Error;
use crate::sql::number::{Integer, Number, overflow};
use crate::sql::value::{Other, Typed};
use crate::sql::{Date, Outcome};
use crate::time::{EventTime, Interval, Timestamp, days, millis};
use jiff::civil::DateTime;
use jiff::{Span, tz::Offset};

names!(Year Quarter Month Week Day DayOfYear DayOfWeek Hour Minute Second Millisecond Epoch);
names!(FloorTime CeilTime Between FormatTime ParseTime FromEpoch AsTime Shift WindowStart);

/// A base that stands for a point in time. An integer counts milliseconds since 1970.
pub trait Instant: Copy {
    fn time(self) -> Timestamp;
}

macro_rules! instants {
    ($([$($generics:tt)*] $base:ty: |$this:ident| $time:expr;)+) => {$(
        impl<$($generics)*> Instant for $base {
            #[inline(always)]
            fn time(self) -> Timestamp {
                let $this = self;
                $time
            }
        }
    )+};
}

instants! {
    [] Timestamp: |time| time;
    [] i64: |count| Timestamp::from_millis(count);
    [] u64: |count| Timestamp::from_millis(count.try_into().unwrap_or(i64::MAX));
    [] Date: |date| DateTime::from(date).timestamp();
    [T: EventTime, const H: bool] Other<'_, T, H>: |other| other.0.timestamp();
}

/// A length of time on the calendar.
#[derive(Clone, Copy)]
pub struct Months(pub i64);

impl Typed for Months {}

#[cold]
fn out_of_range() -> Error {
    Error::of(crate::ErrorKind::Overflow, "the time is outside the years -9999 to 9999")
}

#[inline]
pub(super) fn civil(time: impl Instant) -> Outcome<DateTime> {
    let time = jiff::Timestamp::from_millisecond(time.time().as_millis()).map_err(|_| out_of_range())?;
    Ok(Offset::UTC.to_datetime(time))
}

#[inline(always)]
fn checked(count: Option<i64>) -> Outcome<i64> {
    count.ok_or_else(|| overflow::<i64>("the number of milliseconds"))
}

#[inline(always)]
fn later(time: impl Instant, count: i64) -> Outcome<Timestamp> {
    checked(time.time().as_millis().checked_add(count)).map(Timestamp::from_millis)
}

fn months_later(time: impl Instant, months: i64) -> Outcome<Timestamp> {
    let time = civil(time)?;
    let later = Span::new().try_months(months).and_then(|span| time.checked_add(span));
    later.map(|time| time.timestamp()).map_err(|_| out_of_range())
}

/// Since January of the year 0.
fn month_number(time: DateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month()) - 1
}

/// The latest time, up to this one, that is `offset` plus a multiple of `step`.
#[inline(always)]
fn round_down(time: Timestamp, step: Interval, offset: Interval) -> Timestamp {
    let [time, step, offset] = [time.as_millis(), step.as_millis(), offset.as_millis()];
    let phase = time.rem_euclid(step) - offset.rem_euclid(step);
    Timestamp::from_millis(time.saturating_sub(if phase < 0 { phase + step } else { phase }))
}

/// A unit of time.
pub trait Unit: Copy {
    fn floor(self, time: Timestamp) -> Outcome<Timestamp>;
    fn after(self, time: Timestamp) -> Outcome<Timestamp>;
    /// How many whole ones lie between.
    fn count(self, from: Timestamp, to: Timestamp) -> Outcome<i64>;
}

impl Unit for Interval {
    /// Weeks start on a Sunday, three days after 1970 began.
    #[inline(always)]
    fn floor(self, time: Timestamp) -> Outcome<Timestamp> {
        Ok(round_down(time, self, days(3)))
    }

    #[inline(always)]
    fn after(self, time: Timestamp) -> Outcome<Timestamp> {
        later(time, self.as_millis())
    }

    #[inline(always)]
    fn count(self, from: Timestamp, to: Timestamp) -> Outcome<i64> {
        Ok(checked(to.as_millis().checked_sub(from.as_millis()))? / self.as_millis())
    }
}

impl Unit for Months {
    fn floor(self, time: Timestamp) -> Outcome<Timestamp> {
        let time = civil(time)?;
        months_later(time.date().first_of_month(), -month_number(time).rem_euclid(self.0))
    }

    fn after(self, time: Timestamp) -> Outcome<Timestamp> {
        months_later(time, self.0)
    }

    fn count(self, from: Timestamp, to: Timestamp) -> Outcome<i64> {
        if to < from {
            return self.count(to, from).map(|count| -count);
        }
        let months = month_number(civil(to)?) - month_number(civil(from)?);
        Ok((months - i64::from(months_later(from, months)? > to)) / self.0)
    }
}

#[inline(always)]
fn part_of_day(time: impl Instant, unit: i64, count: i64) -> i64 {
    time.time().as_millis().div_euclid(unit).rem_euclid(count)
}

functions! {
    [T: Instant] AsTime: (time: T) -> Timestamp { time.time() }
    Shift: (time: Timestamp, length: Interval) -> Timestamp { time + length }
    [T: Instant] Plus: (time: T, length: Interval) -> Timestamp { length.after(time.time())? }
    [T: Instant] Plus: (length: Interval, time: T) -> Timestamp { length.after(time.time())? }
    [T: Instant] Minus: (time: T, length: Interval) -> Timestamp {
        later(time, checked(length.as_millis().checked_neg())?)?
    }
    [T: Instant] Plus: (time: T, months: Months) -> Timestamp { months_later(time, months.0)? }
    [T: Instant] Minus: (time: T, months: Months) -> Timestamp { months_later(time, months.0.saturating_neg())? }
    Plus: (a: Interval, b: Interval) -> Interval { millis(checked(a.as_millis().checked_add(b.as_millis()))?) }
    Minus: (a: Interval, b: Interval) -> Interval { millis(checked(a.as_millis().checked_sub(b.as_millis()))?) }
    Negate: (length: Interval) -> Interval { millis(checked(length.as_millis().checked_neg())?) }
    [I: Integer] Times: (length: Interval, count: I) -> Interval {
        millis(checked(length.as_millis().checked_mul(count.convert()?))?)
    }
    [I: Integer] Times: (count: I, length: Interval) -> Interval { super::call::<Times, _>((length, count))? }
    [I: Integer] Times: (months: Months, count: I) -> Months { Months(months.0.saturating_mul(count.convert()?)) }
    [I: Integer] Times: (count: I, months: Months) -> Months { super::call::<Times, _>((months, count))? }

    [T: Instant] Year: (time: T) -> i64 { civil(time)?.year().into() }
    [T: Instant] Quarter: (time: T) -> i64 { ((civil(time)?.month() + 2) / 3).into() }
    [T: Instant] Month: (time: T) -> i64 { civil(time)?.month().into() }
    [T: Instant] Week: (time: T) -> i64 { civil(time)?.iso_week_date().week().into() }
    [T: Instant] Day: (time: T) -> i64 { civil(time)?.day().into() }
    [T: Instant] DayOfYear: (time: T) -> i64 { civil(time)?.day_of_year().into() }
    [T: Instant] DayOfWeek: (time: T) -> i64 { civil(time)?.weekday().to_sunday_one_offset().into() }
    [T: Instant] Hour: (time: T) -> i64 { part_of_day(time, 3_600_000, 24) }
    [T: Instant] Minute: (time: T) -> i64 { part_of_day(time, 60_000, 60) }
    [T: Instant] Second: (time: T) -> i64 { part_of_day(time, 1000, 60) }
    [T: Instant] Millisecond: (time: T) -> i64 { part_of_day(time, 1, 1000) }
    [T: Instant] Epoch: (time: T) -> i64 { time.time().as_millis().div_euclid(1000) }

    [T: Instant, U: Unit] FloorTime: (time: T, unit: U) -> Timestamp { unit.floor(time.time())? }
    [T: Instant, U: Unit] CeilTime: (time: T, unit: U) -> Timestamp {
        let floor = unit.floor(time.time())?;
        if floor == time.time() { floor } else { unit.after(floor)? }
    }
    [U: Unit, A: Instant, B: Instant] Between: (unit: U, from: A, to: B) -> i32 {
        unit.count(from.time(), to.time())?.convert()?
    }

    /// The macro has turned Java's patterns into those of strftime.
    [T: Instant] FormatTime: (time: T, format: &str) -> String { civil(time)?.strftime(format).to_string() }
    ParseTime: (text: &str) -> Option<Timestamp> { super::cast::parse_time(text).ok() }
    ParseTime: (text: &str, format: &str) -> Option<Timestamp> { Timestamp::parse(text, format).ok() }
    [N: Number] FromEpoch: (count: N, unit: i32) -> Timestamp {
        Timestamp::from_millis(match N::IS_FLOAT {
            true => (count.float() * f64::from(unit)).convert()?,
            false => checked(count.convert::<i64>()?.checked_mul(unit.into()))?,
        })
    }

    /// Of the last window that holds `time`.
    WindowStart: (time: Timestamp, size: Interval, slide: Interval, offset: Interval) -> Timestamp {
        if size.min(slide).as_millis() <= 0 {
            return Err(Error::new("the size and the slide of a window must be above zero"));
        }
        round_down(time, slide, offset)
    }
}

/// `row` with the start of each window that holds `time`, the earliest first.
#[inline(always)]
pub fn hops<R: Clone>(
    (time, last_start, size, slide): (Timestamp, Timestamp, Interval, Interval),
    row: R,
) -> impl Iterator<Item = (Timestamp, R)> {
    let slack = (size - (time - last_start)).as_millis().max(0).unsigned_abs();
    let count = slack.div_ceil(slide.as_millis().unsigned_abs()) as usize;
    let starts = (0..count).rev().map(move |age| last_start - millis(slide.as_millis() * age as i64));
    starts.zip(std::iter::repeat_n(row, count))
}
