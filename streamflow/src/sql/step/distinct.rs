//! Aggregates of `DISTINCT` values.

use super::accumulator::{Accumulator, Aggregation};
use crate::key::{Key, Part};
use crate::sql::Outcome;
use crate::sql::column::{Column, read};
use crate::sql::identity::Map;
use crate::sql::key::Keyable;
use crate::sql::number::Number;
use serde::{Deserialize, Serialize};
use std::hash::Hash;

/// How often each value is there.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Deserialize<'de> + Hash + Eq"))]
pub struct Seen<K>(Map<K, i64>);

#[derive(Hash)]
struct Sought<'a, P>(&'a P);

impl<P: Part> indexmap::Equivalent<P::Key> for Sought<'_, P> {
    #[inline(always)]
    fn equivalent(&self, key: &P::Key) -> bool {
        self.0.matches(key)
    }
}

impl<K: Hash + Eq> Seen<K> {
    /// Whether the value is the first of its kind to come, or the last to go.
    #[inline]
    fn add(&mut self, part: impl Part<Key = K>, weight: i64) -> bool {
        match self.0.get_full_mut(&Sought(&part)) {
            None => _ = self.0.insert(part.into_key(), weight),
            Some((index, _, count)) if *count + weight == 0 => _ = self.0.swap_remove_index(index),
            Some((_, _, count)) => {
                *count += weight;
                return false;
            }
        }
        true
    }
}

impl<K: Key> Accumulator for Seen<K> {
    type Value = i64;

    const EXACT: bool = false;

    fn empty() -> Self {
        Self(Map::default())
    }

    fn name() -> String {
        "COUNT DISTINCT".to_owned()
    }

    fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(key, &count)| (key.clone(), count)));
    }

    fn absorb(&mut self, mut other: Self) {
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        self.0.extend(other.0);
    }

    #[inline(always)]
    fn value(&self) -> Outcome<i64> {
        Ok(self.0.len() as i64)
    }
}

type KeyOf<V> = <<V as Keyable>::Part as Part>::Key;

pub struct CountDistinct;

impl<B: Keyable> Aggregation<B> for CountDistinct {
    type State = Seen<KeyOf<B>>;

    #[inline(always)]
    fn add(seen: &mut Self::State, value: B, weight: i64) {
        seen.add(value.part(), weight);
    }
}

/// `F` of each different number once.
pub struct Distinct<F>(F);

#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "KeyOf<N>: Serialize, F::State: Serialize",
    deserialize = "KeyOf<N>: Deserialize<'de>, F::State: Deserialize<'de>"
))]
pub struct Once<N: Keyable, F: Aggregation<N>> {
    seen: Seen<KeyOf<N>>,
    inner: F::State,
}

impl<N, F> Accumulator for Once<N, F>
where
    N: Number + Keyable<Part: Part<Key: for<'a> Column<'a, View = N>>>,
    F: Aggregation<N>,
{
    type Value = <F::State as Accumulator>::Value;

    const EXACT: bool = false;

    fn empty() -> Self {
        Self { seen: Seen::empty(), inner: F::State::empty() }
    }

    fn name() -> String {
        format!("{} DISTINCT", F::State::name())
    }

    fn merge(&mut self, other: &Self) {
        other.seen.0.keys().for_each(|key| Distinct::<F>::add(self, read(key), 1));
    }

    fn absorb(&mut self, mut other: Self) {
        if other.seen.0.len() > self.seen.0.len() {
            std::mem::swap(self, &mut other);
        }
        self.merge(&other);
    }

    #[inline(always)]
    fn value(&self) -> Outcome<Self::Value> {
        self.inner.value()
    }
}

impl<N: Number + Keyable, F: Aggregation<N>> Aggregation<N> for Distinct<F>
where
    Once<N, F>: Accumulator,
{
    type State = Once<N, F>;

    #[inline(always)]
    fn add(state: &mut Self::State, number: N, weight: i64) {
        if state.seen.add(number.part(), weight) {
            F::add(&mut state.inner, number, weight);
        }
    }
}
