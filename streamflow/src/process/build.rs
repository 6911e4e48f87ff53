//! The constructors that `pipeline!` calls.
#![allow(clippy::type_complexity, clippy::too_many_arguments, reason = "only emitted code calls these")]

pub use super::ttl::{no_ttl, ttl};

use super::Context;
use super::function::{Closures, IfProcess, Initial, NoTimer};
use super::operator::{ProcessState, Processor};
use super::rules::update_shares;
use super::stateful::Stateful;
use super::timers::Timers;
use super::ttl::Ttl;
use crate::key::Stored;
use crate::operator::{Either, Timing, Type};

/// The initial broadcast state.
pub struct Rules<'a, B>(&'a B);

#[inline(always)]
pub fn rules<B: Initial>(initial: &B) -> Rules<'_, B> {
    Rules(initial)
}

#[inline(always)]
pub fn no_rules() -> Rules<'static, ()> {
    Rules(&())
}

/// Changes the broadcast state of one step, given the states of all its partitions.
pub fn update_rules<'a, K: 'a, V: 'a, L: Ttl + 'a, B: Clone + 'a, A: 'a, X>(
    states: impl IntoIterator<Item = &'a mut ProcessState<K, V, L, B, A>>,
    update: impl FnOnce(&mut B) -> X,
) -> X {
    update_shares(states.into_iter().map(|state| &mut state.rules), update)
}

#[inline(always)]
pub fn distinct<K: Stored, T, L: Ttl>(
    _: Type<K>,
    _: Type<T>,
    ttl: L,
) -> Stateful<K, T, L, (), T, impl Fn(&mut Option<()>, T) -> Option<T> + Sync> {
    Stateful::new(ttl, |seen: &mut Option<()>, record| seen.replace(()).is_none().then_some(record))
}

#[inline(always)]
pub fn map_with_state<K: Stored, T, L: Ttl, V: Initial, O>(
    _: Type<K>,
    _: Type<T>,
    ttl: L,
    initial: &V,
    map: impl Fn(&mut V, T) -> O + Sync,
) -> Stateful<K, T, L, V, O, impl Fn(&mut Option<V>, T) -> Option<O> + Sync> {
    Stateful::new(ttl, move |state: &mut Option<V>, record| {
        Some(map(state.get_or_insert_with(|| initial.clone()), record))
    })
}

#[inline(always)]
pub fn co_map_with_state<K: Stored, T, U, L: Ttl, V: Initial, O>(
    key: Type<K>,
    _: Type<T>,
    _: Type<U>,
    ttl: L,
    initial: &V,
    on_left: impl Fn(&mut V, T) -> O + Sync,
    on_right: impl Fn(&mut V, U) -> O + Sync,
) -> Stateful<K, Either<T, U>, L, V, O, impl Fn(&mut Option<V>, Either<T, U>) -> Option<O> + Sync> {
    map_with_state(key, Type::UNKNOWN, ttl, initial, move |state, record| match record {
        Either::Left(left) => on_left(state, left),
        Either::Right(right) => on_right(state, right),
    })
}

#[inline(always)]
pub fn process<'a, K: Stored, T, M: Timing, L: Ttl, B, V: Initial, O, S, R, F>(
    _: Type<K>,
    _: Type<T>,
    _: M,
    ttl: L,
    rules: Rules<'a, B>,
    initial: &'a V,
    on_record: F,
) -> Processor<'a, K, T, M, L, B, S, R, Closures<'a, V, O, F, NoTimer<V, K::Key, O, B, S, R>>, ()>
where
    F: Fn(&mut V, T, &mut Context<'_, K::Key, O, B, S, R>) + Sync,
{
    let on_timer: NoTimer<V, K::Key, O, B, S, R> = |_, _, _| {};
    Processor::new(ttl, rules.0, Closures { initial, on_record, on_timer, output: Type::UNKNOWN })
}

#[inline(always)]
pub fn process_with<'a, K: Stored, T, M: Timing, L: Ttl, B, S, R, P: IfProcess<K::Key, T, B, S, R, J>, J>(
    _: Type<K>,
    _: Type<T>,
    _: M,
    ttl: L,
    rules: Rules<'a, B>,
    function: &'a P,
) -> P::Then<Processor<'a, K, T, M, L, B, S, R, &'a P, Timers>> {
    P::pass(Processor::new(ttl, rules.0, function))
}

#[inline(always)]
pub fn co_process<'a, K: Stored, T, U, M: Timing, L: Ttl, B, V: Initial, O, S, R>(
    key: Type<K>,
    _: Type<T>,
    _: Type<U>,
    timing: M,
    ttl: L,
    rules: Rules<'a, B>,
    initial: &'a V,
    on_left: impl Fn(&mut V, T, &mut Context<'_, K::Key, O, B, S, R>) + Sync,
    on_right: impl Fn(&mut V, U, &mut Context<'_, K::Key, O, B, S, R>) + Sync,
) -> Processor<
    'a,
    K,
    Either<T, U>,
    M,
    L,
    B,
    S,
    R,
    Closures<
        'a,
        V,
        O,
        impl Fn(&mut V, Either<T, U>, &mut Context<'_, K::Key, O, B, S, R>) + Sync,
        NoTimer<V, K::Key, O, B, S, R>,
    >,
    (),
> {
    process(key, Type::UNKNOWN, timing, ttl, rules, initial, move |state, record, ctx| match record {
        Either::Left(left) => on_left(state, left, ctx),
        Either::Right(right) => on_right(state, right, ctx),
    })
}
