//! `left_join` without a window: the pairs of `join`, and then each left record that had none.
//!
//! An unmatched record is emitted when it expires, since only then can no match come. So nothing is
//! ever retracted. Its row has the time at which it expired, and is never late for the next step.

use super::chains::{Order, Position};
use super::unwindowed::{Expiring, Retention, reached};
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, END, Either, Moment, NO_TIME, Operator, Outlet, Stamp, Sweep, Type};
use crate::process::Ttl;
use crate::state::{Agenda, Alarm, Listing, Marks, Row, Stock};
use std::marker::PhantomData;

/// In place of a stamp, once a record has been emitted with or without a partner.
const EMITTED: Stamp = Stamp::MAX;

struct Waiting<L> {
    record: L,
    stamp: Stamp,
}

pub struct LeftJoinState<K, L, R> {
    stored: Expiring<K, Waiting<L>, R>,
    /// An alarm for each left record that had no match on arrival, anchored at its position.
    unmatched: Agenda,
}

pub struct LeftJoin<K, L, R, T, F>(Retention<T>, F, PhantomData<fn(K, L, R)>);

/// Pairs records that are less than `ttl` apart, and gives `None` to a left record that finds no partner.
#[inline]
pub fn left_join<K, L, R, T: Ttl, O, F: Fn(&L, Option<&R>) -> O + Sync>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    ttl: T,
    pair: F,
) -> LeftJoin<K, L, R, T, F> {
    LeftJoin(Retention::new(ttl), pair, PhantomData)
}

impl<K: Stored, L, R, T: Ttl, F> LeftJoin<K, L, R, T, F> {
    #[inline(always)]
    fn await_match(&self, unmatched: &mut Agenda, position: Position, time: i64, left: &Waiting<L>) {
        if left.stamp != EMITTED {
            unmatched.set(Alarm { time: self.0.end_of(time), stamp: left.stamp, anchor: position, id: 0 });
        }
    }

    fn expire(&self, LeftJoinState { stored, unmatched }: &mut LeftJoinState<K, L, R>, horizon: i64) {
        // The clock can be ahead of its sweep, and a record must stay until its alarm has rung.
        let floor = unmatched.earliest().map_or(horizon, |alarm| horizon.min(alarm.saturating_sub(1)));
        if stored.sides.expire(self.0.reach, floor) {
            *unmatched = Agenda::default();
            for (position, time, left) in stored.sides.lefts.iter() {
                self.await_match(unmatched, position, time, left);
            }
        }
    }
}

impl<K: Stored, L: Send, R: Send, T: Ttl, O, F> Operator for LeftJoin<K, L, R, T, F>
where
    F: Fn(&L, Option<&R>) -> O + Sync,
{
    type Key = K;
    type Input = Either<L, R>;
    type Output = O;
    type State = LeftJoinState<K, L, R>;
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = T::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.0.ttl.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        LeftJoinState { stored: Expiring::new(seed), unmatched: Agenda::default() }
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.stored.sides.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> usize {
        state.stored.locate(self.0, key, hash, moment)
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        input: Either<L, R>,
        moment: &mut Moment,
        mut emit: impl FnMut(O, i64) -> Flow,
    ) -> Result<Option<Either<L, R>>, Error> {
        let (time, reach, stamp) = (Retention::<T>::time_of(moment), self.0.reach, moment.stamp());
        let sides = &mut state.stored.sides;
        let pair = |left: &mut Waiting<L>, right: &R, other| {
            left.stamp = EMITTED;
            emit((self.1)(&left.record, Some(right)), Retention::<T>::time_of_pair(moment, other))
        };
        match input {
            Either::Left(record) => {
                let position =
                    sides.add_left(id, (time, Waiting { record, stamp }), (reach, Order::Arrival), pair)?;
                self.await_match(&mut state.unmatched, position, time, sides.lefts.record(position));
            }
            Either::Right(right) => sides.add_right(id, (time, right), (reach, Order::Arrival), pair)?,
        }
        if T::EXPIRES && sides.is_untidy() {
            self.expire(state, T::horizon(moment.watermark, moment.now));
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        let alarm = state.unmatched.earliest().filter(|_| T::DOMAIN == Some(domain));
        alarm.unwrap_or(END).min(state.stored.deadline::<T>(domain))
    }

    fn shape(&self) -> String {
        self.0.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row { key, hash, note: (time, stamp), value, other } in rows {
            state.stored.restore(
                self.0,
                (key, hash),
                time,
                (value.map(|record| Waiting { record, stamp }), other),
            );
        }
        for (position, time, left) in state.stored.sides.lefts.iter() {
            self.await_match(&mut state.unmatched, position, time, left);
        }
    }

    fn census(&self, state: &mut Self::State, reached: Sweep) -> Census {
        let sides = &mut state.stored.sides;
        let timers = sides.lefts.iter().filter(|(.., left)| left.stamp != EMITTED).count();
        Census { timers, ..sides.census(&self.0.reach, T::horizon(reached.watermark, reached.now)) }
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, outlet: &mut impl Outlet<O>) -> Flow {
        let Some(reached) = reached::<T>(sweep) else { return Ok(()) };
        // An alarm does not know its key.
        if state.unmatched.earliest().is_some_and(|alarm| alarm <= reached) {
            state.stored.sides.marks_mut().give_up();
        }
        let (lefts, unmatched) = (&mut state.stored.sides.lefts, &mut state.unmatched);
        while let Some(alarm) = unmatched
            .next_due(reached, |alarm| (lefts.record(alarm.anchor).stamp != EMITTED).then_some(alarm))
        {
            if !outlet.admit(alarm.rank()) {
                return Ok(());
            }
            unmatched.dismiss();
            let left = lefts.record(alarm.anchor);
            left.stamp = EMITTED;
            let time = if T::DOMAIN == Some(Domain::Processing) { NO_TIME } else { alarm.time };
            outlet.emit((self.1)(&left.record, None), time)?;
        }
        state.stored.reclaim(self.0, reached);
        Ok(())
    }
}

#[cfg(test)]
impl<K: Stored, L, R> LeftJoinState<K, L, R> {
    pub(super) fn size(&self) -> usize {
        self.stored.sides.size() + self.unmatched.stored()
    }
}

impl<K: Stored, L: Send, R: Send> Stock for LeftJoinState<K, L, R> {
    type Key = K;
    /// The record's time, and its stamp if it is still waiting for a match.
    type Note = (i64, Stamp);
    type Value = L;
    type Other = R;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        [self.stored.sides.marks_mut()].into_iter()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.stored.sides.each_changed(|key, time, left, right| {
            out.row(
                key,
                &(time, left.map_or(EMITTED, |left| left.stamp)),
                left.map(|left| &left.record),
                right,
            )
        })
    }
}
