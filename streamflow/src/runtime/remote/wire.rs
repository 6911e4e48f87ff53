//! How values cross the network. Only here must records be serde, and that is asked for once.
//!
//! The encoding is that of checkpoints, which describes itself. So a type whose `Serialize` and `Deserialize` disagree is
//! an error and not another value, and untagged enums, `flatten` and `skip_serializing_if` all work.

use crate::checkpoint::codec::{Decoder, Encoder};
use crate::error::{Error, Flow};
use crate::gate::{Impossible, Met, Unmet, gate};
use crate::operator::Type;
use serde::{Deserialize, Serialize};

// A gate of `()`, as `gate!` makes, but with a lifetime.
gate! {
    @trait
    #[diagnostic::on_unimplemented(
        message = "records of type `{T}` cannot go to another process",
        label = "records cross the network here, so they must be `Serialize` and `Deserialize`",
        note = "derive `serde::Serialize` and `serde::Deserialize` on the record, or `map` it to what later steps need",
        note = "a slice gives references: `map` them to owned records first"
    )]
    IfTravels<'de, T, Verdict>
}
gate!(@impl ['de, T] IfTravels<'de, T, Met>, (), T: Serialize + Deserialize<'de>);
gate!(@impl ['de, T] IfTravels<'de, T, Unmet>, (), (T,): Impossible);

pub trait Put<T>: Copy + Sync {
    fn put(self, value: &T, values: &mut Encoder) -> Flow;
}

pub trait Wire<'de, T>: Put<T> {
    fn take(self, values: &mut Decoder<'de>) -> Result<T, Error>;
}

impl<T: Serialize> Put<T> for Type<T> {
    #[inline(always)]
    fn put(self, value: &T, values: &mut Encoder) -> Flow {
        values.put(value)
    }
}

impl<'de, T: Serialize + Deserialize<'de>> Wire<'de, T> for Type<T> {
    #[inline(always)]
    fn take(self, values: &mut Decoder<'de>) -> Result<T, Error> {
        values.take()
    }
}

pub fn wire<'de, T, G: IfTravels<'de, T, J>, J>(records: Type<T>, _: G) -> G::Then<Type<T>> {
    G::pass(records)
}

/// Reads the value that has arrived for `step`.
#[inline(always)]
pub fn take<'de, T>(
    step: &'static str,
    wire: impl Wire<'de, T>,
    values: &mut Decoder<'de>,
) -> Result<T, Error> {
    crate::blame::attempt(
        step,
        #[inline(always)]
        || wire.take(values).map_err(unreadable),
    )
}

#[cold]
pub(crate) fn unreadable(cause: Error) -> Error {
    Error::new(format!(
        "a value from the network cannot be read: {cause}. Its `Deserialize` has to read what its `Serialize` writes"
    ))
}

#[cold]
pub(super) fn unwritable(cause: Error) -> Error {
    Error::new(format!("a value cannot be written to the network: {cause}"))
}
