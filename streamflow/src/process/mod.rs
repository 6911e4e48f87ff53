//! Process functions: a state and timers for each key.
//!
//! State is one ordinary Rust value per key. `.process(initial, |state, record, ctx| ..)` takes the
//! records and `.on_timer(|state, time, ctx| ..)` the timers; both are given a [`Context`].
//! [`Process`] is the same pair as a trait.

#[doc(hidden)]
pub mod build;
mod context;
mod function;
mod keyed;
mod operator;
mod rules;
#[cfg(feature = "sql")]
pub(crate) mod standalone;
mod stateful;
#[cfg(test)]
mod tests;
mod timers;
mod ttl;
mod view;

pub use context::Context;
pub use function::Process;
pub(crate) use keyed::KeyedState;
pub(crate) use ttl::Ttl;
