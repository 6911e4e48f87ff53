//! Windows of one size that start at regular steps from the epoch plus an offset.
//!
//! Bounds saturate. Of the windows that would start before the earliest time, only the last exists,
//! so a start always identifies its window.

use super::{Assign, Overlapping, Tiled, Tiling, Window, assign_tiles, require_positive};
use crate::error::{Error, Flow};
use crate::time::{Length, millis};
use crate::window::TimeWindow;
use crate::window::clock::{ByEventTime, ByProcessingTime, Clock};
use crate::window::function::InWindow;
use std::marker::PhantomData;

/// Back-to-back windows of one size, aligned to the epoch.
///
/// ```
/// use streamflow::time::{hours, minutes};
/// use streamflow::window::tumbling;
///
/// let from_quarter_past = tumbling(hours(1)).offset(minutes(15));
/// ```
pub fn tumbling(size: impl Length) -> Tumbling {
    let size = size.into();
    Tumbling(sliding(size, size))
}

/// Windows of `size`, of which one starts every `slide`.
///
/// If `slide` is the longer, records between two windows belong to none.
///
/// ```
/// use streamflow::time::{minutes, secs};
/// use streamflow::window::sliding;
///
/// let last_minute = sliding(minutes(1), secs(5));
/// ```
pub fn sliding(size: impl Length, slide: impl Length) -> Sliding {
    Sliding { size: size.into().as_millis(), slide: slide.into().as_millis(), offset: 0, clock: PhantomData }
}

/// The windows of [`tumbling`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct Tumbling<C = ByEventTime>(Sliding<C>);

/// The windows of [`sliding`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct Sliding<C = ByEventTime> {
    size: i64,
    slide: i64,
    /// In `0..slide`.
    offset: i64,
    clock: PhantomData<C>,
}

impl<C> Tumbling<C> {
    /// Starts the windows `offset` later, which may be negative.
    pub fn offset(self, offset: impl Length) -> Self {
        Self(self.0.offset(offset))
    }

    /// Goes by the system clock instead of event time.
    pub fn processing_time(self) -> Tumbling<ByProcessingTime> {
        Tumbling(self.0.processing_time())
    }
}

impl<C> Sliding<C> {
    /// Starts the windows `offset` later, which may be negative.
    pub fn offset(self, offset: impl Length) -> Self {
        Self { offset: offset.into().as_millis().rem_euclid(self.slide.max(1)), ..self }
    }

    /// Goes by the system clock instead of event time.
    pub fn processing_time(self) -> Sliding<ByProcessingTime> {
        Sliding { size: self.size, slide: self.slide, offset: self.offset, clock: PhantomData }
    }

    /// How long before `time` the latest window started.
    #[inline]
    fn phase(&self, time: i64) -> i64 {
        let phase = time.rem_euclid(self.slide) - self.offset;
        if phase < 0 { phase + self.slide } else { phase }
    }

    /// The window that started `age` before `time`.
    #[inline]
    fn aged(&self, time: i64, age: i64) -> TimeWindow {
        TimeWindow { start: time.saturating_sub(age), last: time.saturating_add(self.size - 1 - age) }
    }

    /// The latest window that holds `time`.
    #[inline]
    pub(crate) fn latest_at(&self, time: i64) -> Option<TimeWindow> {
        let phase = self.phase(time);
        (phase < self.size).then(|| self.aged(time, phase))
    }

    /// The earliest window that does not end before `time`.
    #[inline]
    pub(crate) fn earliest_reaching(&self, time: i64) -> Option<TimeWindow> {
        let phase = self.phase(time);
        if phase >= self.size {
            return Some(self.aged(time.checked_add(self.slide - phase)?, 0));
        }
        let since_earliest = i64::try_from(time.abs_diff(i64::MIN)).unwrap_or(i64::MAX);
        let oldest = (self.size - 1).min(since_earliest.saturating_add(self.slide - 1));
        Some(self.aged(time, oldest - (oldest - phase) % self.slide))
    }

    /// The earliest window that holds `time`, of those that have not `passed`.
    #[inline]
    pub(crate) fn first_open(&self, time: i64, passed: i64) -> Option<TimeWindow> {
        self.earliest_reaching(time.max(passed.saturating_add(1))).filter(|first| first.start <= time)
    }

