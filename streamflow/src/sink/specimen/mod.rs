//! A made-up record, which shows a sink the columns that no real record has.

use serde::Serialize;

/// A way to make up a value that serializes as the records of a stream do.
pub trait Specimen {
    type Value: Serialize;

    fn make() -> Option<Self::Value>;
}
