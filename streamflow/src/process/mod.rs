//! Process functions: a state and timers for each key.

mod keyed;
mod ttl;

pub(crate) use keyed::KeyedState;
pub(crate) use ttl::{Forever, Ttl};

/// The constructors that `pipeline!` calls.
#[doc(hidden)]
pub mod build {
    pub use super::ttl::{no_ttl, ttl};
}
