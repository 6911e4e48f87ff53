//! Windows: how a stream is cut into finite pieces, and when each piece gives its result.

/// A stretch of time, from the millisecond `start` to the millisecond `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeWindow {
    pub(crate) start: i64,
    pub(crate) last: i64,
}