    /// How many windows from `first` on hold `time`, given that it does.
    #[inline]
    pub(crate) fn count_from(&self, first: TimeWindow, time: i64) -> i64 {
        let cut_off = if first.start == i64::MIN { self.phase(i64::MIN) } else { 0 };
        (time - first.start + cut_off) / self.slide + 1
    }

    /// The window after `window`.
    pub(crate) fn after(&self, window: TimeWindow) -> Option<TimeWindow> {
        Some(self.aged(window.start.checked_add(self.slide - self.phase(window.start))?, 0))
    }

    /// The longest stretch around `time` within which no window starts or ends.
    pub(crate) fn pane(&self, time: i64) -> TimeWindow {
        let (phase, cut) = (self.phase(time), self.size % self.slide);
        let (from, to) = if phase < cut { (0, cut) } else { (cut, self.slide) };
        TimeWindow { start: time.saturating_sub(phase - from), last: time.saturating_add(to - 1 - phase) }
    }
}

impl<C: Clock> Window for Tumbling<C> {
    type Clock = C;
    type Layout = Tiled;
    type Label<S> = InWindow;

    fn describe(&self) -> String {
        format!("tumbling windows of {} ms, offset by {}", self.0.size, self.0.offset)
    }

    fn check(&self) -> Flow {
        require_positive("the size of a tumbling window", millis(self.0.size))
    }
}

impl<C: Clock> Tiling for Tumbling<C> {
    #[inline]
    fn tile(&self, time: i64) -> TimeWindow {
        self.0.aged(time, self.0.phase(time))
    }
}

assign_tiles!(Tumbling<C>, C);

impl<C: Clock> Window for Sliding<C> {
    type Clock = C;
    type Layout = Overlapping;
    type Label<S> = InWindow;

    fn describe(&self) -> String {
        format!("sliding windows of {} ms every {}, offset by {}", self.size, self.slide, self.offset)
    }

    fn check(&self) -> Flow {
        require_positive("the size of a sliding window", millis(self.size))?;
        require_positive("the slide of a sliding window", millis(self.slide))
    }
}

impl<T, C: Clock> Assign<T> for Sliding<C> {
    #[inline]
    fn latest(&self, time: i64, _: &T) -> Result<Option<TimeWindow>, Error> {
        Ok(self.latest_at(time))
    }

    #[inline]
    fn earlier(&self, window: TimeWindow, time: i64) -> Option<TimeWindow> {
        let age = (time - window.start).saturating_add(self.slide);
        (age < self.size && window.start > i64::MIN).then(|| self.aged(time, age))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_wide_arithmetic_up_to_the_ends_of_time() {
        let mut random = fastrand::Rng::with_seed(1);
        let clamp = |time: i128| time.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        for _ in 0..20_000 {
            let unit = [1, 1, i64::MAX / 12][random.usize(..3)];
            let (size, slide, offset) =
                (random.i64(1..12) * unit, random.i64(1..12) * unit, random.i64(-30..30));
            let time = [i64::MIN, 0, i64::MAX][random.usize(..3)].saturating_add(random.i64(-30..30));
            let windows = sliding(millis(size), millis(slide)).offset(millis(offset));

            let [size, slide, offset, wide] = [size, slide, offset, time].map(i128::from);
            let starts = (-14..14).map(|n| wide - (wide - offset).rem_euclid(slide) + n * slide);
            let all: Vec<_> = starts
                .filter(|start| start + slide > i64::MIN.into() && *start <= i64::MAX.into())
                .filter(|start| start + size > wide)
                .map(|start| TimeWindow { start: clamp(start), last: clamp(start + size - 1) })
                .collect();

            let earlier = |&window: &TimeWindow| Assign::<()>::earlier(&windows, window, time);
            let assigned = std::iter::successors(windows.latest_at(time), earlier);
            assert!(assigned.eq(all.iter().copied().filter(|window| window.contains(time)).rev()));
            assert_eq!(windows.earliest_reaching(time), all.first().copied());
            assert_eq!(all.first().and_then(|&first| windows.after(first)), all.get(1).copied());
            let pane = windows.pane(time);
            assert!(
                pane.contains(time) && windows.pane(pane.start) == pane && windows.pane(pane.last) == pane
            );
            assert!(all.iter().all(|window| window.contains(pane.start) == window.contains(pane.last)));
        }
    }
}
