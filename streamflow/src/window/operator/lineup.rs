//! The keys of a sliding window, in the order that they fire.
//!
//! Few keys join or leave from one window to the next, so the others are moved in stretches.

use crate::operator::Stamp;

/// A key's stamp and id.
pub(super) type Member = (Stamp, u32);

#[derive(Default)]
pub(super) struct Lineup {
    pub(super) members: Vec<Member>,
    /// In any order.
    pub(super) joiners: Vec<Member>,
    /// Places among the members, in ascending order.
    pub(super) leavers: Vec<usize>,
}

impl Lineup {
    pub(super) fn admit_joiners(&mut self) {
        self.joiners.sort();
        let mut unmoved = self.members.len();
        self.members.extend_from_slice(&self.joiners);
        while let Some(joiner) = self.joiners.pop() {
            let is_last = self.members[..unmoved].last().is_none_or(|last| *last < joiner);
            let place = if is_last {
                unmoved
            } else {
                self.members[..unmoved].partition_point(|other| *other < joiner)
            };
            let before = self.joiners.len();
            self.members.copy_within(place..unmoved, place + before + 1);
            self.members[place + before] = joiner;
            unmoved = place;
        }
    }

    /// Gives `dismiss` the id of each.
    pub(super) fn dismiss_leavers(&mut self, mut dismiss: impl FnMut(u32)) {
        for (before, &place) in self.leavers.iter().enumerate() {
            dismiss(self.members[place].1);
            let next = self.leavers.get(before + 1).copied().unwrap_or(self.members.len());
            self.members.copy_within(place + 1..next, place - before);
        }
        self.members.truncate(self.members.len() - self.leavers.len());
        self.leavers.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn agrees_with_a_set() {
        let (mut random, mut lineup, mut model) =
            (fastrand::Rng::with_seed(1), Lineup::default(), BTreeSet::new());
        for _ in 0..300 {
            let drawn = (0..random.u8(..9)).map(|_| random.u32(..99)).map(|id| (Stamp::from(id), id));
            lineup.joiners.extend(drawn.filter(|&member| model.insert(member)));
            lineup.admit_joiners();
            assert!(lineup.members.iter().eq(&model));
            lineup.leavers.extend((0..model.len()).filter(|_| random.u8(..8) == 0));
            lineup.dismiss_leavers(|id| assert!(model.remove(&(id.into(), id))));
            assert!(lineup.members.iter().eq(&model));
        }
    }
}
