//! Aggregates: what `sum`, `max`, `reduce` and the like compute, and how to write your own.
//!
//! The same aggregates follow `key_by`, where they give a result for every record, and `window` or
//! `at_end`, where they give one for each window or key. [`Number`] is what `sum` and `mean` take,
//! [`Ordered`] what `min`, `max`, `min_by`, `max_by` and `top` take, and [`Aggregate`] is for the rest.

#[doc(hidden)]
pub mod build;
mod closure;
mod custom;
mod extreme;
mod field;
pub(crate) mod fold;
mod gate;
mod glance;
pub(crate) mod number;
mod order;
mod rolling;
mod sum;
#[cfg(test)]
mod tests;
mod together;
mod top;
mod winner;

pub use custom::Aggregate;
pub use number::Number;
pub use order::{ByOrd, Ordered};
