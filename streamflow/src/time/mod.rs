//! Points in time, lengths of time, and the watermark that says how far event time has come.

pub(crate) mod clock;
mod foreign;
mod interval;
pub(crate) mod late;
mod parse;
mod serde;
mod spelling;
mod timestamp;
mod tracks;
#[allow(missing_docs, reason = "most of it is public only for emitted code")]
pub(crate) mod watermark;

pub use interval::{Interval, days, hours, millis, minutes, secs};
pub use timestamp::{EventTime, Timestamp};
pub use watermark::{Late, Length};
