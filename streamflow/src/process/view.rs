//! The state of `process` and `map_with_state`, as a query sees it.

use super::operator::{ProcessState, Processor};
use super::stateful::Stateful;
use super::timers::TimerSlot;
use super::{KeyedState, Ttl};
use crate::key::Stored;
use crate::operator::{Operator, Sweep};
use crate::query::shared::Inspect;

#[diagnostic::do_not_recommend]
impl<K: Stored, T, L: Ttl, V: Clone, O, F> Inspect for Stateful<K, T, L, V, O, F>
where
    Self: Operator<Key = K, State = KeyedState<K, V, L>>,
{
    type View = V;

    fn view(state: &Self::State, key: &K, hash: u64, reached: Sweep) -> Option<V> {
        state.peek(key, hash, reached).cloned()
    }
}

#[diagnostic::do_not_recommend]
impl<K: Stored, T, M, L: Ttl, B, S, R, P, A: TimerSlot, V: Clone> Inspect
    for Processor<'_, K, T, M, L, B, S, R, P, A>
where
    Self: Operator<Key = K, State = ProcessState<K, V, L, B, A>>,
{
    type View = V;

    fn view(state: &Self::State, key: &K, hash: u64, reached: Sweep) -> Option<V> {
        state.keys.peek(key, hash, reached).cloned()
    }
}
