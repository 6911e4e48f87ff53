//! How records are spelled as text. Users choose a format with a method of a
//! [`Place`](crate::connector::Place), and need these names only to write down a type.
//!
//! Reading has two halves. Framing runs in input order, and only finds where records end. Parsing
//! turns a block of whole records into values, on any thread. Neither knows where bytes come from.

mod block;
mod columnar;
mod columns;
mod csv;
mod encode;
mod json;
mod lines;
mod misspelling;
mod outline;
#[cfg(feature = "parquet")]
mod parquet;
mod protocol;

#[cfg(feature = "parquet")]
pub use self::parquet::Parquet;
#[cfg(feature = "parquet")]
pub(crate) use self::parquet::{Portion, TIMESTAMP, Table, is_serializer as is_parquet};
pub(crate) use block::{BYTE_ORDER_MARK, Block};
pub use csv::Csv;
pub(crate) use csv::Decimal;
pub(crate) use encode::{Encode, Encoder};
pub use json::Json;
pub use lines::Lines;
pub(crate) use protocol::{Ending, Format, Framing, Header, Parse, Scratch, Seekable};
