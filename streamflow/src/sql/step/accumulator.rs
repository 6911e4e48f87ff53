//! Aggregate functions. One whose `RETRACTS` is true keeps enough to take a value back.

use crate::aggregate::Ordered;
use crate::sql::Outcome;
use crate::sql::compare::{Sortable, Sorted};
use crate::sql::identity::unknown_row;
use crate::sql::value::{Base, Own, Typed, Value};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, btree_map::Entry};

pub trait Accumulator: Send {
    type Value;

    /// Whether any grouping of the same values gives the same result.
    const EXACT: bool;

    fn empty() -> Self;
    /// For a checkpoint to tell one from another.
    fn name() -> String;
    /// Only for a window, where nothing is taken back.
    fn merge(&mut self, other: &Self);
    fn value(&self) -> Outcome<Self::Value>;

    /// As [`merge`](Self::merge), in time that goes by the smaller of the two.
    #[inline(always)]
    fn absorb(&mut self, other: Self)
    where
        Self: Sized,
    {
        self.merge(&other);
    }
}

/// An aggregate function of `V`.
pub trait Aggregation<V> {
    type State: Accumulator;

    /// `weight` is 1, or -1 to take the value back.
    fn add(state: &mut Self::State, value: V, weight: i64);
}

#[inline(always)]
pub fn accumulate<F: Aggregation<V>, V>(value: V, state: &mut F::State, weight: i64) {
    F::add(state, value, weight);
}

macro_rules! accumulators {
    ($($part:ident $index:tt)*) => {
        #[allow(clippy::unused_unit, reason = "a group may have no aggregates")]
        impl<$($part: Accumulator),*> Accumulator for ($($part,)*) {
            type Value = ($($part::Value,)*);

            const EXACT: bool = true $(&& $part::EXACT)*;

            #[inline(always)]
            fn empty() -> Self {
                ($($part::empty(),)*)
            }

            fn name() -> String {
                <[String]>::join(&[$($part::name()),*], ", ")
            }

            #[inline(always)]
            fn merge(&mut self, _other: &Self) {
                $(self.$index.merge(&_other.$index);)*
            }

            #[inline(always)]
            fn absorb(&mut self, _other: Self) {
                $(self.$index.absorb(_other.$index);)*
            }

            #[inline(always)]
            fn value(&self) -> Outcome<Self::Value> {
                Ok(($(self.$index.value()?,)*))
            }
        }
    };
}
accumulators!();
for_each_tuple!(accumulators);

#[derive(Clone, Serialize, Deserialize)]
pub struct Count(i64);

impl Accumulator for Count {
    type Value = i64;

    const EXACT: bool = true;

    #[inline(always)]
    fn empty() -> Self {
        Self(0)
    }

    fn name() -> String {
        "COUNT".to_owned()
    }

    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        self.0 += other.0;
    }

    #[inline(always)]
    fn value(&self) -> Outcome<i64> {
        Ok(self.0)
    }
}

impl<V> Aggregation<V> for Count {
    type State = Self;

    #[inline(always)]
    fn add(count: &mut Self, _: V, weight: i64) {
        count.0 += weight;
    }
}

/// `F` of the values that are not NULL.
pub struct Skipping<F>(F);

impl<V: Value, F: Aggregation<V::Base>> Aggregation<V> for Skipping<F> {
    type State = F::State;

    #[inline(always)]
    fn add(state: &mut F::State, value: V, weight: i64) {
        if let Some(value) = value.get() {
            F::add(state, value, weight);
        }
    }
}

/// `F` of the values that are not NULL, or NULL if there are none. A group always has a row.
pub struct OrNull<F>(F);

impl<B: Typed, F: Aggregation<B>> Aggregation<B> for OrNull<F> {
    type State = F::State;

    #[inline(always)]
    fn add(state: &mut F::State, value: B, weight: i64) {
        F::add(state, value, weight);
    }
}

impl<B: Base, F: Aggregation<B>> Aggregation<Option<B>> for OrNull<F> {
    type State = Counted<F::State>;

