//! Windows that take no notice of time.

use super::{Assign, Counted, CountedOverlapping, Tiled, Tiling, Window, assign_tiles, require_positive};
use crate::error::{Error, Flow};
use crate::window::TimeWindow;
use crate::window::clock::Timeless;
use crate::window::function::Shaped;

/// Groups each key's records `size` at a time. The remainder is emitted at the end of input.
///
/// ```
/// use streamflow::window::count_window;
///
/// let full_hundreds = count_window(100).drop_remainder();
/// ```
pub fn count_window(size: usize) -> CountWindow {
    CountWindow(sliding_count(size, size))
}

/// After every `every` records of a key, a window of its last `size`. The first ones may be short.
///
/// If records came after the last window, the end of input emits the next one as far as it has got.
///
/// ```
/// use streamflow::window::sliding_count;
///
/// let moving_twenty = sliding_count(20, 1);
/// ```
pub fn sliding_count(size: usize, every: usize) -> SlidingCount {
    let phase = size.checked_rem(every).map_or(0, |excess| (every - excess) % every);
    SlidingCount { size, every, phase, emits_remainder: true }
}

/// One window for all of a key's records. It fires at the end of input, or as a `trigger` says.
///
/// ```
/// use streamflow::window::global;
///
/// let everything = global();
/// ```
pub fn global() -> Global {
    Global
}

/// The windows of [`count_window`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct CountWindow(pub(crate) SlidingCount);

/// The windows of [`sliding_count`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
pub struct SlidingCount {
    pub(crate) size: usize,
    pub(crate) every: usize,
    /// How many records after one window's end another starts.
    pub(crate) phase: usize,
    pub(crate) emits_remainder: bool,
}

/// The window of [`global`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a window does nothing until it is passed to `window` or `window_all`"]
#[non_exhaustive]
pub struct Global;

impl CountWindow {
    /// Emits no unfinished window at the end of input, as in Flink.
    pub fn drop_remainder(self) -> Self {
        Self(self.0.drop_remainder())
    }
}

impl SlidingCount {
    /// Emits no unfinished window at the end of input, as in Flink.
    pub fn drop_remainder(self) -> Self {
        Self { emits_remainder: false, ..self }
    }

    #[inline(always)]
    pub(crate) fn overlap(self) -> bool {
        self.size > self.every
    }
}

impl Window for CountWindow {
    type Clock = Timeless;
    type Layout = Counted;
    type Label<S> = Shaped<S>;

    fn describe(&self) -> String {
        self.0.describe()
    }

    fn check(&self) -> Flow {
        self.0.check()
    }
}

impl Window for SlidingCount {
    type Clock = Timeless;
    type Layout = CountedOverlapping;
    type Label<S> = Shaped<S>;

    fn describe(&self) -> String {
        format!("windows of {} records every {}", self.size, self.every)
    }

    fn check(&self) -> Flow {
        require_positive("the size of a count window", self.size)?;
        require_positive("the slide of a count window", self.every)
    }
}

impl Window for Global {
    type Clock = Timeless;
    type Layout = Tiled;
    type Label<S> = Shaped<S>;

    fn describe(&self) -> String {
        "one window".to_owned()
    }

    fn check(&self) -> Flow {
        Ok(())
    }
}

impl Tiling for Global {
    #[inline]
    fn tile(&self, _: i64) -> TimeWindow {
        TimeWindow::ALL
    }
}

assign_tiles!(Global);
