//! Windows that last for as long as a key's records keep coming.

use super::{Assign, Merging, Window, require_positive};
use crate::error::{Error, Flow};
use crate::time::{Interval, Length};
use crate::window::TimeWindow;
use crate::window::clock::{ByEventTime, ByProcessingTime, Clock};
use crate::window::function::InWindow;
use std::marker::PhantomData;

/// Groups a key's records that are at most `gap` apart. A session ends `gap` after its last record.
///
/// ```
/// use streamflow::time::minutes;
/// use streamflow::window::session;
///
/// let visits = session(minutes(30));
/// ```
pub fn session(gap: impl Length) -> Session {
    Session { gap: gap.into(), clock: PhantomData }
}

/// Sessions that each record keeps open for a gap of its own. A gap not above zero stops the job.
///
/// ```
/// use streamflow::time::minutes;
/// use streamflow::window::session_by;
///
/// struct Click { is_video: bool }
/// let visits = session_by(|click: &Click| minutes(if click.is_video { 120 } else { 30 }));
/// ```
pub fn session_by<T, D: Length, F: Fn(&T) -> D + Sync>(gap: F) -> SessionBy<F> {
    SessionBy::new(gap)
}

/// The windows of [`session`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct Session<C = ByEventTime> {
    gap: Interval,
    clock: PhantomData<C>,
}

/// The windows of [`session_by`].
#[derive(Clone, Copy)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct SessionBy<F, C = ByEventTime> {
    gap: F,
    clock: PhantomData<C>,
}

impl<C> Session<C> {
    /// Goes by the system clock instead of event time.
    pub fn processing_time(self) -> Session<ByProcessingTime> {
        Session { gap: self.gap, clock: PhantomData }
    }
}

impl<F, C> SessionBy<F, C> {
    pub(in crate::window) fn new(gap: F) -> Self {
        Self { gap, clock: PhantomData }
    }

    /// Goes by the system clock instead of event time.
    pub fn processing_time(self) -> SessionBy<F, ByProcessingTime> {
        SessionBy { gap: self.gap, clock: PhantomData }
    }
}

impl<C: Clock> Window for Session<C> {
    type Clock = C;
    type Layout = Merging;
    type Label<S> = InWindow;

    fn describe(&self) -> String {
        format!("sessions with a gap of {} ms", self.gap.as_millis())
    }

    fn check(&self) -> Flow {
        require_positive("the gap of a session window", self.gap)
    }
}

impl<F: Sync, C: Clock> Window for SessionBy<F, C> {
    type Clock = C;
    type Layout = Merging;
    type Label<S> = InWindow;

    fn describe(&self) -> String {
        "sessions with a gap for each record".to_owned()
    }

    fn check(&self) -> Flow {
        Ok(())
    }
}

impl<T, C: Clock> Assign<T> for Session<C> {
    #[inline(always)]
    fn latest(&self, time: i64, _: &T) -> Result<Option<TimeWindow>, Error> {
        Ok(Some(opened(time, self.gap)))
    }
}

impl<T, D: Length, F: Fn(&T) -> D + Sync, C: Clock> Assign<T> for SessionBy<F, C> {
    #[inline(always)]
    fn latest(&self, time: i64, record: &T) -> Result<Option<TimeWindow>, Error> {
        let gap = (self.gap)(record).into();
        if gap.as_millis() <= 0 {
            return Err(Error::new(format!("`session_by` must return a gap above zero, but returned {gap}")));
        }
        Ok(Some(opened(time, gap)))
    }
}

#[inline(always)]
fn opened(time: i64, gap: Interval) -> TimeWindow {
    TimeWindow { start: time, last: time.saturating_add(gap.as_millis() - 1) }
}
