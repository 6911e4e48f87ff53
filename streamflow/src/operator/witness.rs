//! Carries types from step to step for emitted code, and holds the bounds that users can miss there.
//!
//! Each bound is asked for in one place, so that one mistake gives one error.

use super::{Either, Emitted, NoSideOutput, Operator, Type};
use crate::aggregate::fold::Fold;
use crate::blame;
use crate::gate::gate;
use crate::key::{Probe, Seed, Stored};

/// Calls a key closure where it is written, so that the key may borrow from the record.
#[inline(always)]
pub fn key_of<T, K>(label: &'static str, record: T, function: impl Fn(T) -> K + Sync) -> K {
    blame::watch(
        label,
        #[inline(always)]
        || function(record),
    )
}

#[inline(always)]
pub fn hash(label: &'static str, key: &impl Probe, seed: &Seed) -> u64 {
    blame::watch(
        label,
        #[inline(always)]
        || key.hash(seed),
    )
}

pub fn key_type<T, K>(_: Type<T>, _: impl Fn(&T) -> Type<K>) -> Type<K> {
    Type::UNKNOWN
}

pub fn stored<P: Probe>(_: P) -> Type<P::Stored> {
    Type::UNKNOWN
}

/// The key type of a stream that can meet one that is keyed by `K`.
#[diagnostic::on_unimplemented(
    message = "both streams need keys of one type, but they have `{K}` and `{Self}`",
    label = "this key is `{Self}`",
    note = "convert one of them in its `key_by`"
)]
pub trait SameKey<K> {
    type Then<X>;

    fn pass<X>(value: X) -> Self::Then<X>;
}

#[diagnostic::do_not_recommend]
impl<K> SameKey<K> for K {
    type Then<X> = X;

    #[inline(always)]
    fn pass<X>(value: X) -> X {
        value
    }
}

/// Returns `operator`, which has two inputs.
#[inline(always)]
pub fn same_key<L: Stored, R: Stored<Key: SameKey<L::Key>>, O>(
    _: Type<L>,
    _: Type<R>,
    operator: O,
) -> <R::Key as SameKey<L::Key>>::Then<O> {
    R::Key::pass(operator)
}

pub fn output_of<O: Operator>(_: &O) -> Type<O::Output> {
    Type::UNKNOWN
}

pub fn input_of<O: Operator>(_: &O) -> Type<O::Input> {
    Type::UNKNOWN
}

pub fn value_of<T, F: Fold<T>>(_: Type<T>, _: &F) -> Type<F::Value> {
    Type::UNKNOWN
}

pub fn either<L, R>(_: Type<L>, _: Type<R>) -> Type<Either<L, R>> {
    Type::UNKNOWN
}

/// Holds only for [`NoSideOutput`], which makes that the type of a side output that nothing is sent to.
/// Its `()` is the last argument, as for a gate.
#[diagnostic::on_unimplemented(
    message = "this step sends `{S}` to a side output that has no name",
    label = "its closure calls `side` or `side2`",
    note = "end the chain here and name its streams: `let (main, side) = ..;`, or `let (main, side, side2) = ..;`"
)]
pub trait Unused<S> {}

#[diagnostic::do_not_recommend]
impl Unused<NoSideOutput> for () {}

pub fn one_output<U, S, R>(_: Type<Emitted<U, S, R>>, _: impl Unused<S> + Unused<R>) -> (Type<U>,) {
    (Type::UNKNOWN,)
}

pub fn two_outputs<U, S, R>(_: Type<Emitted<U, S, R>>, _: impl Unused<R>) -> (Type<U>, Type<S>) {
    (Type::UNKNOWN, Type::UNKNOWN)
}

pub fn three_outputs<U, S, R>(_: Type<Emitted<U, S, R>>, (): ()) -> (Type<U>, Type<S>, Type<R>) {
    (Type::UNKNOWN, Type::UNKNOWN, Type::UNKNOWN)
}

/// Called with `|| never()`, it gives a type to an output that is never emitted to: rustc falls back to `!` or `()`
/// for a type that has only had to be that of a call which does not return.
#[inline(always)]
pub fn may_be_empty<T>(_: Type<T>, _: impl Fn() -> T) {}

pub fn never() -> ! {
    unreachable!("only its type is used")
}

/// The arm of a match for a case that has no records.
#[inline(always)]
pub fn unnamed(record: NoSideOutput) {
    match record {}
}

/// Lets a closure that is bound to a name have an attribute.
#[inline(always)]
pub fn closure<F>(closure: F) -> F {
    closure
}

/// A record that can go two ways.
#[diagnostic::on_unimplemented(
    message = "this stream is used twice, so its records must be `Clone`, and `{Self}` is not",
    label = "this use needs a copy of each record",
    note = "derive `Clone` on the record, or `map` it to what both uses need before naming the stream"
)]
pub trait Forkable: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Forkable for T {}

#[inline(always)]
pub fn fork<T: Forkable>(label: &'static str, record: &T) -> T {
    blame::watch(
        label,
        #[inline(always)]
        || record.clone(),
    )
}

/// A pair of one type. Either half then tells rustc the other.
pub trait Twins {}

impl<T> Twins for (T, T) {}

gate! {
    #[diagnostic::on_unimplemented(
        message = "streams that are merged need records of one type, but these have `{T}` and `{U}`",
        label = "this gives `{U}`",
        note = "`map` both to a common type, or use `connect` and `process`, which take two"
    )]
    IfMerges<T, U> where (T, U): Twins
}

/// The type of both streams. If they differ it has none, and the records that pass it report nothing more.
pub fn union<T, U, G: IfMerges<T, U, J>, J>(first: Type<T>, _: Type<U>, _: G) -> G::Then<Type<T>> {
    G::pass(first)
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "a loop of `{T}` cannot be fed records of type `{U}`",
        label = "this is fed back to the start of `iterate`",
        note = "the first of the closure's two streams goes round again; `map` it to `{T}`"
    )]
    IfFeedsBack<T, U> where (T, U): Twins
}

/// As [`union`], for the start of a loop and what is fed back to it.
pub fn feedback<T, U, G: IfFeedsBack<T, U, J>, J>(start: Type<T>, _: Type<U>, _: G) -> G::Then<Type<T>> {
    G::pass(start)
}
