//! The drafts of a step under `at_end`. Nothing closes early, so each thread keeps one until the end.

use super::{Depot, Filled, lock};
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
}

impl<S: Send> Depot<S> for Shelf<S> {
    fn issue(&self, worker: usize, blank: &dyn Fn() -> S) -> Option<(S, u64)> {
        let mut places = lock(&self.0);
        if places.len() <= worker {
            places.resize_with(worker + 1, Default::default);
        }
        let (draft, keys) = &mut places[worker];
        (*keys < MAX_KEYS).then(|| (draft.take().unwrap_or_else(blank), *keys))
    }

    fn receive(&self, worker: usize, filled: Filled<S>) {
        let (draft, keys) = &mut lock(&self.0)[worker];
        (*draft, *keys) = (Some(filled.state), *keys + filled.entries);
    }
}
