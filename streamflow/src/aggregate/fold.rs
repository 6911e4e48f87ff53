//! What operators need of an aggregate. Each trait is asked for only where it is used.

use crate::Error;
use crate::key::Stored;

/// Reduces records to a value. Its `State` must not mention a closure's type.
pub trait Fold<T>: Sync {
    type State: Send;
    type Value;

    /// Whether any grouping and any order of the same records gives the same value.
    const EXACT: bool = false;

    fn empty(&self) -> Self::State;

    fn add(&self, state: &mut Self::State, record: T);

    /// Adds all that `partial` stands for.
    fn absorb(&self, _state: &mut Self::State, _partial: &Self::State) {
        unreachable!("only an exact aggregate is split into partials")
    }

    /// The value, which some aggregates lack while they are empty. Overflow is reported here.
    fn finish(&self, state: Self::State) -> Result<Option<Self::Value>, Error>;
}

/// A fold that can give its value and go on.
#[diagnostic::on_unimplemented(
    message = "this aggregate gives a result and goes on, so what it keeps must be `Clone`",
    note = "derive `Clone` on the record, or aggregate a value: `.max(|x| x.field)`"
)]
pub trait Peek<T>: Fold<T> {
    fn peek(&self, state: &Self::State) -> Result<Option<Self::Value>, Error>;
}

/// A fold that can take a record which is needed elsewhere too.
#[diagnostic::on_unimplemented(
    message = "this aggregate keeps records that are needed elsewhere too, so they must be `Clone`",
    note = "derive `Clone` on the record, or aggregate a value: `.max(|x| x.field)`"
)]
pub trait AddRef<T>: Fold<T> {
    fn add_ref(&self, state: &mut Self::State, record: &T);
}

/// A fold that can join two states, as sessions need.
#[diagnostic::on_unimplemented(
    message = "`fold` cannot be used on session windows, which merge",
    note = "use `reduce`, or `aggregate` with an `Aggregate` of your own"
)]
pub trait Merge<T>: Fold<T> {
    /// Adds `later`, whose first record arrived after that of `state`.
    fn merge(&self, state: &mut Self::State, later: Self::State);
}

/// How a result that has no time window is put together.
pub trait Shape<K: Stored, V>: Sync {
    type Output;

    fn of(key: &K, value: V) -> Self::Output;
    fn of_owned(key: K, value: V) -> Self::Output;
}

/// The value alone: it is a whole record, or there is no key.
pub struct Bare;

impl<K: Stored, V> Shape<K, V> for Bare {
    type Output = V;

    #[inline(always)]
    fn of(_: &K, value: V) -> V {
        value
    }

    #[inline(always)]
    fn of_owned(_: K, value: V) -> V {
        value
    }
}

/// `(key, value)`.
pub struct WithKey;

impl<K: Stored, V> Shape<K, V> for WithKey {
    type Output = (K::Key, V);

    #[inline(always)]
    fn of(key: &K, value: V) -> Self::Output {
        (key.key().clone(), value)
    }

    #[inline(always)]
    fn of_owned(key: K, value: V) -> Self::Output {
        (key.into_key(), value)
    }
}
