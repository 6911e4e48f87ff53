//! The constructors that `pipeline!` calls.
//!
//! Each returns its type by way of the bound that a user can miss. When the bound fails the value has
//! no type, and the step that takes it reports nothing more.

use super::closure::{FoldFrom, Initial, Reduce};
use super::custom::{Aggregate, Custom};
use super::extreme::Extreme;
use super::field::{Access, ExtremeField, NumberField, SumField};
use super::fold::{Roll, Shape};
use super::number::Number;
use super::order::{Greatest, Least, Ordered};
use super::rolling::{Rolling, RollingWithTtl};
use super::sum::{Count, Mean, Sum};
use super::together::Parts;
use super::top::Top;
use super::winner::{Computed, InField, Winner};
use crate::key::Stored;
use crate::operator::Type;
use crate::process::Ttl;
use std::marker::PhantomData;

pub use super::fold::{Bare, WithKey};

/// Declares a trait whose `Then<X>` is `X` for the types that meet a bound.
macro_rules! gate {
    ($gate:ident $(<$record:ident>)?: $bound:path) => {
        pub trait $gate$(<$record>)? {
            type Then<X>;
        }

        impl<$($record,)? V: $bound> $gate$(<$record>)? for V {
            type Then<X> = X;
        }
    };
}

gate!(IfNumber: Number);
gate!(IfNumberField: NumberField);
gate!(IfOrdered: Ordered);
gate!(IfInitial: Initial);
gate!(IfAggregate<T>: Aggregate<T>);
gate!(IfParts<T>: Parts<T>);
gate!(IfRolls<T>: Roll<T>);

#[inline(always)]
pub fn count<T>(_: Type<T>) -> Count<T> {
    Count(PhantomData)
}

#[inline(always)]
pub fn sum<T, N: Number, F: Fn(&T) -> N + Sync>(_: Type<T>, value: F) -> <N as IfNumber>::Then<Sum<F>> {
    Sum(value)
}

#[inline(always)]
pub fn mean<T, N: Number, F: Fn(&T) -> N + Sync>(_: Type<T>, value: F) -> <N as IfNumber>::Then<Mean<F>> {
    Mean(value)
}

#[inline(always)]
pub fn sum_field<T, N: NumberField, G: Fn(&T) -> &N + Sync, M: Fn(&mut T) -> &mut N + Sync>(
    _: Type<T>,
    get: G,
    get_mut: M,
) -> <N as IfNumberField>::Then<SumField<Access<N, G, M>>> {
    SumField(Access::new(get, get_mut))
}

macro_rules! extremes {
    ($($goal:ident: $of_value:ident $of_field:ident),+) => {$(
        #[inline(always)]
        pub fn $of_value<T, V: Ordered, F: Fn(&T) -> V + Sync>(
            _: Type<T>,
            value: F,
        ) -> <V as IfOrdered>::Then<Extreme<$goal, F>> {
            Extreme($goal, value)
        }

        #[inline(always)]
        pub fn $of_field<T, V: Ordered, G: Fn(&T) -> &V + Sync, M: Fn(&mut T) -> &mut V + Sync>(
            _: Type<T>,
            get: G,
            get_mut: M,
        ) -> <V as IfOrdered>::Then<ExtremeField<$goal, Access<V, G, M>>> {
            ExtremeField($goal, Access::new(get, get_mut))
        }
    )+};
}

extremes!(Least: min min_field, Greatest: max max_field);

macro_rules! winners {
    ($($goal:ident<$last:literal>: $by_value:ident $by_field:ident,)+) => {$(
        #[inline(always)]
        pub fn $by_value<T, V: Ordered, F: Fn(&T) -> V + Sync>(
            _: Type<T>,
            value: F,
        ) -> <V as IfOrdered>::Then<Winner<$goal<$last>, Computed<F>>> {
            Winner($goal, Computed(value))
        }

        #[inline(always)]
        pub fn $by_field<T, V: Ordered, G: Fn(&T) -> &V + Sync>(
            _: Type<T>,
            get: G,
        ) -> <V as IfOrdered>::Then<Winner<$goal<$last>, InField<V, G>>> {
            Winner($goal, InField(get, PhantomData))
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
pub fn top<T, V: Ordered, F: Fn(&T) -> V + Sync>(
    _: Type<T>,
    n: &usize,
    value: F,
) -> <V as IfOrdered>::Then<Top<F>> {
    Top(*n, value)
}

#[inline(always)]
pub fn reduce<T, F: Fn(T, T) -> T + Sync>(_: Type<T>, combine: F) -> Reduce<F> {
    Reduce(combine)
}

#[inline(always)]
pub fn fold<T, A: Initial, F: Fn(A, T) -> A + Sync>(
    _: Type<T>,
    initial: &A,
    step: F,
) -> <A as IfInitial>::Then<FoldFrom<'_, A, F>> {
    FoldFrom(initial, step)
}

#[inline(always)]
pub fn custom<T, A: Aggregate<T>>(_: Type<T>, aggregate: &A) -> <A as IfAggregate<T>>::Then<Custom<'_, A>> {
    Custom(aggregate)
}

#[inline(always)]
pub fn together<T, P: Parts<T>>(_: Type<T>, parts: P) -> <P as IfParts<T>>::Then<P> {
    parts
}

#[inline(always)]
pub fn rolling<K: Stored, T, A: Roll<T>, S: Shape<K, A::Value>>(
    _: Type<K>,
    _: Type<T>,
    fold: A,
    _: S,
) -> <A as IfRolls<T>>::Then<Rolling<K, T, A, S>> {
    Rolling(fold, PhantomData)
}

#[inline(always)]
pub fn rolling_with_ttl<K: Stored, T, L: Ttl, A: Roll<T>, S: Shape<K, A::Value>>(
    _: Type<K>,
    _: Type<T>,
    ttl: L,
    fold: A,
    _: S,
) -> <A as IfRolls<T>>::Then<RollingWithTtl<K, T, L, A, S>> {
    RollingWithTtl(Rolling(fold, PhantomData), ttl)
}
