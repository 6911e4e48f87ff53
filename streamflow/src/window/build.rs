//! What emitted code calls to make the operator of a windowed step.
//!
//! Type witnesses come first, so that a closure is checked knowing its input. An operator's type is
//! opaque, so a bound that it misses is reported here and not again at each use. Its state `Z` and its
//! output `Y` are parameters, which keeps the closures' types out of them.

use super::clock::{ByEventTime, Supplies};
use super::function::{
    Apply, ApplyAll, CoGroup, Folding, Inner, Listing, Outer, Pairing, Process, Product, Shaped, Take,
};
use super::operator::Paned;
use super::plan::{Aggregating, Folds, IfWindow, Lists, Pairs, Plan, Windowing};
use super::{ByProcessingTime, Evictor, Global, SessionBy, TimeWindow, Trigger, WindowContext};
use crate::aggregate::fold::{Fold, Shape};
use crate::gate::gate;
use crate::key::Stored;
use crate::operator::{Collector, Domain, Either, Emitted, Operator, Timing, Type};
use crate::state::Stock;
use crate::time::Length;
use std::marker::PhantomData;

#[inline(always)]
fn is_timed<M: Timing>() -> bool {
    M::DOMAIN == Domain::Event
}

/// `window(windows)`, to which the modifiers are chained.
#[inline(always)]
pub fn windowing<M: Timing + Supplies<A::Clock>, A: IfWindow<J>, J>(_: M, windows: &A) -> A::Windowing {
    windows.windowing(is_timed::<M>())
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a trigger for records of type `{T}`",
        label = "expected a trigger",
        note = "write `count_trigger(n)`, `continuous_trigger(every)` or `purging(..)`, or implement `Trigger`"
    )]
    IfTrigger<T> for G: Trigger<T>
}

/// The argument of the modifier `trigger`.
#[inline(always)]
pub fn trigger<T, G: IfTrigger<T, J>, J>(_: Type<T>, trigger: &G) -> G::Then<&G> {
    G::pass(trigger)
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an evictor for records of type `{T}`",
        label = "expected an evictor",
        note = "write `count_evictor(n)` or `time_evictor(span)`, or implement `Evictor`"
    )]
    IfEvictor<T> for E: Evictor<T>
}

/// The argument of the modifier `evictor`.
#[inline(always)]
pub fn evictor<T, E: IfEvictor<T, J>, J>(_: Type<T>, evictor: &E) -> E::Then<&E> {
    E::pass(evictor)
}

gate! {
    #[diagnostic::on_unimplemented(
        message = "the gap of a session is a length of time, not `{Self}`",
        label = "this closure returns `{Self}`",
        note = "return `millis(n)`, `secs(n)` or `minutes(n)`, or a `Duration`"
    )]
    IfGap for D: Length
}

/// `window(session_by(gap))`.
#[inline(always)]
pub fn windowing_by<M, T, D, J, F>(_: M, _: Type<T>, gap: F) -> D::Then<Windowing<SessionBy<F>>>
where
    M: Timing + Supplies<ByEventTime>,
    D: IfGap<J>,
    F: Fn(&T) -> D + Sync,
{
    D::pass(Windowing::new(SessionBy::new(gap), is_timed::<M>()))
}

/// `window(session_by(gap).processing_time())`.
#[inline(always)]
pub fn windowing_by_processing_time<M, T, D, J, F>(
    _: M,
    _: Type<T>,
    gap: F,
) -> D::Then<Windowing<SessionBy<F, ByProcessingTime>>>
where
    M: Timing,
    D: IfGap<J>,
    F: Fn(&T) -> D + Sync,
{
    D::pass(Windowing::new(SessionBy::new(gap), is_timed::<M>()))
}

/// One result per key at the end of input, in order of first arrival.
#[inline(always)]
pub fn at_end<K: Stored, T, F: Fold<T>, S: Shape<K, F::Value>>(
    _: Type<K>,
    _: Type<T>,
    fold: F,
    _: S,
) -> Paned<K, T, Global, Folding<F, Shaped<S>, Take>> {
    Paned::new(Global, Folding::new(fold))
}

/// An aggregate of each window. The shape is for count and global windows, which give no `Windowed`.
#[inline(always)]
pub fn aggregate<K: Stored, T, W, F, S, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<T>,
    windowing: W,
    fold: F,
    _: S,
) -> impl Operator<Key = K, Input = T, State = Z, Output = Y>
where
    W: Aggregating + Plan<K, T, Folding<F, <W as Aggregating>::Label<S>, <W as Aggregating>::Read>, Folds>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Folding::new(fold))
}

#[inline(always)]
pub fn apply<K: Stored, T, W, O, S, R, F, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<T>,
    windowing: W,
    function: F,
) -> impl Operator<Key = K, Input = T, State = Z, Output = Y>
where
    F: Fn(&K::Key, TimeWindow, &[T], &mut Collector<'_, O, S, R>) + Sync,
    W: Plan<K, T, Listing<Apply<F>, Emitted<O, S, R>>, Lists>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Listing::new(Apply(function)))
}

/// `apply` after `window_all`, where there is no key to pass.
#[inline(always)]
pub fn apply_all<K: Stored, T, W, O, S, R, F, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<T>,
    windowing: W,
    function: F,
) -> impl Operator<Key = K, Input = T, State = Z, Output = Y>
where
    F: Fn(TimeWindow, &[T], &mut Collector<'_, O, S, R>) + Sync,
    W: Plan<K, T, Listing<ApplyAll<F>, Emitted<O, S, R>>, Lists>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Listing::new(ApplyAll(function)))
}

#[inline(always)]
pub fn process<K: Stored, T, W, O, S, R, F, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<T>,
    windowing: W,
    function: F,
) -> impl Operator<Key = K, Input = T, State = Z, Output = Y>
where
    F: Fn(&[T], &mut WindowContext<'_, K::Key, O, S, R>) + Sync,
    W: Plan<K, T, Listing<Process<F>, Emitted<O, S, R>>, Lists>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Listing::new(Process(function)))
}

#[inline(always)]
pub fn join<K: Stored, L, R, W, O, F, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    windowing: W,
    pair: F,
) -> impl Operator<Key = K, Input = Either<L, R>, State = Z, Output = Y>
where
    F: Fn(&L, &R) -> O + Sync,
    W: Plan<K, Either<L, R>, Pairing<Product<Inner<F>>>, Pairs>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Pairing(Product(Inner(pair))))
}

#[inline(always)]
pub fn left_join<K: Stored, L, R, W, O, F, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    windowing: W,
    pair: F,
) -> impl Operator<Key = K, Input = Either<L, R>, State = Z, Output = Y>
where
    F: Fn(&L, Option<&R>) -> O + Sync,
    W: Plan<K, Either<L, R>, Pairing<Product<Outer<F>>>, Pairs>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Pairing(Product(Outer(pair))))
}

#[inline(always)]
pub fn co_group<K: Stored, L, R, W, O, S, S2, F, Z: Stock<Key = K>, Y>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    windowing: W,
    function: F,
) -> impl Operator<Key = K, Input = Either<L, R>, State = Z, Output = Y>
where
    F: Fn(&K::Key, TimeWindow, &[L], &[R], &mut Collector<'_, O, S, S2>) + Sync,
    W: Plan<K, Either<L, R>, Pairing<CoGroup<F, Emitted<O, S, S2>>>, Lists>,
    W::Operator: Operator<State = Z, Output = Y>,
{
    windowing.plan(Pairing(CoGroup(function, PhantomData)))
}
