//! A left interval join. A row with no partner is emitted once the watermark rules one out, and never taken back.

use crate::key::Stored;
use crate::operator::{Either, Type};
use crate::process::standalone::{WithTimers, standalone};
use crate::process::{Context, Process};
use crate::sql::Outcome;
use crate::state::TimeMap;
use crate::time::{Interval, Timestamp, millis};
use serde::{Deserialize, Serialize};
use std::convert::Infallible;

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

#[derive(Serialize, Deserialize)]
pub struct Waiting<L, R> {
    /// With whether each has found a partner. One that came with none has a timer of its own.
    lefts: TimeMap<(L, bool), 1>,
    rights: TimeMap<R, 1>,
    /// The one timer that drops the other rows, each at most an interval's length after its end.
    sweep: Option<Timestamp>,
}

impl<M, P> LeftIntervalJoin<M, P> {
    /// When no right row that is in time can match a left one any more.
    #[inline(always)]
    fn end_of_left(&self, time: i64) -> Timestamp {
        Timestamp::from_millis(time) + self.upper + millis(1)
    }

    #[inline(always)]
    fn end_of_right(&self, time: i64) -> Timestamp {
        Timestamp::from_millis(time) - self.lower + millis(1)
    }

    #[inline(always)]
    fn last_sweep_for(&self, end: Timestamp) -> Timestamp {
        end + (self.upper - self.lower)
    }
}

#[inline(always)]
fn each_between<V>(
    rows: &mut TimeMap<V, 1>,
    first: Timestamp,
    last: Timestamp,
    mut visit: impl FnMut(&mut V),
) {
    let Ok(()) = rows.try_each_in(first.as_millis()..=last.as_millis(), |_, row| {
        visit(row);
        Ok::<_, Infallible>(())
    });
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
        Waiting { lefts: TimeMap::default(), rights: TimeMap::default(), sweep: None }
    }

    #[inline]
    fn on_record(&self, state: &mut Self::State, row: Either<L, R>, ctx: &mut Context<'_, K, Outcome<O>>) {
        let time = ctx.time();
        let mut meet = |left: &L, right: &R| {
            let row = (self.matches)(left, right).map(|fits| fits.then(|| (self.pair)(left, Some(right))));
            row.transpose().map(|row| ctx.emit(row)).is_some()
        };
        let end = match row {
            Either::Left(left) => {
                let (end, mut is_matched) = (self.end_of_left(time.as_millis()), false);
                each_between(&mut state.rights, time + self.lower, time + self.upper, |right| {
                    is_matched |= meet(&left, right);
                });
                state.lefts.insert(time.as_millis(), (left, is_matched));
                if !is_matched {
                    ctx.set_timer(end);
                }
                end
            }
            Either::Right(right) => {
                each_between(&mut state.lefts, time - self.upper, time - self.lower, |(left, is_matched)| {
                    *is_matched |= meet(left, &right);
                });
                state.rights.insert(time.as_millis(), right);
                self.end_of_right(time.as_millis())
            }
        };
        if state.sweep.is_none_or(|sweep| self.last_sweep_for(end) < sweep) {
            ctx.set_timer(*state.sweep.insert(end));
        }
    }

    #[inline]
    fn on_timer(&self, state: &mut Self::State, time: Timestamp, ctx: &mut Context<'_, K, Outcome<O>>) {
        let first_ends = |Waiting { lefts, rights, .. }: &Self::State| {
            [
                lefts.first().map(|first| self.end_of_left(first.0)),
                rights.first().map(|first| self.end_of_right(first.0)),
            ]
        };
        while first_ends(state)[0].is_some_and(|end| end <= time) {
            if let Some((_, (left, false))) = state.lefts.pop_first() {
                ctx.emit(Ok((self.pair)(&left, None)));
            }
        }
        while first_ends(state)[1].is_some_and(|end| end <= time) {
            state.rights.pop_first();
        }
        match first_ends(state).into_iter().flatten().min() {
            None => ctx.clear(),
            Some(end) if state.sweep.is_none_or(|sweep| sweep <= time) => {
                ctx.set_timer(*state.sweep.insert(self.last_sweep_for(end)));
            }
            Some(_) => {}
        }
    }
}
