//! `SUM` and `AVG`.
//!
//! Where values can be taken back the sum is exact, floats included, so a value that has gone leaves no trace.

use super::accumulator::{Accumulator, Aggregation};
use crate::aggregate::number::Scalar;
use crate::sql::Outcome;
use crate::sql::number::{Number, Wide, overflow};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::marker::PhantomData;

pub struct Sum<const RETRACTS: bool>;
pub struct Avg<const RETRACTS: bool>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "S::Wide: Serialize", deserialize = "S::Wide: Deserialize<'de>"))]
pub struct Total<S: Scalar>(S::Wide);

impl<S: Scalar> Accumulator for Total<S> {
    type Value = S;

    const EXACT: bool = S::EXACT;

    #[inline(always)]
    fn empty() -> Self {
        Self(Default::default())
    }

    fn name() -> String {
        "SUM".to_owned()
    }

    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        S::add_wide(&mut self.0, other.0);
    }

    #[inline(always)]
    fn value(&self) -> Outcome<S> {
        S::narrow(self.0).map_err(|_| overflow::<S>("a `SUM`"))
    }
}

impl<N: Number> Aggregation<N> for Sum<false> {
    type State = Total<N::Sum>;

    #[inline(always)]
    fn add(total: &mut Self::State, number: N, _: i64) {
        let term = number.convert::<N::Sum>().expect("a sum has the range of its terms");
        total.merge(&Total(term.widen()));
    }
}

/// A sum of floats with no rounding: Shewchuk's parts, which do not overlap and ascend in size.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<f64>", into = "Vec<f64>")]
struct Expansion(SmallVec<[f64; 2]>);

impl From<Vec<f64>> for Expansion {
    fn from(parts: Vec<f64>) -> Self {
        Self(parts.into())
    }
}

impl From<Expansion> for Vec<f64> {
    fn from(expansion: Expansion) -> Self {
        expansion.0.into_vec()
    }
}

impl Expansion {
    fn add(&mut self, mut carried: f64) {
        self.0.retain(|part| {
            let sum = carried + *part;
            let absorbed = sum - carried;
            (*part, carried) = ((carried - (sum - absorbed)) + (*part - absorbed), sum);
            *part != 0.0
        });
        self.0.extend(Some(carried).filter(|&carried| carried != 0.0));
    }

    fn value(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, part| sum + part)
    }
}

/// Terms this large are added at a smaller scale, so that no part overflows.
const HUGE: f64 = 1e250;
const SCALE: f64 = u128::MAX as f64;

#[derive(Clone, Default, Serialize, Deserialize)]
struct FloatSum {
    ordinary: Expansion,
    huge: Expansion,
    /// How many terms are infinite in each direction. NaN counts as both.
    infinite: [i64; 2],
}

impl FloatSum {
    fn add(&mut self, term: f64, weight: i64) {
        if !term.is_finite() {
            self.infinite[0] += weight * i64::from(term != f64::NEG_INFINITY);
            self.infinite[1] += weight * i64::from(term != f64::INFINITY);
        } else if term.abs() < HUGE {
            self.ordinary.add(term * weight as f64);
        } else {
            self.huge.add(term / SCALE * weight as f64);
        }
    }

    fn value(&self) -> f64 {
        match self.infinite {
            [0, 0] => self.ordinary.value() + self.huge.value() * SCALE,
            [_, 0] => f64::INFINITY,
            [0, _] => f64::NEG_INFINITY,
            _ => f64::NAN,
        }
    }
}

/// The sum or the mean of numbers, as an `N`. Of the three sums, the type of `N` and `RETRACTS` choose one.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Terms<N, const IS_MEAN: bool> {
    count: i64,
    integers: Wide,
    floats: f64,
    retractable_floats: Option<Box<FloatSum>>,
    #[serde(skip)]
    result: PhantomData<N>,
}

impl<N: Number, const IS_MEAN: bool> Terms<N, IS_MEAN> {
    #[inline(always)]
    fn add<const RETRACTS: bool>(&mut self, term: impl Number, weight: i64) {
        self.count += weight;
        if !N::IS_FLOAT {
            let (low, wraps) = term.wide();
            let negated = (low.wrapping_neg(), i64::from(low == i128::MIN) - wraps);
            i128::add_wide(&mut self.integers, if weight > 0 { (low, wraps) } else { negated });
        } else if RETRACTS {
            self.retractable_floats.get_or_insert_default().add(term.float(), weight);
        } else {
            self.floats += term.float();
        }
    }
}

impl<N: Number, const IS_MEAN: bool> Accumulator for Terms<N, IS_MEAN> {
    type Value = N;

    const EXACT: bool = !N::IS_FLOAT;

    #[inline(always)]
    fn empty() -> Self {
        Self { count: 0, integers: (0, 0), floats: 0.0, retractable_floats: None, result: PhantomData }
    }

    fn name() -> String {
        if IS_MEAN { "AVG" } else { "SUM" }.to_owned()
    }

    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        i128::add_wide(&mut self.integers, other.integers);
        self.floats += other.floats;
    }

    #[inline]
    fn value(&self) -> Outcome<N> {
        let divisor = if IS_MEAN { self.count.max(1) } else { 1 };
        let result = match self.integers {
            _ if N::IS_FLOAT => {
                let sum = self.retractable_floats.as_ref().map_or(self.floats, |sum| sum.value());
                N::from_float(sum / divisor as f64)
            }
            (low, 0) if IS_MEAN => N::from_wide((low / i128::from(divisor), 0)),
            sum => N::from_wide(sum).filter(|_| divisor == 1),
        };
        result.ok_or_else(|| overflow::<N>("a `SUM`"))
    }
}

impl<N: Number> Aggregation<N> for Sum<true> {
    type State = Terms<N::Sum, false>;

    #[inline(always)]
    fn add(terms: &mut Self::State, number: N, weight: i64) {
        terms.add::<true>(number, weight);
    }
}

impl<N: Number, const RETRACTS: bool> Aggregation<N> for Avg<RETRACTS> {
    type State = Terms<N, true>;

    #[inline(always)]
    fn add(terms: &mut Self::State, number: N, weight: i64) {
        terms.add::<RETRACTS>(number, weight);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_taking_back<N: Number>(kept: N, gone: &[N]) -> N::Sum {
        let mut terms = Terms::empty();
        let added = gone.iter().chain([&kept]).map(|term| (*term, 1));
        for (term, weight) in added.chain(gone.iter().map(|term| (*term, -1))) {
            Sum::<true>::add(&mut terms, term, weight);
        }
        terms.value().unwrap()
    }

    #[test]
    fn a_term_that_is_taken_back_leaves_no_trace() {
        let floats = [1e16, f64::NAN, f64::MAX, f64::MAX, 0.3, f64::NEG_INFINITY, -1e-300];
        assert_eq!(after_taking_back(0.1, &floats), 0.1);
        assert_eq!(after_taking_back(-7, &[i128::MIN, i128::MAX, i128::MIN]), -7);
        assert_eq!(after_taking_back(7, &[u128::MAX, 1 << 127]), 7);
    }
}
