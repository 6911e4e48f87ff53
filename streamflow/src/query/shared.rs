//! The job's side of a `queryable` step.

use super::{Lookup, Queryable};
use crate::key::{Seed, Stored};
use crate::operator::keyed::Keyed;
use crate::operator::{Operator, Sweep};
use crate::runtime::round::{Round, SinkTask, Task};
use crate::state::Stock;
use crate::time::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::time::Duration;

/// An operator whose state can be read without it.
#[diagnostic::on_unimplemented(
    message = "the state of this step cannot be queried",
    label = "a query returns a copy of a key's state, so that must be `Clone`",
    note = "`queryable` follows a rolling aggregate, `map_with_state` or `process`"
)]
pub trait Inspect: Operator {
    type View;

    /// `reached` says what has expired.
    fn view(state: &Self::State, key: &Self::Key, hash: u64, reached: Sweep) -> Option<Self::View>;
}

/// What `.queryable(..)` takes.
#[diagnostic::on_unimplemented(
    message = "this is not a handle for keys of type `{K}` and state of type `{V}`",
    label = "expected `Queryable<{K}, {V}>`",
    note = "make one before the pipeline, with `queryable::<{K}, {V}>()`"
)]
pub trait Handle<K, V> {
    fn handle(&self) -> &Queryable<K, V>;
}

impl<K, V> Handle<K, V> for Queryable<K, V> {
    fn handle(&self) -> &Self {
        self
    }
}

/// The job keeps a handle of its own, so that it borrows nothing.
pub fn own_handle<K, V>(handle: &Queryable<K, V>) -> Queryable<K, V> {
    handle.clone()
}

/// The lock is one that now and then hands itself over, so a busy job cannot starve a reader.
pub struct Shared<S: Stock>(Arc<Mutex<Keyed<S>>>);

impl<S: Stock> Shared<S> {
    pub fn empty() -> Self {
        Self(Arc::new(Mutex::new(Keyed::empty())))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Keyed<S>> {
        self.0.lock()
    }

    /// Points `handle` at this state, in the first round after any checkpoint has been restored.
    #[inline]
    pub fn publish<O: Inspect<State = S, Key: 'static, View: 'static>>(
        &self,
        _: &O,
        handle: &impl Handle<<O::Key as Stored>::Key, O::View>,
        round: &Round,
    ) where
        S: 'static,
    {
        if let Task::Sinks(SinkTask::Open) = round.task {
            let (state, has_manual_clock) = (Arc::clone(&self.0), round.has_manual_clock);
            let reader = Reader { state, view: O::view, seed: round.seed(), has_manual_clock };
            *handle.handle().0.write() = Some(Arc::new(reader));
        }
    }
}

struct Reader<S: Stock, K, V> {
    state: Arc<Mutex<Keyed<S>>>,
    view: fn(&S, &K, u64, Sweep) -> Option<V>,
    seed: Seed,
    has_manual_clock: bool,
}

impl<S: Stock, K: Stored, V> Lookup<K::Key, V> for Reader<S, K, V> {
    fn look_up(&self, key: K::Key, patience: Duration) -> Option<Option<V>> {
        let key = K::from_key(key);
        let (hash, keyed) = (key.hash(&self.seed), self.state.try_lock_for(patience)?);
        Some(keyed.state_of(hash).and_then(|(state, mut reached)| {
            if !self.has_manual_clock {
                reached.now = reached.now.max(Timestamp::now().as_millis());
            }
            (self.view)(state, &key, hash, reached)
        }))
    }
}
