//! Steps that turn a record and its key's state into at most one record, and so need no context.

use super::keyed::KeyedState;
use super::ttl::Ttl;
use crate::error::{Error, Flow};
use crate::key::{Probe, Seed, Stored};
use crate::operator::{Census, Domain, Moment, Operator, Outlet, Sweep, Type};
use crate::state::Row;
use std::marker::PhantomData;

/// `step` is given the key's `Option<V>` and a `T`, and may return an `O`.
pub struct Stateful<K, T, L, V, O, F> {
    step: F,
    ttl: L,
    types: PhantomData<Type<(K, T, V, O)>>,
}

impl<K, T, L, V, O, F: Fn(&mut Option<V>, T) -> Option<O>> Stateful<K, T, L, V, O, F> {
    #[inline(always)]
    pub(super) fn new(ttl: L, step: F) -> Self {
        Self { step, ttl, types: PhantomData }
    }
}

impl<K: Stored, T, L: Ttl, V: Send, O, F> Operator for Stateful<K, T, L, V, O, F>
where
    F: Fn(&mut Option<V>, T) -> Option<O> + Sync,
{
    type Key = K;
    type Input = T;
    type Output = O;
    type State = KeyedState<K, V, L>;
    type Slot = usize;

    const FIRES: bool = L::EXPIRES;
    const AWAITS_WATERMARK: bool = L::AWAITS_WATERMARK;

    fn check(&self) -> Flow {
        self.ttl.check()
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
        state.locate(self.ttl, key, hash, moment)
    }

    #[inline(always)]
    fn apply(
        &self,
        state: &mut Self::State,
        id: usize,
        record: T,
        moment: &mut Moment,
        mut emit: impl FnMut(O, i64) -> Flow,
    ) -> Result<Option<T>, Error> {
        if let Some(output) = (self.step)(state.get(id).1, record) {
            emit(output, moment.time)?;
        }
        Ok(None)
    }

    #[inline(always)]
    fn deadline(&self, state: &Self::State, domain: Domain) -> i64 {
        state.deadline(domain)
    }

    fn shape(&self) -> String {
        self.ttl.shape()
    }

    fn restore(&self, state: &mut Self::State, rows: Vec<Row<Self::State>>, reached: Sweep) {
        state.restore(rows, reached);
    }

    fn census(&self, state: &mut Self::State, reached: Sweep) -> Census {
        state.census(reached, |()| 0)
    }

    fn fire(&self, state: &mut Self::State, sweep: Sweep, _: &mut impl Outlet<O>) -> Flow {
        state.reclaim(sweep);
        Ok(())
    }
}
