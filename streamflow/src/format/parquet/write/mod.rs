//! From records to a file:
//!
//! | Module | Does |
//! |---|---|
//! | `ser`, `parts`, `column` | add each record to columns, which take their types from the values |
//! | `encoder` | cuts row groups, and gets them encoded on other threads |
//! | `arrays`, `group` | encode one row group |
//! | `footer` | describes all row groups of a file |

mod arrays;
mod column;
mod encoder;
mod footer;
mod group;
mod parts;
mod ser;

pub use encoder::RowGroups;
pub(crate) use ser::{TIMESTAMP, is_serializer};
