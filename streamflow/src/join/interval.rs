//! `interval_join`: pairs of records whose times lie within given bounds of each other.
//!
//! As in Flink, a record is late if its time is below the watermark, and a pair has the later of its
//! two times. A record is kept for as long as one that is not late could match it.

use super::chains::Order;
use super::reach::{JoinBound, Reach, check_bounds};
use super::sides::Sides;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Either, Moment, Operator, Sweep, Type};
use crate::state::Row;
use crate::time::Interval;
use std::marker::PhantomData;
use std::ops::Bound;

pub struct IntervalJoin<K, L, R, F> {
    bounds: [Bound<Interval>; 2],
    reach: Reach,
    pair: F,
    types: PhantomData<fn(K, L, R)>,
}

/// Pairs records for which `left + lower <= right <= left + upper`.
#[inline]
pub fn interval_join<K, L, R, O, F: Fn(&L, &R) -> O + Sync>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    lower: &impl JoinBound,
    upper: &impl JoinBound,
    pair: F,
) -> IntervalJoin<K, L, R, F> {
    let (lower, upper) = (lower.bound(), upper.bound());
    IntervalJoin { bounds: [lower, upper], reach: Reach::between(lower, upper), pair, types: PhantomData }
}

impl<K: Stored, L: Send, R: Send, O, F: Fn(&L, &R) -> O + Sync> Operator for IntervalJoin<K, L, R, F> {
    type Key = K;
    type Input = Either<L, R>;
    type Output = O;
    type State = Sides<K, L, R>;
    type Slot = usize;

    /// Pairs do not wait for it, but without one no record would ever be dropped.
    const AWAITS_WATERMARK: bool = true;

    fn check(&self) -> Flow {
        check_bounds(self.bounds[0], self.bounds[1])
    }

    fn shape(&self) -> String {
        self.reach.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        rows.into_iter().for_each(|row| state.restore((row.key, row.hash), row.note, row.value, row.other));
    }

    fn census(&self, sides: &mut Self::State, reached: Sweep) -> Census {
        sides.census(&self.reach, reached.watermark)
    }

    fn state(&self, seed: &Seed) -> Self::State {
        Sides::new(seed)
    }

    #[inline(always)]
    fn prefetch(&self, sides: &Self::State, sooner: u64, later: u64) {
        sides.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        sides: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> usize {
        sides.locate(key, hash, &self.reach, moment.watermark)
    }

    #[inline(always)]
    fn apply(
        &self,
        sides: &mut Self::State,
        id: usize,
        input: Either<L, R>,
        moment: &mut Moment,
        mut emit: impl FnMut(O, i64) -> Flow,
    ) -> Result<Option<Either<L, R>>, Error> {
        let time = moment.time;
        if time < moment.watermark {
            return Ok(Some(input));
        }
        let pair = |left: &mut L, right: &R, other: i64| emit((self.pair)(left, right), time.max(other));
        let search = (self.reach, Order::NewestFirst);
        match input {
            Either::Left(left) => _ = sides.add_left(id, (time, left), search, pair)?,
            Either::Right(right) => sides.add_right(id, (time, right), search, pair)?,
        }
        if sides.is_untidy() {
            sides.expire(self.reach, moment.watermark);
        }
        Ok(None)
    }
}
