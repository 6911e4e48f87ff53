//! Broadcast state: one value that every partition reads.
//!
//! It changes only while no partition runs, so reading takes no lock. For an update the partitions
//! give up their shares, so that it is made in place however large the value is.

use smallvec::SmallVec;
use std::sync::Arc;

/// One partition's share. It is empty only during an update.
pub(super) struct SharedRules<B>(Option<Arc<B>>);

impl<B> SharedRules<B> {
    pub(super) fn new(initial: B) -> Self {
        Self(Some(Arc::new(initial)))
    }

    #[inline(always)]
    pub(super) fn get(&self) -> &B {
        self.0.as_ref().expect("no record is processed during an update")
    }
}

pub(super) fn update_shares<'a, B: Clone + 'a, X>(
    shares: impl Iterator<Item = &'a mut SharedRules<B>>,
    update: impl FnOnce(&mut B) -> X,
) -> X {
    let mut shares: SmallVec<[_; 16]> = shares.collect();
    let last = shares.iter_mut().fold(None, |_, share| share.0.take());
    let mut rules = last.expect("a step has at least one partition");
    let result = update(Arc::make_mut(&mut rules));
    for share in shares {
        share.0 = Some(Arc::clone(&rules));
    }
    result
}
