//! Sources and sinks made of a place and a format.
//!
//! The places are [`file()`], [`files`], [`socket()`], [`stdin`] and [`stdout`]. The formats are the methods of [`Place`].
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

mod bookmark;
mod csv_options;
mod cutter;
#[cfg(any(feature = "mysql", feature = "postgres", feature = "sqlite"))]
mod database;
mod decode;
mod file;
mod fingerprint;
mod formats;
mod handle;
mod input;
#[cfg(feature = "kafka")]
pub mod kafka;
mod listing;
mod local;
mod many;
#[allow(dead_code, unused_imports, reason = "what is used of it depends on the features")]
mod outbox;
#[cfg(feature = "parquet")]
mod parquet;
mod partition;
mod passage;
mod place;
mod pledge;
#[cfg(feature = "cluster")]
mod ranges;
mod read_ahead;
#[allow(dead_code, reason = "what is used of it depends on the features")]
mod retry;
mod roll;
#[cfg(feature = "s3")]
pub mod s3;
#[cfg(feature = "cluster")]
mod sharing;
mod single;
mod sink;
mod socket;
mod source;
mod stdio;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tickets;
mod transcode;

#[cfg(feature = "mysql")]
pub use database::mysql;
#[cfg(feature = "postgres")]
pub use database::postgres;
#[cfg(feature = "sqlite")]
pub use database::sqlite;
#[cfg(any(feature = "mysql", feature = "postgres", feature = "sqlite"))]
pub use database::{Database, Query, Table};
pub use file::{File, file};
pub use formats::{Connector, Place};
#[cfg(feature = "kafka")]
pub use kafka::kafka;
pub use local::{Files, Watched, files};
pub use partition::{FolderKey, Folders, Partitioned};
pub use roll::Parts;
#[cfg(feature = "s3")]
pub use s3::s3;
pub use socket::{Socket, socket};
pub use stdio::{Stdin, Stdout, stdin, stdout};
