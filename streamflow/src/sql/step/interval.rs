//! A left interval join. A row with no partner is emitted once the watermark rules one out, and never taken back.

use crate::key::Stored;
use crate::operator::{Either, Type};
use crate::process::standalone::{WithTimers, standalone};
use crate::process::{Context, Process};
use crate::sql::Outcome;
use crate::time::{Interval, Timestamp, millis};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub struct LeftIntervalJoin<M, P> {
    lower: Interval,
    upper: Interval,
    matches: M,
    pair: P,
}

/// Pairs rows for which `left + lower <= right <= left + upper`, where `lower <= upper`.
#[inline(always)]
pub fn left_interval_join<K: Stored, L, R, O, M, P>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    (lower, upper): (Interval, Interval),
    matches: M,
    pair: P,
) -> WithTimers<K, Either<L, R>, LeftIntervalJoin<M, P>>
where
    M: Fn(&L, &R) -> Outcome<bool> + Sync,
    P: Fn(&L, Option<&R>) -> O + Sync,
{
    standalone(LeftIntervalJoin { lower, upper, matches, pair })
}

/// A row's time, and its number among the key's arrivals.
type Place = (Timestamp, u64);

#[derive(Serialize, Deserialize)]
pub struct Waiting<L, R> {
    /// With whether each has found a partner.
    lefts: BTreeMap<Place, (L, bool)>,
    rights: BTreeMap<Place, R>,
    arrivals: u64,
}

fn between(first: Timestamp, last: Timestamp) -> RangeInclusive<Place> {
    (first, 0)..=(last, u64::MAX)
}

impl<M, P> LeftIntervalJoin<M, P> {
    /// When no right row that is in time can match a left one any more.
    fn end_of_left(&self, time: Timestamp) -> Timestamp {
        time + self.upper + millis(1)
    }

    fn end_of_right(&self, time: Timestamp) -> Timestamp {
        time - self.lower + millis(1)
    }
}

impl<K, L: Send, R: Send, O, M, P> Process<K, Either<L, R>> for LeftIntervalJoin<M, P>
where
    M: Fn(&L, &R) -> Outcome<bool> + Sync,
    P: Fn(&L, Option<&R>) -> O + Sync,
{
    type State = Waiting<L, R>;
    type Output = Outcome<O>;

    const REFUSES_LATE: bool = true;

    fn shape(&self) -> String {
        format!("left, from {} to {}, ", self.lower, self.upper)
    }

    fn initial(&self) -> Self::State {
        Waiting { lefts: BTreeMap::new(), rights: BTreeMap::new(), arrivals: 0 }
    }

    #[inline]
    fn on_record(&self, state: &mut Self::State, row: Either<L, R>, ctx: &mut Context<'_, K, Outcome<O>>) {
        let time = ctx.time();
        let mut meet = |left: &L, right: &R| {
            let row = (self.matches)(left, right).map(|fits| fits.then(|| (self.pair)(left, Some(right))));
            row.transpose().map(|row| ctx.emit(row)).is_some()
        };
        state.arrivals += 1;
        match row {
            Either::Left(left) => {
                let near = state.rights.range(between(time + self.lower, time + self.upper));
                let partners = near.filter(|(_, right)| meet(&left, right)).count();
                state.lefts.insert((time, state.arrivals), (left, partners > 0));
                ctx.set_timer(self.end_of_left(time));
            }
            Either::Right(right) => {
                for (_, (left, is_matched)) in
                    state.lefts.range_mut(between(time - self.upper, time - self.lower))
                {
                    *is_matched |= meet(left, &right);
                }
                state.rights.insert((time, state.arrivals), right);
                ctx.set_timer(self.end_of_right(time));
            }
        }
    }

    fn on_timer(&self, state: &mut Self::State, time: Timestamp, ctx: &mut Context<'_, K, Outcome<O>>) {
        while let Some(first) =
            state.lefts.first_entry().filter(|first| self.end_of_left(first.key().0) <= time)
        {
            if let (left, false) = first.remove() {
                ctx.emit(Ok((self.pair)(&left, None)));
            }
        }
        while let Some(first) =
            state.rights.first_entry().filter(|first| self.end_of_right(first.key().0) <= time)
        {
            first.remove();
        }
        if state.lefts.is_empty() && state.rights.is_empty() {
            ctx.clear();
        }
    }
}
