//! From a file to records:
//!
//! | Module | Does |
//! |---|---|
//! | `table` | reads the footer, and deals out the rows in order, on the job's thread |
//! | `schema`, `plan` | choose the types to decode into, and the columns that the record needs |
//! | `pages`, `scan` | fetch and decode those columns, on the workers |
//! | `vector`, `cell`, `nested`, `spelling` | show decoded columns to serde, a row at a time |

mod cell;
mod fault;
mod nested;
mod pages;
mod plan;
mod scan;
mod schema;
mod spelling;
mod table;
mod vector;

pub use scan::Portion;
pub(crate) use table::Table;
