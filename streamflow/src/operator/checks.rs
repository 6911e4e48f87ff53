//! The [gates](crate::gate) that emitted code passes the user's values through, once, before it uses them.
//!
//! `J` is the gate's verdict, and is always inferred.

use super::Type;
use crate::gate::gate;
use crate::sink::Sink;
use crate::source::feed::{IntoFeed, IntoParsingFeed, Parsed};
use serde::Deserialize;
use std::marker::PhantomData;
use std::ops::Deref;

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a source",
        label = "a stream cannot be read from this",
        note = "a source is a `Vec`, slice, range, channel's receiver, `iter(any_iterator)`, or a place with a \
                format, such as `file(path).lines()`",
        note = "`json` and `csv` read records that are `serde::Deserialize`; to read records that borrow, write \
                `.json::<Record<'_>>()` inside `source(..)`"
    )]
    IfSource for S: IntoFeed
}

pub fn readable<S: IfSource<J>, J>(source: S) -> S::Then<S> {
    S::pass(source)
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "records of type `{Self}` cannot be read from text",
        label = "this type is not `serde::Deserialize`",
        note = "add `#[derive(serde::Deserialize)]` to it"
    )]
    IfParses<'de> for T: Deserialize<'de>
}

pub fn parsing<'de, T: IfParses<'de, J>, J>(_: Type<T>) -> T::Then<Type<Parsed<T>>> {
    T::pass(Type::UNKNOWN)
}

/// Tells a source its record type. One that [`parsing`] reports derefs to [`Reported`], for no second error.
pub struct Expected<T>(PhantomData<T>);

pub struct Reported;

impl<T> Expected<T> {
    pub const RECORD: Self = Self(PhantomData);
}

impl<'de, T: Deserialize<'de>> Expected<T> {
    pub fn by<S: IntoParsingFeed>(&self, mut source: S) -> S {
        source.expect::<T>();
        source
    }
}

impl<T> Deref for Expected<T> {
    type Target = Reported;

    fn deref(&self) -> &Reported {
        &Reported
    }
}

impl Reported {
    pub fn by<S>(&self, source: S) -> S {
        source
    }
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "this is not a sink for records of type `{T}`",
        label = "the stream cannot be written to this",
        note = "a sink is a place with a format, such as `file(path).csv()`, or your own `Sink<{T}>`",
        note = "`csv()` and `json()` write records that derive `serde::Serialize`; `lines()` those that are `Display`"
    )]
    IfSink<T> for S: Sink<T>
}

#[inline(always)]
pub fn writable<T, S: IfSink<T, J>, J>(_: Type<T>, sink: &mut S) -> S::Then<&mut S> {
    S::pass(sink)
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "records of type `{T}` cannot go to another thread",
        label = "what this step emits is not `Send`",
        note = "a record may change threads on its way to a sink or to state; use `Arc` in place of `Rc`, or `map` \
                it to something that is `Send` first"
    )]
    IfSend<T> where T: Send
}

/// `step` makes records that leave their thread.
#[inline(always)]
pub fn sendable<T, X, G: IfSend<T, J>, J>(_: Type<T>, step: X, _: G) -> G::Then<X> {
    G::pass(step)
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{V}` cannot be an initial state",
        label = "this is not `Clone + Send + Sync`",
        note = "state starts as a copy of this value, on any thread: derive `Clone`, and use `Arc` in place of `Rc`"
    )]
    IfInitial<V> where V: Clone + Send + Sync
}

#[inline(always)]
pub fn initial_state<V, G: IfInitial<V, J>, J>(initial: &V, _: G) -> G::Then<&V> {
    G::pass(initial)
}
