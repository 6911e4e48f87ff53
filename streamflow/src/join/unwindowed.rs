//! `join` with a `state_ttl`, for which each record is stored. `left_join` shares its state, also without one.
//!
//! Two records pair if they are less than the `state_ttl` apart on its clock. That does not depend on
//! which came first, or on when memory was reclaimed. No record is late: one behind the watermark
//! counts as being at the watermark.

use super::chains::Order;
use super::reach::Reach;
use super::sides::Sides;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, END, Either, Moment, Operator, Outlet, Sweep, Type};
use crate::process::Ttl;
use crate::state::{Listing, Marks, Row, Stock};
use crate::time::millis;
use std::marker::PhantomData;

/// A `state_ttl`, as a join uses it.
#[derive(Clone, Copy)]
pub(super) struct Retention<T> {
    pub(super) ttl: T,
    pub(super) reach: Reach,
}

impl<T: Ttl> Retention<T> {
    #[inline]
    pub(super) fn new(ttl: T) -> Self {
        Self { ttl, reach: Reach::within(millis(T::last_alive(ttl.expiry(0)))) }
    }

    pub(super) fn shape(self) -> String {
        if T::EXPIRES { format!("{} {}", self.reach.shape(), self.ttl.shape()) } else { String::new() }
    }

    /// The time that a record is stored under.
    #[inline(always)]
    pub(super) fn time_of(moment: &Moment) -> i64 {
        if T::EXPIRES { T::time_of(moment) } else { moment.time }
    }

    /// The time of a pair of this record and one that is stored under `other`.
    #[inline(always)]
    pub(super) fn time_of_pair(moment: &Moment, other: i64) -> i64 {
        if T::DOMAIN == Some(Domain::Processing) { moment.time } else { moment.time.max(other) }
    }

    /// The first time at which a record stored under `time` is gone.
    #[inline(always)]
    pub(super) fn end_of(self, time: i64) -> i64 {
        T::last_alive(self.ttl.expiry(time)).saturating_add(1)
    }
}

/// The records of a join, which are all freed when both streams have been quiet for the `state_ttl`.
pub struct Expiring<K, L, R> {
    pub(super) sides: Sides<K, L, R>,
    /// When every record will have expired, if there is any.
    empty_at: Option<i64>,
    seed: Seed,
}

impl<K: Stored, L, R> Expiring<K, L, R> {
    pub(super) fn new(seed: &Seed) -> Self {
        Self { sides: Sides::new(seed), empty_at: None, seed: seed.clone() }
    }

    #[inline(always)]
    pub(super) fn locate<T: Ttl>(
        &mut self,
        retention: Retention<T>,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &Moment,
    ) -> usize {
        if T::EXPIRES {
            self.empty_at = self.empty_at.max(Some(retention.end_of(T::time_of(moment))));
        }
        self.sides.locate(key, hash, &retention.reach, T::horizon(moment.watermark, moment.now))
    }

    #[inline(always)]
    pub(super) fn deadline<T: Ttl>(&self, domain: Domain) -> i64 {
        self.empty_at.filter(|_| T::DOMAIN == Some(domain)).unwrap_or(END)
    }

    pub(super) fn restore<T: Ttl>(
        &mut self,
        retention: Retention<T>,
        key: (K, u64),
        time: i64,
        (left, right): (Option<L>, Option<R>),
    ) {
        if T::EXPIRES {
            self.empty_at = self.empty_at.max(Some(retention.end_of(time)));
        }
        self.sides.restore(key, time, left, right);
    }

    /// Frees the records if they have all expired by `reached`.
    pub(super) fn reclaim<T: Ttl>(&mut self, retention: Retention<T>, reached: i64) {
        if self.empty_at.take_if(|empty_at| *empty_at <= reached).is_some() {
            self.sides.release(&self.seed, retention.reach, reached);
        }
    }
}

impl<K: Stored, L: Send, R: Send> Stock for Expiring<K, L, R> {
    type Key = K;
    type Note = i64;
    type Value = L;
    type Other = R;

    fn marks(&mut self) -> impl Iterator<Item = &mut Marks> {
        self.sides.marks()
    }

    fn list(&self, out: &mut impl Listing<Self>) -> Flow {
        self.sides.each_changed(|key, time, left, right| out.row(key, &time, left, right))
    }
}

/// How far `sweep` has taken the clock of `T`, or `None` if it is about the other clock.
pub(super) fn reached<T: Ttl>(sweep: Sweep) -> Option<i64> {
    if sweep.watermark == END {
        return Some(END);
    }
    (T::DOMAIN == Some(sweep.domain)).then(|| T::horizon(sweep.watermark, sweep.now))
}

pub struct Join<K, L, R, T, F>(Retention<T>, F, PhantomData<fn(K, L, R)>);

/// Pairs records that are less than `ttl` apart.
#[inline]
pub fn join<K, L, R, T: Ttl, O, F: Fn(&L, &R) -> O + Sync>(
    _: Type<K>,
    _: Type<L>,
    _: Type<R>,
    ttl: T,
    pair: F,
) -> Join<K, L, R, T, F> {
    Join(Retention::new(ttl), pair, PhantomData)
}

impl<K: Stored, L: Send, R: Send, T: Ttl, O, F: Fn(&L, &R) -> O + Sync> Operator for Join<K, L, R, T, F> {
    type Key = K;
    type Input = Either<L, R>;
    type Output = O;
    type State = Expiring<K, L, R>;
    type Slot = usize;

    const FIRES: bool = true;
    const AWAITS_WATERMARK: bool = T::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.0.ttl.check()
    }

    fn state(&self, seed: &Seed) -> Self::State {
        Expiring::new(seed)
    }

    #[inline(always)]
    fn prefetch(&self, state: &Self::State, sooner: u64, later: u64) {
        state.sides.prefetch(sooner, later);
    }

    #[inline(always)]
    fn locate(
        &self,
        state: &mut Self::State,
        key: impl Probe<Stored = K>,
        hash: u64,
        moment: &mut Moment,
    ) -> usize {
        state.locate(self.0, key, hash, moment)
    }

    #[inline(always)]
    fn apply(
        &self,
        Expiring { sides, .. }: &mut Self::State,
        id: usize,
        input: Either<L, R>,
        moment: &mut Moment,
        mut emit: impl FnMut(O, i64) -> Flow,
    ) -> Result<Option<Either<L, R>>, Error> {
        let (time, reach) = (Retention::<T>::time_of(moment), self.0.reach);
        let pair = |left: &mut L, right: &R, other| {
            emit((self.1)(left, right), Retention::<T>::time_of_pair(moment, other))
        };
        match input {
            Either::Left(left) => _ = sides.add_left(id, (time, left), (reach, Order::Arrival), pair)?,
            Either::Right(right) => sides.add_right(id, (time, right), (reach, Order::Arrival), pair)?,
        }
        if sides.is_untidy() {
            sides.expire(reach, T::horizon(moment.watermark, moment.now));
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        state.deadline::<T>(domain)
    }

    fn shape(&self) -> String {
        self.0.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, _: Sweep) {
        rows.into_iter()
            .for_each(|row| state.restore(self.0, (row.key, row.hash), row.note, (row.value, row.other)));
    }

    fn census(&self, state: &mut Self::State, reached: Sweep) -> Census {
        state.sides.census(&self.0.reach, T::horizon(reached.watermark, reached.now))
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, _: &mut impl Outlet<O>) -> Flow {
        if let Some(reached) = reached::<T>(sweep) {
            state.reclaim(self.0, reached);
        }
        Ok(())
    }
}
