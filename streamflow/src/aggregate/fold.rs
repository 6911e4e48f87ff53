//! What operators need of an aggregate. Each trait is asked for only where it is used.

use crate::Error;
use crate::key::Stored;

/// Reduces records to a value. Its `State` must not mention a closure's type.
pub trait Fold<T>: Sync {
    type State: Send;
    type Value;

    /// Whether any grouping and any order of the same records gives the same value.
    const EXACT: bool = false;

    /// For `Operator::shape`: the settings that its state depends on.
    fn shape(&self) -> String {
        String::new()
    }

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
    label = "this window can fire more than once",
    note = "derive `Clone` on the record, or aggregate a value: `.max(|x| x.field)`"
)]
pub trait Peek<T>: Fold<T> {
    fn peek(&self, state: &Self::State) -> Result<Option<Self::Value>, Error>;
}

/// A fold that gives its value after every record, which lets a sum keep less.
pub trait Roll<T>: Fold<T> {
    type Running: Send;

    fn start(&self) -> Self::Running;

    fn roll(&self, running: &mut Self::Running, record: T) -> Result<Option<Self::Value>, Error>;
}

/// The items of a [`Roll`] that keeps the fold's own state.
macro_rules! roll_by_peeking {
    ($record:ty) => {
        type Running = Self::State;

        #[inline(always)]
        fn start(&self) -> Self::State {
            self.empty()
        }

        #[inline(always)]
        fn roll(&self, state: &mut Self::State, record: $record) -> Result<Option<Self::Value>, Error> {
            self.add(state, record);
            $crate::aggregate::fold::Peek::peek(self, state)
        }
    };
}

/// The item of a [`Peek`] that finishes a copy of the state.
macro_rules! peek_by_cloning {
    () => {
        #[inline(always)]
        fn peek(&self, state: &Self::State) -> Result<Option<Self::Value>, Error> {
            self.finish(Clone::clone(state))
        }
    };
}

/// [`Peek`] and [`Roll`] for a fold over `T`, given generics under which its state is `Clone`.
macro_rules! peek_and_roll_by_cloning {
    ([$($generics:tt)+] $fold:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)+> $crate::aggregate::fold::Peek<T> for $fold {
            $crate::aggregate::fold::peek_by_cloning!();
        }

        impl<$($generics)+> $crate::aggregate::fold::Roll<T> for $fold {
            $crate::aggregate::fold::roll_by_peeking!(T);
        }
    };
}
pub(super) use {peek_and_roll_by_cloning, peek_by_cloning, roll_by_peeking};

/// A fold that can take a record which is needed elsewhere too.
#[diagnostic::on_unimplemented(
    message = "this aggregate keeps records that are needed elsewhere too, so they must be `Clone`",
    label = "this needs a copy of each record",
    note = "derive `Clone` on the record, or aggregate a value: `.max(|x| x.field)`"
)]
pub trait AddRef<T>: Fold<T> {
    fn add_ref(&self, state: &mut Self::State, record: &T);
}

/// A fold that can join two states, as sessions need.
#[diagnostic::on_unimplemented(
    message = "`fold` cannot be used on session windows, which merge",
    label = "two of its states cannot be joined",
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
        (key.to_key(), value)
    }

    #[inline(always)]
    fn of_owned(key: K, value: V) -> Self::Output {
        (key.into_key(), value)
    }
}
