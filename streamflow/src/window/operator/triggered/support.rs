//! What each layout of windows needs of its function and its trigger.

use super::{Pane, earliest};
use crate::key::Stored;
use crate::window::assign::{Counted, CountedOverlapping, Merging, Overlapping, Tiled};
use crate::window::function::{Function, Share, Unite};
use crate::window::{MergeTrigger, Trigger};

/// A layout that can run the function `F` under the trigger `G`.
pub trait Supports<K: Stored, T, F: Function<K, T>, G: Trigger<T>> {
    const MERGES: bool = false;
    /// Whether a window's panes are kept together, and so need no alarm for its end.
    const ENDS_TOGETHER: bool = false;

    fn share(_function: &F, _contents: &mut F::Contents, _record: &T, _time: i64) {
        unreachable!("only overlapping windows share a record")
    }

    fn merge(
        _function: &F,
        _trigger: &G,
        _: &mut Pane<F::Contents, G::State>,
        _: Pane<F::Contents, G::State>,
    ) {
        unreachable!("only sessions merge")
    }
}

impl<K: Stored, T, F: Function<K, T>, G: Trigger<T>> Supports<K, T, F, G> for Tiled {
    const ENDS_TOGETHER: bool = true;
}

// Count windows never get here, and `Assign` says why. These two keep rustc from adding a second error.
impl<K: Stored, T, F: Function<K, T>, G: Trigger<T>> Supports<K, T, F, G> for Counted {}
impl<K: Stored, T, F: Function<K, T>, G: Trigger<T>> Supports<K, T, F, G> for CountedOverlapping {}

impl<K: Stored, T, F: Share<K, T>, G: Trigger<T>> Supports<K, T, F, G> for Overlapping {
    #[inline(always)]
    fn share(function: &F, contents: &mut F::Contents, record: &T, time: i64) {
        function.share(contents, record, time);
    }
}

impl<K: Stored, T, F: Unite<K, T>, G: MergeTrigger<T>> Supports<K, T, F, G> for Merging {
    const MERGES: bool = true;

    fn merge(
        function: &F,
        trigger: &G,
        pane: &mut Pane<F::Contents, G::State>,
        later: Pane<F::Contents, G::State>,
    ) {
        match (&mut pane.contents, later.contents) {
            (Some(contents), Some(later)) => function.unite(contents, later),
            (contents @ None, later) => *contents = later,
            (Some(_), None) => {}
        }
        trigger.merge(&mut pane.trigger, later.trigger);
        pane.reminders.merge(later.reminders);
        (pane.early, pane.is_stale) = (earliest(pane.early, later.early), true);
    }
}
