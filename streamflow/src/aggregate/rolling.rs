//! Aggregates that give a key's value so far for every record, with that record's time.
//!
//! Without a `state_ttl` no key is ever forgotten, so an entry is just the key and its running value.

use super::fold::{Roll, Shape};
use super::glance::Glance;
use crate::error::{Error, Flow};
use crate::key::Moved;
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Sweep};
use crate::process::{KeyedState, Ttl};
use crate::query::shared::Inspect;
use crate::state::{Roster, Row};
use std::marker::PhantomData;

pub struct Rolling<K, T, A, S>(pub(super) A, pub(super) PhantomData<fn(K, T, S)>);

impl<K: Stored, T, A: Roll<T>, S: Shape<K, A::Value>> Rolling<K, T, A, S> {
    #[inline(always)]
    fn roll(
        &self,
        (key, running): (&K, &mut A::Running),
        record: T,
        moment: &Moment,
        mut emit: impl FnMut(S::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        if let Some(value) = self.0.roll(running, record)? {
            emit(S::of(key, value), moment.time)?;
        }
        Ok(None)
    }
}

impl<K: Stored, T, A: Roll<T>, S: Shape<K, A::Value>> Operator for Rolling<K, T, A, S> {
    type Key = K;
    type Input = T;
    type Output = S::Output;
    type State = Roster<K, A::Running>;
    type Slot = usize;

    fn state(&self, seed: &Seed) -> Self::State {
        Roster::new(seed)
    }

    #[inline(always)]
    fn prefetch(&self, table: &Self::State, sooner: u64, later: u64) {
        table.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        table: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        _: &mut Moment,
    ) -> usize {
        table.find_or_add(key, hash, || self.0.start())
    }

    #[inline(always)]
    fn apply(
        &self,
        table: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(S::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        self.roll(table.entry(id), record, moment, emit)
    }

    fn shape(&self) -> String {
        self.0.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        for Row { key, hash, value, .. } in rows {
            let at = state.find_or_add(Moved(key), hash, || self.0.start());
            value.into_iter().for_each(|value| *state.entry(at).1 = value);
        }
    }

    fn census(&self, table: &mut Self::State, _: Sweep) -> Census {
        Census { keys: table.len(), timers: 0 }
    }
}

#[diagnostic::do_not_recommend]
impl<K: Stored, T, A: Glance<T>, S: Shape<K, A::Value>> Inspect for Rolling<K, T, A, S> {
    type View = A::View;

    fn view(table: &Self::State, key: &K, hash: u64, _: Sweep) -> Option<A::View> {
        A::at_running(table.get(key, hash)?)
    }
}

#[diagnostic::do_not_recommend]
impl<K: Stored, T, L: Ttl, A: Glance<T>, S: Shape<K, A::Value>> Inspect for RollingWithTtl<K, T, L, A, S> {
    type View = A::View;

    fn view(state: &Self::State, key: &K, hash: u64, reached: Sweep) -> Option<A::View> {
        A::at_running(state.peek(key, hash, reached)?)
    }
}

/// A rolling aggregate that starts again for a key whose state has expired.
pub struct RollingWithTtl<K, T, L, A, S>(pub(super) Rolling<K, T, A, S>, pub(super) L);

impl<K: Stored, T, L: Ttl, A: Roll<T>, S: Shape<K, A::Value>> Operator for RollingWithTtl<K, T, L, A, S> {
    type Key = K;
    type Input = T;
    type Output = S::Output;
    type State = KeyedState<K, A::Running, L>;
    type Slot = usize;

    const FIRES: bool = L::EXPIRES;
    const AWAITS_WATERMARK: bool = L::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.1.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        KeyedState::new(seed)
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> usize {
        state.locate(self.1, key, hash, moment)
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        emit: impl FnMut(S::Output, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        let (key, running) = state.get(id);
        self.0.roll((key, running.get_or_insert_with(|| self.0.0.start())), record, moment, emit)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        state.deadline(domain)
    }

    fn shape(&self) -> String {
        format!("{} {}", self.0.shape(), self.1.shape())
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, reached: Sweep) {
        state.restore(rows, reached);
    }

    fn census(&self, state: &mut Self::State, reached: Sweep) -> Census {
        state.census(reached, |()| 0)
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, _: &mut impl Outlet<S::Output>) -> Flow {
        state.reclaim(sweep);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::aggregate::build::{Bare, WithKey, count, rolling, rolling_with_ttl, sum, sum_field};
    use crate::operator::harness::{Harness, key_type};
    use crate::operator::{Timed, Type, Untimed};
    use crate::process::build::ttl;
    use crate::time::millis;
    use std::collections::HashMap;

    const NUMBER: Type<i8> = Type::UNKNOWN;

    #[test]
    fn gives_each_record_its_keys_sum_and_its_own_time() {
        let (number, mut random) = (Type::<i64>::UNKNOWN, fastrand::Rng::with_seed(1));
        let mut sums = Harness::new(rolling(key_type(), number, sum(number, |n| *n), WithKey));
        let mut model = HashMap::new();
        for _ in 0..5000 {
            let (key, value, time) = (random.u32(..300), random.i64(-99..99), random.i64(..));
            *model.entry(key).or_insert(0) += value;
            sums.keyed(key, value, time).unwrap();
            assert_eq!(sums.output.pop(), Some(((key, model[&key]), time)));
        }
    }

    #[test]
    fn a_sum_fails_at_the_record_that_overflows_it() {
        let mut values = Harness::new(rolling(key_type(), NUMBER, sum(NUMBER, |n| *n), Bare));
        let mut fields = Harness::new(rolling(key_type(), NUMBER, sum_field(NUMBER, |n| n, |n| n), Bare));
        for (key, n) in [('a', 100), ('b', 100), ('a', 27)] {
            values.keyed(key, n, 0).and(fields.keyed(key, n, 0)).unwrap();
        }
        for error in [values.keyed('a', 1, 0).unwrap_err(), fields.keyed('a', 1, 0).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Overflow);
            assert!(error.to_string().starts_with("the sum does not fit in `i8`"));
        }
        assert_eq!([values.take(), fields.take()], [[100, 100, 127]; 2]);
    }

    #[test]
    fn starts_again_after_a_quiet_spell_in_event_time() {
        let operator = rolling_with_ttl(key_type(), NUMBER, ttl(Timed, &millis(10)), count(NUMBER), Bare);
        let mut counts = Harness::new(operator);
        for time in [0, 9, 18, 28, 29] {
            counts.keyed('a', 0, time).and(counts.watermark(time - 1)).unwrap();
        }
        counts.finish().unwrap();
        assert_eq!(counts.take(), [1, 2, 3, 1, 2]);
    }

    #[test]
    fn forgets_quiet_keys_by_the_clock() {
        let operator = rolling_with_ttl(key_type(), NUMBER, ttl(Untimed, &millis(10)), count(NUMBER), Bare);
        let mut counts = Harness::new(operator);
        for now in 0..50_000 {
            counts.tick(now).and(counts.keyed(now / 2, 0, 0)).unwrap();
            assert_eq!(counts.take(), [now as u64 % 2 + 1]);
        }
        assert!(counts.state.places() <= 64);
    }

    #[test]
    fn a_ttl_of_zero_is_refused() {
        let operator =
            rolling_with_ttl(key_type::<u8>(), NUMBER, ttl(Timed, &millis(0)), count(NUMBER), Bare);
        assert_eq!(crate::operator::Operator::check(&operator).unwrap_err().kind(), ErrorKind::Setup);
    }
}
