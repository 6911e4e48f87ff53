//! Joins that need no window: `interval_join`, and `join` and `left_join` with or without a `state_ttl`.
//!
//! All are symmetric: a record is paired at once with the stored records of the other stream, and
//! is then stored itself. So every pair is emitted once, by whichever of the two came second, and no
//! pair is ever buffered.

mod chains;
mod interval;
mod lasting;
mod left;
mod reach;
mod sides;
#[cfg(test)]
mod tests;
mod unwindowed;

pub use reach::excluded;

/// The constructors that `pipeline!` calls.
#[doc(hidden)]
pub mod build {
    pub use super::interval::interval_join;
    pub use super::lasting::lasting_join;
    pub use super::left::left_join;
    pub use super::unwindowed::join;
}
