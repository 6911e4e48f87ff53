//! Hands out splits, and uses finished ones again, so that metrics and clocks do not grow with the files read.

use crate::source::{Split, Splits};
use std::collections::VecDeque;

/// How many finished files stay in the metrics. It is more than a round can finish.
const KEPT: usize = 1000;

#[derive(Default)]
pub(super) struct SplitPool {
    finished: VecDeque<Split>,
    /// The finished split that came furthest. The source rests at its watermark, also after a restart.
    furthest: Option<Split>,
}

impl SplitPool {
    pub(super) fn take(&mut self, name: String, splits: &mut Splits) -> Split {
        while self.finished.len() > KEPT
            && let Some(oldest) = self.finished.pop_front()
        {
            let progress = |split: Split| splits.all[split.index()].progress;
            let spare = match self.furthest {
                Some(furthest) if progress(furthest) >= progress(oldest) => Some(oldest),
                _ => self.furthest.replace(oldest),
            };
            if let Some(spare) = spare {
                splits.reuse(spare, name);
                return spare;
            }
        }
        splits.add(name)
    }

    pub(super) fn finish(&mut self, split: Split, splits: &mut Splits) {
        splits.finish(split);
        self.finished.push_back(split);
    }
}
