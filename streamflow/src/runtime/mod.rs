//! Runs a job in rounds, on one thread or several.
//!
//! A round takes what one source has ready, and runs it either *fused*, as one loop from source to
//! sink, or *staged*: [`scatter`], then a [`layer`] for each level of keyed steps, then a serial
//! tail. Both give the same output in the same order, so the [`pacer`] picks whichever is faster.

mod buffer;
pub(crate) mod counts;
pub(crate) mod crew;
pub(crate) mod dealer;
pub(crate) mod driver;
pub(crate) mod exchange;
pub(crate) mod inlet;
pub(crate) mod lane;
pub(crate) mod layer;
pub(crate) mod morsel;
pub(crate) mod pacer;
pub(crate) mod plan;
#[cfg(feature = "cluster")]
pub(crate) mod remote;
pub(crate) mod round;
pub(crate) mod scatter;
mod sieve;
pub(crate) mod stages;
pub(crate) mod streak;
mod trail;
