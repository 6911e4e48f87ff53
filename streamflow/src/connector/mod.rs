//! Sources and sinks made of a place and a format.
//!
//! The places are [`file()`], [`stdin`] and [`stdout`]. The formats are the methods of [`Place`].
//!
//! ```
//! use streamflow::connector::{file, stdout};
//! use streamflow::{sink::Sink, source::Source};
//!
//! #[derive(serde::Deserialize, serde::Serialize)]
//! struct Order { customer: String, cents: i64 }
//!
//! fn ends() -> (impl Source<Record = Order>, impl Sink<Order>) {
//!     (file("orders.jsonl").json::<Order>(), stdout().csv())
//! }
//! ```

mod csv_options;
mod cutter;
mod file;
mod fingerprint;
mod formats;
mod input;
#[cfg(feature = "kafka")]
pub mod kafka;
mod local;
#[allow(dead_code, unused_imports, reason = "what is used of it depends on the features")]
mod outbox;
mod place;
mod pledge;
mod read_ahead;
#[allow(dead_code, reason = "what is used of it depends on the features")]
mod retry;
mod roll;
mod sink;
mod source;
mod stdio;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tickets;

pub use file::{File, Parts, file};
pub use formats::{Connector, Place};
#[cfg(feature = "kafka")]
pub use kafka::kafka;
pub use stdio::{Stdin, Stdout, stdin, stdout};