    #[inline(always)]
    fn add(state: &mut Self::State, value: Option<B>, weight: i64) {
        if let Some(value) = value {
            state.count += weight;
            F::add(&mut state.inner, value, weight);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Counted<A> {
    pub(super) count: i64,
    pub(super) inner: A,
}

impl<A: Accumulator> Accumulator for Counted<A> {
    type Value = Option<A::Value>;

    const EXACT: bool = A::EXACT;

    #[inline(always)]
    fn empty() -> Self {
        Self { count: 0, inner: A::empty() }
    }

    fn name() -> String {
        A::name()
    }

    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.inner.merge(&other.inner);
    }

    #[inline(always)]
    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.inner.absorb(other.inner);
    }

    #[inline(always)]
    fn value(&self) -> Outcome<Self::Value> {
        (self.count > 0).then(|| self.inner.value()).transpose()
    }
}

pub struct Extreme<const IS_MAX: bool, const RETRACTS: bool>;
pub type Min<const RETRACTS: bool> = Extreme<false, RETRACTS>;
pub type Max<const RETRACTS: bool> = Extreme<true, RETRACTS>;

fn extreme_name(is_max: bool) -> String {
    if is_max { "MAX" } else { "MIN" }.to_owned()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Best<S, const IS_MAX: bool>(Option<S>);

impl<S, const IS_MAX: bool> Best<S, IS_MAX> {
    #[inline(always)]
    fn yields_to(&self, order: impl Fn(&S) -> std::cmp::Ordering) -> bool {
        self.0.as_ref().is_none_or(|best| if IS_MAX { order(best).is_gt() } else { order(best).is_lt() })
    }
}

impl<S: Ordered, const IS_MAX: bool> Accumulator for Best<S, IS_MAX> {
    type Value = S;

    const EXACT: bool = S::EXACT;

    #[inline(always)]
    fn empty() -> Self {
        Self(None)
    }

    fn name() -> String {
        extreme_name(IS_MAX)
    }

    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        if other.0.as_ref().is_some_and(|value| self.yields_to(|best| value.order(best))) {
            self.0.clone_from(&other.0);
        }
    }

    #[inline(always)]
    fn value(&self) -> Outcome<S> {
        self.0.clone().ok_or_else(unknown_row)
    }
}

impl<B: Sortable, const IS_MAX: bool> Aggregation<B> for Extreme<IS_MAX, false> {
    type State = Best<B::Stored, IS_MAX>;

    #[inline(always)]
    fn add(state: &mut Self::State, value: B, _: i64) {
        if state.yields_to(|best| value.order(best)) {
            state.0 = Some(value.store());
        }
    }
}

/// How often each value is there, the best first.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "S: Deserialize<'de> + Ordered"))]
pub struct Candidates<S, const IS_MAX: bool>(BTreeMap<Sorted<S, IS_MAX, false>, i64>);

impl<S: Ordered, const IS_MAX: bool> Accumulator for Candidates<S, IS_MAX> {
    type Value = S;

    const EXACT: bool = false;

    fn empty() -> Self {
        Self(BTreeMap::new())
    }

    fn name() -> String {
        extreme_name(IS_MAX)
    }

    fn merge(&mut self, _: &Self) {
        unreachable!("a window takes nothing back")
    }

    #[inline]
    fn value(&self) -> Outcome<S> {
        self.0.keys().next().and_then(|best| best.0.clone()).ok_or_else(unknown_row)
    }
}

impl<B: Sortable, const IS_MAX: bool> Aggregation<B> for Extreme<IS_MAX, true> {
    type State = Candidates<B::Stored, IS_MAX>;

    #[inline]
    fn add(state: &mut Self::State, value: B, weight: i64) {
        match state.0.entry(Sorted(Some(Own::store(value)))) {
            Entry::Occupied(entry) if *entry.get() + weight == 0 => _ = entry.remove(),
            entry => *entry.or_insert(0) += weight,
        }
    }
}
