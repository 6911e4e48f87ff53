//! How partial results cross the network: the entries of a draft, and subtotals.

use crate::checkpoint::codec::{Decoder, Encoder};
use crate::error::{Error, Flow};
use crate::key::Stored;
use crate::operator::keyed::Keyed;
use crate::operator::total::{Deposits, Total};
use crate::operator::{NO_TIME, Type};
use crate::runtime::remote::{Address, Put, To, Wire, unreadable};
use crate::runtime::round::Round;
use crate::state::Stock;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go to another process",
    label = "this sends partial results, so its keys and values must be `Serialize` and `DeserializeOwned`",
    note = "derive `serde::Serialize` and `serde::Deserialize` on it, and give it no borrowed fields"
)]
pub trait Partial: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Partial for T {}

/// For the entries of a draft: a key, its partial result, and a count of records.
pub trait PartialWire<S: Stock>: Copy + Sync {
    fn put(self, entry: (&S::Key, &S::Value, u64), values: &mut Encoder) -> Flow;
    fn take(self, values: &mut Decoder<'_>) -> Result<(S::Key, S::Value, u64), Error>;
}

#[derive(Clone, Copy)]
struct Serde;

impl<S: Stock<Key: Stored<Key: Partial>, Value: Partial>> PartialWire<S> for Serde {
    #[inline]
    fn put(self, (key, value, records): (&S::Key, &S::Value, u64), values: &mut Encoder) -> Flow {
        key.with_key(|key| values.put(key))?;
        values.put(value)?;
        values.put(&records)
    }

    #[inline]
    fn take(self, values: &mut Decoder<'_>) -> Result<(S::Key, S::Value, u64), Error> {
        let mut take = || Ok((S::Key::from_key(values.take()?), values.take()?, values.take()?));
        take().map_err(unreadable)
    }
}

pub fn partial_wire<S: Stock<Key: Stored<Key: Partial>, Value: Partial>>(
    _: &Keyed<S>,
) -> impl PartialWire<S> + use<S> {
    Serde
}

pub fn subtotal_wire<'de, S: Partial>(_: &Total<S>) -> impl Wire<'de, S> + use<'de, S> {
    Type::<S>::UNKNOWN
}

/// Sends the tail what the lanes have added up, if anything.
pub fn send_subtotal<S>(
    round: &mut Round,
    address: Address,
    wire: impl Put<S>,
    deposits: &Deposits<S>,
) -> Flow {
    let (Some(depot), Some(subtotal)) = (&mut round.depot, deposits.take()) else { return Ok(()) };
    depot.spare.send(address, To::Tail, (NO_TIME, 0), wire, &subtotal)
}
