//! Takes one process's files out of a checkpoint's inventory, and puts those of several together again.

use super::Inventory;
use crate::connector::sharing::Owners;
use crate::source::Splits;

impl Inventory {
    /// Leaves only this process's files here, and only their splits among those that are to be restored.
    pub(in crate::connector) fn narrow(&mut self, owners: &Owners, splits: &mut Splits) {
        let mut is_kept = vec![owners.keeps_the_rest(); splits.restored.len()];
        for memo in &self.files {
            if let Some(is_kept) = memo.split.and_then(|split| is_kept.get_mut(split as usize)) {
                *is_kept = owners.is_ours(&memo.object.key);
            }
        }
        let mut next = 0..;
        let places: Vec<Option<u32>> = is_kept.iter().map(|&is_kept| is_kept.then(|| next.next())?).collect();
        let mut is_kept = is_kept.into_iter();
        splits.restored.retain(|_| is_kept.next() == Some(true));
        self.files.retain(|memo| owners.is_ours(&memo.object.key));
        for memo in &mut self.files {
            memo.split = memo.split.and_then(|split| *places.get(split as usize)?);
        }
        if !owners.keeps_the_rest() {
            self.retired_records = 0;
        }
    }

    pub(in crate::connector) fn merge(&mut self, mut other: Self, first_split: u32) {
        other.files.iter_mut().flat_map(|memo| &mut memo.split).for_each(|split| *split += first_split);
        self.files.append(&mut other.files);
        self.retired_records += other.retired_records;
    }
}
