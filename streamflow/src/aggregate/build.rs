//! The constructors that `pipeline!` calls. `J` is the verdict of a gate, and is always inferred.

use super::closure::{FoldFrom, Reduce};
use super::custom::Custom;
use super::extreme::Extreme;
use super::field::{Access, ExtremeField, SumField};
use super::gate::{IfAggregate, IfNumber, IfNumberField, IfOrdered, IfParts, IfRolls};
use super::order::{Greatest, Least};
use super::rolling::{Rolling, RollingWithTtl};
use super::sum::{Count, Mean, Sum};
use super::top::Top;
use super::winner::{Computed, InField, Winner};
use crate::operator::Type;
use crate::process::Ttl;
use std::marker::PhantomData;

pub use super::fold::{Bare, WithKey};
#[cfg(feature = "sql")]
pub use crate::sql::build::{accumulators, final_table};

#[inline(always)]
pub fn count<T>(_: Type<T>) -> Count<T> {
    Count(PhantomData)
}

#[inline(always)]
pub fn sum<T, N: IfNumber<J>, J, F: Fn(&T) -> N + Sync>(_: Type<T>, value: F) -> N::Then<Sum<F>> {
    N::pass(Sum(value))
}

#[inline(always)]
pub fn mean<T, N: IfNumber<J>, J, F: Fn(&T) -> N + Sync>(_: Type<T>, value: F) -> N::Then<Mean<F>> {
    N::pass(Mean(value))
}

#[inline(always)]
pub fn sum_field<T, N: IfNumberField<J>, J, G: Fn(&T) -> &N + Sync, M: Fn(&mut T) -> &mut N + Sync>(
    _: Type<T>,
    get: G,
    get_mut: M,
) -> N::Then<SumField<Access<N, G, M>>> {
    N::pass(SumField(Access::new(get, get_mut)))
}

macro_rules! extremes {
    ($($goal:ident: $of_value:ident $of_field:ident),+) => {$(
        #[inline(always)]
        pub fn $of_value<T, V: IfOrdered<J>, J, F: Fn(&T) -> V + Sync>(
            _: Type<T>,
            value: F,
        ) -> V::Then<Extreme<$goal, F>> {
            V::pass(Extreme($goal, value))
        }

        #[inline(always)]
        pub fn $of_field<T, V: IfOrdered<J>, J, G: Fn(&T) -> &V + Sync, M: Fn(&mut T) -> &mut V + Sync>(
            _: Type<T>,
            get: G,
            get_mut: M,
        ) -> V::Then<ExtremeField<$goal, Access<V, G, M>>> {
            V::pass(ExtremeField($goal, Access::new(get, get_mut)))
        }
    )+};
}

extremes!(Least: min min_field, Greatest: max max_field);

macro_rules! winners {
    ($($goal:ident<$last:literal>: $by_value:ident $by_field:ident,)+) => {$(
        #[inline(always)]
        pub fn $by_value<T, V: IfOrdered<J>, J, F: Fn(&T) -> V + Sync>(
            _: Type<T>,
            value: F,
        ) -> V::Then<Winner<$goal<$last>, Computed<F>>> {
            V::pass(Winner($goal, Computed(value)))
        }

        #[inline(always)]
        pub fn $by_field<T, V: IfOrdered<J>, J, G: Fn(&T) -> &V + Sync>(
            _: Type<T>,
            get: G,
        ) -> V::Then<Winner<$goal<$last>, InField<V, G>>> {
            V::pass(Winner($goal, InField(get, PhantomData)))
        }
    )+};
}

winners! {
    Least<false>: min_by min_by_field,
    Least<true>: min_by_last min_by_last_field,
    Greatest<false>: max_by max_by_field,
    Greatest<true>: max_by_last max_by_last_field,
}

#[inline(always)]
pub fn top<T, V: IfOrdered<J>, J, F: Fn(&T) -> V + Sync>(_: Type<T>, n: &usize, value: F) -> V::Then<Top<F>> {
    V::pass(Top(*n, value))
}

#[inline(always)]
pub fn reduce<T, F: Fn(T, T) -> T + Sync>(_: Type<T>, combine: F) -> Reduce<F> {
    Reduce(combine)
}

#[inline(always)]
pub fn fold<T, A: Clone + Send + Sync, F: Fn(A, T) -> A + Sync>(
    _: Type<T>,
    initial: &A,
    step: F,
) -> FoldFrom<'_, A, F> {
    FoldFrom(initial, step)
}

#[inline(always)]
pub fn custom<T, A: IfAggregate<T, J>, J>(_: Type<T>, aggregate: &A) -> A::Then<Custom<'_, A>> {
    A::pass(Custom(aggregate))
}

#[inline(always)]
pub fn together<T, P: IfParts<T, J>, J>(_: Type<T>, parts: P) -> P::Then<P> {
    P::pass(parts)
}

#[inline(always)]
pub fn rolling<K, T, A: IfRolls<T, J>, J, S>(
    _: Type<K>,
    _: Type<T>,
    fold: A,
    _: S,
) -> A::Then<Rolling<K, T, A, S>> {
    A::pass(Rolling(fold, PhantomData))
}

#[inline(always)]
pub fn rolling_with_ttl<K, T, L: Ttl, A: IfRolls<T, J>, J, S>(
    _: Type<K>,
    _: Type<T>,
    ttl: L,
    fold: A,
    _: S,
) -> A::Then<RollingWithTtl<K, T, L, A, S>> {
    A::pass(RollingWithTtl(Rolling(fold, PhantomData), ttl))
}
