//! Reading a key's state from outside its job.
//!
//! The state of a `queryable` step is behind a lock, which the job holds for the length of each round. So
//! a record costs nothing more, and a reader sees the state between two rounds, on its own thread.

#[allow(missing_docs, reason = "it is public only for emitted code")]
pub(crate) mod shared;

use crate::error::{Error, ErrorKind};
use parking_lot::RwLock;
use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// How long a query waits for the job to finish a round.
const PATIENCE: Duration = Duration::from_secs(5);

/// Makes a handle for `.queryable(..)`, through which any thread can read a step's state by key.
///
/// ```
/// use streamflow::prelude::*;
///
/// let counts = queryable::<String, u64>();
/// pipeline! { source(["a", "b", "a"]).key_by(|word| *word).count().queryable(&counts).discard() }.run()?;
/// assert_eq!(counts.get("a")?, Some(2));
/// assert_eq!(counts.get("c")?, None);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn queryable<K, V>() -> Queryable<K, V> {
    Queryable(Arc::default())
}

/// The state of one step, by key. A clone is another handle to the same state, and keeps it alive.
pub struct Queryable<K, V>(Arc<RwLock<Published<K, V>>>);

/// `None` until a job has started.
type Published<K, V> = Option<Arc<dyn Lookup<K, V>>>;

trait Lookup<K, V>: Send + Sync {
    /// `None` if the job stays in one round for all of `patience`.
    fn look_up(&self, key: K, patience: Duration) -> Option<Option<V>>;
}

impl<K, V> Queryable<K, V> {
    /// A copy of the key's state as of the job's last round. It is `None` if the key has none, or the job
    /// has not started. A busy job lets readers in about once a millisecond.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Timeout`] if one round goes on for five seconds.
    pub fn get<Q: ToOwned<Owned = K> + ?Sized>(&self, key: &Q) -> Result<Option<V>, Error>
    where
        K: Borrow<Q>,
    {
        let Some(state) = self.0.read().clone() else {
            return Ok(None);
        };
        state.look_up(key.to_owned(), PATIENCE).ok_or_else(|| {
            let problem = "the state cannot be read: its job has been in one round for five seconds, because a \
                           sink or closure is waiting, or because this was called from inside the job";
            Error::of(ErrorKind::Timeout, problem)
        })
    }
}

impl<K, V> Clone for Queryable<K, V> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K, V> fmt::Debug for Queryable<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queryable").finish_non_exhaustive()
    }
}
