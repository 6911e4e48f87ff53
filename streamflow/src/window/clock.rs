//! The clocks that windows close by.
//!
//! A millisecond has *passed* once no more records are expected in it: when the watermark reaches
//! it, or when the system clock is beyond it. So a record is never late by processing time.

use crate::operator::{Domain, END, Moment, Sweep, Timed};

/// Marks a window that goes by the records' `event_time`, and closes with the watermark.
#[derive(Clone, Copy, Debug)]
pub struct ByEventTime;

/// Marks a window that goes by the system clock.
#[derive(Clone, Copy, Debug)]
pub struct ByProcessingTime;

/// Marks a window that no time closes but the end of input.
#[derive(Clone, Copy, Debug)]
pub struct Timeless;

pub trait Clock: Copy + Sync {
    const DOMAIN: Domain;
    const AWAITS_WATERMARK: bool = false;

    /// The time that places a record in its windows.
    #[inline(always)]
    fn time(moment: &Moment) -> i64 {
        match Self::DOMAIN {
            Domain::Event => moment.time,
            Domain::Processing => moment.now,
        }
    }

    /// The last millisecond that had passed when a record came.
    #[inline(always)]
    fn passed(moment: &Moment) -> i64 {
        passed(Self::DOMAIN, moment.watermark, moment.now)
    }

    /// The deadline in `domain` of work that waits for `time` to pass on this clock.
    #[inline(always)]
    fn deadline(time: Option<i64>, domain: Domain) -> i64 {
        if domain == Self::DOMAIN { deadline(time, domain) } else { END }
    }
}

impl Clock for ByEventTime {
    const DOMAIN: Domain = Domain::Event;
    const AWAITS_WATERMARK: bool = true;
}

impl Clock for ByProcessingTime {
    const DOMAIN: Domain = Domain::Processing;
}

impl Clock for Timeless {
    const DOMAIN: Domain = Domain::Event;

    /// With this constant, finding the one window comes down to one comparison.
    #[inline(always)]
    fn time(_: &Moment) -> i64 {
        END
    }
}

/// The last millisecond that has passed in `domain`. The end of input passes all of them.
#[inline(always)]
pub(super) fn passed(domain: Domain, watermark: i64, now: i64) -> i64 {
    match domain {
        Domain::Processing if watermark < END => now.saturating_sub(1),
        _ => watermark,
    }
}

/// The last millisecond that `sweep` passes in `domain`, if it moves that clock.
#[inline]
pub(super) fn swept(domain: Domain, sweep: Sweep) -> Option<i64> {
    (sweep.domain == domain || sweep.watermark == END).then(|| passed(domain, sweep.watermark, sweep.now))
}

/// The reading of the clock of `domain` at which `time` has passed.
#[inline(always)]
pub(super) fn deadline(time: Option<i64>, domain: Domain) -> i64 {
    time.map_or(END, |time| time.saturating_add(i64::from(domain == Domain::Processing)))
}

/// A stream that has the time which windows on clock `C` need.
#[diagnostic::on_unimplemented(
    message = "an event-time window needs to know the time of each record",
    label = "this stream has no event time",
    note = "add `.event_time(|x| x.time)` before `key_by`, or go by the clock: `tumbling(..).processing_time()`"
)]
pub trait Supplies<C> {}

#[diagnostic::do_not_recommend]
impl Supplies<ByEventTime> for Timed {}
#[diagnostic::do_not_recommend]
impl<M> Supplies<ByProcessingTime> for M {}
#[diagnostic::do_not_recommend]
impl<M> Supplies<Timeless> for M {}
