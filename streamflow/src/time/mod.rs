//! Points in time, lengths of time, and the watermark that says how far event time has come.

mod foreign;
mod interval;
mod parse;
mod serde;
mod timestamp;

pub use interval::{Interval, days, hours, millis, minutes, secs};
pub use timestamp::{EventTime, Timestamp};
