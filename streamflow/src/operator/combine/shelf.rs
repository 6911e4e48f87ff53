//! Where each thread keeps its draft between morsels.

use super::lock;
use std::sync::Mutex;

/// With more keys than this, a copy of them for each thread takes too much memory.
const MAX_KEYS: u64 = 1 << 18;

/// By thread, its draft unless that is in use, and the number of its keys.
pub(in crate::operator) struct Shelf<S>(Mutex<Vec<(Option<S>, u64)>>);

impl<S> Shelf<S> {
    pub(in crate::operator) fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(in crate::operator) fn clear(&mut self) -> impl Iterator<Item = S> + use<S> {
        std::mem::take(&mut *lock(&self.0)).into_iter().filter_map(|(draft, _)| draft)
    }

    /// The draft of `worker` and the number of its keys, unless those are too many.
    pub(super) fn issue(&self, worker: usize, blank: impl FnOnce() -> S) -> Option<(S, u64)> {
        let mut places = lock(&self.0);
        if places.len() <= worker {
            places.resize_with(worker + 1, Default::default);
        }
        let (draft, keys) = &mut places[worker];
        (*keys < MAX_KEYS).then(|| (draft.take().unwrap_or_else(blank), *keys))
    }

    /// The draft of `worker`, which is about to be emptied.
    #[cfg(feature = "cluster")]
    pub(super) fn take(&self, worker: usize) -> Option<S> {
        std::mem::take(lock(&self.0).get_mut(worker)?).0
    }

    pub(super) fn put_back(&self, worker: usize, draft: S, new_keys: u64) {
        let (place, keys) = &mut lock(&self.0)[worker];
        (*place, *keys) = (Some(draft), *keys + new_keys);
    }
}
