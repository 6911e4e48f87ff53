//! Aggregates: what `sum`, `max`, `reduce` and the like compute, and how to write your own.

pub(crate) mod fold;
