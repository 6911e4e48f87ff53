//! What emitted code calls to make the operator of a windowed step.
//!
//! Type witnesses come first, so that a closure is checked knowing its input. An operator's type is
//! named through the bound that allows it, so a step that cannot work causes one error and no more.

use super::clock::{ByEventTime, Supplies};
use super::function::{
    Apply, ApplyAll, CoGroup, Folding, Inner, Listing, Outer, Pairing, Process, Product, Shaped, Take,
};
use super::operator::Paned;
use super::plan::{Aggregating, Folds, Lists, Pairs, Plan, Windowing};
use super::{ByProcessingTime, Global, SessionBy, TimeWindow, Window, WindowContext, session_by};
use crate::aggregate::fold::{Fold, Shape};
use crate::key::Stored;
use crate::operator::{Collector, Domain, Either, Emitted, Timing, Type};
use crate::time::Interval;
use std::marker::PhantomData;

#[inline(always)]
fn is_timed<M: Timing>() -> bool {
    M::DOMAIN == Domain::Event
}

/// `window(windows)`, to which the modifiers are chained.
#[inline(always)]
pub fn windowing<M: Timing + Supplies<A::Clock>, A: Window + Clone>(_: M, windows: &A) -> Windowing<A> {
    Windowing::new(windows.clone(), is_timed::<M>())
}

/// `window(session_by(gap))`.
#[inline(always)]
pub fn windowing_by<M, T, D, F>(_: M, _: Type<T>, gap: F) -> Windowing<SessionBy<F>>
where
    M: Timing + Supplies<ByEventTime>,
    D: Into<Interval>,
    F: Fn(&T) -> D + Sync,
{
    Windowing::new(session_by(gap), is_timed::<M>())
}

/// `window(session_by(gap).processing_time())`.
#[inline(always)]
pub fn windowing_by_processing_time<M, T, D, F>(
    _: M,
    _: Type<T>,
    gap: F,
) -> Windowing<SessionBy<F, ByProcessingTime>>
where
    M: Timing,
    D: Into<Interval>,
    F: Fn(&T) -> D + Sync,
{
    Windowing::new(session_by(gap).processing_time(), is_timed::<M>())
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
pub fn aggregate<K, T, W, F, S>(_: Type<K>, _: Type<T>, windowing: W, fold: F, _: S) -> W::Operator
where
    W: Aggregating + Plan<K, T, Folding<F, <W as Aggregating>::Label<S>, <W as Aggregating>::Read>, Folds>,
{
    windowing.plan(Folding::new(fold))
}

#[inline(always)]
pub fn apply<K: Stored, T, W, O, S, R, F>(_: Type<K>, _: Type<T>, windowing: W, function: F) -> W::Operator
where
    F: Fn(&K::Key, TimeWindow, &[T], &mut Collector<'_, O, S, R>) + Sync,
    W: Plan<K, T, Listing<Apply<F>, Emitted<O, S, R>>, Lists>,
{
    windowing.plan(Listing::new(Apply(function)))
}

/// `apply` after `window_all`, where there is no key to pass.
#[inline(always)]
pub fn apply_all<K, T, W, O, S, R, F>(_: Type<K>, _: Type<T>, windowing: W, function: F) -> W::Operator
where
    F: Fn(TimeWindow, &[T], &mut Collector<'_, O, S, R>) + Sync,
    W: Plan<K, T, Listing<ApplyAll<F>, Emitted<O, S, R>>, Lists>,
{
    windowing.plan(Listing::new(ApplyAll(function)))
}

#[inline(always)]
pub fn process<K: Stored, T, W, O, S, R, F>(_: Type<K>, _: Type<T>, windowing: W, function: F) -> W::Operator
where
    F: Fn(&[T], &mut WindowContext<'_, K::Key, O, S, R>) + Sync,
    W: Plan<K, T, Listing<Process<F>, Emitted<O, S, R>>, Lists>,
{
    windowing.plan(Listing::new(Process(function)))
}

#[inline(always)]
pub fn join<K, L, R, W, O, F>(_: Type<K>, _: Type<L>, _: Type<R>, windowing: W, pair: F) -> W::Operator
where
    F: Fn(&L, &R) -> O + Sync,
    W: Plan<K, Either<L, R>, Pairing<Product<Inner<F>>>, Pairs>,
{
    windowing.plan(Pairing(Product(Inner(pair))))
}

#[inline(always)]
pub fn left_join<K, L, R, W, O, F>(_: Type<K>, _: Type<L>, _: Type<R>, windowing: W, pair: F) -> W::Operator
where
    F: Fn(&L, Option<&R>) -> O + Sync,
    W: Plan<K, Either<L, R>, Pairing<Product<Outer<F>>>, Pairs>,
{
    windowing.plan(Pairing(Product(Outer(pair))))
}

#[inline(always)]
pub fn co_group<K: Stored, L, R, W, O, S, S2, F>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    windowing: W,
    function: F,
) -> W::Operator
where
    F: Fn(&K::Key, TimeWindow, &[L], &[R], &mut Collector<'_, O, S, S2>) + Sync,
    W: Plan<K, Either<L, R>, Pairing<CoGroup<F, Emitted<O, S, S2>>>, Lists>,
{
    windowing.plan(Pairing(CoGroup(function, PhantomData)))
}
